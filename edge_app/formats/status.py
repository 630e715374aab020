"""What the daemon says about itself, on the `status` topic and on its control socket."""

from dataclasses import dataclass, field
from typing import Any

from edge_app import VERSION
from edge_app.core.matching.matcher import Person
from edge_app.formats.spool_entry import visit_id_of


@dataclass(frozen=True)
class Load:
    fps: float | None = None  # None until it has been measured
    cpu_percent: float | None = None
    temperature_c: float | None = None


@dataclass(frozen=True)
class Status:
    model_id: str
    people: int
    faces_waiting: int
    events_dropped: int
    problems: tuple[str, ...]
    load: Load

    def fields(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "model_id": self.model_id,
            "people": self.people,
            "faces_waiting": self.faces_waiting,
            "events_dropped": self.events_dropped,
            "problems": self.problems,
            "fps": self.load.fps,
            "cpu_percent": self.load.cpu_percent,
            "temperature_c": self.load.temperature_c,
        }


@dataclass(frozen=True)
class Waiting:
    """The visitor who is shown as waiting for a name."""

    entry_id: str
    time: int  # Unix seconds, or 0 if the clock was not set
    picture: bytes

    @property
    def visit_id(self) -> str:
        return visit_id_of(self.entry_id)


@dataclass(frozen=True)
class CameraState:
    """All that one camera's retained topics show."""

    people: tuple[Person, ...]
    present: set[str]  # their ids
    motion: bool
    enabled: bool
    online: bool
    status: Status
    strangers: int = 0
    waiting: Waiting | None = None
    seen: dict[str, str] = field(default_factory=dict)  # by person's id, when she was last in view during this run
