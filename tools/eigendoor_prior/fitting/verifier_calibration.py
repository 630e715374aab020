"""Fits the verifier's threshold for strangers, its margin for relatives, and the allowance for a poor look."""

import itertools
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_app.core.arrays import FloatArray, IndexArray
from edge_app.core.default_recipe import VerifierStage
from edge_app.core.embedding.quality import QualityLimits
from edge_app.core.embedding.verifier import Allowances, is_dim, with_features
from edge_app.core.look import FACE_ON, TURNED, VIEWS, Look
from edge_app.core.matching.calibration import Calibration, ImpostorDistribution
from edge_app.core.matching.class_vectors import USUAL_CLASS_VECTORS, person_vectors
from edge_app.core.matching.matcher import above_threshold, relief
from edge_app.core.matching.rates import DEFAULT_STRICTNESS, TARGET_FPIR
from eigendoor_prior.data.aligned_faces import CLEAN, AlignedFace
from eigendoor_prior.data.dataset import FAIRFACE, FIW
from eigendoor_trainer.training.impostors import fit_impostors

log = logging.getLogger(__name__)

LIMITS = QualityLimits(1.5, 0.06, 0.0, 0.0, matches_covered=True, needs_confidence=False)
PHOTOS, DRAWS = (1, 5), 3
# The share of each kind of caller whom a household of five may name.
STRANGERS_FPIR = 1e-4  # in varied photos, however poor or covered, with no help from the margin
LOOKALIKES_FPIR = 1e-3  # of the household's own group, at its own camera, or as poorly seen as its photos are
RELATIVES_NAMED = (0.009, 0.0067)  # parents, children and siblings who are not enrolled; for each number of PHOTOS
NEAR_MISS_FPIR = 0.01  # of bare-faced strangers in varied photos are not ruled out
ONE_CAMERA = ("london", "yaleb")
STRICTNESS_STD = 0.08  # spreads the three strictnesses as far apart as relatives' scores call for
FULL_NORM, MAX_ALLOWANCE, MAX_PENALTY = 0.95, 0.25, 1.2
REPEATED_SIMILARITY = 0.5  # FairFace has no identities, and two of its clean photos that are this alike show one person
MIN_PEOPLE, MIN_PAIRS, MIN_COUNTED = 15, 5000, 20
MIN_SIMILARITY = 0.1  # impostors' lower scores cannot matter, and are not kept


@dataclass(frozen=True)
class _Pairs:
    """Class vectors against looks, with a value for each pair that is kept."""

    similarities: FloatArray
    looks: IndexArray
    class_allowances: FloatArray
    lengths: FloatArray  # of the class's mean
    count: int


@dataclass(frozen=True)
class _Case:
    name: str
    plain: bool  # varied photos, of which the enrolled ones are clean
    impostors: _Pairs
    family: _Pairs


class _Trials:
    def __init__(self, faces: Sequence[AlignedFace], looks: Sequence[Look], seed: int) -> None:
        self.looks, self._rng = looks, np.random.default_rng(seed)
        self.embeddings = np.array([look.embedding for look in looks])
        self.allowances = np.array([look.quality.allowance for look in looks])
        self.people = np.array([face.photo.person for face in faces])
        self.paths = np.unique([str(face.photo.path) for face in faces], return_inverse=True)[1]
        self.conditions = np.array([face.condition for face in faces])
        self.sets = np.array([face.photo.group or face.photo.source for face in faces])
        unnamed = np.flatnonzero([face.clean and face.photo.source == FAIRFACE for face in faces])
        for first, second in np.argwhere(self.embeddings[unnamed] @ self.embeddings[unnamed].T > REPEATED_SIMILARITY):
            self.people[self.people == self.people[unnamed[second]]] = self.people[unnamed[first]]

    def draw(self, pool: IndexArray, count: int) -> IndexArray:
        """(classes, count): the looks that each class is made of, which are one person's in the pool."""
        rows = np.flatnonzero(pool)
        owns = (rows[self.people[rows] == person] for person in np.unique(self.people[rows]))
        draws = [
            self._rng.choice(own, count, replace=False)
            for own in owns
            for _ in range(min(DRAWS, math.comb(len(own), count)))
        ]
        return np.array(draws, int).reshape(-1, count)

    def pairs(self, drawn: IndexArray, probes: IndexArray, impostors: IndexArray | None = None) -> list[_Pairs]:
        """Impostors, who by default are everybody else, and then the people's own other photos."""
        fitted = ([values[0] for values in person_vectors([self.looks[row] for row in own])] for own in drawn)
        (vectors, allowances, lengths), columns = map(np.array, zip(*fitted, strict=True)), np.flatnonzero(probes)
        similarities, same = vectors @ self.embeddings[columns].T, self.people[drawn[:, :1]] == self.people[columns]
        fresh = same & (self.paths[drawn, None] != self.paths[columns]).all(axis=1)
        impostors = ~same if impostors is None else impostors
        kept = (np.nonzero(impostors & (similarities >= MIN_SIMILARITY)), impostors), (np.nonzero(fresh), fresh)
        return [
            _Pairs(similarities[rows, at], columns[at], allowances[rows], lengths[rows], int(which.sum()))
            for (rows, at), which in kept
        ]


