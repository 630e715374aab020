"""Whatever a camera answers or a video file holds, it gives frames or a clear error."""

import contextlib
import io
import math
from unittest import mock

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.adapters.cameras.stream import Stream
from edge_app.adapters.cameras.video_file import VideoFile
from edge_app.errors import BadInput
from edge_app.settings import CameraSettings
from edge_app.source import parse_source
from eigendoor_trainer.drawing.video_writer import writing_video
from eigendoor_trainer.photos.video import picture_at
from eigendoor_trainer.synthetic.scenes import FPS, doorway, walk_up
from support.cli import STRANGER
from support.damage import damaged
from support.mjpeg_server import encoded

PICTURES = [cv2.resize(picture, (64, 48)) for picture in doorway([walk_up(STRANGER, -1, 5)], 4 / FPS)]
JPEG = encoded(PICTURES)[0]
PART = b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(JPEG), JPEG)
ANSWERS = [
    b'HTTP/1.1 401 No\r\nWWW-Authenticate: Digest realm="a, b", qop="auth", nonce="n", algorithm=MD5\r\n\r\n',
    b"HTTP/1.1 302 Found\r\nLocation: /video?a=b\r\n\r\n",
    b"HTTP/1.1 200 OK\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s" % (len(JPEG), JPEG),
    b"HTTP/1.1 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=f\r\nTransfer-Encoding: chunked\r\n\r\n"
    + b"%x\r\n%s\r\n" % (len(PART), PART) * 3,
]


@given(st.sampled_from(ANSWERS).flatmap(damaged))
def test_any_answer_over_http_gives_frames_or_an_error_without_the_password(answer):
    """No socket is opened, wherever a redirect leads."""
    camera = mock.Mock(makefile=lambda *_: io.BufferedReader(io.BytesIO(answer)), recv=lambda size: answer[:size])
    settings = CameraSettings(source=parse_source("http://127.0.0.1/video"), username="me", password="hunter2")
    with (
        mock.patch("socket.create_connection", return_value=camera),
        mock.patch("edge_app.adapters.cameras.demuxing.POLL_S", 0),
    ):
        try:
            with contextlib.closing(Stream(settings, {})) as stream:
                for _ in range(3):
                    if stream.advance(False) and (frame := stream.frame(0)):
                        assert frame.grey.shape == frame.size[::-1]
        except (BadInput, EOFError) as error:
            assert "hunter2" not in str(error)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    with writing_video(path := tmp_path_factory.mktemp("video") / "a.mp4", FPS) as file:
        for picture in PICTURES:
            file.write(picture)
    return path


@given(st.data())
def test_a_damaged_video_is_refused_or_plays_to_an_end(video, data):
    path = video.with_name("damaged.mp4")
    path.write_bytes(data.draw(damaged(video.read_bytes())))
    with contextlib.suppress(BadInput, EOFError), contextlib.closing(VideoFile(str(path), False)) as file:
        while frame := file.take(-math.inf):
            assert frame.grey.shape == frame.size[::-1] and math.isfinite(frame.time)
    still = picture_at(path, 0.5, True)
    assert still is None or still.shape[2] == 3
