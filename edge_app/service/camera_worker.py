"""One camera's frame loop, which the daemon and `eigendoor watch` both run."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from edge_app.adapters.cameras import request_access
from edge_app.adapters.model_loader import make_liveness
from edge_app.core.detection.motion import Zone
from edge_app.core.frame import Frame
from edge_app.core.pipeline import Pipeline
from edge_app.core.tracking.evidence import Judges, Runner, run_now
from edge_app.core.tracking.visits import RETURN_S, Event, Visit
from edge_app.errors import Fault
from edge_app.service.active_model import ActiveModel
from edge_app.service.camera_supervisor import CameraSupervisor
from edge_app.service.framing import Framing
from edge_app.service.problems import Problems
from edge_app.settings import CameraSettings

# On a small board the verifier takes longer than a step, so for a live camera it runs beside the frame loop.
_LARGE_NETWORKS = ThreadPoolExecutor(1, "verifier")

# With no face and nothing of a visitor's size moving for this long, a stream need not be decoded in full. It is longer
# than any visit waits for its verdict, and than a caller who is turned away stands quite still.
CALM_AFTER_S = 10.0


@dataclass(frozen=True, eq=False)
class Step:
    """What one pass of the loop gave."""

    frame: Frame | None = None  # None if none came; valid until the next step
    events: Sequence[Event] = ()
    finished: Sequence[Visit] = ()  # visits whose crops are complete


@dataclass(frozen=True)
class Findings:
    """What is learned about cameras. The daemon's is stored."""

    pins: dict[str, str] = field(default_factory=dict)
    squeezes: dict[str, int] = field(default_factory=dict)


class CameraWorker:
    """Any thread may replace `settings`, `drawn_zones`, `active` and `enabled`. They apply from the next step."""

    def __init__(
        self,
        settings: CameraSettings,
        active: ActiveModel,
        problems: Problems,
        unattended: bool,
        findings: Findings | None = None,
    ) -> None:
        """Call on the main thread."""
        request_access(settings)
        self.settings, self.active, self.enabled = settings, active, True
        self.drawn_zones: Sequence[Zone] = ()
        self._zones: list[Zone] = []  # the pipeline reads this list at each step, so a new zone ends no visit
        self.in_use = active  # what the pipeline has now; `active` replaces it at the next step
        self._problems, self._unattended, self._findings = problems, unattended, findings or Findings()
        self.now, self.frames = time.monotonic(), 0  # `now` follows a file that plays faster than real time
        self._announced_at, self._alerted = -math.inf, self.now
        self._begin(settings)

    def steps(self, stop: threading.Event, every_frame: bool = False) -> Iterator[Step]:
        """Until `stop` is set or a file ends. The last step decides the visits that are still open.

        With `every_frame`, the frames that the pipeline skips are yielded too.
        """
        try:
            while not stop.is_set():
                yield self._step(self._next_frame(every_frame))
        except (EOFError, Fault) as error:
            yield self._finish()
            if isinstance(error, Fault):
                raise
        else:
            yield self._finish()

    def stay_alert(self) -> None:
        """Have every frame decoded for a while. Any thread may call it."""
        self._alerted = self.now

    def close(self) -> None:
        self.supervisor.close()

    def _begin(self, settings: CameraSettings) -> None:
        self.supervisor = CameraSupervisor(settings, self._problems, self._unattended, self._findings.pins)
        self.framing = Framing(settings, self._findings.squeezes)
        self._new_pipeline(self.active)

    def _next_frame(self, every_frame: bool) -> Frame | None:
        if self.settings != self.supervisor.settings:
            self.supervisor.close()
            self._begin(self.settings)
        was_online = self.supervisor.online
        calm = not every_frame and self.now - self._alerted >= CALM_AFTER_S
        frame = self.supervisor.take(-math.inf if every_frame else self.pipeline.due, self.enabled, calm)
        self.now = max(self.now, frame.time if frame else time.monotonic())
        if not self.supervisor.online:
            self.stay_alert()  # the first frames must be seen, however long they take to come
            if was_online:
                self.pipeline.interrupt()
        return frame

    def _step(self, sent: Frame | None) -> Step:
        if self.active is not self.in_use:
            self._switch_model(self.active)
        events, self._zones[:] = [], [*self.supervisor.settings.ignore, *self.drawn_zones]
        frame = sent and self.framing.apply(sent)
        if sent and frame and frame.time >= self.pipeline.due:
            before = self.pipeline.motion
            events, self.frames = self.pipeline.step(frame), self.frames + 1
            motion = self.pipeline.motion  # the same as before, if the frame was too dark to be used
            if self.pipeline.faces or motion.is_activity or not motion.warmed_up or motion is before:
                self.stay_alert()
            self._announced_at = self.now if events else self._announced_at
            self.supervisor.meter(frame, self.pipeline.faces)
            if self.framing.observe(sent, frame, self.pipeline, self.in_use):
                events, frame = events + self._reshape(), self.framing.apply(sent)
        return Step(frame, events, self.pipeline.visits.finished(self.now))

    def _reshape(self) -> list[Event]:
        """The visit that showed the true shape is seen again in that shape, unless that could repeat an event."""
        if self.now - self._announced_at <= RETURN_S:
            self.pipeline.interrupt()
            return []
        self._new_pipeline(self.in_use)
        return [event for sent in list(self.framing.recent) for event in self.pipeline.step(self.framing.apply(sent))]

    def _finish(self) -> Step:
        return Step(None, self.pipeline.finish(), self.pipeline.visits.finished(math.inf))

    def _switch_model(self, active: ActiveModel) -> None:
        """Visits go on unless the face space changes."""
        if active.model.space_id == self.in_use.model.space_id:
            self._follow(active)
        else:
            self._new_pipeline(active)

    def _new_pipeline(self, active: ActiveModel) -> None:
        settings = self.supervisor.settings
        run: Runner = run_now if settings.source.kind == "file" else _LARGE_NETWORKS.submit
        recipe, analyser = active.model.recipe, active.analyser()
        judges = Judges(active.matcher(), analyser.verifier, None, run, analyser.locator)
        self.pipeline = Pipeline(analyser, judges, recipe.first_stage_calibration.pairs, self._zones)
        self._follow(active)

    def _follow(self, active: ActiveModel) -> None:
        self.in_use = active
        self.pipeline.judges.liveness = make_liveness(active.liveness) if active.liveness else None
        self.pipeline.visits.set_matcher(active.matcher(), self.now)
