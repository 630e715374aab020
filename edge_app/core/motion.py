"""Finds what moves, on a subsampled frame, against a slow background."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edge_app.core.arrays import Floats, Picture
from edge_app.core.face import Box

CELLS = 160 * 120  # about how many values a frame is subsampled to
BACKGROUND_S = 1.5  # time constant: someone who stops has become background a few seconds later
CHANGE = 0.09  # in log brightness; several times the noise of a subsampled frame
RELIGHT_CHANGE, RELIGHT_SHARE = 0.2, 0.7  # this much change over this much of the frame is light, not a visitor
SURROUND_CELLS = 15  # change that is smooth over this distance is light too: a cloud, a lamp's cone
SMALLEST_BLOB_CELLS = 3
STIR_NOISES = 9  # times the median change, which is 6 deviations of a sensor's noise

# In logs, a change of light adds a constant. The offset keeps noise in the shadows from counting as change.
_LOG = np.log(np.arange(256) + 32, dtype=np.float32)


@dataclass(frozen=True)
class Motion:
    regions: tuple[Box, ...] = ()  # in frame pixels
    change: Floats | None = None  # subsampled; how much each cell differs from the background, light aside
    step: int = 1  # frame pixels per cell
    settled: bool = False  # the background is old enough for "no motion" to mean that a thing is still

    def mask(self) -> Picture:
        """1 in the cells that move."""
        return np.zeros((1, 1), np.uint8) if self.change is None else (self.change > CHANGE).view(np.uint8)

    def stirs(self, box: Box) -> bool:
        """Whether anything moves in a box, even as little as a head that is held still."""
        if self.change is None:
            return False
        x, y, width, height = (value / self.step for value in box)
        rows, columns = (slice(max(0, int(at)), max(0, int(at + px) + 1)) for at, px in ((y, height), (x, width)))
        most = self.change[rows, columns].max(initial=0)
        return bool(most > CHANGE or (most > CHANGE / 2 and most > STIR_NOISES * np.median(self.change[::3, ::3])))


class MotionDetector:
    def __init__(self) -> None:
        self._background: Floats = np.zeros((0, 0), np.float32)
        self._time = self._began = 0.0

    def step(self, frame: Picture, time: float) -> Motion:
        step = max(1, round(math.sqrt(frame.size / CELLS)))
        size = (max(1, frame.shape[1] // step), max(1, frame.shape[0] // step))
        small = cv2.LUT(cv2.blur(cv2.resize(frame, size), (3, 3)), _LOG)
        elapsed, self._time = time - self._time, time
        if small.shape != self._background.shape:
            self._background, self._began = small, time
            return Motion()
        change = small - self._background
        cv2.accumulateWeighted(small, self._background, 1 - math.exp(-elapsed / BACKGROUND_S))
        strength, settled = np.abs(change), time - self._began >= BACKGROUND_S
        if strength.max() < CHANGE:
            return Motion(settled=settled)
        if np.count_nonzero(strength > RELIGHT_CHANGE) > RELIGHT_SHARE * change.size:
            self._background, self._began = small, time
            return Motion()
        strength = cv2.absdiff(change, cv2.blur(change, (SURROUND_CELLS, SURROUND_CELLS)))
        return Motion(_blobs((strength > CHANGE).view(np.uint8), step), strength, step, settled)


def _blobs(mask: Picture, step: int) -> tuple[Box, ...]:
    joined = cv2.dilate(mask, np.ones((5, 5), np.uint8))
    outlines = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return tuple(
        (x * step, y * step, width * step, height * step)
        for x, y, width, height in map(cv2.boundingRect, outlines)
        if np.count_nonzero(mask[y : y + height, x : x + width]) >= SMALLEST_BLOB_CELLS
    )
