"""The 1991 recipe's face space: eigenfaces of pixels, from the household's own photos. Equations are the paper's."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray, l2_normalise
from edge_app.core.embedding.quality import assess
from edge_app.core.face import Face
from edge_app.core.graph import Graph
from edge_app.core.imaging.geometry import LOOK_PX, TEMPLATE, estimate_transform
from edge_app.core.imaging.pyramid import Pyramid
from edge_app.core.look import Look

WINDOW_PX = 32
WINDOW_LENGTH = WINDOW_PX**2
# The window's size and shading were chosen by the share of the training sets' faces that were found and named.
WINDOW_LOOKS = 1.35  # a window's side, in looks: from the hair to below the chin
SPREAD_WINDOWS = 0.3  # the Gaussian's deviation, in windows
SHADING_PX, SURROUND_PX = 3.0, 7  # the blur that gives a pixel's local brightness, and how far it reaches
MIN_WINDOW_CONTRAST = 1.5  # grey levels; a blank wall has no shape to normalise

# Eq. 8 alone named under half as many at the same share of strangers: few eigenfaces project a stranger near anyone.
CLASS_SHARE = 0.5  # of the distance within face space that counts, beside the distance from it

_LEVELS = 16 * np.sqrt(np.arange(256, dtype=np.float32))  # gives shadows as much contrast as highlights
MIDDLE = (WINDOW_PX - 1) / 2
_AXIS = np.exp(-0.5 * ((np.arange(WINDOW_PX) - MIDDLE) / (SPREAD_WINDOWS * WINDOW_PX)) ** 2)
GAUSSIAN = np.outer(_AXIS, _AXIS).astype(np.float32)  # "Eliminating the Background"
PIXEL_WEIGHTS = GAUSSIAN**2 / (GAUSSIAN**2).sum()  # each pixel's part in a window's brightness and contrast
# A face's landmarks and box in a window.
WINDOW_POINTS = (np.vstack([TEMPLATE, [[5.5, -5], [57.5, 67]]]) - [31.5, 30]) * WINDOW_PX / (
    WINDOW_LOOKS * LOOK_PX
) + MIDDLE


def without_shading(pyramid: Pyramid, matrix: FloatArray, width: int, height: int) -> FloatArray:
    """As Pyramid.crop, less each pixel's local brightness. Otherwise any edge of dark hair lies close to face space."""
    more = 2 * SURROUND_PX
    crop = _LEVELS[pyramid.crop(matrix + np.array([0, 0, SURROUND_PX]), width + more, height + more)]
    crop -= cv2.GaussianBlur(crop, (more + 1, more + 1), SHADING_PX)
    return crop[SURROUND_PX:-SURROUND_PX, SURROUND_PX:-SURROUND_PX]


def window_of(pyramid: Pyramid, face: Face) -> FloatArray:
    return without_shading(pyramid, estimate_transform(face.landmarks, WINDOW_POINTS[:5]), WINDOW_PX, WINDOW_PX)


def normalised(windows: ImageArray) -> FloatArray:
    """(..., 32, 32) windows -> Gamma, (..., 1024): less their brightness, under the Gaussian, of length 1."""
    values = windows.reshape(*windows.shape[:-2], WINDOW_LENGTH).astype(np.float32)
    return l2_normalise((values - (values @ PIXEL_WEIGHTS.ravel())[..., None]) * GAUSSIAN.ravel())


@dataclass(frozen=True, eq=False)
class PixelSpace:
    mean_face: FloatArray  # (1024,) Psi
    eigenfaces: FloatArray  # (count, 1024) orthonormal rows, u
    max_distance: float  # further from face space than this is not a face
    requested_count: int  # the number of eigenfaces asked for, which few photos may not give

    def weights(self, faces: FloatArray) -> FloatArray:
        """Eq. 7: (..., 1024) -> the pattern vector Omega, (..., count)."""
        return (faces - self.mean_face) @ self.eigenfaces.T

    def reconstruction(self, faces: FloatArray) -> FloatArray:
        """The nearest point of face space, as a picture's vector again: Psi + Phi_f."""
        return self.mean_face + self.weights(faces) @ self.eigenfaces

    def distance(self, faces: FloatArray) -> FloatArray:
        """Eq. 9: the distance from face space, epsilon."""
        return np.linalg.norm(faces - self.reconstruction(faces), axis=-1)


@dataclass(frozen=True, eq=False)
class Projection:
    """What the network of Figures 11 and 12 gives for one face."""

    weights: FloatArray  # (eigenfaces,) Omega
    reconstruction: FloatArray  # (1024,) Phi_f
    distance: float  # from face space, eq. 9
    class_distances: FloatArray  # (classes,) within face space, eq. 8

    def combined_distance(self) -> FloatArray:
        """(classes,) How far the face is from each class: a name needs it to be near both face space and the class."""
        return np.hypot(self.distance, CLASS_SHARE * self.class_distances)


@dataclass(frozen=True, eq=False)
class PixelDescriptor:
    """An analyser.Descriptor. An embedding is Gamma itself, which the graph projects once looks are pooled."""

    network: Graph
    space: PixelSpace

    def describe(self, face: Face, crop: ImageArray, pyramid: Pyramid, quick: bool = False) -> Look | None:
        face_vector = normalised(window_of(pyramid, face))
        return Look(face, crop, face_vector, face_vector, assess(face, crop))

    def read(self, face_vector: FloatArray) -> Projection:
        output, count = (
            self.network.run(self.network.encode(face_vector - self.space.mean_face)),
            len(self.space.eigenfaces),
        )
        distances = np.sqrt(np.maximum(output[count + WINDOW_LENGTH :], 0))
        return Projection(output[:count], output[count : count + WINDOW_LENGTH], float(distances[0]), distances[1:])

    def similarities(self, face_vector: FloatArray) -> FloatArray:
        """To each class, for a Matcher."""
        return -self.read(face_vector).combined_distance()


def eigenfaces(faces: FloatArray, count: int) -> tuple[FloatArray, FloatArray]:
    """The mean and at most `count` eigenfaces of (M, N) faces, by way of an M x M matrix and not an N x N one."""
    mean = faces.mean(axis=0)
    differences = (faces - mean).astype(np.float64)  # Phi, the columns of A
    values, vectors = np.linalg.eigh(differences @ differences.T)  # eq. 4 and 5: L = A'A
    kept = np.flatnonzero(values > 1e-8 * max(values[-1], 1))[::-1][:count]
    return mean, l2_normalise(vectors[:, kept].T @ differences).astype(np.float32)  # eq. 6
