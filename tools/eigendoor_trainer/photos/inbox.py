"""The photo folder's `_inbox`. A crop's file name says all that is known of it, so any file manager can sort it.

_inbox/visitor-3/2027-01-02_18.04_door_9f3c2ab15d0e77c4-1.jpg      date, camera, entry and crop
_inbox/seen-anna-4f2a/                                             visits that were announced as a person
_inbox/unsorted/                                                   fetched, and not yet grouped
"""

import itertools
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from edge_app.adapters.files import flush_folder, make_folder, write_atomically
from edge_app.formats.file_names import CROP_NAME, crop_name
from edge_app.formats.names import is_clutter
from edge_app.formats.spool_entry import AUTO_ENROLLED_ID, Entry
from eigendoor_trainer.photos.gallery import INBOX, files_in
from eigendoor_trainer.photos.locks import WORK_FOLDER
from eigendoor_trainer.photos.markers import MARKER

UNSORTED, SEEN = "unsorted", "seen-"
COUNT_FILE = "visitors"  # keeps a visitor's number from being used again

Move = tuple[Path, Path]


def arrival_path(root: Path, entry: Entry, number: int) -> Path:
    """Where a crop is first written."""
    is_auto_enrolled = re.fullmatch(AUTO_ENROLLED_ID, entry.person_id)
    folder = SEEN + entry.person_id if entry.person_id and not is_auto_enrolled else UNSORTED
    return root / INBOX / folder / crop_name(entry, number)


def write_crop(path: Path, crop: bytes, entry: Entry) -> None:
    """It gets the visit's date, which orders the visits of one minute. The caller flushes the folder."""
    write_atomically(path, crop, flush=False)
    if entry.time:
        with suppress(OSError, OverflowError):  # some shared folders do not allow it
            os.utime(path, (entry.time, entry.time))


def folder_paths(root: Path) -> list[Path]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(root / INBOX) as found:
        names, inbox = sorted(entry.name for entry in found if entry.is_dir()), root / INBOX
        return [inbox / name for name in names if not is_clutter(name)]
    return []


def folders(root: Path) -> dict[str, list[Path]]:
    """The files in each of the inbox's folders, by its name."""
    return {folder.name: files for folder in folder_paths(root) if (files := files_in(folder))}


def is_visitor_folder(folder_name: str) -> bool:
    return folder_name != UNSORTED and not folder_name.startswith(SEEN)


def stored_crops(root: Path) -> set[str]:
    """Every crop that is anywhere in the photo folder, as "entry-number"."""
    crops, seen = set(), set()
    for folder, inner, names in os.walk(root, followlinks=True):
        seen.add(os.path.realpath(folder))
        inner[:] = [n for n in inner if n[0] != "." and os.path.realpath(os.path.join(folder, n)) not in seen]
        crops |= {found["crop"] for name in names if name[0] != "." and (found := CROP_NAME.search(name))}
    return crops


def new_visitor_folders(root: Path, count: int) -> list[Path]:
    """Folders for new visitors, not yet made."""
    counter, numbers = root / WORK_FOLDER / COUNT_FILE, [0]
    numbers += [
        int(found[1]) for path in root.glob(f"{INBOX}/*") if (found := re.fullmatch(r"visitor-(\d+)", path.name))
    ]
    with suppress(OSError, ValueError):
        numbers.append(int(counter.read_bytes()))
    first = max(numbers) + 1
    if count:
        write_atomically(counter, str(first + count - 1).encode())
    return [root / INBOX / f"visitor-{number}" for number in range(first, first + count)]


def move(moves: Iterable[Move], done: list[Move]) -> None:
    """Move each file, never onto another, and remove a folder that this empties. `done` gains what really happened."""
    before = len(done)
    try:
        for source, wanted in moves:
            make_folder(wanted.parent)
            names = (wanted.with_stem(f"{wanted.stem} ({n})") for n in itertools.count(2))
            place = next(path for path in itertools.chain([wanted], names) if not os.path.lexists(path))
            shutil.move(source, place)
            done.append((source, place))
    finally:
        for folder in {place.parent for _, place in done[before:]}:
            flush_folder(folder)
        for folder in {source.parent for source, _ in done[before:]}:
            remove_if_empty(folder)


def remove_if_empty(folder: Path) -> None:
    """With its marker, if nothing else is left of a person."""
    with suppress(OSError):
        if not folder.is_symlink() and all(name.startswith(MARKER) for name in os.listdir(folder)):
            shutil.rmtree(folder)
