"""Private files that are either wholly old or wholly new."""

import errno
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from edge_app.errors import BadInput, Fault

PART_PREFIX = ".eigendoor-part-"


class DiskFull(OSError):
    def __str__(self) -> str:
        return f"{self.filename}: the disk is full; free some space there, and try again"


def can_write(folder: Path) -> bool:
    """A folder that is marked read-only is left alone by root too."""
    return os.access(folder, os.W_OK) and bool(folder.stat().st_mode & 0o222)


def check_writable(path: Path) -> None:
    """Refuse a hopeless output path before any long work is done for it."""
    if path.is_dir():
        raise BadInput(f"{path}: this is a folder; name the file to write")
    if not path.parent.is_dir():
        raise BadInput(f"{path}: the folder {path.parent} does not exist; create it first")
    if not os.access(path.parent, os.W_OK):
        raise BadInput(f"{path}: no permission to write in {path.parent}; choose another place")


def write_atomically(path: Path, content: bytes, flush: bool = True) -> None:
    """The file is readable by its owner only, and is on the disk when this returns.

    Whoever writes many files to one folder may turn `flush` off, and call flush_folder() once.
    """
    with replacing(path, flush) as part:
        part.write_bytes(content)


@contextmanager
def replacing(path: Path, flush: bool = True) -> Iterator[Path]:
    """A private file to fill, which takes the place of `path` unless an error is raised."""
    path = path.resolve()  # a link keeps pointing where it did
    with _naming_a_full_disk(path):
        descriptor, name = tempfile.mkstemp(prefix=PART_PREFIX, suffix=path.suffix, dir=path.parent)
        part = Path(name)
        try:
            with open(descriptor, "wb") as file:
                yield part
                os.fsync(file)
            part.replace(path)
        finally:
            part.unlink(missing_ok=True)
    if flush:
        flush_folder(path.parent)


@contextmanager
def _naming_a_full_disk(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or isinstance(error, DiskFull):
            raise
        raise DiskFull(error.errno, error.strerror, str(path)) from error


def flush_folder(path: Path) -> None:
    """Put a folder's list of names on the disk."""
    if os.name == "posix":  # Windows cannot open a folder
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def make_folder(path: Path) -> None:
    """Like its parents, it is private if it is new, and is on the disk when this returns."""
    if not path.is_dir():
        make_folder(path.parent)
        with _naming_a_full_disk(path):
            path.mkdir(mode=0o700, exist_ok=True)
        flush_folder(path.parent)


def remove_partial_files(folder: Path) -> None:
    """Remove what writers that were killed have left. The caller must be the only writer in the folder."""
    for part in folder.glob(f"{PART_PREFIX}*"):
        part.unlink(missing_ok=True)


if sys.platform == "win32":
    import msvcrt

    def _try_lock(file: BinaryIO) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _try_lock(file: BinaryIO) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def lock(path: Path, wait_s: float, busy: str) -> BinaryIO:
    """Held until the file is closed. Raises Fault with the message `busy` if another process keeps it."""
    with _naming_a_full_disk(path):
        file = open(os.open(path, os.O_RDONLY | os.O_CREAT, 0o600), "rb")  # noqa: SIM115
    deadline = time.monotonic() + wait_s
    while True:
        try:
            _try_lock(file)
            return file
        except (BlockingIOError, PermissionError):
            if time.monotonic() >= deadline:
                file.close()
                raise Fault(busy) from None
            time.sleep(0.05)
