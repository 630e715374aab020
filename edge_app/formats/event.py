"""The event, as it is printed and published."""

import json
import os
from datetime import UTC, datetime

from edge_app.core.tracking.visits import Event

SCHEMA = 1
# A Pi has no clock of its own and boots in the past. No real event is older than this.
EARLIEST_TIME = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
EVENT_TYPES = ("known", "unrecognised", "unclear", "test")


class EventWriter:
    def __init__(self) -> None:
        self._first_visit = int.from_bytes(os.urandom(4))  # so that ids differ from one run to the next

    def visit_id(self, visit: int) -> str:
        return f"{(self._first_visit + visit) % 2**32:08x}"

    def json(self, event: Event | None, camera_id: str, model_id: str, unix_time: float) -> str:
        """With no event, one of type `test`. event.schema.json, beside this file, describes the result."""
        person = event and event.result.person
        time = datetime.fromtimestamp(unix_time, UTC).isoformat(timespec="milliseconds")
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
            "time": time if unix_time >= EARLIEST_TIME else None,
            "model_id": model_id,
        }
        return json.dumps(fields, ensure_ascii=False)
