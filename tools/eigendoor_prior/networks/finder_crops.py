"""Random training crops for the finder, with what each anchor should say."""

import cmath
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray, IndexArray
from edge_app.core.detection import finder_io
from edge_app.core.imaging.geometry import TEMPLATE, as_matrix, move
from edge_app.core.imaging.pyramid import Pyramid, at_level
from eigendoor_prior.data.accessories import any_kind, draw_accessory
from eigendoor_prior.data.dataset import Photo

SIDE = finder_io.CROP_PX
MAX_FACES = 6  # in one photo; the rest are rare and tiny
SURE_SCORE = 0.75  # a label below this is neither taught as a face nor as background

# Shares of a batch, cumulative: a face anywhere, a centred face as in refinement, a hard negative; then anything.
ANYWHERE, CENTRED, HARD = 0.36, 0.62, 0.79
DRESSED_SHARE, DISTORTED_SHARE = 0.36, 0.25
INFRARED_EVERY = 6  # photos, of which one is read by its red channel: skin is pale in both
KEPT_FACE_PX = 100

_PIXELS = np.arange(SIDE)
_ANY_FACE = np.vstack([TEMPLATE, [[5, -5], [58, 67]]]) - 31.5


@dataclass(frozen=True)
class Placement:
    photo: int
    centre: complex  # the photo's point that lands in the middle of the crop
    scale_rotation: complex  # rotation and scale


@dataclass(frozen=True)
class Targets:
    face: IndexArray  # (n, 8, 8) the anchor is on a face
    background: IndexArray  # (n, 8, 8) the anchor is far from every face
    near: IndexArray  # (n, 8, 8) the anchor is close enough to be taught the points
    points: FloatArray  # (n, 8, 8, 7, 2) in the graph's units
    size_px: FloatArray  # (n, 8, 8) of the nearest face


