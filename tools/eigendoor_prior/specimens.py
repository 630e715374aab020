"""Each training photo's subject as the pipeline itself finds and aligns it, and again through a poor camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge_app.core.arrays import Picture
from edge_app.core.face import Face
from edge_app.core.finder import Finder
from edge_app.core.looks import align, photo_faces
from edge_app.core.pyramid import Pyramid
from eigendoor_prior.dataset import Photo

POOR_COPIES = 1
HELD_OUT_POOR_COPIES = 3


@dataclass(frozen=True, eq=False)
class Specimen:
    photo: Photo
    poor: bool
    face: Face
    crop: Picture


def collect(photos: Sequence[Photo], finder: Finder, seed: int) -> list[Specimen]:
    rng, specimens = np.random.default_rng(seed), []
    for photo in photos:
        grey = photo.grey()
        subject = Face(photo.points[photo.subject(grey)].astype(float), 0)
        copies = [_poor_copy(grey, subject, rng) for _ in range(HELD_OUT_POOR_COPIES if photo.held_out else POOR_COPIES)]
        for picture in (grey, *copies):
            pyramid, scale = Pyramid(picture), picture.shape[1] / grey.shape[1]
            found = filter(Face(subject.points * scale, 0).overlaps, photo_faces(finder, pyramid))
            if (face := next(found, None)) and (aligned := align(finder, pyramid, face)):
                specimens.append(Specimen(photo, picture is not grey, *aligned))
    return specimens


def _poor_copy(grey: Picture, subject: Face, rng: np.random.Generator) -> Picture:
    """Smaller, and at random tightly cropped, blurred, dim and noisy."""
    if rng.random() < 0.25:
        reach = subject.size * rng.uniform(0.3, 0.55, (2, 2))
        middle = subject.landmarks.mean(axis=0)[::-1]
        rows, columns = (np.arange(n).clip(at - a, at + b) for n, at, (a, b) in zip(grey.shape, middle, reach, strict=True))
        grey = grey[np.ix_(rows.astype(int), columns.astype(int))]  # the crop's edge is repeated, as alignment would
    scale = min(1.0, rng.uniform(28, 110) / subject.size)
    copy = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(np.float32)
    if rng.random() < 0.6:
        copy = cv2.GaussianBlur(copy, (0, 0), rng.uniform(0.005, 0.045) * subject.size * scale)
    if rng.random() < 0.6:
        copy = copy * 0.06 ** rng.random() + rng.normal(0, rng.uniform(0, 7), copy.shape)
    return copy.round().clip(0, 255).astype(np.uint8)