def calibrate_verifier(
    faces: Sequence[AlignedFace],
    looks: Sequence[Look],
    features: FloatArray,
    relatives: set[tuple[str, str]],
    seed: int,
) -> VerifierStage:
    """From held-out faces, their first-stage looks and their whitened features. The result has no graph."""

    def trials_with(allowances: Allowances) -> _Trials:
        verified = [with_features(look, own, allowances) for look, own in zip(looks, features, strict=True)]
        return _Trials(faces, verified, seed)

    # Relatives set the threshold for good photos, and their scores fall in a poor look as members' own do.
    trials = trials_with(Allowances(np.zeros(len(VIEWS)), FULL_NORM, 0, 0))
    *by_view, dim, per_norm = (
        _losses(trials, np.linalg.norm(features, axis=1)) * _kin_similarities(trials, relatives)[0]
    )
    allowances = Allowances(np.array(by_view), FULL_NORM, float(per_norm), MAX_ALLOWANCE, float(dim))
    trials = trials_with(allowances)
    cases, kin = list(_stranger_cases(trials)), _kin_similarities(trials, relatives)
    plain = [case for case in cases if case.plain]
    threshold = float(np.quantile([_quantile(case.impostors, STRANGERS_FPIR) for case in plain], 0.9))
    near_miss = float(np.mean([_quantile(c.impostors, NEAR_MISS_FPIR) for c in plain if c.name.endswith(CLEAN)]))
    deviations = ImpostorDistribution(0, 1).threshold_at(TARGET_FPIR[DEFAULT_STRICTNESS] / USUAL_CLASS_VECTORS)
    classes = ImpostorDistribution(threshold - STRICTNESS_STD * deviations, STRICTNESS_STD)
    calibration = Calibration(_pair_distribution(trials), classes, 0.0, 0.0, near_miss, kin[0], kin[1])

    def scores(pairs: _Pairs, penalty: float) -> FloatArray:
        own, margins = trials.allowances[pairs.looks], calibration.kin_thresholds(pairs.lengths) - threshold
        return pairs.similarities - above_threshold(margins, own, pairs.class_allowances, penalty)

    def worst(penalty: float) -> float:
        return max(_quantile(case.impostors, LOOKALIKES_FPIR, scores(case.impostors, penalty)) for case in cases)

    penalty = next((float(each) for each in np.arange(0, MAX_PENALTY, 0.1) if worst(each) <= threshold), MAX_PENALTY)
    for case in cases:
        shares = (
            (scores(own, penalty) >= threshold).sum() / max(own.count, 1) for own in (case.family, case.impostors)
        )
        log.info("verifier, %s: family named %.3f, strangers %.6f for each class vector", case.name, *shares)
    calibration = replace(calibration, shared_allowance_penalty=penalty)
    log.info("verifier: threshold %.3f, lookalikes %.3f, %s, %s", threshold, worst(penalty), calibration, allowances)
    return VerifierStage(b"", calibration, allowances, LIMITS)


