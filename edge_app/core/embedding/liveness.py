"""Whether a face is in front of the camera, or is a print or on a screen."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge_app.core.arrays import ImageArray
from edge_app.core.frame import Frame
from edge_app.core.graph import Graph

REAL = 1  # of the network's three classes; the others are two kinds of copy
# Log odds of "real". One look above the first settles it; otherwise the mean of two must reach the second, which lies
# between the lowest real faces and the highest prints of the training data.
SURELY_REAL, MIN_REAL = 0.0, -4.0
# Grey levels off the line that a frame's colours lie nearest to. Colour footage has 7 or more, and tinted grey copies
# of it mostly have 1 to 5, from compression.
MIN_COLOUR = 5.0
CLIPPED_LEVEL = 235  # a tint bends where one channel is full


class Liveness:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._levels = graph, graph.encode(np.arange(256.0))

    def log_odds(self, surroundings: ImageArray) -> float:
        """From a crops.surroundings_crop."""
        logits = self._graph.run(cv2.LUT(surroundings, self._levels))
        return float(logits[REAL] - np.logaddexp.reduce(np.delete(logits, REAL)))


def is_live(log_odds: Sequence[float]) -> bool | None:
    """None if it takes a further look to tell."""
    if len(log_odds) == 1:
        return True if log_odds[0] >= SURELY_REAL else None
    return sum(log_odds) / len(log_odds) >= MIN_REAL if log_odds else None


def is_monochrome(frame: Frame) -> bool:
    """Grey, or of one tint. In such a frame the network cannot tell a real face from a print."""
    width, height = frame.size
    rows = (frame.colour_region(0, y, width, y + 1) for y in range(height // 16, height, max(1, height // 8)))
    sample = np.concatenate([row[0, :: max(1, width // 64)] for row in rows])
    pixels = sample[sample.max(axis=1) < CLIPPED_LEVEL].astype(np.float32)
    pixels -= pixels.sum(axis=0) / max(len(pixels), 1)
    return bool(np.linalg.eigvalsh(pixels.T @ pixels)[1] <= MIN_COLOUR**2 * len(pixels))
