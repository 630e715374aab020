"""Fits the linear projections in which people differ most, and the cohorts."""

from collections.abc import Sequence

import numpy as np

from edge_app.conversion.layers import Layer
from edge_app.core.arrays import FloatArray, IndexArray, l2_normalise
from eigendoor_prior.data.aligned_faces import AlignedFace

# Chosen by the share of held-out people named at a fixed share of strangers.
PRINCIPAL, GRADIENT_LENGTH, FEATURE_LENGTH = 600, 320, 192
GRADIENT_SHRINK, NETWORK_SHRINK, VERIFIER_SHRINK = 0.15, 0.8, 1.0
COHORTS = 384
COPY_WEIGHT = 0.3  # of a poor or dressed copy, where the photo itself has 1
MAX_OF_ONE_PERSON = 0.25  # of a cohort


def gradient_projection(differences: FloatArray, aligned_faces: Sequence[AlignedFace]) -> Layer:
    """From (n, 1280) gradient descriptors less a mean face. Its outputs have a deviation of at most 1."""
    weights = _weights(aligned_faces)
    mean = weights @ differences
    centred = (differences - mean).astype(np.float32)
    variances, axes = _principal_axes(centred, weights)
    reduced = axes[:PRINCIPAL] / variances[:PRINCIPAL, None] ** 0.25
    rows = _discriminant(centred @ reduced.T, aligned_faces, GRADIENT_SHRINK)[:GRADIENT_LENGTH] @ reduced
    rows /= (centred @ rows.T).std(axis=0).max()
    return Layer(rows, -rows @ mean)


def feature_projection(features: FloatArray, aligned_faces: Sequence[AlignedFace]) -> Layer:
    """For the small network's features. A clean photo's then have a length of about 1, which measures quality."""
    mean = _weights(aligned_faces) @ features
    rows = _discriminant(l2_normalise(features - mean), aligned_faces, NETWORK_SHRINK)[:FEATURE_LENGTH]
    return _with_unit_length(rows, mean, features[[each.clean for each in aligned_faces]])


def verifier_whitening(features: FloatArray, aligned_faces: Sequence[AlignedFace]) -> Layer:
    """It shrinks the directions that many faces share: those of a group, a mask or poor light."""
    mean = features.mean(axis=0)
    variances, axes = _principal_axes(l2_normalise(features - mean), np.full(len(features), 1 / len(features)))
    rows = axes.T @ (axes / np.sqrt(variances / variances.mean() + VERIFIER_SHRINK)[:, None])
    return _with_unit_length(rows, mean, features[[each.clean for each in aligned_faces]])


def _with_unit_length(rows: FloatArray, mean: FloatArray, clean: FloatArray) -> Layer:
    rows = rows / np.median(np.linalg.norm((clean - mean) @ rows.T, axis=1))
    return Layer(rows, -rows @ mean)


def fit_cohorts(embeddings: FloatArray, aligned_faces: Sequence[AlignedFace], seed: int) -> FloatArray:
    """(COHORTS, n) cluster means, by k-means on the cosine. One that is largely one person is dropped."""
    people, weights = _people(aligned_faces), _weights(aligned_faces)
    means = embeddings[np.random.default_rng(seed).choice(len(embeddings), COHORTS, replace=False, p=weights)]
    for _ in range(20):
        members = (embeddings @ l2_normalise(means).T).argmax(axis=1) == np.arange(COHORTS)[:, None]
        means = (members * weights) @ embeddings / (members @ weights + 1e-12)[:, None]
    largest_shares = [
        np.bincount(people[own], weights[own]).max() / weights[own].sum() if own.any() else 1 for own in members
    ]
    return means[np.array(largest_shares) <= MAX_OF_ONE_PERSON].astype(np.float32)


def _people(aligned_faces: Sequence[AlignedFace]) -> IndexArray:
    return np.unique([aligned_face.photo.person for aligned_face in aligned_faces], return_inverse=True)[1]


def _weights(aligned_faces: Sequence[AlignedFace]) -> FloatArray:
    """They add up to 1. Someone with many photos counts for more than someone with one, but not in proportion."""
    people = _people(aligned_faces)
    weights = np.bincount(people)[people] ** -0.5 * [
        1 if aligned_face.clean else COPY_WEIGHT for aligned_face in aligned_faces
    ]
    return weights / weights.sum()


def _principal_axes(centred: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Variances, the largest first, and their axes as rows (eq. 1 to 3)."""
    variances, axes = np.linalg.eigh(centred.T * weights.astype(centred.dtype) @ centred)
    return variances[::-1].clip(1e-12), axes.T[::-1]


def _discriminant(centred: FloatArray, aligned_faces: Sequence[AlignedFace], shrink: float) -> FloatArray:
    """Rows that whiten the within-person scatter, those in which people differ most first. `shrink` tempers that."""
    people, weights = _people(aligned_faces), _weights(aligned_faces)
    counts = np.bincount(people)
    means = np.zeros((len(counts), centred.shape[1]), np.float32)
    np.add.at(means, people, centred / counts[people, None])
    variances, axes = _principal_axes(centred - means[people], weights)
    whitening = axes / np.sqrt(variances / variances.mean() + shrink)[:, None]
    return _principal_axes(centred @ whitening.T, weights)[1] @ whitening
