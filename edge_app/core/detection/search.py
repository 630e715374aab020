"""Runs the finder's or the proposer's graph over sheets of tiles, for places that may hold a face."""

import heapq
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.detection import finder_io
from edge_app.core.detection.tiles import Sheet, Tile
from edge_app.core.face import Face
from edge_app.core.graph import Graph
from edge_app.core.imaging.pyramid import Pyramid

MAX_CANDIDATES = 200  # on one sheet; bounds the work on a picture of a crowd or of noise

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_SCORE = itemgetter(0)  # of a peak


class Search:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._levels, self._takes_cells = graph.encode(finder_io.INPUT_LEVELS), graph.input_shape[-1] > 1

    def run(self, picture: ImageArray) -> FloatArray:
        """(rows, columns, values of an anchor)."""
        encoded = cv2.LUT(picture, self._levels)
        return self._graph.run(finder_io.in_cells(encoded) if self._takes_cells else encoded[..., None])

    def candidates(self, pyramid: Pyramid, sheets: Iterable[Sheet], least_logit: float) -> Iterator[Face]:
        """The likeliest first."""
        least, peaks = least_logit / finder_io.LOGIT_UNIT, list[tuple[Any, ...]]()
        for sheet in sheets:
            output = self.run(_picture(pyramid, sheet))
            scores = output[..., 0].copy()
            if cv2.minMaxLoc(scores)[1] > least:
                places = ((scores > least) & (scores == cv2.dilate(scores, _NEIGHBOURS))).nonzero()
                found = zip(scores[places].tolist(), *(axis.tolist() for axis in places), strict=True)
                peaks += [(*peak, output, sheet) for peak in heapq.nlargest(MAX_CANDIDATES, found, _SCORE)]
        for _, row, column, output, sheet in sorted(peaks, key=_SCORE, reverse=True):
            x, y = (finder_io.ORIGIN_PX + finder_io.STRIDE_PX * anchor for anchor in (column, row))
            for tile in sheet:
                if tile.x <= x < tile.right and tile.y <= y < tile.bottom:
                    yield _face(output[row, column], tile, x, y)


def _picture(pyramid: Pyramid, sheet: Sheet) -> ImageArray:
    picture = np.zeros((max(tile.bottom for tile in sheet), max(tile.right for tile in sheet)), np.uint8)
    for tile in sheet:
        (left, right), (top, bottom) = tile.columns, tile.rows
        above, before = max(-top, 0), max(-left, 0)
        inside = pyramid.level(tile.level)[top + above : bottom, left + before : right]
        below, after = bottom - top - above - inside.shape[0], right - left - before - inside.shape[1]
        place = picture[tile.y : tile.bottom, tile.x : tile.right]
        cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_REPLICATE, place)
    return picture


def _face(anchor: FloatArray, tile: Tile, x: int, y: int) -> Face:
    """From the values of the anchor at that place on a sheet."""
    scale = 2**tile.level
    centre = [(at + 0.5) * scale - 0.5 for at in (x - tile.x + tile.columns[0], y - tile.y + tile.rows[0])]
    points = anchor[1:].reshape(-1, 2) * (finder_io.POINT_UNITS_PX * scale) + centre
    return Face(points, float(anchor[0]) * finder_io.LOGIT_UNIT, False)
