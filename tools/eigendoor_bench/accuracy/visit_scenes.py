"""Seeded scenes of callers at a door, made of real faces that sway, grimace and come and go, with the truth."""

import cmath
import functools
import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.face import Face
from edge_app.core.imaging.geometry import as_matrix, move
from edge_app.core.imaging.pyramid import Pyramid
from eigendoor_bench.accuracy.copies import MASK, SUNGLASSES, harder_copy
from eigendoor_trainer.synthetic.faces import displace

WIDTH, HEIGHT = 640, 480
SPRITE_PX, SPRITE_FACE_PX = (260, 420), 110  # a caller down to the waist, and the size of their face
_SPRITE_FACE = 130 + 110j
BLURRED = "blurred"


@dataclass(frozen=True, eq=False)
class Appearance:
    """A caller's time in view. They move evenly from each waypoint to the next."""

    name: str | None  # None for something that only hides others
    sprite: ImageArray
    route: Sequence[tuple[float, float, float, float]]  # time, x, y, and the face's size

    def at(self, time: float) -> tuple[complex, float] | None:
        times, xs, ys, sizes = zip(*self.route, strict=True)
        if not times[0] <= time < times[-1]:
            return None
        size, phase = float(np.interp(time, times, sizes)), 7 * self.route[0][0] + self.route[0][1]
        sway = complex(math.sin(2.1 * time + phase), 0.5 * math.sin(3.3 * time + phase)) * 0.03 * size
        return complex(np.interp(time, times, xs), np.interp(time, times, ys)) + sway, size


@dataclass(frozen=True, eq=False)
class Scene:
    kind: str
    appearances: list[Appearance]
    room: ImageArray
    seed: int

    @property
    def seconds(self) -> float:
        return max(each.route[-1][0] for each in self.appearances) + 3

    def who(self, time: float, face: Face) -> str | None:
        """The nearest caller, if the face is on one."""
        near = {
            abs(face.centre - at[0]) / at[1]: each.name
            for each in self.appearances
            if each.name and (at := each.at(time))
        }
        return near[min(near)] if near and min(near) < 0.6 else None

    def picture(self, time: float) -> ImageArray:
        grain = _grain()[np.random.default_rng([self.seed, round(1000 * time)]).integers(64) :][:HEIGHT]
        return cv2.addWeighted(self.clean(time), 1, grain, 1, -8)

    def clean(self, time: float) -> ImageArray:
        """With no sensor's noise."""
        picture = self.room.copy()
        placed = [(at, each.sprite) for each in self.appearances if (at := each.at(time))]
        for (centre, size), sprite in sorted(placed, key=lambda item: item[0][1]):
            _paste(picture, _grimacing(sprite, time), centre, size / SPRITE_FACE_PX, 0.05 * math.sin(1.7 * time))
        return picture


def sprite_of(photo: ImageArray, face: Face, shirt: Sequence[int], condition: str = "") -> ImageArray:
    """The head, cut out as an oval, on drawn shoulders."""
    if condition in (MASK, SUNGLASSES):
        photo = harder_copy(photo, face, condition, np.random.default_rng(0))
    scale = SPRITE_FACE_PX / face.size
    head = Pyramid(photo).crop(as_matrix(scale, _SPRITE_FACE - scale * face.centre), *SPRITE_PX)
    head = cv2.GaussianBlur(head, (0, 0), 6) if condition == BLURRED else head
    body, oval = np.zeros((*head.shape[:2], 4), np.uint8), np.zeros(head.shape[:2], np.uint8)
    cv2.ellipse(body, (130, 420), (125, 240), 0, 0, 360, (*map(int, shirt), 255), -1)
    cv2.ellipse(oval, (130, 104), (64, 88), 0, 0, 360, [255], -1)
    share = cv2.GaussianBlur(oval, (0, 0), 2).astype(np.float32) / 255
    body[-2:] = 0  # or its edge would be repeated
    return cv2.blendLinear(cv2.cvtColor(head, cv2.COLOR_BGR2BGRA), body, share, 1 - share)


def make_scene(kind: str, cast: "Cast", room: ImageArray, seed: int) -> Scene:
    return Scene(kind, KINDS[kind](cast, random.Random(seed)), room, seed)


class Cast:
    """Callers from one set, of whom the first few are the household."""

    def __init__(self, faces: Mapping[str, Sequence[tuple[Path, Face]]], members: Sequence[str]) -> None:
        self._faces, self.members = faces, members
        self.strangers = [name for name in faces if name not in members]

    def anybody(self, rng: random.Random, count: int) -> list[str]:
        members = sum(rng.random() < 0.3 for _ in range(count))
        chosen = rng.sample(self.members, min(members, len(self.members)))
        return rng.sample(chosen + rng.sample(self.strangers, count - len(chosen)), count)

    def sprite(self, name: str, rng: random.Random, condition: str = "") -> ImageArray:
        """All wear dark shirts, so that clothes tell nobody apart."""
        path, face = rng.choice(self._faces[name])
        return sprite_of(np.asarray(cv2.imread(str(path))), face, (60, 50, 45), condition)


def _standing(
    name: str | None, sprite: ImageArray, start: float, stay: float, x: float = 320, size: float = 95
) -> Appearance:
    return Appearance(name, sprite, [(start, x, 190, size), (start + stay, x, 190, size)])


def walking_up(name: str, sprite: ImageArray, start: float, stay: float, x: float = 320) -> Appearance:
    there = start + 2
    return Appearance(
        name,
        sprite,
        [(start, 330, 160, 26), (there, x, 190, 100), (there + stay, x, 190, 100), (there + stay + 1, -150, 210, 115)],
    )


