"""Finds what moves, on a subsampled frame, against a slow background."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.face import Box
from edge_app.core.frame import Frame

Zone = tuple[float, float, float, float]
"""Left, top, right and bottom, in per cent of the frame."""

BACKGROUND_S = 1.5  # time constant: someone who stops has become background a few seconds later
CHANGE = 0.09  # in log brightness; several times the noise of a subsampled frame
RELIGHT_CHANGE, RELIGHT_SHARE = 0.2, 0.7  # this much change over this much of the frame is light, not a visitor
SURROUND_PX = 15  # change that is smooth over this distance is light too: a cloud, a lamp's cone
MIN_BLOB_PIXELS = 3
MIN_ACTIVITY_PX = 16  # the height of a blob, which includes 4 from joining its parts

# Where leaves or traffic move for much of the time, motion is searched less often; anything new is searched at once.
PERSISTENT_S, PERSISTENT_SHARE = 4.0, 0.1  # a time constant, and the share of it that a pixel has been moving
NOVEL_PIXELS = 30  # moving, and not persistent: half of the smallest face that can be named at 640x480
PERSISTENT_SEARCH_S = 0.75  # every second step, at the pace that the pipeline then keeps

_NEAR = np.ones((5, 5), np.uint8)
# In logs, a change of light adds a constant. The offset keeps noise in the shadows from counting as change.
LOG_LEVELS = np.log(np.arange(256) + 32, dtype=np.float32)


@dataclass(frozen=True)
class Motion:
    regions: tuple[Box, ...] = ()  # worth searching now, in frame pixels
    change: FloatArray | None = None  # subsampled; how much each pixel differs from the background, light aside
    scale: float = 1  # frame pixels to one subsampled pixel
    warmed_up: bool = False  # the background is old enough for "no motion" to mean that a thing is still
    ignored: tuple[Box, ...] = ()  # the zones, in frame pixels
    persistent: bool = False  # all that moves is what usually does
    large_only: bool = False  # the smallest faces, which cost the most to search for, are not looked for this time
    thorough: bool = True  # even what is hardly like a face is given a closer look

    def ignores(self, point: complex) -> bool:
        return any(
            0 <= point.real - x <= width and 0 <= point.imag - y <= height for x, y, width, height in self.ignored
        )

    def moves(self, box: Box) -> bool:
        """Whether any pixel of a box does. Where that is not known, it may."""
        if self.change is None:
            return True
        x, y, width, height = (edge / self.scale for edge in box)
        inside = self.change[max(int(y), 0) : max(int(y + height) + 1, 0), max(int(x), 0) : max(int(x + width) + 1, 0)]
        return bool(inside.size) and cv2.minMaxLoc(inside)[1] > CHANGE

    def mask(self) -> ImageArray:
        """1 in the pixels that move."""
        return np.zeros((1, 1), np.uint8) if self.change is None else (self.change > CHANGE).view(np.uint8)

    @property
    def is_activity(self) -> bool:
        """Whether something of a visitor's size moves where things seldom do. A clock's digits are too small."""
        tallest = max((height for *_, height in self.regions), default=0)
        return not self.persistent and tallest >= MIN_ACTIVITY_PX * self.scale


class MotionDetector:
    def __init__(self, ignore: Sequence[Zone] = ()) -> None:
        self._ignore = ignore
        self._background: FloatArray = np.zeros((0, 0), np.float32)
        self._persistence = self._background
        self._time = self._began = self._searched = self._last_motion = 0.0

    def step(self, frame: Frame, alert: bool = False) -> Motion:
        """With `alert`, somebody is about, and all motion is worth searching."""
        small, time = cv2.LUT(cv2.blur(frame.small, (3, 3)), LOG_LEVELS), frame.time
        elapsed, self._time = time - self._time, time
        if small.shape != self._background.shape:
            return self._restart(small)
        ignored, warmed_up = tuple(_box(zone, *frame.size) for zone in self._ignore), time - self._began >= BACKGROUND_S
        change = small - self._background if cv2.norm(small, self._background, cv2.NORM_INF) >= CHANGE else None
        cv2.accumulateWeighted(small, self._background, 1 - math.exp(-elapsed / BACKGROUND_S))
        if change is None:
            return Motion(warmed_up=warmed_up, ignored=ignored)
        if _is_relit(change):
            return self._restart(small)
        strength = cv2.absdiff(change, cv2.blur(change, (SURROUND_PX, SURROUND_PX)))
        scale = frame.size[0] / small.shape[1]
        for x, y, width, height in ignored:
            strength[
                int(y / scale) : math.ceil((y + height) / scale), int(x / scale) : math.ceil((x + width) / scale)
            ] = 0
        mask = (strength > CHANGE).view(np.uint8)
        joined, moving_pixels = cv2.dilate(mask, _NEAR), cv2.countNonZero(mask)
        persistent, regions = not (self._is_novel(mask, joined, moving_pixels, elapsed) or alert), tuple[Box, ...]()
        if not persistent or time - self._searched >= PERSISTENT_SEARCH_S:
            self._searched, regions = time, _blobs(mask, joined, scale)
        return Motion(regions, strength, scale, warmed_up, ignored, persistent)

    def _is_novel(self, mask: ImageArray, joined: ImageArray, moving_pixels: int, elapsed: float) -> bool:
        """Whether enough of this motion, or most of it, is where there has been little of late."""
        kept = math.exp(-(self._time - self._last_motion) / PERSISTENT_S)
        novel = np.count_nonzero(mask.view(bool) & (self._persistence < PERSISTENT_SHARE / max(kept, 1e-9)))
        cv2.addWeighted(
            self._persistence, kept, joined, min(elapsed, 1) / PERSISTENT_S, 0, self._persistence, cv2.CV_32F
        )
        self._last_motion = self._time
        return bool(novel >= min(NOVEL_PIXELS, moving_pixels / 2))

    def _restart(self, small: FloatArray) -> Motion:
        self._background, self._persistence = small, np.zeros_like(small)
        self._began = self._last_motion = self._time
        return Motion()


def _is_relit(change: FloatArray) -> bool:
    least = RELIGHT_SHARE * change.size
    could_be = cv2.norm(change, cv2.NORM_L1) > RELIGHT_CHANGE * least  # which is quicker to tell
    return could_be and bool(np.count_nonzero(np.abs(change) > RELIGHT_CHANGE) > least)


def _box(zone: Zone, width: int, height: int) -> Box:
    left, top, right, bottom = (edge / 100 for edge in zone)
    return left * width, top * height, (right - left) * width, (bottom - top) * height


def _blobs(mask: ImageArray, joined: ImageArray, scale: float) -> tuple[Box, ...]:
    outlines = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return tuple(
        (x * scale, y * scale, width * scale, height * scale)
        for x, y, width, height in map(cv2.boundingRect, outlines)
        if max(width, height) > 2 * len(_NEAR)
        or np.count_nonzero(mask[y : y + height, x : x + width]) >= MIN_BLOB_PIXELS
    )
