"""What the adapter leans on, checked against whichever picamera2 can be imported: the real one, or the fake.

The camera must be playing a clip of Zoë in the made-up room. The argument is a model that knows her.
"""

import math
import os
import sys
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
from picamera2 import Picamera2

from edge_app.adapters.cameras import open_camera
from edge_app.adapters.model_loader import make_pipeline, open_model
from edge_app.core.frame import ColourFrame
from edge_app.settings import CameraSettings
from edge_app.source import parse_source

SETTINGS = CameraSettings(source=parse_source("picamera"), width=660)  # not a whole number of any hardware's row units
OTHER_THREADS = len(os.listdir("/proc/self/task")) - 1  # of numpy and OpenCV


def raises(kind, call, *arguments, **options):
    try:
        call(*arguments, **options)
    except kind:
        return True
    return False


def libcamera_has_stopped():
    """Only then does the next camera get another tuning. It has threads of its own while it runs."""
    return threading.active_count() + OTHER_THREADS == len(os.listdir("/proc/self/task"))


def the_library():
    with closing(Picamera2()) as first:
        assert first.camera_properties["Model"] and Picamera2.global_camera_info()[0]["Id"]
    if hasattr(Picamera2, "_cm"):  # only the real one; the fake keeps its first tuning until a camera is closed
        assert libcamera_has_stopped()
    assert raises(RuntimeError, Picamera2, 9)
    assert raises(RuntimeError, Picamera2.load_tuning_file, "none.json")
    camera = Picamera2()
    assert raises(RuntimeError, camera.set_controls, {"LensPosition": 1.0})
    main, lores = ({"format": "YUV420", "size": size} for size in ((640, 480), (161, 121)))
    camera.configure(camera.create_preview_configuration(main, lores, None, sensor={}, buffer_count=4, controls={}))
    camera.start()
    held = [camera.capture_request(wait=60.0) for _ in range(4)]
    assert tuple(held[0].config["lores"]["size"]) == (160, 120)
    rows, stride = held[0].make_array("lores").shape
    assert rows == 180 and stride >= 160
    print("rows of 160 pixels take", stride, "bytes")
    assert raises(TimeoutError, camera.capture_request, wait=1.0), "with every buffer held, no frame can come"
    closer = threading.Thread(target=camera.close, daemon=True)
    closer.start()
    closer.join(60)
    assert not closer.is_alive()


def stopping_hangs_behind_a_capture_that_timed_out():
    camera = Picamera2()
    main, lores = ({"format": "YUV420", "size": size} for size in ((640, 480), (160, 120)))
    camera.configure(camera.create_preview_configuration(main, lores, None, sensor={}, buffer_count=4, controls={}))
    camera.start()
    assert [camera.capture_request(wait=60.0) for _ in range(4)]
    assert raises(TimeoutError, camera.capture_request, wait=1.0)
    closer = threading.Thread(target=camera.stop, daemon=True)
    closer.start()
    closer.join(3)
    assert closer.is_alive()


def the_adapter(model_path):
    model = open_model(model_path)[0]
    for _ in range(2):  # it must open again after closing
        pipeline, events, steps = make_pipeline(model), [], 0
        with closing(open_camera(SETTINGS)) as camera:
            while not events and steps < 200:
                if frame := camera.take(-math.inf):
                    width, height = frame.size
                    assert (frame.grey.shape, frame.colour.shape) == ((height, width), (height, width, 3))
                    assert np.abs(ColourFrame(frame.colour, 0).grey - frame.grey.astype(int)).mean() < 1
                    assert max(frame.small[-5:].max(), frame.grey[-5:].max()) < 160, "the floor is dark to its edge"
                    blue, green, red = frame.colour[-5, 5].tolist()
                    assert blue + 10 < green < red - 10, "and it is brown"
                    steps += 1
                    object.__setattr__(frame, "time", steps / 10)  # emulation is far slower than a board
                    events += [event for event in pipeline.step(frame) if event.result.verdict != "unclear"]
                    camera.meter(frame, pipeline.faces)
        assert [event.result.name for event in events] == ["Zoë"]


if __name__ == "__main__":
    the_library()
    the_adapter(Path(sys.argv[1]))
    stopping_hangs_behind_a_capture_that_timed_out()
    print("all checks passed", flush=True)
    os._exit(0)  # that camera is still stopping
