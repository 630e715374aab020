"""The state machine of a visit: what has been said about it, and what may still be said."""

from dataclasses import dataclass
from enum import Enum

from edge_app.core.matching.matcher import MatchResult, Person


class State(Enum):
    """The three in the middle are also the verdicts of events, from the worst to the best."""

    OPEN = "open"  # nothing has been said
    UNCLEAR = "unclear"
    UNRECOGNISED = "unrecognised"
    KNOWN = "known"
    FLAT = "flat"  # a print or a screen


OPEN, UNCLEAR, UNRECOGNISED, KNOWN, FLAT = State

# A state and a finding -> the next state, and whether an event says so. Any other pair changes nothing: a verdict is
# never repeated or taken back, and a better one always gets through.
TRANSITIONS: dict[tuple[State, State], tuple[State, bool]] = {
    (OPEN, UNCLEAR): (UNCLEAR, True),
    (OPEN, UNRECOGNISED): (UNRECOGNISED, True),
    (OPEN, KNOWN): (KNOWN, True),
    (OPEN, FLAT): (FLAT, True),  # its event is `unclear`, so it is not sent after one that is as good
    (UNCLEAR, UNRECOGNISED): (UNRECOGNISED, True),
    (UNCLEAR, KNOWN): (KNOWN, True),
    (UNCLEAR, FLAT): (FLAT, False),
    (UNRECOGNISED, KNOWN): (KNOWN, True),
    (UNRECOGNISED, FLAT): (FLAT, False),
}


@dataclass(frozen=True)
class VisitState:
    state: State = OPEN
    result: MatchResult | None = None  # the one that led here

    def advance(self, result: MatchResult) -> tuple["VisitState", bool]:
        """The state after a finding, and whether to announce it."""
        finding = FLAT if result.reason == "flat" else State(result.verdict)
        state, announce = TRANSITIONS.get((self.state, finding), (self.state, False))
        return (self if state is self.state else VisitState(state, result)), announce

    @property
    def person(self) -> Person | None:
        return self.result.person if self.result else None

    @property
    def final(self) -> bool:
        return self.state in (KNOWN, FLAT)
