"""A frame, in the forms that the pipeline may ask for. Each is made only when it is first needed."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Protocol

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray

SMALL_PIXELS = 160 * 120  # about how many values a frame is subsampled to

BT_601, BT_709 = (0.299, 0.114), (0.2126, 0.0722)  # the shares of red and of blue in luma
VIDEO_BLACK, VIDEO_LUMA_GAIN, VIDEO_CHROMA_GAIN = 16, 255 / 219, 255 / 224  # video's range is 16 to 235, or to 240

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
    def small(self) -> ImageArray:
        """Grey, of about small_size(), for motion."""

    @property
    def grey(self) -> ImageArray: ...

    @property
    def colour(self) -> ImageArray:
        """(height, width, 3), blue first."""

    def colour_region(self, left: int, top: int, right: int, bottom: int) -> ImageArray:
        """colour[top:bottom, left:right], at the cost of that part alone. It must lie in the frame and not be empty."""


def small_size(width: int, height: int) -> tuple[int, int]:
    scale = _scale(width, height)
    return max(1, width // scale), max(1, height // scale)


def _scale(width: int, height: int) -> int:
    return max(1, round(math.sqrt(width * height / SMALL_PIXELS)))


def _subsampled(plane: ImageArray) -> ImageArray | None:
    """Two pixels of each cell, which take a third of the time of a true resize. None if the plane is small already."""
    size = plane.shape[1], plane.shape[0]
    (width, height), scale = small_size(*size), _scale(*size)
    if min(size) < scale or scale == 1:
        return None
    first, second = (plane[at::scale, at::scale][:height, :width] for at in (scale // 4, scale * 3 // 4))
    return cv2.addWeighted(first.copy(), 0.5, second.copy(), 0.5, 0)


@dataclass(frozen=True, eq=False)
class ColourFrame:
    colour: ImageArray
    time: float

    @property
    def size(self) -> tuple[int, int]:
        return self.colour.shape[1], self.colour.shape[0]

    @cached_property
    def small(self) -> ImageArray:
        green = _subsampled(self.colour[..., 1])
        return self.grey if green is None else green

    @cached_property
    def grey(self) -> ImageArray:
        return cv2.cvtColor(self.colour, cv2.COLOR_BGR2GRAY)

    def colour_region(self, left: int, top: int, right: int, bottom: int) -> ImageArray:
        return self.colour[top:bottom, left:right]


@dataclass(frozen=True, eq=False)
class YuvFrame:
    """As a decoder or a Pi's image processor gives it. The luma plane is the grey picture."""

    luma: ImageArray
    blue: ImageArray  # the two chroma planes, which may have fewer rows and columns
    red: ImageArray
    time: float
    full_range: bool = True
    shares: tuple[float, float] = BT_601

    @property
    def size(self) -> tuple[int, int]:
        return self.luma.shape[1], self.luma.shape[0]

    @cached_property
    def small(self) -> ImageArray:
        luma = _subsampled(self.luma)
        return self.grey if luma is None else self._in_full_range(luma)

    @cached_property
    def grey(self) -> ImageArray:
        return self._in_full_range(self.luma)

    @cached_property
    def colour(self) -> ImageArray:
        return self.colour_region(0, 0, *self.size)

    def colour_region(self, left: int, top: int, right: int, bottom: int) -> ImageArray:
        down, across = (-(-whole // part) for whole, part in zip(self.luma.shape, self.blue.shape, strict=True))
        planes = [self.luma[top:bottom, left:right]]
        for plane in (self.blue, self.red):
            part = plane[top // down : -(-bottom // down), left // across : -(-right // across)]
            grown = cv2.resize(part, None, fx=across, fy=down, interpolation=cv2.INTER_NEAREST)
            planes.append(grown[top % down :, left % across :][: bottom - top, : right - left])
        return cv2.transform(cv2.merge(planes), _to_colour(self.full_range, self.shares))

    def _in_full_range(self, luma: ImageArray) -> ImageArray:
        if self.full_range:
            return luma
        return cv2.addWeighted(luma, VIDEO_LUMA_GAIN, luma, 0, -VIDEO_BLACK * VIDEO_LUMA_GAIN)


@cache
def _to_colour(full_range: bool, shares: tuple[float, float]) -> FloatArray:
    """The (3, 4) matrix from luma, blue and red chroma and 1, to blue, green and red."""
    red, blue = shares
    luma = np.array([blue, 1 - red - blue, red])
    to_planes = np.array([luma, ([1, 0, 0] - luma) / (2 - 2 * blue), ([0, 0, 1] - luma) / (2 - 2 * red)])
    gains = [1, 1, 1] if full_range else [VIDEO_LUMA_GAIN, VIDEO_CHROMA_GAIN, VIDEO_CHROMA_GAIN]
    matrix = np.linalg.inv(to_planes) * gains
    return np.column_stack([matrix, -matrix @ [0 if full_range else VIDEO_BLACK, 128, 128]])


@dataclass(frozen=True, eq=False)
class RetimedFrame:
    """Another frame's pictures, at a later time."""

    original: Frame
    time: float

    @property
    def size(self) -> tuple[int, int]:
        return self.original.size

    @property
    def small(self) -> ImageArray:
        return self.original.small

    @property
    def grey(self) -> ImageArray:
        return self.original.grey

    @property
    def colour(self) -> ImageArray:
        return self.original.colour

    def colour_region(self, left: int, top: int, right: int, bottom: int) -> ImageArray:
        return self.original.colour_region(left, top, right, bottom)


def bare(frame: Frame) -> Frame:
    """A copy for keeping, without the pictures made of it, and out of a decoder's pool, which never shrinks."""
    if isinstance(frame, RetimedFrame | StretchedFrame | RotatedFrame):
        return replace(frame, original=bare(frame.original))
    if isinstance(frame, YuvFrame):
        return replace(frame, luma=frame.luma.copy(), blue=frame.blue.copy(), red=frame.red.copy())
    return frame


def with_aspect(frame: Frame, aspect: float) -> Frame:
    """The frame at this ratio of width to height. One side is stretched and neither shrunk, so no detail is lost."""
    frame = frame.original if isinstance(frame, StretchedFrame) else frame
    width, height = frame.size
    if abs(aspect * height / width - 1) < 0.01:
        return frame
    wide, tall = (2 * round(side / 2) for side in (aspect * height, width / aspect))
    return StretchedFrame(frame, (wide, height) if aspect * height > width else (width, tall))


@dataclass(frozen=True, eq=False)
class StretchedFrame:
    """Another frame, whose pixels are not square, in its true shape."""

    original: Frame
    size: tuple[int, int]

    @property
    def time(self) -> float:
        return self.original.time

    @cached_property
    def small(self) -> ImageArray:
        across, down = (new / old for new, old in zip(self.size, self.original.size, strict=True))
        return cv2.resize(self.original.small, None, fx=across, fy=down)

    @cached_property
    def grey(self) -> ImageArray:
        return cv2.resize(self.original.grey, self.size)

    @cached_property
    def colour(self) -> ImageArray:
        return cv2.resize(self.original.colour, self.size)

    def colour_region(self, left: int, top: int, right: int, bottom: int) -> ImageArray:
        scale = np.divide(self.original.size, self.size)
        first, last = (np.add(corner, 0.5) * scale - 0.5 for corner in ((left, top), (right - 1, bottom - 1)))
        start, end = np.maximum(first, 0).astype(int), np.minimum(last.astype(int) + 2, self.original.size)
        return cv2.warpAffine(
            self.original.colour_region(*start.tolist(), *end.tolist()),
            np.column_stack([np.diag(scale), first - start]),
            (right - left, bottom - top),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )


@dataclass(frozen=True, eq=False)
class RotatedFrame:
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
    def small(self) -> ImageArray:
        return self._turned(self.original.small)

    @cached_property
    def grey(self) -> ImageArray:
        return self._turned(self.original.grey)

    @cached_property
    def colour(self) -> ImageArray:
        return self._turned(self.original.colour)

    def colour_region(self, left: int, top: int, right: int, bottom: int) -> ImageArray:
        width, height = self.size
        if self.flip_horizontal:
            left, right = width - right, width - left
        if self.flip_vertical:
            top, bottom = height - bottom, height - top
        for _ in range(self.degrees // 90):  # a quarter turn back
            left, top, right, bottom, width, height = top, width - right, bottom, width - left, height, width
        return self._turned(self.original.colour_region(left, top, right, bottom))

    def _turned(self, picture: ImageArray) -> ImageArray:
        if self.degrees:
            picture = cv2.rotate(picture, _QUARTER_TURNS[self.degrees])
        if self.flip_horizontal:
            picture = cv2.flip(picture, 1)
        return cv2.flip(picture, 0) if self.flip_vertical else picture
