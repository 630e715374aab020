"""Fits a face space for each kind of view, and the rule that tells the views apart by their distances."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn import functional

from edge_app.conversion.layers import Layer
from edge_app.core.arrays import FloatArray, IndexArray
from edge_app.core.embedding.face_space import FaceSpace, view_features
from edge_app.core.embedding.quality import pose
from edge_app.core.face import Face
from edge_app.core.look import COVERED_ABOVE, COVERED_BELOW, FACE_ON, LOOKING_DOWN, TURNED, VIEWS
from eigendoor_prior.data.accessories import COVER_ABOVE, COVER_BELOW
from eigendoor_prior.data.aligned_faces import AlignedFace

EIGENFACES = 64  # of each view
TURNED_RATIO = 0.66  # quality.pose's ratio, below which a head counts as turned: about 45 degrees
DOWN_SHARE = 0.04  # of faces count as looking down: those whose nose lies furthest from the eyes towards the mouth
FACES_KEPT = 0.999  # of each view's held-out faces lie within its limit
COVERED_BIAS = 0.7  # in log odds: a covered face that passes for bare does more harm than the other way round
NO_VIEW = -1


@dataclass(frozen=True)
class Views:
    space: FaceSpace
    layer: Layer  # the gradients less the first mean face -> each view's weights over their stds


def fit_views(gradients: FloatArray, aligned_faces: Sequence[AlignedFace]) -> Views:
    """From (n, 1280) gradient descriptors. Held-out people set the limits."""
    labels, noses = np.array(list(map(_label, aligned_faces))), np.array([_nose(each.face) for each in aligned_faces])
    level = labels == VIEWS.index(FACE_ON)
    labels[level & (noses > np.quantile(noses[level], 1 - DOWN_SHARE))] = VIEWS.index(LOOKING_DOWN)
    held_out = np.array([each.photo.held_out for each in aligned_faces])
    views, features = _fit(gradients, np.where(held_out, NO_VIEW, labels))
    # The photos hold real sunglasses and masks, which are labelled bare. The first fit finds them.
    found, covered = (features @ views.space.view_rule.T).argmax(axis=1), VIEWS.index(COVERED_ABOVE)
    labels[(labels < covered) & (found >= covered)] = NO_VIEW
    views, features = _fit(gradients, np.where(held_out, NO_VIEW, labels))
    limits = [
        np.quantile(features[_of_view(np.where(held_out, labels, NO_VIEW), view), view], FACES_KEPT) ** 0.5
        for view in range(len(VIEWS))
    ]
    rule = views.space.view_rule.copy()
    rule[covered:, -1] += COVERED_BIAS
    return replace(views, space=replace(views.space, max_distances=np.array(limits, np.float32), view_rule=rule))


def _label(aligned: AlignedFace) -> int:
    if aligned.condition in (*COVER_ABOVE, *COVER_BELOW):
        return VIEWS.index(COVERED_ABOVE if aligned.condition in COVER_ABOVE else COVERED_BELOW)
    if aligned.condition == "hand":  # it may cover much or little
        return NO_VIEW
    return VIEWS.index(TURNED if pose(aligned.face)[1] < TURNED_RATIO else FACE_ON)


def _nose(face: Face) -> float:
    """0 level with the eyes, and 1 with the mouth."""
    eye, other_eye, nose, mouth, other_mouth = (complex(x, y) for x, y in face.landmarks.tolist())
    return ((2 * nose - eye - other_eye) / (mouth + other_mouth - eye - other_eye)).real


def _of_view(labels: IndexArray, view: int) -> IndexArray:
    """Which faces stand for a view: its own, or all where a small set of photos has too few of those."""
    return labels == view if np.count_nonzero(labels == view) > EIGENFACES else labels != NO_VIEW


def _fit(gradients: FloatArray, labels: IndexArray) -> tuple[Views, FloatArray]:
    """Also returns every face's view_features."""
    means = np.array([gradients[_of_view(labels, view)].mean(axis=0) for view in range(len(VIEWS))])
    variances, axes = zip(
        *(np.linalg.eigh(np.cov(gradients[_of_view(labels, view)].T)) for view in range(len(VIEWS))), strict=True
    )
    stds = np.sqrt(np.array(variances)[:, : -EIGENFACES - 1 : -1].clip(1e-8)).astype(np.float32)  # eq. 1 to 3
    rows = (np.array(axes)[:, :, : -EIGENFACES - 1 : -1].swapaxes(1, 2) / stds[..., None]).astype(np.float32)
    layer = Layer(
        np.concatenate(rows), np.concatenate([own @ (means[0] - mean) for own, mean in zip(rows, means, strict=True)])
    )
    weights = ((gradients - means[0]) @ layer.weights.T + layer.bias).reshape(len(gradients), *stds.shape)
    features = np.array([view_features(each - means, own, stds) for each, own in zip(gradients, weights, strict=True)])
    rule = _logistic_regression(features[labels != NO_VIEW], labels[labels != NO_VIEW])
    return Views(FaceSpace(means, stds, np.full(len(VIEWS), np.inf), rule), layer), features


def _logistic_regression(features: FloatArray, labels: IndexArray) -> FloatArray:
    """(classes, features) weights. The last feature is 1."""
    varying = features[:, :-1]
    values, axes = np.linalg.eigh(np.cov(varying.T))
    whitening = np.eye(features.shape[1])  # the distances are strongly correlated, which would slow the search
    whitening[:-1, :-1] = (axes / np.sqrt(values.clip(1e-12))).T
    whitening[:-1, -1] = -whitening[:-1, :-1] @ varying.mean(axis=0)
    x, y = torch.from_numpy(features @ whitening.T), torch.from_numpy(labels)
    weights = torch.zeros(len(VIEWS), x.shape[1], dtype=x.dtype, requires_grad=True)
    search = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        search.zero_grad()
        value = functional.cross_entropy(x @ weights.T, y) + 1e-5 * weights.square().sum()
        torch.autograd.backward(value)
        return value

    search.step(loss)  # type: ignore[no-untyped-call]
    return (weights.detach().numpy() @ whitening).astype(np.float32)
