import dataclasses

import numpy as np
import pytest

from edge_app.core.matching.calibration import ImpostorDistribution
from edge_app.core.matching.class_vectors import fit_class_vectors, person_vectors, texture_similarity
from support.embeddings import ANNA, AXES, CALIBRATION, like, look


def photos_of(view, count, first_axis):
    return [look(like(view, 0.85, AXES[first_axis + index])) for index in range(count)]


def test_alike_photos_give_one_class_vector():
    assert len(person_vectors(photos_of(ANNA, 12, 10))[0]) == 1


def test_day_and_night_each_get_a_class_vector():
    night = like(ANNA, 0.3, AXES[5])
    vectors = person_vectors(photos_of(ANNA, 8, 10) + photos_of(night, 3, 30))[0]
    assert (vectors @ np.array([ANNA, night]).T).max(axis=0).min() > 0.9


def test_a_burst_counts_as_one_photo():
    varied = photos_of(ANNA, 4, 10)
    assert person_vectors(varied + varied[:1] * 199)[0][0] @ person_vectors(varied)[0][0] == pytest.approx(1, abs=1e-4)
    assert texture_similarity(varied[:1] * 200, 0.8) == pytest.approx(texture_similarity(varied[:1], 0.8))


def test_turning_the_head_does_not_hide_that_photos_share_a_camera():
    other = like(ANNA, 0.3)
    assert texture_similarity([look(ANNA), look(other)], 0.8) == pytest.approx(0.4, abs=0.01)
    assert texture_similarity([look(ANNA), look(other, yaw=1)], 0.8) > 0.6


def test_nor_does_a_poor_photo():
    assert texture_similarity([look(ANNA), look(like(ANNA, 0.3), quality=0.1)], 0.8) > 0.6


def test_one_lookalike_only_competes_and_several_raise_the_threshold():
    anna = [look(like(ANNA, 0.95, AXES[10 + n])) for n in range(5)]

    def offset(strangers):
        return fit_class_vectors([anna], strangers, CALIBRATION).score_offsets[0]

    tight = dataclasses.replace(CALIBRATION, pairs=ImpostorDistribution(0, 0.16))
    assert offset([look(like(ANNA, 0.7, AXES[20]))] * 9) == pytest.approx(offset([]))
    several = fit_class_vectors([anna], [look(like(ANNA, 0.7, AXES[20 + n])) for n in range(3)], tight)
    assert several.score_offsets[0] > offset([]) + 0.05