def _losses(trials: _Trials, norms: FloatArray) -> FloatArray:
    """The share of their similarity to a clean photo that people lose: by view, when dim, or for each unit of norm."""
    varied, views = trials.sets != FIW, np.array([VIEWS.index(look.view) for look in trials.looks])
    good = (trials.conditions == CLEAN) & (views == VIEWS.index(FACE_ON)) & np.isin(trials.sets, ("lfw", "cfp"))
    family = trials.pairs(trials.draw(good, 1), varied)[1]
    views, shortfalls = views[family.looks], (FULL_NORM - norms[family.looks]).clip(0)
    level = family.similarities[good[family.looks]].mean()
    losses = 1 - family.similarities / level
    by_view = [0 if name == FACE_ON else losses[views == view].mean() for view, name in enumerate(VIEWS)]
    dim = np.array([is_dim(look) for look in trials.looks])[family.looks]
    return np.array([*by_view, losses[dim].mean(), losses @ shortfalls / (shortfalls @ shortfalls)]).clip(0)


def _kin_similarities(trials: _Trials, relatives: set[tuple[str, str]]) -> list[float]:
    """For each number of PHOTOS, the mean similarity to them that few relatives reach. Without relatives, zeros."""
    members, found = trials.sets == FIW, []
    people = trials.people[members]
    of_person = {person: np.isin(people, [b for a, b in relatives if a == person]) for person in set(people)}
    for count, named in zip(PHOTOS, RELATIVES_NAMED, strict=True) if members.any() else ():
        drawn = trials.draw(members, count)
        kin = trials.pairs(drawn, members, np.array([of_person[owner] for owner in trials.people[drawn[:, 0]]]))[0]
        as_if_good = (kin.similarities + relief(trials.allowances[kin.looks])) * kin.lengths
        found.append(_quantile(kin, named * USUAL_CLASS_VECTORS, as_if_good))  # one member is their relative
    return found or [0.0] * len(PHOTOS)


def _stranger_cases(trials: _Trials) -> Iterator[_Case]:
    turned = np.array([look.view == TURNED for look in trials.looks]) & (trials.conditions == CLEAN)
    conditions = np.where(turned, TURNED, trials.conditions)
    for name in sorted(set(trials.sets) - {FIW}):
        members = trials.sets == name
        if len(set(trials.people[members])) < MIN_PEOPLE:
            continue
        one_group = name in ONE_CAMERA or trials.people[members][0].startswith(FAIRFACE)
        for enrolled, count in itertools.product(np.unique(conditions[members]), PHOTOS):
            drawn = trials.draw(members & (conditions == enrolled), count)
            for tried in np.unique(conditions[members]) if enrolled == CLEAN else [enrolled]:
                probes, plain = members & (conditions == tried), enrolled == CLEAN and not one_group
                if len(drawn) * probes.sum() >= MIN_PAIRS:
                    yield _Case(f"{name}, {count} {enrolled} against {tried}", plain, *trials.pairs(drawn, probes))


def _quantile(pairs: _Pairs, fpir: float, scores: FloatArray | None = None) -> float:
    """The score at which a usual household names this share. Where too few pairs reach it, the tail is extrapolated."""
    rate, ranked = fpir / USUAL_CLASS_VECTORS, -np.sort(-(pairs.similarities if scores is None else scores))
    if rate * pairs.count >= MIN_COUNTED:
        return float(ranked[min(int(rate * pairs.count), len(ranked) - 1)])
    ranks = np.geomspace(MIN_COUNTED, max(pairs.count / 100, 5 * MIN_COUNTED), 8).astype(int).clip(max=len(ranked) - 1)
    unit = ImpostorDistribution(0, 1)
    std, mean = np.polyfit([unit.threshold_at(rank / pairs.count) for rank in ranks], ranked[ranks], 1)
    return float(mean + std * unit.threshold_at(rate))


def _pair_distribution(trials: _Trials) -> ImpostorDistribution:
    """Of clean looks at different people within each set."""
    found = []
    for name in set(trials.sets) - {FIW}:
        rows = np.flatnonzero((trials.sets == name) & (trials.conditions == CLEAN))
        different = np.triu(trials.people[rows, None] != trials.people[rows], 1)
        found.append((trials.embeddings[rows] @ trials.embeddings[rows].T)[different])
    return fit_impostors(np.concatenate(found))
