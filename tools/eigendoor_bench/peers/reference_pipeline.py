"""The reference peer: what a careful engineer would build today, with every saving that does not need our networks.

It has our own motion gate and frame schedule: ten steps a second on a face, five otherwise, and fewer in persistent
motion. YuNet runs on the half-size frame while anything moves or is tracked, and int8 MobileFaceNet at most five times
a track.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray, l2_normalise
from edge_app.core.detection.motion import Motion, MotionDetector
from edge_app.core.frame import Frame
from edge_app.core.pipeline import PERSISTENT_STEP_S
from edge_app.core.tracking.search_schedule import SEARCH_S
from edge_app.core.tracking.tracker import STEP_S
from edge_app.core.tracking.visits import HIDDEN_S
from eigendoor_bench.context import MOBILEFACENET, YUNET
from eigendoor_bench.peers.recognisers import Embed, YuNet, mobilefacenet

MAX_LOOKS, MIN_FACE_PX = 5, 48  # for the embedding network, in each track
FORGET_S = 1.0  # a track outlives its face this long


@dataclass(eq=False)
class _Track:
    row: FloatArray  # as YuNet gives it
    seen: float
    embeddings: list[FloatArray] = field(default_factory=list)
    best: int = -1


class ReferencePeer:
    def __init__(self, detect: Callable[[ImageArray], FloatArray], embed: Embed) -> None:
        self._detect, self._embed = detect, embed
        self._class_vectors = l2_normalise(np.random.default_rng(0).standard_normal((5, 128)))  # only the cost matters
        self._motion_detector, self._motion = MotionDetector(), Motion()
        self._tracks: list[_Track] = []
        self._stepped = self._tracked = -math.inf

    @property
    def due(self) -> float:
        return self._stepped + (STEP_S if self._tracks else PERSISTENT_STEP_S if self._motion.persistent else SEARCH_S)

    def step(self, frame: Frame) -> None:
        self._stepped = time = frame.time
        self._motion = self._motion_detector.step(frame, time - self._tracked <= HIDDEN_S)
        self._tracks = [track for track in self._tracks if time - track.seen <= FORGET_S]
        if self._motion.regions or self._tracks:
            for row in 2 * self._detect(_half_size(frame.colour)):
                self._follow(frame.colour, row, time)
        if self._tracks:
            self._tracked = time

    def _follow(self, picture: ImageArray, row: FloatArray, time: float) -> None:
        def apart(track: _Track) -> float:
            return float(np.abs(track.row[:2] - row[:2]).max())

        track = min((track for track in self._tracks if track.seen < time), key=apart, default=None)
        if track is None or apart(track) > row[2]:
            track = _Track(row, time)
            self._tracks.append(track)
        track.row, track.seen = row, time
        if row[2] >= MIN_FACE_PX and len(track.embeddings) < MAX_LOOKS:
            track.embeddings.append(self._embed(picture, row))
            track.best = int((self._class_vectors @ np.mean(track.embeddings, axis=0)).argmax())


def load_reference_peer(peers: Path, picture: ImageArray) -> ReferencePeer:
    """Both networks are run once on a frame of the clip, so that their first allocations are not counted."""
    yunet, embed = YuNet(peers / YUNET), mobilefacenet(peers / MOBILEFACENET)
    yunet.find(_half_size(picture))
    embed(picture, np.arange(15, dtype=np.float32) ** 2)
    return ReferencePeer(yunet.find, embed)


def _half_size(picture: ImageArray) -> ImageArray:
    return cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
