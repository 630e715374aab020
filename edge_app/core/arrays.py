"""Names for the arrays that the pipeline passes around, and the one operation that all stages share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Picture: TypeAlias = NDArray[Any]
"""uint8 pixels, (height, width) grey unless a docstring says colour."""

Floats: TypeAlias = NDArray[Any]
"""Floating-point values; docstrings give the shape."""

Indices: TypeAlias = NDArray[Any]
"""Whole numbers or booleans that select from another array."""


def unit(vectors: Floats) -> Floats:
    """Scale (..., n) vectors to length 1. A zero vector stays zero."""
    return vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-20)
