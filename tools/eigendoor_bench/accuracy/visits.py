"""The benchmark of visits: events counted against people."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from edge_app.adapters.model_loader import make_analyser, make_matcher, make_pipeline
from edge_app.core.arrays import ImageArray
from edge_app.core.face import Face
from edge_app.core.frame import ColourFrame
from edge_app.core.matching.rates import DEFAULT_STRICTNESS, TARGET_FPIR
from edge_app.core.pipeline import Pipeline
from edge_app.core.tracking.evidence import ATTEMPTS
from edge_app.core.tracking.visits import Event
from edge_app.formats.model import Model
from eigendoor_bench.accuracy import visit_scenes
from eigendoor_bench.accuracy.trials import Trials
from eigendoor_bench.accuracy.visit_scenes import Appearance, Cast, Scene
from eigendoor_bench.context import Context
from eigendoor_bench.harness.cli import frames_of, stills, table
from eigendoor_bench.protocol import share

SCENES_EACH = 14  # of each kind, for each cast
CASTS = ("test/lfw", "test/orl", "test/yale")
FPS = 15
NEAR_MISS_STRANGERS, NEAR_MISS_RUNS = 8, 5

Truth = Callable[[float, Face], str | None]


@dataclass
class Count:
    stays: int = 0
    missed: int = 0  # no event
    repeated: int = 0  # a verdict twice, or a second visit id
    mixed: int = 0  # visits with two people's crops
    inherited: int = 0  # callers shown under another's name, in an event or as present
    members: int = 0
    members_named: int = 0
    name_waits: list[float] = field(default_factory=list)  # seconds from a member's coming into view to their name
    other_waits: list[float] = field(default_factory=list)  # the same for anybody else's first event

    def __add__(self, other: "Count") -> "Count":
        return Count(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    def cells(self) -> list[object]:
        return [
            self.stays,
            self.missed,
            self.mixed,
            self.inherited,
            self.repeated,
            share(self.members_named, self.members),
            *(_seconds(waits) for waits in (self.name_waits, self.other_waits)),
        ]


COLUMNS = ["stays", "no event", "two people's crops", "another's name", "repeated", "members named"]
COLUMNS += ["s to a name: median, 90%", "s to another event"]


def _seconds(waits: Sequence[float]) -> str:
    return ", ".join(f"{wait:.2f}" for wait in np.quantile(waits, [0.5, 0.9])) if waits else ""


def count_visits(
    model: Model, frames: Callable[[float], ImageArray], seconds: float, who: Truth, callers: Mapping[str, float]
) -> Count:
    """`callers` has when each first comes into view."""
    pipeline, events, crops, inherited = make_pipeline(model), [], [], set()
    for time in np.arange(0, seconds, 1 / FPS).tolist():
        if time >= pipeline.due:
            events += pipeline.step(ColourFrame(frames(time), time))
            crops += [visit.evidence.best_crops.crops for visit in pipeline.visits.finished(time)]
            named = ((who(each.seen, each.face), each.result.name) for each in pipeline.faces_in_view() if each.result)
            inherited |= {caller for caller, name in named if caller and name not in (None, caller)}
    events += pipeline.finish()
    crops += [visit.evidence.best_crops.crops for visit in pipeline.visits.finished(math.inf)]
    of = {name: [e for e in events if e.crop and who(e.crop.time, e.crop.look.face) == name] for name in callers}
    inherited |= {name for name, own in of.items() if any(event.result.name not in (None, name) for event in own)}
    members = callers.keys() & {person.name for person in model.people}
    named_at = {name: event.time for name in members for event in reversed(of[name]) if event.result.name == name}
    return Count(
        stays=len(callers),
        missed=sum(not own for own in of.values()),
        repeated=sum(
            len({e.visit for e in own}) > 1 or len({e.result.verdict for e in own}) < len(own) for own in of.values()
        ),
        mixed=sum(len({who(crop.time, crop.look.face) for crop in own} - {None}) > 1 for own in crops),
        inherited=len(inherited),
        members=len(members),
        members_named=len(named_at),
        name_waits=[time - callers[name] for name, time in named_at.items()],
        other_waits=[own[0].time - callers[name] for name, own in of.items() if own and name not in named_at],
    )


def count_scene(model: Model, scene: Scene) -> Count:
    callers = {each.name: each.route[0][0] for each in reversed(scene.appearances) if each.name}
    return count_visits(model, scene.picture, scene.seconds, scene.who, callers)


def visits(context: Context, casts: Sequence[str] = CASTS, scenes_each: int = SCENES_EACH) -> None:
    """A face cut out of a photo is flat, so liveness is off."""
    room = cv2.resize(
        next(frames_of(context.data / "video" / "doorway.mp4")), (visit_scenes.WIDTH, visit_scenes.HEIGHT)
    )
    for label, prior in context.priors.items():
        trials, near_misses = Trials(replace(prior, liveness=None), context), np.zeros(3, int)
        counts: dict[str, Count] = defaultdict(Count)
        for number, folder in enumerate(casts):
            cast, model = cast_of(trials, context.data / folder)
            for kind, seed in itertools.product(visit_scenes.KINDS, range(scenes_each)):
                counts[kind] += count_scene(model, visit_scenes.make_scene(kind, cast, room, 100 * number + seed))
            near_misses += _near_misses(model, cast, room)
        counts["real clips, end to end"] = _real_clips(trials)
        rows = [[kind, *count.cells()] for kind, count in (counts | {"all": sum(counts.values(), Count())}).items()]
        table(f"Visits, {label}", ["scene", *COLUMNS], rows)
        steady, broken, runs = near_misses
        rows = [
            [
                "a near-miss stranger is named: facing the camera; looking away again and again",
                f"{steady}; {broken} of {runs} runs",
            ],
            ["visits in the doorway clip, where 13 people come close", _doorway_visits(trials)],
        ]
        table(f"Tries and crowds, {label}", ["", "measured"], rows)


def cast_of(trials: Trials, folder: Path) -> tuple[Cast, Model]:
    """A household of five is enrolled from up to five photos each, and calls as its other photos show it."""
    photos = {person.name: sorted(person.iterdir()) for person in sorted(folder.iterdir())}
    rng = random.Random(0)
    members = sorted(photos, key=lambda name: -len(photos[name]))[:5]
    enrolled = {name: rng.sample(photos[name], min(5, len(photos[name]) - 1)) for name in members}
    others = rng.sample(sorted(photos.keys() - set(members)), min(80, len(photos) - 5))
    faces = {
        name: found
        for name in (*members, *others)
        if (
            found := [
                (p, look.face)
                for p in photos[name][:12]
                if p not in enrolled.get(name, ()) and (look := trials.look(p))
            ]
        )
    }
    return Cast(faces, members), trials.model(enrolled)


def _near_misses(model: Model, cast: Cast, room: ImageArray) -> list[int]:
    """Each stranger is made a near miss, by lowering the thresholds until his usual look just falls short of them."""
    analyser, named = make_analyser(model), [0, 0]
    for number, name in enumerate(cast.strangers[:NEAR_MISS_STRANGERS]):
        sprite, matcher = cast.sprite(name, random.Random(number)), make_matcher(model)

        def scene(
            stays: Sequence[tuple[float, float]], seed: int, name: str = name, sprite: ImageArray = sprite
        ) -> Scene:
            return Scene(
                "",
                [Appearance(name, sprite, [(a, 320 + seed, 190, 95), (b, 320 + seed, 190, 95)]) for a, b in stays],
                room,
                seed,
            )

        looks = [look for time in range(2, 22) for look in analyser.looks(scene([(2, 22)], 0).picture(time))[:1]]
        if not (clear := [look for look in looks if not look.quality.reject_reason]):
            continue
        scores = [matcher.nearest(look.embedding, look.quality.allowance)[1] for look in clear]
        needed = model.calibration.classes.threshold_at(
            TARGET_FPIR[DEFAULT_STRICTNESS] / ATTEMPTS / len(model.classes.owners)
        )
        shift = needed - np.mean(scores) - np.std(scores)
        lowered = replace(model, classes=replace(model.classes, score_offsets=model.classes.score_offsets - shift))
        for start in np.arange(2, 2 + NEAR_MISS_RUNS * 0.8, 0.8).tolist():
            stays = [(start, start + 18)], [(at, at + 1.2) for at in np.arange(start, start + 18, 1.8).tolist()]
            for index, own in enumerate(stays):
                named[index] += count_scene(lowered, scene(own, number)).inherited
    return [*named, NEAR_MISS_STRANGERS * NEAR_MISS_RUNS]


def _real_clips(trials: Trials) -> Count:
    """Six people's clips a scene, with no gap or with 3 s of an empty room. Two of the signers are members."""
    video, folder, total = trials.context.data / "video", trials.context.folder(), Count()
    clips = {person.name: sorted(person.iterdir()) for person in sorted((video / "signers").iterdir())}
    members = [name for name, own in clips.items() if len(own) > 1][:2]
    model = trials.model({name: stills(clips[name].pop(0), folder) for name in members})
    clips |= {clip.stem: [clip] for clip in sorted((video / "talking").iterdir())}
    for seed in range(12):
        rng, frames, names = random.Random(seed), [], list[str | None]()
        for name in rng.sample(sorted(clips), 6):
            own = [
                cv2.resize(frame, (640, 480))
                for frame in itertools.islice(frames_of(rng.choice(clips[name])), 0, None, 2)
            ]
            gap = 3 * FPS * (seed % 2)
            frames += [cv2.blur(own[0], (151, 151))] * gap + own
            names += [None] * gap + [name] * len(own)
        total += _count_frames(model, frames, names)
    return total


def _count_frames(model: Model, frames: Sequence[ImageArray], names: Sequence[str | None]) -> Count:
    seconds, callers = (len(frames) - 1) / FPS, {name: names.index(name) / FPS for name in set(names) if name}
    return count_visits(
        model, lambda time: frames[round(time * FPS)], seconds, lambda time, _: names[round(time * FPS)], callers
    )


def _doorway_visits(trials: Trials) -> str:
    events = play(make_pipeline(trials.prior), frames_of(trials.context.data / "video" / "doorway.mp4"), 30)
    return str(len({event.visit for event in events}))


def play(pipeline: Pipeline, pictures: Iterable[ImageArray], fps: float) -> list[Event]:
    events = []
    for index, picture in enumerate(pictures):
        if index / fps >= pipeline.due:
            events += pipeline.step(ColourFrame(picture, index / fps))
    return events + pipeline.finish()
