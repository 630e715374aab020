"""Multiplies the training faces into many new ones, and has the teacher label each."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray, IndexArray, l2_normalise
from edge_app.core.detection.finder_io import MIRRORED
from edge_app.core.graph import Graph
from edge_app.core.imaging.geometry import LOOK_PX, TEMPLATE, estimate_transform, move
from edge_app.core.imaging.pyramid import Pyramid
from eigendoor_prior.data.dataset import Photo
from eigendoor_trainer.synthetic.faces import displace

log = logging.getLogger(__name__)

# Faces are mixed in colour on a canvas that holds a look, enlarged by ZOOM, with MARGIN_PX all round.
ZOOM, MARGIN_PX = 1.5, 16
CANVAS_PX = int(LOOK_PX * ZOOM) + 2 * MARGIN_PX
CANVAS_TEMPLATE = (TEMPLATE + 0.5) * ZOOM - 0.5 + MARGIN_PX
STORED_PX = 100  # the grey copy that the network is taught from
TEACHER_PX = 112  # the height of the usual five-point crop, which is 96 or 112 wide

BYSTANDER_SCORE, BYSTANDER_PX = 0.9, 70  # the least for a face beside the subject; the rest are mostly blurred
LOOKALIKE_CANDIDATES = 200
COARSE = 16  # warps and masks are smooth, so they are computed on a grid of this side
_GRID = np.stack(np.meshgrid(*[(np.arange(COARSE) + 0.5) * CANVAS_PX / COARSE - 0.5] * 2), axis=-1)


class Mixer:
    def __init__(self, photos: Sequence[Photo], teacher: Callable[[ImageArray], FloatArray]) -> None:
        self.canvases: list[ImageArray] = []
        self.people: list[str] = []
        shapes = []
        for photo in photos:
            picture = photo.colour()
            for points in _whole_faces(photo, picture):
                matrix = estimate_transform(points[:5], CANVAS_TEMPLATE)
                canvas, shape = Pyramid(picture).crop(matrix, CANVAS_PX, CANVAS_PX), move(points[:5], matrix)
                if shape[2, 0] < shape[[0, 1, 3, 4], 0].mean():  # all heads turn one way, so any two can mix
                    canvas, shape = cv2.flip(canvas, 1), shape[MIRRORED[:5]] * [-1, 1] + [CANVAS_PX - 1, 0]
                self.canvases.append(canvas)
                self.people.append(photo.person)
                shapes.append(shape)
        self.shapes, features = np.array(shapes), np.array(list(map(teacher, self.canvases)))
        self.embeddings = l2_normalise(features)
        self.yaws = self.shapes[:, 2, 0] - self.shapes[:, [0, 1, 3, 4], 0].mean(axis=1)
        # Nobody dominates for having many photos, and a face that is too blurred to teach much is drawn less often.
        counts, norms = Counter(self.people), np.linalg.norm(features, axis=1)
        weights = (
            np.array([counts[person] ** -0.4 for person in self.people]) * (norms / np.median(norms)).clip(max=1.1) ** 4
        )
        self.order = np.argsort(self.yaws)
        self.cumulative = np.cumsum(weights[self.order]) / weights.sum()

    def any_three(self, rng: np.random.Generator) -> IndexArray:
        """Three faces of like pose. Half of the time the teacher also finds them alike, which makes a hard example."""
        at, candidates = rng.random(), LOOKALIKE_CANDIDATES if rng.random() < 0.5 else 2
        near = np.abs(1 - np.abs(1 - at - np.append(0, rng.normal(0, 0.04, candidates))))
        first, *others = self.order[np.searchsorted(self.cumulative, near).clip(max=len(self.order) - 1)]
        closest = np.argsort(self.embeddings[others] @ self.embeddings[first])[-2:]
        return np.array([first, *np.array(others)[closest]])

    def mixture(self, chosen: IndexArray, rng: np.random.Generator) -> tuple[ImageArray, FloatArray]:
        """A new (128, 128, 3) face and its landmarks: one, two or three of the chosen, blended or joined."""
        masks = _masks(rng)
        chosen = chosen[: len(masks)]
        shape = np.tensordot(rng.dirichlet(np.ones(len(chosen))), self.shapes[chosen], 1)
        bend = _bend(rng)
        faces = [self._morph(index, shape, bend) for index in chosen]
        tones = [np.array(cv2.mean(face[44:100, 40:88])[:3]) + 8 for face in faces]
        mixed = np.zeros((CANVAS_PX, CANVAS_PX, 3), np.float32)
        for face, tone, mask in zip(faces, tones, masks, strict=True):
            weights = (mask[..., None] * (tones[0] / tone).clip(0.4, 2.5)).astype(np.float32)
            mixed += cv2.resize(weights, (CANVAS_PX, CANVAS_PX)) * face
        return cv2.convertScaleAbs(mixed), shape

    def light_maps(self, count: int = 400) -> FloatArray:
        """(count, 100, 100) log ratios of the most unevenly lit frontal faces to their person's average face."""
        people, maps = np.array(self.people), []
        for person, photos in Counter(self.people).items():
            rows = np.flatnonzero((people == person) & (self.yaws < 6)) if photos >= 12 else np.zeros(0, int)
            if len(rows) >= 12:
                greys = np.array([cv2.GaussianBlur(_stored(self.canvases[row]), (0, 0), 1.5) for row in rows]) + 4.0
                maps.extend(np.log(greys / greys.mean(axis=0)))
        maps.sort(key=lambda ratio: -ratio[30:80, 30:70].std())
        return np.array([np.zeros((STORED_PX, STORED_PX)), *maps[: count - 1]], np.float32)

    def _morph(self, index: int, shape: FloatArray, bend: FloatArray) -> ImageArray:
        pull = np.exp(-((_GRID[:, :, None] - shape) ** 2).sum(axis=-1) / (2 * 13**2))
        flow = pull @ (self.shapes[index] - shape) / (pull.sum(axis=-1, keepdims=True) + 0.1) + bend
        return displace(self.canvases[index], cv2.resize(flow.astype(np.float32), (CANVAS_PX, CANVAS_PX)))


