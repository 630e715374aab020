"""Visits as stories, each with the first stage alone and with the networks."""

from concurrent.futures import Future

import numpy as np
import pytest

from support.embeddings import ANNA, AXES, BEN, COURIER, POSTMAN, like, look
from support.timelines import Flat, Networks, Timeline

TINY = look(AXES[9], reject_reason="small")


@pytest.fixture(params=[None, Networks], ids=["built-in", "networks"])
def timeline(request):
    return Timeline(request.param and request.param())


def told(timeline, *scenes):
    timeline.play(*scenes).finish()
    return timeline.told


@pytest.mark.parametrize(("face", "expected"), [(ANNA, "Anna"), (COURIER, "unrecognised")], ids=["family", "stranger"])
def test_standing_for_a_minute_is_one_event_within_a_second(timeline, face, expected):
    assert told(timeline, (60, look(face))) == [expected]
    assert timeline.events[0].time < 1


@pytest.mark.parametrize("looks_away", [False, True])
def test_standing_there_buys_no_more_tries_however_often_the_track_breaks(timeline, looks_away):
    rng, lucky = np.random.default_rng(0), []

    def wavering():
        lucky.append(rng.random() < 0.03)
        return look(like(ANNA, 0.45 if lucky[-1] else 0.15, COURIER), quality=rng.uniform(0.8, 1))

    assert told(timeline, *[(1.5, wavering), (0.5,) if looks_away else (0.5, wavering)] * 200) == ["unrecognised"]
    assert sum(lucky) > 50


def test_turning_away_does_not_end_a_visit(timeline):
    scenes = (2, look(COURIER)), (4,), (2, look(COURIER, x=500)), (4,), (2, look(COURIER))
    assert told(timeline, *scenes) == ["unrecognised"]


@pytest.mark.parametrize(("away", "visits"), [(29, 1), (31, 2)])
def test_back_within_thirty_seconds_is_not_announced_again(timeline, away, visits):
    assert told(timeline, (40, look(ANNA)), (away,), (2, look(ANNA, x=500))) == ["Anna"] * visits
    assert len({event.visit for event in timeline.events}) == visits


def test_four_together_are_four_visits(timeline):
    events = timeline.play((3, look(ANNA), look(BEN, x=200), look(COURIER, x=400), look(POSTMAN, x=600))).finish()
    assert len({event.visit for event in events}) == len(events) == 4


@pytest.mark.parametrize("gap", [0, 1])
def test_a_queue_of_strangers_who_are_a_little_alike_gives_an_event_each(timeline, gap):
    queue = [scene for axis in AXES[10:50] for scene in ((1, look(like(COURIER, 0.5, axis))), (gap,))]
    assert told(timeline, *queue) == ["unrecognised"] * 40


@pytest.mark.parametrize("gap", [0, 1])
@pytest.mark.parametrize("reason", ["", "covered"])
def test_a_stranger_in_a_members_place_gets_neither_her_name_nor_her_presence(timeline, gap, reason):
    stranger = look(like(AXES[8], 0.37, COURIER), reject_reason=reason)
    assert told(timeline, (2, look(like(ANNA, 0.6, AXES[8]))), (gap,), (8, stranger)) == [
        "Anna",
        reason or "unrecognised",
    ]
    assert timeline.presence and all(seen is not stranger for seen, _ in timeline.presence)


def test_each_better_verdict_gets_through_under_one_id(timeline):
    poor = like(ANNA, 0.15, AXES[8])
    scenes = (4, look(poor, 0.1, "dark")), (4, look(poor, 0.3)), (2, look(ANNA + AXES[8]))
    assert told(timeline, *scenes) == ["dark", "unrecognised", "Anna"]
    assert len({event.visit for event in timeline.events}) == 1


def test_family_walking_up_slowly_is_not_first_called_a_stranger(timeline):
    approach = [(0.5, look(like(ANNA, 0.1, AXES[8]), quality=0.3 * 1.08**n)) for n in range(6)]
    assert told(timeline, *approach, (2, look(ANNA + AXES[8]))) == ["Anna"]


