"""A small JSON object in the state folder, for what the daemon learns or is told about its cameras."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from edge_app.service.state_dir import StateDir


class StoredTable(dict[str, Any]):
    """Any thread may set a key. Only the main thread calls save(), so that no frame waits for the disk."""

    def __init__(self, state_dir: StateDir, name: str, is_valid: Callable[[Any], object]) -> None:
        super().__init__(parse_table(state_dir.read(name) or "", is_valid))
        self._state_dir, self._name, self._saved = state_dir, name, self.copy()

    def save(self) -> None:
        if (values := self.copy()) != self._saved:
            self._state_dir.write(self._name, json.dumps(values) if values else None)
            self._saved = values


def parse_table(text: str, is_valid: Callable[[Any], object]) -> dict[str, Any]:
    """What is damaged is left out."""
    with suppress(ValueError, AttributeError, RecursionError):
        return {key: value for key, value in json.loads(text).items() if is_valid(value)}
    return {}


def is_pin(value: object) -> bool:
    return type(value) is str
