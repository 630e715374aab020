"""Small pictures of a photo, for the review page and the report."""

from pathlib import Path

import cv2

from edge_app.adapters.jpeg import jpeg
from edge_app.core.face import Face
from edge_app.core.tracking.best_crops import CROP_SIZES
from eigendoor_trainer.photos.image_io import pixels_in, read_photo

SIDE_PX = 224


def thumbnail(path: Path, face: Face | None = None) -> bytes:
    """A JPEG of the face's head, or of the whole photo. Raises Unreadable."""
    pixels = pixels_in(path)
    shown_px = CROP_SIZES * face.size if face else pixels**0.5
    picture = read_photo(path, colour=True, shrink=max(1, shown_px / SIDE_PX) if pixels else 1)
    if face:
        read = (picture.shape[0] * picture.shape[1] / pixels) ** 0.5 if pixels else 1
        side, centre = max(1, round(read * shown_px)), read * face.centre
        picture = cv2.getRectSubPix(picture, (side, side), (centre.real, centre.imag))
    scale = min(1.0, SIDE_PX / max(picture.shape[:2]))
    size = [max(1, round(scale * side)) for side in picture.shape[1::-1]]
    return jpeg(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
