"""Which looks belong to which visit, and when a visit's evidence becomes a finding for its state machine.

Every track begins a visit of its own. It is joined to an earlier one only on strong evidence, and only while nothing
has been said about it: a repeated stranger alert is a nuisance, and a swallowed one is a failure.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from edge_app.core.embedding.quality import FULL_PX
from edge_app.core.face import DOUBTFUL_LOGIT, Face
from edge_app.core.look import Look
from edge_app.core.matching import rates
from edge_app.core.matching.calibration import ImpostorDistribution
from edge_app.core.matching.matcher import Matcher, MatchResult, Person, aggregate_embeddings
from edge_app.core.tracking import continuity
from edge_app.core.tracking.best_crops import Crop
from edge_app.core.tracking.evidence import CLEARLY_BETTER, GOOD_QUALITY, LOOKS_TO_REPORT, Evidence, Judges
from edge_app.core.tracking.visit_state import FLAT, KNOWN, OPEN, VisitState

PATIENCE_S = 0.7  # from the first clear look to "unrecognised", which leaves time to announce it within a second
IMPROVING_S = 1.2  # short of a good look, "unrecognised" waits while looks keep getting better
UNCLEAR_AFTER_S = 3.0  # since the looks last got better; a false stranger alert for a near miss waits as long
GONE_S = 0.7  # out of view for this long, a visit is decided on what there is
UNCLEAR_GONE_S = 1.5  # and for this long if that is "unclear", in case the face shows again
MIN_STAY_S = 0.55  # an unclear face seen for less than this is no event
MIN_DISTANT_STAY_S = 1.4  # nor is one that is only too far off, for less than this
HIDDEN_S = 5.0  # a longer absence ends the stay of a print
RETURN_S = 30.0  # the same person, back within this, is not announced again
UNCONFIRMED_S = 2.0  # a face that could confirm its name and does not, for this long, is somebody else's
HAND_OVER_S = 10.0  # from a verdict to handing the crops over, however long the visit lasts
RESUME_S, RESUME_SIZES = 1.2, 1.0  # a face that shows again this soon and this near has resumed
STRIDE_S = 0.6  # in a shorter gap, nobody takes a walker's place
NEARING_GROWTH = 0.1  # of the log of a face's size, a second; a slow walker 4 m off has twice that
LATEST_LOOKS, KEPT_REFERENCES = 3, 3

_NUMBERS = itertools.count(1)  # shared, so that a pipeline made for a new model repeats no visit's id


@dataclass(frozen=True, eq=False)
class Event:
    visit: int
    time: float
    result: MatchResult
    looks: int
    crop: Crop | None = None  # the best of this visitor


@dataclass(frozen=True, eq=False)
class Sighting:
    time: float
    face: Face
    velocity: complex = 0  # pixels a second
    walking: bool = False


@dataclass(eq=False)
class Visit:
    id: int
    evidence: Evidence
    first: Sighting
    last: Sighting
    state: VisitState = field(default_factory=VisitState)
    moved: bool = True  # its face has moved, so it is no picture on the wall
    latest: deque[Look] = field(default_factory=lambda: deque(maxlen=LATEST_LOOKS))
    references: deque[Look] = field(default_factory=lambda: deque(maxlen=KEPT_REFERENCES))  # from joined tracks
    looked: float = -math.inf
    confirmed: float = -math.inf  # when a look last matched the ones that earned the name
    in_doubt: bool = False  # its appearance has jumped, and no look has shown who it is since
    provisional: bool = False  # its track was joined to it on poor looks, and no clear one has agreed since
    hand_over_due: float = math.inf

    @property
    def present(self) -> Person | None:
        """Who this is, for as long as the latest look and the current model agree."""
        agrees = self.evidence.result.person == self.state.person and self.confirmed >= self.looked
        return self.state.person if agrees else None

    @property
    def nearing(self) -> bool:
        """Whether its face has been growing, and will be better seen if it grows further."""
        first, last = self.first, self.last
        growth = math.log(last.face.size / first.face.size)
        return last.face.size < FULL_PX and growth > NEARING_GROWTH * (last.time - first.time)


class Visits:
    def __init__(self, judges: Judges, first_stage: ImpostorDistribution) -> None:
        self._judges, self._agreement = judges, partial(continuity.agreement, impostor_mean=first_stage.mean)
        self._recent: list[Visit] = []
        self.joined: dict[Visit, Visit] = {}  # by the last call of events(): each visit that became part of another

    def begin(self, sighting: Sighting, moved: bool = True) -> Visit:
        self._recent.append(Visit(next(_NUMBERS), Evidence(self._judges), sighting, sighting, moved=moved))
        return self._recent[-1]

    def add(self, visit: Visit, look: Look, cut: Callable[[], Crop], time: float, jumped: bool) -> bool:
        """False if the look may be of somebody else, and has to begin a visit of its own.

        `jumped` says that the face's appearance has changed at a stroke, or that the track has missed a step.
        """
        jumped, visit.in_doubt = jumped or visit.in_doubt or _both_covered(visit, look), False
        clear, best = not look.quality.reject_reason, visit.evidence.looks
        to_best = max(self._agreement([look], run) for run in (best, *([each] for each in visit.references)))
        if visit.provisional and clear and best:
            if to_best < continuity.AFTER_JUMP:
                return False
            visit.provisional = False
        elif visit.latest and (jumped or not look.quality.defect) and not _too_poor_to_part(visit, look):
            to_latest = max(self._agreement([look], visit.latest), self._agreement([look], [visit.latest[-1]]))
            if max(to_best, to_latest) < continuity.needed_to_stay(jumped, visit.last.walking):
                return False
        if visit.state.state is KNOWN:
            if to_best >= continuity.CONFIRMS:
                visit.confirmed = time
            elif time - visit.confirmed >= UNCONFIRMED_S and look.quality.defect not in ("small", "turned"):
                return False
        visit.latest.append(look)
        visit.looked = time
        if not visit.state.final or (visit.confirmed == time and visit.hand_over_due < math.inf):
            visit.evidence.add(look, cut, time, judge=not visit.state.final)
            visit.evidence.is_face |= look.face.confidence >= DOUBTFUL_LOGIT and time - visit.first.time >= MIN_STAY_S
        return True

    def miss(self, visit: Visit, time: float, jumped: bool) -> None:
        """A look was tried, and no face was there. A jump then still has to be answered for by the next look."""
        visit.looked, visit.in_doubt = time, visit.in_doubt or jumped

    def set_matcher(self, matcher: Matcher, time: float) -> None:
        """Go on with other people in the same face space. Only those who are still in view can get a new verdict."""
        self._judges.matcher = matcher
        for visit in list(self._recent):
            visit.evidence.rematch()
            over = (
                visit.state.state is not OPEN and time - visit.last.time >= GONE_S and visit.hand_over_due == math.inf
            )
            if over and visit.evidence.result.person != visit.state.person and visit.state.state is not FLAT:
                self._recent.remove(visit)  # if they come back, that is news

    def find(self, visit_id: int) -> Visit | None:
        """A recent visit, as an event names it."""
        return next((visit for visit in reversed(self._recent) if visit.id == visit_id), None)

    def abandon(self) -> None:
        """Forget the visits about which nothing has been said."""
        self._recent = [visit for visit in self._recent if visit.state.state is not OPEN]

    def events(self, time: float, ending: bool = False) -> list[Event]:
        """What is due now. With `ending`, no more frames will come."""
        events, self.joined = [], {}
        for visit in [visit for visit in self._recent if visit.evidence.is_face and not visit.state.final]:
            away = math.inf if ending else time - visit.last.time
            if visit in self.joined or (away > HIDDEN_S and not (ending or visit.evidence.busy)):
                continue
            visit = self._joined(visit, time)  # first, since a part that is beyond doubt needs no verifier
            if visit.state.final:
                continue
            visit.evidence.verify(time, away >= GONE_S, visit.nearing)
            while ending and visit.evidence.busy:
                visit.evidence.wait()
                visit.evidence.verify(time, True)
            visit = self._joined(visit, time) if visit.evidence.verified else visit
            if visit.moved and not visit.state.final and (result := self._finding(visit, time, away)):
                events += self._advance(visit, result, time)
        self._recent = [
            v for v in self._recent if time - v.last.time <= (RETURN_S + HIDDEN_S if v.evidence.is_face else GONE_S)
        ]
        return events

    def finished(self, time: float) -> list[Visit]:
        """The visits whose crops are complete. Each comes once for each verdict that it has had time to keep."""
        done = [
            visit
            for visit in self._recent
            if visit.hand_over_due < math.inf
            and (time >= visit.hand_over_due or time - visit.last.time >= UNCLEAR_GONE_S)
        ]
        for visit in done:
            visit.hand_over_due = math.inf
        return done

    def _finding(self, visit: Visit, time: float, away: float) -> MatchResult | None:
        evidence, result, stayed = visit.evidence, visit.evidence.result, visit.last.time - visit.first.time
        if result.person and evidence.enough_to_name(away >= GONE_S):
            if self._is_second_try(visit):
                result = MatchResult("unclear", None, result.score, "near_miss", result.person)
            else:
                while (live := evidence.check_liveness(away >= GONE_S)) is None and away == math.inf:
                    evidence.wait()
                return None if live is None else result if live else MatchResult("unclear", reason="flat")
        if evidence.busy:
            return None
        if result.verdict == "unrecognised" and (len(evidence.looks) >= LOOKS_TO_REPORT or stayed >= MIN_STAY_S):
            patience = UNCLEAR_AFTER_S if result.resembles else PATIENCE_S
            good = evidence.looks[0].quality.value >= GOOD_QUALITY
            ready = away >= GONE_S if away and not good else good or time - evidence.improved >= IMPROVING_S
            return result if away == math.inf or (time - evidence.first_clear >= patience and ready) else None
        over = away >= UNCLEAR_GONE_S if away else time - evidence.improved >= UNCLEAR_AFTER_S
        least = MIN_DISTANT_STAY_S if result.reason == "small" else MIN_STAY_S
        if over and (stayed >= least or len(evidence.looks) >= LOOKS_TO_REPORT):
            return result if result.verdict == "unclear" else MatchResult("unclear", None, result.score, "indistinct")
        return None

    def _advance(self, visit: Visit, result: MatchResult, time: float) -> list[Event]:
        before = visit.state
        visit.state, announce = before.advance(result)
        if visit.state is before:
            return []
        visit.confirmed, visit.hand_over_due = time, math.inf if visit.state.state is FLAT else time + HAND_OVER_S
        named = (
            other
            for other in self._recent
            if other is not visit and result.person and other.state.person == result.person
        )
        if before.state is OPEN and (
            other := next((v for v in named if visit.first.time - v.last.time <= RETURN_S), None)
        ):
            visit.id, announce = other.id, False
        looks = len(visit.evidence.judged) or visit.evidence.count
        return [Event(visit.id, time, result, looks, visit.evidence.best_crops.crops[0])] * announce

    def _earlier_parts(self, visit: Visit) -> Iterator[Visit]:
        """The visits that this one could be a later part of."""
        for other in self._recent:
            gap = visit.first.time - other.last.time
            if 0 < gap <= (HIDDEN_S if other.state.state is FLAT else RETURN_S) and other.evidence.is_face:
                yield other

    def _joined(self, visit: Visit, time: float) -> Visit:
        """The earlier visit that this one has now become a part of, or else itself."""
        if visit.state.state is not OPEN or visit.evidence.busy or not visit.evidence.has_changed():
            return visit
        margins = {other: self._margin(other, visit) for other in self._earlier_parts(visit) if not other.evidence.busy}
        earlier = max(margins, key=margins.__getitem__, default=None)
        if earlier is None or margins[earlier] < 0:
            return visit
        if earlier.state.person and not _resumes(earlier, visit) and not visit.evidence.check_liveness(False):
            return visit  # it may be a print of somebody who has just left
        self._recent.remove(visit)
        self.joined[visit] = earlier
        if earlier.state.state is KNOWN and visit.evidence.looks:
            earlier.confirmed = time
            earlier.references.append(visit.evidence.looks[0])
        if not earlier.state.final:
            earlier.evidence.absorb(visit.evidence, time)
        earlier.last, earlier.latest, earlier.looked = visit.last, visit.latest, visit.looked
        earlier.provisional, earlier.moved = not visit.evidence.looks, earlier.moved or visit.moved
        return earlier

    def _margin(self, earlier: Visit, later: Visit) -> float:
        """How far the evidence that they are one stay exceeds what is needed."""
        old, new = earlier.evidence, later.evidence
        if new.judged and earlier.state.person not in (None, new.result.resembles):
            return -1  # a name is never inherited
        if old.verified and new.verified:
            rate = rates.RESUMED_VISIT_FMR if _resumes(earlier, later) else rates.SAME_VISIT_FMR
            needed = self._judges.matcher.calibration.pairs.threshold_at(rate)
            return _mean_similarity(old.verified, new.verified) - needed
        if any(visit.latest[-1].quality.defect in ("covered", "blurred", "dark") for visit in (earlier, later)):
            needed = continuity.OBSCURED
        elif earlier.last.walking and not earlier.state.person and _resumes(earlier, later, STRIDE_S):
            needed = continuity.WALKING_RESUMED
        elif self._judges.verifier and old.looks and new.looks:
            needed = continuity.BEYOND_DOUBT
        else:
            needed = continuity.RESUMED if _resumes(earlier, later) else continuity.RETURNED
        runs = [(old.looks, new.looks), (earlier.latest, later.latest)]
        unconfirmed = earlier.state.person and earlier.confirmed < earlier.looked
        if unconfirmed or (new.looks and earlier.provisional):  # then its latest looks may be somebody else's
            del runs[1]
        return max(self._agreement(*pair) for pair in runs) - needed

    def _is_second_try(self, visit: Visit) -> bool:
        """Whether this may be a face that has just missed a name, or was flat, and is seen no better now."""
        matcher, new = self._judges.matcher, visit.evidence
        alike = matcher.calibration.pairs.threshold_at(rates.SECOND_TRY_FMR)
        for other in self._earlier_parts(visit):
            old = other.evidence
            if other.state.person or not old.judged or _mean_similarity(old.judged, new.judged) < alike:
                continue
            if new.looks[0].quality.value < CLEARLY_BETTER * old.looks[0].quality.value and not old.result.person:
                return True
        return False


def _too_poor_to_part(visit: Visit, look: Look) -> bool:
    """A face that is hard to make out differs from itself at every step. In so many parts it would give no event."""
    doubtful = all(each.face.confidence < DOUBTFUL_LOGIT and each.quality.defect for each in (look, *visit.latest))
    return doubtful and visit.last.time - visit.first.time < MIN_STAY_S and not visit.state.person


def _both_covered(visit: Visit, look: Look) -> bool:
    """One mask looks much like the next, so that a change of face behind it need not show as a jump."""
    before = visit.latest[-1].quality.defect if visit.latest else None
    return look.quality.defect == before == "covered" and not visit.last.walking


def _resumes(earlier: Visit, later: Visit, within_s: float = RESUME_S) -> bool:
    """Whether the later face appeared soon after the earlier one vanished, where that stopped or would have walked."""
    last, first = earlier.last, later.first
    gap = first.time - last.time
    apart = min(abs(first.face.centre - last.face.centre - walked) for walked in (0, last.velocity * gap))
    return gap <= within_s and apart + 2 * abs(last.face.size - first.face.size) <= RESUME_SIZES * last.face.size


def _mean_similarity(some: Sequence[Look], others: Sequence[Look]) -> float:
    return float(aggregate_embeddings(some) @ aggregate_embeddings(others))
