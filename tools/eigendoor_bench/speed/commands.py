"""The time that each command takes by the clock, on usual inputs and on ten times those."""

import itertools
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from eigendoor_bench.context import Context
from eigendoor_bench.harness.cli import eigendoor, frames_of, table
from eigendoor_bench.protocol import photos_of
from eigendoor_trainer.commands.demo import write_portraits
from eigendoor_trainer.drawing.video_writer import writing_video
from eigendoor_trainer.synthetic import scenes

PHONE = (4032, 3024)


def commands(context: Context) -> None:
    rows = [["--help", _timed("--help")], *_phone(context), *_galleries(context), *_videos(context)]
    table("Whole commands", ["command", "seconds"], rows)


def _phone(context: Context) -> list[list[str]]:
    people, rows = [path.parent for path in photos_of(context.data, "lfw")], []
    chosen = sorted(set(people), key=lambda folder: (-people.count(folder), folder))[:5]
    for suffix in (".jpg", ".heic"):
        photos = context.folder() / "photos"
        for person in chosen:
            _phone_photos(sorted(person.iterdir()), photos / person.name, suffix)
        model, one = photos.with_name("home.eigen"), next(photos.glob("*/*"))
        rows.append(
            [f"train, 5 people with 20 photos of 12 megapixels, {suffix}", _timed("train", photos, "-o", model)]
        )
        rows.append([f"identify, one of them, {suffix}", _timed("identify", model, one)])
    return [*rows, ["explain, the same", _timed("explain", model, one, "-o", photos.with_name("why.png"))]]


def _galleries(context: Context) -> list[list[str]]:
    rows = []
    for people in (5, 50):
        photos = context.folder() / "photos"
        for seed in range(people):
            write_portraits(scenes.figure(100 + seed), photos / f"person {seed}", 40)
        model, size = photos.with_name("home.eigen"), f"{people} made-up people, {40 * people:,} photos"
        rows += [
            [f"train, {size}", _timed("train", photos, "-o", model)],
            ["again, with the photos unchanged", _timed("train", photos, "-o", model)],
            ["with --recipe 1991", _timed("train", photos, "-o", model.with_stem("old"), "--recipe", "1991")],
            ["evaluate, the same", _timed("evaluate", photos, "-o", photos.with_name("a.html"))],
            ["identify, the same", _timed("identify", model, *photos.glob("*/*"))],
            ["deploy, to a folder", _timed("deploy", model, photos.with_name("state"))],
        ]
        for seed in range(10, people):
            shutil.rmtree(photos / f"person {seed}")
    eigendoor("train", photos, "-o", model)
    print(f"\nA model of 10 people is {os.path.getsize(model) / 1e6:.1f} MB.")
    return rows


def _videos(context: Context) -> list[list[str]]:
    folder, doorway = context.folder(), context.data / "video" / "doorway.mp4"
    write_portraits(scenes.figure(11), folder / "photos" / "Anna", 5)
    eigendoor("train", folder / "photos", "-o", folder / "home.eigen")
    with writing_video(folder / "large.mp4", 30) as video:
        for picture in frames_of(doorway):
            video.write(cv2.resize(picture, (1920, 1440))[180:1260].copy())
    places = itertools.product((110, 310), range(70, 640, 125))
    routes = [[scenes.Waypoint(time, x + 12 * (time % 2), y, 60) for time in range(1, 16)] for y, x in places]
    with writing_video(folder / "crowd.mp4", scenes.FPS) as video:
        for picture in scenes.doorway([scenes.Actor(scenes.figure(n)[:170], r) for n, r in enumerate(routes)], 15):
            video.write(picture)
    clips = {
        "the doorway clip": doorway,
        "the same at 1080p": folder / "large.mp4",
        "10 faces in view": folder / "crowd.mp4",
    }
    return [
        [f"watch, 15 s: {name}", _timed("watch", folder / "home.eigen", "--source", clip)]
        for name, clip in clips.items()
    ]


def _phone_photos(sources: Sequence[Path], folder: Path, suffix: str) -> None:
    """Twenty enlarged photos with a sensor's grain, so that they cost as much to decode as a phone's."""
    folder.mkdir(parents=True)
    grain = np.random.default_rng(0).integers(0, 12, (PHONE[1], PHONE[0], 1), np.uint8).repeat(3, axis=2)
    for index in range(20):
        path = folder / f"{index}{suffix}"
        if suffix == ".heic" and index >= 2:  # slow to encode, and a copy is as slow to decode
            path.write_bytes(path.with_stem(str(index % 2)).read_bytes())
            continue
        small = np.asarray(Image.open(sources[index % len(sources)]).convert("RGB"))
        wide = cv2.copyMakeBorder(small, 25, 25, 75, 75, cv2.BORDER_REPLICATE)
        options = {"quality": 92} if suffix == ".jpg" else {"quality": 45, "enc_params": {"preset": "ultrafast"}}
        Image.fromarray(cv2.add(cv2.resize(wide, PHONE), grain)).save(path, **options)


def _timed(*arguments: object) -> str:
    start = time.perf_counter()
    eigendoor(*arguments)
    return f"{time.perf_counter() - start:.2f}"
