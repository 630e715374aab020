"""Plays coded frames to the real frame loop as a live stream would, but without waiting for them."""

import io
import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from unittest import mock

from edge_app.adapters.cameras.decoding import Decoder, open_input
from edge_app.adapters.cameras.skimming import Picture, Skimmer
from edge_app.core.face import Face
from edge_app.core.frame import Frame
from edge_app.core.tracking.visits import Event
from edge_app.formats.model import Model
from edge_app.service.active_model import ActiveModel
from edge_app.service.camera_worker import CameraWorker
from edge_app.service.problems import Problems
from edge_app.settings import CameraSettings
from edge_app.source import Source
from eigendoor_bench.harness.coding import FPS, Coded


@dataclass(frozen=True)
class Played:
    events: list[tuple[float, Event]]  # each with the time at which it would have been announced
    skimmed: list[bool]  # for each frame, whether the stream was being skimmed as it came
    began: float  # the first frame's time


class _Playback:
    """A Camera. Its clock moves on to each frame's time, and by the CPU time that is spent."""

    fps, waiting = FPS, ""

    def __init__(self, coded: Sequence[Coded], may_skim: bool) -> None:
        self._file = open_input(io.BytesIO(b"".join(each.content for each in coded[:FPS])))
        self._decoder = Decoder(self._file.streams.video[0], "playback", motion_vectors=True)
        self._skimmer, self._may_skim, self._coded = Skimmer(self._decoder, FPS), may_skim, coded
        self._pictures: Iterator[Picture] = iter(())
        self.skimmed: list[bool] = []
        self.began, self._idle = time.monotonic(), -math.inf

    @property
    def clock(self) -> float:
        return self._idle + time.thread_time()

    def take(self, due: float, calm: bool = False) -> Frame | None:
        while not (late := next((each for each in self._pictures if each[1] >= due), None)):
            if (index := len(self.skimmed)) == len(self._coded):
                raise EOFError
            self._idle = max(self._idle, index / FPS - time.thread_time())
            self.skimmed.append(self._skimmer.skimming)
            packet = self._coded[index].packet()
            self._pictures = self._skimmer.pictures(packet, self.began + index / FPS, calm and self._may_skim)
        return self._decoder.frame(*late)

    def meter(self, frame: Frame, faces: Sequence[Face]) -> None:
        pass

    def close(self) -> None:
        self._decoder.close()
        self._file.close()


def play(model: Model, coded: Sequence[Coded], may_skim: bool = True) -> Played:
    camera, settings = _Playback(coded, may_skim), CameraSettings(source=Source("file", "", ""), aspect="4:3")
    worker = CameraWorker(settings, ActiveModel(model, "normal", None, model.liveness), Problems(), unattended=False)
    with mock.patch("edge_app.service.camera_supervisor.open_camera", lambda *_: camera), closing(worker):
        events = [(camera.clock, event) for step in worker.steps(threading.Event()) for event in step.events]
    return Played(events, camera.skimmed, camera.began)
