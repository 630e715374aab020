"""Prints the libraries in use, then a model's verdict on each photo and the events of each clip, as JSON."""

import json
import sys
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from edge_app.adapters.cameras import open_camera
from edge_app.adapters.model_loader import make_matcher, make_pipeline, open_model
from edge_app.adapters.tflite import RUNTIME
from edge_app.settings import CameraSettings
from edge_app.source import parse_source


def verdicts(folder):
    model, analyser = open_model(folder / "home.eigen")
    matcher, found = make_matcher(model), {}
    for path in sorted(folder.glob("*.png")):
        looks = analyser.looks(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
        found[path.name] = [matcher.match_looks([look]) for look in looks[:1]]
    for path in sorted(folder.glob("*.mp4")):
        camera, pipeline = (
            open_camera(CameraSettings(source=parse_source(str(path))), False),
            make_pipeline(model),
        )
        events = []
        with suppress(EOFError):
            while frame := camera.take(pipeline.due):
                events += pipeline.step(frame)
        found[path.name] = [event.result for event in events + pipeline.finish()]
    return {name: [[each.name or each.verdict, each.score] for each in own] for name, own in found.items()}


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print(json.dumps([[RUNTIME, np.__version__, cv2.__version__], verdicts(Path(sys.argv[1]))]))
