"""Looks and matchers built from plain vectors, for the logic that comes after the graphs."""

import numpy as np

from edge_app.core.arrays import l2_normalise
from edge_app.core.face import Face
from edge_app.core.look import Look, Quality
from edge_app.core.matching.calibration import Calibration, ImpostorDistribution
from edge_app.core.matching.matcher import ClassVectors, Matcher, Person

AXES = np.eye(64, dtype=np.float32)
ANNA, BEN, COURIER, POSTMAN = AXES[:4]
CALIBRATION = Calibration(
    ImpostorDistribution(0, 0.1), ImpostorDistribution(0, 0.1), offset_slope=0.4, single_photo_similarity=0.8
)


def face_at(x, confidence=9, size=80):
    box = [[x - size / 2, -size / 2], [x + size / 2, size / 2]]
    return Face(np.array([[x, 0]] * 5 + box, float), confidence, confidence > 5)


def look(embedding, quality=1.0, reject_reason="", x=0, confidence=9, yaw=0, size=80):
    vector, crop = l2_normalise(embedding), np.zeros((64, 64), np.uint8)
    face = face_at(x, confidence, size)
    return Look(face, crop, vector, vector, Quality(quality, reject_reason, yaw, reject_reason))


def like(vector, similarity, other=AXES[-1]):
    return similarity * vector + (1 - similarity**2) ** 0.5 * other


def matcher(strictness="normal", **people):
    classes = ClassVectors.plain(np.array(list(people.values())), np.arange(len(people)))
    return Matcher([Person(name.lower(), name) for name in people], classes, CALIBRATION, strictness)
