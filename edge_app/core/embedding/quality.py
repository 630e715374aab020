"""Whether a look is good enough to match: its size, light, sharpness, pose and view."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_app.core.arrays import ImageArray
from edge_app.core.face import Face
from edge_app.core.look import COVERED_ABOVE, COVERED_BELOW, FACE_ON, Quality

MIN_RECOGNISE_PX = 36.0  # Face.size; a face is about 0.85 times this wide
FULL_PX, FULL_CONTRAST, FULL_SHARPNESS = 80.0, 10.0, 0.2  # beyond these, more does not help
COVERED_VALUE = 0.5  # of a covered look, beside a bare one


@dataclass(frozen=True)
class QualityLimits:
    """The poorest look that an embedding is trusted on."""

    min_contrast: float  # grey levels
    min_sharpness: float
    min_feature_norm: float
    min_eye_mouth_ratio: float  # see pose(): 0.58 lies between heads turned 45 and 60 degrees
    matches_covered: bool = False
    needs_confidence: bool = True  # the locator's


# Read off held-out photos and poor copies of them. They serve the 1991 recipe, and every model of format 1.
BASIC_LIMITS = QualityLimits(min_contrast=2.5, min_sharpness=0.11, min_feature_norm=0.5, min_eye_mouth_ratio=0.58)


def assess(
    face: Face,
    crop: ImageArray,
    feature_norm: float = 1.0,
    view: str | None = FACE_ON,
    limits: QualityLimits = BASIC_LIMITS,
    verifier_limits: QualityLimits | None = None,
) -> Quality:
    """`feature_norm` is the small network's: 1 for a usual photo, less when it sees little. `view` is None for a face
    that fits no face space.
    """
    (contrast, sharpness), (yaw, eye_mouth_ratio) = detail(crop), pose(face)
    covered = view in (COVERED_ABOVE, COVERED_BELOW)

    def reason(limits: QualityLimits) -> str:
        doubted = limits.needs_confidence and not face.confident
        failures = {
            "small": face.size < MIN_RECOGNISE_PX,
            "dark": contrast < limits.min_contrast,
            "covered": covered and not limits.matches_covered,
            "blurred": sharpness < limits.min_sharpness,
            "turned": eye_mouth_ratio < limits.min_eye_mouth_ratio,
            "indistinct": doubted or view is None or feature_norm < limits.min_feature_norm,
        }
        return next((name for name, failed in failures.items() if failed), "")

    value = min(face.size / FULL_PX, 1) * min(contrast / FULL_CONTRAST, 1) * min(sharpness / FULL_SHARPNESS, 1)
    value *= min(feature_norm, 1) / (1 + yaw * yaw) * (COVERED_VALUE if covered else 1)
    defect = reason(limits)
    return Quality(max(value, 1e-3), reason(verifier_limits) if verifier_limits else defect, yaw, defect)


def detail(crop: ImageArray) -> tuple[float, float]:
    """The middle of a look's contrast in grey levels, and the share of it that is in features 2 to 4 px across.

    Both are taken at half size, so that sensor noise does not pass for detail.
    """
    middle = cv2.resize(crop[14:58, 12:52].astype(np.float32), (20, 22), interpolation=cv2.INTER_AREA)
    contrast = float(cv2.meanStdDev(middle)[1][0, 0])
    fine = cv2.norm(middle, cv2.GaussianBlur(middle, (3, 3), 0)) / middle.size**0.5
    return contrast, fine / max(contrast, 1e-3)


def pose(face: Face) -> tuple[float, float]:
    """Quality.yaw, and the eyes' distance apart over their height above the mouth, which is 1 face on."""
    eye, other_eye, nose, mouth, other_mouth = (complex(x, y) for x, y in face.landmarks.tolist())
    eyes = (eye + other_eye) / 2
    down = (mouth + other_mouth) / 2 - eyes or 1
    return 2.5 * abs(((nose - eyes) / down).imag), abs((other_eye - eye) / down)
