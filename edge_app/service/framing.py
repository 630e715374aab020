"""Gives a camera's frames their true shape, and turns them upright.

Many cameras squeeze a 16:9 scene into a 4:3 sub-stream and do not say so. Each visitor's face votes on that, until the
matter is settled. It takes a member, or three different strangers, to widen the picture, and later votes can undo it.
"""

import hashlib
import logging
import math
from collections import deque

from edge_app.console import printable
from edge_app.core.arrays import FloatArray
from edge_app.core.default_recipe import DefaultRecipe
from edge_app.core.face import Face
from edge_app.core.frame import Frame, RotatedFrame, bare, with_aspect
from edge_app.core.pipeline import Pipeline
from edge_app.formats.model import Model
from edge_app.service.active_model import ActiveModel
from edge_app.service.squeeze_trial import SqueezeTrial, Vote
from edge_app.settings import CameraSettings

log = logging.getLogger(__name__)

NARROW, WIDE = 4 / 3, 16 / 9
# Frames that may be squeezed: from 960x1080 to 720x480. Cameras squeeze only their smaller streams.
MIN_ASPECT, MAX_ASPECT, MAX_WIDTH = 0.85, 1.5, 1024
# Sums of votes. Widening adds as much again, so that one odd face does not undo it.
SETTLED_TRUE, WIDENED, SETTLED_WIDE = -3, 3, 12
SAME_VOTER_FMR = {Vote.SQUEEZED: 0.02, Vote.TRUE: 1e-3}  # counting one narrow face twice is the worse mistake
MAX_VOTERS = 50
RECENT_FRAMES, RECENT_PIXELS = 12, 3_700_000  # the most that is kept: just over a second of a visit at 640x480
FEW_FRAMES = 6  # unless a face seems squeezed. With 4, one more of 32 squeezed clips goes unnamed
CALM_S = 1.0  # after this long without motion only the latest frame is kept, and without its face a trial ends


class Framing:
    def __init__(self, settings: CameraSettings, sums: dict[str, int]) -> None:
        """`sums` holds each stream's votes, and may outlive the program."""
        self._settings, self._sums, self._forced = settings, sums, settings.aspect_ratio
        self._size, self._key, self._sum = (0, 0), "", SETTLED_TRUE
        self._projection = b""  # that made the voters' embeddings
        self._latest: tuple[SqueezeTrial, Face, float] | None = None  # where and when its face was last seen
        self._voters: deque[FloatArray] = deque(maxlen=MAX_VOTERS)
        self.recent: deque[Frame] = deque()  # as the camera sent them, from just before anything moved
        self._busy_at = -math.inf

    @property
    def widened(self) -> bool:
        return self._sum >= WIDENED

    def apply(self, sent: Frame) -> Frame:
        if sent.size != self._size:
            self._begin(sent.size)
        return self._framed(sent, self._forced or (WIDE if self.widened else None))

    def observe(self, sent: Frame, frame: Frame, pipeline: Pipeline, active: ActiveModel) -> bool:
        """After the pipeline's step on `frame`, which apply() made of `sent`. True if the shape has now changed."""
        if not (SETTLED_TRUE < self._sum < SETTLED_WIDE and isinstance(active.model.recipe, DefaultRecipe)):
            self._rest()
            return False
        busy = pipeline.motion.regions or pipeline.faces
        if sent.time - (self.recent[-1].time if busy and self.recent else self._busy_at) > CALM_S:
            self.recent.clear()  # nothing moves; or the camera was away, and these would be old news
        self._busy_at = sent.time if busy else self._busy_at
        while len(self.recent) >= FEW_FRAMES and not (self._latest and self._latest[0].leans_to_squeezed):
            self.recent.popleft()
        self.recent.append(bare(sent))
        if not pipeline.faces:
            return False
        face, was_widened = max(pipeline.faces, key=lambda each: (each.confident, each.size)), self.widened
        trial = self._trial_of(face, frame.time, active)
        if not trial.over:
            # 704x576 is narrower than 4:3 even when nothing is squeezed to speak of.
            plain, wide = (self._framed(sent, aspect) for aspect in (max(NARROW, sent.size[0] / sent.size[1]), WIDE))
            self._count(trial.add(face, frame, plain, wide, pipeline.judges.matcher), trial, active.model)
        return self.widened != was_widened

    def _begin(self, size: tuple[int, int]) -> None:
        (width, height), source, self._size = size, self._settings.source, size
        self._rest()
        self._sum = SETTLED_TRUE
        # A Pi or USB camera crops to the size that it is asked for.
        if self._forced or source.kind not in ("stream", "file"):
            return
        if MIN_ASPECT <= width / height <= MAX_ASPECT and width <= MAX_WIDTH:
            place = self._settings.address.url if source.kind == "stream" else source.location
            self._key = f"{width}x{height} {hashlib.sha256(place.encode(errors='replace')).hexdigest()[:8]}"
            self._sum, self.recent = (
                self._sums.get(self._key, 0),
                deque(maxlen=min(RECENT_FRAMES, RECENT_PIXELS // (width * height))),
            )
            if self.widened:
                log.info("%s is widened to 16:9, as its faces showed before", source)

    def _trial_of(self, face: Face, time: float, active: ActiveModel) -> SqueezeTrial:
        """By the face's place, since a squeezed face may never pass for a visit."""
        recipe = active.model.recipe
        assert isinstance(recipe, DefaultRecipe)
        if recipe.projection != self._projection:
            self._projection, self._latest = recipe.projection, None
            self._voters.clear()
        trial, before, seen = self._latest or (None, face, time)
        if not trial or time - seen > CALM_S or abs(face.centre - before.centre) > face.size:
            trial = SqueezeTrial(active.analyser())
        self._latest = trial, face, time
        return trial

    def _count(self, vote: Vote, trial: SqueezeTrial, model: Model) -> None:
        if vote in SAME_VOTER_FMR:
            alike = model.recipe.first_stage_calibration.pairs.threshold_at(SAME_VOTER_FMR[vote])
            if any(voter @ trial.embedding >= alike for voter in self._voters):
                return
            self._voters.append(trial.embedding)
        was_widened, self._sum = self.widened, self._sum + vote
        if self.widened and not was_widened:
            self._sum = 2 * WIDENED
            self._say(
                'are squeezed, so its picture is now widened to 16:9. If that is wrong, set camera.aspect = "%d:%d"'
            )
        elif was_widened and not self.widened:
            self._sum = min(self._sum, 0)
            self._say("are not squeezed after all, so its picture is left at %dx%d")
        if vote:  # who has voted is not stored, so neither are votes that have not yet widened it
            self._sums[self._key] = self._sum if self.widened else min(self._sum, 0)

    def _say(self, finding: str) -> None:
        log.warning("the faces from %s %s", printable(self._settings.source.shown), finding % self._size)

    def _framed(self, sent: Frame, aspect: float | None) -> Frame:
        settings, frame = self._settings, with_aspect(sent, aspect) if aspect else sent
        orientation = (settings.rotation, settings.flip_horizontal, settings.flip_vertical)
        return RotatedFrame(frame, *orientation) if any(orientation) else frame

    def _rest(self) -> None:
        self._latest = None
        self.recent.clear()
