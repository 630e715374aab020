"""One camera in the daemon: its worker's thread, its privacy switch, who is present, and where its events go."""

import dataclasses
import logging
import math
import queue
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from edge_app.adapters.jpeg import jpeg
from edge_app.console import printable
from edge_app.core.analyser import FaceAnalyser
from edge_app.core.arrays import l2_normalise
from edge_app.core.frame import ColourFrame, Frame
from edge_app.core.matching.matcher import aggregate_embeddings
from edge_app.core.tracking.presence import Presence
from edge_app.core.tracking.visit_state import FLAT
from edge_app.core.tracking.visits import Event, Visit
from edge_app.formats import topics
from edge_app.formats.commands import Command
from edge_app.formats.event import EventWriter, look_json
from edge_app.formats.status import CameraState, Status, Waiting
from edge_app.service.active_model import ActiveModel
from edge_app.service.camera_files import CameraFiles
from edge_app.service.camera_worker import CameraWorker, Findings, Step
from edge_app.service.entries import FinishedVisit
from edge_app.service.last_seen import LastSeen
from edge_app.service.looking import View, who_is_there
from edge_app.service.metrics import Metrics
from edge_app.service.pictures import Picture, portrait, whole_scene
from edge_app.service.problems import Problems
from edge_app.service.spool import UnknownFaces
from edge_app.settings import CameraSettings, MqttSettings
from edge_app.storage.layout import SWITCHED_OFF_FILE

if TYPE_CHECKING:
    from edge_app.service.mqtt_publisher import MqttPublisher

log = logging.getLogger(__name__)

MIN_TEST_INTERVAL_S = MIN_LOOK_INTERVAL_S = 1.0
FRAME_WAIT_S = 2.0


@dataclass(frozen=True)
class Shared:
    """The process-wide parts that each camera uses."""

    files: CameraFiles
    findings: Findings
    wake: Callable[[], None]  # has the main thread call save_and_publish() soon
    queue_visit: Callable[[FinishedVisit], None]  # for the spool; never waits for the disk
    teach: Callable[["CameraService", Command], bool]  # for the main thread; False if too many are waiting


