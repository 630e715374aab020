"""Frames from a video file, a V4L2 camera or a stream, through OpenCV."""

import math
import re
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2

from edge_app.core.arrays import Picture
from edge_app.errors import BadInput, Fault

STREAM_TIMEOUT_MS = 10_000
USUAL_FPS = 25.0  # for a source that does not say


def is_file(source: str) -> bool:
    return not ("://" in source or source.startswith("/dev/") or source.isdecimal() or source == "picamera")


def without_secrets(source: str) -> str:
    """A source as messages show it. Cameras take passwords before the host, in the path and in the query."""
    if "://" not in source:
        return source
    scheme, rest = source.split("://", 1)
    host = re.split(r"[/?#]", rest.rsplit("@", 1)[-1])[0]
    return f"{scheme}://{host}"


@dataclass(frozen=True)
class Frame:
    """The newest frame. Its pixels are converted only if asked for, and only until the next frame is taken."""

    time: float  # seconds since the first frame: the video's own, or the monotonic clock's
    _capture: cv2.VideoCapture

    def colour(self) -> Picture:
        """(height, width, 3), blue first."""
        decoded, picture = self._capture.retrieve()
        if not decoded:
            raise Fault("the camera or video gave a frame that cannot be decoded")
        return picture

    def grey(self) -> Picture:
        return cv2.cvtColor(self.colour(), cv2.COLOR_BGR2GRAY)


class Camera:
    def __init__(self, source: str) -> None:
        self.name = without_secrets(source)
        self.is_file = is_file(source)
        self._failed = False
        self._capture = _open(source)
        if not (self._capture.isOpened() and self._capture.grab()):
            self._capture.release()
            if self.is_file:
                raise BadInput(f"{self.name}: not a video that can be played; give an MP4, MKV, MOV or AVI file")
            raise BadInput(f"{self.name}: no picture; check the address or device, and that nothing else is using it")
        if self.is_file:  # a phone stores its video on its side, and OpenCV 4.11 leaves it so unless asked
            self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps = fps if math.isfinite(fps) and 0 < fps <= 240 else USUAL_FPS

    def __enter__(self) -> "Camera":
        return self

    def __exit__(self, *_: object) -> None:
        self._capture.release()

    def frames(self, stop: threading.Event) -> Iterator[Frame]:
        """Every frame, until the source ends or `stop` is set."""
        start, now = self._clock(), 0.0
        yield Frame(now, self._capture)
        while not stop.is_set() and self._capture.grab():
            stamp = self._clock() - start
            # Raw H.264 and some AVI files carry no timestamps, and joined files start theirs again.
            now = stamp if stamp > now or not self.is_file else now + 1 / self.fps
            yield Frame(now, self._capture)
        self._failed = not (self.is_file or stop.is_set())

    def check(self) -> None:
        """Raise Fault if the frames ended because a live source failed."""
        if self._failed:
            raise Fault(f"{self.name}: the camera stopped sending frames; check its cable or network")

    def _clock(self) -> float:
        return self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 if self.is_file else time.monotonic()


def _open(source: str) -> cv2.VideoCapture:
    if source == "picamera":
        raise BadInput("picamera: Pi camera modules are not supported; use a USB camera's device, a URL or a file")
    # One decoding thread takes the least CPU and holds no frames back.
    options = [cv2.CAP_PROP_N_THREADS, 1]
    if source.isdecimal():
        return cv2.VideoCapture(int(source))
    if "://" in source:
        options += [
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
            STREAM_TIMEOUT_MS,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC,
            STREAM_TIMEOUT_MS,
        ]
        return cv2.VideoCapture(source, cv2.CAP_FFMPEG, options)
    if not Path(source).exists():
        raise BadInput(f"{source}: no such {'file' if is_file(source) else 'camera'}; check the path")
    if is_file(source):
        # An absolute path, or FFmpeg would read "12:30.mp4" as a protocol and a name.
        return cv2.VideoCapture(str(Path(source).resolve()), cv2.CAP_FFMPEG, options)
    return cv2.VideoCapture(source, cv2.CAP_V4L2)
