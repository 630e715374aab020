"""A network camera: RTSP, MJPEG or another stream, or a still picture that is fetched again and again."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing

import av

from edge_app.adapters.cameras.decoding import Decoder
from edge_app.adapters.cameras.demuxing import Demuxer
from edge_app.adapters.cameras.threaded import plausible_fps
from edge_app.core.face import Face
from edge_app.core.frame import Frame
from edge_app.errors import Fault
from edge_app.settings import CameraSettings

# A decoder that never waits for the network is falling behind it.
BUSY_SHARE, BUSY_S = 0.95, 10.0


class Stream:
    """A threaded.Backend. Where packets stand alone, as in MJPEG, only those that are wanted are decoded."""

    def __init__(self, settings: CameraSettings, pins: dict[str, str]) -> None:
        self._name = settings.source.shown
        with ExitStack() as opened:
            self._demuxer = opened.enter_context(closing(Demuxer(settings, pins)))
            self._decoder = opened.enter_context(closing(Decoder(self._demuxer.stream, self._name)))
            self._opened = opened.pop_all()
        self.fps = plausible_fps(float(self._demuxer.stream.average_rate or self._demuxer.stream.guessed_rate or 0))
        self.buffers, self._keyed = True, False
        self._undecoded: av.Packet[av.VideoStream] | None = None
        self._pictures: list[av.VideoFrame] = []
        self._since = (time.monotonic(), time.thread_time())

    def advance(self) -> bool:
        packet = self._demuxer.next_packet()
        self.buffers, self._keyed = not self._demuxer.polled, self._keyed or packet.is_keyframe
        self._check_pace()
        if self._decoder.intra_only or self._demuxer.polled:
            self._undecoded = packet
            return True
        self._pictures = self._decoder.decode(packet) if self._keyed else []
        return bool(self._pictures)

    def frame(self, time: float) -> Frame | None:
        pictures = self._pictures if self._undecoded is None else self._decoder.decode(self._undecoded)
        return self._decoder.frame(pictures[-1], time) if pictures else None

    def meter(self, frame: Frame, faces: Sequence[Face]) -> None:
        pass

    def close(self) -> None:
        self._opened.close()

    def _check_pace(self) -> None:
        if (elapsed := time.monotonic() - self._since[0]) >= BUSY_S:
            if self.buffers and time.thread_time() - self._since[1] > BUSY_SHARE * elapsed:
                raise Fault(f"{self._name}: too much to decode in real time; use the camera's smaller sub-stream")
            self._since = (time.monotonic(), time.thread_time())
