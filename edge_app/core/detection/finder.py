"""Finds faces and their landmarks with the finder's graph."""

import cmath
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray
from edge_app.core.detection import finder_io
from edge_app.core.detection.motion import Motion
from edge_app.core.detection.search import Search
from edge_app.core.detection.tiles import frame_sheets, photo_sheets
from edge_app.core.face import Face
from edge_app.core.graph import Graph
from edge_app.core.imaging.geometry import as_matrix
from edge_app.core.imaging.pyramid import Pyramid

# A photo is searched from the first halving with no more pixels than this. Faces are then found from 17 px wide in a
# photo of up to 3 megapixels, and from about a hundredth of the width in a larger one.
PHOTO_PIXELS = 3_300_000
FRAME_PIXELS = 600_000  # likewise for a frame, which is searched from half size at most

# Logits. A candidate costs only one small crop, so the search is lenient, and so is following a face once found.
CANDIDATE_LOGIT, FOLLOW_LOGIT = -0.5, 0.0
# The proposer is less sure than the finder, and each proposal costs a crop. These were chosen on held-out photos,
# and on the clips of the doorway and of traffic.
PROPOSAL_LOGIT, STILL_PROPOSAL_LOGIT = 0.0, 1.0  # where something moves, and where nothing does
COMPANY_PROPOSAL_LOGIT = -1.5  # beside another face, since people come together
WEAK_PROPOSAL_LOGIT, WEAK_PROPOSALS = -3.0, 2  # with nobody in view, a thorough search also tries the best few of these
REACH_SIZES = 1.5  # from a face's middle to the motion that brings it in, such as of a hand
FRAME_FIND_LOGIT = 2.0  # for a find to begin a track

# Shift, in face sizes, and mirroring. The shifts put the face at different places between the anchors.
LANDMARK_CROPS = ((0.05 + 0.05j, False), (0.05 - 0.05j, True), (-0.05 - 0.05j, False), (-0.05 + 0.05j, True))
SIZE_STEP, TILT_STEP, PLACE_STEP = 1.16, 0.2, 0.16  # a ratio, radians, face sizes: within what the finder is trained on

VOTE_PX = 7.0  # an anchor this far from the middle of the face, by its own account, has 0.6 of a vote

_MIDDLE = (finder_io.CROP_PX - 1) / 2
_INNER = slice(1, 6)  # the anchors of a crop that can be on its face
_AXIS = np.arange(_INNER.start, _INNER.stop) * finder_io.STRIDE_PX + finder_io.ORIGIN_PX - _MIDDLE
_CENTRES = np.stack(np.meshgrid(_AXIS, _AXIS), axis=-1).reshape(-1, 2)
# Products with these take an anchor's values to its points in the crop, its box's middle, and the log of its vote.
_TO_POINTS = np.eye(1 + 2 * finder_io.POINTS)[:, 1:] * finder_io.POINT_UNITS_PX.repeat(2)
_ANCHOR_POINTS = np.tile(_CENTRES, finder_io.POINTS)
_TO_OFFSETS = (_TO_POINTS[:, -4:-2] + _TO_POINTS[:, -2:]) / 2
_TO_VOTES = np.full(2, -0.5 / VOTE_PX**2)


@dataclass(frozen=True)
class FinderThresholds:
    """Logits, which are chosen for each set of weights."""

    face: float  # below this a find is dropped
    confident: float  # from this on it is a face, whatever else is wrong with it


class Finder:
    """An analyser.Locator."""

    def __init__(self, graph: Graph, thresholds: FinderThresholds, proposer: Graph | None = None) -> None:
        """The proposer searches frames in the finder's place. The finder still decides on each of its candidates."""
        self._search, self._thresholds = Search(graph), thresholds
        self._proposer = Search(proposer) if proposer else self._search

    def find(self, pyramid: Pyramid, motion: Motion | None = None, besides: Sequence[Face] = ()) -> list[Face]:
        """A photo gives only one look, so its landmarks are refined here, and again when it is aligned."""
        if motion is None:
            sheets = photo_sheets(pyramid, range(pyramid.first_within(PHOTO_PIXELS), pyramid.top + 1))
            faces = self._confirmed(pyramid, self._search.candidates(pyramid, sheets, CANDIDATE_LOGIT), besides)
            return [self.refine_landmarks(pyramid, face) or face for face in faces]
        found = self._confirmed(pyramid, self._proposals(pyramid, motion, besides), besides)
        again = (self.refine(pyramid, face) for face in found)  # a proposal is too rough for one crop to settle it
        return [face for face in again if face and face.confidence >= FRAME_FIND_LOGIT]

    def _proposals(self, pyramid: Pyramid, motion: Motion, besides: Sequence[Face]) -> Iterator[Face]:
        first = pyramid.first_within(FRAME_PIXELS, 1) + motion.large_only
        # A face at the door is no larger than the frame, as one in a tight crop may be.
        last = max(first, math.ceil(math.log2(min(pyramid.width, pyramid.height) / finder_io.MAX_DETECT_PX)))
        sheets = frame_sheets(pyramid, range(first, min(last, pyramid.top) + 1), motion.regions)
        least = COMPANY_PROPOSAL_LOGIT if besides else WEAK_PROPOSAL_LOGIT if motion.thorough else PROPOSAL_LOGIT
        weak = 0
        for face in self._proposer.candidates(pyramid, sheets, least):
            if _is_in_motion(face, motion):
                yield face
                weak += face.confidence < PROPOSAL_LOGIT and not besides
                if weak == WEAK_PROPOSALS:
                    return

    def score_map(self, pyramid: Pyramid, level: int) -> FloatArray:
        """The logit of a face at each anchor of a level."""
        return self._search.run(pyramid.level(level))[..., 0] * finder_io.LOGIT_UNIT

    def _confirmed(self, pyramid: Pyramid, candidates: Iterable[Face], besides: Sequence[Face]) -> list[Face]:
        faces: list[Face] = []
        for candidate in candidates:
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
            outputs.append(self._search.run(cv2.flip(crop, 1) if mirrored else crop)[_INNER, _INNER])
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


def _is_in_motion(proposal: Face, motion: Motion) -> bool:
    if proposal.confidence < STILL_PROPOSAL_LOGIT and not motion.moves(proposal.box):
        return False
    x, y, reach = proposal.centre.real, proposal.centre.imag, REACH_SIZES * proposal.size
    return any(
        -reach < x - left < across + reach and -reach < y - top < down + reach
        for left, top, across, down in motion.regions
    )
