"""The daemon's main thread: the spool, model reloads, the status and the control socket, so that no frame waits."""

import dataclasses
import logging
import math
import time
from collections import deque
from pathlib import Path

from edge_app.adapters.waker import Waker
from edge_app.formats.envelope import Envelope
from edge_app.formats.event import EARLIEST_TIME
from edge_app.formats.status import Status
from edge_app.service.auto_enrolment import AutoEnrolment
from edge_app.service.camera_service import CameraService, Shared
from edge_app.service.entries import FinishedVisit, make_entry
from edge_app.service.metrics import Metrics
from edge_app.service.model_watcher import ModelWatcher
from edge_app.service.preview import preview
from edge_app.service.problems import Problems
from edge_app.service.spool import Spool
from edge_app.service.state_dir import StateDir
from edge_app.service.stored_table import StoredTable
from edge_app.settings import ZONES_IN_WORDS, Config, are_zones
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.layout import SPOOL_FOLDER, ZONES_FILE

log = logging.getLogger(__name__)

HOUSEKEEPING_S = 1.0
MAX_WAITING_VISITS = 64  # while the disk stalls; beyond this the oldest are lost


class App:
    def __init__(self, config: Config) -> None:
        self._config, self._problems, now = config, Problems(), time.monotonic()
        self._state_dir = StateDir(Path(config.state_dir), self._problems)
        self._auto_enrolment = AutoEnrolment(self._state_dir, self._problems)
        self._watcher = ModelWatcher(config, self._auto_enrolment, self._problems)
        self._spool = Spool(EntryStore(self._state_dir.path / SPOOL_FOLDER), self._problems, now)
        self._drawn_zones = StoredTable(self._state_dir, ZONES_FILE, are_zones)
        self._finished: deque[FinishedVisit] = deque(maxlen=MAX_WAITING_VISITS)
        self._metrics, self._housekeeping_due = Metrics(now), now
        self.waker = Waker()
        shared = Shared(self._state_dir, self._problems, self.waker.wake, self._queue_visit)
        self.camera = CameraService(config, self._watcher.active, self._status(now, 0, 0), shared)
        self.run_pending()
        self.camera.start()

    def wait(self) -> None:
        """Until run_pending() may have something to do."""
        self.waker.wait(HOUSEKEEPING_S, self._state_dir.sockets)

    def run_pending(self) -> None:
        while self._finished:
            self._spool_visit(self._finished.popleft())
        if time.monotonic() >= self._housekeeping_due:
            self._housekeeping()
        self.camera.save_and_publish()
        self._state_dir.serve(self._handle_request)

    def reconfigure(self, config: Config) -> None:
        """Raises BadInput, with nothing changed, if a certificate is bad."""
        if config.state_dir != self._config.state_dir:
            log.warning("state_dir has changed, which takes a restart")
        config = dataclasses.replace(config, state_dir=self._config.state_dir)
        self.camera.reconfigure(config)
        self._config = config
        self._housekeeping()

    def finish(self) -> None:
        """Decide and spool the visits that are still open. Raises what ended the camera's worker, if anything did."""
        self.camera.stop()
        self._housekeeping_due = -math.inf
        self.run_pending()
        self.camera.ended.result()

    def close(self) -> None:
        self.camera.close()
        self._state_dir.close()
        self.waker.close()

    def _queue_visit(self, visit: FinishedVisit) -> None:
        """Called on a camera's thread."""
        self._finished.append(visit)
        self.waker.wake()

    def _spool_visit(self, visit: FinishedVisit) -> None:
        active, analyser = self._watcher.active, self._watcher.analyser
        forgotten = visit.result.person not in (None, *active.people)
        if forgotten or not self._config.spool.enabled:
            return
        if entry := make_entry(visit, analyser):
            self._spool.add(entry, self.camera.worker.now)
            if self._config.spool.unsupervised and not entry.person_id:
                self._auto_enrolment.learn(self._spool, entry, active.model, analyser)
            self._housekeeping_due = -math.inf

    def _housekeeping(self) -> None:
        self._housekeeping_due, worker = time.monotonic() + HOUSEKEEPING_S, self.camera.worker
        self._state_dir.maintain()
        unset = "the clock is not set, so events have no time; check the network and timedatectl"
        self._problems.report("clock", unset if time.time() < EARLIEST_TIME else "")
        self._watcher.refresh(self._config)
        self._drawn_zones.save()
        worker.active, worker.drawn_zones = self._watcher.active, self._drawn_zones.get(self._config.camera_id) or []
        self._spool.maintain(self._config.spool, worker.active.model, worker.now)
        self.camera.status = self._status(worker.now, worker.frames, self.camera.events_dropped)

    def _status(self, now: float, frames: int, dropped: int) -> Status:
        model, load = self._watcher.active.model, self._metrics.load(now, frames)
        return Status(model.id, len(model.people), self._spool.waiting, dropped, self._problems.causes(), load)

    def _handle_request(self, request: Envelope) -> Envelope:
        """Every answer holds the status. A refusal has the field `error`, as the exchange's have."""
        self._housekeeping()  # so that a model deployed a moment ago is in the answer
        ask, ids = request.get("ask", str), [self._config.camera_id]
        camera_id = request.fields.get("camera") or ids[0]
        if camera_id not in ids:
            return _refusal(f"there is no such camera; choose from {', '.join(ids)}")
        worker, zones = self.camera.worker, request.fields.get("zones")
        if ask == "zones":
            if not (zones is None or are_zones(zones)):
                return _refusal(f"the zones must be {ZONES_IN_WORDS}")
            self._drawn_zones.set(camera_id, zones or None)
            self._housekeeping()
        fields = self.camera.status.fields() | {
            "camera": camera_id,
            "cameras": ids,
            "camera_online": worker.supervisor.online,
            "enabled": worker.enabled,
            "zones": worker.settings.ignore,
            "drawn_zones": worker.drawn_zones,
        }
        if ask == "frame" and (frame := self.camera.next_frame()):
            seen = preview(frame, self._watcher.analyser, worker.settings.ignore)
            return Envelope(fields | seen.fields, seen.parts)
        return Envelope(fields)


def _refusal(cause: str) -> Envelope:
    return Envelope({"error": cause, "bad_input": True})
