"""Prints that are named, and real visits that are called flat."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from edge_app.adapters.model_loader import make_pipeline
from edge_app.core.arrays import ImageArray
from edge_app.core.imaging.pyramid import as_grey
from edge_app.core.matching.class_vectors import fit_class_vectors
from edge_app.core.matching.matcher import Person
from edge_app.formats.model import Model
from eigendoor_bench.accuracy.trials import Trials
from eigendoor_bench.accuracy.visits import play
from eigendoor_bench.context import VERIFIER, Context
from eigendoor_bench.harness.cli import frames_of, table
from eigendoor_bench.protocol import share
from eigendoor_prior.data import public_sets
from eigendoor_trainer.commands import demo
from eigendoor_trainer.synthetic import scenes

VISIT_FRAMES, NUAA_FPS = 25, 10
MAX_VISITS = 4  # of one recording
PRINT_PX = 100  # NUAA's prints are larger than this, and the real people who sit behind them are smaller

Clip = tuple[list[ImageArray], float]


def liveness(context: Context, reporting: bool = True) -> None:
    if not context.networks:
        return
    trials, video, rows = Trials(context.priors[VERIFIER], context), context.data / "video", []
    real: dict[str, Iterable[Clip]] = {
        "signers": ((list(frames_of(clip)), 30) for clip in sorted(video.glob("signers/*/*"))),
        "doorway": [(list(frames_of(video / "doorway.mp4")), 30)],
        "the demo's people": (
            (list(scenes.doorway([scenes.walk_up(scenes.figure(seed), 0.5, 1)], 4)), scenes.FPS)
            for seed in (*demo.FAMILY.values(), demo.STRANGER)
        ),
    }
    if root := context.set_folder("NUAA", public_sets.NUAA):
        real["NUAA"] = _nuaa(root, reporting, prints=False)
        (named, flat), (grey_named, _) = _outcomes(trials.prior, _nuaa(root, reporting, prints=True), PRINT_PX)
        rows.append(["NUAA prints: named", share(named, named + flat), share(grey_named, named + flat)])
    for name, clips in real.items():
        rows.append(
            [f"{name}: called flat", *(share(flat, named + flat) for named, flat in _outcomes(trials.prior, clips))]
        )
    table("Liveness, in visits that would otherwise be named", ["", "in colour", "grey copies"], rows)


def _nuaa(root: Path, reporting: bool, prints: bool) -> Iterator[Clip]:
    for frames in public_sets.nuaa(root, reporting, prints).values():
        for start in range(0, len(frames) - VISIT_FRAMES + 1, VISIT_FRAMES)[:MAX_VISITS]:
            yield [np.asarray(cv2.imread(str(path))) for path in frames[start : start + VISIT_FRAMES]], NUAA_FPS


def _outcomes(prior: Model, clips: Iterable[Clip], least_px: float = 0) -> list[tuple[int, int]]:
    """Visits named and visits called flat, in colour and in grey. Everybody is enrolled from their own visit."""
    colour, grey = Counter[str | None](), Counter[str | None]()
    for frames, fps in clips:
        for count, own in (
            (colour, frames),
            (grey, [cv2.cvtColor(as_grey(frame), cv2.COLOR_GRAY2BGR) for frame in frames]),
        ):
            if model := _knowing_everybody(prior, own, fps):
                events = play(make_pipeline(model), own, fps)
                count.update(
                    event.result.reason or event.result.verdict
                    for event in events
                    if event.crop and event.crop.look.face.size >= least_px
                )
    return [(count["known"], count["flat"]) for count in (colour, grey)]


def _knowing_everybody(prior: Model, frames: Sequence[ImageArray], fps: float) -> Model | None:
    pipeline = make_pipeline(prior)
    play(pipeline, frames, fps)
    looks = [visit.evidence.verified for visit in pipeline.visits.finished(math.inf) if visit.evidence.verified]
    people = tuple(Person(str(number), str(number)) for number in range(len(looks)))
    return replace(prior, people=people, classes=fit_class_vectors(looks, [], prior.calibration)) if looks else None
