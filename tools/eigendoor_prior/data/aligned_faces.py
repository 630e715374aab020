"""Each training photo's subject as the pipeline itself aligns it, and poor and dressed copies of it."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge_app.core.analyser import align
from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.detection.finder import Finder
from edge_app.core.embedding.verifier import Verifier
from edge_app.core.face import Face
from edge_app.core.imaging.pyramid import Pyramid, as_grey
from eigendoor_prior.data.accessories import KINDS, any_kind, draw_accessory
from eigendoor_prior.data.dataset import FAIRFACE, FIW, Photo

log = logging.getLogger(__name__)

CLEAN, POOR = "clean", "poor"  # every other condition is a kind of accessory
COPIED_SHARE = {FAIRFACE: 0.3}  # of a set's photos that are fitted on; by default all
SHARED_DESIGNS = 3  # held-out people wear the very same few accessories, which is the hardest case


@dataclass(frozen=True, eq=False)
class AlignedFace:
    photo: Photo
    condition: str
    face: Face
    crop: ImageArray
    features: FloatArray | None  # the verifier's, before whitening

    @property
    def clean(self) -> bool:
        return self.condition == CLEAN


def collect(photos: Sequence[Photo], finder: Finder, verifier: Verifier | None, seed: int) -> list[AlignedFace]:
    rng, aligned_faces = np.random.default_rng(seed), []
    for count, photo in enumerate(photos, 1):
        for condition, picture, expected in _copies(photo, rng):
            pyramid = Pyramid(as_grey(picture))
            near = finder.refine(pyramid, expected)
            if (face := near and finder.refine_landmarks(pyramid, near)) and (aligned := align(finder, pyramid, face)):
                features = verifier.features(picture, aligned[0]) if verifier else None
                aligned_faces.append(AlignedFace(photo, condition, *aligned, features))
        if count % 5000 == 0:
            log.info("aligned %d of %d photos", count, len(photos))
    return aligned_faces


def _copies(photo: Photo, rng: np.random.Generator) -> Iterator[tuple[str, ImageArray, Face]]:
    picture = photo.colour()
    subject = Face(photo.points[photo.subject(picture)].astype(float))
    yield CLEAN, picture, subject
    if photo.source == FIW or (not photo.held_out and rng.random() >= COPIED_SHARE.get(photo.source, 1)):
        return
    thorough = photo.held_out and photo.source != FAIRFACE
    for _ in range(2 if thorough else 1):
        copy = _poor_copy(picture, subject, rng)
        yield POOR, copy, Face(subject.points * copy.shape[1] / picture.shape[1])
    for kind in KINDS if thorough else [any_kind(rng)]:
        design = np.random.default_rng(rng.integers(SHARED_DESIGNS)) if thorough else rng
        yield kind, draw_accessory(picture, subject.points, kind, design), subject


def _poor_copy(picture: ImageArray, subject: Face, rng: np.random.Generator) -> ImageArray:
    """Smaller, and at random tightly cropped, grey, blurred, dim and noisy."""
    if rng.random() < 0.2:
        reach, middle = subject.size * rng.uniform(0.35, 0.55, (2, 2)), subject.landmarks.mean(axis=0)[::-1]
        sides = zip(picture.shape, middle, reach, strict=False)
        rows, columns = (np.arange(n).clip(at - a, at + b).astype(int) for n, at, (a, b) in sides)
        picture = picture[np.ix_(rows, columns)]  # the crop's edge is repeated, as alignment would
    if rng.random() < 0.25:
        picture = picture[..., 2:].repeat(3, axis=2)  # red is the nearest thing to infrared
    scale = min(1.0, rng.uniform(34, 110) / subject.size)
    copy: FloatArray = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(np.float32)
    if rng.random() < 0.6:
        copy = cv2.GaussianBlur(copy, (0, 0), rng.uniform(0.005, 0.035) * subject.size * scale)
    if rng.random() < 0.6:
        copy = copy * 0.08 ** rng.random() + rng.normal(0, rng.uniform(0, 7), (*copy.shape[:2], 1))
    return copy.round().clip(0, 255).astype(np.uint8)
