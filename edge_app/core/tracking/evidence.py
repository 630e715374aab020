"""What is known of one visitor's face, and when the large networks are asked about it.

A verdict rests on the best looks, and a kept look gives way only to a clearly better one. So the evidence soon stops
changing, and standing at the door for longer buys a stranger no more tries than ATTEMPTS.
"""

import math
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

from edge_app.core.analyser import Locator
from edge_app.core.embedding.liveness import Liveness, is_live
from edge_app.core.embedding.verifier import Verifier
from edge_app.core.face import Face
from edge_app.core.imaging.pyramid import Pyramid, as_grey
from edge_app.core.look import Look
from edge_app.core.matching.matcher import Matcher, MatchResult
from edge_app.core.tracking.best_crops import BETTER, BestCrops, Crop

KEPT_LOOKS, KEPT_SHARE = 5, 0.5  # the share is of the best one's quality
ATTEMPTS = 2
LOOKS_TO_NAME, SURE_SCORE = 3, 0.9  # by the first stage alone; from that score on, one look fewer will do
LOOKS_TO_REPORT = 2  # anything confidently seen fewer times than this is not taken for a face
DOUBTFUL_LOOKS = 8  # so many that fit face space count as one confident one
GOOD_QUALITY = 0.6
CLEARLY_BETTER = 1.35  # times the quality of the last look that was verified
FAR_BETTER = 2.0  # the same, if that look was nowhere near any member
# A look that is short of good is verified when no better one has come for a while, or when they have kept coming.
VERIFY_WAIT_S, LONGEST_WAIT_S = 0.45, 0.8
NEARING_WAIT_S = 1.25  # in place of both, for a face that comes nearer: an early look would only be verified again
SECOND_LOOK_SHARE = 0.75  # of the best verified look's quality: a poorer one is left out of the verdict

Result = TypeVar("Result")


class Runner(Protocol):
    def __call__(self, job: Callable[[], Result], /) -> Future[Result]: ...


def run_now(job: Callable[[], Result]) -> Future[Result]:
    """A Runner that makes the caller wait, so that the same frames always give the same events."""
    future = Future[Result]()
    future.set_result(job())
    return future


@dataclass(eq=False)
class Judges:
    """What every visit's evidence is put to."""

    matcher: Matcher
    verifier: Verifier | None = None
    liveness: Liveness | None = None
    run: Runner = run_now
    locator: Locator | None = None  # settles the landmarks of a covered, turned or dim face for the verifier


