"""Eigenfaces of gradients: a face space for each kind of view, as in the paper's "Multiple Views"."""

from dataclasses import dataclass

import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray, l2_normalise
from edge_app.core.embedding.gradients import gradients
from edge_app.core.graph import Graph


@dataclass(frozen=True, eq=False)
class FaceSpace:
    """A model of format 1 has one view, which stands for them all."""

    mean_faces: FloatArray  # (views, 1280) the paper's Psi
    stds: FloatArray  # (views, eigenfaces) the graph gives each eigenface's weight divided by this, to suit int8
    max_distances: FloatArray  # (views,) the paper's theta-epsilon
    view_rule: FloatArray  # (views, 2 * views + 1) each view's score, from view_features()


@dataclass(frozen=True, eq=False)
class Projected:
    distances: FloatArray  # (views,) from each face space
    view: int  # an index of VIEWS: the one that those distances point to
    is_face: bool  # it lies close enough to some face space
    embedding: FloatArray  # unit length: the directions in which people differ most


def project(crop: ImageArray, graph: Graph, space: FaceSpace) -> Projected:
    """The graph takes the gradients less the first mean face. It gives each view's weights, then the embedding."""
    differences = gradients(crop) - space.mean_faces  # Phi, for each view
    output = graph.run(graph.encode(differences[0]))  # eq. 7
    features = view_features(differences, output[: space.stds.size].reshape(space.stds.shape), space.stds)
    distances = np.sqrt(features[: len(differences)])
    is_face = bool((distances <= space.max_distances).any())
    return Projected(
        distances, int((space.view_rule @ features).argmax()), is_face, l2_normalise(output[space.stds.size :])
    )


def view_features(differences: FloatArray, weights: FloatArray, stds: FloatArray) -> FloatArray:
    """The squared distance from each face space, then the squared Mahalanobis distance within each, then 1.

    From (views, 1280) differences and (views, eigenfaces) weights over their stds. The eigenfaces are orthonormal, so
    eq. 9 needs no reconstruction (eq. 11).
    """
    squares = weights * weights
    outside = np.einsum("ij,ij->i", differences, differences) - np.einsum("ij,ij->i", squares, stds * stds)
    return np.concatenate([np.maximum(outside, 0), squares.sum(axis=1), [1]])
