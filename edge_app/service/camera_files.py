"""The files in the state folder that each camera has one of."""

import hashlib
from collections.abc import Sequence

from edge_app.service.state_dir import StateDir
from edge_app.storage.layout import ANNOUNCED_FILE, PICTURES_COUNT_FILE, SWITCHED_OFF_FILE


class CameraFiles:
    """A daemon's only camera has the plain names, whatever it is called. With several, a digest of the id is added."""

    def __init__(self, state_dir: StateDir) -> None:
        self._state_dir, self._several = state_dir, False

    def use_for(self, ids: Sequence[str]) -> None:
        """Hands the files over when one camera becomes several, or the reverse, so that none is switched on by it."""
        self._several = len(ids) > 1
        for name in (SWITCHED_OFF_FILE, ANNOUNCED_FILE, PICTURES_COUNT_FILE):
            old = name if self._several else _own(name, ids[0])
            if (text := self._state_dir.read(old)) is not None:
                for camera_id in ids:
                    self.write(name, camera_id, text)
                self._state_dir.write(old, None)

    def read(self, name: str, camera_id: str) -> str | None:
        return self._state_dir.read(_own(name, camera_id) if self._several else name)

    def write(self, name: str, camera_id: str, text: str | None) -> None:
        self._state_dir.write(_own(name, camera_id) if self._several else name, text)


def _own(name: str, camera_id: str) -> str:
    return f"{name}-{hashlib.sha256(camera_id.encode()).hexdigest()[:12]}"
