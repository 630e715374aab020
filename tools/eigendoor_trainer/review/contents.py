"""What is in the photo folder just now. The page asks every second, so a folder is listed only when it has changed."""

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from edge_app.core.matching.matcher import Person
from edge_app.errors import BadInput
from edge_app.formats.digest import digest
from edge_app.formats.file_names import CROP_NAME, by_occasion, with_stills
from edge_app.formats.names import is_clutter
from edge_app.formats.spool_entry import auto_enrolled_person
from eigendoor_trainer.photos import inbox
from eigendoor_trainer.photos.gallery import INBOX, files_in, listing_digest, people_folders, stranger_folders
from eigendoor_trainer.photos.markers import ids_of

SHOWN_CROPS = 3  # of a visit
COARSEST_DATE_S = 2.0  # a folder that changed more lately than this may change again, and keep its date


def token_of(picture: Path) -> str:
    """Stands for a picture in its address, so that no path comes from the page."""
    return digest(os.fsencode(picture))


@dataclass(frozen=True, eq=False)
class Folder:
    path: Path
    files: list[Path]

    @cached_property
    def visits(self) -> dict[str, list[Path]]:
        """By key. A file that the user has put there is a visit of its own."""
        return {digest(os.fsencode(key)): own for key, own in by_occasion(self.files).items()}

    @cached_property
    def pictures(self) -> dict[str, Path]:
        return {token_of(path): path for path in with_stills(self.files)}

    @cached_property
    def described_visits(self) -> list[dict[str, Any]]:
        """For the page, the latest first."""
        described = [_described(key, own) for key, own in self.visits.items()]
        return sorted(described, key=lambda visit: visit["when"], reverse=True)


@dataclass(frozen=True, eq=False)
class Snapshot:
    inbox: dict[str, Folder]  # those that hold anything, by name
    people: dict[Person, list[Folder]]
    strangers: list[Folder]
    by_id: dict[str, Person]

    @property
    def filed(self) -> list[Folder]:
        return [*(folder for own in self.people.values() for folder in own), *self.strangers]

    @cached_property
    def digest(self) -> str:
        return listing_digest({folder.path: folder.files for folder in self.filed})

    def announced_as(self, folder: str) -> Person | None:
        return self.by_id.get(folder.removeprefix(inbox.SEEN)) if folder.startswith(inbox.SEEN) else None

    def picture(self, token: str) -> Path | None:
        folders = (*self.inbox.values(), *self.filed)
        return next((folder.pictures[token] for folder in folders if token in folder.pictures), None)


@dataclass(frozen=True)
class _Listing:
    folder: Folder
    names: set[str] | None = None  # none for a folder with folders in it, whose date says nothing of theirs
    date: tuple[int, int] | None = None  # none while it is too recent to go by


class Contents:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.inherited: dict[str, str] = {}  # the ids of folders that cannot be marked
        self.latest = Snapshot({}, {}, [], {})
        self._listings: dict[Path, _Listing] = {}
        self._lock = threading.Lock()

    def people(self) -> dict[Person, list[Path]]:
        return people_folders(self.root, self.inherited)

    def read(self) -> Snapshot:
        with self._lock:
            people = self.people()
            waiting, strangers = inbox.folder_paths(self.root), stranger_folders(self.root)
            paths = [*waiting, *strangers, *(path for own in people.values() for path in own)]
            self._listings = listings = {path: _listed(path, self._listings.get(path)) for path in paths}
            self.latest = Snapshot(
                {path.name: listings[path].folder for path in waiting if listings[path].folder.files},
                {person: [listings[path].folder for path in own] for person, own in people.items()},
                [listings[path].folder for path in strangers],
                ids_of(people),
            )
            return self.latest

    def folder(self, name: str) -> Folder | None:
        """One of the inbox's, unless it is empty. An action reads no more, so that a full inbox does not slow it."""
        parent = self.root / INBOX
        path, names = parent / name, os.listdir(parent) if parent.is_dir() else []
        is_listed = name in names and not is_clutter(name) and path.is_dir()
        folder = _listed(path, self._listings.get(path)).folder if is_listed else None
        return folder if folder and folder.files else None

    def picture(self, token: str) -> Path | None:
        return self.latest.picture(token) or self.read().picture(token)


def _listed(path: Path, before: _Listing | None) -> _Listing:
    """The same Folder as before, unless it has changed."""
    try:
        status = path.stat()
        date = status.st_ino, status.st_mtime_ns
        if before and before.date == date:
            return before
        is_settled = abs(time.time() - status.st_mtime) > COARSEST_DATE_S
        found = list(os.scandir(path))
        names = None if any(each.is_dir() for each in found) else {each.name for each in found}
        files = before.folder.files if before and names and names == before.names else files_in(path)
    except (OSError, BadInput):
        if path.exists():
            raise
        return _Listing(Folder(path, []))  # it has been moved this moment
    folder = before.folder if before and files == before.folder.files else Folder(path, files)
    return _Listing(folder, names, date if is_settled and names is not None else None)


def _described(key: str, files: list[Path]) -> dict[str, Any]:
    found = CROP_NAME.search(files[0].name)
    return {
        "key": key,
        "when": _moment(files[0], found["when"]) if found and found["when"][0].isdigit() else "",
        "camera": found["camera"] if found else None,
        "called": auto_enrolled_person(found["auto_enrolled"]).name if found and found["auto_enrolled"] else "",
        "pictures": [token_of(path) for path in with_stills(files)[:SHOWN_CROPS]],
    }


def _moment(crop: Path, named: str) -> str:
    """The name has the minute, and the file's date has the second too unless it has been lost in copying."""
    minute = named.replace("_", "T").replace(".", ":")
    with suppress(OSError, ValueError, OverflowError):
        if (dated := datetime.fromtimestamp(crop.stat().st_mtime).isoformat(timespec="seconds")).startswith(minute):
            return dated
    return minute