def _alone(cast: Cast, rng: random.Random) -> list[Appearance]:
    (name,) = cast.anybody(rng, 1)
    if rng.random() < 0.5:
        return [
            _standing(name, cast.sprite(name, rng), 2 + rng.random(), 1, rng.uniform(150, 490), rng.uniform(50, 130))
        ]
    return [walking_up(name, cast.sprite(name, rng), 2, rng.uniform(0.2, 3))]


def _queue(cast: Cast, rng: random.Random, condition: str = "") -> list[Appearance]:
    stay, gap = rng.choice([1.0, 2.0, 4.0]), rng.choice([0, 1.0, 1.0, 2.0])
    return [
        _standing(name, cast.sprite(name, rng, condition), 2 + n * (stay + gap), stay)
        for n, name in enumerate(cast.anybody(rng, 5))
    ]


def _crossing(cast: Cast, rng: random.Random) -> list[Appearance]:
    seconds, ends = rng.uniform(3.5, 6), [(40, 600, 72), (600, 40, 90)]
    return [
        Appearance(name, cast.sprite(name, rng), [(2, first, 190, size), (2 + seconds, last, 195, size)])
        for name, (first, last, size) in zip(cast.anybody(rng, 2), ends, strict=True)
    ]


def _following(cast: Cast, rng: random.Random) -> list[Appearance]:
    lag = rng.uniform(1.6, 2.6)
    return [
        walking_up(name, cast.sprite(name, rng), 2 + n * lag, 0.6, rng.uniform(260, 380))
        for n, name in enumerate(cast.anybody(rng, 3))
    ]


def _returning(cast: Cast, rng: random.Random) -> list[Appearance]:
    """Half of them come back as another photo shows them, which is harder than a real return."""
    (name,), away = cast.anybody(rng, 1), rng.uniform(1, 20)
    first = cast.sprite(name, rng)
    again = first if rng.random() < 0.5 else cast.sprite(name, rng)
    return [
        walking_up(name, first, 2, 1),
        _standing(name, again, 6 + away, 2, rng.uniform(150, 490), rng.uniform(70, 120)),
    ]


def _hidden(cast: Cast, rng: random.Random) -> list[Appearance]:
    (name,), parcel = cast.anybody(rng, 1), np.zeros((*SPRITE_PX[::-1], 4), np.uint8)
    parcel[8:-8, 8:-8] = 70, 120, 160, 255
    passes = [
        Appearance(None, parcel, [(at, -200, 150, 120), (at + rng.uniform(1.5, 4), 840, 150, 120)]) for at in (4, 8)
    ]
    return [_standing(name, cast.sprite(name, rng), 2, 12), *passes]


def _taking_a_place(cast: Cast, rng: random.Random) -> list[Appearance]:
    member, stranger, condition = (
        rng.choice(cast.members),
        rng.choice(cast.strangers),
        rng.choice([MASK, SUNGLASSES, BLURRED, ""]),
    )
    second = _standing(stranger, cast.sprite(stranger, rng, condition), 5 + rng.choice([0, 2]), 6)
    return [_standing(member, cast.sprite(member, rng), 2, 3), second]


def _long_stay(cast: Cast, rng: random.Random) -> list[Appearance]:
    (name,) = cast.anybody(rng, 1)
    return [walking_up(name, cast.sprite(name, rng, rng.choice(["", "", MASK, SUNGLASSES])), 2, 20)]


KINDS: dict[str, Callable[[Cast, random.Random], list[Appearance]]] = {
    "alone": _alone,
    "queue": _queue,
    "queue in sunglasses": partial(_queue, condition=SUNGLASSES),
    "queue in masks": partial(_queue, condition=MASK),
    "crossing": _crossing,
    "following": _following,
    "returning": _returning,
    "hidden": _hidden,
    "a stranger takes a member's place": _taking_a_place,
    "standing": _long_stay,
}


def _grimacing(sprite: ImageArray, time: float) -> ImageArray:
    """A slow, smooth warp of a pixel or two, so that no two looks are the same."""
    first, second = _flows()
    return displace(sprite, first * math.sin(2.3 * time) + second * math.cos(1.4 * time))


@functools.cache
def _flows() -> list[FloatArray]:
    rng = np.random.default_rng(0)
    return [
        cv2.resize(rng.normal(0, 1.2, (14, 9, 2)).astype(np.float32), SPRITE_PX, interpolation=cv2.INTER_CUBIC)
        for _ in range(2)
    ]


@functools.cache
def _grain() -> ImageArray:
    return np.random.default_rng(0).normal(8, 2.5, (HEIGHT + 64, WIDTH, 1)).repeat(3, axis=2).clip(0).astype(np.uint8)


def _paste(picture: ImageArray, sprite: ImageArray, centre: complex, scale: float, tilt: float) -> None:
    scale_rotation = cmath.rect(scale, tilt)
    matrix = as_matrix(scale_rotation, centre - scale_rotation * _SPRITE_FACE)
    corners = move(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * SPRITE_PX, matrix).clip(0, (WIDTH, HEIGHT)).astype(int)
    (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
    if right > left and bottom > top:
        layer = Pyramid(sprite).crop(matrix - [[0, 0, left], [0, 0, top]], right - left, bottom - top)
        opacity, part = layer[..., 3].astype(np.float32) / 255, picture[top:bottom, left:right]
        part[:] = cv2.blendLinear(np.ascontiguousarray(layer[..., :3]), part, opacity, 1 - opacity)
