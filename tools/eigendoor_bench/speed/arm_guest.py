"""The first process of arm.py's board, where a nanosecond of CPU time is one instruction."""

import ctypes
import json
import time
from pathlib import Path

import cv2

from edge_app.adapters.model_loader import make_pipeline, open_model
from edge_app.core.frame import ColourFrame
from eigendoor_bench.harness.cli import frames_of
from eigendoor_bench.peers.reference_pipeline import load_reference_peer
from eigendoor_bench.speed.stages import pairs, seconds

TRIAL, FPS = Path("/trial"), 30


def report(what: str, ours_s: float, theirs_s: float) -> None:
    print("counted", json.dumps([what, ours_s * 1e9, theirs_s * 1e9]), flush=True)


for kind, place in ((b"proc", b"/proc"), (b"sysfs", b"/sys")):  # the runtime reads the processor's features there
    Path(place.decode()).mkdir(exist_ok=True)
    ctypes.CDLL(None).mount(kind, place, kind, 0, None)
frames = list(frames_of(TRIAL / "doorway.mp4"))
picture = cv2.resize(frames[150], (640, 480))
for name, works in pairs(TRIAL / "home.eigen", picture, TRIAL).items():
    report(name, *(seconds(work, 0.02) for work in works))
for name, works in list(pairs(TRIAL / "float.eigen", picture, TRIAL).items())[:2]:
    report(f"{name}, with our graphs in float", *(seconds(work, 0.02) for work in works))

model = open_model(TRIAL / "home.eigen")[0]
spent = []
for runner in (make_pipeline(model), load_reference_peer(TRIAL, frames[0])):
    began = time.process_time()
    for index, frame in enumerate(frames):
        if index / FPS >= runner.due:
            runner.step(ColourFrame(frame, index / FPS))
    spent.append(time.process_time() - began)
report("the doorway clip, against the reference peer", *spent)
print("all counted", flush=True)
time.sleep(1)  # for the console, before the kernel stops with its first process
