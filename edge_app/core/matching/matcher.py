"""Names an embedding, or declines to."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from edge_app.core.arrays import FloatArray, IndexArray
from edge_app.core.look import Look
from edge_app.core.matching.calibration import Calibration
from edge_app.core.matching.rates import TARGET_FPIR

Verdict = Literal["known", "unrecognised", "unclear"]

IMPOSTOR = -1  # the owner of a class vector that stands for a known stranger
MARGIN_STDS = 0.6  # a name must lead the runner-up by this many standard deviations of impostors' similarities
SCORE_DECADES = 6  # a score of 1 is a false-positive identification rate of one in a million
SLIGHT_ALLOWANCE = 0.06  # so much off the margin would name many more relatives, and few more members
NEAR_MISS_SCORE = 0.3  # for a calibration that has no near miss of its own


@dataclass(frozen=True)
class Person:
    id: str
    name: str


@dataclass(frozen=True, eq=False)
class ClassVectors:
    vectors: FloatArray  # (m, n), unit length; in the 1991 recipe n is 0, and the graph holds them
    owners: IndexArray  # (m,) each vector's person, or IMPOSTOR
    score_offsets: FloatArray  # (m,) subtracted from a similarity to normalise it
    allowances: FloatArray  # (m,) of its own photos; see Quality.allowance
    margins: FloatArray  # (m,) needed on top of the threshold for strangers, so that few relatives are named

    @classmethod
    def plain(cls, vectors: FloatArray, owners: IndexArray) -> "ClassVectors":
        return cls(vectors, owners, *np.zeros((3, len(owners))))

    def without(self, owner: int) -> "ClassVectors":
        return self.select(self.owners != owner)

    def select(self, rows: IndexArray) -> "ClassVectors":
        return ClassVectors(*(column[rows] for column in vars(self).values()))

    def extended(self, more: "ClassVectors") -> "ClassVectors":
        if not len(self.owners):
            return more
        return ClassVectors(*map(np.concatenate, zip(vars(self).values(), vars(more).values(), strict=True)))


@dataclass(frozen=True)
class MatchResult:
    verdict: Verdict
    person: Person | None = None  # only when known
    score: float = 0.0
    reason: str | None = None  # only when unclear; a key of look.REASONS
    resembles: Person | None = None  # the nearest person, if this is at least a near miss

    @property
    def name(self) -> str | None:
        return self.person.name if self.person else None

    @property
    def suggestion(self) -> Person | None:
        """Whose name to offer a user. Many a covered stranger cannot be ruled out, and is still like nobody."""
        return self.resembles if self.score >= NEAR_MISS_SCORE else None


class Matcher:
    """Open-set identification: one probe against every class vector."""

    def __init__(
        self,
        people: Sequence[Person],
        classes: ClassVectors,
        calibration: Calibration,
        strictness: str,
        similarities: Callable[[FloatArray], FloatArray] | None = None,
    ) -> None:
        """Unless `similarities` gives them, they are cosines, which between unit vectors order as eq. 8 does."""
        self.similarities = similarities or classes.vectors.dot
        self.people, self.classes, self.calibration = people, classes, calibration
        self.auto_enrolled: Matcher | None = None  # asked only about faces that resemble none of these people
        self._target_fpir = TARGET_FPIR[strictness]
        self._named = np.flatnonzero(classes.owners != IMPOSTOR)

    def match_looks(self, looks: Sequence[Look], attempts: float = 1) -> MatchResult:
        """The verdict on looks at one face. `attempts` is how many tries the same face may have at a name."""
        best = max(looks, key=lambda look: (not look.quality.reject_reason, look.quality.value), default=None)
        if best is None or best.quality.reject_reason:
            return MatchResult("unclear", reason=best.quality.reject_reason if best else "indistinct")
        clear = [look for look in looks if not look.quality.reject_reason]
        result = self.match(aggregate_embeddings(clear), attempts, min(look.quality.allowance for look in clear))
        return replace(result, reason=best.quality.defect) if result.reason and best.quality.defect else result

    def match(self, embedding: FloatArray, attempts: float = 1, allowance: float = 0) -> MatchResult:
        result = self._match_own(embedding, attempts, allowance)
        if self.auto_enrolled and not result.resembles:
            other = self.auto_enrolled.match(embedding, attempts, allowance)
            return other if other.person else result
        return result

    def nearest(self, embedding: FloatArray, allowance: float = 0) -> tuple[int, float]:
        """The best-matching person's index, and their normalised score."""
        scores = self._normalised(self.similarities(embedding), allowance)[self._named]
        return int(self.classes.owners[self._named[scores.argmax()]]), float(scores.max())

    def scores(self, look: Look) -> FloatArray:
        """(people,) Each one's score, as if they were the best match."""
        if not self.people:
            return np.zeros(0)
        normalised = self._normalised(self.similarities(look.embedding), look.quality.allowance)
        best = (normalised[self.classes.owners == owner].max() for owner in range(len(self.people)))
        return np.array([score_of(self._fpir(float(each), 1)) for each in best])

    def _match_own(self, embedding: FloatArray, attempts: float, allowance: float) -> MatchResult:
        if not self._named.size:
            return MatchResult("unrecognised")
        similarities, owners, near_miss = self.similarities(embedding), self.classes.owners, self.calibration.near_miss
        normalised = self._normalised(similarities, allowance)
        row = self._named[normalised[self._named].argmax()]
        fpir, person, own = (
            self._fpir(float(normalised[row]), attempts),
            self.people[owners[row]],
            owners == owners[row],
        )
        score = score_of(fpir)
        competitors = owners[~own & (similarities > similarities[own].max() - MARGIN_STDS * self.calibration.pairs.std)]
        if fpir <= self._target_fpir and not competitors.size:
            return MatchResult("known", person, score, resembles=person)
        if competitors.size and (competitors == IMPOSTOR).all():  # a known stranger is as near
            return MatchResult("unrecognised", None, score, resembles=person if score >= NEAR_MISS_SCORE else None)
        if fpir <= self._target_fpir:
            return MatchResult("unclear", None, score, "ambiguous", person)
        if near_miss is not None:
            lenient = similarities - self.classes.score_offsets + relief(allowance - self.classes.allowances)
            if lenient[row := self._named[lenient[self._named].argmax()]] >= near_miss:
                return MatchResult("unclear", None, score, "near_miss", self.people[owners[row]])
        return MatchResult("unrecognised", None, score, resembles=person if score >= NEAR_MISS_SCORE else None)

    def _normalised(self, similarities: FloatArray, allowance: float) -> FloatArray:
        """The scores that names rest on."""
        classes, penalty = self.classes, self.calibration.shared_allowance_penalty
        needed = above_threshold(classes.margins, allowance, classes.allowances, penalty)
        return similarities - classes.score_offsets - needed

    def _fpir(self, normalised_score: float, attempts: float) -> float:
        """Every class vector is one more chance for a stranger, so a large household needs a closer match."""
        return min(1.0, self.calibration.classes.false_match_rate(normalised_score) * self._named.size * attempts)


