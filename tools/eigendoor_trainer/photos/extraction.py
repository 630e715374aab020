"""Detects and embeds the faces in many photos, on every core."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from edge_app.adapters.model_loader import make_analyser
from edge_app.adapters.tflite import TfliteGraph
from edge_app.enrolment.photo_faces import PhotoFaces
from edge_app.formats.file_names import is_crop
from edge_app.formats.model import Model
from eigendoor_trainer.photos.image_io import Unreadable, read_photo
from eigendoor_trainer.photos.parallel import map_pictures
from eigendoor_trainer.photos.rotation import looks_at_any_rotation


def extract_faces(model: Model, paths: Sequence[Path]) -> Iterator[PhotoFaces]:
    """In the order of the paths."""
    per_thread = threading.local()

    def extract(path: Path) -> PhotoFaces:
        try:
            photo = read_photo(path, model.recipe.has_verifier)
        except Unreadable as error:
            return PhotoFaces(path, [], problem=str(error))
        if not hasattr(per_thread, "analyser"):
            per_thread.analyser = make_analyser(model, TfliteGraph)
        # A door's crop is upright, and a face space of a few people's photos finds faces in too much else.
        if model.recipe.independent_of_people and not is_crop(path):
            looks = looks_at_any_rotation(per_thread.analyser, photo)[0]
        else:
            looks = per_thread.analyser.looks(photo)
        return PhotoFaces(path, looks, photo.shape[1], photo.shape[0])

    return map_pictures(extract, paths)
