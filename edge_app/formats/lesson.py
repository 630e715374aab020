"""A lesson: a visit, and what the household has said of it on the device. It is an envelope around a spool entry."""

import io
from dataclasses import dataclass

from edge_app.core.matching.matcher import Person
from edge_app.errors import BadInput
from edge_app.formats.envelope import Envelope, read_envelope
from edge_app.formats.model import PERSON_ID, PERSON_NAME
from edge_app.formats.spool_entry import ENTRY_ID, MAX_BYTES, Entry, decode_entry, visit_id_of

PERSON, STRANGER, NOT_A_FACE = "person", "stranger", "not_a_face"
MAX_LESSON_BYTES = MAX_BYTES + (64 << 10)


@dataclass(frozen=True, eq=False)
class Lesson:
    entry: Entry  # its person_id is who the visit was announced as
    number: int  # a later lesson has a higher one
    role: str
    person: Person | None = None  # only in the role PERSON
    replaces: tuple[str, ...] = ()  # earlier lessons, which count again if this one is undone

    @property
    def id(self) -> str:
        return self.entry.id

    @property
    def visit_id(self) -> str:
        return visit_id_of(self.id)

    def encode(self) -> bytes:
        person = {"person_id": self.person.id, "name": self.person.name} if self.person else {}
        fields = {"number": self.number, "as": self.role, **person, "replaces": self.replaces}
        return Envelope(fields, [self.entry.encode()]).encode()


def decode_lesson(content: bytes) -> Lesson:
    try:
        envelope = read_envelope(io.BytesIO(content), MAX_LESSON_BYTES)
    except EOFError as error:
        raise BadInput("damaged: cut short") from error
    role, person = envelope.get("as", str, f"{PERSON}|{STRANGER}|{NOT_A_FACE}"), None
    if role == PERSON:
        person = Person(envelope.get("person_id", str, PERSON_ID), envelope.get("name", str, rf"(?!.*\n){PERSON_NAME}"))
    replaces = tuple(envelope.texts("replaces", ENTRY_ID))
    return Lesson(decode_entry(envelope.part), envelope.get("number", int), role, person, replaces)


def standing(lessons: list[Lesson]) -> list[Lesson]:
    """Those that no other has replaced, the earliest first."""
    replaced = {key for lesson in lessons for key in lesson.replaces}
    return sorted((lesson for lesson in lessons if lesson.id not in replaced), key=lambda lesson: lesson.number)
