"""`make test-arm`: one model file on emulated boards, with apt's numpy and the wheels that a Pi would install."""

import json
import shutil
import sys

import cv2
import pytest

from eigendoor_bench.commands import stills, train
from eigendoor_bench.households import draws, photos_of
from eigendoor_trainer.scenes import walk_up
from stage import FAMILY, STRANGER, film
from system.outside import REPOSITORY, sh, system
from system.verdicts import verdicts

BASE = "base-files,python3,python3-numpy"
BOARDS = {
    "trixie 64-bit": ("trixie", "arm64", "3.13", "ai-edge-litert opencv-python-headless", ["ai_edge_litert", "2", "5"]),
    "bookworm 64-bit": (
        "bookworm",
        "arm64",
        "3.11",
        "ai-edge-litert opencv-python-headless",
        ["ai_edge_litert", "1", "4"],
    ),
    "bookworm 64-bit, old runtime": (
        "bookworm",
        "arm64",
        "3.11",
        "tflite-runtime opencv-python-headless",
        ["tflite_runtime", "1", "4"],
    ),
    "bookworm 32-bit": ("bookworm", "armhf", "3.11", "tflite-runtime", ["tflite_runtime", "1", "4"]),
}
PROCESSORS = {
    "arm64": ("aarch64", "cortex-a53", "aarch64-linux-gnu"),
    "armhf": ("arm", "cortex-a15", "arm-linux-gnueabihf"),
}


def emulated(board):
    """The root folder, and the command that runs Python in it with eigendoor on its path."""
    suite, architecture, python, wheels, _ = BOARDS[board]
    qemu, processor, triplet = PROCESSORS[architecture]
    root = system(suite, architecture, f"{BASE},{'libstdc++6' if architecture == 'arm64' else 'python3-opencv'}")
    shutil.copy(system("trixie", "amd64", "qemu-user") / f"usr/bin/qemu-{qemu}", root / "qemu")  # bookworm's crashes
    site = root / wheels.split()[0]
    if not site.exists():
        numpy = next(root.glob("usr/lib/python3/dist-packages/numpy-*-info")).name.split("-")[1].rsplit(".", 1)[0]
        machine = "aarch64" if architecture == "arm64" else "armv7l"
        platforms = [f"--platform=manylinux_2_{glibc}_{machine}" for glibc in range(17, 37)]
        limits = ["--only-binary=:all:", "--python-version", python, *platforms, f"--platform=manylinux2014_{machine}"]
        extra = [f"numpy=={numpy}"] if architecture == "arm64" else ["--no-deps"]
        sh(
            sys.executable,
            "-m",
            "pip",
            "install",
            *limits,
            "--target",
            site,
            *wheels.split(),
            "paho-mqtt",
            "tomlkit",
            *extra,
        )
        for path in site.glob("numpy*"):
            shutil.rmtree(path)
    for name in ("edge_app", "firmware_config"):
        shutil.rmtree(site / name, ignore_errors=True)
        shutil.copytree(REPOSITORY / name, site / name)
    libraries = ":".join(
        f"/usr/lib/{triplet}/{name}" for name in ("blas", "lapack")
    )  # no package script has linked them
    settings = [f"PYTHONPATH=/{site.name}", f"LD_LIBRARY_PATH={libraries}", "OPENCV_FOR_THREADS_NUM=1"]
    # The runtime reads /proc/cpuinfo, which qemu makes up for the processor that it emulates.
    mounts = 'for name in proc sys dev; do mount --rbind /$name "$0/$name"; done && exec chroot "$0" "$@"'
    for name in ("proc", "sys", "dev"):
        (root / name).mkdir(exist_ok=True)
    start = ["unshare", "--mount", "sh", "-c", mounts, root, "/qemu", "-cpu", processor]
    return root, [*start, *(part for setting in settings for part in ("-E", setting)), f"/usr/bin/python{python}"]


@pytest.fixture(scope="module")
def trial(data, home, tmp_path_factory):
    folder, signers = tmp_path_factory.mktemp("trial"), sorted((data / "video" / "signers").iterdir())
    draw = next(draws(photos_of(data, "orl"), 1))
    people = draw.enrolled | {"Anna": sorted((home / "photos" / "Anna").iterdir())}
    people["signer"] = stills(min(signers[0].iterdir()), tmp_path_factory.mktemp("stills"))
    shutil.copy(train(people, tmp_path_factory.mktemp("model")), folder)
    for path in [path for path in draw.probes if path.parent.name in draw.enrolled] + draw.probes[::15]:
        cv2.imwrite(str(folder / f"{path.parent.name}-{path.stem}.png"), cv2.imread(str(path)))
    film(folder / "made-up.mp4", [walk_up(FAMILY["Anna"], 0, 2, x=170), walk_up(STRANGER, 1, 2, x=470)], 4)
    for index in (0, 1):
        shutil.copy(max(signers[index].iterdir()), folder / f"signer{index}.mp4")
    shutil.copy(REPOSITORY / "tests/system/verdicts.py", folder)
    return folder, verdicts(folder)


@pytest.mark.parametrize("board", BOARDS)
def test_a_board_gives_this_computers_verdicts(trial, board):
    (folder, here), (root, python) = trial, emulated(board)
    shutil.copytree(folder, root / "trial", dirs_exist_ok=True)
    (runtime, numpy, opencv), there = json.loads(sh(*python, "/trial/verdicts.py", "/trial"))
    shutil.rmtree(root / "trial")

    def told(results):
        return {name: [verdict for verdict, _ in own] for name, own in results.items()}

    assert [runtime, numpy[0], opencv[0]] == BOARDS[board][-1]
    assert {"Anna", "signer", "unrecognised"} < {verdict for own in told(here).values() for verdict in own}
    assert told(there) == told(here)
    apart = max(abs(a[1] - b[1]) for name in here for a, b in zip(here[name], there[name], strict=True))
    print(f"{board}: {runtime}, numpy {numpy}, OpenCV {opencv}; {len(here)} files, scores within {apart:.3f}")
