"""Finds faces and their landmarks with the finder's graph."""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.detection import finder_io
from edge_app.core.detection.motion import Motion
from edge_app.core.face import Box, Face
from edge_app.core.graph import Graph
from edge_app.core.imaging.geometry import as_matrix
from edge_app.core.imaging.pyramid import Pyramid

# A photo is searched from the first halving with no more pixels than this. Faces are then found from 17 px wide in a
# photo of up to 3 megapixels, and from about a hundredth of the width in a larger one.
PHOTO_PIXELS = 3_300_000
FRAME_PIXELS = 600_000  # likewise for a frame, which is searched from half size at most

# Logits. A candidate costs only one small crop, so the search is lenient, and so is following a face once found.
CANDIDATE_LOGIT, FOLLOW_LOGIT = -0.5, 0.0

# Shift, in face sizes, and mirroring. The shifts put the face at different places between the anchors.
LANDMARK_CROPS = ((0.05 + 0.05j, False), (0.05 - 0.05j, True), (-0.05 - 0.05j, False), (-0.05 + 0.05j, True))
SIZE_STEP, TILT_STEP, PLACE_STEP = 1.16, 0.2, 0.16  # a ratio, radians, face sizes: within what the finder is trained on

VOTE_PX = 7.0  # an anchor this far from the middle of the face, by its own account, has 0.6 of a vote
MAX_CANDIDATES = 200  # in one tile; bounds the work on a picture of a crowd or of noise
BORDER_PX = 8  # searched beyond the picture's edge, so that a tightly cropped face is found
REGION_MARGIN_PX = 28  # of a level, around a region: moving lips must bring in the whole face
TILE_PX, TILE_OVERLAP_PX = 512, 64  # a large level is searched in tiles, to bound the runtime's memory
TILE_SIDES_PX = (32, 64, 96, 128, 192, 256, 336, 416, TILE_PX)  # few, since a new shape runs three times slower

_MIDDLE = (finder_io.CROP_PX - 1) / 2
_INNER = slice(1, 6)  # the anchors of a crop that can be on its face
_AXIS = np.arange(_INNER.start, _INNER.stop) * finder_io.STRIDE_PX + finder_io.ORIGIN_PX - _MIDDLE
_CENTRES = np.stack(np.meshgrid(_AXIS, _AXIS), axis=-1).reshape(-1, 2)
# Products with these take an anchor's values to its points in the crop, its box's middle, and the log of its vote.
_TO_POINTS = np.eye(1 + 2 * finder_io.POINTS)[:, 1:] * finder_io.POINT_UNITS_PX.repeat(2)
_ANCHOR_POINTS = np.tile(_CENTRES, finder_io.POINTS)
_TO_OFFSETS = (_TO_POINTS[:, -4:-2] + _TO_POINTS[:, -2:]) / 2
_TO_VOTES = np.full(2, -0.5 / VOTE_PX**2)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class FinderThresholds:
    """Logits, which are chosen for each set of weights."""

    face: float  # below this a find is dropped
    confident: float  # from this on it is a face, whatever else is wrong with it