def test_unclear_comes_three_seconds_after_the_looks_stop_getting_better_with_the_best_of_them(timeline):
    looks = [look(COURIER, 0.05 * 1.5**n, "covered") for n in range(3)]
    (event,) = timeline.play((1, looks[0]), (1, looks[1]), (30, looks[2])).events
    assert (event.result.reason, event.time, event.crop.look) == ("covered", 5, looks[2])


def test_a_face_that_stays_tiny_is_unclear_once(timeline):
    assert told(timeline, (2, TINY), (2,), (2, TINY), (2,), (20, TINY), (2,), (2, TINY)) == ["small"]


def test_a_tiny_glimpse_before_a_visit_is_no_event(timeline):
    assert told(timeline, (1, TINY), (1,), (2, look(ANNA)), (10,)) == ["Anna"]


def test_a_single_glimpse_or_a_doubtful_shape_is_no_event(timeline):
    doubtful = look(COURIER, reject_reason="indistinct", confidence=3)
    assert told(timeline, (0.1, look(ANNA)), (10,), (20, doubtful)) == []


def test_a_face_between_two_members_is_unclear(timeline):
    assert told(timeline, (12, look(ANNA + BEN))) == ["ambiguous"]


def test_the_networks_are_asked_once_and_again_only_for_a_clearly_better_look():
    networks, poor = Networks(), like(ANNA, 0.1, AXES[8])
    timeline = Timeline(networks).play((20, look(poor, 0.3)), (20, look(poor, 0.36)))
    assert (len(networks.verified), len(networks.checked)) == (1, 0)
    timeline.play((20, look(ANNA + AXES[8], 0.7)), (20, look(ANNA + AXES[8])))
    assert (len(networks.verified), len(networks.checked), timeline.told) == (2, 1, ["unrecognised", "Anna"])


def test_a_face_that_comes_nearer_is_verified_once_and_named_without_waiting_for_its_best():
    networks = Networks()
    steps = [(0.1, look(ANNA, size / 160, size=size)) for size in range(38, 80)]
    timeline = Timeline(networks).play(*steps)
    assert (timeline.told, len(networks.verified)) == (["Anna"], 1)
    assert networks.verified[0].face.size == 51 and timeline.events[0].time == 1.3


def test_a_face_too_poor_to_agree_with_itself_still_gives_an_event():
    steps = [(0.1, look(AXES[10 + step], 0.2, "covered", confidence=6)) for step in range(12)]
    assert told(Timeline(sees_jumps=True), *steps)[0] == "covered"


def test_a_poor_look_that_comes_no_nearer_is_not_kept_waiting():
    timeline = Timeline(Networks()).play((3, look(ANNA, 0.3, size=40)))
    assert [(event.result.name, event.time) for event in timeline.events] == [("Anna", 0.5)]


def test_a_print_is_flat_for_its_whole_stay_and_is_never_handed_over():
    networks = Networks()
    timeline = Timeline(networks)
    assert told(timeline, (3, Flat(look(ANNA))), (2,), (3, look(ANNA))) == ["flat"]
    assert (timeline.handed_over, timeline.presence, len(networks.checked)) == ([], [], 2)


def test_she_is_named_when_she_comes_after_her_print_has_gone():
    assert told(Timeline(Networks()), (3, Flat(look(ANNA))), (6,), (3, look(ANNA))) == ["flat", "Anna"]


def test_a_print_of_her_just_after_she_was_named_gets_no_presence():
    timeline, printed = Timeline(Networks()), look(ANNA, x=500)
    timeline.play((3, look(ANNA)), (10,), (5, Flat(printed)))
    assert all(seen is not printed for seen, _ in timeline.presence)


def test_liveness_keeps_nobody_out_in_a_monochrome_frame():
    networks = Networks()
    assert told(Timeline(networks, in_colour=False), (3, look(ANNA))) == ["Anna"]
    assert not networks.checked


def test_a_slow_verifier_is_waited_for_and_nothing_is_said_meanwhile():
    jobs = []
    timeline = Timeline(Networks(), lambda job: jobs.append((job, Future())) or jobs[-1][1])
    timeline.play((1, look(ANNA)), (8,))
    assert timeline.told == [] and len(jobs) == 1
    for job, future in jobs:  # the verifier's, and then the one for liveness that it leads to
        future.set_result(job())
        timeline.play((0.1,))
    assert timeline.told == ["Anna"]
