"""Lets the real picamera2 drive libcamera's virtual camera, which is not a Raspberry Pi's, and then runs the checks."""

import os
import runpy
import sys
from unittest import mock

import libcamera

sys.modules["pykms"] = sys.modules["kms"] = mock.MagicMock()  # only a preview on a screen uses it
os.symlink("system", "/dev/dma_heap/vidbuf_cached")  # as Raspberry Pi OS's udev rule does

from picamera2 import Picamera2  # noqa: E402

# The virtual camera has no raw stream, and so no sensor modes.
Picamera2._get_raw_modes = lambda _: [{"format": "SRGGB10", "size": (1320, 992)}]

FrameBuffer = libcamera.FrameBuffer


def three_planes(planes):
    """picamera2 hands over one plane for all of YUV420. A Pi's driver takes that, and the virtual camera does not."""
    grey, blue, red = planes[0], FrameBuffer.Plane(), FrameBuffer.Plane()
    sixth = grey.length // 6
    grey.length = 4 * sixth
    for part, start in ((blue, 4), (red, 5)):
        part.fd, part.offset, part.length = grey.fd, start * sixth, sixth
    return FrameBuffer([grey, blue, red])


three_planes.Plane = FrameBuffer.Plane
libcamera.FrameBuffer = three_planes
runpy.run_path("/trial/picamera_checks.py", run_name="__main__")
