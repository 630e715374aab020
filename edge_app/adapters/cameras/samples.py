"""Tells motion from noise in samples: the wrong pictures of H.264 packets that were decoded out of turn."""

import math

import av
import cv2
import numpy as np
from av.sidedata.motionvectors import MotionVectors
from av.sidedata.sidedata import SideDataContainer

from edge_app.adapters.cameras.decoding import plane_array
from edge_app.core.arrays import FloatArray
from edge_app.core.detection.motion import CHANGE, LOG_LEVELS
from edge_app.core.frame import small_size

# A sample is measured in two ways: how much some rows of its small picture change, and how far its motion vectors
# agree. Before a plain wall only the latter shows someone who glides, since moving a plain wall changes nothing.
CHANGED_ROWS = 9  # 36 px of 480, which is more than a clock's digits
# Away from the top and bottom, where clocks are, the eyes of the smallest face are enough. So few rows are noisier.
FEW_ROWS, FEW_ROWS_WEIGHT, CLOCK_SHARE = 3, 0.65, 0.15
CELL_ROWS, PATCH_CELLS = 30, 5  # vectors are averaged over squares of 80 px of 480: a small head and its shoulders
# Each may be so many times what is usual in this stream, but within these bounds. In a noisy stream the usual values
# are 0.03 and 0.25, and a caller's 0.1 or more and about 1. With more noise than the upper bounds, all is decoded.
NOISE_FACTORS, MIN_LIMITS, MAX_LIMITS = (2.0, 3.0), (0.03, 0.4), (CHANGE, 0.7)
SMOOTHING = 0.1  # of the running means, for each new value


class Samples:
    def __init__(self) -> None:
        self._levels: FloatArray = np.zeros(0, np.float32)  # of the latest one
        self._noise = [most / times for most, times in zip(MAX_LIMITS, NOISE_FACTORS, strict=True)]

    def begin(self, keyframe: av.VideoFrame) -> None:
        self._levels = _levels_of(keyframe)

    def times_limits(self, sample: av.VideoFrame) -> list[float]:
        """By its rows and by its vectors. Infinite if there is no telling."""
        if (levels := _levels_of(sample)).shape != self._levels.shape:
            return [math.inf, math.inf]
        by_row, self._levels = cv2.blur(cv2.absdiff(levels, self._levels), (3, 3)).max(axis=1), levels
        rows, edge = by_row.tolist(), int(CLOCK_SHARE * len(by_row))
        anywhere, inside = sorted(rows)[-CHANGED_ROWS:][0], sorted(rows[edge : len(rows) - edge])[-FEW_ROWS:][0]
        return self._learn(max(anywhere, FEW_ROWS_WEIGHT * inside), _agreement(sample))

    def note_empty(self) -> None:
        """In place of a packet that holds nothing."""
        self._learn(0, 0)

    def _learn(self, *changes: float) -> list[float]:
        times = []
        for way, change in enumerate(changes):
            limit = min(max(NOISE_FACTORS[way] * self._noise[way], MIN_LIMITS[way]), MAX_LIMITS[way])
            self._noise[way] += SMOOTHING * (min(change, limit) - self._noise[way])
            times.append(change / limit)
        return times


def _agreement(picture: av.VideoFrame) -> float:
    """The longest mean motion vector of any patch. Each counts for at most a pixel each way, so noise cancels out."""
    # picture.side_data makes a cycle, which would keep the picture's memory until the collector runs.
    data = SideDataContainer(picture).get("MOTION_VECTORS")  # type: ignore[call-arg]
    if not isinstance(data, MotionVectors):  # every block was coded afresh
        return math.inf
    blocks, cell = data.to_ndarray(), 16 * max(1, round(picture.height / CELL_ROWS / 16))  # whole macroblocks
    blocks = blocks.take(np.flatnonzero(blocks["motion_x"] | blocks["motion_y"]))
    rows, columns = -(-picture.height // cell), -(-picture.width // cell)
    cells = (blocks["dst_y"] // cell).astype(int) * columns + blocks["dst_x"] // cell
    shares = blocks["w"] / cell**2 * blocks["h"]
    vectors = ((blocks[axis] / blocks["motion_scale"]).clip(-1, 1) for axis in ("motion_x", "motion_y"))
    sums = [np.bincount(cells, each * shares, rows * columns) for each in vectors]
    grid = np.stack(sums, axis=1)[: rows * columns].reshape(rows, columns, 2).astype(float)
    return float(np.abs(cv2.blur(grid, (PATCH_CELLS,) * 2, borderType=cv2.BORDER_CONSTANT).view(complex)).max())


def _levels_of(picture: av.VideoFrame) -> FloatArray:
    """Each is the mean of a whole cell, which has far less noise than a frame's `small`."""
    grey, size = plane_array(picture.planes[0]), small_size(picture.width, picture.height)
    while len(grey) >= 2 * size[1]:  # halving is several times faster than any other ratio
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.LUT(cv2.resize(grey, size), LOG_LEVELS)
