"""The second stage: a large network, which embeds a look again, in colour."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray, l2_normalise
from edge_app.core.face import Face
from edge_app.core.graph import Graph
from edge_app.core.imaging.crops import arcface_crop
from edge_app.core.look import VIEWS, Look

DIM_LEVEL, USUAL_LEVEL, MAX_GAIN = 110, 200, 5  # the levels are of a crop's bright parts
DIM_FACE_LEVEL = 80  # the same for a look, which has no background; low, so that dark skin in good light is not dim


@dataclass(frozen=True, eq=False)
class Allowances:
    """Quality.allowance, from a look's view, light and features."""

    by_view: FloatArray  # (views,)
    full_norm: float  # of the features of a good photo; a shorter vector shows that the network saw less
    per_norm: float  # for each unit below that
    limit: float
    dim: float = 0.0  # brightening gives such a look a usual norm, and does not bring back its detail

    def of(self, look: Look, feature_norm: float) -> float:
        by_view, by_norm = float(self.by_view[VIEWS.index(look.view)]), self.per_norm * (self.full_norm - feature_norm)
        return min(max(by_view, by_norm, self.dim * is_dim(look)), self.limit)


class Verifier:
    def __init__(self, graph: Graph, allowances: Allowances) -> None:
        self._graph, self._allowances = graph, allowances
        self._levels = graph.encode(np.linspace(-1, 1, 256))

    def features(self, picture: ImageArray, face: Face) -> FloatArray:
        """Of a face in a grey or colour picture."""
        crop = brightened(arcface_crop(picture, face))
        red_first = cv2.cvtColor(crop, cv2.COLOR_BGR2RGB if crop.ndim == 3 else cv2.COLOR_GRAY2RGB)
        return self._graph.run(cv2.LUT(red_first, self._levels))

    def verify(self, look: Look, picture: ImageArray, face: Face) -> Look:
        """The look with this network's embedding. `face` is where it is in the picture. A rejected look gets zeros."""
        if look.quality.reject_reason:
            return replace(look, embedding=np.zeros(self._graph.output_shape, np.float32))
        return with_features(look, self.features(picture, face), self._allowances)


def brightened(crop: ImageArray) -> ImageArray:
    """The network learnt on well-lit photos, so a dim crop is brought up to their level, with its noise smoothed."""
    if (level := _bright_level(crop)) >= DIM_LEVEL:
        return crop
    return cv2.convertScaleAbs(cv2.GaussianBlur(crop, (0, 0), 1), alpha=min(USUAL_LEVEL / max(level, 1), MAX_GAIN))


def is_dim(look: Look) -> bool:
    return _bright_level(look.crop) < DIM_FACE_LEVEL


def _bright_level(crop: ImageArray) -> float:
    means, stds = cv2.meanStdDev(crop)
    return float((means + 2 * stds).max())


def with_features(look: Look, features: FloatArray, allowances: Allowances) -> Look:
    """The verifier's features say more of a look's quality than its size and sharpness do."""
    norm = float(features @ features) ** 0.5
    value = max(look.quality.value**0.5 * min(norm / allowances.full_norm, 1) ** 2, 1e-3)
    quality = replace(look.quality, value=value, allowance=allowances.of(look, norm))
    return replace(look, embedding=l2_normalise(features), quality=quality)
