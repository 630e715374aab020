"""The pictures that explain how a recipe saw a photo, as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray
from edge_app.core.imaging.pyramid import Pyramid

MAP_PX = 400  # the longer side of a face map


@dataclass(frozen=True, eq=False)
class Panel:
    picture: FloatArray  # (height, width)
    title: str
    levels: tuple[float, float] | None = None  # the values drawn as black and white; by default the extremes


@dataclass(frozen=True, eq=False)
class Explanation:
    face_map: Panel  # dark where the photo is like a face
    face: Panel | None = None  # this and the rest only if there is a face
    projection: Panel | None = None
    distances: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # from each face space, and its limit
    verifier_input: Panel | None = None


def over_photo(values: FloatArray, scale: float, origin: float, pyramid: Pyramid) -> FloatArray:
    """Resample a map, whose values lie `scale` pixels apart from `origin` on, to cover the photo at MAP_PX."""
    shrink = MAP_PX / max(pyramid.width, pyramid.height)
    size = (max(1, round(pyramid.width * shrink)), max(1, round(pyramid.height * shrink)))
    matrix = np.array([[scale, 0, origin], [0, scale, origin]]) * shrink
    return cv2.warpAffine(values.astype(np.float32), matrix, size, borderMode=cv2.BORDER_REPLICATE)
