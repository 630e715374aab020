"""Refuses what would not fit in memory, with the reason, so that the daemon is not killed and restarted in a loop.

The sizes are estimates from the benchmark's `cameras` part, which shows them beside what it measures.
"""

import ctypes
import math
import os
import sys
import threading
import zipfile
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from edge_app.adapters import board
from edge_app.errors import BadInput

SYSTEM_MB = 130  # left to Raspberry Pi OS Lite
DAEMON_MB = 100  # with TLS, and with no frames and no model's graphs
CAMERA_MB, PIXEL_BYTES = 10, 26  # for each camera. Plain H.264 takes 10 bytes; more references or a preview add to it
MODEL_COPIES = 6  # times its unpacked size: three while it runs, and as many again while the next one is loaded
M_ARENA_MAX = -8  # glibc's

_SMALLER_MODEL = "train with a smaller --network, or none"

_claims, _lock = WeakKeyDictionary[object, float](), threading.Lock()


def economise() -> None:
    """Call before any thread starts, and before numpy and OpenCV are imported."""
    # On x86 it would bring in Intel's code beside its own: 3 MB, and no faster on small pictures.
    os.environ.setdefault("OPENCV_IPP", "disabled")
    # It would have the heap under any large picture rounded up to pages of 2 MB.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    # glibc gives each thread a heap of its own, which wastes 7 MB for every camera.
    _call_glibc("mallopt", M_ARENA_MAX, 1)


def trim_heap() -> None:
    """Gives the system back what has been freed, which glibc would keep: 22 MB after a change of model."""
    _call_glibc("malloc_trim", 0)


def claim_for_frames(owner: object, name: str, width: int, height: int) -> None:
    """Raises BadInput. The claim lasts until release(), or the owner's next one."""
    _claim(
        owner, frames_mb(width, height), f"{name}: frames of {width}x{height}", "use the camera's smaller sub-stream"
    )


def claim_for_model(owner: object, path: Path) -> None:
    """As claim_for_frames. A file that is no model is left for its reader to refuse."""
    with suppress(OSError, zipfile.BadZipFile):
        size = unpacked_size(path)
        _claim(owner, model_mb(size), f"{path}: a model of {size / 1e6:.0f} MB", _SMALLER_MODEL)


def check_model_fits(size: int) -> None:
    """Beside one small camera. Raises BadInput."""
    _check(frames_mb(640, 480) + model_mb(size), f"a model of {size / 1e6:.0f} MB", _SMALLER_MODEL)


def release(owner: object) -> None:
    with _lock:
        _claims.pop(owner, None)


def frames_mb(width: int, height: int) -> float:
    return CAMERA_MB + PIXEL_BYTES * width * height / 1e6


def model_mb(size: int) -> float:
    return MODEL_COPIES * size / 1e6


def unpacked_size(model: Path) -> int:
    with zipfile.ZipFile(model) as archive:
        return sum(member.file_size for member in archive.infolist())


def available_mb() -> float:
    """Infinite where the system does not say."""
    return min(board.memory_mb() - SYSTEM_MB, board.memory_limit_mb())


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)


def _claim(owner: object, size_mb: float, what: str, remedy: str) -> None:
    with _lock:
        _check(size_mb + sum(size for other, size in _claims.items() if other is not owner), what, remedy)
        _claims[owner] = size_mb


def _check(claimed_mb: float, what: str, remedy: str) -> None:
    if (total := DAEMON_MB + claimed_mb) > (available := available_mb()):
        raise BadInput(
            f"{what} would bring the daemon to about {math.ceil(total)} MB of memory, and this device has"
            f" {available:.0f} MB for it; {remedy}"
        )
