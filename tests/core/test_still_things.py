"""What moves and is no visitor, and what stands still and must not hide one."""

import cv2
import numpy as np
import pytest

from edge_app.adapters.model_loader import make_pipeline, open_model
from edge_app.core.frame import ColourFrame
from eigendoor_bench.accuracy.visits import play
from eigendoor_trainer.synthetic.scenes import FPS, Actor, Waypoint, doorway, hung, walk_up
from support.cli import FAMILY

ANNA, BEN = FAMILY["Anna"], FAMILY["Ben"]


@pytest.fixture
def pipeline(model_path):
    return make_pipeline(open_model(model_path)[0])


def told(pipeline, pictures):
    return [event.result.name or event.result.verdict for event in play(pipeline, pictures, FPS)]


def with_clock(pictures):
    for index, picture in enumerate(pictures):
        yield cv2.putText(picture, f"2027-01-02 18:04:{index // FPS:02}", (10, 30), 0, 0.9, (255, 255, 255), 2)


@pytest.mark.parametrize("speed", [2, 4, 9, 25])
def test_a_door_reveals_a_portrait(pipeline, speed):
    pictures = list(doorway([hung(ANNA)], 8))
    for index, picture in enumerate(pictures):
        picture[:, : max(0, 260 - speed * max(0, index - 2 * FPS))] = 60, 90, 130
    assert told(pipeline, pictures) == []


def test_a_light_comes_on_over_a_portrait(pipeline):
    pictures = (picture // 40 if index < 3 * FPS else picture for index, picture in enumerate(doorway([hung(ANNA)], 8)))
    assert told(pipeline, pictures) == []


@pytest.mark.parametrize("frames", [1, 6], ids=["at once", "slowly"])
def test_the_camera_is_knocked_in_front_of_a_portrait(pipeline, frames):
    shifts = np.interp(np.arange(8 * FPS), [3 * FPS, 3 * FPS + frames], [0, 30]).round().astype(int)
    pictures = (picture[:, at : at + 600].copy() for at, picture in zip(shifts, doorway([hung(ANNA)], 8), strict=True))
    assert told(pipeline, pictures) == []


def test_the_place_of_a_face_that_never_moved_does_not_become_blind(pipeline):
    still = Actor(ANNA, [Waypoint(time, 320, 200, 100) for time in (0, 4)])
    assert told(pipeline, doorway([still, walk_up(BEN, 6, 2)], 10)) == ["Ben"]


def test_a_clock_is_no_activity_and_hides_nobody(pipeline):
    active = []
    for index, picture in enumerate(with_clock(doorway([], 12))):
        pipeline.step(ColourFrame(picture, index / FPS - 12))
        active.append(pipeline.motion.is_activity)
    assert not any(active)
    assert told(pipeline, with_clock(doorway([walk_up(ANNA, 0.5, 2)], 4))) == ["Anna"]


@pytest.mark.parametrize("first", [0, 1])
def test_a_lamp_that_is_lit_in_every_other_frame_hides_nobody(pipeline, first):
    pictures = enumerate(doorway([walk_up(ANNA, 2, 2)], 6), first)
    assert told(pipeline, (picture // 8 if index % 2 else picture for index, picture in pictures)) == ["Anna"]
