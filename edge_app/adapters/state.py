"""The state folder, which the daemon and `eigendoord exchange` share."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from edge_app.adapters.disk import make_folder, write_atomically
from edge_app.formats.entry import ENTRY_ID, MOST_BYTES, Entry, decode_entry

MODEL_FILE = "model.eigen"
PREVIOUS_FILE = "previous.eigen"
OUTGOING_FILE = "outgoing.eigen"  # the model being replaced, until it has become the previous one
DAEMON_LOCK, EXCHANGE_LOCK = "daemon.lock", "exchange.lock"
SOCKET_FILE = "control"
SWITCHED_OFF_FILE = "switched-off"  # the privacy switch; only whether it is there counts, so it cannot be damaged
ANNOUNCED_FILE = "announced"  # the keys of entities that Home Assistant may know
SPOOL_FOLDER = "spool"
REGULARS_FOLDER = "regulars"
ENTRY_SUFFIX = ".visit"


@dataclass(frozen=True)
class Shelf:
    """A folder of entries, one file each."""

    folder: Path

    def ids(self) -> list[str]:
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        return sorted(found[1] for name in names if (found := re.fullmatch(f"({ENTRY_ID})\\{ENTRY_SUFFIX}", name)))

    def path(self, entry_id: str) -> Path:
        return self.folder / f"{entry_id}{ENTRY_SUFFIX}"

    def read(self, entry_id: str) -> Entry:
        with self.path(entry_id).open("rb") as file:
            return decode_entry(file.read(2 * MOST_BYTES))

    def write(self, entry: Entry) -> None:
        make_folder(self.folder)
        write_atomically(self.path(entry.id), entry.encode())

    def remove(self, entry_id: str) -> None:
        self.path(entry_id).unlink(missing_ok=True)
