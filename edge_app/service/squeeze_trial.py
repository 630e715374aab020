"""Whether one visitor's face is truer as the camera sends it, or widened.

The finder's landmarks say little, since it moves them towards a usual face. So both versions are put to face space, and
to the matcher, which compares members with their own photos and so is not misled by a narrow face.
"""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from edge_app.core.analyser import FaceAnalyser, look_crop
from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.embedding.descriptor import GradientDescriptor
from edge_app.core.embedding.face_space import view_features
from edge_app.core.embedding.gradients import gradients
from edge_app.core.embedding.quality import pose
from edge_app.core.face import Face
from edge_app.core.frame import Frame
from edge_app.core.imaging.pyramid import Pyramid
from edge_app.core.look import FACE_ON, Look
from edge_app.core.matching.matcher import Matcher, aggregate_embeddings

MAX_YAW = 0.5  # about 20 degrees. A head that is turned further is narrower, just as a squeezed one is
ROUND_LOOKS, MAX_LOOKS, MAX_TRIES = 3, 9, 30  # a face is judged after each round, and then left alone
# A gain is the log of how many times nearer to face space the widened look is. It is about -0.2 for a true picture and
# +0.2 for a 16:9 one in 4:3, and differs by 0.12 from face to face; the benchmark's `squeeze` part prints all three.
CLEAR_GAIN = 0.2
# In standard deviations of strangers' similarities: how much more like a member one version must be than the other,
# where face space agrees, and where it leans the other way.
LEAD_STDS, CONTRARY_LEAD_STDS = 0.3, 1.5


class Vote(IntEnum):
    MEMBER_IS_TRUE = -6  # as sent. That holds too for one who was enrolled from this camera's squeezed crops
    TRUE = -1
    NONE = 0
    SQUEEZED = 1
    MEMBER_IS_SQUEEZED = 3


@dataclass(frozen=True, eq=False)
class Version:
    """Of a face, in one of the two shapes."""

    look: Look | None  # None if it is too far from face space to pass for a face
    picture: ImageArray
    log_distance: float


class SqueezeTrial:
    def __init__(self, analyser: FaceAnalyser) -> None:
        """The analyser must be the default recipe's."""
        self._analyser, self._tries = analyser, 0
        self._plain: list[Look] = []
        self._wide: list[Look] = []
        self.gains: list[float] = []
        self.over = self._stranger = False

    @property
    def embedding(self) -> FloatArray:
        """Of the first stage, to tell this face from another trial's."""
        return aggregate_embeddings(self._wide)

    @property
    def leans_to_squeezed(self) -> bool:
        return sum(self.gains) > 0 and not self.over

    def add(self, face: Face, seen_in: Frame, plain: Frame, wide: Frame, matcher: Matcher) -> Vote:
        """What this face says so far. The three frames are one picture in different shapes."""
        self._tries += 1
        self.over = self._tries >= MAX_TRIES
        second = self._version(face, seen_in, wide) if pose(face)[0] <= MAX_YAW else None
        if not (second and second.look) or second.look.quality.reject_reason or second.look.quality.yaw > MAX_YAW:
            return Vote.NONE
        first = self._version(face, seen_in, plain)
        if not first or FACE_ON not in (second.look.view, first.look and first.look.view):
            return Vote.NONE
        if first.look and first.look.quality.reject_reason == "small":  # widening alone would make it the better one
            return Vote.NONE
        self._plain += [first.look] if first.look else []
        self._wide.append(second.look)
        self.gains.append(first.log_distance - second.log_distance)
        vote = self._vote(first, second, matcher)
        self.over |= vote not in (Vote.NONE, Vote.SQUEEZED) or len(self.gains) >= MAX_LOOKS
        return vote

    def _vote(self, plain: Version, wide: Version, matcher: Matcher) -> Vote:
        gain, looks = float(np.mean(self.gains)), len(self.gains)
        if gain <= -CLEAR_GAIN / min(looks, ROUND_LOOKS):
            return Vote.TRUE
        if looks % ROUND_LOOKS:
            return Vote.NONE
        return self._member_vote(plain, wide, matcher, gain) or (Vote.SQUEEZED if gain >= CLEAR_GAIN else Vote.NONE)

    def _member_vote(self, plain: Version, wide: Version, matcher: Matcher, gain: float) -> Vote:
        if self._stranger or not matcher.people:
            return Vote.NONE
        runs = [self._plain, self._wide]
        if verifier := self._analyser.verifier:
            runs = [[verifier.verify(v.look, v.picture, v.look.face)] if v.look else [] for v in (plain, wide)]
        self._stranger = not any(matcher.match_looks(run).resembles for run in runs)  # and is not asked about again
        as_sent, widened = (matcher.nearest(aggregate_embeddings(run))[1] if run else 0 for run in runs)
        lead = (widened - as_sent) / matcher.calibration.pairs.std
        if abs(lead) < (LEAD_STDS if lead * gain > 0 else CONTRARY_LEAD_STDS):
            return Vote.NONE
        if lead > 0:
            return Vote.MEMBER_IS_SQUEEZED if matcher.match_looks(runs[1]).resembles else Vote.NONE
        return Vote.MEMBER_IS_TRUE if matcher.match_looks(runs[0]).person else Vote.NONE

    def _version(self, face: Face, seen_in: Frame, frame: Frame) -> Version | None:
        pyramid, moved = Pyramid(frame.grey), replace(face, points=face.points * np.divide(frame.size, seen_in.size))
        locator = self._analyser.locator
        if not (found := moved if frame.size == seen_in.size else locator.refine(pyramid, moved)):
            return None
        found = locator.refine_landmarks(pyramid, found) or found  # the finder may doubt a face in the wrong shape
        crop = look_crop(pyramid, found)
        return Version(self._analyser.descriptor.describe(found, crop, pyramid), frame.grey, self._log_distance(crop))

    def _log_distance(self, crop: ImageArray) -> float:
        """The mean log of three squared distances: from the face-on space, within it, and from its mean face."""
        descriptor = self._analyser.descriptor
        assert isinstance(descriptor, GradientDescriptor)
        graph, stds = descriptor.projection, descriptor.space.stds[:1]
        difference = gradients(crop) - descriptor.space.mean_faces[:1]
        weights = graph.run(graph.encode(difference[0]))[None, : stds.size]
        outside, inside, _ = view_features(difference, weights, stds)
        return float(np.log([outside + 1e-9, inside + 1e-9, np.vdot(difference, difference)]).mean())