class Crops:
    def __init__(self, photos: Sequence[Photo]) -> None:
        self.photos = [_shrunk(photo) for photo in photos]
        self.pyramids = [Pyramid(_grey(photo, index)) for index, photo in enumerate(photos)]
        self.hard: deque[Placement] = deque(maxlen=12_000)
        self.empty = [index for index, photo in enumerate(photos) if not photo.person]
        self.scenes = [index for index, photo in enumerate(photos) if not photo.tight]
        self.faces = [(i, j) for i, photo in enumerate(photos) for j in np.flatnonzero(photo.scores >= SURE_SCORE)]
        # Small sets hold the turned heads and harsh light, so they are drawn more often than their size says.
        counts = Counter(photos[i].source for i, _ in self.faces)
        weights = np.array([counts[photos[i].source] ** -0.45 for i, _ in self.faces])
        self.cumulative = np.cumsum(weights / weights.sum())

    def batch(self, count: int, rng: np.random.Generator) -> tuple[list[Placement], ImageArray, Targets]:
        """The placements, (count, 64, 64) crops and their targets."""
        placements = [self._place(rng) for _ in range(count)]
        crops = np.empty((count, SIDE, SIDE), np.uint8)
        points = np.zeros((count, MAX_FACES, finder_io.POINTS, 2), np.float32)
        scores = np.zeros((count, MAX_FACES), np.float32)
        for index, placement in enumerate(placements):
            crop, moved = self._cut(placement, rng)
            crops[index], points[index, : len(moved)] = _dressed(crop, moved, rng), moved
            scores[index, : len(moved)] = self.photos[placement.photo].scores[:MAX_FACES]
        for index in np.flatnonzero(rng.random(count) < 0.1).tolist():  # something in front
            (x, y), (width, height) = rng.integers(0, SIDE - 10, 2), rng.integers(6, 20, 2)
            crops[index, y : y + height, x : x + width] = crops[index - 1, ::-1][y : y + height, x : x + width]
        return placements, crops, _targets(points, scores)

    def _place(self, rng: np.random.Generator) -> Placement:
        kind, u, v, zoom, pick = rng.random(5).tolist()
        tilt, dx, dy = rng.standard_normal(3).tolist()
        if kind < CENTRED:
            photo, face = self.faces[min(int(np.searchsorted(self.cumulative, pick)), len(self.faces) - 1)]
            first, last = (complex(*corner) for corner in self.photos[photo].points[face, 5:].tolist())
            size = ((last - first).real * (last - first).imag) ** 0.5
            if kind < ANYWHERE:
                wanted = finder_io.MIN_DETECT_PX * (finder_io.MAX_DETECT_PX / finder_io.MIN_DETECT_PX) ** zoom
                angle, offset = 0.25 * tilt, 40 * complex(u - 0.5, v - 0.5)
            else:
                wanted, angle, offset = finder_io.CROP_FACE_PX * (0.85 + 0.3 * zoom), 0.12 * tilt, 3 * complex(dx, dy)
            scale_rotation = cmath.rect(min(wanted / size, 2.0), angle)
            return Placement(photo, (first + last) / 2 + offset / scale_rotation, scale_rotation)
        if kind < HARD and len(self.hard) > 100:
            old = self.hard[int(pick * len(self.hard))]
            scale_rotation = old.scale_rotation * cmath.rect(0.87 + 0.28 * zoom, 0.1 * tilt)
            return Placement(old.photo, old.centre + 3 * complex(dx, dy) / scale_rotation, scale_rotation)
        among = self.empty if kind < 0.93 else self.scenes
        photo = among[int(pick * len(among))]
        height, width = self.pyramids[photo].level(0).shape
        angle = 0.3 * tilt if dx < 0.5 or self.photos[photo].person else 6.3 * dy
        return Placement(photo, complex(u * width, v * height), cmath.rect(0.13 * 12**zoom, angle))

    def _cut(self, placement: Placement, rng: np.random.Generator) -> tuple[ImageArray, FloatArray]:
        mirror, border, sharp = rng.random(3).tolist()
        photo, scale_rotation = self.photos[placement.photo], placement.scale_rotation
        lens, stretch = _lens(mirror < 0.5, rng)
        matrix = lens @ np.vstack([as_matrix(scale_rotation, -scale_rotation * placement.centre), [0, 0, 1]])
        labelled = photo.points[:MAX_FACES]
        points = move(labelled, matrix[:2]) / move(labelled, matrix[2:])
        # The box stays upright, and keeps its sides, however the crop is turned.
        centre, half = points[:, 5:].mean(axis=1), (labelled[:, 6] - labelled[:, 5]) * stretch * abs(scale_rotation) / 2
        points[:, 5], points[:, 6] = centre - half, centre + half
        level = min(3, max(0, int(0.5 * sharp - np.log2(abs(scale_rotation)))))
        picture, matrix = self.pyramids[placement.photo].level(level), at_level(matrix, level)
        mode = cv2.BORDER_CONSTANT if border > 0.85 else cv2.BORDER_REPLICATE
        crop = cv2.warpPerspective(picture, matrix, (SIDE, SIDE), borderMode=mode, borderValue=[255 * sharp])
        if photo.tight and border < 0.6:
            crop = self._before_a_scene(crop, centre[0], half[0] * rng.uniform(1.1, 1.5, 2), rng)
        elif not photo.person and border < 0.15:  # or the join itself would be taken for a face
            crop = self._before_a_scene(crop, rng.uniform(16, 48, 2), rng.uniform(12, 32) * np.array([1, 1.3]), rng)
        return crop, points[:, finder_io.MIRRORED] if mirror < 0.5 else points

    def _before_a_scene(
        self, crop: ImageArray, centre: FloatArray, half: FloatArray, rng: np.random.Generator
    ) -> ImageArray:
        """Keep a soft oval of the crop, and put part of a picture without faces around it."""
        scene = self.pyramids[self.empty[rng.integers(len(self.empty))]].level(int(rng.integers(2)))
        behind = cv2.getRectSubPix(scene, (SIDE, SIDE), (rng.random(2) * scene.shape[::-1]).tolist())
        x, y = (np.abs((_PIXELS - at) / reach) ** 2.6 for at, reach in zip(centre, half, strict=True))
        kept = np.clip((1.2 - x - y[:, None]) * 3, 0, 1).astype(np.float32)
        return cv2.blendLinear(crop, behind, kept, 1 - kept)


