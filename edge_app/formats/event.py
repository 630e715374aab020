"""The event, as it is printed and published."""

import json
import os
from datetime import UTC, datetime

from edge_app.core.visits import Event

SCHEMA = 1
# A Pi has no clock of its own and boots in the past. No real event is older than this.
EARLIEST_TIME = datetime(2026, 1, 1, tzinfo=UTC).timestamp()


class EventWriter:
    def __init__(self, camera_id: str, model_id: str) -> None:
        self._camera_id, self._model_id = camera_id, model_id
        self._first_visit = int.from_bytes(os.urandom(4))  # so that ids differ from one run to the next

    def json(self, event: Event, unix_time: float) -> str:
        person = event.judgement.person
        time = datetime.fromtimestamp(unix_time, UTC).isoformat(timespec="milliseconds")
        fields = {
            "schema": SCHEMA,
            "event_type": event.judgement.verdict,
            "visit_id": f"{(self._first_visit + event.visit) % 2**32:08x}",
            "camera": self._camera_id,
            "person_id": person and person.id,
            "name": event.judgement.name,
            "score": round(event.judgement.score, 3),
            "looks": event.looks,
            "time": time if unix_time >= EARLIEST_TIME else None,
            "model_id": self._model_id,
        }
        return json.dumps(fields, ensure_ascii=False)
