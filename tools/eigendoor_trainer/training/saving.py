"""Writes a trained model, with all that the photo folder has to remember of it."""

from pathlib import Path

from edge_app.adapters.files import write_atomically
from edge_app.formats.model import Model, encode
from eigendoor_trainer.device.records import note_training
from eigendoor_trainer.photos.gallery import Gallery
from eigendoor_trainer.photos.markers import mark
from eigendoor_trainer.training.taught_visits import lessons_held


def save_model(model: Model, path: Path, gallery: Gallery, strangers: Path | None) -> None:
    """The caller holds the training lock."""
    mark(gallery.folders)
    write_atomically(path, encode(model))
    note_training(gallery.root, path, model, strangers, gallery.digest, lessons_held(gallery))
