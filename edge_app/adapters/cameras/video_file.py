"""A video file as a camera."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import av

from edge_app.adapters.cameras.decoding import Decoder, open_input
from edge_app.adapters.cameras.threaded import WAIT_S, plausible_fps
from edge_app.core.face import Face
from edge_app.core.frame import Frame
from edge_app.errors import BadInput


class VideoFile:
    """No frame that is due is dropped, however slow the reader, so a file always gives the same events."""

    waiting = ""

    def __init__(self, path: str, real_time: bool) -> None:
        with ExitStack() as opened:
            try:
                # An absolute path, or FFmpeg would read "12:30.mp4" as a protocol and a name.
                file = open_input(str(Path(path).resolve()))
                stream = opened.enter_context(file).streams.video[0]
                self._decoder = opened.enter_context(closing(Decoder(stream, path)))
                self._pictures = self._decoded(file.demux(stream))
                self._picture = next(self._pictures)
            except (FileNotFoundError, NotADirectoryError) as error:
                raise BadInput(f"{path}: no such file; check the path") from error
            except PermissionError as error:
                raise BadInput(f"{path}: no permission to read it; check its owner and mode") from error
            except (av.FFmpegError, IndexError, StopIteration) as error:
                raise BadInput(f"{path}: not a video that can be played; give an MP4, MKV, MOV or AVI file") from error
            self._opened = opened.pop_all()
        self.began, self.fps = time.monotonic(), plausible_fps(float(stream.average_rate or stream.guessed_rate or 0))
        self._real_time, self._first_timestamp = real_time, self._picture.time or 0
        self._played, self._taken = 0.0, False

    def take(self, due: float, calm: bool = False) -> Frame | None:
        while self._taken or self.began + self._played < due:
            if (picture := next(self._pictures, None)) is None:
                raise EOFError
            self._picture, timestamp = picture, (picture.time or 0) - self._first_timestamp
            # Raw H.264 and some AVI files carry no timestamps, and joined files start theirs again.
            self._played, self._taken = timestamp if timestamp > self._played else self._played + 1 / self.fps, False
        if self._real_time and (early := self.began + self._played - time.monotonic()) > 0:
            time.sleep(min(early, WAIT_S))
            if early > WAIT_S:
                return None
        self._taken = True
        return self._decoder.frame(self._picture, self.began + self._played)

    def meter(self, frame: Frame, faces: Sequence[Face]) -> None:
        pass

    def close(self) -> None:
        self._opened.close()

    def _decoded(self, packets: "Iterator[av.Packet[av.VideoStream]]") -> Iterator[av.VideoFrame]:
        with suppress(av.FFmpegError):  # a file that is cut short ends there
            for packet in packets:
                yield from self._decoder.decode(packet)
