"""A network camera: RTSP, MJPEG or another stream, or a still picture that is fetched again and again."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing

import av

from edge_app.adapters.cameras.decoding import Decoder
from edge_app.adapters.cameras.demuxing import Demuxer
from edge_app.adapters.cameras.skimming import SAMPLE_S, Picture, Skimmer
from edge_app.adapters.cameras.threaded import plausible_fps
from edge_app.core.face import Face
from edge_app.core.frame import Frame
from edge_app.errors import Fault
from edge_app.settings import CameraSettings

# A decoder that never waits for the network is falling behind it.
BUSY_SHARE, BUSY_S = 0.95, 10.0
WAITED_S = 0.003  # a read that takes this long has waited for the camera, so no packets are piling up


class Stream:
    """A threaded.Backend. Where packets stand alone, as in MJPEG, only those that are wanted are decoded.

    H.264 is skimmed while all is calm.
    """

    def __init__(self, settings: CameraSettings, pins: dict[str, str]) -> None:
        self._name = settings.source.shown
        with ExitStack() as opened:
            self._demuxer = opened.enter_context(closing(Demuxer(settings, pins)))
            self._decoder = opened.enter_context(
                closing(Decoder(self._demuxer.stream, self._name, motion_vectors=True))
            )
            self._opened = opened.pop_all()
        self.fps = plausible_fps(float(self._demuxer.stream.average_rate or self._demuxer.stream.guessed_rate or 0))
        self._keyed = False
        self._undecoded: av.Packet[av.VideoStream] | None = None
        self._skimmer = Skimmer(self._decoder, self.fps)
        self._picture: Picture | None = None
        self._pictures: Iterator[Picture] = iter(())
        self._since = (time.monotonic(), time.thread_time())
        self._came, self._waited, self._piled_up = 0.0, False, False  # of the latest packet
        self._caught_up = 0.0  # when the latest catch-up ended

    @property
    def buffers(self) -> bool:
        return not (self._demuxer.polled or self._behind)

    @property
    def _behind(self) -> bool:
        """In a catch-up, or among the packets that came during it, which may hold most of a short visit."""
        return self._skimmer.behind or self._came < self._caught_up

    @property
    def skimming(self) -> bool:
        return self._skimmer.skimming

    def advance(self, calm: bool) -> bool:
        catching_up, self._picture = self._skimmer.behind, next(self._pictures, None)
        if self._picture:
            return True
        if catching_up:
            self._caught_up, self._piled_up = time.monotonic(), True
        packet = self._next_packet()
        self._keyed = self._keyed or packet.is_keyframe
        self._check_pace()
        if self._decoder.intra_only or self._demuxer.polled:
            self._undecoded = packet
            return True
        if self._keyed:
            self._pictures = self._skimmer.pictures(packet, self._came, calm)
            self._picture = next(self._pictures, None)
        return self._picture is not None

    def frame(self, time: float) -> Frame | None:
        if self._undecoded is None:
            picture, came = self._picture or (None, time)
            return self._decoder.frame(picture, came if self._behind else time) if picture else None
        pictures = self._decoder.decode(self._undecoded)
        return self._decoder.frame(pictures[-1], time) if pictures else None

    def meter(self, frame: Frame, faces: Sequence[Face]) -> None:
        pass

    def close(self) -> None:
        self._opened.close()

    def _next_packet(self) -> "av.Packet[av.VideoStream]":
        """Sleeps while packets come that will only be kept. Reading them together takes less than half the CPU."""
        if self._waited and (unneeded := self._skimmer.unneeded):
            time.sleep(min((unneeded + 0.5) / self.fps, SAMPLE_S))
            self._piled_up = True
        asked, packet = time.monotonic(), self._demuxer.next_packet()
        now = time.monotonic()
        self._waited = now - asked >= WAITED_S
        self._piled_up &= not self._waited
        self._came = min(now, self._came + 1 / self.fps) if self._piled_up else now
        return packet

    def _check_pace(self) -> None:
        if (elapsed := time.monotonic() - self._since[0]) >= BUSY_S:
            if self.buffers and time.thread_time() - self._since[1] > BUSY_SHARE * elapsed:
                raise Fault(f"{self._name}: too much to decode in real time; use the camera's smaller sub-stream")
            self._since = (time.monotonic(), time.thread_time())
