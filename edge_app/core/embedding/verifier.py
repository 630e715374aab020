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


@dataclass(frozen=True, eq=False)
class Allowances:
    """Quality.allowance, from a look's view and features."""

    by_view: FloatArray  # (views,)
    full_norm: float  # of the features of a good photo; a shorter vector shows that the network saw less
    per_norm: float  # for each unit below that
    limit: float

    def of(self, view: str, feature_norm: float) -> float:
        return min(
            max(float(self.by_view[VIEWS.index(view)]), self.per_norm * (self.full_norm - feature_norm)), self.limit
        )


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
    means, stds = cv2.meanStdDev(crop)
    level = float((means + 2 * stds).max())
    if level >= DIM_LEVEL:
        return crop
    return cv2.convertScaleAbs(cv2.GaussianBlur(crop, (0, 0), 1), alpha=min(USUAL_LEVEL / max(level, 1), MAX_GAIN))


def with_features(look: Look, features: FloatArray, allowances: Allowances) -> Look:
    """The verifier's features say more of a look's quality than its size and sharpness do."""
    norm = float(features @ features) ** 0.5
    value = max(look.quality.value**0.5 * min(norm / allowances.full_norm, 1) ** 2, 1e-3)
    quality = replace(look.quality, value=value, allowance=allowances.of(look.view, norm))
    return replace(look, embedding=l2_normalise(features), quality=quality)
