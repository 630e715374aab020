"""When to search a frame for new faces, and where.

A search costs in proportion to the area that moves, so the pause after it does too. One caller's arrival is searched
at once and at every step, and a crowd that fills the frame less often.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from edge_app.core.detection.motion import Motion
from edge_app.core.face import Box

SEARCH_S = 0.19  # the least time between searches
LARGE_FACES_S, ALL_FACES_S = 0.38, 0.75  # the pauses after a search of the whole frame
THOROUGH_S = 0.45  # between the searches that try weak proposals, as masks and profiles may give
PERSISTENT_TIMES = 3  # as long a pause for the smallest faces, while only leaves or traffic move


class SearchSchedule:
    def __init__(self) -> None:
        self.warmed_up = self._persistent = False
        self._next = self._next_large = self._next_all = self._next_thorough = -math.inf

    def rests(self, time: float) -> bool:
        """Whether no motion could lead to a search now."""
        return time < max(self._next, min(self._next_large, self._next_all)) and not self._persistent

    def due(self, motion: Motion, size: tuple[int, int], time: float, lost: Sequence[Box]) -> Motion | None:
        """What to search now, if anything. `lost` is where faces should be that have just been lost."""
        # After each new background the whole frame is searched once, for someone who holds nearly still.
        whole, self.warmed_up = motion.warmed_up and not self.warmed_up, motion.warmed_up
        if whole:
            return replace(motion, regions=((0, 0, *size),))
        if self._persistent and motion.regions and not motion.persistent:  # something new has come
            self._next = self._next_large = self._next_all = -math.inf
        self._persistent = motion.persistent if motion.regions else self._persistent
        lost = [(x, y, w, h) for x, y, w, h in lost if 0 < x + w / 2 < size[0] and 0 < y + h / 2 < size[1]]
        if time < self._next or not (motion.regions or lost):
            return None
        if not motion.regions or time < min(self._next_large, self._next_all):
            self._next = time + SEARCH_S if lost else self._next
            return replace(motion, regions=tuple(lost)) if lost else None
        share = min(1.0, sum(width * height for *_, width, height in motion.regions) / math.prod(size))
        self._next, self._next_large = time + SEARCH_S, time + share * LARGE_FACES_S
        thorough = time >= self._next_thorough
        if time < self._next_all:
            return replace(motion, large_only=True, thorough=thorough)
        self._next_thorough = time + THOROUGH_S if thorough else self._next_thorough
        self._next_all = time + share * ALL_FACES_S * (PERSISTENT_TIMES if motion.persistent else 1)
        return replace(motion, thorough=thorough)
