"""Keeps the camera open: reports one that fails, and opens it again."""

import time
from collections.abc import Sequence

from edge_app.adapters.cameras import Camera, open_camera
from edge_app.adapters.cameras.failures import LoginRefused
from edge_app.core.face import Face
from edge_app.core.frame import Frame
from edge_app.errors import BadInput, Fault
from edge_app.service.problems import Problems
from edge_app.settings import CameraSettings

MIN_BACKOFF_S, MAX_BACKOFF_S = 0.5, 15.0  # before opening it again
REFUSED_BACKOFF_S = 120.0  # cameras lock an account after a few wrong passwords in a row
IDLE_S = 0.2
BLACK_LEVEL, BLACK_S = 6, 5.0  # a picture with no brighter spot than this, for this long


class CameraSupervisor:
    def __init__(self, settings: CameraSettings, problems: Problems, unattended: bool, pins: dict[str, str]) -> None:
        """If `unattended`, a live camera that fails is opened again and a file plays in real time."""
        self.settings, self._problems, self._unattended = settings, problems, unattended
        self._pins = pins
        self._camera: Camera | None = None
        self._failed = self.online = False
        self._retry_at, self._backoff = 0.0, MIN_BACKOFF_S
        self._last_lit = 0.0

    @property
    def camera(self) -> Camera | None:
        return self._camera

    def take(self, due: float, enabled: bool, calm: bool) -> Frame | None:
        """As Camera.take. An error is raised only if the camera will not be opened again."""
        if self._failed or not enabled:  # closing can be slow, so it waits until the failure has been published
            self.close()
        if not enabled:
            self._problems.report("camera", "")
        if not enabled or time.monotonic() < self._retry_at:
            time.sleep(IDLE_S)
            return None
        try:
            self._camera = self._camera or open_camera(self.settings, self._unattended, self._pins)
            frame = self._camera.take(due, calm)
        except (BadInput, Fault) as error:
            if not self._unattended or self.settings.source.kind in ("file", "mistyped"):
                raise
            self._problems.report("camera", str(error))
            self._failed, self.online = True, False
            pause = REFUSED_BACKOFF_S if isinstance(error, LoginRefused) else self._backoff
            self._retry_at, self._backoff = time.monotonic() + pause, min(2 * self._backoff, MAX_BACKOFF_S)
            return None
        if frame:
            self._check_picture(frame)
        elif self._camera.waiting:
            self._problems.report("camera", self._camera.waiting)
            self.online = False
        return frame

    def meter(self, frame: Frame, faces: Sequence[Face]) -> None:
        if self._camera:
            self._camera.meter(frame, faces)

    def close(self) -> None:
        camera, self._camera, self._failed, self.online = self._camera, None, False, False
        if camera:
            camera.close()

    def _check_picture(self, frame: Frame) -> None:
        if not self.online or frame.small[::4, ::4].max() > BLACK_LEVEL:
            self.online, self._backoff, self._last_lit = True, MIN_BACKOFF_S, frame.time
        black = "the picture is black; check for a cover on the lens, and that the door has some light"
        self._problems.report("camera", black if frame.time - self._last_lit >= BLACK_S else "")
