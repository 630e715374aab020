"""Scenes as a network camera would send them: with a sensor's noise, as H.264."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.frame import PictureType

from edge_app.core.arrays import FloatArray, ImageArray
from eigendoor_bench.harness.rootfs import sh

FPS = 15


@dataclass(frozen=True)
class Coding:
    noise: float  # its standard deviation, in levels of luma
    options: dict[str, str]  # libx264's


CODINGS = {
    "noisy, 512 kbit/s": Coding(3, {"b": "512k", "maxrate": "512k", "bufsize": "512k"}),
    "noisy, constant quality": Coding(3, {"crf": "23"}),
    "clean, constant quality": Coding(1, {"crf": "26"}),
}


@dataclass(frozen=True)
class Coded:
    """One frame, in Annex B's form."""

    content: bytes
    is_keyframe: bool

    def packet(self) -> "av.Packet[av.VideoStream]":
        packet: Any = av.Packet(self.content)
        packet.is_keyframe = self.is_keyframe
        return packet


class Encoder:
    def __init__(self, coding: Coding, keyframe_s: int, codec: str = "libx264") -> None:
        self._noise, self._rng, self._count = coding.noise, np.random.default_rng(0), 0
        context = av.CodecContext.create(codec, "w")
        assert isinstance(context, av.VideoCodecContext)
        context.width, context.height, context.pix_fmt, context.thread_count = 640, 480, "yuv420p", 1
        context.framerate, context.time_base, context.gop_size = Fraction(FPS), Fraction(1, FPS), keyframe_s * FPS
        usual: dict[str, Any] = {"preset": "veryfast", "tune": "zerolatency", "sc_threshold": "0", "forced-idr": "1"}
        context.options, self._context = usual | coding.options, context

    def encode(self, pictures: Iterable[ImageArray]) -> list[Coded]:
        """Each call starts with a keyframe, so what the calls give can be joined in any order."""
        coded: list[Coded] = []
        for index, picture in enumerate(pictures):
            planes = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
            luma = planes[: len(picture)]
            grain = _grain()[self._rng.integers(len(_grain()) - luma.size) :][: luma.size].reshape(luma.shape)
            luma[:] = cv2.addWeighted(luma, 1, grain, self._noise, 0, dtype=cv2.CV_8U)
            frame = av.VideoFrame.from_ndarray(np.asarray(planes, np.uint8), format="yuv420p")
            frame.pts, self._count = self._count, self._count + 1
            frame.pict_type = PictureType.NONE if index else PictureType.I
            coded += [Coded(bytes(packet), packet.is_keyframe) for packet in self._context.encode(frame)]
        return coded


def write_mp4(coded: Iterable[Coded], path: Path) -> Path:
    path.with_suffix(".h264").write_bytes(b"".join(each.content for each in coded))
    sh("ffmpeg", "-nostdin", "-v", "error", "-r", FPS, "-i", path.with_suffix(".h264"), "-c", "copy", path)
    return path


@functools.cache
def _grain() -> FloatArray:
    """So much that two frames' parts of it hardly ever lie near enough for the encoder to find one in the other."""
    return np.random.default_rng(0).standard_normal(16_000_000, np.float32)
