"""Works through many pictures on every core, with only so many pixels in memory at once."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from edge_app.formats.file_names import still_number
from eigendoor_trainer.photos.image_io import pixels_in

PIXELS_AT_ONCE = 200_000_000  # about 1.6 GB: 16 usual phone photos, or 4 of 50 megapixels
STILL_PIXELS = 12_000_000  # what a video's still counts as, since its decoder holds several frames

Result = TypeVar("Result")


def map_pictures(work: Callable[[Path], Result], paths: Sequence[Path]) -> Iterator[Result]:
    """In the order of the paths. Decoders, OpenCV and TFLite all let other threads run."""
    room, held = threading.Condition(), list[int]()

    def within_memory(path: Path) -> Result:
        pixels = STILL_PIXELS if still_number(path) else pixels_in(path)
        with room:
            room.wait_for(lambda: not held or sum(held) + pixels <= PIXELS_AT_ONCE)
            held.append(pixels)
        try:
            return work(path)
        finally:
            with room:
                held.remove(pixels)
                room.notify_all()

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        try:
            yield from pool.map(within_memory, paths)
        finally:
            pool.shutdown(cancel_futures=True)
