"""Whether a look is good enough to judge: its size, light, sharpness and pose."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_app.core.arrays import Picture
from edge_app.core.face import Face

SMALLEST_PX, FULL_PX = 36.0, 80.0
LEAST_CONTRAST, FULL_CONTRAST = 3.0, 12.0
LEAST_SHARPNESS, FULL_SHARPNESS = 0.1, 0.25
MOST_TURN = 2.0


@dataclass(frozen=True)
class Quality:
    value: float  # above 0 and at most 1; ranks and weighs looks
    flaw: str  # why the look does not count, or empty
    turn: float  # how far the nose is to one side: 0 face on, about 1 in profile


def assess(face: Face, crop: Picture) -> Quality:
    contrast, sharpness = detail(crop)
    turn = _turn(face)
    flaws = {
        "too small": face.size < SMALLEST_PX,
        "too dark or washed out": contrast < LEAST_CONTRAST,
        "too blurred": sharpness < LEAST_SHARPNESS,
        "turned too far": turn > MOST_TURN,
    }
    value = min(face.size / FULL_PX, 1) * min(contrast / FULL_CONTRAST, 1) * min(sharpness / FULL_SHARPNESS, 1)
    return Quality(max(value / (1 + turn * turn), 1e-3), next((flaw for flaw, has in flaws.items() if has), ""), turn)


def detail(crop: Picture) -> tuple[float, float]:
    """The middle of a look's contrast in grey levels, and the share of it that is in features 2 to 4 px across.

    Both are taken at half size, so that sensor noise does not pass for detail.
    """
    middle = cv2.resize(crop[14:58, 12:52].astype(np.float32), (20, 22), interpolation=cv2.INTER_AREA)
    contrast = float(cv2.meanStdDev(middle)[1][0, 0])
    fine = cv2.norm(middle, cv2.GaussianBlur(middle, (3, 3), 0)) / middle.size**0.5
    return contrast, fine / max(contrast, 1e-3)


def _turn(face: Face) -> float:
    eye, other_eye, nose, mouth, other_mouth = (complex(x, y) for x, y in face.landmarks.tolist())
    eyes, lips = (eye + other_eye) / 2, (mouth + other_mouth) / 2
    return 2.5 * abs(((nose - eyes) / ((lips - eyes) or 1)).imag)
