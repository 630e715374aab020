"""Callers on an H.264 stream that is being skimmed, beside the same stream decoded in full."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from edge_app.core.arrays import ImageArray
from edge_app.formats.model import Model
from eigendoor_bench.accuracy.trials import Trials
from eigendoor_bench.accuracy.visit_scenes import HEIGHT, WIDTH, Appearance, Cast, Scene
from eigendoor_bench.accuracy.visits import cast_of
from eigendoor_bench.context import Context
from eigendoor_bench.harness.cli import frames_of, table
from eigendoor_bench.harness.coding import CODINGS, FPS, Encoder
from eigendoor_bench.harness.playback import Played, play

KEYFRAMES_S = (2, 15)
CALLERS_EACH = 4  # of each kind, for each coding and keyframe interval
EMPTY_S = 12  # at least, before each caller's keyframe interval

Route = list[tuple[float, float, float, float]]  # as Appearance's, from time 0


def walks_up(rng: random.Random) -> Route:
    x = rng.uniform(200, 440)
    return [(0, 330, 160, 26), (2, x, 190, 100), (4, x, 190, 100), (5, -150, 210, 115)]


def _looks_in(rng: random.Random) -> Route:
    size, x = rng.uniform(52, 100), rng.uniform(70, 160)
    return [(0, -size, 190, size), (0.35, x, 190, size), (1.25, x, 190, size), (1.6, -size, 190, size)]


def _edges_in(rng: random.Random) -> Route:
    size = rng.uniform(52, 80)
    return [(0, -size, 190, size), (5, 80, 190, size), (6, 80, 190, size)]


def _appears(rng: random.Random) -> Route:
    place = rng.uniform(150, 490), 190, rng.uniform(50, 130)
    return [(0, *place), (1, *place)]


KINDS: dict[str, Callable[[random.Random], Route]] = {
    "walks up": walks_up,
    "walks up at dusk": walks_up,
    "edges in slowly": _edges_in,
    "comes and goes between two keyframes": _looks_in,
    "comes and goes between two keyframes, before a plain wall": _looks_in,
    "edges in slowly, before a plain wall": _edges_in,
    "is cut in for 1 s between two keyframes": _appears,
}


@dataclass
class Tally:
    callers: int = 0
    skimming: int = 0  # as they came
    announced: int = 0  # with everything decoded
    missed: int = 0  # of those, when skimming
    named: list[int] = field(default_factory=lambda: [0, 0])
    delays: list[float] = field(default_factory=list)

    def add(self, name: str, start: float, full: Played, skimmed: Played) -> None:
        self.callers += 1
        self.skimming += skimmed.skimmed[int(start * FPS)]
        self.announced += bool(full.events)
        self.missed += bool(full.events and not skimmed.events)
        for index, played in enumerate((full, skimmed)):
            self.named[index] += any(event.result.name == name for _, event in played.events)
        if full.events and skimmed.events:
            self.delays.append(skimmed.events[0][0] - full.events[0][0])

    def cells(self) -> list[object]:
        delay = f"{np.median(self.delays):.2f}; {max(self.delays):.2f}" if self.delays else ""
        return [self.callers, self.skimming, self.announced, self.missed, "{}; {}".format(*self.named), delay]


def skimming(context: Context, callers_each: int = CALLERS_EACH) -> None:
    cast, model, real_room = doorstep_of(context)
    model, tallies = replace(model, liveness=None), defaultdict[tuple[int, str], Tally](Tally)  # cut-outs are flat
    for keyframe_s, (label, coding), kind in itertools.product(KEYFRAMES_S, CODINGS.items(), KINDS):
        encoder, light = Encoder(coding, keyframe_s), 0.4 if "dusk" in kind else 1
        room = np.full_like(real_room, 140) if "plain wall" in kind else real_room
        empty_s = keyframe_s * math.ceil(EMPTY_S / keyframe_s)
        empty = encoder.encode(pictures_of(Scene("", [], room, 0), empty_s, light))
        for seed in range(callers_each):
            rng = random.Random(f"{keyframe_s} {label} {kind} {seed}")
            (name,), route = cast.anybody(rng, 1), KINDS[kind](rng)
            start = rng.uniform(0.1, keyframe_s - (route[-1][0] + 0.1 if "between" in kind else 0))
            scene = scene_of(name, cast.sprite(name, rng), route, start, room)
            coded = empty + encoder.encode(pictures_of(scene, scene.seconds, light))
            full, skimmed = (play(model, coded, may_skim) for may_skim in (False, True))
            for row in (kind, label, "all"):
                tallies[keyframe_s, row].add(name, empty_s + start, full, skimmed)
    columns = ["", "callers", "came while it skimmed", "announced, all decoded", "of those, missed"]
    columns += ["named: all decoded; skimmed", "added to the event, s: median; most"]
    for keyframe_s in KEYFRAMES_S:
        rows = [[row, *tallies[keyframe_s, row].cells()] for row in (*KINDS, *CODINGS, "all")]
        table(f"Visits on a skimmed H.264 stream, with keyframes {keyframe_s} s apart", columns, rows)


def doorstep_of(context: Context) -> tuple[Cast, Model, ImageArray]:
    """Real faces, a household of five of them with the best networks that are there, and a real, empty room."""
    trials = Trials(next(iter(context.priors.values())), context)
    room = cv2.resize(next(frames_of(context.data / "video" / "doorway.mp4")), (WIDTH, HEIGHT))
    return *cast_of(trials, context.data / "test" / "lfw"), room


def scene_of(name: str, sprite: ImageArray, route: Route, start: float, room: ImageArray) -> Scene:
    return Scene("", [Appearance(name, sprite, [(start + at, x, y, size) for at, x, y, size in route])], room, 0)


def pictures_of(scene: Scene, seconds: float, light: float = 1) -> Iterator[ImageArray]:
    return (cv2.convertScaleAbs(scene.clean(index / FPS), alpha=light) for index in range(round(seconds * FPS)))
