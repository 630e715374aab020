"""Finds out whether another door publishes under the same topics."""

import math
import os
import time
from collections.abc import Callable

from edge_app.service.problems import Problems

REPEAT_S = 5.0  # between calls, for as long as another door answers
GONE_S = 3 * REPEAT_S

_TOKEN = os.urandom(8).hex()


class Namesakes:
    """Each door calls out a token of its own when it connects, and again whenever it hears another's."""

    def __init__(self, call_out: Callable[[str], None], base: str, problems: Problems) -> None:
        self._call_out, self._base, self._problems = call_out, base, problems
        self._called = self._heard = -math.inf

    def call(self) -> None:
        self._called = time.monotonic()
        self._call_out(_TOKEN)

    def hear(self, token: str) -> None:
        if token != _TOKEN:
            self._heard = time.monotonic()

    def check(self) -> None:
        now = time.monotonic()
        clash = f"another door publishes under {self._base} too, so their states are mixed; give each its own camera_id"
        self._problems.report("namesake", clash if now < self._heard + GONE_S else "")
        if now < self._heard + GONE_S and now >= self._called + REPEAT_S:
            self.call()
