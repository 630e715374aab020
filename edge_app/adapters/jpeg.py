"""Encodes crops as JPEG, and finds the face in one again as training will."""

from collections.abc import Iterable

import cv2
import numpy as np

from edge_app.core.analyser import FaceAnalyser
from edge_app.core.arrays import ImageArray
from edge_app.core.look import Look

QUALITY = 92


def jpeg(picture: ImageArray) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()


def single_centred_look(analyser: FaceAnalyser, crop: bytes) -> Look | None:
    """None unless the crop has one clear face, in its middle: a second face could be labelled by mistake."""
    mode = cv2.IMREAD_COLOR if analyser.verifier else cv2.IMREAD_GRAYSCALE
    picture = cv2.imdecode(np.frombuffer(crop, np.uint8), mode) if crop else None
    if picture is None:
        return None
    clear = [look for look in analyser.looks(picture) if not look.quality.reject_reason]
    middle = complex(*picture.shape[1::-1]) / 2
    return clear[0] if len(clear) == 1 and abs(clear[0].face.centre - middle) < clear[0].face.size / 3 else None


def single_centred_looks(analyser: FaceAnalyser, crops: Iterable[bytes]) -> list[Look]:
    return [look for crop in crops if (look := single_centred_look(analyser, crop))]
