"""Whether a face has moved against its own surroundings, which a picture on the wall never does.

Pixels are compared, and not boxes: a door or a passer-by that hides part of a portrait moves only its box.
"""

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.detection.motion import LOG_LEVELS
from edge_app.core.face import Face
from edge_app.core.imaging.geometry import as_matrix
from edge_app.core.imaging.pyramid import Pyramid

FACE_PX, REACH_PX = 40, 6  # a face is compared at this size, and at up to this shift
MIN_SHIFT_PX = 0.33  # at that size: half as much again as noise and a change of light give
NEAR_PX, NEAR_MIN_SHIFT_PX = 160, 0.26  # a face so large has next to no noise at that size
MIN_GROWTH = 1.12  # of a face that comes straight at the camera
# A face is being uncovered or covered if part of it has changed, and its box has shifted while its pixels have not.
WHOLE_CORRELATION, UNCOVERED_PX = 0.9, 1.6
STILL_CORRELATION = 0.3  # with less than this in its old place, a face has left it
KNOCK_SHARE = 0.6  # a shift of the whole picture explains the change if it leaves under this share of it
BODY_SIZES = 1.6  # to either side of a face, what may be its own body


class Movement:
    def __init__(self, pyramid: Pyramid, small: ImageArray, face: Face) -> None:
        """`small` is the frame's, and the face is where it was first seen."""
        self._anchor(pyramid, small, face)

    def _anchor(self, pyramid: Pyramid, small: ImageArray, face: Face) -> None:
        self._face, self._small, self._scale = face, small, FACE_PX / face.size
        self._pattern = self._texture(pyramid, FACE_PX * 4 // 5)
        self._detail: FloatArray | None = None  # of `small`, once it is needed

    def has_moved(self, pyramid: Pyramid, small: ImageArray, face: Face) -> bool:
        around = self._texture(pyramid, len(self._pattern) + 2 * REACH_PX)
        correlations = cv2.matchTemplate(around, self._pattern, cv2.TM_CCOEFF_NORMED)
        in_place, (_, peak, _, (x, y)) = correlations[REACH_PX, REACH_PX], cv2.minMaxLoc(correlations)
        if in_place < STILL_CORRELATION and not (
            peak > 2 * STILL_CORRELATION and 0 < min(x, y) <= max(x, y) < 2 * REACH_PX
        ):
            shift = face.centre - self._face.centre
            if abs(shift) * self._scale < REACH_PX / 2 and not _grown(self._face, face):
                self._anchor(pyramid, small, face)  # nothing is left to compare with
                return False
        else:
            shift = complex(_peak(correlations[y], x) - REACH_PX, _peak(correlations[:, x], y) - REACH_PX)
            astray = abs((face.centre - self._face.centre) * self._scale - shift)
            if abs(shift) < 1 and peak < WHOLE_CORRELATION and astray > UNCOVERED_PX:
                self._anchor(pyramid, small, face)  # or the cover's edge would pull the peak aside
                return False
            if abs(shift) < (NEAR_MIN_SHIFT_PX if face.size >= NEAR_PX else MIN_SHIFT_PX):
                return bool(_grown(self._face, face) and in_place < 2 * STILL_CORRELATION)
            shift /= self._scale
        scale = small.shape[1] / pyramid.width
        knocked = self._camera_moved(small, shift * scale, face, scale)
        if knocked and peak < STILL_CORRELATION:
            self._anchor(pyramid, small, face)
        return not knocked

    def _texture(self, pyramid: Pyramid, side: int) -> FloatArray:
        """Fine detail at the face's first place, limited so that no one edge, such as a door's, outweighs the rest."""
        matrix = as_matrix(self._scale, (side - 1) / 2 * (1 + 1j) - self._scale * self._face.centre)
        crop = cv2.LUT(pyramid.crop(matrix, side, side), LOG_LEVELS)
        detail = cv2.GaussianBlur(crop, (3, 3), 0) - cv2.blur(crop, (7, 7))
        ranked = np.sort(np.abs(detail), axis=None)  # np.median would import numpy.ma, which takes 1 MB
        median = float(ranked[(detail.size - 1) // 2] + ranked[detail.size // 2]) / 2
        return np.tanh(detail * (1 / (median + 1e-3) / 2))

    def _camera_moved(self, small: ImageArray, shift: complex, face: Face, scale: float) -> bool:
        """Whether the scene to either side of the face has moved as the face has, by `shift` of the small frame."""
        if small.shape != self._small.shape:
            return True
        if self._detail is None:
            self._detail = _detail(self._small)
        before, now = self._detail, _detail(small)
        beside = np.ones(small.shape, np.uint8)
        for each in (self._face, face):
            left, right = (
                max(0, round((each.centre.real + side * BODY_SIZES * each.size) * scale)) for side in (-1, 1)
            )
            beside[:, left:right] = 0
        shifted = cv2.warpAffine(
            before, as_matrix(1, shift), small.shape[::-1], dst=now.copy(), borderMode=cv2.BORDER_TRANSPARENT
        )
        return cv2.norm(shifted, now, cv2.NORM_L2SQR, beside) < KNOCK_SHARE * cv2.norm(
            before, now, cv2.NORM_L2SQR, beside
        )


def _detail(small: ImageArray) -> FloatArray:
    logs = cv2.LUT(small, LOG_LEVELS)
    return cv2.GaussianBlur(logs, (7, 7), 0) - cv2.blur(logs, (15, 15))


def _grown(first: Face, face: Face) -> bool:
    return not 1 / MIN_GROWTH < face.size / first.size < MIN_GROWTH


def _peak(values: FloatArray, at: int) -> float:
    """Where a parabola through the highest value and its neighbours is highest."""
    if not 0 < at < len(values) - 1:
        return at
    before, top, after = values[at - 1 : at + 2].tolist()
    return at + 0.5 * (after - before) / max(2 * top - before - after, 1e-6)