class Evidence:
    def __init__(self, judges: Judges) -> None:
        self._judges = judges
        self.best_crops = BestCrops()
        self.looks: list[Look] = []  # the best clear ones, from the first stage
        self.verified: list[Look] = []  # the best one or two, from the verifier
        self.result = MatchResult("unclear", reason="indistinct")
        self.count, self.is_face = 0, False
        self.first_clear = self.improved = math.inf
        self._confident, self._rank = 0, (False, 0.0)
        self._sent: list[Crop] = []  # to the verifier
        self._sent_at, self._asked_at = -math.inf, (0, 0)
        self._log_odds: dict[Crop, float] = {}
        self._job: tuple[Crop, Future[Any]] | None = None

    @property
    def judged(self) -> list[Look]:
        """The looks that the result rests on."""
        return self.verified if self.has_verifier else self.looks

    @property
    def has_verifier(self) -> bool:
        return self._judges.verifier is not None

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def wants_looks(self) -> bool:
        """Whether a verdict is short of clear looks."""
        return len(self.looks) < (LOOKS_TO_REPORT if self.has_verifier else LOOKS_TO_NAME) and not self.verified

    @property
    def ruled_out(self) -> bool:
        """Whether the verifier has found the face nowhere near any member."""
        return bool(self.verified) and self.result.verdict == "unrecognised" and not self.result.resembles

    def add(self, look: Look, cut: Callable[[], Crop], time: float, judge: bool = True) -> None:
        """Without `judge`, the verdict is final, and the look can only be kept as a picture."""
        self.count, self._confident = self.count + 1, self._confident + look.face.confident
        self.is_face |= self._confident + (self.count >= DOUBTFUL_LOOKS) >= LOOKS_TO_REPORT
        if judge:
            self._keep(look, time)
        self.best_crops.offer(look, cut)

    def absorb(self, other: "Evidence", time: float) -> None:
        """Take in a later part of the same stay, by the rules that its looks would have met in an unbroken track."""
        self.count, self.is_face = self.count + other.count, self.is_face or other.is_face
        for look in other.looks or [crop.look for crop in other.best_crops.crops]:
            self._keep(look, time)
        for crop in other.best_crops.crops:
            self.best_crops.offer(crop.look, lambda crop=crop: crop)  # type: ignore[misc]
        if other.verified and self._is_clearly_better(other._sent[0]):
            self._sent = [*self._sent, *other._sent]
            self._note_verified(other.verified[0])

    def has_changed(self) -> bool:
        """Whether a look has been added or verified since this was last asked."""
        before, self._asked_at = self._asked_at, (self.count, len(self._sent))
        return before != self._asked_at

    def rematch(self) -> None:
        self.result = self._judges.matcher.match_looks(
            self.judged or [crop.look for crop in self.best_crops.crops if crop.look.quality.reject_reason], ATTEMPTS
        )

    def verify(self, time: float, urgent: bool, nearing: bool = False) -> None:
        """Collect the verifier's answer, and ask again if that is due. With `urgent`, no better look is coming."""
        self._collect()
        verifier = self._judges.verifier
        ready = self.is_face and self.looks and not self._job
        if verifier and ready and (crop := self._to_verify(time, urgent, nearing)):
            self._sent, self._sent_at = [*self._sent, crop], time
            self._job = crop, self._judges.run(partial(verifier.verify, crop.look, crop.picture, self._aligned(crop)))
            self._collect()

    def enough_to_name(self, urgent: bool) -> bool:
        early = urgent or self.result.score >= SURE_SCORE
        return bool(self.verified) or len(self.looks) >= (LOOKS_TO_REPORT if early else LOOKS_TO_NAME)

    def check_liveness(self, urgent: bool) -> bool | None:
        """Whether the face is real, or None until that is known. It takes one look, or two."""
        liveness = self._judges.liveness
        while liveness and (live := is_live(list(self._log_odds.values()))) is None:
            untried = [crop for crop in self.best_crops.crops if crop not in self._log_odds]
            if self._job or not (untried or urgent):
                return None
            if not untried:
                return is_live([*self._log_odds.values()] * 2)
            if untried[0].surroundings is None:  # at night the family is named, and so would a print be
                return True
            self._job = untried[0], self._judges.run(partial(liveness.log_odds, untried[0].surroundings))
            self._collect()
        return live if liveness else True

    def wait(self) -> None:
        """For the job that is under way."""
        if self._job:
            self._job[1].result()
            self._collect()

    def _keep(self, look: Look, time: float) -> None:
        clear, value = not look.quality.reject_reason, look.quality.value
        if (clear, value / BETTER) > self._rank:
            self._rank, self.improved = (clear, value), time
        if not clear:
            if not self.looks and self.improved == time:
                self.result = MatchResult("unclear", reason=look.quality.reject_reason)
        elif len(self.looks) < KEPT_LOOKS or value > BETTER * self.looks[-1].quality.value:
            self.first_clear = min(self.first_clear, time)
            best = sorted([*self.looks, look], key=lambda kept: -kept.quality.value)[:KEPT_LOOKS]
            self.looks = [kept for kept in best if kept.quality.value >= KEPT_SHARE * best[0].quality.value]
            if not self.has_verifier:
                self.rematch()

    def _to_verify(self, time: float, urgent: bool, nearing: bool) -> Crop | None:
        best, *others = self.best_crops.crops
        stalled, waited_s = time - self.improved >= VERIFY_WAIT_S, time - max(self.first_clear, self._sent_at)
        if self._is_clearly_better(best):
            waited = waited_s >= NEARING_WAIT_S if nearing else stalled or waited_s >= LONGEST_WAIT_S
            return best if urgent or waited or best.look.quality.value >= GOOD_QUALITY else None
        # A second opinion, once. It would not lift a score of 0 to a name.
        near_miss = self.result.resembles and self.result.score > 0 and not self.result.person
        if len(self._sent) == 1 and near_miss and (urgent or stalled or not nearing):
            return next((crop for crop in (best, *others) if crop not in self._sent), None)
        return None

    def _aligned(self, crop: Crop) -> Face:
        locator = self._judges.locator if crop.look.quality.defect else None
        return (locator and locator.refine_landmarks(Pyramid(as_grey(crop.picture)), crop.face)) or crop.face

    def _is_clearly_better(self, crop: Crop) -> bool:
        times = FAR_BETTER if self.ruled_out else CLEARLY_BETTER
        return all(crop.look.quality.value >= times * sent.look.quality.value for sent in self._sent)

    def _collect(self) -> None:
        if self._job and self._job[1].done():
            (crop, future), self._job = self._job, None
            if isinstance(answer := future.result(), Look):
                self._note_verified(answer)
            else:
                self._log_odds[crop] = answer

    def _note_verified(self, look: Look) -> None:
        best, *rest = sorted([*self.verified, look], key=lambda each: -each.quality.value)
        self.verified = [
            best,
            *(each for each in rest[:1] if each.quality.value >= SECOND_LOOK_SHARE * best.quality.value),
        ]
        self.rematch()
