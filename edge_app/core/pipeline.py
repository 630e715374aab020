"""Frames and timestamps in, events out: motion, find, follow, look, name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from edge_app.core.analyser import FaceAnalyser
from edge_app.core.detection.flicker import Flicker
from edge_app.core.detection.motion import Motion, MotionDetector, Zone
from edge_app.core.embedding.liveness import is_monochrome
from edge_app.core.embedding.quality import FULL_PX, MIN_RECOGNISE_PX
from edge_app.core.face import Face
from edge_app.core.frame import Frame
from edge_app.core.imaging.pyramid import Pyramid
from edge_app.core.look import Look
from edge_app.core.matching.calibration import ImpostorDistribution
from edge_app.core.matching.matcher import MatchResult
from edge_app.core.tracking.best_crops import Crop, cut_crop
from edge_app.core.tracking.evidence import Judges
from edge_app.core.tracking.search_schedule import SEARCH_S
from edge_app.core.tracking.tracker import STEP_S, Track, Tracker
from edge_app.core.tracking.visits import HIDDEN_S, UNCLEAR_AFTER_S, Event, Sighting, Visit, Visits

PERSISTENT_STEP_S = 0.38  # while only leaves or traffic move
OPEN_LOOK_S = 0.37  # between looks at a face that could still get a better verdict, unless it seems to be better seen
NEARING_LOOK_S = 0.55  # the same for a face that comes nearer, if only its best look will be judged
FINAL_LOOK_S = 0.95  # between looks that only check that it is still the same face
NEARER = 1.25  # times the size at the last look: then a face seems to be better seen, until it has FULL_PX
DISTANT_WAIT_S = 0.75  # before the first look at a face that is too small to name
COLOUR_CHECK_S = 1.0  # between checks for a monochrome picture, while the light holds


@dataclass(frozen=True)
class FaceInView:
    visit: int
    face: Face
    result: MatchResult | None  # None until the visit is decided, and while its name is not confirmed
    seen: float  # when the face was there; a slow one is not looked for at every step


class Pipeline:
    def __init__(
        self, analyser: FaceAnalyser, judges: Judges, first_stage: ImpostorDistribution, ignore: Sequence[Zone] = ()
    ) -> None:
        self._flicker = Flicker()
        self._detector, self._tracker = MotionDetector(ignore), Tracker(analyser.locator)
        # With a verifier, the first stage only has to rank looks and to tell one visitor from the next.
        self._look = analyser.quick_look if judges.verifier else analyser.look
        self.judges, self.visits = judges, Visits(judges, first_stage)
        self._visit_of: dict[Track, Visit] = {}
        self._stepped = self._tracked = self._colour_checked = -math.inf
        self._in_colour = False
        # What the latest step saw, for those who draw or meter.
        self.motion = Motion()
        self.faces: list[Face] = []

    @property
    def due(self) -> float:
        """Frames from before this time are not worth a step."""
        if self._flicker.wants_next_frame:
            return self._stepped
        if self._tracker.tracks:
            return max(self._stepped + STEP_S, min(track.due for track in self._tracker.tracks))
        return self._stepped + (PERSISTENT_STEP_S if self.motion.persistent else SEARCH_S)

    def step(self, frame: Frame) -> list[Event]:
        if self._flicker.is_dark(frame):
            return []
        self._stepped = time = frame.time
        if self._tracker.only_follows(time):
            self.motion, self.faces = replace(self.motion, regions=()), []
        else:
            self.motion, self.faces = self._detector.step(frame, time - self._tracked <= HIDDEN_S), []
        if not self._tracker.is_idle(self.motion):
            pyramid = Pyramid(frame.grey)
            for track in self._tracker.step(pyramid, frame, self.motion):
                self._observe(pyramid, frame, track)
                self.faces.append(track.face)
                self._tracked = time
        events, joined = self.visits.events(time), self.visits.joined
        self._visit_of = {
            track: joined.get(visit, visit) for track, visit in self._visit_of.items() if track in self._tracker.tracks
        }
        return events

    def interrupt(self) -> None:
        """Frames have stopped for a while. What is undecided now would be old news when they come back."""
        self._tracker.tracks, self._visit_of = [], {}
        self.visits.abandon()

    def finish(self) -> list[Event]:
        """The events of visits that are still undecided when the frames end."""
        return self.visits.events(self._stepped, ending=True)

    def faces_in_view(self) -> list[FaceInView]:
        return [
            FaceInView(
                visit.id,
                visit.last.face,
                None if visit.state.person and (track.changed or not visit.present) else visit.state.result,
                track.seen,
            )
            for track, visit in self._visit_of.items()
            if visit.evidence.is_face and visit.last.time == self._stepped
        ]

    def _observe(self, pyramid: Pyramid, frame: Frame, track: Track) -> None:
        if track not in self._visit_of:
            self._visit_of[track] = self.visits.begin(Sighting(track.began, track.face))
        visit = self._visit_of[track]
        doubted = visit.latest and (track.jumped or (track.changed and (visit.state.person or not track.walking)))
        if track.seen == frame.time and (doubted or _wants_look(visit, track.face, frame.time)):
            track.changed = False
            if look := self._look(pyramid, track.face):
                cut = partial(self._cut, look, frame)
                if not self.visits.add(visit, look, cut, frame.time, track.jumped):
                    track.restart(pyramid, frame.small)
                    visit = self._visit_of[track] = self.visits.begin(Sighting(frame.time, track.face), moved=False)
                    self.visits.add(visit, look, cut, frame.time, False)
            else:
                self.visits.miss(visit, frame.time, track.jumped)
        visit.last = Sighting(frame.time, track.face, track.velocity, track.walking)
        visit.moved |= track.moved
        track.awaited = bool(visit.evidence.looks) and visit.evidence.wants_looks and not visit.state.final
        if visit.moved:
            track.vouch()

    def _cut(self, look: Look, frame: Frame) -> Crop:
        if not self.judges.liveness:
            return cut_crop(look, frame, for_liveness=False)
        if frame.time >= self._colour_checked + COLOUR_CHECK_S or not self.motion.warmed_up:
            self._colour_checked, self._in_colour = frame.time, not is_monochrome(frame)
        return cut_crop(look, frame, for_liveness=self._in_colour)


def _wants_look(visit: Visit, face: Face, time: float) -> bool:
    since, evidence = time - visit.looked, visit.evidence
    if visit.state.final:
        return since >= (OPEN_LOOK_S if visit.state.person and not visit.present else FINAL_LOOK_S)
    if not evidence.is_face and face.size < MIN_RECOGNISE_PX:  # most have come nearer, or gone, before that matters
        return time - visit.first.time >= DISTANT_WAIT_S and since >= OPEN_LOOK_S
    if not evidence.is_face:
        return time - visit.first.time < 1 or since >= OPEN_LOOK_S
    if face.size < 0.95 * MIN_RECOGNISE_PX:
        return since >= FINAL_LOOK_S
    look = visit.latest[-1]
    if not look.quality.reject_reason and evidence.wants_looks:
        return True
    nearer = look.face.size < FULL_PX and face.size > min(NEARER * look.face.size, FULL_PX * NEARER**0.5)
    big_enough_now = look.face.size < MIN_RECOGNISE_PX <= 0.95 * face.size
    hopeful_s = NEARING_LOOK_S if visit.nearing and evidence.has_verifier else OPEN_LOOK_S
    hopeful = time - evidence.improved < UNCLEAR_AFTER_S and not evidence.ruled_out
    return nearer or big_enough_now or since >= (hopeful_s if hopeful else FINAL_LOOK_S)
