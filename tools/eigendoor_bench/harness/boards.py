"""Emulated boards: Debian for Arm, with apt's numpy and the wheels that the installer would get."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from eigendoor_bench.harness.rootfs import REPOSITORY, sh, system


@dataclass(frozen=True)
class Board:
    suite: str
    architecture: str
    python: str
    runtime: str

    @property
    def triplet(self) -> str:
        return "aarch64-linux-gnu" if self.architecture == "arm64" else "arm-linux-gnueabihf"

    @property
    def environment(self) -> list[str]:
        libraries = ":".join(f"/usr/lib/{self.triplet}/{name}" for name in ("blas", "lapack"))  # no script linked them
        return [f"PYTHONPATH=/{self.runtime}", f"LD_LIBRARY_PATH={libraries}", "OPENCV_FOR_THREADS_NUM=1"]


BOARDS = {
    "trixie 64-bit": Board("trixie", "arm64", "3.13", "ai-edge-litert"),
    "bookworm 64-bit": Board("bookworm", "arm64", "3.11", "ai-edge-litert"),
    "bookworm 64-bit, old runtime": Board("bookworm", "arm64", "3.11", "tflite-runtime"),
    "bookworm 32-bit": Board("bookworm", "armhf", "3.11", "tflite-runtime"),
}


def root_of(board: Board) -> Path:
    """The system's folder, with this checkout's code on the board's PYTHONPATH."""
    wide = board.architecture == "arm64"
    packages = f"base-files,python3,python3-numpy,{'libstdc++6' if wide else 'python3-opencv'}"
    root = system(board.suite, board.architecture, packages)
    site = root / board.runtime
    if not site.exists():
        numpy = next(root.glob("usr/lib/python3/dist-packages/numpy-*-info")).name.split("-")[1].rsplit(".", 1)[0]
        machine = "aarch64" if wide else "armv7l"
        platforms = [f"--platform=manylinux{tag}_{machine}" for tag in ("2014", *(f"_2_{n}" for n in range(17, 37)))]
        wheels = [
            board.runtime,
            "av<20",
            "flatbuffers",
            "paho-mqtt",
            "tomlkit",
            *(["opencv-python-headless", f"numpy=={numpy}"] if wide else ["--no-deps"]),
        ]
        pip = [sys.executable, "-m", "pip", "install", "--only-binary=:all:", "--python-version", board.python]
        sh(*pip, *platforms, "--target", site, *wheels)
        for path in site.glob("numpy*"):
            shutil.rmtree(path)
    for folder in ("edge_app", "firmware_config", "tools/eigendoor_bench"):
        shutil.rmtree(site / Path(folder).name, ignore_errors=True)
        shutil.copytree(REPOSITORY / folder, site / Path(folder).name)
    return root


def emulated(board: Board) -> tuple[Path, list[object]]:
    """The system's folder, and the command that runs Python in it."""
    root, (qemu, processor) = (
        root_of(board),
        ("aarch64", "cortex-a53") if board.architecture == "arm64" else ("arm", "cortex-a15"),
    )
    shutil.copy(system("trixie", "amd64", "qemu-user") / f"usr/bin/qemu-{qemu}", root / "qemu")  # bookworm's crashes
    for name in ("proc", "sys", "dev"):
        (root / name).mkdir(exist_ok=True)
    mounts = 'for name in proc sys dev; do mount --rbind /$name "$0/$name"; done && exec chroot "$0" "$@"'
    settings = [part for setting in board.environment for part in ("-E", setting)]
    start = ["unshare", "--mount", "sh", "-c", mounts, root, "/qemu", "-cpu", processor]
    return root, [*start, *settings, f"/usr/bin/python{board.python}"]
