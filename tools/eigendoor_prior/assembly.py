"""Puts the trained parts together as a calibrated prior, in int8 and in float."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_app.adapters.tflite import TfliteGraph
from edge_app.conversion.layers import Layer, followed_by
from edge_app.conversion.tflite_writer import float_graph
from edge_app.core.arrays import FloatArray, l2_normalise
from edge_app.core.default_recipe import DefaultRecipe
from edge_app.core.detection.finder import FinderThresholds
from edge_app.core.embedding.descriptor import Fusion
from edge_app.core.embedding.gradients import gradients
from edge_app.core.embedding.network import builtin_features
from edge_app.core.embedding.quality import QualityLimits
from edge_app.core.imaging.pyramid import Pyramid
from edge_app.core.look import Look
from edge_app.core.matching.calibration import Calibration, ImpostorDistribution
from eigendoor_prior.data.accessories import COVER_ABOVE, COVER_BELOW
from eigendoor_prior.data.aligned_faces import AlignedFace
from eigendoor_prior.fitting import projections
from eigendoor_prior.fitting.calibration import calibrate
from eigendoor_prior.fitting.views import fit_views
from eigendoor_prior.networks.quantisation import int8_graph

log = logging.getLogger(__name__)

# Chosen on held-out people and on the held-out photos without a face.
FINDER_THRESHOLDS = FinderThresholds(face=2.0, confident=4.0)
LIMITS = QualityLimits(min_contrast=2.5, min_sharpness=0.11, min_feature_norm=0.5, min_eye_mouth_ratio=0.58)
GRADIENT_WEIGHT, COHORT_SOFTMAX_SCALE, COHORT_WEIGHT = 0.65, 35.0, 1.6
SAMPLES = 2000  # that set the projection's int8 ranges


@dataclass(frozen=True)
class Trained:
    layers: list[Layer]
    samples: FloatArray  # (n, ...) inputs, which set the int8 ranges
    output_limit: float | None = None

    def int8(self) -> bytes:
        return int8_graph(self.layers, self.samples, self.output_limit)

    def float32(self) -> bytes:
        return float_graph(self.layers, (1, *self.samples.shape[1:]))


def assemble(
    finder: Trained, network: Trained | None, aligned_faces: Sequence[AlignedFace], seed: int
) -> tuple[DefaultRecipe, DefaultRecipe]:
    """The int8 prior, and its float twin with the same thresholds."""
    described = np.array([gradients(each.crop) for each in aligned_faces])
    views = fit_views(described, aligned_faces)
    described -= views.space.mean_faces[0]
    # The first stage names no covered face, so the gradients' projection is fitted on the rest.
    rows = [
        n
        for n, each in enumerate(aligned_faces)
        if not (each.photo.held_out or each.condition in (*COVER_ABOVE, *COVER_BELOW))
    ]
    fitted = [aligned_faces[row] for row in rows]
    identity = projections.gradient_projection(described[rows], fitted)
    layer = Layer(np.vstack([views.layer.weights, identity.weights]), np.concatenate([views.layer.bias, identity.bias]))
    projection = Trained([layer], described[:: max(1, len(described) // SAMPLES)])
    fusion = Fusion(GRADIENT_WEIGHT, np.zeros((0, 0)), COHORT_SOFTMAX_SCALE, COHORT_WEIGHT)
    training = [n for n, each in enumerate(aligned_faces) if not each.photo.held_out]
    embeddings = l2_normalise(described[training] @ identity.weights.T + identity.bias)
    if network:
        graph = TfliteGraph(network.float32())
        features = np.array([builtin_features(graph, aligned_faces[row].crop) for row in training])
        head = projections.feature_projection(features, [aligned_faces[row] for row in training])
        network = Trained(followed_by(network.layers, head), network.samples)
        embeddings = fusion.join(embeddings, features @ head.weights.T + head.bias)
    cohorts = projections.fit_cohorts(embeddings, [aligned_faces[row] for row in training], seed)
    prior = DefaultRecipe(
        finder=finder.int8(),
        finder_thresholds=FINDER_THRESHOLDS,
        projection=projection.int8(),
        space=views.space,
        network=network.int8() if network else None,
        custom_network=False,
        fusion=replace(fusion, cohorts=cohorts),
        limits=LIMITS,
        first_stage_calibration=Calibration(ImpostorDistribution(0, 1), ImpostorDistribution(0, 1), 0, 0),
    )
    calibration = calibrate(*held_out_looks(prior, aligned_faces), seed)
    log.info("%d cohorts, limits of face space %s, %s", len(cohorts), views.space.max_distances, calibration)
    prior = replace(prior, first_stage_calibration=calibration)
    twin = replace(prior, finder=finder.float32(), projection=projection.float32())
    return prior, replace(twin, network=network.float32() if network else None)


def held_out_looks(recipe: DefaultRecipe, aligned_faces: Sequence[AlignedFace]) -> tuple[list[AlignedFace], list[Look]]:
    """Those that the recipe would match."""
    descriptor, faces, looks = recipe.descriptor(TfliteGraph), [], []
    for each in (each for each in aligned_faces if each.photo.held_out):
        if (look := descriptor.describe(each.face, each.crop, Pyramid(each.crop))) and not look.quality.reject_reason:
            faces.append(each)
            looks.append(look)
    return faces, looks