def _shrunk(photo: Photo) -> Photo:
    return replace(photo, points=(photo.points + 0.5) * _shrinking(photo) - 0.5)


def _shrinking(photo: Photo) -> float:
    """A crop never shows a face larger than MAX_DETECT_PX, so large photos are kept smaller."""
    return min(1.0, KEPT_FACE_PX / float(np.ptp(photo.points[0, 5:, 1]))) if photo.tight else 1.0


def _grey(photo: Photo, index: int) -> ImageArray:
    grey, scale = photo.colour()[..., 2] if index % INFRARED_EVERY == 0 else photo.grey(), _shrinking(photo)
    return cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _lens(mirrored: bool, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    """A (3, 3) transform from around 0 to the crop, and how much it stretches x and y.

    A share of crops are squeezed like a 4:3 sub-stream, or skewed and tapered as at a fisheye's edge or from above.
    """
    strong, across, shear, taper_x, taper_y = rng.random() < DISTORTED_SHARE, *rng.uniform(-1, 1, 4)
    stretch = np.exp(np.array([across, -across]) * (0.2 if strong else 0.04))
    lens = np.diag([-stretch[0] if mirrored else stretch[0], stretch[1], 1])
    if strong:
        lens[0, 1], lens[2, :2] = 0.15 * shear, [0.004 * taper_x, 0.006 * taper_y + 0.002]
    return np.array([[1, 0, (SIDE - 1) / 2], [0, 1, (SIDE - 1) / 2], [0, 0, 1]]) @ lens, stretch


def _dressed(crop: ImageArray, points: FloatArray, rng: np.random.Generator) -> ImageArray:
    """Accessories are also drawn where no face is, so that they are not taken for one."""
    if not len(points):
        if rng.random() > DRESSED_SHARE / 3:
            return crop
        points = (_ANY_FACE * rng.uniform(0.35, 0.8) + rng.uniform(20, 44, 2))[None]
    elif rng.random() > DRESSED_SHARE:
        return crop
    face = points[np.abs(points[:, 2] - SIDE / 2).sum(axis=1).argmin()]
    if np.abs(face - SIDE / 2).max() > 2 * SIDE:
        return crop
    crop = draw_accessory(crop, face, any_kind(rng), rng)
    return draw_accessory(crop, face, rng.choice(["cap", "hood", "frames"]), rng) if rng.random() < 0.2 else crop


def _targets(points: FloatArray, scores: FloatArray) -> Targets:
    """From (n, faces, 7, 2) points in crop pixels and (n, faces) scores, 0 where there is no face."""
    axis = np.arange(SIDE // finder_io.STRIDE_PX, dtype=np.float32) * finder_io.STRIDE_PX + finder_io.ORIGIN_PX
    grid = np.stack(np.meshgrid(axis, axis), axis=-1)
    sizes = np.sqrt((points[:, :, 6] - points[:, :, 5]).prod(axis=-1))[:, None, None]
    apart = np.abs(grid[None, :, :, None] - points[:, :, 5:].mean(axis=2)[:, None, None]).max(axis=-1)
    plausible = (
        (scores[:, None, None] > 0) & (sizes > 0.6 * finder_io.MIN_DETECT_PX) & (sizes < 1.4 * finder_io.MAX_DETECT_PX)
    )
    background = ~(plausible & (apart < np.maximum(0.33 * sizes, 9))).any(axis=-1)
    taught = (
        (scores[:, None, None] >= SURE_SCORE)
        & (sizes > finder_io.MIN_DETECT_PX - 1)
        & (sizes < finder_io.MAX_DETECT_PX + 1)
    )
    apart = np.where(taught, apart, np.inf)
    nearest, distance = apart.argmin(axis=-1), apart.min(axis=-1)
    rows = np.arange(len(points))[:, None, None]
    relative = (points[rows, nearest] - grid[None, :, :, None]) / finder_io.POINT_UNITS_PX
    return Targets(distance <= 5.5, background, distance <= 9, relative, sizes[:, 0, 0][rows, nearest])
