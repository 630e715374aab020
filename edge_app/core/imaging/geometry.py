"""Similarity transforms, and the template that every look is warped to."""

import numpy as np

from edge_app.core.arrays import FloatArray

LOOK_PX = 64

# Eyes, nose and mouth corners in a look, left and right as the image shows them. The crop runs from
# forehead to chin and leaves out most hair and background, which strangers at one camera share.
TEMPLATE = np.array([[19.7, 23.5], [43.3, 23.5], [31.5, 36.9], [21.8, 50.6], [41.2, 50.6]], np.float32)


def estimate_transform(source: FloatArray, target: FloatArray) -> FloatArray:
    """The (2, 3) turn, scale and shift that best takes (n, 2) source points to target points."""
    a, b = ([complex(x, y) for x, y in points.tolist()] for points in (source, target))  # for five, faster than numpy
    a_mean, b_mean, product, norm = sum(a) / len(a), sum(b) / len(b), 0j, 0.0
    for point, goal in zip(a, b, strict=True):
        product, norm = product + (point - a_mean).conjugate() * goal, norm + abs(point - a_mean) ** 2
    scale_rotation = product / max(norm, 1e-9)
    return as_matrix(scale_rotation, b_mean - scale_rotation * a_mean)


def as_matrix(scale_rotation: complex, shift: complex) -> FloatArray:
    """The (2, 3) matrix of z -> turn * z + shift, where z = x + iy."""
    return np.array(
        [
            [scale_rotation.real, -scale_rotation.imag, shift.real],
            [scale_rotation.imag, scale_rotation.real, shift.imag],
        ]
    )


def move(points: FloatArray, matrix: FloatArray) -> FloatArray:
    """Apply a (2, 3) transform to (..., 2) points."""
    return points @ matrix[:, :2].T + matrix[:, 2]
