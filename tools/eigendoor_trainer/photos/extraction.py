"""Detects and embeds the faces in many photos, on every core."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from edge_app.adapters.model_loader import make_analyser
from edge_app.adapters.tflite import TfliteGraph
from edge_app.core.look import Look
from edge_app.formats.model import Model
from eigendoor_trainer.photos.image_io import Unreadable, read_photo
from eigendoor_trainer.photos.rotation import looks_at_any_rotation

THREADS = min(os.cpu_count() or 1, 8)  # each may hold a 50-megapixel photo


@dataclass(frozen=True, eq=False)
class PhotoFaces:
    path: Path
    looks: list[Look]  # the largest face first
    width: int = 0
    height: int = 0
    problem: str = ""  # why the file could not be read

    @property
    def clear_looks(self) -> list[Look]:
        return [look for look in self.looks if not look.quality.reject_reason]

    @property
    def central_look(self) -> Look | None:
        """The clear face nearest the middle."""
        middle = complex(self.width, self.height) / 2
        return min(self.clear_looks, key=lambda look: abs(look.face.centre - middle), default=None)


def extract_faces(model: Model, paths: Sequence[Path]) -> Iterator[PhotoFaces]:
    """In the order of the paths. Decoders, OpenCV and TFLite all let other threads run."""
    per_thread = threading.local()

    def extract(path: Path) -> PhotoFaces:
        try:
            photo = read_photo(path, model.recipe.has_verifier)
        except Unreadable as error:
            return PhotoFaces(path, [], problem=str(error))
        if not hasattr(per_thread, "analyser"):
            per_thread.analyser = make_analyser(model, TfliteGraph)
        if model.recipe.independent_of_people:
            looks = looks_at_any_rotation(per_thread.analyser, photo)[0]
        else:  # a face space of a few people's photos finds faces in too much else
            looks = per_thread.analyser.looks(photo)
        return PhotoFaces(path, looks, photo.shape[1], photo.shape[0])

    with ThreadPoolExecutor(THREADS) as pool:
        try:
            yield from pool.map(extract, paths)
        finally:
            pool.shutdown(cancel_futures=True)
