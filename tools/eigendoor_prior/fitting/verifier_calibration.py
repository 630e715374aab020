"""Fits the verifier's threshold, and how far it may drop for a poorer look, on held-out people and on relatives."""

import itertools
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_app.core.arrays import FloatArray, IndexArray
from edge_app.core.default_recipe import VerifierStage
from edge_app.core.embedding.quality import QualityLimits
from edge_app.core.embedding.verifier import Allowances, with_features
from edge_app.core.look import FACE_ON, TURNED, VIEWS, Look
from edge_app.core.matching.calibration import Calibration, ImpostorDistribution
from edge_app.core.matching.class_vectors import person_vectors
from edge_app.core.matching.rates import DEFAULT_STRICTNESS, TARGET_FPIR
from eigendoor_prior.data.aligned_faces import CLEAN, AlignedFace
from eigendoor_prior.data.dataset import FAIRFACE, FIW
from eigendoor_trainer.training.impostors import fit_impostors

log = logging.getLogger(__name__)

LIMITS = QualityLimits(1.5, 0.06, 0.0, 0.0, matches_covered=True, needs_confidence=False)
PHOTOS, DRAWS = (1, 5), 3
CLASS_VECTORS = 6  # of a household of five
# The share of each kind of caller whom such a household may name.
STRANGERS_FPIR = 1e-4  # in varied photos
LOOKALIKES_FPIR = 1e-3  # of the household's own group, at its own camera, or dressed as its photos are
RELATIVES_NAMED = 0.012  # parents, children and siblings who are not enrolled
ONE_CAMERA = ("london", "yaleb")
NEAR_MISS_FPIR = 0.006  # of bare-faced strangers in varied photos are not ruled out
STRICTNESS_STD = 0.08  # spreads the three strictnesses as far apart as relatives' scores call for
FULL_NORM = 1.0
SEARCHED = np.arange(0, 0.21, 0.02), np.arange(0, 0.61, 0.1)  # allowances by view and their limit; for a short norm
MIN_PEOPLE, MIN_PAIRS, MIN_COUNTED = 15, 5000, 20
MIN_SIMILARITY = 0.05  # lower scores cannot matter, and are not kept


@dataclass(frozen=True)
class _Pairs:
    """Class vectors against looks."""

    rows: IndexArray
    columns: IndexArray
    similarities: FloatArray
    count: int  # those below MIN_SIMILARITY included


@dataclass(frozen=True)
class _Case:
    name: str
    impostors: _Pairs
    rate: float  # of those that may pass
    family: _Pairs


