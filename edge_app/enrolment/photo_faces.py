"""The faces that were found in one picture."""

from dataclasses import dataclass
from pathlib import Path

from edge_app.core.look import Look


@dataclass(frozen=True, eq=False)
class PhotoFaces:
    path: Path
    looks: list[Look]  # the largest face first
    width: int = 0
    height: int = 0
    problem: str = ""  # why the file could not be read

    @property
    def clear_looks(self) -> list[Look]:
        return [look for look in self.looks if not look.quality.reject_reason]

    @property
    def central_look(self) -> Look | None:
        """The clear face nearest the middle."""
        middle = complex(self.width, self.height) / 2
        return min(self.clear_looks, key=lambda look: abs(look.face.centre - middle), default=None)