class Finder:
    """An analyser.Locator."""

    def __init__(self, graph: Graph, thresholds: FinderThresholds) -> None:
        self._graph, self._thresholds = graph, thresholds
        self._levels = graph.encode(finder_io.INPUT_LEVELS)

    def find(self, pyramid: Pyramid, motion: Motion | None = None, besides: Sequence[Face] = ()) -> list[Face]:
        """A photo gives only one look, so its landmarks are refined here, and again when it is aligned."""
        if motion is None:
            faces = self._find(pyramid, pyramid.first_within(PHOTO_PIXELS), None, besides)
            return [self.refine_landmarks(pyramid, face) or face for face in faces]
        return self._find(pyramid, pyramid.first_within(FRAME_PIXELS, 1) + motion.large_only, motion.regions, besides)

    def score_map(self, pyramid: Pyramid, level: int) -> FloatArray:
        """The logit of a face at each anchor of a level."""
        return self._run(pyramid.level(level))[..., 0] * finder_io.LOGIT_UNIT

    def _find(
        self, pyramid: Pyramid, first_level: int, regions: Sequence[Box] | None, besides: Sequence[Face]
    ) -> list[Face]:
        candidates: list[Face] = []
        top = pyramid.top
        if regions is not None:  # a face at the door is no larger than the frame, as one in a tight crop may be
            top = min(
                top,
                max(first_level, math.ceil(math.log2(min(pyramid.width, pyramid.height) / finder_io.MAX_DETECT_PX))),
            )
        for level in range(first_level, top + 1):
            for window in _windows(pyramid, level, regions):
                candidates += self._search(pyramid, level, window)
        faces: list[Face] = []
        for candidate in sorted(candidates, key=lambda face: -face.confidence):
            if not any(map(candidate.overlaps, (*besides, *faces))):
                face = self.refine(pyramid, candidate)
                if face and not any(map(face.overlaps, (*besides, *faces))):
                    faces.append(face)
        return faces

    def refine(self, pyramid: Pyramid, face: Face, shift: complex = 0) -> Face | None:
        """Look again at an upright crop around a face, moved by `shift`. None if no face is there."""
        return self._examine(pyramid, [(face.centre + shift, False)], face.size, face.tilt)

    def _examine(
        self, pyramid: Pyramid, crops: Sequence[tuple[complex, bool]], size: float, tilt: float
    ) -> Face | None:
        """The mean of what is found in crops, each a centre and whether to mirror it. One with no face counts as 0."""
        scale_rotation, outputs = cmath.rect(finder_io.CROP_FACE_PX / size, -tilt), []
        for centre, mirrored in crops:
            crop = pyramid.crop(
                as_matrix(scale_rotation, complex(_MIDDLE, _MIDDLE) - scale_rotation * centre),
                finder_io.CROP_PX,
                finder_io.CROP_PX,
            )
            outputs.append(self._run(cv2.flip(crop, 1) if mirrored else crop)[_INNER, _INNER])
        output = np.array(outputs).reshape(len(crops), len(_CENTRES), -1)
        logits = output[..., 0] * finder_io.LOGIT_UNIT
        best = logits.max(axis=1).tolist()
        if max(best) < FOLLOW_LOGIT:
            return None
        # Every anchor on the face votes, the central ones most. Taking only the best would jump with int8 rounding.
        offsets = output @ _TO_OFFSETS
        weights = (np.exp((offsets * offsets) @ _TO_VOTES) / (1 + np.exp(-logits)))[:, None]
        means = (weights @ (output @ _TO_POINTS + _ANCHOR_POINTS) / weights.sum(axis=2, keepdims=True)).view(
            np.complex128
        )
        total, found = [0j] * finder_io.POINTS, [confidence for confidence in best if confidence >= FOLLOW_LOGIT]
        for points, (centre, mirrored), confidence in zip(means[:, 0].tolist(), crops, best, strict=True):
            if confidence >= FOLLOW_LOGIT:
                *landmarks, first, last = (
                    [-points[index].conjugate() for index in finder_io.MIRRORED] if mirrored else points
                )
                half = complex((first - last).real, (last - first).imag) if mirrored else last - first
                middle, half = (first + last) / 2 / scale_rotation, half / 2 / abs(scale_rotation)
                moved = (*(point / scale_rotation for point in landmarks), middle - half, middle + half)
                total = [so_far + (point + centre) / len(found) for so_far, point in zip(total, moved, strict=True)]
        logit = sum(found) / len(crops)
        return Face(np.array(total).view(np.float64).reshape(-1, 2), logit, logit >= self._thresholds.confident)

    def refine_landmarks(self, pyramid: Pyramid, face: Face) -> Face | None:
        """Refine on several crops and average them, since a quarter of a pixel shows in an embedding.

        The crops are placed on a coarse grid, so that the result hardly depends on the estimate that led here.
        """
        size = SIZE_STEP ** round(math.log(face.size, SIZE_STEP))
        tilt, scale = round(face.tilt / TILT_STEP) * TILT_STEP, PLACE_STEP * size
        centre = complex(round(face.centre.real / scale), round(face.centre.imag / scale)) * scale
        found = self._examine(pyramid, [(centre + at * size, mirrored) for at, mirrored in LANDMARK_CROPS], size, tilt)
        return found if found and found.confidence >= self._thresholds.face else None

    def _search(self, pyramid: Pyramid, level: int, window: tuple[int, int, int, int]) -> Iterator[Face]:
        left, top, right, bottom = window
        picture, scale = pyramid.level(level), 2**level
        outside = (-top, bottom - picture.shape[0], -left, right - picture.shape[1])
        above, below, before, after = (max(0, px) for px in outside)
        tile = picture[max(top, 0) : bottom, max(left, 0) : right]
        tile = cv2.copyMakeBorder(tile, above, below, before, after, cv2.BORDER_REPLICATE)
        output = self._run(tile)
        logits = output[..., 0] * finder_io.LOGIT_UNIT
        if logits.max() <= CANDIDATE_LOGIT:
            return
        peaks = np.argwhere((logits > CANDIDATE_LOGIT) & (logits == cv2.dilate(logits, _NEIGHBOURS)))
        for row, column in peaks[:MAX_CANDIDATES].tolist():
            centre = [
                finder_io.ORIGIN_PX + finder_io.STRIDE_PX * anchor + edge
                for anchor, edge in ((column, left), (row, top))
            ]
            yield Face(
                (_points(output[row, column]) + centre) * scale + (scale - 1) / 2, float(logits[row, column]), False
            )

    def _run(self, picture: ImageArray) -> FloatArray:
        return self._graph.run(cv2.LUT(picture, self._levels)[..., None])