class _Trials:
    def __init__(self, faces: Sequence[AlignedFace], looks: Sequence[Look], norms: FloatArray, seed: int) -> None:
        self.looks, self._norms, self._rng = looks, norms, np.random.default_rng(seed)
        self.embeddings, self._views = (
            np.array([look.embedding for look in looks]),
            np.array([VIEWS.index(look.view) for look in looks]),
        )
        self.people, self.paths, self.conditions, self.sets = (
            np.array(column)
            for column in zip(
                *((f.photo.person, str(f.photo.path), f.condition, f.photo.group or f.photo.source) for f in faces),
                strict=True,
            )
        )
        self._enrolled: list[IndexArray] = []  # each class vector's looks

    def enrol(self, pool: IndexArray, count: int) -> tuple[IndexArray, FloatArray]:
        """The numbers of new class vectors, each of `count` of one person's looks in the pool, and the vectors."""
        first, rows = len(self._enrolled), np.flatnonzero(pool)
        for person in np.unique(self.people[rows]):
            own = rows[self.people[rows] == person]
            self._enrolled += [
                self._rng.choice(own, count, replace=False) for _ in range(min(DRAWS, math.comb(len(own), count)))
            ]
        vectors = [person_vectors([self.looks[row] for row in own])[0][0] for own in self._enrolled[first:]]
        return np.arange(first, len(self._enrolled)), np.array(vectors)

    def owners(self, numbers: IndexArray) -> IndexArray:
        return self.people[[self._enrolled[number][0] for number in numbers]]

    def case(
        self,
        name: str,
        enrolled: tuple[IndexArray, FloatArray],
        probes: IndexArray,
        rate: float,
        impostors: IndexArray | None = None,
    ) -> _Case:
        (numbers, vectors), columns = enrolled, np.flatnonzero(probes)
        similarities, same = vectors @ self.embeddings[columns].T, self.owners(numbers)[:, None] == self.people[columns]
        fresh = same.copy()
        for row, column in np.argwhere(same):
            fresh[row, column] = self.paths[columns[column]] not in self.paths[self._enrolled[numbers[row]]]

        def pairs(which: IndexArray) -> _Pairs:
            rows, at = np.nonzero(which & (similarities >= MIN_SIMILARITY))
            return _Pairs(numbers[rows], columns[at], similarities[rows, at], int(which.sum()))

        return _Case(name, pairs(~same if impostors is None else impostors), rate, pairs(fresh))

    def scorer(self, allowances: Allowances) -> Callable[[_Pairs], FloatArray]:
        """Gives the normalised scores that a Matcher would."""
        of_looks = allowances.of(self._views, self._norms)
        sizes = np.array(list(map(len, self._enrolled)))
        of_classes = np.sqrt(
            np.add.reduceat(of_looks[np.concatenate(self._enrolled)] ** 2, np.cumsum(sizes) - sizes) / sizes
        )
        return lambda pairs: pairs.similarities + np.maximum(of_looks[pairs.columns] - of_classes[pairs.rows], 0)


def calibrate_verifier(
    faces: Sequence[AlignedFace],
    looks: Sequence[Look],
    features: FloatArray,
    relatives: set[tuple[str, str]],
    seed: int,
) -> VerifierStage:
    """From held-out faces, their first-stage looks and their whitened features. The result has no graph."""
    norms = np.linalg.norm(features, axis=1)
    allowances = Allowances(np.zeros(len(VIEWS)), FULL_NORM, 0, 0.1)
    verified = [with_features(look, own, allowances) for look, own in zip(looks, features, strict=True)]
    trials = _Trials(faces, verified, norms, seed)
    cases = [*_stranger_cases(trials), *_relative_cases(trials, relatives)]
    for _ in range(2):  # a coordinate search
        for vary in _variations():
            allowances = max(vary(allowances), key=lambda each: _family_named(cases, trials.scorer(each)))
    score = trials.scorer(allowances)
    threshold = _threshold(cases, score)
    for case in cases:
        shares = (_share(pairs, score, threshold) for pairs in (case.family, case.impostors))
        log.info("verifier, %s: family named %.3f, others %.6f for each class vector", case.name, *shares)
    deviations = ImpostorDistribution(0, 1).threshold_at(TARGET_FPIR[DEFAULT_STRICTNESS] / CLASS_VECTORS)
    classes = ImpostorDistribution(threshold - STRICTNESS_STD * deviations, STRICTNESS_STD)
    plain = [
        case.impostors for case in cases if case.rate == STRANGERS_FPIR / CLASS_VECTORS and case.name.endswith(CLEAN)
    ]
    near_miss = float(np.mean([_quantile(pairs, score, NEAR_MISS_FPIR / CLASS_VECTORS) for pairs in plain]))
    log.info("verifier: threshold %.3f, near miss %.3f, %s", threshold, near_miss, allowances)
    return VerifierStage(b"", Calibration(_pair_distribution(trials), classes, 0.0, 0.0, near_miss), allowances, LIMITS)


