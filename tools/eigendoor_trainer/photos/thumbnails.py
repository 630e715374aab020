"""Small pictures of a photo, for the review page and the report."""

from pathlib import Path

import cv2

from edge_app.adapters.jpeg import jpeg
from edge_app.core.face import Face
from edge_app.core.tracking.best_crops import CROP_SIZES
from eigendoor_trainer.photos.image_io import read_photo

SIDE_PX = 224


def thumbnail(path: Path, face: Face | None = None) -> bytes:
    """A JPEG of the face's head, or of the whole photo. Raises Unreadable."""
    picture = read_photo(path, colour=True)
    if face:
        side = max(1, round(CROP_SIZES * face.size))
        picture = cv2.getRectSubPix(picture, (side, side), (face.centre.real, face.centre.imag))
    scale = min(1.0, SIDE_PX / max(picture.shape[:2]))
    size = [max(1, round(scale * side)) for side in picture.shape[1::-1]]
    return jpeg(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
