"""Which faces are reported, whatever their verdict, and what is taken for a face."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from edge_app.adapters.model_loader import make_analyser
from edge_app.core.look import Look
from eigendoor_bench.accuracy.copies import MASK, SUNGLASSES
from eigendoor_bench.accuracy.photos import holds
from eigendoor_bench.accuracy.trials import Trials
from eigendoor_bench.context import BUILT_IN, Context
from eigendoor_bench.harness.cli import frames_of, table
from eigendoor_bench.protocol import photos_of, share


def finding(context: Context) -> None:
    trials, test = Trials(context.priors[BUILT_IN], context), context.data / "test"
    lfw, empty = photos_of(context.data, "lfw"), sorted((test / "no_faces").iterdir())
    found: dict[str, Sequence[object]] = {
        "BioID: a box around both eyes": _bioid(trials, test / "bioid"),
        "doorway: labelled faces 40 px wide or more": _doorway(context),
        "MFR2: real masks": [trials.look(p) for p in photos_of(context.data, "mfr2") if p.stem.startswith("masked")],
        "LFW: drawn masks": [trials.look(path) and trials.look(path, MASK) for path in lfw],
        "LFW: drawn sunglasses": [trials.look(path) and trials.look(path, SUNGLASSES) for path in lfw],
        "CFP: profiles": [trials.look(p) for p in photos_of(context.data, "cfp") if p.stem.startswith("profile")],
        "no_faces photos with any face": [trials.faces(path).looks for path in empty],
    }
    table("Finding faces", ["", "share"], [[name, share(sum(map(bool, own)), len(own))] for name, own in found.items()])


def _bioid(trials: Trials, folder: Path) -> Sequence[object]:
    def holds_eyes(look: Look, row: dict[str, str]) -> bool:
        return all(holds(look.face.box, int(row[f"{side}_x"]), int(row[f"{side}_y"])) for side in ("left", "right"))

    return [
        any(holds_eyes(look, row) for look in trials.faces(folder / row["file"]).looks)
        for row in _rows(folder / "eyes.csv")
    ]


def _doorway(context: Context) -> Sequence[object]:
    analyser, labels, hits = make_analyser(context.priors[BUILT_IN]), doorway_labels(context.data), []
    for index, frame in enumerate(frames_of(context.data / "video" / "doorway.mp4")):
        if wide := [box for box in labels[index].values() if box[2] >= 40]:
            looks = analyser.looks(frame)
            hits += [any(overlap(look.face.box, box) >= 0.3 for look in looks) for box in wide]
    return hits


def doorway_labels(data: Path) -> dict[int, dict[str, list[int]]]:
    """For each frame of the doorway clip, each person's box."""
    labels: dict[int, dict[str, list[int]]] = defaultdict(dict)
    for row in _rows(data / "video" / "doorway.csv"):
        labels[int(row["frame"])][row["person"]] = [int(row[key]) for key in "xywh"]
    return labels


def overlap(a: Sequence[float], b: Sequence[float]) -> float:
    """Intersection over union."""
    across, down = (max(0, min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i])) for i in (0, 1))
    return across * down / (a[2] * a[3] + b[2] * b[3] - across * down)


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))
