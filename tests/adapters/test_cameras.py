import functools
import http.server
import math
import struct
import threading
import time
from unittest import mock

import av
import cv2
import numpy as np
import pytest

from edge_app.adapters.cameras import open_camera, threaded
from edge_app.commands.checks import try_camera
from edge_app.errors import Fault
from edge_app.service.active_model import ActiveModel
from edge_app.service.camera_worker import CameraWorker
from edge_app.service.problems import Problems
from edge_app.settings import CameraSettings
from edge_app.source import parse_source
from eigendoor_bench.harness.cli import frames_of
from eigendoor_bench.harness.processes import until
from eigendoor_trainer.drawing.video_writer import writing_video
from eigendoor_trainer.synthetic.scenes import FPS, walk_up
from support.cli import FAMILY, run, write_clip


def test_a_stream_that_ends_is_a_fault_and_its_password_is_not_shown(model_path, tmp_path):
    write_clip(tmp_path / "live.mkv", [walk_up(FAMILY["Anna"], 0, 1)], 1)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        result = run("watch", model_path, "--source", f"http://me:hunter2@127.0.0.1:{server.server_port}/live.mkv")
        server.shutdown()
    assert result.code == 1
    assert "stopped sending frames" in result.err
    assert "hunter2" not in result.err


@pytest.mark.parametrize(
    ("source", "cause"), [("gone.mp4", "no such file"), ("/dev/video99", "no such camera"), (__file__, "not a video")]
)
def test_a_bad_source_is_named(model_path, source, cause):
    assert run("watch", model_path, "--source", source).refused(source, cause)


def test_a_phone_video_stored_on_its_side_is_turned_upright(model_path, clip, tmp_path):
    path = tmp_path / "phone.mp4"
    with writing_video(path, FPS) as video:
        for picture in frames_of(clip):
            video.write(cv2.rotate(picture, cv2.ROTATE_90_COUNTERCLOCKWISE))
    content = bytearray(path.read_bytes())
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)  # the display matrix
    path.write_bytes(content)
    assert [event["name"] for event in run("watch", model_path, "--source", path, "--json").lines] == ["Zoë"]


@pytest.mark.parametrize(
    ("codec", "pixels", "coding"),
    [
        ("libx264", "yuv420p", {}),
        ("libx264", "yuv420p", {"dst_colorspace": 1}),
        ("libx264", "yuv444p", {"dst_color_range": 2}),
        ("libx264", "yuv420p10le", {}),
        ("mjpeg", "yuvj422p", {"dst_color_range": 2}),
        ("png", "rgb24", {}),
    ],
)
def test_grey_and_colour_are_true_in_any_range_and_format(closing, tmp_path, codec, pixels, coding):
    colours = np.uint8([[(0, 0, 0), (255, 255, 255), (60, 90, 200), (200, 120, 40)]])
    picture = cv2.resize(colours, (256, 64), interpolation=cv2.INTER_NEAREST)
    frame = av.VideoFrame.from_ndarray(picture, format="bgr24").reformat(
        format=pixels, **({"dst_colorspace": 5, "dst_color_range": 1} | coding if "yuv" in pixels else {})
    )
    tags = coding.get("dst_colorspace", 5), coding.get("dst_color_range", 1 if "yuv" in pixels else 2)
    frame.colorspace, frame.color_range = tags
    with av.open(str(tmp_path / "a.mov"), "w") as file:
        stream = file.add_stream(codec, FPS, width=256, height=64, pix_fmt=pixels)
        stream.codec_context.colorspace, stream.codec_context.color_range = tags
        file.mux([*stream.encode(frame), *stream.encode(None)])
    seen = closing(open_camera(CameraSettings(source=parse_source(str(tmp_path / "a.mov"))), False)).take(-math.inf)
    assert cv2.absdiff(seen.colour[32:33, 32::64].copy(), colours).max() <= 4
    assert seen.grey[32, [32, 96]].tolist() == pytest.approx([0, 255], abs=1)


def test_a_video_that_is_cut_short_or_damaged_plays_as_far_as_it_can(model_path, tmp_path):
    content = bytearray(write_clip(tmp_path / "a.mkv", [walk_up(FAMILY["Ben"], 0, 5)], 3).read_bytes())
    content[len(content) * 3 // 4 : len(content) * 3 // 4 + 3000] = bytes(3000)
    (tmp_path / "a.mkv").write_bytes(content[:-5000])
    assert [event["name"] for event in run("watch", model_path, "--source", tmp_path / "a.mkv", "--json").lines] == [
        "Ben"
    ]


@pytest.fixture
def captures(monkeypatch):
    """Stands in for a USB camera. Each opening notes its thread, and then what it is set to."""
    opened = []

    def capture(*_):
        opened.append(settings := [threading.current_thread()])
        return mock.Mock(
            set=lambda *pair: settings.append(pair),
            get=lambda _: 15,
            grab=lambda: not time.sleep(0.01),
            retrieve=lambda: (True, np.zeros((600, 800, 3), np.uint8)),
        )

    monkeypatch.setattr(cv2, "VideoCapture", capture)
    return opened


def test_a_usb_camera_is_asked_for_jpeg_then_its_size_then_its_rate(captures):
    assert "800x600" in try_camera(CameraSettings(source=parse_source("0")), {})
    properties = (cv2.CAP_PROP_FOURCC, cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS)
    assert captures[0][1:] == list(zip(properties, (int.from_bytes(b"MJPG", "little"), 800, 600, 15), strict=True))


def test_on_macos_the_main_thread_opens_the_camera_first(captures, prior, monkeypatch):
    monkeypatch.setattr("edge_app.adapters.cameras.sys", mock.Mock(platform="darwin"))
    CameraWorker(CameraSettings(source=parse_source("0")), ActiveModel(prior, "normal"), Problems(), unattended=True)
    assert captures == [[threading.main_thread()]]


def test_the_time_that_a_library_takes_to_load_is_not_held_against_the_camera(captures, closing, monkeypatch):
    monkeypatch.setattr(threaded, "OPENING_S", 0)
    monkeypatch.setattr(threaded, "STALL_S", 0)
    loaded = threading.Event()
    camera = closing(threaded.ThreadedCamera("0", lambda: loaded.wait() and (lambda: time.sleep(2)), remote=True))
    assert camera.take(-math.inf) is None
    loaded.set()
    with pytest.raises(Fault, match="stopped sending"):
        until(lambda: camera.take(-math.inf))


def test_a_title_that_is_not_utf_8_does_no_harm(clip, tmp_path):
    content = clip.read_bytes()
    assert b"VideoHandler" in content
    (tmp_path / "a.mp4").write_bytes(content.replace(b"VideoHandler", b"T\xfcr \xff Kamera"))
    assert "640x480" in try_camera(CameraSettings(source=parse_source(str(tmp_path / "a.mp4"))), {})
