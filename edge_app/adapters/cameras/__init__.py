"""Pi camera modules, USB cameras, network cameras and video files, behind one interface.

Each kind's library is imported only when such a camera is opened.
"""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Protocol

from edge_app.adapters.cameras.threaded import Backend, ThreadedCamera
from edge_app.core.face import Face
from edge_app.core.frame import Frame
from edge_app.errors import BadInput
from edge_app.settings import CameraSettings


class Camera(Protocol):
    began: float  # when it was opened, on the monotonic clock, which frames' times follow
    fps: float
    waiting: str  # why a camera that is well gives no frame yet; otherwise empty

    def take(self, due: float, calm: bool = False) -> Frame | None:
        """The first frame from that time on, or None if half a second passes without it.

        With `calm`, a stream may give only its keyframes until something moves. The rest then come late.
        Raises EOFError at the end of a file, and BadInput or Fault if a camera will not open or stops.
        """

    def meter(self, frame: Frame, faces: Sequence[Face]) -> None:
        """Expose for these faces, if the camera can."""

    def close(self) -> None:
        """Raises Stuck if the camera cannot be released."""


def open_camera(settings: CameraSettings, real_time: bool = True, pins: dict[str, str] | None = None) -> Camera:
    """A live camera opens in the background. A file is opened now, and plays in real time or as fast as it can.

    `pins` holds the certificate that each "host:port" has shown before, and gains any that is seen for the first time.
    """
    source = settings.source
    if source.kind == "mistyped":
        raise BadInput(f"{source} is neither a file nor a whole address; write it as rtsp://USER:PASSWORD@HOST/PATH")
    if source.kind == "file":
        from edge_app.adapters.cameras.video_file import VideoFile

        return VideoFile(source.location, real_time)
    load = functools.partial(_load, settings, {} if pins is None else pins)
    return ThreadedCamera(source.shown, load, remote=source.kind == "stream")


def request_access(settings: CameraSettings) -> None:
    """Call on the main thread. macOS shows its question about the camera only if that thread opens it first."""
    if sys.platform == "darwin" and settings.source.kind == "device":
        from edge_app.adapters.cameras.usb import open_device

        open_device(settings.source.location).release()


def _load(settings: CameraSettings, pins: dict[str, str]) -> Callable[[], Backend]:
    """Imports the camera's library, and returns what opens it."""
    if settings.source.kind == "stream":
        from edge_app.adapters.cameras.stream import Stream

        return functools.partial(Stream, settings, pins)
    if settings.source.kind == "picamera":
        from edge_app.adapters.cameras.picamera import PiCamera, load_library

        return functools.partial(PiCamera, load_library(), settings)
    from edge_app.adapters.cameras.usb import UsbCamera

    return functools.partial(UsbCamera, settings)
