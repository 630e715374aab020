"""Carries out the teaching commands of all cameras on the main thread, and keeps each one's waiting visitor."""

import logging
import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from edge_app.adapters.files import lock
from edge_app.errors import BadInput, Fault
from edge_app.formats import topics
from edge_app.formats.commands import SHOWN_VISIT, Command
from edge_app.formats.spool_entry import Entry
from edge_app.service.camera_service import CameraService
from edge_app.service.entries import make_entry
from edge_app.service.model_watcher import ModelWatcher
from edge_app.service.spool import Spool
from edge_app.service.teaching import Done, Teaching
from edge_app.service.waiting import SETTLE_S, WaitingVisitors
from edge_app.storage.layout import EXCHANGE_LOCK

log = logging.getLogger(__name__)

MAX_QUEUED = 32
PATIENCE_S = 30.0  # with a deploy or a sync that holds the state folder


class Teacher:
    def __init__(self, state_dir: Path, watcher: ModelWatcher, spool: Spool, refresh: Callable[[], None]) -> None:
        """`refresh` gives the cameras what has changed on the disk."""
        self._state_dir, self._watcher, self._spool, self._refresh = state_dir, watcher, spool, refresh
        self._teaching = Teaching(state_dir, watcher, spool)
        self._queue: deque[tuple[CameraService, Command, float]] = deque()
        self._waiting: dict[str, WaitingVisitors] = defaultdict(lambda: WaitingVisitors(spool))  # by camera id
        self._undo_arrived = -math.inf  # the last one that was carried out

    def submit(self, camera: CameraService, command: Command) -> bool:
        """Called on a camera's thread. False if too many are waiting."""
        if has_room := len(self._queue) < MAX_QUEUED:
            self._queue.append((camera, command, time.monotonic()))
        return has_room

    def run_pending(self, cameras: Mapping[str, CameraService], now: float) -> None:
        while self._queue and not self._watcher.lessons.is_behind:
            camera, command, arrived = self._queue[0]
            try:
                with self._locked():
                    self._refresh()
                    done = self._carry_out(command, arrived, camera, cameras, now)
            except Fault as error:
                if time.monotonic() < arrived + PATIENCE_S:
                    return
                camera.refuse(command, str(error))
            except BadInput as error:
                camera.refuse(command, str(error))
            except OSError as error:
                camera.refuse(command, f"{error.strerror}; check the state folder and its disk")
            else:
                self._refresh()
                log.info("%sdone: %s", camera.problems.label, f"{command.topic} {done.visit_id}".strip())
                camera.answer(replace(command, visit_id=done.visit_id).result(True, done.message, done.person))
            self._queue.popleft()

    def complete(self, entry: Entry) -> None:
        """For the entry of a visit that has been taught. The lesson stays as it is if this fails."""
        with suppress(Fault, OSError), self._locked():
            self._teaching.complete(entry)

    def show_waiting(self, cameras: Mapping[str, CameraService]) -> None:
        """The first camera also shows the visits of cameras that are no more."""
        entries = defaultdict(list)
        for key, camera_id in self._spool.unnamed().items():
            entries[camera_id if camera_id in cameras else next(iter(cameras))].append(key)
        for camera_id, camera in cameras.items():
            self._waiting[camera_id].refresh(entries[camera_id], self._watcher.active)
            camera.waiting = self._waiting[camera_id].shown

    def _locked(self) -> AbstractContextManager[Any]:
        """It is not waited for, since its holder may be waiting for this thread."""
        return lock(self._state_dir / EXCHANGE_LOCK, 0, "the laptop is busy with this door; try again")

    def _carry_out(
        self, command: Command, arrived: float, camera: CameraService, cameras: Mapping[str, CameraService], now: float
    ) -> Done:
        waiting = self._waiting[camera.id]
        if command.topic == topics.FORGET:
            return self._teaching.forget(command.name)
        if command.topic == topics.SKIP:
            waiting.skip()
            return Done("Skipped; that visitor comes up again after the others.")
        if command.topic == topics.UNDO:
            if arrived < self._undo_arrived + SETTLE_S:
                raise BadInput("one answer has just been undone; to undo the one before it too, press again")
            done, self._undo_arrived = self._teaching.undo(now), arrived
            waiting.show(done.visit_id)
            return done
        visit_id = waiting.shown_visit() if command.visit_id == SHOWN_VISIT else command.visit_id
        visit = next(filter(None, (each.recent_visit(visit_id) for each in cameras.values())), None)
        under_way = make_entry(visit, self._watcher.analyser, whole=True) if visit else None
        return self._teaching.name(visit_id, under_way, command.name, command.role)
