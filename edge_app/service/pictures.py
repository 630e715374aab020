"""The pictures that go to phones and dashboards."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from edge_app.adapters.jpeg import jpeg
from edge_app.core.arrays import ImageArray

SIDE_PX = 360  # phones show a smaller picture as a thumbnail
MAX_SCENE_PX = 1280
HOLD_S = 1.0  # one visitor's picture stays the latest for this long, which is Home Assistant's time to save it
MAX_QUEUED = 8


def portrait(crop: ImageArray, scene: ImageArray | None = None) -> bytes:
    """Twice as wide as high, which a notification shows uncut; or with the scene beside the face."""
    face = cv2.resize(crop, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)
    if scene is None:
        return jpeg(cv2.copyMakeBorder(face, 0, 0, SIDE_PX // 2, SIDE_PX // 2, cv2.BORDER_CONSTANT, value=(40, 40, 40)))
    return jpeg(np.hstack([face, cv2.resize(scene, (SIDE_PX * scene.shape[1] // scene.shape[0], SIDE_PX))]))


def portrait_of_crop(content: bytes) -> bytes:
    """Empty if it is no picture."""
    crop = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if content else None
    return b"" if crop is None else portrait(crop)


def whole_scene(scene: ImageArray) -> bytes:
    scale = MAX_SCENE_PX / max(scene.shape)
    return jpeg(cv2.resize(scene, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) if scale < 1 else scene)


@dataclass(frozen=True)
class Picture:
    visit_id: str
    suggestion: str | None  # the name of the member whom the face nearly matches
    content: bytes


class PictureQueue:
    """Lets the pictures of visitors who come together out one at a time."""

    def __init__(self) -> None:
        self._queue: deque[Picture] = deque(maxlen=MAX_QUEUED)
        self._due = float("-inf")

    def add(self, picture: Picture) -> None:
        self._queue.append(picture)

    def next(self, now: float) -> Picture | None:
        if not self._queue or now < self._due:
            return None
        self._due = now + HOLD_S
        return self._queue.popleft()
