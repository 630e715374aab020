"""What the commands are timed on, made from LFW's photos and the public clips."""

import itertools
import math
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import ExifTags, Image

from edge_app.adapters.jpeg import jpeg
from edge_app.core.arrays import ImageArray
from edge_app.formats.spool_entry import Entry
from edge_app.service.spool import BLOCK_BYTES
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.layout import SPOOL_FOLDER
from eigendoor_bench.protocol import photos_of
from eigendoor_trainer.drawing.video_writer import writing_video

PHONE, PHONE_VIDEO = (3024, 4032), (1920, 1080)
PHOTOS_EACH, VIDEO_FRAMES = 20, 150
CROPS, CROP_PX = 5, 96  # small crops, so that a spool holds many


def most_photographed(data: Path, count: int) -> dict[str, list[Path]]:
    people = defaultdict(list)
    for path in photos_of(data, "lfw"):
        people[path.parent.name].append(path)
    return dict(sorted(people.items(), key=lambda item: -len(item[1]))[:count])


def write_small_photos(sources: Sequence[Path], folder: Path) -> None:
    """Where there are too few, each is cut in several ways."""
    folder.mkdir(parents=True)
    for index, source in zip(range(PHOTOS_EACH), itertools.cycle(sources)):
        cv2.imwrite(str(folder / f"{index}.jpg"), np.asarray(cv2.imread(str(source)))[index:, index:])


def write_phone_file(source: Path, path: Path) -> None:
    """Enlarged and given a sensor's grain, so that it costs as much to decode as a phone's. A photo is stored on its
    side, as one that was taken upright is.
    """
    small = np.asarray(cv2.imread(str(source)))
    if path.suffix == ".mp4":
        picture = _enlarged(cv2.copyMakeBorder(small, 10, 10, 115, 115, cv2.BORDER_REPLICATE), PHONE_VIDEO)
        with writing_video(path, 30) as video:
            for index in range(VIDEO_FRAMES):
                video.write(np.roll(picture, index, axis=1))
        return
    picture = _enlarged(cv2.copyMakeBorder(small, 75, 75, 25, 25, cv2.BORDER_REPLICATE), PHONE)
    image = Image.fromarray(np.rot90(picture[..., ::-1]))
    image.getexif()[ExifTags.Base.Orientation] = 6
    options = {"quality": 92} if path.suffix == ".jpg" else {"quality": 45, "enc_params": {"preset": "ultrafast"}}
    image.save(path, exif=image.getexif().tobytes(), **options)


def write_copies(source: Path, folder: Path, count: int) -> None:
    """A copy is as slow to read as another photo would be."""
    folder.mkdir(parents=True)
    for index in range(count):
        shutil.copyfile(source, folder / f"{index}{source.suffix}")


def write_repeated(clip: Path, path: Path, times: int) -> None:
    with av.open(str(path), "w") as out:
        for turn in range(times):
            with av.open(str(clip)) as file:
                source = file.streams.video[0]
                stream = out.streams.video[0] if turn else out.add_stream_from_template(source)
                for packet in file.demux(source):
                    if packet.dts is not None and packet.pts is not None:
                        shift = turn * (source.duration or 0)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        out.mux(packet)


def visits(data: Path, seed: int = 0) -> Iterator[Entry]:
    """Each of LFW's photos is a visit, so a few people come very often and most come once."""
    rng, sources = np.random.default_rng(seed), sorted(data.glob("*/lfw/*/*"))
    for index in itertools.cycle(rng.permutation(len(sources))):
        photo, corners = np.asarray(cv2.imread(str(sources[index]))), rng.integers(10, 21, (CROPS, 2))
        crops = [jpeg(cv2.resize(photo[y : y + 220, x : x + 220], (CROP_PX, CROP_PX))) for x, y in corners]
        yield Entry(rng.bytes(8).hex(), "door", int(time.time() - 300 * index), "", 0.0, "", np.ones(512), crops)


def fill_spool(state: Path, entries: Iterator[Entry], megabytes: float) -> list[str]:
    """Returns the ids of its entries."""
    store, size = EntryStore(state / SPOOL_FOLDER), 0
    for entry in entries:
        size += math.ceil(len(entry.encode()) / BLOCK_BYTES) * BLOCK_BYTES
        if size > megabytes * 1e6:
            break
        store.write(entry)
    return list(store.ids())


def _enlarged(small: ImageArray, size: tuple[int, int]) -> ImageArray:
    grain = np.random.default_rng(0).integers(0, 12, (size[1], size[0], 1), np.uint8).repeat(3, axis=2)
    return cv2.add(cv2.resize(small, size), grain)
