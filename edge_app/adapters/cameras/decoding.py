"""From packets of compressed video to frames, through PyAV. The decoder reads no file and no network."""

from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.frame import PictureType
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Colorspace

from edge_app.adapters import memory
from edge_app.core.arrays import ImageArray
from edge_app.core.frame import BT_601, BT_709, Frame, RotatedFrame, YuvFrame, with_aspect
from edge_app.errors import BadInput

MAX_PIXELS = 7680 * 4320
MAX_PIXEL_ASPECT = 2.5  # a declared shape of pixel beyond this, either way, is a mistake of the camera's

_PLANAR = {f"yuv{j}{chroma}p" for j in ("", "j") for chroma in (420, 422, 444)}
# Also for av.open, which decodes a little as it probes. One thread takes the least CPU, and holds no frames back.
_OPTIONS: dict[str, Any] = {"threads": "1", "max_pixels": str(MAX_PIXELS)}
_VECTORS = {"flags2": "+export_mvs"}


def open_input(source: Any, options: dict[str, str] | None = None, **arguments: Any) -> InputContainer:
    """As av.open. Before release 19, it has to be told to bear with a title that is not UTF-8."""
    arguments |= {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
    return av.open(source, "r", options=_OPTIONS | (options or {}), **arguments)


def plane_array(plane: VideoPlane) -> ImageArray:
    """A view of a plane of 8 bits."""
    return np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))


class Decoder:
    def __init__(self, stream: av.VideoStream, name: str, motion_vectors: bool = False) -> None:
        """Raises BadInput if the stream cannot be decoded here. `name` is for messages."""
        self._name, self._context = name, stream.codec_context
        if self._context is None:
            raise BadInput(f"{name}: its video is of an unknown kind; use H.264, H.265 or MJPEG")
        self._size = (0, 0)
        self._check_size(self._context.width, self._context.height)
        self._declared = stream.sample_aspect_ratio  # the container's word, which outranks the codec's
        self._context.thread_count, self._context.options = 1, _OPTIONS | (_VECTORS if motion_vectors else {})
        self.intra_only: bool = self._context.codec.intra_only  # each packet can be decoded without those before it

    def decode(self, packet: "av.Packet[av.VideoStream]") -> list[av.VideoFrame]:
        """A damaged packet gives no picture."""
        try:
            pictures = self._context.decode(packet)
        except av.FFmpegError:
            pictures = []
        self._check_size(self._context.width, self._context.height)
        return pictures

    def can_skip_after(self, pictures: list[av.VideoFrame]) -> bool:
        """Whether a keyframe's pictures show a stream that gives a picture at once for any packet that follows."""
        plain = self._context.name == "h264" and not self._context.has_b_frames and len(pictures) == 1
        # With intra refresh, what is called a keyframe needs the frames before it.
        return plain and pictures[0].pict_type == PictureType.I and pictures[0].format.name in _PLANAR

    def forget(self) -> None:
        """The next packet must be a keyframe."""
        self._context.flush_buffers()

    def frame(self, picture: av.VideoFrame, time: float) -> Frame:
        """In its declared shape, and the way up that a phone recorded it. Nothing is copied or converted yet."""
        degrees = round(-picture.rotation / 90) % 4 * 90
        if picture.format.name not in _PLANAR:  # RGB, grey, or more than 8 bits
            picture = picture.reformat(
                format="yuvj420p", dst_colorspace=Colorspace.ITU601, dst_color_range=ColorRange.JPEG
            )
        luma, blue, red = map(plane_array, picture.planes)
        full_range = picture.color_range == ColorRange.JPEG or "j" in picture.format.name
        shares = BT_709 if picture.colorspace == Colorspace.ITU709 else BT_601
        frame: Frame = YuvFrame(luma, blue, red, time, full_range, shares)
        pixel = float(self._declared or self._context.sample_aspect_ratio or 1)
        if 1 / MAX_PIXEL_ASPECT <= pixel <= MAX_PIXEL_ASPECT:
            frame = with_aspect(frame, pixel * picture.width / picture.height)
        return RotatedFrame(frame, degrees, False, False) if degrees else frame

    def close(self) -> None:
        memory.release(self)

    def _check_size(self, width: int, height: int) -> None:
        if (width, height) != self._size:
            if width * height > MAX_PIXELS:
                raise BadInput(f"{self._name}: frames larger than 8K; use a smaller stream or copy")
            memory.claim_for_frames(self, self._name, width, height)
            self._size = width, height
