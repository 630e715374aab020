"""Whether a face is in front of the camera, or is a print or on a screen."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge_app.core.arrays import ImageArray
from edge_app.core.graph import Graph

REAL = 1  # of the network's three classes; the others are two kinds of copy
# Log odds of "real". One look above the first settles it; otherwise the mean of two must reach the second.
SURELY_REAL, MIN_REAL = 0.0, -3.5
MIN_COLOUR = 2.0  # grey levels between a pixel's channels, on average; an infrared frame has none


class Liveness:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._levels = graph, graph.encode(np.arange(256.0))

    def log_odds(self, surroundings: ImageArray) -> float:
        """From a crops.surroundings_crop. The network calls real faces flat in grey, so a grey crop passes untried."""
        if is_grey(surroundings):
            return SURELY_REAL
        logits = self._graph.run(cv2.LUT(surroundings, self._levels))
        return float(logits[REAL] - np.logaddexp.reduce(np.delete(logits, REAL)))


def is_live(log_odds: Sequence[float]) -> bool | None:
    """None if it takes a further look to tell."""
    if len(log_odds) == 1:
        return True if log_odds[0] >= SURELY_REAL else None
    return sum(log_odds) / len(log_odds) >= MIN_REAL if log_odds else None


def is_grey(picture: ImageArray) -> bool:
    return bool(np.ptp(picture[::4, ::4], axis=2).mean() < MIN_COLOUR)
