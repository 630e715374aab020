"""Fits the first stage's thresholds, on people who were held out of everything else."""

import itertools
import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edge_app.core.arrays import FloatArray, IndexArray
from edge_app.core.look import Look
from edge_app.core.matching.calibration import Calibration, ImpostorDistribution
from edge_app.core.matching.class_vectors import person_vectors, texture_similarity
from edge_app.core.matching.rates import DEFAULT_STRICTNESS, TARGET_FPIR
from eigendoor_prior.data.accessories import HIDE_LITTLE
from eigendoor_prior.data.aligned_faces import CLEAN, POOR, AlignedFace
from eigendoor_trainer.training.impostors import fit_impostors

log = logging.getLogger(__name__)

PHOTOS = (1, 2, 5, 20)  # a person is enrolled from each of these numbers, where they have that many
DRAWS = 6
MIXED = "mixed"  # of clean and poor photos
CLASS_VECTORS = 8  # of a usual household; only to choose where the tails must be exact
SLOPES = (0.45, 0.5, 0.55, 0.6)
# All sets together must meet the target when enrolled from clean photos. Harder cases may name this many times as many.
ONE_SET_TOLERANCE = 3  # any one set, such as one camera's; and enrolment from poor photos
DRESSED_TOLERANCE = 10  # every photo of every member, and every stranger, in the very same hood, cap or frames
NEAR_MISS_FPIR = 0.03  # of clean strangers in the usual set are not ruled out
MIN_PEOPLE, MIN_PAIRS = 5, 1200  # a set with fewer has no tail to speak of
MIN_COUNTED = 5


@dataclass(frozen=True)
class Case:
    """One set's class vectors of one number of photos, against that set's clean or poor looks."""

    source: str
    count: int  # of photos
    enrolled: str  # their condition
    tried: str  # the looks'
    similarities: FloatArray  # (class vectors, looks)
    texture_similarity: FloatArray  # (class vectors,)
    strangers: IndexArray  # (class vectors, looks)
    family: IndexArray

    @property
    def name(self) -> str:
        return f"{self.source}, {self.count} {self.enrolled} against {self.tried}"


def calibrate(aligned_faces: Sequence[AlignedFace], looks: Sequence[Look], seed: int) -> Calibration:
    sets: dict[str, list[tuple[AlignedFace, Look]]] = defaultdict(list)
    for aligned_face, look in zip(aligned_faces, looks, strict=True):
        if not look.quality.reject_reason:
            sets[aligned_face.photo.group or aligned_face.photo.source].append((aligned_face, look))
    sets = {name: own for name, own in sets.items() if len({s.photo.person for s, _ in own}) >= MIN_PEOPLE}
    strangers, same = zip(*map(_pairs, sets.values()), strict=True)
    # A lone photo is treated as if it came from the set whose photos of one person are the most alike.
    single_photo_similarity = max(float(np.median(own)) for own in same if own.size)
    rng = np.random.default_rng(seed)
    cases = [case for name, own in sets.items() for case in _cases(name, own, single_photo_similarity, rng)]
    offset_slope = max(SLOPES, key=lambda offset_slope: _named(cases, offset_slope))
    classes = _envelope(cases, offset_slope)
    for case in cases:
        shares = (f"{_share(case, which, offset_slope, classes):.5f}" for which in (case.family, case.strangers))
        log.info("%s: family named %s, strangers %s for each class vector", case.name, *shares)
    return Calibration(
        fit_impostors(np.concatenate(strangers)),
        classes,
        float(offset_slope),
        single_photo_similarity,
        _near_miss(cases, offset_slope),
    )


def _pairs(members: Sequence[tuple[AlignedFace, Look]]) -> tuple[FloatArray, FloatArray]:
    """Among clean looks: the similarities of different people, and the similarity in texture of the same person."""
    clean = [
        (aligned_face.photo.person, look.embedding, look.gradient_embedding)
        for aligned_face, look in members
        if aligned_face.clean
    ]
    people, vectors, gradient_embeddings = map(np.array, zip(*clean, strict=True))
    first, second = np.triu_indices(len(people), 1)
    same = people[first] == people[second]
    return (vectors @ vectors.T)[first, second][~same], (gradient_embeddings @ gradient_embeddings.T)[first, second][
        same
    ]


