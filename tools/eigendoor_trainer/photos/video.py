"""Takes a still from a video file."""

from contextlib import closing, suppress
from pathlib import Path

import av

from edge_app.adapters.cameras.decoding import Decoder, open_input
from edge_app.core.arrays import ImageArray
from edge_app.errors import BadInput


def picture_at(path: Path, share: float, colour: bool) -> ImageArray | None:
    """Upright, at this share of the video's length. None if it cannot be decoded."""
    name = str(path.resolve(strict=True))
    with (
        suppress(av.FFmpegError, BadInput, IndexError, StopIteration),
        open_input(name) as file,
        closing(Decoder(file.streams.video[0], name)) as decoder,
    ):
        due = (file.start_time or 0) + int((file.duration or 0) * share)
        file.seek(due)
        pictures = (picture for packet in file.demux(video=0) for picture in decoder.decode(packet))
        picture = next(pictures)
        while (picture.time or 0) * av.time_base < due and (later := next(pictures, None)):
            picture = later
        frame = decoder.frame(picture, 0)
        return frame.colour if colour else frame.grey.copy()
    return None
