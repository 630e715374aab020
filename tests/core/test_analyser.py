import cmath
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.adapters.model_loader import make_analyser
from edge_app.core.detection.motion import MotionDetector
from edge_app.core.embedding.face_space import project
from edge_app.core.embedding.gradients import LENGTH, gradients
from edge_app.core.embedding.quality import BASIC_LIMITS, assess
from edge_app.core.face import Face
from edge_app.core.frame import ColourFrame
from edge_app.core.imaging.geometry import TEMPLATE, as_matrix, estimate_transform, move
from edge_app.core.imaging.pyramid import Pyramid
from support.cli import FAMILY, snapshot

PHOTO = np.asarray(snapshot(FAMILY["Anna"]).convert("L"))


@pytest.fixture(scope="module")
def analyser(prior):
    return make_analyser(prior)


@given(st.floats(0.1, 10), st.floats(-3, 3), st.complex_numbers(max_magnitude=1000))
def test_a_similarity_is_recovered(scale, angle, shift):
    matrix = as_matrix(cmath.rect(scale, angle), shift)
    assert estimate_transform(TEMPLATE, move(TEMPLATE, matrix)) == pytest.approx(matrix, abs=1e-4)


@given(st.floats(0.06, 1.5))
def test_every_level_puts_a_point_in_the_same_place(scale):
    picture = np.zeros((641, 643), np.uint8)
    cv2.circle(picture, (301, 277), round(8 / scale), 255, -1)
    moments = cv2.moments(Pyramid(picture).crop(as_matrix(scale, 30 + 20j - scale * (301 + 277j)), 64, 64))
    assert (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]) == pytest.approx((30, 20), abs=0.15)


@given(st.integers(0, 1000), st.integers(1, 256))
def test_gradients_have_unit_length_and_ignore_a_mirror(seed, levels):
    crop = np.random.default_rng(seed).integers(0, levels, (64, 64), np.uint8)
    values = gradients(crop)
    assert values.shape == (LENGTH,)
    assert np.linalg.norm(values) == pytest.approx(float(levels > 1), abs=1e-4)
    assert gradients(cv2.flip(crop, 1)) == pytest.approx(values, abs=1e-4)


@given(st.integers(0, 900), st.integers(0, 700), st.floats(0.3, 1.2))
def test_a_face_is_found_once_wherever_it_falls_among_the_tiles(analyser, x, y, scale):
    small = cv2.resize(PHOTO, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    whole = cv2.copyMakeBorder(small, y, 700 - y, x, 900 - x, cv2.BORDER_REPLICATE)
    (original,), (found,) = analyser.looks(PHOTO), analyser.looks(whole)
    assert abs(found.face.centre - (original.face.centre * scale + complex(x, y))) < 0.1 * found.face.size


def test_a_face_is_near_face_space_and_a_pattern_is_not(analyser, prior):
    tiles = np.random.default_rng(0).choice(np.array([20, 220], np.uint8), (8, 8)).repeat(8, 0).repeat(8, 1)
    crops, graph = (analyser.looks(PHOTO)[0].crop, tiles), analyser.descriptor.projection
    assert [project(crop, graph, prior.recipe.space).is_face for crop in crops] == [True, False]


@pytest.mark.parametrize(
    ("spoil", "reject_reason"),
    [
        (lambda photo: photo, ""),
        (lambda photo: cv2.resize(photo, None, fx=0.2, fy=0.2, interpolation=cv2.INTER_AREA), "small"),
        (lambda photo: photo // 16, "dark"),
        (lambda photo: cv2.GaussianBlur(photo, (0, 0), 9), "blurred"),
    ],
)
def test_a_poor_look_says_what_is_wrong(analyser, spoil, reject_reason):
    assert [look.quality.reject_reason for look in analyser.looks(spoil(PHOTO))] == [reject_reason]


def test_motion_is_where_something_moved_and_then_fades():
    room, detector = np.full((480, 640, 3), 120, np.uint8), MotionDetector()

    def regions(time):
        return detector.step(ColourFrame(room, time)).regions

    assert regions(0) == regions(0.2) == ()
    room[200:260, 300:340] = 30
    ((x, y, width, height),) = regions(0.4)
    assert 250 < x <= 300 and 150 < y <= 200 and 340 <= x + width < 390 and 260 <= y + height < 310
    assert [regions(time) for time in range(1, 10)][-1] == ()


def test_a_profile_counts_only_for_a_network_that_can_judge_it(analyser):
    (look,) = analyser.looks(PHOTO)
    points = look.face.points.copy()
    points[:5, 0] = points[:5, 0].mean() + 0.4 * (points[:5, 0] - points[:5, 0].mean())
    profile = Face(points, look.face.confidence)
    limits = (BASIC_LIMITS, replace(BASIC_LIMITS, min_eye_mouth_ratio=0))
    qualities = [assess(profile, look.crop, verifier_limits=each) for each in limits]
    assert [(each.reject_reason, each.defect) for each in qualities] == [("turned", "turned"), ("", "turned")]
