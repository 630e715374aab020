"""What has been taught on the device: one file a lesson, so that naming and undoing are each one step on the disk.

A taught visit stays in the spool, and counts as gone from there for as long as it has a lesson.
"""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from edge_app.adapters.files import flush_folder, make_folder, write_atomically
from edge_app.errors import BadInput, TooNew
from edge_app.formats.lesson import MAX_LESSON_BYTES, Lesson, decode_lesson
from edge_app.formats.spool_entry import ENTRY_ID, visit_id_of
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.layout import SPOOL_FOLDER, TAUGHT_FOLDER

log = logging.getLogger(__name__)

LESSON, SYNCED = ".lesson", ".synced"


class LessonStore:
    """Whoever changes it holds the exchange's lock."""

    def __init__(self, state_dir: Path) -> None:
        self.folder, self._spool = state_dir / TAUGHT_FOLDER, EntryStore(state_dir / SPOOL_FOLDER)

    def ids(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob(f"*{LESSON}") if re.fullmatch(ENTRY_ID, path.stem))

    def visit_ids(self) -> set[str]:
        return set(map(visit_id_of, self.ids()))

    def read(self, key: str) -> Lesson | None:
        """None if it is gone or from a later release. A damaged one is removed, as in the spool."""
        try:
            with self._path(key).open("rb") as file:
                lesson = decode_lesson(file.read(2 * MAX_LESSON_BYTES))
            if lesson.id != key:
                raise BadInput("damaged: it has another lesson's id")
            return lesson
        except (FileNotFoundError, TooNew):
            return None
        except BadInput as error:
            self.withdraw(key)
            log.warning("the taught visit %s is removed: %s", key, error)
            return None

    def read_all(self) -> list[Lesson]:
        return [lesson for key in self.ids() if (lesson := self.read(key))]

    def write(self, lesson: Lesson) -> None:
        make_folder(self.folder)
        write_atomically(self._path(lesson.id), lesson.encode())

    def is_synced(self, key: str) -> bool:
        """Whether a laptop may have it. From then on it is changed there, and not here."""
        return self._path(key, SYNCED).exists()

    def mark_synced(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._path(key, SYNCED).touch(0o600)
            flush_folder(self.folder)

    def withdraw(self, key: str) -> None:
        """What it replaced counts again, and so does its visit in the spool."""
        for suffix in (LESSON, SYNCED):
            self._path(key, suffix).unlink(missing_ok=True)
        flush_folder(self.folder)

    def remove(self, keys: Iterable[str]) -> None:
        """With all that each has replaced or hidden. Those go first, so that none comes back if this is cut short."""
        for lesson in filter(None, map(self.read, keys)):
            earlier = filter(None, map(self.read, lesson.replaces))
            self.remove(each.id for each in earlier if each.number < lesson.number)
            for key in self._spool.ids():
                if visit_id_of(key) == lesson.visit_id:
                    self._spool.remove(key)
            with suppress(FileNotFoundError):
                flush_folder(self._spool.folder)
            self.withdraw(lesson.id)

    def _path(self, key: str, suffix: str = LESSON) -> Path:
        return self.folder / f"{key}{suffix}"
