"""Who is at the door now, and whether anything moves, each held for a moment so that it does not flicker."""

from collections.abc import Iterable, Mapping

from edge_app.core.matching.matcher import Person

PERSON_HOLD_S = 10.0  # since their face last confirmed their name
MOTION_HOLD_S = 5.0
STRANGER_HOLD_S = 2.0  # short, or one who turns away and comes back as a new visit would count as two


class Presence:
    def __init__(self) -> None:
        self._seen: dict[str, float] = {}
        self._strangers: dict[int, float] = {}  # by visit
        self._moved = float("-inf")

    def note(self, people: Iterable[Person], moving: bool, time: float) -> None:
        self._seen |= {person.id: time for person in people}
        if moving:
            self._moved = time

    def note_strangers(self, is_stranger: Mapping[int, bool], time: float) -> None:
        """For each decided visit that is in view."""
        self._strangers |= dict.fromkeys(is_stranger, time)
        self._strangers = {visit: seen for visit, seen in self._strangers.items() if is_stranger.get(visit, True)}

    def strangers(self, time: float) -> int:
        self._strangers = {visit: seen for visit, seen in self._strangers.items() if time - seen <= STRANGER_HOLD_S}
        return len(self._strangers)

    def people(self, time: float) -> set[str]:
        """Their ids."""
        self._seen = {person: seen for person, seen in self._seen.items() if time - seen <= PERSON_HOLD_S}
        return set(self._seen)

    def motion(self, time: float) -> bool:
        return time - self._moved <= MOTION_HOLD_S
