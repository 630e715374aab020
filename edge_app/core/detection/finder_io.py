"""What goes into the finder's and the proposer's graphs, and what comes out. Training reads it here too."""

import numpy as np

from edge_app.core.arrays import ImageArray

# Grey level -> graph input. The square root gives shadows as much contrast as highlights.
INPUT_LEVELS = (2 * np.sqrt(np.arange(256) / 255) - 1).astype(np.float32)

# The graph gives one anchor for every STRIDE_PX pixels; anchor i is centred on pixel STRIDE_PX * i + ORIGIN_PX.
STRIDE_PX = 8
ORIGIN_PX = 7

# An anchor holds a face logit, then seven (x, y) points relative to its centre: five landmarks and the box's two
# corners. All share one int8 scale, so each is divided by a unit that brings it within OUTPUT_LIMIT.
POINTS = 7
MIRRORED = [1, 0, 2, 4, 3, 5, 6]  # each landmark's place in a mirror image
LOGIT_UNIT = 4.0
POINT_UNITS_PX = np.array([12, 12, 12, 12, 12, 20, 20], np.float32)[:, None]
OUTPUT_LIMIT = 2.25

# A face's size is the geometric mean of its box's sides. The range overlaps the next level of a pyramid of halves.
MIN_DETECT_PX = 19
MAX_DETECT_PX = 54

# Landmarks are refined on a crop of CROP_PX in which the face is CROP_FACE_PX in size.
CROP_PX = 64
CROP_FACE_PX = 40

# The proposer takes each square of CELL_PX as one pixel of 16 channels, since a layer of one channel runs slowly.
CELL_PX = 4


def in_cells(picture: ImageArray) -> ImageArray:
    """(..., height, width) bytes -> (..., height / 4, width / 4, 16). A cell's row is moved as one 32-bit value."""
    *batch, height, width = picture.shape
    rows = picture.view(np.int32).reshape(*batch, height // CELL_PX, CELL_PX, width // CELL_PX)
    return rows.swapaxes(-1, -2).copy().view(picture.dtype)
