"""A picture and its halvings, each made when first needed."""

import math
from functools import cache

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray


class Pyramid:
    def __init__(self, picture: ImageArray) -> None:
        self._levels = [picture]
        self.height: int = picture.shape[0]
        self.width: int = picture.shape[1]
        self.top = max(0, min(self.height, self.width).bit_length() - 4)  # the last level of 8 px or more

    def level(self, index: int) -> ImageArray:
        """The picture at 1 / 2**index of its size."""
        while len(self._levels) <= index:
            self._levels.append(cv2.resize(self._levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        return self._levels[index]

    def first_within(self, pixels: int, least: int = 0) -> int:
        """The first level, from `least` up, that has no more than this many pixels."""
        return max(least, math.ceil(math.log(self.width * self.height / pixels, 4)))

    def crop(self, matrix: FloatArray, width: int, height: int) -> ImageArray:
        """Warp by a (2, 3) similarity from picture points to crop points, repeating the edge where needed.

        warpAffine only interpolates, so it is given the level nearest the crop's own scale, or it would alias.
        """
        shrink = -math.log2(max(math.hypot(matrix[0, 0], matrix[1, 0]), 1e-6))
        index = min(self.top, max(0, int(shrink + 0.25)))
        picture, matrix = self.level(index), at_level(matrix, index)
        return cv2.warpAffine(picture, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def at_level(matrix: FloatArray, index: int) -> FloatArray:
    """A (2, 3) transform of picture points, restated for the points of a level."""
    if index == 0:
        return matrix
    return matrix.dot(_from_level(index))


@cache
def _from_level(index: int) -> FloatArray:
    scale = 2**index
    return np.array([[scale, 0, (scale - 1) / 2], [0, scale, (scale - 1) / 2], [0, 0, 1]])


def as_grey(picture: ImageArray) -> ImageArray:
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if picture.ndim == 3 else picture
