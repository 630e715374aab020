"""Reads a live camera on a thread of its own, so that it and the pipeline never block each other."""

import math
import queue
import threading
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from edge_app.core.face import Face
from edge_app.core.frame import Frame, RetimedFrame
from edge_app.errors import BadInput, Fault, Stuck

WAIT_S = 0.5  # the longest that take() blocks
DEFAULT_FPS = 25.0  # for a camera that does not say
# How long a camera may be silent: while its library loads from a cold card, before its first frame, and after it.
LOADING_S, OPENING_S, STALL_S = 180.0, 45.0, 5.0
RELEASE_S = 20.0  # longer than a local camera's own timeouts, and shorter than the unit's watchdog
LET_GO_S = 1.0  # a network camera that takes longer to close is left to its own timeouts
# The pipeline needs a few steps a second to follow a face, so a slow camera's frame is shown again, for a while.
REPEAT_S, HOLD_S = 0.24, 1.5

_NO_KEYFRAME = "connected, but no keyframe has come yet; set the camera's keyframe (I-frame) interval to 2 s or less"
_DAMAGED = "its frames cannot be decoded; check its cable, or try another camera.width"


class Backend(Protocol):
    """A live camera's library. Any call may block for ever, and may raise anything."""

    fps: float

    @property
    def buffers(self) -> bool:
        """Whether it must be read even while no frame is wanted, or it would give old ones later."""

    @property
    def skimming(self) -> bool:
        """Whether it is passing over frames in which nothing moves, as `calm` allows."""

    def advance(self, calm: bool) -> bool:
        """Wait for what the camera sends next. False if that is no frame, as before a stream's first keyframe."""

    def frame(self, time: float) -> Frame | None:
        """The frame that advance() waited for, with this time unless it comes late. None if it is damaged."""

    def meter(self, frame: Frame, faces: Sequence[Face]) -> None:
        """The one call that comes from another thread."""

    def close(self) -> None: ...


def plausible_fps(fps: float) -> float:
    return fps if 0 < fps <= 240 else DEFAULT_FPS


class ThreadedCamera:
    """A frame is handed over only while one is wanted, so a slow step drops frames and builds no backlog."""

    def __init__(self, name: str, load: Callable[[], Callable[[], Backend]], remote: bool) -> None:
        """`load` imports the library, and returns what opens the camera. A `remote` one holds no device."""
        self.began, self.fps, self.waiting = time.monotonic(), DEFAULT_FPS, ""
        self._name, self._remote = name, remote
        self._backend: Backend | None = None
        self._loaded = self._slow = False
        self._deadline = self.began + LOADING_S  # for the next sign of life
        self._asked: float | None = None  # when the frame that is still to come was asked for
        self._held: Frame | None = None
        self._handed = self._due = -math.inf
        self._calm = False
        self._wanted, self._closing = threading.Event(), threading.Event()
        self._results: queue.SimpleQueue[Frame | Exception] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._read, args=(load,), name="camera", daemon=True)
        self._thread.start()

    def take(self, due: float, calm: bool = False) -> Frame | None:
        self._due, self._calm = due, calm
        time.sleep(min(max(due - time.monotonic(), 0), WAIT_S))
        if self._asked is None:
            self._asked = time.monotonic()
            self._wanted.set()
        held = self._held if self._held and time.monotonic() < self._held.time + HOLD_S else None
        repeat_at = max(self._handed + REPEAT_S, self._asked + REPEAT_S / 2)
        try:
            result = self._results.get(timeout=max(repeat_at - time.monotonic(), 0) if held else WAIT_S)
        except queue.Empty:
            if held:
                return self._hand_over(held, due)
            if time.monotonic() < max(self._deadline, self._asked + STALL_S):
                return None
            result = TimeoutError()
        self._asked = None
        if isinstance(result, Exception):
            raise self._failure(result) from result.__cause__
        self._held = result if self._remote and self._slow else None
        return self._hand_over(result, due)

    def meter(self, frame: Frame, faces: Sequence[Face]) -> None:
        if self._backend:
            self._backend.meter(frame, faces)

    def close(self) -> None:
        self._closing.set()
        self._wanted.set()
        holds_device = self._loaded and not self._remote
        self._thread.join(RELEASE_S if holds_device else LET_GO_S)
        if holds_device and self._thread.is_alive():
            raise Stuck(f"{self._name}: the camera hangs and cannot be released, so this program has to start again")

    def _hand_over(self, frame: Frame, due: float) -> Frame:
        if frame.time < due or frame.time <= self._handed:
            frame = RetimedFrame(frame, time.monotonic())
        self._handed = frame.time
        return frame

    def _failure(self, error: Exception) -> Exception:
        if isinstance(error, BadInput | Fault | Stuck):
            return error
        if isinstance(error, TimeoutError | EOFError):
            what = "its power and the network" if self._remote else "its cable"
            return Fault(f"{self._name}: the camera stopped sending frames; check {what}")
        return Fault(f"{self._name}: the camera failed ({error}); check that nothing else is using it")

    def _read(self, load: Callable[[], Callable[[], Backend]]) -> None:
        try:
            open_backend = load()
            self._loaded, self._deadline = True, time.monotonic() + OPENING_S
            if self._closing.is_set():
                return
            backend = open_backend()
            try:
                self._deliver_frames(backend)
            except Exception as error:  # reported before closing, which may hang
                self._results.put(error)
                self._closing.wait()  # the last frame may still be in use
            finally:
                backend.close()
        except Exception as error:
            self._results.put(error)

    def _deliver_frames(self, backend: Backend) -> None:
        self.fps, last_frame = backend.fps, time.monotonic()
        while (backend.buffers or self._wanted.wait()) and not self._closing.is_set():
            whole, now = backend.advance(self._calm), time.monotonic()
            if whole and self._wanted.is_set() and not self._closing.is_set():
                frame = backend.frame(now)
                whole = frame is not None
                if frame and frame.time >= min(now, self._due):  # a late one that is not due is passed over
                    self._wanted.clear()
                    self._backend, self.waiting = backend, ""
                    self._slow = frame.time - last_frame >= REPEAT_S
                    self._results.put(frame)
            self._deadline = now + (STALL_S if self._backend else OPENING_S)
            if whole or backend.skimming:
                last_frame = now
            elif now - last_frame >= STALL_S:
                self.waiting = f"{self._name}: {_NO_KEYFRAME if self._remote else _DAMAGED}"
