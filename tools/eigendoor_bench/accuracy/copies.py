"""Harder copies of test photos. The accessories are plain, the same on everybody, and not those of training."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from edge_app.core.arrays import ImageArray, IndexArray
from edge_app.core.face import Face
from edge_app.core.imaging.geometry import TEMPLATE, estimate_transform, move

DIM, SUNGLASSES, MASK, CAP, FRAMES = "dim, noisy, blurred", "sunglasses", "mask", "cap", "thick frames"
ACCESSORIES = (SUNGLASSES, MASK, CAP, FRAMES)


def harder_copy(photo: ImageArray, face: Face, condition: str, rng: np.random.Generator) -> ImageArray:
    """Of a colour photo. A dim one has a third of the light, a blur of 1.5 px and noise of 5 grey levels."""
    if condition == DIM:
        dim = cv2.GaussianBlur(photo.astype(np.float32), (0, 0), 1.5) / 3 + rng.normal(0, 5, (*photo.shape[:2], 1))
        return dim.round().clip(0, 255).astype(np.uint8)
    copy, to_photo = photo.copy(), estimate_transform(TEMPLATE, face.landmarks)
    scale = math.hypot(*to_photo[0, :2])

    def placed(*points: Sequence[float]) -> list[IndexArray]:
        """From a look's 64 x 64 pixels to the photo's."""
        return [move(np.array(points, float), to_photo).round().astype(np.int32)]

    if condition == MASK:
        outline = placed((3, 33), (31.5, 28), (60, 33), (57, 56), (44, 70), (19, 70), (6, 56))
        cv2.fillPoly(copy, outline, (215, 190, 150), cv2.LINE_AA)
    elif condition == CAP:
        cv2.fillPoly(
            copy, placed((-4, 16), (31.5, 18), (67, 16), (60, -14), (31.5, -24), (3, -14)), (70, 40, 30), cv2.LINE_AA
        )
    else:
        cv2.polylines(
            copy,
            placed((3, 21), (9, 21)) + placed((29, 22), (34, 22)) + placed((54, 21), (60, 21)),
            False,
            (15, 15, 15),
            max(1, round(2 * scale)),
            cv2.LINE_AA,
        )
        for x in (19, 44):
            lens = placed(*cv2.ellipse2Poly((x, 24), (11, 8), 0, 0, 360, 15))
            if condition == SUNGLASSES:
                cv2.fillPoly(copy, lens, (18, 16, 15), cv2.LINE_AA)
            else:
                cv2.polylines(copy, lens, True, (15, 15, 15), max(1, round(2.4 * scale)), cv2.LINE_AA)
    return copy
