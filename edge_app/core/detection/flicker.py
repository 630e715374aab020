"""Passes over the dark frames of a lamp that is lit only in some of them, as some infrared cameras' are."""

import math

import cv2

from edge_app.core.frame import Frame

DARKER = 0.8  # times the brightness of the last frame that was used
SKIP_S = 0.15  # after this, the light has really gone down
DIM_LEVEL, PROBE_S = (
    64,
    1.0,
)  # in a dim scene, the very next frame is tried this often, since every second one may be lit


class Flicker:
    def __init__(self) -> None:
        self._level, self._dark_since, self._probed = 0.0, math.inf, -math.inf
        self.wants_next_frame = False

    def is_dark(self, frame: Frame) -> bool:
        level = cv2.mean(frame.small)[0]
        if level < DARKER * self._level:
            self._dark_since = min(self._dark_since, frame.time)
            if frame.time - self._dark_since < SKIP_S:
                self.wants_next_frame = True
                return True
        self._level, self._dark_since = level, math.inf
        self.wants_next_frame = level < DIM_LEVEL and frame.time - self._probed >= PROBE_S
        if self.wants_next_frame:
            self._probed = frame.time
        return False
