"""Whether the broker takes what is published. An access list that says no is otherwise silent."""

import time
from collections import deque

ECHO_S = 3.0


class Receipts:
    """MQTT 5 gives a reason with each acknowledgement. Under 3.1.1 the only sign is that our own message comes back.

    paho's thread only appends here, and takes no lock, since it holds one of its own in its callbacks.
    """

    def __init__(self) -> None:
        self._awaited: dict[int | str, tuple[str, float]] = {}  # by message number, or by topic for an echo
        self._answers: deque[tuple[int | str, bool]] = deque(maxlen=1000)
        self._refused: set[str] = set()
        self._alive_at = 0.0

    def expect(self, key: int | str, topic: str) -> None:
        self._awaited.setdefault(key, (topic, time.monotonic()))

    def answer(self, key: int | str, is_taken: bool) -> None:
        self._answers.append((key, is_taken))

    def note_alive(self) -> None:
        """The broker has answered a request, so a missing echo is not due to its being frozen."""
        self._alive_at = time.monotonic()

    def forget_awaited(self) -> set[str]:
        """For a new connection. Returns the topics on which the last one gave no answer."""
        answered = {key for key, _ in self._answers.copy()}
        awaited, self._awaited = self._awaited.copy(), {}
        return {topic for key, (topic, _) in awaited.items() if key not in answered}

    def refused(self) -> list[str]:
        """The topics on which the last message was not taken."""
        awaited, now = self._awaited, time.monotonic()
        answers = [self._answers.popleft() for _ in range(len(self._answers))]
        silent = (key for key, (_, sent) in awaited.copy().items() if sent < min(self._alive_at, now - ECHO_S))
        for key, is_taken in (*answers, *((key, False) for key in silent)):
            if found := awaited.pop(key, None):
                (self._refused.discard if is_taken else self._refused.add)(found[0])
        return sorted(self._refused)

    def are_settled(self) -> bool:
        self.refused()
        return not self._awaited
