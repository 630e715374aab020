"""Which visitor one camera shows as waiting for a name."""

import itertools
import time
from collections.abc import Iterator

from edge_app.core.matching.rates import SAME_VISITOR_FMR
from edge_app.errors import BadInput
from edge_app.formats.spool_entry import visit_id_of
from edge_app.formats.status import Waiting
from edge_app.service.active_model import ActiveModel
from edge_app.service.pictures import portrait_of_crop
from edge_app.service.spool import Spool

SETTLE_S = 1.0  # so that a second tap, meant for the visitor before, cannot land on this one


class WaitingVisitors:
    """The one who is shown stays until she is dealt with, so that nobody is swapped in under the user's finger."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._turns = spool, itertools.count(1)
        self.shown: Waiting | None = None
        self._shown_at = 0.0
        self._wanted = ""  # the visit to show if it still waits
        self._skipped: dict[str, int] = {}  # by visit, in which turn
        self._active: ActiveModel | None = None
        self._needs_name: dict[str, bool] = {}  # by entry, under that model

    def shown_visit(self) -> str:
        """For a command that means her. Raises BadInput."""
        if not self.shown:
            raise BadInput("nobody is waiting for a name")
        if time.monotonic() < self._shown_at + SETTLE_S:
            raise BadInput("the next visitor had only just come up; look at the picture, and try again")
        return self.shown.visit_id

    def skip(self) -> None:
        """She comes up again after all the others."""
        if not self.shown:
            raise BadInput("nobody is waiting for a name")
        self._skipped[self.shown.visit_id], self._wanted = next(self._turns), ""

    def show(self, visit_id: str) -> None:
        self._wanted = visit_id

    def refresh(self, entries: list[str], active: ActiveModel) -> None:
        """`entries` are this camera's unknown visits that have not been taught, the latest first."""
        kept = self._needs_name if active is self._active else {}
        self._active, self._needs_name = active, {key: kept[key] for key in entries if key in kept}
        visits = set(map(visit_id_of, entries))
        self._skipped = {visit: turn for visit, turn in self._skipped.items() if visit in visits}
        in_turn = sorted(entries, key=lambda key: self._turn(visit_id_of(key)))
        before, self.shown = self.shown, next(self._still_unnamed(in_turn, active), None)
        self._wanted = self.shown.visit_id if self.shown else ""
        if self._wanted != (before.visit_id if before else ""):
            self._shown_at = time.monotonic()

    def _turn(self, visit_id: str) -> int:
        return -1 if visit_id == self._wanted else self._skipped.get(visit_id, 0)

    def _still_unnamed(self, entries: list[str], active: ActiveModel) -> Iterator[Waiting]:
        """A face that has been taught since, from another of its visits, is not asked about again."""
        matcher, same = None, active.model.calibration.pairs.threshold_at(SAME_VISITOR_FMR)
        for key in entries:
            if key not in self._needs_name:
                face, matcher = self._spool.face_of(key, active.model), matcher or active.matcher()
                self._needs_name[key] = face is None or not (
                    matcher.match(face).person or any(face @ each >= same for each in active.taught.strangers.values())
                )
            if self._needs_name[key]:
                if self.shown and self.shown.entry_id == key:
                    yield self.shown
                elif entry := self._spool.read(key):
                    yield Waiting(key, entry.time, portrait_of_crop(entry.crops[0]))
