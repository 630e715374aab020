"""The event, as it is printed and published."""

import json
import os
from collections.abc import Sequence
from datetime import UTC, datetime

from edge_app.core.matching.matcher import MatchResult
from edge_app.core.tracking.visits import Event

SCHEMA = 1
# A Pi has no clock of its own and boots in the past. No real event is older than this.
EARLIEST_TIME = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
EVENT_TYPES = ("known", "unrecognised", "unclear", "test")
LOOKED, NO_PICTURE = LOOK_TYPES = ("look", "no_picture")


class EventWriter:
    def __init__(self) -> None:
        self._first_visit = int.from_bytes(os.urandom(4))  # so that ids differ from one run to the next

    def visit_id(self, visit: int) -> str:
        return f"{(self._first_visit + visit) % 2**32:08x}"

    def visit_number(self, visit_id: str) -> int:
        return (int(visit_id, 16) - self._first_visit) % 2**32

    def json(
        self, event: Event | None, camera_id: str, model_id: str, unix_time: float, visits: int | None = None
    ) -> str:
        """With no event, one of type `test`. event.schema.json, beside this file, describes the result."""
        person = event and event.result.person
        fields = {
            "schema": SCHEMA,
            "event_type": event.result.verdict if event else "test",
            "visit_id": self.visit_id(event.visit) if event else os.urandom(4).hex(),
            "camera": camera_id,
            "person_id": person and person.id,
            "name": person and person.name,
            "score": round(event.result.score, 3) if event else 0,
            "reason": event and event.result.reason,
            "looks": event.looks if event else 0,
            "visits": visits,
            "time": timestamp(unix_time),
            "model_id": model_id,
        }
        return json.dumps(fields, ensure_ascii=False)


def timestamp(unix_time: float) -> str | None:
    """None while the clock is not set."""
    is_set = unix_time >= EARLIEST_TIME
    return datetime.fromtimestamp(unix_time, UTC).isoformat(timespec="milliseconds") if is_set else None


def look_json(results: Sequence[MatchResult] | None, camera_id: str, unix_time: float) -> str:
    """The answer to cmd/look. Without results, the camera gave no frame."""
    people = list(dict.fromkeys(result.person for result in results or () if result.person))
    fields = {
        "schema": SCHEMA,
        "event_type": NO_PICTURE if results is None else LOOKED,
        "camera": camera_id,
        "names": [person.name for person in people],
        "person_ids": [person.id for person in people],
        "strangers": sum(not result.person for result in results or ()),
        "faces": [{"verdict": each.verdict, "name": each.name, "reason": each.reason} for each in results or ()],
        "time": timestamp(unix_time),
    }
    return json.dumps(fields, ensure_ascii=False)
