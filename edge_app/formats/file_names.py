"""What a picture's path says of it: the visit that a door's crop is from, or the video that a still is from."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from edge_app.formats.spool_entry import AUTO_ENROLLED_ID, ENTRY_ID, Entry

CROP_NAME = re.compile(
    rf"(?P<when>\d{{4}}-\d\d-\d\d_\d\d\.\d\d|undated)_(?P<camera>[a-z0-9-]*)"
    rf"(?:_as-(?P<auto_enrolled>{AUTO_ENROLLED_ID}))?_(?P<crop>(?P<entry>{ENTRY_ID})-\d+)\b"
)
RAW_PHOTOS = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw")
VIDEOS = (".mov", ".mp4", ".m4v", ".mp", ".3gp", ".avi", ".mkv", ".webm")
STILLS = 12  # of a video, evenly spaced; each has a path of its own, as if the video were a folder


def crop_name(entry: Entry, number: int) -> str:
    """Of the device's text, only checked letters and digits reach it."""
    when = f"{datetime.fromtimestamp(entry.time):%Y-%m-%d_%H.%M}" if entry.time > 86_400 else "undated"
    camera = "-".join(re.findall("[a-z0-9]+", entry.camera.lower()))[:24]
    announced_as = f"_as-{entry.person_id}" if re.fullmatch(AUTO_ENROLLED_ID, entry.person_id) else ""
    return f"{when}_{camera}{announced_as}_{entry.id}-{number}.jpg"


def is_crop(path: Path) -> bool:
    return bool(CROP_NAME.search(path.name))


def with_stills(files: Iterable[Path]) -> list[Path]:
    """The pictures that these files give."""
    stills = [f"still {number}" for number in range(1, STILLS + 1)]
    return [each for path in files for each in (map(path.joinpath, stills) if _is_video(path) else [path])]


def still_number(path: Path) -> int:
    """From 1, or 0 for a picture that is a file."""
    found = re.fullmatch(r"still (\d+)", path.name)
    return int(found[1]) if found and _is_video(path.parent) else 0


def file_of(path: Path) -> Path:
    return path.parent if still_number(path) else path


def occasion_of(path: Path) -> str:
    """The same for the crops of one visit, and for the stills of one video. Any other picture is on its own."""
    found = CROP_NAME.search(path.name)
    return found["entry"] if found else str(file_of(path))


def by_occasion(pictures: Iterable[Path]) -> dict[str, list[Path]]:
    occasions = defaultdict(list)
    for path in pictures:
        occasions[occasion_of(path)].append(path)
    return dict(occasions)


def shortened(path: Path, root: Path) -> str:
    """As the user finds it from the photo folder."""
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def _is_video(path: Path) -> bool:
    return path.name.lower().endswith(VIDEOS)
