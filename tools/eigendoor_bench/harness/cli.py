"""Runs eigendoor as its users do."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray


def eigendoor(*arguments: object) -> str:
    command = [sys.executable, "-m", "eigendoor_trainer", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    if result.returncode:
        raise RuntimeError(f"eigendoor {arguments[0]} failed: {result.stderr}")
    return result.stdout


def json_lines(*arguments: object) -> list[dict[str, Any]]:
    return [json.loads(line) for line in eigendoor(*arguments, "--json").splitlines()]


def train(people: Mapping[str, Sequence[Path]], folder: Path, *options: object) -> Path:
    """Lay the photos out as a gallery in `folder`, and return the model trained on it."""
    for name, photos in people.items():
        (folder / "photos" / name).mkdir(parents=True)
        for index, photo in enumerate(photos):
            shutil.copyfile(photo, folder / "photos" / name / f"{index}{photo.suffix}")
    eigendoor("train", folder / "photos", "-o", folder / "home.eigen", *options)
    return folder / "home.eigen"


def frames_of(video: Path) -> Iterator[ImageArray]:
    with av.open(str(video)) as file:
        for frame in file.decode(video=0):
            yield frame.to_ndarray(format="bgr24")


def stills(video: Path, folder: Path, count: int = 8) -> list[Path]:
    """Evenly spaced frames, saved as photos."""
    frames = list(frames_of(video))
    paths = [folder / f"{video.parent.name}-{video.stem}-{index}.jpg" for index in range(count)]
    for index, path in enumerate(paths):
        cv2.imwrite(str(path), frames[(2 * index + 1) * len(frames) // (2 * count)])
    return paths


def table(title: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a section of the results, in Markdown."""
    print(f"\n### {title}\n")
    for row in (columns, ["---"] * len(columns), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


def ratio(ratios: FloatArray) -> str:
    """The median and the range."""
    return f"{np.median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"
