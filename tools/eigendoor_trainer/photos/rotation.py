"""Finds the faces in a picture that lies on its side, with nothing in its file to say so."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from edge_app.core.analyser import FaceAnalyser
from edge_app.core.arrays import ImageArray
from edge_app.core.face import Face
from edge_app.core.look import Look


def looks_at_any_rotation(analyser: FaceAnalyser, picture: ImageArray) -> tuple[list[Look], int]:
    """The faces, placed in the picture as it is, and the degrees clockwise that would set them upright.

    A rotation counts only if it shows a flawless face. None of 600 photos showed one the wrong way up.
    """
    looks = analyser.looks(picture)
    for turns in () if _has_flawless(looks) else (1, 3, 2):
        turned = np.ascontiguousarray(np.rot90(picture, -turns))
        if _has_flawless(found := analyser.looks(turned)):
            return [dataclasses.replace(look, face=_back(look.face, turned, turns)) for look in found], 90 * turns
    return looks, 0


def _has_flawless(looks: Sequence[Look]) -> bool:
    return any(not (look.quality.defect or look.quality.reject_reason) for look in looks)


def _back(face: Face, turned: ImageArray, turns: int) -> Face:
    points, (height, width) = face.points, turned.shape[:2]
    for _ in range(turns):
        points, height, width = np.column_stack([points[:, 1], width - 1 - points[:, 0]]), width, height
    return dataclasses.replace(face, points=np.vstack([points[:5], np.sort(points[5:], axis=0)]))
