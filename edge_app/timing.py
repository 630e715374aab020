"""Times the pipeline on this board, with a made-up face that walks across a plain wall."""

import time
from pathlib import Path

import cv2
import numpy as np

from edge_app.adapters.models import make_household
from edge_app.core.frame import ColourFrame
from edge_app.core.looks import Observer
from edge_app.core.pipeline import Pipeline
from edge_app.errors import Fault
from edge_app.formats.model import Model

FACE_PATH = Path(__file__).with_name("prior") / "made_up.jpg"
STEPS, STEP_S, STEP_PX = 20, 0.1, 12


def time_pipeline(model: Model, observer: Observer) -> tuple[float, float]:
    """Milliseconds of CPU for a step at 640x480: the usual one with nothing moving, and the mean with a face."""
    face, pipeline = np.asarray(cv2.imread(str(FACE_PATH))), Pipeline(observer, make_household(model))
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