def _stranger_cases(trials: _Trials) -> Iterator[_Case]:
    turned = np.array([look.view == TURNED for look in trials.looks]) & (trials.conditions == CLEAN)
    conditions = np.where(turned, TURNED, trials.conditions)
    for name in sorted(set(trials.sets) - {FIW}):
        members = trials.sets == name
        if len(set(trials.people[members])) < MIN_PEOPLE:
            continue
        one_group = name in ONE_CAMERA or trials.people[members][0].startswith(FAIRFACE)
        for enrolled, count in itertools.product(np.unique(conditions[members]), PHOTOS):
            classes = trials.enrol(members & (conditions == enrolled), count)
            for tried in np.unique(conditions[members]) if enrolled == CLEAN else [enrolled]:
                probes = members & (conditions == tried)
                rate = (LOOKALIKES_FPIR if one_group or enrolled != CLEAN else STRANGERS_FPIR) / CLASS_VECTORS
                if len(classes[0]) * probes.sum() >= MIN_PAIRS:
                    yield trials.case(f"{name}, {count} {enrolled} against {tried}", classes, probes, rate)


def _relative_cases(trials: _Trials, relatives: set[tuple[str, str]]) -> Iterator[_Case]:
    members = trials.sets == FIW
    for count in PHOTOS if members.any() else ():
        classes, people = trials.enrol(members, count), trials.people[members]
        of_person = {person: np.isin(people, [b for a, b in relatives if a == person]) for person in set(people)}
        related = np.array([of_person[owner] for owner in trials.owners(classes[0])])
        yield trials.case(f"relatives, {count}", classes, members, RELATIVES_NAMED, related)


def _variations() -> Iterator[Callable[[Allowances], list[Allowances]]]:
    """Each gives the allowances with one of their numbers changed. A face seen face on gets none for its view."""
    for view in range(len(VIEWS)):
        if VIEWS[view] != FACE_ON:
            chosen = np.arange(len(VIEWS)) == view
            yield lambda old, chosen=chosen: [
                replace(old, by_view=np.where(chosen, v, old.by_view)) for v in SEARCHED[0]
            ]  # type: ignore[misc]
    yield lambda old: [replace(old, limit=float(value)) for value in SEARCHED[0]]
    yield lambda old: [replace(old, per_norm=float(value)) for value in SEARCHED[1]]


def _quantile(pairs: _Pairs, score: Callable[[_Pairs], FloatArray], rate: float) -> float:
    """The score that this share of the pairs reach. Where too few do to count, the tail is extrapolated."""
    scores = -np.sort(-score(pairs))
    if rate * pairs.count >= MIN_COUNTED:
        return float(scores[min(int(rate * pairs.count), len(scores) - 1)])
    ranks = (
        np.geomspace(MIN_COUNTED, max(min(len(scores) - 1, pairs.count / 100), 2 * MIN_COUNTED), 8)
        .astype(int)
        .clip(max=len(scores) - 1)
    )
    unit = ImpostorDistribution(0, 1)
    std, mean = np.polyfit([unit.threshold_at(rank / pairs.count) for rank in ranks], scores[ranks], 1)
    return float(mean + std * unit.threshold_at(rate))


def _threshold(cases: Sequence[_Case], score: Callable[[_Pairs], FloatArray]) -> float:
    return max(_quantile(case.impostors, score, case.rate) for case in cases)


def _share(pairs: _Pairs, score: Callable[[_Pairs], FloatArray], threshold: float) -> float:
    return np.count_nonzero(score(pairs) >= threshold) / max(pairs.count, 1)


def _family_named(cases: Sequence[_Case], score: Callable[[_Pairs], FloatArray]) -> float:
    threshold = _threshold(cases, score)
    return float(np.mean([_share(case.family, score, threshold) for case in cases if case.family.count]))


def _pair_distribution(trials: _Trials) -> ImpostorDistribution:
    """Of clean looks at different people within each set."""
    found = []
    for name in set(trials.sets) - {FIW}:
        rows = np.flatnonzero((trials.sets == name) & (trials.conditions == CLEAN))
        different = np.triu(trials.people[rows, None] != trials.people[rows], 1)
        found.append((trials.embeddings[rows] @ trials.embeddings[rows].T)[different])
    return fit_impostors(np.concatenate(found))
