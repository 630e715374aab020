"""Lets the real picamera2 drive libcamera's virtual camera, which is not a Raspberry Pi's, and then runs the checks."""

import runpy
import sys
import types

sys.modules["pykms"] = sys.modules["kms"] = types.ModuleType("pykms")  # only a preview on a screen uses it
sys.modules["pykms"].PixelFormat = types.SimpleNamespace(
    **dict.fromkeys(["RGB888", "BGR888", "XRGB8888", "XBGR8888", "YUV420", "YVU420"])
)

from picamera2 import Picamera2  # noqa: E402

# The virtual camera has no raw stream, and so no sensor modes.
Picamera2._get_raw_modes = lambda _: [{"format": "SRGGB10", "size": (1280, 960)}]
runpy.run_path("/trial/picamera_checks.py", run_name="__main__")
