"""Reads values from a model's manifest. Each function raises ValueError if the value is not plausible."""

from typing import Any

import numpy as np

from edge_app.core.arrays import FloatArray

MAX_VALUE = 10


def number(entry: dict[str, Any], key: str, least: float = -MAX_VALUE, most: float = MAX_VALUE) -> float:
    require(least <= entry[key] <= most, key)
    return float(entry[key])


def numbers(values: list[float], what: str, most: float = MAX_VALUE) -> FloatArray:
    require(type(values) is list and all(-most <= value <= most for value in values), what)
    return np.array(list(values), np.float32)


def flag(entry: dict[str, Any], key: str) -> bool:
    require(type(entry[key]) is bool, key)
    return entry[key]


def require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"wrong {what}")
