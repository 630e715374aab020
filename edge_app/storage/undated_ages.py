"""The ages of entries that were made while the clock was not set, so that a restart does not make them new again."""

import json
import time
from contextlib import suppress

from edge_app.adapters.files import write_atomically
from edge_app.formats.event import EARLIEST_TIME
from edge_app.formats.spool_entry import LATEST_TIME
from edge_app.storage.entry_store import EntryStore

AGES_FILE = ".ages"
SAVE_EVERY_S = 3600.0  # only while the clock is still not set. A restart then takes up to this much off an age


class UndatedAges:
    def __init__(self, store: EntryStore, date: float) -> None:
        """`date` is the clock's at the start."""
        self._store, self._path, self._started_date = store, store.folder / AGES_FILE, date
        self._saved: dict[str, float] = {}
        self._saved_date = 0.0
        with suppress(OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            stored = json.loads(self._path.read_bytes())
            self._saved = {key: _seconds(age) for key, age in stored["ages"].items()}
            self._saved_date = _seconds(stored["date"])
        self._at_start = {key: age + self._before_start(self._saved_date) for key, age in self._saved.items()}

    def at_start(self, key: str) -> float:
        """In seconds. For an entry that has not been noted, its file's date is all there is."""
        return max(self._at_start.get(key, 0.0), self._before_start(self._store.path(key).stat().st_mtime))

    def save(self, ages: dict[str, float]) -> None:
        """Writes only when a restart would otherwise lose something."""
        date = time.time()
        stale = self._saved_date < EARLIEST_TIME and any(
            date >= EARLIEST_TIME or age - self._saved.get(key, 0.0) >= SAVE_EVERY_S for key, age in ages.items()
        )
        if stale or ages.keys() != self._saved.keys():
            if ages:
                write_atomically(self._path, json.dumps({"date": date, "ages": ages}).encode())
            else:
                self._path.unlink(missing_ok=True)
            self._saved, self._saved_date = ages, date

    def _before_start(self, date: float) -> float:
        return max(0.0, self._started_date - date) if date >= EARLIEST_TIME else 0.0


def _seconds(value: float) -> float:
    if not abs(value) < LATEST_TIME:
        raise ValueError
    return float(value)
