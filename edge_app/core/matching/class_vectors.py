"""From each person's looks to their class vectors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_app.core.arrays import FloatArray, IndexArray, l2_normalise
from edge_app.core.look import Look
from edge_app.core.matching.calibration import Calibration
from edge_app.core.matching.matcher import IMPOSTOR, ClassVectors
from edge_app.core.matching.rates import DEFAULT_STRICTNESS, NEGATIVE_FMR, SAME_STRANGER_FMR, TARGET_FPIR

DUPLICATE_SIMILARITY = 0.9  # photos this alike are one moment, and share one photo's weight
YAW_LOSS = 0.85  # of two photos' texture similarity, between face on and 45 degrees; measured on held-out people
ASSUMED_PAIRS = 0.25  # the weight of the assumed texture similarity, in pairs of good photos; chosen on held-out people
# A cluster of photos gets a class vector of its own, beside the person's mean, when
# it has this many and points away from that mean.
CLUSTER_PHOTOS, CLUSTER_SIMILARITY, MAX_CLUSTERS = 2, 0.87, 4
KIN_CLUSTER_PHOTOS = 3  # with the verifier: a smaller cluster names more relatives than it gains members

USUAL_CLASS_VECTORS = 6  # of a household of five
NEGATIVES_EACH = 20  # known strangers kept for each class vector, the closest first
# One lookalike is stopped by competing, and raising a threshold for them would only cost the person whom they resemble.
# Several different ones show that strangers at this door come closer than usual, and the threshold goes above the last.
LOOKALIKES, CLEARANCE_STDS = 3, 0.5


def fit_class_vectors(
    people: Sequence[Sequence[Look]], strangers: Sequence[Look], calibration: Calibration
) -> ClassVectors:
    """Every person needs a look. Known strangers compete for a match, and raise thresholds that several come near."""
    smallest = KIN_CLUSTER_PHOTOS if calibration.kin_similarity else CLUSTER_PHOTOS
    fitted = [person_vectors(looks, smallest) for looks in people]
    vectors, allowances, lengths = (np.concatenate(each) for each in zip(*fitted, strict=True))
    owners = np.repeat(np.arange(len(people)), [len(own) for own, *_ in fitted])
    textures = np.array([texture_similarity(looks, calibration.single_photo_similarity) for looks in people])
    score_offsets = calibration.offset_slope * textures[owners]
    usual = calibration.classes.threshold_at(TARGET_FPIR[DEFAULT_STRICTNESS] / USUAL_CLASS_VECTORS)
    margins = (calibration.kin_thresholds(lengths) - usual).clip(0) * bool(calibration.kin_similarity)
    fitted_classes = ClassVectors(vectors, owners, score_offsets, allowances, margins)
    if not strangers:
        return fitted_classes
    impostor_vectors = np.array([look.embedding for look in strangers])
    similarities, impostors = vectors @ impostor_vectors.T, calibration.classes
    threshold = impostors.threshold_at(TARGET_FPIR[DEFAULT_STRICTNESS] / len(vectors)) + score_offsets
    same = calibration.pairs.threshold_at(SAME_STRANGER_FMR)
    last = np.array([_last_lookalike(row, impostor_vectors, same) for row in similarities])
    wanted = last + CLEARANCE_STDS * impostors.std - threshold
    # Never past halfway to the person's own photos: beyond that, a negative class vector costs less.
    own = np.array(
        [np.mean([look.embedding @ v for look in people[o]]) for v, o in zip(vectors, owners.tolist(), strict=True)]
    )
    score_offsets = score_offsets + np.minimum(wanted, (own - threshold) / 2).clip(0)
    negatives = negatives_for(vectors, impostor_vectors, calibration)
    return replace(fitted_classes, score_offsets=score_offsets).extended(negatives)


def negatives_for(vectors: FloatArray, impostor_vectors: FloatArray, calibration: Calibration) -> ClassVectors:
    """Of the known strangers, those who come near enough to these class vectors to be worth keeping."""
    similarities = vectors @ impostor_vectors.T
    closest = np.argsort(-similarities, axis=1)[:, :NEGATIVES_EACH]
    near = np.take_along_axis(similarities, closest, 1) > calibration.pairs.threshold_at(NEGATIVE_FMR)
    return negative_class_vectors(impostor_vectors[np.unique(closest[near])])


def negative_class_vectors(embeddings: FloatArray) -> ClassVectors:
    return ClassVectors.plain(embeddings, np.full(len(embeddings), IMPOSTOR))


def _last_lookalike(similarities: FloatArray, impostor_vectors: FloatArray, same: float) -> float:
    """The similarity of the LOOKALIKES-th closest stranger, or -1 if there are fewer."""
    for _ in range(LOOKALIKES - 1):
        similarities = np.where(impostor_vectors @ impostor_vectors[similarities.argmax()] >= same, -1, similarities)
    return float(similarities.max())


def person_vectors(
    looks: Sequence[Look], smallest_cluster: int = CLUSTER_PHOTOS
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """(k, n) class vectors, the person's mean first; their allowances; and the means' lengths before normalising."""
    vectors, shares = np.array([look.embedding for look in looks]), _shares(looks)
    weights = shares * np.array([look.quality.value for look in looks], np.float32)
    mean = l2_normalise(weights @ vectors)
    distinct = (
        own
        for own in _clusters(vectors, shares, smallest_cluster)
        if l2_normalise(weights[own] @ vectors[own]) @ mean < CLUSTER_SIMILARITY
    )
    groups, allowances = [np.arange(len(looks)), *distinct], np.array([look.quality.allowance for look in looks])
    # The root mean square lets one masked photo among bare ones count for much.
    poorness = np.sqrt([np.average(allowances[own] ** 2, weights=shares[own]) for own in groups])
    means = np.array([weights[own] @ vectors[own] / weights[own].sum() for own in groups])
    return l2_normalise(means), poorness, np.linalg.norm(means, axis=1)


def texture_similarity(looks: Sequence[Look], single_photo_similarity: float) -> float:
    """How alike in texture a person's photos are, or would be if the head were held still.

    Very alike photos come from one camera and one light, which a stranger may share, so this sets the score offset.
    It starts from a lone photo's, which is also its cap, and only good pairs of photos bring it down.
    """
    gradient_embeddings = np.array([look.gradient_embedding for look in looks])
    yaws = np.array([min(look.quality.yaw, 1) for look in looks], np.float32)
    values = _shares(looks) * np.array([look.quality.value for look in looks], np.float32)
    weights = np.triu(np.outer(values, values), 1)
    kept = 1 - YAW_LOSS * np.abs(yaws[:, None] - yaws)
    seen = (weights * (gradient_embeddings @ gradient_embeddings.T)).sum() + ASSUMED_PAIRS * single_photo_similarity
    return float(np.clip(seen / ((weights * kept).sum() + ASSUMED_PAIRS), 0, single_photo_similarity))


def _shares(looks: Sequence[Look]) -> FloatArray:
    """Each photo's share of its moment."""
    vectors = np.array([look.embedding for look in looks])
    return 1 / np.count_nonzero(vectors @ vectors.T > DUPLICATE_SIMILARITY, axis=1).astype(np.float32)


def _clusters(vectors: FloatArray, shares: FloatArray, smallest: int) -> list[IndexArray]:
    """Groups of like vectors, made by halving the most varied group along its main axis."""
    groups, whole = [np.arange(len(vectors))], list[IndexArray]()
    while groups and len(groups) + len(whole) < MAX_CLUSTERS:
        members = groups.pop(0)
        centred = vectors[members] - shares[members] @ vectors[members] / shares[members].sum()
        side = centred @ np.linalg.svd(centred * np.sqrt(shares[members, None]), full_matrices=False)[2][0] > 0
        halves = [members[side], members[~side]]
        if all(len(half) >= smallest and shares[half].sum() >= 0.99 for half in halves):
            groups += halves
        else:
            whole.append(members)
    return groups + whole