class CameraService:
    """Its public methods are for the main thread, which alone writes to the disk.

    The worker's thread reads MQTT commands itself, between two frames. So the privacy switch works while the disk
    stalls, and no frame is in the pipeline when it is switched off.
    """

    def __init__(
        self, settings: CameraSettings, mqtt: MqttSettings | None, active: ActiveModel, status: Status, shared: Shared
    ) -> None:
        """`status` is the daemon's, which refresh() completes with what is this camera's own."""
        self.id, self._mqtt, self._shared, self.status = settings.id, mqtt, shared, status
        self.problems, self._metrics = Problems(), Metrics(time.monotonic())
        self.worker = CameraWorker(settings, active, self.problems, unattended=True, findings=shared.findings)
        self._presence, self._writer = Presence(), EventWriter()
        self._lock = threading.Lock()  # guards the publisher, the switch and the presence
        self._switched_on = self._saved_as_on = shared.files.read(SWITCHED_OFF_FILE, self.id) is None
        self._publisher: MqttPublisher | None = None
        self._test_due = self._look_due = -math.inf
        self._look_asked: float | None = None  # when, until there is a frame to answer it with
        self._view: View | None = None  # for the main thread to look at
        self._last_seen = LastSeen()
        self.waiting: Waiting | None = None
        self.unknown_faces = UnknownFaces()
        self._frame_requests: queue.SimpleQueue[Future[Frame]] = queue.SimpleQueue()
        self._thread, self._stop = threading.Thread(target=self._run, name="worker", daemon=True), threading.Event()
        self.stepped_at = time.monotonic()  # with or without a frame
        self.ended: Future[None] = Future()  # holds the error that ended the worker, if any
        self._apply(settings)

    def start(self) -> None:
        self._connect()
        doing = "watching" if self.worker.enabled else "the privacy switch is off, so not watching"
        log.info("%s%s %s", self.problems.label, doing, printable(self.worker.settings.source.shown))
        self._thread.start()

    def refresh(self, status: Status) -> None:
        self.status = dataclasses.replace(
            status,
            events_dropped=self._publisher.broker.dropped if self._publisher else 0,
            problems=(*self.problems.causes(), *status.problems),
            load=self._metrics.load(self.worker.now, self.worker.frames),
        )

    def fields(self) -> dict[str, Any]:
        """For the control socket."""
        worker = self.worker
        return self.status.fields() | {
            "camera": self.id,
            "camera_online": worker.supervisor.online,
            "enabled": worker.enabled,
            "widened": worker.framing.widened,
            "zones": worker.settings.ignore,
            "drawn_zones": worker.drawn_zones,
        }

    def save_and_publish(self) -> None:
        """Write the privacy switch and the announced entities to the disk, and publish the latest status."""
        if (on := self._switched_on) != self._saved_as_on:
            self._shared.files.write(SWITCHED_OFF_FILE, self.id, None if on else "")
            self._saved_as_on = on
        if self._publisher:
            with self._lock:
                self._publisher.update(self._state())
            self._publisher.save()

    def answer(self, result: str) -> None:
        """After the states, so that whoever hears a result finds what it says."""
        with self._lock:
            if self._publisher:
                self._publisher.update(self._state())
                self._publisher.send(topics.RESULT, result)

    def refuse(self, command: Command, cause: str) -> None:
        with self._lock:
            if self._publisher:
                self._publisher.refuse(command, cause)

    def answer_look(self, analyser: FaceAnalyser, active: ActiveModel) -> None:
        """If cmd/look has been given a frame."""
        if view := self._view:
            self._view, results = None, who_is_there(view, analyser, active)
            scene = whole_scene(view.frame.colour) if self._mqtt and self._mqtt.scene else None
            with self._lock:
                if self._publisher and self._switched_on:
                    self._publisher.answer_look(look_json(results, self.id, time.time()), scene)

    def recent_visit(self, visit_id: str) -> FinishedVisit | None:
        """As it stands, if it is under way or has just ended."""
        visit = self.worker.pipeline.visits.find(self._writer.visit_number(visit_id))
        return self._as_finished(visit) if visit and visit.state.state is not FLAT else None

    def next_frame(self) -> Frame | None:
        """For the preview. None if the camera gives none in time."""
        if self.worker.enabled and self.worker.supervisor.online:
            self.worker.stay_alert()
            self._frame_requests.put(request := Future[Frame]())
            with suppress(TimeoutError):
                return request.result(FRAME_WAIT_S)
        return None

    def reconfigure(self, settings: CameraSettings, mqtt: MqttSettings | None) -> None:
        """Only what has changed is started again, and a broker with TLS, whose certificates may have."""
        with self._lock:
            if mqtt != self._mqtt or (mqtt and mqtt.tls):
                self._disconnect()
                self._mqtt = mqtt
                self._connect()
            self._apply(settings)

    def ask_to_stop(self) -> None:
        self._stop.set()

    def stop(self) -> None:
        """Returns once the worker has decided its open visits, released the camera, and set `ended`."""
        self._stop.set()
        if self._thread.ident:
            self._thread.join()

    def close(self) -> None:
        self.stop()
        self._disconnect()

    def _apply(self, settings: CameraSettings) -> None:
        self.worker.settings = settings
        # Only a broker can turn the camera on again, so without one the switch does not count.
        self.worker.enabled = self._switched_on or not self._mqtt

    def _run(self) -> None:
        try:
            with closing(self.worker):
                for step in self.worker.steps(self._stop):
                    self._publish(step)
                    self._pass_to_main_thread(step)
                    self.stepped_at = time.monotonic()
                    del step  # or its frame would be held while the next is decoded: 6 MB at 1080p
        except Exception as error:
            self.ended.set_exception(error)
        else:
            self.ended.set_result(None)
        self._shared.wake()

    def _publish(self, step: Step) -> None:
        with self._lock:
            if step.frame:
                self._note_presence(step.events, step.frame)
            for event in step.events:
                self._announce(event, step.frame)
            if self._publisher:
                self._handle_commands(self._publisher)
                self._take_look(self._publisher, step.frame)
                self._publisher.update(self._state())

    def _note_presence(self, events: Sequence[Event], frame: Frame) -> None:
        pipeline = self.worker.pipeline
        in_view = {each.visit: each.result for each in pipeline.faces_in_view() if each.result}
        people = [result.person for result in (*(each.result for each in events), *in_view.values()) if result.person]
        self._presence.note(people, pipeline.motion.is_activity or bool(pipeline.faces), frame.time)
        self._presence.note_strangers({visit: not result.person for visit, result in in_view.items()}, frame.time)
        self._last_seen.note((person.id for person in people), time.time())

    def _as_finished(self, visit: Visit) -> FinishedVisit | None:
        """None if it has no verdict, or no look that could be matched."""
        judged, result = visit.evidence.judged, visit.state.result
        if not (result and judged):
            return None
        ids = self._writer.visit_id(visit.id), self.id, self.worker.in_use.model.space_id
        pictures = [crop.picture for crop in visit.evidence.best_crops.crops]
        return FinishedVisit(*ids, result, l2_normalise(aggregate_embeddings(judged)), pictures)

    def _pass_to_main_thread(self, step: Step) -> None:
        for visit in filter(None, map(self._as_finished, step.finished)):
            self._shared.queue_visit(visit)
        while step.frame and not self._frame_requests.empty():
            self._frame_requests.get().set_result(ColourFrame(step.frame.colour, step.frame.time))

    def _handle_commands(self, publisher: "MqttPublisher") -> None:
        commands = publisher.commands()
        if commands.enabled not in (None, self._switched_on):
            self.worker.enabled = self._switched_on = not self._switched_on
            self._presence = Presence()
            self._shared.wake()
            log.info("%sthe camera is switched %s", self.problems.label, "on" if self._switched_on else "off")
        if commands.test and self.worker.now >= self._test_due:
            self._test_due = self.worker.now + MIN_TEST_INTERVAL_S
            publisher.announce(self._json(None), None)
        if commands.look and self._look_asked is None:
            self._look_asked = time.monotonic()
            self.worker.stay_alert()
        for command in commands.teaching:
            if not self._shared.teach(self, command):
                publisher.refuse(command, "too many commands are waiting; try again")
            self._shared.wake()

    def _take_look(self, publisher: "MqttPublisher", frame: Frame | None) -> None:
        """Presses that come faster than MIN_LOOK_INTERVAL_S share the next answer."""
        now, pipeline = time.monotonic(), self.worker.pipeline
        if self._look_asked is None or now < self._look_due:
            return
        if frame and self._switched_on and frame.time >= self._look_asked:  # a skimmed stream first catches up
            self._view = View(ColourFrame(frame.colour, frame.time), pipeline.faces_in_view(), pipeline.motion)
            self._shared.wake()
        elif self._switched_on and now < self._look_asked + MIN_LOOK_INTERVAL_S + FRAME_WAIT_S:
            return
        else:
            cause = "the camera gives no picture" if self._switched_on else "the privacy switch has the camera off"
            publisher.answer_look(look_json(None, self.id, time.time()), None)
            publisher.refuse(Command(topics.ASK_LOOK), cause)
        self._look_asked, self._look_due = None, now + MIN_LOOK_INTERVAL_S

    def _announce(self, event: Event, frame: Frame | None) -> None:
        if not self._publisher:
            sys.stdout.write(self._json(event) + "\n")  # in one piece, or two cameras' lines could mix
            return
        self._publisher.update(self._state())  # first, so that an automation on the event finds the person present
        crop, result = event.crop if self._publisher.settings.snapshot else None, event.result
        self._publisher.announce(self._json(event), jpeg(crop.picture) if crop else None)
        if crop and not result.person:
            scene = frame.colour if frame and self._publisher.settings.scene else None
            suggestion = result.suggestion.name if result.suggestion and result.verdict == "unclear" else None
            picture = Picture(self._writer.visit_id(event.visit), suggestion, portrait(crop.picture, scene))
            self._publisher.pictures.add(picture)

    def _json(self, event: Event | None) -> str:
        model, visits = self.worker.in_use.model, None
        visit = self.worker.pipeline.visits.find(event.visit) if event and not event.result.person else None
        if so_far := visit and self._as_finished(visit):
            visits = self.unknown_faces.visits_by(so_far.visit_id, so_far.embedding, model)
        return self._writer.json(event, self.id, model.id, time.time(), visits)

    def _state(self) -> CameraState:
        worker = self.worker
        present, motion = self._presence.people(worker.now), self._presence.motion(worker.now)
        enabled = self._switched_on or self._saved_as_on  # "OFF" is published only once it would survive a restart
        online, strangers = worker.supervisor.online, self._presence.strangers(worker.now)
        seen = self._last_seen.times(present)
        return CameraState(
            worker.active.people, present, motion, enabled, online, self.status, strangers, self.waiting, seen
        )

    def _connect(self) -> None:
        if self._mqtt:
            from edge_app.service.mqtt_publisher import MqttPublisher  # paho and ssl take memory, so only when needed

            self._publisher = MqttPublisher(self._mqtt, self.id, self._shared.files, self.problems)

    def _disconnect(self) -> None:
        if self._publisher:
            self._publisher.close(
                dataclasses.replace(self._state(), present=set(), motion=False, online=False, strangers=0)
            )
        self._publisher = None
        for part in ("broker", "refusal", "namesake", "command"):
            self.problems.report(part, "")
