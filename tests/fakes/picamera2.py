"""Stands in for the camera module. tests/system/picamera_checks.py holds it and the real library to the same checks.

It plays the JPEG files in $FAKE_FRAMES over and over. A file named `stall` there stops the frames, `hang` makes closing
hang, `unplugged` takes the camera away, and `usb` puts a USB camera in its place.
"""

import os
import threading
import time
from pathlib import Path

import cv2
import numpy as np

ROW_BYTES = 64  # rows are padded to a multiple of this


def _flag(name):
    return (Path(os.environ["FAKE_FRAMES"]) / name).exists()


class Picamera2:
    sensor_resolution = (3280, 2464)
    camera_properties = {"Model": "imx219", "ColorFilterArrangement": 0}  # noqa: RUF012
    opened = []  # noqa: RUF012
    _libcamera = None  # while it runs, a list of the tuning that it read as it started

    def __init__(self, camera_num=0, tuning=None):
        Picamera2._libcamera = Picamera2._libcamera or [tuning]
        if camera_num >= len(self.global_camera_info()):
            raise RuntimeError(f"No camera number {camera_num} found")
        self.camera_ctrl_info = dict.fromkeys(["FrameDurationLimits", "AeExposureMode", "ExposureValue"])
        self.tuning, self.controls, self.read = self._libcamera[0], {}, []
        self._held, self._waiting, self._started = 0, False, None
        self.opened.append(self)

    @staticmethod
    def global_camera_info():
        Picamera2._libcamera = Picamera2._libcamera or [None]
        place = "/base/scb/pcie@7d500000/usb@0,0-1.2:1.0-046d:0825" if _flag("usb") else "/base/soc/i2c0mux/imx219@10"
        return [] if _flag("unplugged") else [{"Num": 0, "Id": place}]

    @staticmethod
    def load_tuning_file(name):
        if name not in ("imx219.json", "imx219_noir.json"):
            raise RuntimeError("Tuning file not found")
        short = {"shutter": [100, 5000, 10000, 20000, 66666], "gain": [1.0, 2.0, 4.0, 6.0, 10.0]}
        return {"name": name, "algorithms": [{"rpi.agc": {"channels": [{"exposure_modes": {"short": short}}]}}]}

    @staticmethod
    def find_tuning_algo(tuning, name):
        return next(each[name] for each in tuning["algorithms"] if name in each)

    def create_preview_configuration(self, main, lores, raw, sensor, buffer_count, controls):
        even = {
            name: s | {"size": tuple(n // 2 * 2 for n in s["size"])} for name, s in (("main", main), ("lores", lores))
        }
        return even | {"sensor": sensor, "buffer_count": buffer_count, "controls": controls}

    def configure(self, config):
        self.config = config
        self.set_controls(config["controls"])

    def set_controls(self, controls):
        for name in controls.keys() - self.camera_ctrl_info.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        self.controls |= controls

    def start(self):
        self._files, self._started = sorted(Path(os.environ["FAKE_FRAMES"]).glob("*.jpg")), time.monotonic()

    def capture_request(self, wait=None):
        if _flag("stall") or self._held == self.config["buffer_count"]:
            self._waiting = True
            threading.Event().wait(wait)
            raise TimeoutError
        period = self.controls.get("FrameDurationLimits", [33_333])[0] / 1e6
        time.sleep(period - (time.monotonic() - self._started) % period)
        self._held += 1
        return _Request(self, self._files[int((time.monotonic() - self._started) / period) % len(self._files)])

    def stop(self):
        if self._waiting:
            threading.Event().wait()

    def close(self):
        if _flag("hang"):
            threading.Event().wait()
        Picamera2._libcamera = None


class _Request:
    def __init__(self, camera, file):
        self._camera, self._file, self.config = camera, file, camera.config
        self._gain = 2 ** (camera.controls.get("ExposureValue", 0) / 2.2)

    def make_array(self, stream):
        width, height = self.config[stream]["size"]
        self._camera.read.append(stream)
        picture = cv2.resize(cv2.imread(str(self._file)), (width, height), interpolation=cv2.INTER_AREA)
        grey, red, blue = cv2.split(cv2.cvtColor(cv2.convertScaleAbs(picture, alpha=self._gain), cv2.COLOR_BGR2YCrCb))
        stride = -(-width // ROW_BYTES) * ROW_BYTES
        planes = [(grey, stride), (blue[::2, ::2], stride // 2), (red[::2, ::2], stride // 2)]
        padded = [np.pad(plane, [(0, 0), (0, row - plane.shape[1])], constant_values=255) for plane, row in planes]
        return np.concatenate([plane.ravel() for plane in padded]).reshape(height * 3 // 2, stride)

    def release(self):
        self._camera._held -= 1
        self.config = {}
