"""Whom the device was told to forget, as a hash of each id, so that an old model cannot bring them back unasked."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from edge_app.adapters.files import write_atomically
from edge_app.formats.digest import DIGEST, digest

FORGOTTEN_FILE = "forgotten"


class Forgotten:
    """Whoever changes it holds the exchange's lock."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FORGOTTEN_FILE

    def digests(self) -> list[str]:
        with suppress(FileNotFoundError):
            return re.findall(DIGEST, self._path.read_text("ascii", "ignore"))
        return []

    def add(self, person_ids: Iterable[str]) -> None:
        self._write({*self.digests(), *(digest(each.encode()) for each in person_ids)})

    def remove(self, person_ids: Iterable[str]) -> None:
        self._write({*self.digests()} - {digest(each.encode()) for each in person_ids})

    def _write(self, digests: set[str]) -> None:
        if digests != set(self.digests()):
            write_atomically(self._path, "\n".join(sorted(digests)).encode())
