"""Follows each face from frame to frame with one small crop."""

import math
from dataclasses import dataclass

from edge_app.core.face import Face
from edge_app.core.finder import Finder
from edge_app.core.motion import Motion
from edge_app.core.pyramid import Pyramid

COAST_S = 0.45  # a track outlives its face this long; after that, visits are joined by likeness and not by place
CONFIRMING_STEPS = 2  # of the face itself moving: a portrait on the wall never does, whoever walks past it
CONFIRM_WITHIN_S = 1.0


@dataclass(eq=False)
class Track:
    face: Face
    began: float
    seen: float  # when the face was last found
    velocity: complex = 0  # pixels a second
    moved: int = 0  # steps in which the face was moving

    @property
    def confirmed(self) -> bool:
        return self.moved >= CONFIRMING_STEPS

    def update(self, face: Face, time: float) -> None:
        if time > self.seen:
            self.velocity += 0.6 * ((face.centre - self.face.centre) / (time - self.seen) - self.velocity)
        self.face, self.seen = face, time


class Tracker:
    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self.tracks: list[Track] = []

    def step(self, pyramid: Pyramid, motion: Motion, time: float, search_level: int | None) -> list[Track]:
        """Follow every track, search the moving regions if given a level, and return the confirmed tracks in view."""
        visible = self._follow(pyramid, time)
        if search_level is not None:
            for face in self._finder.find(pyramid, search_level, motion.regions, [track.face for track in visible]):
                if _moves(face, motion):
                    visible.append(self._adopt(face, time))
        for track in visible:
            if not track.confirmed:
                track.moved += _moves(track.face, motion)
        self.tracks = [
            track
            for track in self.tracks
            if time - track.seen <= COAST_S and (track.confirmed or time - track.began <= CONFIRM_WITHIN_S)
        ]
        return [track for track in visible if track.confirmed]

    def _follow(self, pyramid: Pyramid, time: float) -> list[Track]:
        """When two tracks land on one face it goes to the one that expected it: the other is hidden behind."""
        found = []
        for track in self.tracks:
            shift = track.velocity * (time - track.seen)
            if face := self._finder.refine(pyramid, track.face, shift):
                found.append((_surprise(track, face, time), track, face))
        visible: list[Track] = []
        for _, track, face in sorted(found, key=lambda item: item[0]):
            if not any(face.overlaps(other.face) for other in visible):
                track.update(face, time)
                visible.append(track)
        return visible

    def _adopt(self, face: Face, time: float) -> Track:
        """The track that has just lost a face like this one, or a new track."""
        lost = [track for track in self.tracks if track.seen < time and _surprise(track, face, time) < 1]
        if lost:
            track = min(lost, key=lambda track: _surprise(track, face, time))
            track.update(face, time)
        else:
            track = Track(face, time, time)
            self.tracks.append(track)
        return track


def _surprise(track: Track, face: Face, time: float) -> float:
    """How far a face is from where a track expects it, in face sizes, plus its change of size and its time away."""
    expected = track.face.centre + track.velocity * (time - track.seen)
    growth = abs(math.log(face.size / track.face.size))
    return abs(face.centre - expected) / track.face.size + 2 * growth + (time - track.seen)


def _moves(face: Face, motion: Motion) -> bool:
    x, y, width, height = face.box
    return motion.touches((x + 0.15 * width, y + 0.2 * height, 0.7 * width, 0.7 * height))
