"""The rules of a visit, on random timelines."""

from collections import defaultdict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge_app.core.matching.matcher import MatchResult, Person
from edge_app.core.tracking.visit_state import VisitState
from support.embeddings import ANNA, AXES, BEN, COURIER, POSTMAN, look
from support.timelines import Flat, Networks, Timeline

ORDER = ["unclear", "unrecognised", "known"]
CALLERS = {"Anna": ANNA, "Ben": BEN, "courier": COURIER, "postman": POSTMAN}
FINDINGS = [
    MatchResult("unclear", reason="covered"),
    MatchResult("unclear", reason="flat"),
    MatchResult("unrecognised"),
    *(MatchResult("known", Person(name, name)) for name in ("Anna", "Ben")),
]

appearances = st.tuples(st.sampled_from(sorted(CALLERS)), st.sampled_from([0, 500]), st.sampled_from(["", "", "dark"]))
in_view = st.lists(appearances, max_size=2, unique_by=(lambda each: each[0], lambda each: each[1]))
timelines = st.lists(st.tuples(st.sampled_from([0.1, 0.3, 0.6, 1, 2, 4, 7]), in_view), max_size=10)


def played(scenes, networks, prints=()):
    """Every look has its own noise, and all share a little, as looks from one camera do."""
    rng = np.random.default_rng(0)

    def seen(name, x, reason):
        vector = CALLERS[name] + 0.4 * AXES[8] + np.r_[np.zeros(10), rng.normal(0, 0.04, 54)]
        each = look(vector, rng.uniform(0.1, 0.2) if reason else rng.uniform(0.4, 1), reason, x)
        return Flat(each) if name in prints else each

    timeline = Timeline(Networks() if networks else None, sees_jumps=True)
    timeline.play(*((seconds, *(lambda a=a: seen(*a) for a in shown)) for seconds, shown in scenes)).finish()
    return timeline


def who(seen):
    return max(CALLERS, key=lambda name: CALLERS[name] @ seen.embedding)


@given(st.lists(st.sampled_from(FINDINGS)))
def test_the_table_says_each_better_verdict_once_and_nothing_after_a_name_or_a_print(findings):
    state, said, expected, final = VisitState(), [], [], False
    for finding in findings:
        state, announce = state.advance(finding)
        said += [finding] * announce
        if not final and all(ORDER.index(finding.verdict) > ORDER.index(each.verdict) for each in expected):
            expected.append(finding)
        final = final or finding.reason == "flat" or finding.verdict == "known"
    assert said == expected


@given(timelines, st.booleans())
def test_a_visit_gives_each_verdict_at_most_once_and_in_order(scenes, networks):
    ranks = defaultdict(list)
    for event in played(scenes, networks).events:
        ranks[event.visit].append(ORDER.index(event.result.verdict))
    assert all(own == sorted(set(own)) for own in ranks.values())


@given(timelines, st.booleans())
def test_names_presence_and_crops_stay_with_their_own_face(scenes, networks):
    timeline = played(scenes, networks)
    assert all(event.result.name in (None, who(event.crop.look)) for event in timeline.events)
    assert all(name == who(seen) for seen, name in timeline.presence)
    for visit in timeline.handed_over:
        assert len({who(crop.look) for crop in visit.evidence.best_crops.crops}) == 1


@given(timelines, st.booleans())
def test_whoever_shows_for_a_second_gives_an_event_and_a_member_who_is_clear_is_named(scenes, networks):
    events = played(scenes, networks).events
    for name, _, reason in {each for seconds, shown in scenes if seconds >= 1 for each in shown}:
        own = [event.result for event in events if who(event.crop.look) == name]
        assert own
        assert reason or any(result.name == name or result.verdict == "unrecognised" for result in own)
        assert reason or name not in ("Anna", "Ben") or name in [result.name for result in own]


@given(timelines)
def test_a_print_is_never_named_present_or_kept_as_its_person(scenes):
    timeline = played(scenes, True, prints={"Anna"})
    assert "Anna" not in timeline.told + [name for _, name in timeline.presence]
    assert not any(visit.state.person and visit.state.person.name == "Anna" for visit in timeline.handed_over)
