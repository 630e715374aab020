"""The daemon's main thread: the spool, model reloads, the status and the control socket, so that no frame waits."""

import dataclasses
import logging
import math
import time
import weakref
from collections import deque
from pathlib import Path

from edge_app.adapters.memory import trim_heap
from edge_app.adapters.waker import Waker
from edge_app.console import printable
from edge_app.errors import BadInput, Fault, Stuck
from edge_app.formats.envelope import Envelope
from edge_app.formats.event import EARLIEST_TIME
from edge_app.formats.status import Load, Status
from edge_app.service.auto_enrolment import AutoEnrolment
from edge_app.service.camera_files import CameraFiles
from edge_app.service.camera_service import CameraService, Shared
from edge_app.service.camera_worker import Findings
from edge_app.service.entries import FinishedVisit, make_entry
from edge_app.service.model_watcher import ModelWatcher
from edge_app.service.old_topics import OldTopics
from edge_app.service.preview import preview
from edge_app.service.problems import Problems
from edge_app.service.spool import Spool
from edge_app.service.state_dir import StateDir
from edge_app.service.stored_table import StoredTable, is_pin
from edge_app.service.teacher import Teacher
from edge_app.settings import ZONES_IN_WORDS, Config, are_zones
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.layout import CERTIFICATES_FILE, SPOOL_FOLDER, SQUEEZES_FILE, ZONES_FILE

log = logging.getLogger(__name__)

HOUSEKEEPING_S = 1.0
MAX_WAITING_VISITS = 64  # while the disk stalls; beyond this the oldest are lost