def above_threshold(
    margins: FloatArray, allowance: float | FloatArray, class_allowances: FloatArray, penalty: float
) -> FloatArray:
    """How much more than the threshold a name needs. A poor look's allowance comes off the margin, never off that."""
    return np.maximum(margins - relief(allowance), penalty * np.minimum(allowance, class_allowances))


def relief(allowance: float | FloatArray) -> FloatArray:
    """What a look's allowance takes off the margin for relatives, and off the score for a near miss."""
    return np.maximum(allowance - SLIGHT_ALLOWANCE, 0)


def score_of(fpir: float) -> float:
    """From the share of strangers who match the household this well: 0 for all, 0.5 for 1 in 1,000, and at most 1."""
    return abs(math.log10(max(fpir, 10.0**-SCORE_DECADES))) / SCORE_DECADES


def aggregate_embeddings(looks: Sequence[Look]) -> FloatArray:
    """One embedding for several looks, in which the better ones count for more.

    At unit length a mean would lift strangers' similarities along with the family's. Restoring half of the length
    that it lost, as a ratio, leaves held-out strangers' tail where it is for one look.
    """
    weights = np.array([look.quality.value for look in looks], np.float32)
    mean = weights @ [look.embedding for look in looks] / weights.sum()
    return mean / (mean @ mean + 1e-12) ** 0.25
