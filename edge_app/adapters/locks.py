"""A lock between processes, which the system frees however its holder ends."""

import os
import sys
import time
from pathlib import Path
from typing import BinaryIO

from edge_app.errors import Fault

if sys.platform == "win32":
    import msvcrt

    def _take(file: BinaryIO) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _take(file: BinaryIO) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def lock(path: Path, wait_s: float, busy: str) -> BinaryIO:
    """Held until the file is closed. Raises Fault with the message `busy` if another process keeps it."""
    file, deadline = open(os.open(path, os.O_RDONLY | os.O_CREAT, 0o600), "rb"), time.monotonic() + wait_s  # noqa: SIM115
    while True:
        try:
            _take(file)
            return file
        except (BlockingIOError, PermissionError):
            if time.monotonic() >= deadline:
                file.close()
                raise Fault(busy) from None
            time.sleep(0.05)
