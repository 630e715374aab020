"""From each person's looks to their class vectors."""

from collections.abc import Sequence

import numpy as np

from edge_app.core.arrays import Floats, Indices, unit
from edge_app.core.calibration import Calibration
from edge_app.core.household import NOBODY, Classes
from edge_app.core.looks import Look
from edge_app.core.strictness import DEFAULT_STRICTNESS, STRANGER_RATES

TWIN_SIMILARITY = 0.9  # photos this alike are one moment, and share one photo's weight
# The paper's characteristic views: a group of photos gets a class vector of its own, beside the person's mean, when
# it has this many and points away from that mean.
VIEW_PHOTOS, VIEW_SIMILARITY, MOST_VIEWS = 2, 0.87, 4

RIVAL_RATE, RIVALS_EACH = 0.05, 20  # a known stranger is kept if only this share of strangers come as close
CLEARANCE_SPREADS = 0.5  # a threshold is raised this far above the closest known stranger


def fit_classes(people: Sequence[Sequence[Look]], strangers: Sequence[Look], calibration: Calibration) -> Classes:
    """Every person needs a look. Known strangers raise the thresholds that they come near, and compete for a match."""
    fitted = [person_vectors(looks, calibration.lone_likeness) for looks in people]
    vectors = np.concatenate([own for own, _ in fitted])
    owners = np.repeat(np.arange(len(people)), [len(own) for own, _ in fitted])
    likeness = np.array([likeness for _, likeness in fitted], np.float32)[owners]
    handicaps = calibration.slope * likeness
    if not strangers:
        return Classes(vectors, owners, handicaps)
    outsiders = np.array([look.embedding for look in strangers])
    similarities, tail = vectors @ outsiders.T, calibration.classes
    threshold = tail.similarity(STRANGER_RATES[DEFAULT_STRICTNESS] / len(vectors)) + handicaps
    wanted = similarities.max(axis=1) + CLEARANCE_SPREADS * tail.spread - threshold
    # Never past halfway to the person's own photos: beyond that, competing as a rival does the job at less cost.
    handicaps = handicaps + np.minimum(wanted, (np.sqrt(likeness.clip(0)) - threshold) / 2).clip(0)
    closest = np.argsort(-similarities, axis=1)[:, :RIVALS_EACH]
    rivals = np.unique(closest[np.take_along_axis(similarities, closest, 1) > calibration.pairs.similarity(RIVAL_RATE)])
    return Classes(
        np.concatenate([vectors, outsiders[rivals]]),
        np.concatenate([owners, np.full(len(rivals), NOBODY)]),
        np.concatenate([handicaps, np.zeros(len(rivals))]).astype(np.float32),
    )


def person_vectors(looks: Sequence[Look], lone_likeness: float) -> tuple[Floats, float]:
    """(k, n) class vectors, the person's mean first, and how alike the person's photos are.

    Very alike photos come from one camera and one light, which a stranger may share, so likeness sets a handicap.
    A burst says no more than a lone photo does, so it is capped at a lone photo's.
    """
    vectors = np.array([look.embedding for look in looks])
    similarities = vectors @ vectors.T
    shares = 1 / np.count_nonzero(similarities > TWIN_SIMILARITY, axis=1).astype(np.float32)
    weights = shares * np.array([look.quality.value for look in looks], np.float32)
    weighted = weights[:, None] * vectors
    mean = unit(weighted.sum(axis=0))
    views = [unit(weighted[members].sum(axis=0)) for members in _views(vectors, shares)]
    likeness = lone_likeness
    if len(looks) > 1:
        same = weights @ weights
        likeness = min(likeness, float((weights @ similarities @ weights - same) / (weights.sum() ** 2 - same)))
    return np.array([mean, *(view for view in views if view @ mean < VIEW_SIMILARITY)]), likeness


def _views(vectors: Floats, shares: Floats) -> list[Indices]:
    """Groups of like vectors, made by halving the most varied group along its main axis."""
    groups, whole = [np.arange(len(vectors))], []
    while groups and len(groups) + len(whole) < MOST_VIEWS:
        members = groups.pop(0)
        centred = vectors[members] - shares[members] @ vectors[members] / shares[members].sum()
        side = centred @ np.linalg.svd(centred * np.sqrt(shares[members, None]), full_matrices=False)[2][0] > 0
        halves = [members[side], members[~side]]
        if all(len(half) >= VIEW_PHOTOS and shares[half].sum() >= 0.99 for half in halves):
            groups += halves
        else:
            whole.append(members)
    return groups + whole
