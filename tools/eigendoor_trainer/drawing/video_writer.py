"""Writes a video file, whole or not at all."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from edge_app.adapters.files import check_writable, replacing
from edge_app.core.arrays import ImageArray
from edge_app.errors import BadInput, Fault

QUANTISER, KEYFRAME_EVERY = "3", 12  # of MPEG-4 part 2, which takes little CPU and which every player has


class VideoWriter:
    def __init__(self, path: Path, fps: float) -> None:
        self.fps = fps
        self._stream: av.VideoStream | None = None
        self._file = av.open(str(path), "w")

    def write(self, picture: ImageArray) -> None:
        """Add a colour frame. The first one sets the video's size."""
        if self._stream is None:
            rate, quality = Fraction(self.fps).limit_denominator(1001), {"qmin": QUANTISER, "qmax": QUANTISER}
            self._stream = self._file.add_stream("mpeg4", rate, quality)
            encoder = self._stream.codec_context
            encoder.height, encoder.width = (side // 2 * 2 for side in picture.shape[:2])
            encoder.gop_size, encoder.thread_count = KEYFRAME_EVERY, 1
        self._encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="bgr24"))

    def close(self) -> None:
        self._encode(None)
        self._file.close()

    def _encode(self, frame: av.VideoFrame | None) -> None:
        try:
            self._file.mux(self._stream.encode(frame) if self._stream else [])
        except av.FFmpegError as error:
            raise Fault(f"the video cannot be written ({error.strerror}); check the disk") from error


@contextmanager
def writing_video(path: Path, fps: float) -> Iterator[VideoWriter]:
    if path.suffix.lower() not in (".mp4", ".mkv", ".mov", ".avi"):
        raise BadInput(f"{path}: not a video's name; end it in .mp4")
    check_writable(path)
    with replacing(path) as part, closing(VideoWriter(part, fps)) as video:
        yield video
