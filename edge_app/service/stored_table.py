"""A small JSON object in the state folder, for what the daemon learns or is told about its cameras."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from edge_app.service.state_dir import StateDir


class StoredTable:
    """Any thread may read and change it. Only the main thread calls save(), so that no frame waits for the disk."""

    def __init__(self, state_dir: StateDir, name: str, is_valid: Callable[[Any], object]) -> None:
        """What is damaged in the file is left out."""
        self._state_dir, self._name, self._lock = state_dir, name, threading.Lock()
        self._values: dict[str, Any] = {}
        with suppress(ValueError, AttributeError, RecursionError):
            stored = json.loads(state_dir.read(name) or "{}")
            self._values = {key: value for key, value in stored.items() if is_valid(value)}
        self._saved = self._values

    def get(self, key: str) -> Any:
        return self._values.get(key)

    def set(self, key: str, value: Any) -> None:
        """None removes the key."""
        with self._lock:
            self._values = {k: v for k, v in (self._values | {key: value}).items() if v is not None}

    def save(self) -> None:
        if (values := self._values) != self._saved:
            self._state_dir.write(self._name, json.dumps(values) if values else None)
            self._saved = values