def _points(anchor: FloatArray) -> FloatArray:
    return anchor[1:].reshape(finder_io.POINTS, 2) * finder_io.POINT_UNITS_PX


def _windows(pyramid: Pyramid, level: int, regions: Sequence[Box] | None) -> Iterator[tuple[int, int, int, int]]:
    """Left, top, right and bottom, in a level's pixels, of the tiles that cover the regions."""
    scale = 2**level
    width, height = pyramid.width // scale, pyramid.height // scale
    merged: list[list[float]] = []
    if regions and max(width, height) <= 3 * REGION_MARGIN_PX:  # any window is most of this level
        regions = None
    for x, y, across, down in [(0, 0, pyramid.width, pyramid.height)] if regions is None else regions:
        edges = [
            max(x / scale - REGION_MARGIN_PX, -BORDER_PX),
            max(y / scale - REGION_MARGIN_PX, -BORDER_PX),
            min((x + across) / scale + REGION_MARGIN_PX, width + BORDER_PX),
            min((y + down) / scale + REGION_MARGIN_PX, height + BORDER_PX),
        ]
        # Two windows become one when that is less to search.
        while other := next((old for old in merged if _area(_union(old, edges)) <= _area(old) + _area(edges)), None):
            merged.remove(other)
            edges = _union(other, edges)
        merged.append(edges)
    for left, top, right, bottom in merged:
        for tile_top, tile_bottom in _spans(int(top), int(bottom)):
            for tile_left, tile_right in _spans(int(left), int(right)):
                yield tile_left, tile_top, tile_right, tile_bottom


def _spans(start: int, end: int) -> list[tuple[int, int]]:
    """Equal, overlapping spans that cover start..end."""
    count = max(1, -(-(end - start - TILE_OVERLAP_PX) // (TILE_PX - TILE_OVERLAP_PX)))
    length = next(side for side in TILE_SIDES_PX if count * side >= end - start + (count - 1) * TILE_OVERLAP_PX)
    return [(at, at + length) for at in (start + index * (length - TILE_OVERLAP_PX) for index in range(count))]


def _union(a: list[float], b: list[float]) -> list[float]:
    return [min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])]


def _area(edges: list[float]) -> float:
    return (edges[2] - edges[0]) * (edges[3] - edges[1])
