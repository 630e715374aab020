"""Names for the arrays that the pipeline passes around, and the operations that several stages share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

ImageArray: TypeAlias = NDArray[Any]
"""uint8 pixels, (height, width) grey unless a docstring says colour."""

FloatArray: TypeAlias = NDArray[Any]
"""Floating-point values; docstrings give the shape."""

IndexArray: TypeAlias = NDArray[Any]
"""Whole numbers or booleans that select from another array."""


def l2_normalise(vectors: FloatArray) -> FloatArray:
    """Scale (..., n) vectors to length 1. A zero vector stays zero."""
    if vectors.ndim == 1:  # as at every step of a visit, where the general form takes three times as long
        return vectors * (float(vectors.dot(vectors)) + 1e-20) ** -0.5
    return vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-20)


def quantise_int8(vectors: FloatArray) -> IndexArray:
    """(..., n) vectors as they are stored: each keeps its direction, with its largest part at 127."""
    return np.rint(vectors * 127 / np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-9)).astype(np.int8)
