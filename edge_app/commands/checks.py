"""Tries the camera, the broker and the pipeline for real, for `setup` and `doctor`."""

import math
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edge_app.adapters.cameras import open_camera, request_access
from edge_app.adapters.model_loader import make_analyser, make_pipeline
from edge_app.adapters.mqtt import KEEPALIVE_S, Broker
from edge_app.core.frame import ColourFrame
from edge_app.errors import Fault
from edge_app.formats import topics
from edge_app.formats.home_assistant import Discovery
from edge_app.formats.model import Model
from edge_app.prior import PRIOR_PATH
from edge_app.service.stored_table import is_pin, parse_table
from edge_app.settings import CameraSettings, MqttSettings
from edge_app.storage.control_socket import ask_daemon
from edge_app.storage.layout import CERTIFICATES_FILE

FACE_PATH = PRIOR_PATH.with_name("synthetic_face.jpg")
KEYFRAME_S = 30.0  # the longest wait for one, once the camera has said that it is waiting
VERIFIER_RUNS = 3
STEPS, STEP_S, STEP_PX = 20, 0.1, 12


def try_camera(settings: CameraSettings, pins: dict[str, str]) -> str:
    """What was found. Raises BadInput or Fault."""
    request_access(settings)
    with closing(open_camera(settings, False, pins)) as camera:
        slow = math.inf
        while not (frame := camera.take(-math.inf)):
            slow = min(slow, time.monotonic()) if camera.waiting else slow
            if time.monotonic() > slow + KEYFRAME_S:
                raise Fault(camera.waiting)
        advice = "; its keyframes are far apart, and with one every 2 s it recovers sooner" * (slow < math.inf)
        return f"{settings.source} gives {frame.size[0]}x{frame.size[1]} pictures{advice}"


def stored_pins(state_dir: Path) -> dict[str, str]:
    with suppress(OSError):
        return parse_table((state_dir / CERTIFICATES_FILE).read_text("ascii", "ignore"), is_pin)
    return {}


def running_cameras(state_dir: Path) -> dict[str, dict[str, Any]]:
    """The daemon's status for each camera, by id. Empty if it is not running."""
    answer = ask_daemon(state_dir, "status")
    return answer.fields.get("by_camera", {}) if answer else {}


def try_broker(settings: MqttSettings, camera_ids: Sequence[str] = ()) -> str:
    """Logs in, and tries to publish beside each camera's topics and its discovery. Raises BadInput or Fault."""
    reports: list[str] = []
    beside = [f"{settings.prefix}/{each}/" for each in camera_ids]
    beside += [Discovery(settings, each).topic.removesuffix("config") for each in camera_ids if settings.discovery]
    probes, deadline = [each + topics.PROBE for each in beside], time.monotonic() + KEEPALIVE_S
    with closing(Broker(settings, [], None, reports.append, checked=probes)) as broker:
        broker.answered.wait(KEEPALIVE_S / 2)
        for topic in probes:
            broker.publish(topic, "")
        while not broker.receipts.are_settled() and time.monotonic() < deadline:
            time.sleep(0.02)
    if not (broker.connections and broker.receipts.are_settled()):
        silence = f"the broker {settings.host} does not answer; check that it is running"
        raise Fault(next(filter(None, reports), silence))
    if refusal := broker.refusal():
        raise Fault(refusal)
    return f"{settings.host}:{settings.port} accepts the connection{', with TLS' if settings.tls else ''}"


def time_pipeline(model: Model) -> tuple[float, float]:
    """Milliseconds of CPU for a step at 640x480: the median with nothing moving, and the mean with a face."""
    face, pipeline = np.asarray(cv2.imread(str(FACE_PATH))), make_pipeline(model)
    spent, events = [], []
    for step in range(2 * STEPS):
        picture, left = np.full((480, 640, 3), face[0, 0], np.uint8), (step - STEPS) * STEP_PX
        if left >= 0:
            picture[100 : 100 + face.shape[0], left : left + face.shape[1]] = face
        began = time.thread_time()
        events += pipeline.step(ColourFrame(picture, step * STEP_S))
        spent.append(1000 * (time.thread_time() - began))
    if not events + pipeline.finish():
        raise Fault("the pipeline saw no visit in its test pictures, so the runtime computes wrongly; install it again")
    return float(np.median(spent[:STEPS])), float(np.mean(spent[STEPS:]))


def time_verifier(model: Model) -> float | None:
    """Milliseconds of CPU for one look. None if the model has no verifier."""
    analyser, picture = make_analyser(model), np.asarray(cv2.imread(str(FACE_PATH)))
    if not analyser.verifier:
        return None
    face, spent = analyser.first_stage_looks(picture)[0].face, []
    for _ in range(VERIFIER_RUNS):
        began = time.thread_time()
        analyser.verifier.features(picture, face)
        spent.append(1000 * (time.thread_time() - began))
    return min(spent)
