"""Where a face is in a picture."""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property

from edge_app.core.arrays import FloatArray

Box = tuple[float, float, float, float]
"""x, y, width and height in pixels."""

DOUBTFUL_LOGIT = 8.0  # nearly every bare, clear face reaches this
PRINT_TIMES = 1.6


@dataclass(frozen=True, eq=False)
class Face:
    points: FloatArray  # (7, 2): eyes, nose and mouth corners in the template's order, then the box's two corners
    confidence: float = 0.0  # on its locator's own scale; the higher, the more like a face
    confident: bool = True  # the locator has no doubt that this is a face, and not a pattern

    @property
    def landmarks(self) -> FloatArray:
        return self.points[:5]

    @cached_property
    def box(self) -> Box:
        (left, top), (right, bottom) = self.points[5:].tolist()
        return left, top, max(right - left, 1.0), max(bottom - top, 1.0)

    @cached_property
    def centre(self) -> complex:
        """x + iy, so that a distance is abs(a - b)."""
        x, y, width, height = self.box
        return complex(x + width / 2, y + height / 2)

    @cached_property
    def size(self) -> float:
        """The geometric mean of the box's sides, which changes little as the head turns."""
        return math.sqrt(self.box[2] * self.box[3])

    @property
    def tilt(self) -> float:
        """Radians clockwise. It rests most on the line from eyes to mouth, which a turned head leaves upright."""
        eye, other_eye, _, mouth, other_mouth = (complex(x, y) for x, y in self.landmarks.tolist())
        return cmath.phase((mouth + other_mouth - eye - other_eye) * -1j + 0.8 * (other_eye - eye))

    def box_within(self, width: int, height: int) -> tuple[int, int, int, int]:
        """The box in whole pixels, cut to a picture."""
        x, y, across, down = self.box
        left, right = (min(max(round(edge), 0), width) for edge in (x, x + across))
        top, bottom = (min(max(round(edge), 0), height) for edge in (y, y + down))
        return left, top, right - left, bottom - top

    def overlaps(self, other: "Face") -> bool:
        """Too close to be two faces."""
        return abs(self.centre - other.centre) < 0.42 * max(self.size, other.size)

    def is_worn_by(self, wearer: "Face") -> bool:
        """A doubtful face, much larger than one just above it, is printed on that person's shirt."""
        if self.confidence >= DOUBTFUL_LOGIT or self.size < PRINT_TIMES * wearer.size:
            return False
        below = (self.centre - wearer.centre) / wearer.size
        return abs(below.real) < 1 and 1.5 < below.imag < 4
