"""Made-up video through the real graphs."""

import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.adapters.model_loader import make_pipeline, open_model
from edge_app.core.frame import ColourFrame
from eigendoor_trainer.synthetic.scenes import FPS, Actor, Waypoint, changing_light, doorway, hung, walk_up
from support.cli import FAMILY, STRANGER

ANNA, BEN = FAMILY["Anna"], FAMILY["Ben"]


@pytest.fixture(scope="module")
def play(model_path):
    model = open_model(model_path)[0]

    def events(pictures, ignore=()):
        pipeline, found = make_pipeline(model, ignore=ignore), []
        for index, picture in enumerate(pictures):
            if index / FPS >= pipeline.due:
                found += pipeline.step(ColourFrame(picture, index / FPS))
        found += pipeline.finish()
        return [(e.result.name or e.result.verdict, e.time) for e in found]

    return events


@pytest.mark.parametrize(
    ("person", "expected"), [(ANNA, "Anna"), (STRANGER, "unrecognised")], ids=["family", "stranger"]
)
def test_walks_up_and_stands_still_for_a_minute(play, person, expected):
    arrival = list(doorway([walk_up(person, 0.5, 60)], 4))
    ((told, time),) = play(itertools.chain(arrival, arrival[-FPS:] * 60))
    assert told == expected
    assert time <= 0.5 + 0.45 + 1  # the face is 40 px wide 0.45 s after it appears


def test_two_cross_paths(play):
    actors = [
        Actor(ANNA, [Waypoint(0.3, 60, 200, 70), Waypoint(4, 580, 200, 70)]),
        Actor(STRANGER, [Waypoint(0.3, 580, 205, 85), Waypoint(4, 60, 205, 85)]),
    ]
    assert sorted(told for told, _ in play(doorway(actors, 5))) == ["Anna", "unrecognised"]


def test_a_cloud_and_a_lamp_over_a_portrait_on_the_wall(play):
    assert play(changing_light([hung(ANNA)])) == []


def test_walking_past_a_portrait_on_the_wall(play):
    passer = Actor(BEN, [Waypoint(0.3, 500, 120, 75), Waypoint(4, -100, 120, 75)])
    assert [told for told, _ in play(doorway([hung(ANNA), passer], 6))] == ["Ben"]


def test_far_off_is_unclear_and_never_named(play):
    far = Actor(ANNA, [Waypoint(0.3, 100, 200, 29), Waypoint(4, 400, 200, 29)])
    assert [told for told, _ in play(doorway([far], 5))] == ["unclear"]


def test_the_camera_changes_size_during_a_visit(play):
    pictures = list(doorway([walk_up(ANNA, 0.2, 5)], 5))
    resized = [cv2.resize(picture, (1920, 1440)) for picture in pictures[45:]]
    assert [told for told, _ in play(pictures[:45] + resized)] == ["Anna"]


@given(st.integers(1, 200), st.integers(1, 200))
def test_noise_of_any_size_is_no_event(play, height, width):
    assert play(np.random.default_rng(height).integers(0, 256, (8, height, width, 3), np.uint8)) == []


def test_the_street_is_ignored_and_the_door_is_not(play):
    passer = Actor(STRANGER, [Waypoint(0.3, 40, 200, 70), Waypoint(4, 170, 200, 70)])
    pictures = list(doorway([passer, walk_up(ANNA, 0.5, 5, x=450)], 4))
    assert sorted(told for told, _ in play(pictures)) == ["Anna", "unrecognised"]
    assert [told for told, _ in play(pictures, [(0, 0, 30, 100)])] == ["Anna"]


def test_a_visitor_in_front_of_waving_leaves_is_named_within_a_second_of_a_clear_look(play):
    leaves = cv2.GaussianBlur(np.random.default_rng(0).normal(120, 200, (480, 700)), (0, 0), 4).clip(0, 255)
    room, visit = next(doorway([], 1)).astype(int), doorway([walk_up(ANNA, 8, 5)], 11)
    pictures = []
    for index, picture in enumerate(visit):
        swayed = leaves[:, 30 + round(20 * np.sin(index / 3)) :][:, :640, None]
        pictures.append(
            np.where(np.abs(picture - room).max(axis=2, keepdims=True) > 12, picture, swayed).astype(np.uint8)
        )
    ((told, time),) = play(pictures)
    assert told == "Anna" and time <= 8 + 0.45 + 1
