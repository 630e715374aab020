"""Runs the page's long tasks, one at a time. A task that needs an answer ends with its question, and the answer starts
it afresh, so that no lock is held while the user thinks, and nothing stale is ever agreed to.
"""

import itertools
import logging
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from edge_app.errors import BadInput, Fault
from eigendoor_trainer.device.history import history_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    label: str
    request: dict[str, Any]  # that the page sends back


@dataclass(frozen=True)
class Outcome:
    title: str
    problems: list[str] = field(default_factory=list)
    lists: list[tuple[str, list[str]]] = field(default_factory=list)  # each under a heading
    notes: list[str] = field(default_factory=list)
    done: list[str] = field(default_factory=list)
    changes: list[dict[str, Any]] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)  # besides Cancel


Report = Callable[[str, float | None], None]  # the step, and the share that is done if that is known


class Jobs:
    def __init__(self, root: Path) -> None:
        self._root, self._busy, self._ids = root, threading.Lock(), itertools.count(1)
        self._state: dict[str, Any] | None = None  # replaced whole, so any thread may read it

    def state(self, last_forget: int) -> dict[str, Any] | None:
        """An outcome from before a forget may name the person."""
        state = self._state
        return state if state and state.get("last_forget", last_forget) >= last_forget else None

    def start(self, failure: str, work: Callable[[Report], Outcome]) -> None:
        """`failure` is the title if it fails."""
        if not self._busy.acquire(blocking=False):
            raise BadInput("Nothing was started: wait for the task that is running")
        self._report("Starting", None)
        threading.Thread(target=self._run, args=[failure, work], daemon=True).start()

    def dismiss(self, job_id: int) -> None:
        if self._state and self._state.get("id") == job_id:
            self._state = None

    def _run(self, failure: str, work: Callable[[Report], Outcome]) -> None:
        try:
            outcome = work(self._report)
        except (BadInput, Fault, OSError) as error:
            outcome = Outcome(failure, [str(error)])
        except Exception:  # the page must not wait for ever
            log.exception("a task failed")
            outcome = Outcome(failure, ["It failed; the terminal says why."])
        self._state = asdict(outcome) | {"id": next(self._ids), "last_forget": history_of(self._root).last_forget}
        self._busy.release()

    def _report(self, step: str, share: float | None) -> None:
        self._state = {"running": True, "title": step, "share": share}
