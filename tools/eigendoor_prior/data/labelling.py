"""Boxes and landmarks for tightly cropped sets that have none, model-labelled by YuNet."""

from pathlib import Path

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.detection.finder_io import MIRRORED
from edge_app.core.imaging.geometry import move
from edge_app.core.imaging.pyramid import Pyramid

SIDES_PX = (84, 120)  # a crop is labelled at each size, and mirrored; the mean is steadier than any one
CANVAS_PX = 192
MIN_SCORE = 0.4  # these crops all hold a face, so a doubtful find is still right


class Labeller:
    def __init__(self, yunet: Path) -> None:
        self._detector = cv2.FaceDetectorYN.create(str(yunet), "", (CANVAS_PX, CANVAS_PX), MIN_SCORE)

    def label(self, picture: ImageArray) -> FloatArray | None:
        """The (7, 2) points of the face in a colour crop. None if YuNet's views of it disagree."""
        views = [self._view(picture, side, mirrored) for side in SIDES_PX for mirrored in (False, True)]
        found = np.array([points for points in views if points is not None])
        if len(found) < len(views) - 1:
            return None
        size = np.ptp(found[:, 5:, 1], axis=1).mean()
        return found.mean(axis=0) if found[:, :5].std(axis=0).mean() < 0.045 * size else None

    def _view(self, picture: ImageArray, side: int, mirrored: bool) -> FloatArray | None:
        scale = side / max(picture.shape[:2])
        matrix = np.diag([-scale if mirrored else scale, scale, 0])[:2]
        matrix[:, 2] = (CANVAS_PX - 1) / 2 - matrix[:, :2] @ (np.array(picture.shape[1::-1]) - 1) / 2
        rows = self._detector.detect(Pyramid(picture).crop(matrix, CANVAS_PX, CANVAS_PX))[1]
        if rows is None:
            return None
        row = max(rows, key=lambda row: row[2] * row[3] * row[14])
        points = np.vstack([row[4:14].reshape(5, 2), row[:2], row[:2] + row[2:4]])
        points = move(points, cv2.invertAffineTransform(matrix))
        points[5:] = np.sort(points[5:], axis=0)
        return points[MIRRORED] if mirrored else points
