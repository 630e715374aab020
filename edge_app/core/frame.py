"""A frame, in the three forms that the pipeline may ask for. Each is made only when it is first needed."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import cv2

from edge_app.core.arrays import Picture

SMALL_CELLS = 160 * 120  # about how many values a frame is subsampled to

_QUARTER_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Frame(Protocol):
    """Its pictures must be asked for before the camera's next frame is; they can then be kept."""

    @property
    def time(self) -> float:
        """In seconds, on a clock that never goes back."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""

    @property
    def small(self) -> Picture:
        """Grey, of about small_size(), for motion."""

    @property
    def grey(self) -> Picture: ...

    @property
    def colour(self) -> Picture:
        """(height, width, 3), blue first."""


def small_size(width: int, height: int) -> tuple[int, int]:
    step = _step(width, height)
    return max(1, width // step), max(1, height // step)


def _step(width: int, height: int) -> int:
    return max(1, round(math.sqrt(width * height / SMALL_CELLS)))


@dataclass(frozen=True, eq=False)
class ColourFrame:
    colour: Picture
    time: float

    @property
    def size(self) -> tuple[int, int]:
        return self.colour.shape[1], self.colour.shape[0]

    @cached_property
    def small(self) -> Picture:
        """Two green pixels of each cell, which take a third of the time of a true resize."""
        (width, height), step = small_size(*self.size), _step(*self.size)
        if min(self.size) < step or step == 1:
            return self.grey
        first, second = (self.colour[at::step, at::step, 1][:height, :width] for at in (step // 4, step * 3 // 4))
        return cv2.addWeighted(first.copy(), 0.5, second.copy(), 0.5, 0)

    @cached_property
    def grey(self) -> Picture:
        return cv2.cvtColor(self.colour, cv2.COLOR_BGR2GRAY)


@dataclass(frozen=True, eq=False)
class TurnedFrame:
    """Another frame, turned clockwise and then flipped."""

    original: Frame
    degrees: int
    flip_horizontal: bool
    flip_vertical: bool

    @property
    def time(self) -> float:
        return self.original.time

    @property
    def size(self) -> tuple[int, int]:
        width, height = self.original.size
        return (height, width) if self.degrees % 180 else (width, height)

    @cached_property
    def small(self) -> Picture:
        return self._turned(self.original.small)

    @cached_property
    def grey(self) -> Picture:
        return self._turned(self.original.grey)

    @cached_property
    def colour(self) -> Picture:
        return self._turned(self.original.colour)

    def _turned(self, picture: Picture) -> Picture:
        if self.degrees:
            picture = cv2.rotate(picture, _QUARTER_TURNS[self.degrees])
        if self.flip_horizontal:
            picture = cv2.flip(picture, 1)
        return cv2.flip(picture, 0) if self.flip_vertical else picture
