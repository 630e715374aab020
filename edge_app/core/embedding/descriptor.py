"""The first stage of the default recipe: gradients checked against face space, joined with a network's features."""

from dataclasses import dataclass

import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray, l2_normalise
from edge_app.core.embedding.face_space import FaceSpace, project
from edge_app.core.embedding.network import builtin_features, custom_features
from edge_app.core.embedding.quality import QualityLimits, assess
from edge_app.core.face import Face
from edge_app.core.graph import Graph
from edge_app.core.imaging.pyramid import Pyramid
from edge_app.core.look import VIEWS, Look


@dataclass(frozen=True, eq=False)
class Fusion:
    """How the gradients and the network's features become one embedding."""

    gradient_weight: float  # of the gradients' part, where the network's has 1
    cohorts: FloatArray  # (k, n) the centroids of clusters of the prior's embeddings; may have no rows
    cohort_softmax_scale: float
    cohort_weight: float

    def join(self, gradient_embedding: FloatArray, features: FloatArray) -> FloatArray:
        """(..., n) unit vectors."""
        parts = [gradient_embedding * self.gradient_weight, l2_normalise(features)]
        return l2_normalise(np.concatenate(parts, axis=-1))

    def subtract_cohort_mean(self, embeddings: FloatArray) -> FloatArray:
        """Cohort normalisation of (..., n) embeddings: subtract a softmax-weighted mean of the nearest centroids.

        The paper subtracts one mean face. But people of one group all differ from that mean in the same way, and so
        do faces in one kind of light; they would be taken for one another.
        """
        if not len(self.cohorts):
            return embeddings
        nearness = np.exp(self.cohort_softmax_scale * np.einsum("...n,kn->...k", embeddings, self.cohorts))
        shares = nearness * (self.cohort_weight / nearness.sum(axis=-1, keepdims=True))
        return l2_normalise(embeddings - np.einsum("...k,kn->...n", shares, self.cohorts))  # see gradients.py


@dataclass(frozen=True, eq=False)
class GradientDescriptor:
    """An analyser.Descriptor."""

    projection: Graph
    space: FaceSpace
    network: Graph | None
    custom_network: bool  # it is the user's, and takes the usual five-point crop
    fusion: Fusion
    limits: QualityLimits
    verifier_limits: QualityLimits | None

    @property
    def length(self) -> int:
        """Of an embedding."""
        features = self.network.output_shape[-1] if self.network else 0
        return self.projection.output_shape[-1] - self.space.stds.size + features

    def describe(self, face: Face, crop: ImageArray, pyramid: Pyramid, quick: bool = False) -> Look | None:
        """A confident find that fits no view's face space is a face too poor to match, and a doubtful one is no face.

        With a single face space, masks and profiles lie far from it too, so there the distance alone decides.
        """
        projected = project(crop, self.projection, self.space)
        if not (projected.is_face or (face.confident and len(self.space.stds) > 1)):
            return None
        embedding, feature_norm, view = projected.embedding, 1.0, VIEWS[projected.view]
        if self.network is not None:
            if self.custom_network:
                features = custom_features(self.network, pyramid, face)
            else:
                features = builtin_features(self.network, crop, mirror=not quick)
                feature_norm = float(features @ features) ** 0.5
            embedding = self.fusion.join(embedding, features)
        quality = assess(
            face, crop, feature_norm, view if projected.is_face else None, self.limits, self.verifier_limits
        )
        return Look(face, crop, self.fusion.subtract_cohort_mean(embedding), projected.embedding, quality, view)
