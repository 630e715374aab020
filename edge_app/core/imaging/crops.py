"""The colour crops that the published networks were trained on."""

import math

import cv2
import numpy as np

from edge_app.core.arrays import ImageArray
from edge_app.core.face import Face
from edge_app.core.frame import Frame
from edge_app.core.imaging.geometry import estimate_transform, move
from edge_app.core.imaging.pyramid import Pyramid

ARCFACE_PX = 112
ARCFACE_TEMPLATE = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]])
SURROUNDINGS_PX, SURROUNDINGS_SCALE = 80, 2.7


def arcface_crop(picture: ImageArray, face: Face) -> ImageArray:
    """(112, 112, 3), in ArcFace's five-point alignment. Only the face's part of the picture is read."""
    matrix = estimate_transform(face.landmarks, ARCFACE_TEMPLATE)
    middle = move(np.full(2, ARCFACE_PX / 2), cv2.invertAffineTransform(matrix))
    reach = 0.75 * ARCFACE_PX / max(math.hypot(*matrix[0, :2]), 1e-3)
    left, top = (min(max(0, int(at - reach)), side - 1) for at, side in zip(middle, picture.shape[1::-1], strict=True))
    matrix[:, 2] += matrix[:, :2] @ [left, top]
    part = picture[top : max(top + 1, int(middle[1] + reach)), left : max(left + 1, int(middle[0] + reach))]
    return Pyramid(part).crop(matrix, ARCFACE_PX, ARCFACE_PX)


def surroundings_crop(frame: Frame, face: Face) -> ImageArray:
    """(80, 80, 3): the face's box, grown 2.7 times or as far as fits, and moved to lie inside the picture."""
    (width, height), (*_, across, down) = frame.size, face.box
    scale = min(SURROUNDINGS_SCALE, width / across, height / down)
    across, down = max(1, int(across * scale)), max(1, int(down * scale))
    left = int(min(max(face.centre.real - across / 2, 0), width - across))
    top = int(min(max(face.centre.imag - down / 2, 0), height - down))
    return cv2.resize(frame.colour_region(left, top, left + across, top + down), (SURROUNDINGS_PX, SURROUNDINGS_PX))