@dataclass(frozen=True)
class DistillationSet:
    faces: ImageArray  # (n, 100, 100)
    landmarks: FloatArray  # (n, 5, 2)
    labels: FloatArray  # (n, d) the teacher's embeddings
    light_maps: FloatArray  # see Mixer.light_maps


def label_with_teacher(photos: Sequence[Photo], teacher: Graph, count: int, seed: int, work: Path) -> DistillationSet:
    """It is kept in `work` for the next run."""
    left = (CANVAS_PX - teacher.input_shape[1]) // 2
    levels = teacher.encode(np.linspace(-1, 1, 256))

    def features(face: ImageArray) -> FloatArray:
        return teacher.run(cv2.LUT(cv2.cvtColor(face[:TEACHER_PX, left:-left], cv2.COLOR_BGR2RGB), levels))

    faces_path, rest_path = work / "mixtures.npy", work / "mixture_labels.npz"
    if not rest_path.exists():
        mixer, rng = Mixer(photos, features), np.random.default_rng(seed)
        faces = np.lib.format.open_memmap(faces_path, "w+", np.uint8, (count, STORED_PX, STORED_PX))
        labels, shapes = np.zeros((count, teacher.output_shape[-1]), np.float16), np.zeros((count, 5, 2), np.float32)
        for index in range(count):
            face, shapes[index] = mixer.mixture(mixer.any_three(rng), rng)
            labels[index], faces[index] = l2_normalise(features(face)), _stored(face, infrared=index % 8 == 0)
            if (index + 1) % 20_000 == 0:
                log.info("mixtures: %d of %d", index + 1, count)
        faces.flush()
        np.savez(rest_path, landmarks=shapes * STORED_PX / CANVAS_PX, labels=labels, light_maps=mixer.light_maps())
    with np.load(rest_path) as rest:
        return DistillationSet(
            np.load(faces_path, mmap_mode="r"), rest["landmarks"], rest["labels"], rest["light_maps"]
        )


def _whole_faces(photo: Photo, picture: ImageArray) -> FloatArray:
    """The (n, 7, 2) points of the photo's subject, and of clear bystanders that its edge does not cut."""
    size = np.array(picture.shape[1::-1])
    first, last = photo.points[:, 5], photo.points[:, 6]
    keep = (first > 2).all(axis=1) & (last < size - 2).all(axis=1)
    keep &= (photo.scores >= BYSTANDER_SCORE) & ((last - first)[:, 1] >= BYSTANDER_PX)
    keep[photo.subject(picture)] = True
    return photo.points[keep]


def _stored(face: ImageArray, infrared: bool = False) -> ImageArray:
    grey = face[..., 2] if infrared else cv2.cvtColor(face, cv2.COLOR_BGR2GRAY)  # red is the nearest thing to it
    return cv2.resize(grey, (STORED_PX, STORED_PX))


def _masks(rng: np.random.Generator) -> list[FloatArray]:
    """Each face's share of every point; they add up to 1."""
    kind, x, y = rng.random(), _GRID[..., 0], _GRID[..., 1]
    if kind < 0.3:
        return [np.ones_like(x)]
    if kind < 0.5:
        first = np.full_like(x, rng.uniform(0.3, 0.7))
    elif kind < 0.7:
        first = _step(rng.uniform(58, 84) - y)
    elif kind < 0.82:
        first = _step(26 * (1 - np.hypot((x - 66) / rng.uniform(14, 36), (y - 72) / rng.uniform(20, 42))))
    else:
        top, bottom = _step(rng.uniform(44, 66) - y), _step(y - rng.uniform(80, 100))
        return [top, 1 - top - bottom, bottom]
    return [first, 1 - first]


def _step(px: FloatArray) -> FloatArray:
    return np.clip(0.5 + px / 14, 0, 1)


def _bend(rng: np.random.Generator) -> FloatArray:
    """A gentle, mirror-symmetric warp, in canvas pixels, which makes a different person of a face."""
    flow = cv2.resize(rng.normal(0, rng.uniform(0.3, 2.6), (7, 6, 2)), (COARSE, COARSE), interpolation=cv2.INTER_CUBIC)
    return (flow + flow[:, ::-1] * [-1, 1]) / 2**0.5
