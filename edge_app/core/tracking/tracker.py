"""Follows each face from frame to frame with one small crop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2

from edge_app.core.analyser import Locator
from edge_app.core.arrays import FloatArray, ImageArray, l2_normalise
from edge_app.core.detection.motion import LOG_LEVELS, Motion
from edge_app.core.face import Box, Face
from edge_app.core.frame import Frame
from edge_app.core.imaging.geometry import LOOK_PX, TEMPLATE, estimate_transform
from edge_app.core.imaging.pyramid import Pyramid
from edge_app.core.tracking.movement import Movement
from edge_app.core.tracking.search_schedule import SearchSchedule

COAST_S = 0.45  # a track outlives its face this long
CONFIRMING_STEPS, CONFIRM_WITHIN_S = 2, 2.0  # a track counts once its face has moved, as this many steps in a row show
# Just under round numbers, so that a frame a little early still counts.
STEP_S = 0.095  # a walking face moves less than half its width in this time, so one crop finds it again
SLOW_STEP_S, SLOW_SIZES = 0.19, 1.5  # for a face that moves less than this many of its sizes a second
MISSED_STEP_S = 0.3
WORN_S = 1.0  # a face is taken for a print on a shirt for this long after it last seemed so
JUMP_GROWTH = 1.3  # in one step; beyond it, the track may have passed to a nearer or further face
THUMBNAIL_PX = 16
JUMP_CORRELATION = 0.85  # between thumbnails of one step and the next; below it, this may be another face
CHANGE_CORRELATION = 0.95  # two people at one camera can be nearly this alike, so below it a look is worth its cost
# A walker's face changes with every step, and nobody takes a walker's place in mid-stride.
WALKING_SIZES, WALKING_JUMP_CORRELATION = 0.7, 0.55

_THUMBNAIL_TEMPLATE = TEMPLATE * (THUMBNAIL_PX / LOOK_PX)


@dataclass(eq=False)
class Track:
    face: Face
    began: float
    seen: float  # when the face was last found
    velocity: complex = 0  # pixels a second
    pace: float = 0  # face sizes a second, over the last several steps
    movement: Movement | None = None  # until it has moved
    moving_steps: int = 0  # in a row
    confirmed: bool = False  # it has moved once, and is followed from then on
    thumbnail: FloatArray | None = None
    jumped: bool = False  # in the latest step
    changed: bool = False  # less than a jump, since the last look at it
    worn: float = -math.inf  # when it last seemed to be on somebody's shirt
    awaited: bool = False  # a verdict is waiting for its next look

    @property
    def moved(self) -> bool:
        return self.moving_steps >= CONFIRMING_STEPS

    @property
    def walking(self) -> bool:
        return self.pace >= WALKING_SIZES

    @property
    def due(self) -> float:
        """When it next has to be looked for."""
        slow = self.moved and not (self.jumped or self.awaited) and abs(self.velocity) < SLOW_SIZES * self.face.size
        return self.seen + (SLOW_STEP_S if slow else STEP_S)

    def expected_box(self, time: float) -> Box:
        (x, y, width, height), shift = self.face.box, self.velocity * (time - self.seen)
        return x + shift.real, y + shift.imag, width, height

    def update(self, face: Face, time: float) -> None:
        if time > self.seen:
            self.pace += 0.3 * (abs(self.velocity) / self.face.size - self.pace)  # as it was, before a jump
            self.velocity += 0.6 * ((face.centre - self.face.centre) / (time - self.seen) - self.velocity)
        leapt = not 1 / JUMP_GROWTH < face.size / self.face.size < JUMP_GROWTH
        self.face, self.seen, self.jumped = face, time, leapt or time - self.seen > MISSED_STEP_S

    def vouch(self) -> None:
        """Its face is one that has moved before."""
        self.movement, self.moving_steps = None, CONFIRMING_STEPS

    def restart(self, pyramid: Pyramid, small: ImageArray) -> None:
        """It may have passed to another face, which may be a picture."""
        self.began, self.movement, self.moving_steps = self.seen, Movement(pyramid, small, self.face), 0


class Tracker:
    def __init__(self, locator: Locator) -> None:
        self._locator = locator
        self.tracks: list[Track] = []
        self._searches = SearchSchedule()

    def only_follows(self, time: float) -> bool:
        """Whether a step now would have no use for motion."""
        return bool(self.tracks) and self._searches.rests(time)

    def is_idle(self, motion: Motion) -> bool:
        """Whether a step would have nothing to do, so that the full frame need not be touched."""
        return not (self.tracks or motion.regions) and motion.warmed_up == self._searches.warmed_up

    def step(self, pyramid: Pyramid, frame: Frame, motion: Motion) -> list[Track]:
        """Follow the tracks and search for new faces, as far as that is due. Returns the confirmed tracks in view."""
        visible, time = self._follow(pyramid, frame.time), frame.time
        lost = [track for track in self.tracks if track not in visible]
        boxes = [track.expected_box(time) for track in lost if track.confirmed]
        if where := self._searches.due(motion, frame.size, time, boxes):
            for face in self._locator.find(pyramid, where, [track.face for track in visible]):
                if track := _match_lost_track(lost, face, time):
                    track.update(face, time)
                    visible.append(track)
                elif not motion.ignores(face.centre):
                    self.tracks.append(Track(face, time, time))
                    visible.append(self.tracks[-1])
        for track in (track for track in visible if track.seen == time):
            if not track.moved:
                _watch_for_movement(track, pyramid, frame.small)
                track.confirmed |= track.moved
            if track.confirmed:
                _watch_for_jump(track, pyramid)
            if any(track.face.is_worn_by(other.face) for other in self.tracks):
                track.worn = time
        self.tracks = [
            track
            for track in self.tracks
            if time - track.seen <= COAST_S and (track.moved or time - track.began <= CONFIRM_WITHIN_S)
        ]
        return [track for track in visible if track.confirmed and time - track.worn > WORN_S]

    def _follow(self, pyramid: Pyramid, time: float) -> list[Track]:
        """When two tracks land on one face it goes to the one that expected it: the other is hidden behind."""
        found = []
        for track in self.tracks:
            if time < track.due:
                found.append((math.inf, track, track.face))
            elif face := self._locator.refine(pyramid, track.face, track.velocity * (time - track.seen)):
                found.append((_association_cost(track, face, time), track, face))
        visible: list[Track] = []
        for _, track, face in sorted(found, key=lambda item: item[0]):
            if not any(face.overlaps(other.face) for other in visible):
                visible.append(track)
                if face is not track.face:
                    track.update(face, time)
        return visible


def _match_lost_track(lost: Sequence[Track], face: Face, time: float) -> Track | None:
    """The track that has just lost a face like this one."""
    near = [track for track in lost if track.seen < time and _association_cost(track, face, time) < 1]
    return min(near, key=lambda track: _association_cost(track, face, time), default=None)


def _association_cost(track: Track, face: Face, time: float) -> float:
    """How far a face is from where a track expects it, in face sizes, plus its change of size and its time away."""
    expected = track.face.centre + track.velocity * (time - track.seen)
    growth = abs(math.log(face.size / track.face.size))
    return abs(face.centre - expected) / track.face.size + 2 * growth + (time - track.seen)


def _watch_for_movement(track: Track, pyramid: Pyramid, small: ImageArray) -> None:
    if track.movement is None:
        track.movement = Movement(pyramid, small, track.face)
    else:
        track.moving_steps = track.moving_steps + 1 if track.movement.has_moved(pyramid, small, track.face) else 0
        track.movement = None if track.moved else track.movement


def _watch_for_jump(track: Track, pyramid: Pyramid) -> None:
    matrix = estimate_transform(track.face.landmarks, _THUMBNAIL_TEMPLATE)
    values = cv2.LUT(pyramid.crop(matrix, THUMBNAIL_PX, THUMBNAIL_PX), LOG_LEVELS).ravel()
    before, track.thumbnail = track.thumbnail, l2_normalise(values - cv2.mean(values)[0])
    least = WALKING_JUMP_CORRELATION if track.walking else JUMP_CORRELATION
    correlation = 1.0 if before is None else float(before @ track.thumbnail)
    track.jumped |= correlation < least
    track.changed |= correlation < CHANGE_CORRELATION