def _cases(
    name: str, members: Sequence[tuple[AlignedFace, Look]], single_photo_similarity: float, rng: np.random.Generator
) -> list[Case]:
    """People are enrolled from clean photos, from a mix with poor ones, and in each accessory."""
    people = np.array([aligned_face.photo.person for aligned_face, _ in members])
    photos = np.array([str(aligned_face.photo.path) for aligned_face, _ in members])
    conditions = np.array([aligned_face.condition for aligned_face, _ in members])
    vectors, cases = np.array([look.embedding for _, look in members]), []
    pools = {kind: conditions == kind for kind in (CLEAN, *HIDE_LITTLE)}  # a covered face is not matched
    for (enrolled, pool), count in itertools.product(
        (pools | {MIXED: np.isin(conditions, [CLEAN, POOR])}).items(), PHOTOS
    ):
        rows = []
        for person in np.unique(people):
            own = np.flatnonzero((people == person) & pool)
            for _ in range(min(DRAWS, math.comb(len(own), count))):
                chosen = rng.choice(own, count, replace=False)
                looks = [members[row][1] for row in chosen]
                fitted, alike = person_vectors(looks)[0], texture_similarity(looks, single_photo_similarity)
                untried = (people == person) & ~np.isin(photos, photos[chosen])
                rows += [(v, alike, people != person, untried & (k == 0)) for k, v in enumerate(fitted)]
        if len(rows) >= MIN_PEOPLE * DRAWS:
            classes, alikes, strangers, family = map(np.array, zip(*rows, strict=True))
            for kind in (CLEAN, POOR) if enrolled in (CLEAN, MIXED) else (enrolled,):
                tried = conditions == kind
                if len(rows) * tried.sum() < MIN_PAIRS:
                    continue
                similarities = classes @ vectors[tried].T
                cases.append(
                    Case(name, count, enrolled, kind, similarities, alikes, strangers[:, tried], family[:, tried])
                )
    return cases


def _normalised_scores(case: Case, offset_slope: float) -> FloatArray:
    return case.similarities - offset_slope * case.texture_similarity[:, None]


def _pools(cases: Sequence[Case]) -> Iterator[tuple[list[Case], float]]:
    """Cases whose strangers are counted together, and how many times the target they may name."""
    pools: dict[tuple[int, str, str], list[Case]] = defaultdict(list)
    for case in cases:
        if case.enrolled in (CLEAN, MIXED):
            yield [case], ONE_SET_TOLERANCE
        pools[case.count if case.enrolled in (CLEAN, MIXED) else 0, case.enrolled, case.tried].append(case)
    for (_, enrolled, _), own in pools.items():
        yield own, {CLEAN: 1, MIXED: ONE_SET_TOLERANCE}.get(enrolled, DRESSED_TOLERANCE)


def _thresholds(cases: Sequence[Case], offset_slope: float, rates: FloatArray) -> FloatArray:
    """For each rate, the fitted tail's threshold, or the counted one where that is higher and rests on a few pairs."""
    scores = np.concatenate([_normalised_scores(case, offset_slope)[case.strangers] for case in cases])
    impostors, counted = (
        fit_impostors(scores),
        np.where(rates * len(scores) >= MIN_COUNTED, np.quantile(scores, 1 - rates), -1),
    )
    return np.maximum([impostors.threshold_at(rate) for rate in rates], counted)


def _envelope(cases: Sequence[Case], offset_slope: float) -> ImpostorDistribution:
    """A tail that meets the worst case's at the default strictness, and follows the worst cases at the others."""
    rates = {name: rate / CLASS_VECTORS for name, rate in TARGET_FPIR.items()}
    needed = np.max(
        [_thresholds(own, offset_slope, times * np.array([*rates.values()])) for own, times in _pools(cases)], axis=0
    )
    worst = dict(zip(rates, needed.tolist(), strict=True))
    deviations = {name: ImpostorDistribution(0, 1).threshold_at(rate) for name, rate in rates.items()}
    std = float(np.polyfit(list(deviations.values()), list(worst.values()), 1)[0])
    return ImpostorDistribution(worst[DEFAULT_STRICTNESS] - std * deviations[DEFAULT_STRICTNESS], std)


def _share(case: Case, which: IndexArray, offset_slope: float, impostors: ImpostorDistribution) -> float:
    passed = _normalised_scores(case, offset_slope)[which] > impostors.threshold_at(
        TARGET_FPIR[DEFAULT_STRICTNESS] / CLASS_VECTORS
    )
    return float(passed.mean()) if passed.size else 0.0


def _named(cases: Sequence[Case], offset_slope: float) -> float:
    """The share of family named, with every set counting alike."""
    impostors, shares = _envelope(cases, offset_slope), defaultdict(list)
    for case in cases:
        if case.family.any():
            shares[case.source].append(_share(case, case.family, offset_slope, impostors))
    return float(np.mean([np.mean(own) for own in shares.values()]))


def _near_miss(cases: Sequence[Case], offset_slope: float) -> float:
    clean = (case for case in cases if case.enrolled == case.tried == CLEAN and case.family.any())
    rate = NEAR_MISS_FPIR / CLASS_VECTORS
    return float(
        np.median([np.quantile(_normalised_scores(case, offset_slope)[case.strangers], 1 - rate) for case in clean])
    )
