"""The commands that arrive over MQTT, and the result that answers each."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from edge_app.core.matching.matcher import Person
from edge_app.errors import BadInput
from edge_app.formats import topics
from edge_app.formats.lesson import NOT_A_FACE, STRANGER

MAX_BYTES = 1024  # of a command that is JSON
SHOWN_VISIT = "waiting"  # in place of a visit's id: whoever is on the `waiting` topic
VISIT_ID = "[0-9a-f]{8}"
SWITCH_WORDS = dict.fromkeys((b"on", b"true", b"1"), True) | dict.fromkeys((b"off", b"false", b"0"), False)

_EXAMPLES = {
    topics.NAME: '{"visit_id": "9f3c2ab1", "name": "Anna"}, or "as": "stranger" or "not_a_face" in place of the name',
    topics.FORGET: '{"name": "Anna"}',
}


@dataclass(frozen=True)
class Command:
    topic: str
    visit_id: str = ""
    name: str = ""  # as it was typed
    role: str = ""  # what the payload has under `as`
    ref: str = ""  # the sender's own mark, which the result repeats

    def result(self, ok: bool, message: str, person: Person | None = None) -> str:
        fields = {
            "command": self.topic.removeprefix(topics.COMMAND)[:32],
            "ok": ok,
            "message": message,
            "visit_id": self.visit_id or None,
            "person_id": person and person.id,
            "name": person and person.name,
            "ref": self.ref or None,
        }
        return json.dumps(fields)


def parse_teaching(topic: str, payload: bytes) -> Command:
    """Raises BadInput, whose message has nothing of the payload. Undo and skip take any, as from a button."""
    if topic not in _EXAMPLES:
        return Command(topic)
    if len(payload) > MAX_BYTES:
        raise BadInput(f"it is longer than {MAX_BYTES} bytes")
    fields: Any = None
    with suppress(ValueError, RecursionError):
        fields = json.loads(payload)
    texts = [fields.get(key) or "" for key in ("visit_id", "name", "as", "ref")] if type(fields) is dict else [None]
    if all(type(text) is str for text in texts) and _is_complete(command := Command(topic, *map(str, texts))):
        return command
    raise BadInput(f"send JSON such as {_EXAMPLES[topic]}")


def parse_switch(payload: bytes) -> bool:
    if (on := SWITCH_WORDS.get(payload.strip().lower())) is None:
        raise BadInput("send ON or OFF")
    return on


def _is_complete(command: Command) -> bool:
    if command.topic == topics.FORGET:
        return bool(command.name) and not command.visit_id
    has_one_answer = not command.role if command.name else command.role in (STRANGER, NOT_A_FACE)
    return has_one_answer and bool(re.fullmatch(f"{VISIT_ID}|{SHOWN_VISIT}", command.visit_id))
