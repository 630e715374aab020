"""The gradient descriptor: how much each part of a look slopes in each of eight directions."""

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray, l2_normalise
from edge_app.core.imaging.geometry import LOOK_PX

CELL_PX = 4
ORIENTATIONS = 8

_ANGLES = np.arange(ORIENTATIONS) * (2 * np.pi / ORIENTATIONS)
# (dx, dy, magnitude) -> a response that falls to zero 60 degrees from each orientation.
_TUNING = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), np.full(ORIENTATIONS, -0.5)], axis=1).astype(np.float32)
_MIRRORED = (ORIENTATIONS // 2 - np.arange(ORIENTATIONS)) % ORIENTATIONS


def _smoothing(outputs: int, inputs: int, sigma: float) -> FloatArray:
    """(outputs, inputs) Gaussian weights that blur, and shrink, one axis."""
    centres = (np.arange(outputs) + 0.5) * inputs / outputs - 0.5
    weights = np.exp(-0.5 * ((centres[:, None] - np.arange(inputs)) / sigma) ** 2)
    weights[weights < 1e-4] = 0  # denormal floats would slow every product
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


_SIDES = (LOOK_PX, LOOK_PX // 2)
_POOLING = {side: _smoothing(side // CELL_PX, side, CELL_PX / 2) for side in _SIDES}
_SURROUND = {side: _smoothing(side // CELL_PX, side // CELL_PX, 1.2) for side in _SIDES}

LENGTH = sum(ORIENTATIONS * (side // CELL_PX) ** 2 // 2 for side in _SIDES)


def gradients(look: ImageArray) -> FloatArray:
    """(64, 64) look -> (1280,) unit vector, the same for the look's mirror image."""
    full = np.sqrt(look, dtype=np.float32)
    half = cv2.resize(full, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return l2_normalise(np.concatenate([_one_scale(full), _one_scale(half)]))


def _pool_rows(planes: FloatArray, pooling: FloatArray) -> FloatArray:
    """(n, rows, columns) -> (n, pooled columns, rows). einsum is quick only along rows that lie in order."""
    pooled = np.einsum("px,cx->pc", planes.reshape(-1, planes.shape[2]), pooling)
    return pooled.reshape(len(planes), -1, len(pooling)).swapaxes(1, 2)


def _one_scale(image: FloatArray) -> FloatArray:
    side = len(image)
    slopes = np.empty((3, side, side), np.float32)
    cv2.Sobel(image, -1, 1, 0, slopes[0], ksize=1)
    cv2.Sobel(image, -1, 0, 1, slopes[1], ksize=1)
    cv2.magnitude(slopes[0], slopes[1], slopes[2])
    # A Pi's numpy may have only the reference BLAS, on which `@` takes five times the instructions of einsum.
    responses = np.maximum(np.einsum("os,sp->op", _TUNING, slopes.reshape(3, -1)), 0).reshape(ORIENTATIONS, side, side)
    pooling, surround = _POOLING[side], _SURROUND[side]
    pooled = _pool_rows(_pool_rows(responses, pooling), pooling)
    energy = surround @ pooled.sum(axis=0) @ surround.T
    values = np.sqrt(pooled / (energy + (0.1 * cv2.mean(energy)[0] + 1e-3)))
    # The average with the mirror image is symmetric, so its left half says it all.
    columns = values.shape[2] // 2
    return (values[:, :, :columns] + values[_MIRRORED, :, : columns - 1 : -1]).ravel()
