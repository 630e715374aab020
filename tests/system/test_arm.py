"""`make test-arm`: one model file on emulated boards, with apt's numpy and the wheels that a Pi would install."""

import json
import shutil

import cv2
import pytest

from eigendoor_bench.harness.boards import BOARDS, emulated
from eigendoor_bench.harness.cli import stills, train
from eigendoor_bench.harness.rootfs import REPOSITORY, sh
from eigendoor_bench.protocol import draw_households, photos_of
from eigendoor_trainer.synthetic.scenes import walk_up
from support.cli import FAMILY, STRANGER, write_clip
from system.verdicts import verdicts

EXPECTED = {
    "trixie 64-bit": ["ai_edge_litert", "2", "5"],
    "bookworm 64-bit": ["ai_edge_litert", "1", "4"],
    "bookworm 64-bit, old runtime": ["tflite_runtime", "1", "4"],
    "bookworm 32-bit": ["tflite_runtime", "1", "4"],
}


@pytest.fixture(scope="module")
def trial(data, home, published_networks, tmp_path_factory):
    folder, signers = tmp_path_factory.mktemp("trial"), sorted((data / "video" / "signers").iterdir())
    household = next(draw_households(photos_of(data, "orl"), 1))
    people = household.enrolled | {"Anna": sorted((home / "photos" / "Anna").iterdir())}
    people["signer"] = stills(min(signers[0].iterdir()), tmp_path_factory.mktemp("stills"))
    shutil.copy(train(people, tmp_path_factory.mktemp("model")), folder)
    for path in [path for path in household.probes if path.parent.name in household.enrolled] + household.probes[::15]:
        cv2.imwrite(str(folder / f"{path.parent.name}-{path.stem}.png"), cv2.imread(str(path)))
    write_clip(folder / "made-up.mp4", [walk_up(FAMILY["Anna"], 0, 2, x=170), walk_up(STRANGER, 1, 2, x=470)], 4)
    for index in (0, 1):
        shutil.copy(max(signers[index].iterdir()), folder / f"signer{index}.mp4")
    shutil.copy(REPOSITORY / "tests/system/verdicts.py", folder)
    return folder, verdicts(folder)


@pytest.mark.parametrize("board", BOARDS)
def test_a_board_gives_this_computers_verdicts(trial, board):
    (folder, here), (root, python) = trial, emulated(BOARDS[board])
    shutil.copytree(folder, root / "trial", dirs_exist_ok=True)
    (runtime, numpy, opencv), there = json.loads(sh(*python, "/trial/verdicts.py", "/trial"))
    shutil.rmtree(root / "trial")

    def told(results):
        return {name: [verdict for verdict, _ in own] for name, own in results.items()}

    assert [runtime, numpy[0], opencv[0]] == EXPECTED[board]
    assert {"Anna", "signer", "unrecognised"} < {verdict for own in told(here).values() for verdict in own}
    assert told(there) == told(here)
    apart = max(abs(a[1] - b[1]) for name in here for a, b in zip(here[name], there[name], strict=True))
    print(f"{board}: {runtime}, numpy {numpy}, OpenCV {opencv}; {len(here)} files, scores within {apart:.3f}")
