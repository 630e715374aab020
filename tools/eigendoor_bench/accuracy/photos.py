"""Accuracy on photos, through `eigendoor train` and `eigendoor identify`."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from PIL import Image

from eigendoor_bench.context import Context
from eigendoor_bench.harness.cli import json_lines, table, train
from eigendoor_bench.protocol import (
    COLUMNS,
    SETS,
    Tally,
    draw_households,
    pan,
    photos_of,
    tally_rows,
)

Found = dict[str, Any]
T = TypeVar("T")


def one_look(context: Context) -> None:
    tallies = {name: Tally() for name in SETS}
    by_pan: dict[int, Tally] = defaultdict(Tally)
    for name in SETS:
        for household in draw_households(photos_of(context.data, name), context.households):
            model = train(household.enrolled, context.folder())
            for probe, face in zip(household.probes, identify_subjects(model, household.probes), strict=True):
                tallies[name].add(household, probe, face.get("name"))
                if name == "pointing04":
                    by_pan[pan(probe)].add(household, probe, face.get("name"))
    title = f"One look: {context.households} households of 5, with 5 photos each"
    table(title, ["set", *COLUMNS], tally_rows(tallies))
    table("Pointing'04 by turn of the head", ["degrees", *COLUMNS], [[a, *by_pan[a].cells()] for a in sorted(by_pan)])


def identify_subjects(model: Path, probes: Sequence[Path]) -> list[Found]:
    """Each photo's subject as `identify` reports it, or nothing."""
    results = json_lines("identify", model, *probes)
    return [
        subject([(face["box"], face) for face in result["faces"]], Path(result["file"])) or {} for result in results
    ]


def subject(faces: Sequence[tuple[Sequence[float], T]], path: Path) -> T | None:
    """Of (box, anything) pairs, the photo's named person: in LFW the face on the middle, elsewhere the largest."""
    if path.parent.parent.name == "lfw":
        width, height = _size(path)
        faces = [face for face in faces if holds(face[0], width / 2, height / 2)]
    return max(faces, key=lambda face: face[0][2] * face[0][3])[1] if faces else None


@functools.cache
def _size(path: Path) -> tuple[int, int]:
    with Image.open(path) as image:
        return image.size


def holds(box: Sequence[float], x: float, y: float) -> bool:
    left, top, width, height = box
    return left <= x <= left + width and top <= y <= top + height
