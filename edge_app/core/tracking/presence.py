"""Who is at the door now, and whether anything moves, each held for a moment so that it does not flicker."""

from collections.abc import Iterable

from edge_app.core.matching.matcher import Person

PERSON_HOLD_S = 10.0  # since their face last confirmed their name
MOTION_HOLD_S = 5.0


class Presence:
    def __init__(self) -> None:
        self._seen: dict[str, float] = {}
        self._moved = float("-inf")

    def note(self, people: Iterable[Person], moving: bool, time: float) -> None:
        self._seen |= {person.id: time for person in people}
        if moving:
            self._moved = time

    def people(self, time: float) -> set[str]:
        """Their ids."""
        self._seen = {person: seen for person, seen in self._seen.items() if time - seen <= PERSON_HOLD_S}
        return set(self._seen)

    def motion(self, time: float) -> bool:
        return time - self._moved <= MOTION_HOLD_S
