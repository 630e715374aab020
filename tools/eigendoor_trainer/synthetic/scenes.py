"""Photos and video of synthetic people at a drawn doorway, for the demo, the tests and the benchmark."""

import cmath
import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.imaging.geometry import as_matrix
from eigendoor_trainer.synthetic import faces

WIDTH, HEIGHT, FPS = 640, 480, 15

_BODY = (208, 420)  # width and height of a figure, whose head is at its top
_HEAD_LEFT = (_BODY[0] - faces.WIDTH) // 2
_FACE = complex(_BODY[0] / 2, 82)  # the middle of the face
_FACE_PX = 74  # its width


@dataclass(frozen=True)
class Waypoint:
    """Where an actor is at one time."""

    time: float
    x: float  # of the middle of the face
    y: float
    face_px: float


@dataclass(frozen=True, eq=False)
class Actor:
    figure: FloatArray  # (height, width, 4): colour, then opacity
    route: Sequence[Waypoint]  # moves evenly from each to the next, and is absent before and after


def figure(seed: int) -> FloatArray:
    """A synthetic person, down to the waist."""
    rng = np.random.default_rng(seed)
    head, mask = faces.synthetic_face(rng), faces.head_mask()[..., None]
    body = np.zeros((_BODY[1], _BODY[0], 4), np.uint8)
    skin, shirt = (*(0.8 * head[85:95, 30:74].mean(axis=(0, 1))), 255), (*rng.uniform(30, 190, 3), 255)
    cv2.ellipse(body, (104, 200), (96, 62), 0, 180, 360, shirt, -1)
    cv2.rectangle(body, (8, 200), (200, _BODY[1]), shirt, -1)
    cv2.ellipse(body, (104, 124), (22, 30), 0, 0, 360, skin, -1)
    whole = body.astype(np.float32)
    place = whole[: faces.HEIGHT, _HEAD_LEFT : _HEAD_LEFT + faces.WIDTH]
    place += mask * (np.dstack([head, np.full(head.shape[:2], 255)]) - place)
    return whole


def portrait(person: FloatArray, rng: np.random.Generator) -> ImageArray:
    """A (400, 320, 3) snapshot, each with its own wall, distance, tilt, grimace and light."""
    flow = cv2.resize(rng.normal(0, 1.3, (28, 14, 2)), _BODY, interpolation=cv2.INTER_CUBIC)
    person = faces.displace(person, flow.astype(np.float32))
    picture = np.full((400, 320, 3), rng.uniform(120, 220) + rng.uniform(-20, 20, 3), np.float32)
    _place(picture, person, complex(*rng.uniform(140, 190, 2)), rng.uniform(80, 130), rng.normal(0, 0.08))
    light = rng.uniform(0.8, 1.1) + rng.uniform(-0.35, 0.35) * np.linspace(-1, 1, 320)[:, None]
    return (picture * light + rng.normal(0, 2, picture.shape)).clip(0, 255).astype(np.uint8)


def walk_up(person: FloatArray, start: float, stay: float, x: float = 320, leave_by: float = -200) -> Actor:
    """Comes through the door at `start`, takes two seconds to reach the camera, stays, and walks off to one side."""
    there = start + 2
    route = [(start, 330, 170, 24), (there, x, 200, 100), (there + stay, x, 200, 100)]
    return Actor(person, [Waypoint(*waypoint) for waypoint in [*route, (there + stay + 1.5, leave_by, 220, 115)]])


def hung(person: FloatArray) -> Actor:
    """A portrait on the wall: there from the first frame, and perfectly still."""
    return Actor(person[:200], [Waypoint(time, 130, 130, 60) for time in (0, 1e6)])


def changing_light(actors: Sequence[Actor]) -> Iterator[ImageArray]:
    """Twelve seconds in which a cloud's shadow crosses the room, and then a lamp goes off and on."""
    across = np.arange(WIDTH, dtype=np.float32)[:, None]
    for index, picture in enumerate(doorway(actors, 12)):
        time = index / FPS
        cloud = 1 - 0.5 * np.exp(-(((across + 500 - 270 * time) / 220) ** 2))
        yield cv2.convertScaleAbs(picture * cloud, alpha=0.25 if 7 < time < 9.5 else 1)


def doorway(actors: Sequence[Actor], seconds: float) -> Iterator[ImageArray]:
    """(480, 640, 3) frames at FPS, with a sensor's noise."""
    room = _room()
    grain = np.random.default_rng(0).normal(0, 1.5, (HEIGHT + 64, WIDTH, 3)).astype(np.float32)
    for index in range(round(seconds * FPS)):
        time, picture, present = index / FPS, room.copy(), []
        for actor in actors:
            times, *values = zip(*(dataclasses.astuple(waypoint) for waypoint in actor.route), strict=True)
            if times[0] <= time <= times[-1]:
                present.append((actor, Waypoint(time, *(np.interp(time, times, value) for value in values))))
        for actor, waypoint in sorted(present, key=lambda item: item[1].face_px):
            stride = math.sin(0.06 * waypoint.x + 0.25 * waypoint.face_px)
            _place(picture, actor.figure, complex(waypoint.x, waypoint.y + 2 * stride), waypoint.face_px, 0.04 * stride)
        picture += grain[index * 37 % 64 :][:HEIGHT]
        yield cv2.convertScaleAbs(picture)


def _place(picture: FloatArray, person: FloatArray, at: complex, face_px: float, tilt: float) -> None:
    scale_rotation = cmath.rect(face_px / _FACE_PX, tilt)
    matrix = as_matrix(scale_rotation, at - scale_rotation * _FACE)
    layer = cv2.warpAffine(person, matrix, picture.shape[1::-1])
    picture *= cv2.cvtColor(1 - layer[..., 3] / 255, cv2.COLOR_GRAY2BGR)
    picture += cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR)


def _room() -> FloatArray:
    room = np.full((HEIGHT, WIDTH, 3), (176, 190, 198), np.uint8)
    for corners, colour in (
        ((0, 330, WIDTH, HEIGHT), (84, 108, 138)),  # floor
        ((0, 318, WIDTH, 330), (225, 228, 230)),  # skirting board
        ((258, 100, 402, 330), (232, 234, 236)),  # door frame
        ((270, 112, 390, 330), (215, 196, 170)),  # sky
        ((270, 236, 390, 330), (92, 140, 104)),  # garden
        ((480, 120, 580, 200), (50, 66, 90)),  # a picture
        ((488, 128, 572, 192), (150, 170, 120)),
    ):
        cv2.rectangle(room, corners[:2], corners[2:], colour, -1)
    return cv2.GaussianBlur(room, (0, 0), 0.8).astype(np.float32)
