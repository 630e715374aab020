from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.core.arrays import l2_normalise
from edge_app.core.look import Quality
from edge_app.core.matching.calibration import ImpostorDistribution
from edge_app.core.matching.matcher import IMPOSTOR, ClassVectors, Matcher, Person
from edge_app.core.matching.rates import TARGET_FPIR
from support.embeddings import ANNA, AXES, BEN, CALIBRATION, COURIER, like, look, matcher


@pytest.mark.parametrize("size", [1, 5, 50])
def test_the_share_of_strangers_named_does_not_grow_with_the_household(size):
    rng = np.random.default_rng(size)
    members = {f"P{n}": vector for n, vector in enumerate(l2_normalise(rng.standard_normal((size, 100))))}
    home = matcher("relaxed", **members)
    named = np.mean([home.match(v).verdict == "known" for v in l2_normalise(rng.standard_normal((20000, 100)))])
    assert TARGET_FPIR["relaxed"] / 5 < named <= TARGET_FPIR["relaxed"] * 1.2


def test_a_score_of_one_half_is_one_stranger_in_a_thousand():
    assert matcher(Anna=ANNA).match(like(ANNA, 0.30902)).score == pytest.approx(0.5, abs=1e-3)


def test_strictness_moves_the_threshold():
    verdicts = [
        [matcher(strictness, Anna=ANNA).match(like(ANNA, similarity)).verdict for strictness in TARGET_FPIR]
        for similarity in (0.28, 0.33)
    ]
    assert verdicts == [["known", "unrecognised", "unrecognised"], ["known", "known", "unrecognised"]]


def test_a_name_needs_a_margin_over_the_runner_up():
    home = matcher(Anna=ANNA, Ben=BEN)
    assert home.match(l2_normalise(ANNA + 0.97 * BEN)).verdict == "unclear"
    assert home.match(l2_normalise(ANNA + 0.7 * BEN)).person.name == "Anna"


def test_a_known_stranger_outbids_the_person_they_resemble():
    double = like(ANNA, 0.6, COURIER)
    classes = ClassVectors.plain(np.array([ANNA, double]), np.array([0, IMPOSTOR]))
    home = Matcher([Person("anna", "Anna")], classes, CALIBRATION, "normal")
    assert [home.match(vector).verdict for vector in (double, ANNA)] == ["unrecognised", "known"]


def test_a_poor_look_is_never_a_guess():
    assert matcher(Anna=ANNA).match_looks([look(ANNA, reject_reason="small")]).verdict == "unclear"


def test_looks_that_match_nobody_count_against_a_name():
    near = look(like(ANNA, 0.45))
    assert matcher(Anna=ANNA).match_looks([near]).verdict == "known"
    assert matcher(Anna=ANNA).match_looks([near, look(AXES[-1]), look(AXES[-1])]).verdict == "unrecognised"


@given(st.floats(-1, 1), st.floats(-1, 1))
def test_scores_run_from_zero_to_one_and_rise_with_similarity(a, b):
    low, high = (matcher(Anna=ANNA).match(like(ANNA, similarity)).score for similarity in sorted((a, b)))
    assert 0 <= low <= high <= 1


@given(st.floats(1e-9, 0.9))
def test_a_tail_inverts(rate):
    assert ImpostorDistribution(0.1, 0.2).false_match_rate(
        ImpostorDistribution(0.1, 0.2).threshold_at(rate)
    ) == pytest.approx(rate)


def with_near_miss(allowance=0.0, margin=0.0):
    """A name needs 0.309, and the margin."""
    classes = ClassVectors(ANNA[None], np.zeros(1, int), np.zeros(1), np.array([allowance]), np.array([margin]))
    return Matcher(
        [Person("anna", "Anna")], classes, replace(CALIBRATION, near_miss=0.2, shared_allowance_penalty=1), "normal"
    )


def test_a_near_miss_is_unclear_and_says_what_is_wrong_with_the_look():
    results = [with_near_miss().match(like(ANNA, similarity)) for similarity in (0.15, 0.25, 0.35)]
    assert [(r.verdict, r.reason) for r in results] == [
        ("unrecognised", None),
        ("unclear", "near_miss"),
        ("known", None),
    ]
    masked = replace(look(like(ANNA, 0.25)), quality=Quality(0.5, "", 0, "covered"))
    assert with_near_miss().match_looks([masked]).reason == "covered"


def test_a_face_that_is_only_not_ruled_out_gets_no_name_suggested():
    far, near = (with_near_miss().match(like(ANNA, similarity), allowance=0.3) for similarity in (0.05, 0.28))
    assert (far.verdict, far.suggestion, near.verdict, near.suggestion.name) == ("unclear", None, "unclear", "Anna")


@pytest.mark.parametrize(
    ("of_look", "of_photos", "needed"),
    [(0, 0, 0.409), (0.06, 0, 0.409), (0.12, 0, 0.349), (0.2, 0, 0.309), (0.2, 0.15, 0.459)],
)
def test_a_poor_look_is_let_off_the_margin_for_relatives_but_needs_more_against_poor_photos(of_look, of_photos, needed):
    verdicts = [
        with_near_miss(of_photos, 0.1).match(like(ANNA, needed + by), 1, of_look).verdict for by in (-0.002, 0.002)
    ]
    assert verdicts == ["unclear", "known"]
