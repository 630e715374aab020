"""What the laptop and `eigendoord exchange` say to each other, one envelope at a time.

The device greets, and then answers each request. A field's name here is its key in the envelope, so it must not change.
A new field has a default, which is what an older release at the other end means by leaving it out.
"""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar, get_args, get_origin

from edge_app.core.matching.matcher import Person
from edge_app.formats.digest import DIGEST, digest
from edge_app.formats.envelope import Envelope
from edge_app.formats.model import PERSON_ID
from edge_app.formats.spool_entry import ENTRY_ID

PROTOCOL = 2  # release 0.1.0 speaks 1, and greets without a number
MODEL_ID = "[0-9a-f]{8}"

# Texts, each with the pattern that it must fit.
ModelId = Annotated[str, f"({MODEL_ID})?"]
PersonId = Annotated[str, PERSON_ID]
PersonIds = Annotated[list[str], PERSON_ID]
EntryIds = Annotated[list[str], ENTRY_ID]
Digests = Annotated[list[str], DIGEST]


@dataclass(frozen=True, kw_only=True)
class Message:
    parts: list[bytes] = field(default_factory=list)

    def envelope(self) -> Envelope:
        return Envelope({key: value for key, value in vars(self).items() if key != "parts"}, self.parts)

    @classmethod
    def read(cls, envelope: Envelope) -> Self:
        """Raises BadInput if a field has the wrong type or form. Unknown fields are passed over."""
        values: dict[str, Any] = {}
        for each in dataclasses.fields(cls)[1:]:
            if envelope.fields.get(each.name) is not None:
                kind, *pattern = get_args(each.type) if get_origin(each.type) is Annotated else (each.type,)
                if kind == list[str]:
                    values[each.name] = envelope.texts(each.name, *pattern)
                else:
                    values[each.name] = envelope.get(each.name, get_origin(kind) or kind, *pattern)
        return cls(parts=envelope.parts, **values)


@dataclass(frozen=True, kw_only=True)
class Greeting(Message):
    version: str = ""
    protocol: int = 1
    is_empty: bool = False  # the state folder holds nothing at all


@dataclass(frozen=True, kw_only=True)
class Refusal(Message):
    """May stand in for any answer."""

    error: str = ""
    bad_input: bool = False


@dataclass(frozen=True, kw_only=True)
class Listing(Message):
    ids: EntryIds = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Fetched(Message):
    """The parts are the entries that were still there."""

    damaged: int = 0  # these have been removed


@dataclass(frozen=True, kw_only=True)
class Stored(Message):
    """The parts are the deployed model and the one before. One that is missing is empty, or is left out."""

    forgotten: Digests = field(default_factory=list)  # of each forgotten person's id


@dataclass(frozen=True, kw_only=True)
class Installed(Message):
    model_id: ModelId = ""
    running: ModelId = ""  # the daemon's model, or empty if no daemon answers


@dataclass(frozen=True, kw_only=True)
class Erased(Message):
    models: int = 0
    visits: int = 0
    emptied: bool = False  # the deployed model could not do without the person, and is gone
    model_id: ModelId = ""
    running: ModelId = ""


@dataclass(frozen=True, kw_only=True)
class View(Message):
    """The daemon's own answer. The part is the frame as JPEG, if the camera gave one."""

    enabled: bool = True
    problems: list[str] = field(default_factory=list)
    camera: str = ""
    cameras: list[str] = field(default_factory=list)
    size: list[int] = field(default_factory=list)
    faces: list[dict[str, Any]] = field(default_factory=list)  # each with its box, size and flaw
    zones: list[list[float]] = field(default_factory=list)  # the configuration's
    drawn_zones: list[list[float]] = field(default_factory=list)


Answer = TypeVar("Answer", bound=Message)


@dataclass(frozen=True, kw_only=True)
class Request(Message, Generic[Answer]):
    do: ClassVar[str]
    since: ClassVar[int] = 1  # the first protocol in which a device does all that this asks

    def envelope(self) -> Envelope:
        return Envelope({"do": self.do, **super().envelope().fields}, self.parts)

    def read_answer(self, envelope: Envelope) -> Answer:
        (kind,) = get_args(vars(type(self))["__orig_bases__"][0])
        return kind.read(envelope)


@dataclass(frozen=True, kw_only=True)
class ListEntries(Request[Listing]):
    do = "list"


@dataclass(frozen=True, kw_only=True)
class FetchEntries(Request[Fetched]):
    do = "fetch"
    ids: EntryIds = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class DeleteEntries(Request[Message]):
    do = "delete"
    ids: EntryIds = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ListLessons(Request[Listing]):
    do, since = "lessons", 2


@dataclass(frozen=True, kw_only=True)
class FetchLessons(Request[Message]):
    """The answer's parts are those that still stand. They can no longer be undone on the device."""

    do, since = "fetch-lessons", 2
    ids: EntryIds = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class GetModels(Request[Stored]):
    do = "model"
    previous: bool = False  # send the one before as well


@dataclass(frozen=True, kw_only=True)
class Deploy(Request[Installed]):
    """The part is the model."""

    do = "deploy"
    bring_back: bool = False  # a forgotten person is meant to be in it
    lessons: EntryIds = field(
        default_factory=list
    )  # that the photo folder had at its training; the device lets them go


@dataclass(frozen=True, kw_only=True)
class Rollback(Request[Installed]):
    do = "rollback"


@dataclass(frozen=True, kw_only=True)
class Forget(Request[Erased]):
    """The part, if any, is a model that knows the person's face. The device does not keep it."""

    do, since = "forget", 2
    person_id: PersonId = ""
    other_ids: PersonIds = field(default_factory=list)  # that the person has had
    names: list[str] = field(default_factory=list)  # under which she may have been taught on the device
    vectors: Digests = field(default_factory=list)  # of class vectors that show the person, under another name or none
    really: bool = False  # or else only say what there is


@dataclass(frozen=True, kw_only=True)
class GetFrame(Request[View]):
    do = "frame"
    camera: str = ""  # or else the first


@dataclass(frozen=True, kw_only=True)
class SetZones(Request[Message]):
    do, since = "zones", 2
    camera: str = ""
    zones: list[list[float]] = field(default_factory=list)


def forgotten_among(people: Iterable[Person], forgotten: Iterable[str]) -> list[Person]:
    digests = set(forgotten)
    return [person for person in people if digest(person.id.encode()) in digests]
