import json

from edge_app.core.matching.matcher import MatchResult, Person
from edge_app.core.tracking.visits import Event
from edge_app.formats.event import EventWriter

KNOWN = Event(1, 3.0, MatchResult("known", Person("zoe-4f2a", "Zoë"), 0.93004), 4)


def test_the_fields_of_a_known_visit():
    fields = json.loads(EventWriter().json(KNOWN, "door", "c81d7e02", 1798826651.2))
    assert len(bytes.fromhex(fields.pop("visit_id"))) == 4
    assert fields == {
        "schema": 1,
        "event_type": "known",
        "camera": "door",
        "person_id": "zoe-4f2a",
        "name": "Zoë",
        "score": 0.93,
        "reason": None,
        "visits": None,
        "looks": 4,
        "time": "2027-01-01T18:04:11.200+00:00",
        "model_id": "c81d7e02",
    }


def test_no_name_unless_known_and_no_time_until_the_clock_is_set():
    fields = json.loads(
        EventWriter().json(Event(1, 3.0, MatchResult("unclear", reason="covered"), 2), "door", "c81d7e02", 12.0)
    )
    assert (fields["name"], fields["person_id"], fields["time"], fields["reason"]) == (None, None, None, "covered")


def test_visit_ids_hold_within_a_run_and_differ_between_runs():
    first, second = EventWriter(), EventWriter()
    assert first.visit_id(1) == first.visit_id(1) != second.visit_id(1)