class App:
    def __init__(self, config: Config) -> None:
        """Raises BadInput if a certificate for the broker is bad."""
        _check_certificates(config)
        self._config, self._problems = config, Problems()
        self._now = self._housekeeping_due = time.monotonic()  # `_now` follows a file that plays fast
        self._state_dir = state_dir = StateDir(Path(config.state_dir), self._problems)
        self._auto_enrolment = AutoEnrolment(state_dir, self._problems)
        self._watcher = ModelWatcher(config, self._auto_enrolment, self._problems)
        self._trimmed = weakref.ref(self._watcher.active)
        self._spool = Spool(EntryStore(state_dir.path / SPOOL_FOLDER), self._problems, self._now)
        self._drawn_zones = StoredTable(state_dir, ZONES_FILE, are_zones)
        self._pins = StoredTable(state_dir, CERTIFICATES_FILE, is_pin)
        self._squeezes = StoredTable(state_dir, SQUEEZES_FILE, lambda votes: type(votes) is int)
        self._finished: deque[FinishedVisit] = deque(maxlen=MAX_WAITING_VISITS)
        self.waker = Waker()
        self._teacher = Teacher(state_dir.path, self._watcher, self._spool, self._housekeeping)
        self._old_topics = OldTopics(state_dir)
        findings = Findings(self._pins, self._squeezes)
        self._shared = Shared(
            CameraFiles(state_dir), findings, self.waker.wake, self._queue_visit, self._teacher.submit
        )
        self._cameras: dict[str, CameraService] = {}  # by id, in the configuration's order
        self._arrange_cameras()
        self.run_pending()

    @property
    def ended(self) -> bool:
        """Whether every camera has ended, or one has met what only a new start mends. A bad file ends only its own."""
        ends = [camera.ended for camera in self._cameras.values() if camera.ended.done()]
        fatal = any(not isinstance(end.exception(), BadInput | Fault | None) for end in ends)
        return fatal or len(ends) == len(self._cameras)

    @property
    def oldest_step(self) -> float:
        """When the frame loop that has waited longest last came round, on the monotonic clock."""
        running = (camera for camera in self._cameras.values() if not camera.ended.done())
        return min((camera.stepped_at for camera in running), default=time.monotonic())

    def wait(self) -> None:
        """Until run_pending() may have something to do."""
        self.waker.wait(HOUSEKEEPING_S, self._state_dir.sockets)

    def run_pending(self) -> None:
        while self._finished:
            self._spool_visit(self._finished.popleft())
        self._teacher.run_pending(self._cameras, self._clock())
        if time.monotonic() >= self._housekeeping_due:
            self._housekeeping()
        for camera in self._cameras.values():
            camera.answer_look(self._watcher.analyser, self._watcher.active)
            camera.save_and_publish()
        self._state_dir.serve(self._handle_request)

    def reconfigure(self, config: Config) -> None:
        """Raises BadInput, with nothing changed, if a certificate for the broker is bad."""
        _check_certificates(config)
        if config.state_dir != self._config.state_dir:
            log.warning("state_dir has changed, which takes a restart")
        self._config = dataclasses.replace(config, state_dir=self._config.state_dir)
        self._arrange_cameras()

    def finish(self) -> None:
        """Decide and spool the visits that are still open. Raises what ended a camera's worker, if that ends us."""
        by_itself = self.ended
        self._stop_cameras()
        self._housekeeping_due = -math.inf
        self.run_pending()
        errors = [error for camera in self._cameras.values() if (error := camera.ended.exception())]
        for error in sorted(errors, key=lambda error: isinstance(error, BadInput | Fault)):
            if by_itself or not isinstance(error, BadInput | Fault):
                raise error

    def close(self) -> None:
        self._stop_cameras()
        for camera in self._cameras.values():
            camera.close()
        self._old_topics.close()
        self._state_dir.close()
        self.waker.close()

    def _stop_cameras(self) -> None:
        for camera in self._cameras.values():
            camera.ask_to_stop()
        for camera in self._cameras.values():
            camera.stop()

    def _arrange_cameras(self) -> None:
        """Make the running cameras those of the configuration. One that stays goes on undisturbed."""
        wanted, mqtt, old = {each.id: each for each in self._config.cameras}, self._config.mqtt, self._cameras
        for camera in list(old.values()):
            camera.save_and_publish()
            if camera.id not in wanted or camera.ended.done():
                old.pop(camera.id).close()
                if isinstance(camera.ended.exception(), Stuck):
                    camera.ended.result()
        self._shared.files.use_for(list(wanted))
        self._cameras = {
            key: old.get(key) or CameraService(settings, mqtt, self._watcher.active, self._status(), self._shared)
            for key, settings in wanted.items()
        }
        self._housekeeping()
        for key, camera in self._cameras.items():
            camera.problems.label = f"{printable(key)}: " if len(wanted) > 1 else ""
            if key in old:
                camera.reconfigure(wanted[key], mqtt)
            else:
                camera.start()

    def _queue_visit(self, visit: FinishedVisit) -> None:
        """Called on a camera's thread."""
        self._finished.append(visit)
        self.waker.wake()

    def _spool_visit(self, visit: FinishedVisit) -> None:
        active, analyser = self._watcher.active, self._watcher.analyser
        forgotten = visit.result.person not in (None, *active.people)
        if visit.visit_id in self._spool.taught:
            if entry := make_entry(visit, analyser, whole=True):
                self._teacher.complete(entry)
        elif self._config.spool.enabled and not forgotten and (entry := make_entry(visit, analyser)):
            self._spool.add(entry, self._clock())
            if self._config.spool.unsupervised and not entry.person_id:
                self._auto_enrolment.learn(self._spool, entry, active.taught.model, analyser)
            self._housekeeping_due = -math.inf

    def _housekeeping(self) -> None:
        self._housekeeping_due = time.monotonic() + HOUSEKEEPING_S
        self._state_dir.maintain()
        unset = "the clock is not set, so events have no time; check the network and timedatectl"
        self._problems.report("clock", unset if time.time() < EARLIEST_TIME else "")
        self._trim_after_a_change_of_model()
        self._watcher.refresh(self._config)
        for key, camera in self._cameras.items():
            camera.worker.active, camera.worker.drawn_zones = self._watcher.active, self._drawn_zones.get(key, [])
        for table in (self._drawn_zones, self._pins, self._squeezes):
            table.save()
        self._maintain_spool()
        self._old_topics.maintain(self._config, self._watcher.active.people)
        status, others_go_on = self._status(), not self.ended
        for camera in self._cameras.values():
            if others_go_on and camera.ended.done() and (error := camera.ended.exception()):
                camera.problems.report("camera", str(error))
            camera.refresh(status)

    def _trim_after_a_change_of_model(self) -> None:
        """Once every camera has let go of the old one."""
        active, running = self._watcher.active, (each for each in self._cameras.values() if not each.ended.done())
        if self._trimmed() is not active and all(camera.worker.in_use is active for camera in running):
            self._trimmed = weakref.ref(active)
            trim_heap()

    def _maintain_spool(self) -> None:
        model, mqtt = self._watcher.active.model, self._config.mqtt
        self._spool.taught = {lesson.visit_id for lesson in self._watcher.lessons.all}
        self._spool.maintain(self._config.spool, model, self._clock())
        unknown_faces = self._spool.unknown_faces(model)
        for camera in self._cameras.values():
            camera.unknown_faces = unknown_faces
        if mqtt and mqtt.teach:
            self._teacher.show_waiting(self._cameras)

    def _clock(self) -> float:
        self._now = max(self._now, *(camera.worker.now for camera in self._cameras.values()))
        return self._now

    def _status(self) -> Status:
        """The part that all cameras share."""
        active = self._watcher.active
        people = len(active.taught.model.people)
        return Status(active.model.id, people, self._spool.waiting, 0, self._problems.causes(), Load())

    def _handle_request(self, request: Envelope) -> Envelope:
        """Every answer holds one camera's status. A refusal has the field `error`, as the exchange's have."""
        ask, ids = request.get("ask", str), list(self._cameras)
        camera_id, zones = request.fields.get("camera") or ids[0], request.fields.get("zones")
        if camera_id not in ids:
            return _refusal(f"there is no such camera; choose from {', '.join(ids)}")
        if ask == "zones":
            if not (zones is None or are_zones(zones)):
                return _refusal(f"the zones must be {ZONES_IN_WORDS}")
            self._drawn_zones.pop(camera_id, None)
            self._drawn_zones.update({camera_id: zones} if zones else {})
        self._housekeeping()  # so that a model deployed a moment ago is in the answer
        camera = self._cameras[camera_id]
        fields = camera.fields() | {"cameras": ids, "unresponsive_s": round(time.monotonic() - self.oldest_step, 1)}
        if ask == "status":
            fields["by_camera"] = {key: each.fields() for key, each in self._cameras.items()}
        if ask == "frame" and (frame := camera.next_frame()):
            seen = preview(frame, self._watcher.analyser, camera.worker.settings.ignore)
            return Envelope(fields | seen.fields, seen.parts)
        return Envelope(fields)


def _refusal(cause: str) -> Envelope:
    return Envelope({"error": cause, "bad_input": True})


def _check_certificates(config: Config) -> None:
    if config.mqtt and config.mqtt.tls:
        from edge_app.adapters.mqtt import tls_context

        tls_context(config.mqtt)
