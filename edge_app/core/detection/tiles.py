"""Which parts of a pyramid's levels are searched for faces, and in what pieces."""

import bisect
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from edge_app.core.detection.finder_io import STRIDE_PX
from edge_app.core.face import Box
from edge_app.core.imaging.pyramid import Pyramid

BORDER_PX = 8  # searched beyond the picture's edge, so that a tightly cropped face is found
REGION_MARGIN_PX = 28  # of a level, around a region: moving lips must bring in the whole face
TILE_PX, TILE_OVERLAP_PX = 512, 64  # a large level is searched in tiles, to bound the runtime's memory
TILE_SIDES_PX = (32, 64, 96, 128, 192, 256, 336, 416, TILE_PX)  # few, since each new shape has to be prepared
SMALL_LEVEL_PIXELS = 32_000  # such a level and those above it cost less whole and in one run, than in parts

Edges = tuple[float, float, float, float]
"""Left, top, right and bottom."""


class Tile(NamedTuple):
    """Part of a level, and its place on a sheet."""

    level: int
    columns: tuple[int, int]
    rows: tuple[int, int]
    x: int = 0
    y: int = 0

    @property
    def right(self) -> int:
        return self.x + self.columns[1] - self.columns[0]

    @property
    def bottom(self) -> int:
        return self.y + self.rows[1] - self.rows[0]


Sheet = Sequence[Tile]
"""What goes through a graph in one run."""


def photo_sheets(pyramid: Pyramid, levels: range) -> Iterator[Sheet]:
    for level in levels:
        across, down = (_spans(-BORDER_PX, (side >> level) + BORDER_PX) for side in (pyramid.width, pyramid.height))
        yield from ([Tile(level, columns, rows)] for rows in down for columns in across)


def frame_sheets(pyramid: Pyramid, levels: range, regions: Sequence[Box]) -> Iterator[Sheet]:
    """They cover the regions, and may cover more."""
    groups: list[Edges] = [(x, y, x + width, y + height) for x, y, width, height in regions]
    for level in levels:
        scale, width, height = 2**level, pyramid.width >> level, pyramid.height >> level
        if width * height <= SMALL_LEVEL_PIXELS:
            yield _whole_levels(pyramid.width, pyramid.height, range(level, levels.stop))
            return
        groups = _merged(groups, 2 * REGION_MARGIN_PX * scale)
        for left, top, right, bottom in groups:
            across = _spans_around(left / scale, right / scale, width)
            down = _spans_around(top / scale, bottom / scale, height)
            yield from ([Tile(level, columns, rows)] for rows in down for columns in across)


@lru_cache(32)
def _whole_levels(width: int, height: int, levels: range) -> Sheet:
    """The first, with the others in a column to its right."""
    tiles: list[Tile] = []
    for level in levels:
        place = (tiles[0].right, tiles[-1].bottom if tiles[1:] else 0) if tiles else (0, 0)
        tiles.append(Tile(level, _whole_span(width >> level), _whole_span(height >> level), *place))
    return tiles


def _merged(boxes: list[Edges], margins: float) -> list[Edges]:
    """Two become one when that is less to search. `margins` is added to each side's length."""
    groups: list[Edges] = []
    while boxes:
        left, top, right, bottom = box = boxes.pop()
        area = (right - left + margins) * (bottom - top + margins)
        for other in groups:
            a, b, c, d = other
            union = (
                a if a < left else left,
                b if b < top else top,
                c if c > right else right,
                d if d > bottom else bottom,
            )
            both = (union[2] - union[0] + margins) * (union[3] - union[1] + margins)
            if both <= area + (c - a + margins) * (d - b + margins):
                groups.remove(other)
                boxes.append(union)
                break
        else:
            groups.append(box)
    return groups


def _spans_around(start: float, end: float, side: int) -> list[tuple[int, int]]:
    """Never more than a level's whole side, which is then one more length that recurs."""
    spans = _spans(int(max(start - REGION_MARGIN_PX, -BORDER_PX)), int(min(end + REGION_MARGIN_PX, side + BORDER_PX)))
    whole = _whole_span(side)
    return [whole] if whole[1] - whole[0] <= spans[0][1] - spans[0][0] else spans


def _whole_span(side: int) -> tuple[int, int]:
    return -BORDER_PX, -(-side // STRIDE_PX) * STRIDE_PX + BORDER_PX


def _spans(start: int, end: int) -> list[tuple[int, int]]:
    """Equal, overlapping spans that cover start..end."""
    count = max(1, -(-(end - start - TILE_OVERLAP_PX) // (TILE_PX - TILE_OVERLAP_PX)))
    length = TILE_SIDES_PX[bisect.bisect_left(TILE_SIDES_PX, (end - start + (count - 1) * TILE_OVERLAP_PX) / count)]
    return [(at := start + index * (length - TILE_OVERLAP_PX), at + length) for index in range(count)]
