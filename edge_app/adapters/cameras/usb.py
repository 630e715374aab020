"""A USB or built-in camera, through OpenCV's capture for the system: V4L2 on Linux."""

from collections.abc import Sequence
from pathlib import Path

import cv2

from edge_app.adapters.cameras.threaded import plausible_fps
from edge_app.core.face import Face
from edge_app.core.frame import ColourFrame, Frame
from edge_app.errors import BadInput
from edge_app.settings import CameraSettings

# Left alone, a camera sends 30 uncompressed frames a second, which fills a small board's USB. JPEG frames are a tenth
# of the size, and only those that are used get decoded. At a lower rate the camera would expose for longer.
FORMAT, FPS = "MJPG", 15
BY_ID = Path("/dev/v4l/by-id")


def usb_cameras() -> list[str]:
    """By names that stay the same after a reboot."""
    return sorted(map(str, BY_ID.glob("usb-*-video-index0")))


def open_device(device: str) -> cv2.VideoCapture:
    if device.isdecimal():
        return cv2.VideoCapture(int(device))
    if not Path(device).exists():
        raise BadInput(f"{device}: no such camera; check the path and the cable")
    return cv2.VideoCapture(device, cv2.CAP_V4L2)


class UsbCamera:
    """A threaded.Backend."""

    buffers, skimming = True, False

    def __init__(self, settings: CameraSettings) -> None:
        self._name = settings.source.location
        self._capture = capture = open_device(self._name)
        if not capture.isOpened():
            remedy = "check that nothing else is using it, and that this user may (on Linux, the group video)"
            raise BadInput(f"{self._name}: cannot be opened; {remedy}")
        # The driver takes the nearest that it has. A format or size resets the rate, so that comes last.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*FORMAT))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.width * 3 // 4)
        capture.set(cv2.CAP_PROP_FPS, FPS)
        self.fps = plausible_fps(capture.get(cv2.CAP_PROP_FPS))

    def advance(self, calm: bool) -> bool:
        if not self._capture.grab():
            raise EOFError
        return True

    def frame(self, time: float) -> Frame | None:
        decoded, picture = self._capture.retrieve()
        return ColourFrame(picture, time) if decoded else None

    def meter(self, frame: Frame, faces: Sequence[Face]) -> None:
        pass

    def close(self) -> None:
        self._capture.release()
