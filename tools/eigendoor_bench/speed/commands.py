"""What every command that ends by itself costs, and every page of `review`: on usual inputs, and on ten times those."""

import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

import cv2

from eigendoor_bench.context import Context
from eigendoor_bench.harness.cli import frames_of, table
from eigendoor_bench.speed import inputs
from eigendoor_bench.speed.costs import Rows, of_eigendoor, of_eigendoord
from eigendoor_bench.speed.full_spool import with_a_spool
from eigendoor_trainer.drawing.video_writer import writing_video
from eigendoor_trainer.synthetic import scenes

SCALES = (1, 10)
PEOPLE = 5  # in a usual household
UNITS = "s; CPU s; peak MB"
PHONE_FILES = {".jpg": "12-megapixel JPEG", ".heic": "12-megapixel HEIC", ".mp4": "5 s of 1080p video"}


def commands(context: Context) -> None:
    originals = list(_phone_originals(context))
    folders = {scale: context.folder() for scale in SCALES}
    usual, large = (dict(_scaled(context, originals, scale, folder)) for scale, folder in folders.items())
    rows = [[label, cost, large[label]] for label, cost in usual.items()]
    table("Commands and pages", ["", f"usual: {UNITS}", "ten times that"], rows)
    table("Commands of one size", ["", UNITS], list(_of_one_size(context, originals, folders[1] / "home.eigen")))


def _scaled(context: Context, originals: list[Path], scale: int, folder: Path) -> Rows:
    photos, model, state = (folder / name for name in ("photos", "home.eigen", "state"))
    for name, sources in inputs.most_photographed(context.data, PEOPLE * scale).items():
        inputs.write_small_photos(sources, photos / name)
    yield f"train: {PEOPLE} people, {PEOPLE * inputs.PHOTOS_EACH} photos", of_eigendoor("train", photos, "-o", model)
    yield "train again", of_eigendoor("train", photos, "-o", model)
    copy = shutil.copytree(photos, context.folder() / "photos", ignore=shutil.ignore_patterns(".*"))
    yield "train --recipe 1991", of_eigendoor("train", copy, "-o", copy.with_suffix(".eigen"), "--recipe", "1991")
    yield "evaluate", of_eigendoor("evaluate", photos, "-o", folder / "report.html")
    yield "identify, every photo", of_eigendoor("identify", model, *photos.glob("*/*.jpg"))
    yield "explain", of_eigendoor("explain", model, next(photos.glob("*/*.jpg")), "-o", folder / "why.png")
    inputs.write_repeated(context.data / "video" / "doorway.mp4", folder / "clip.mp4", scale)
    yield "watch: the doorway clip, 15 s", of_eigendoor("watch", model, "--source", folder / "clip.mp4")
    of_eigendoor("deploy", model, state)
    yield from with_a_spool(context, scale, photos, state)
    yield "forget, with that inbox", of_eigendoor("forget", min(photos.glob("[A-Z]*")).name, "--photos", photos, "-y")
    next(photos.glob("[A-Z]*/0.jpg")).unlink()
    yield "train after that", of_eigendoor("train", photos, "-o", model)
    yield "deploy, to a folder", of_eigendoor("deploy", model, state)
    yield "deploy --rollback", of_eigendoor("deploy", "--rollback", state)
    yield "retire", of_eigendoor("retire", state, "--photos", photos)
    for suffix, what in PHONE_FILES.items():
        own = context.folder() / "photos"
        for original in (path for path in originals if path.suffix == suffix):
            inputs.write_copies(original, own / original.stem, scale)
        label = f"train: {len(list(own.iterdir()))} of {what}"
        yield label, of_eigendoor("train", own, "-o", own.with_suffix(".eigen"))


def _of_one_size(context: Context, originals: list[Path], model: Path) -> Rows:
    folder, doorway = context.folder(), context.data / "video" / "doorway.mp4"
    yield "eigendoor --help", of_eigendoor("--help")
    yield "eigendoord --help", of_eigendoord("--help")
    if context.networks:
        yield "eigendoor install-networks, from a folder", of_eigendoor("install-networks", context.peers)
        yield "eigendoord install-networks", of_eigendoord("install-networks", context.peers, "--state-dir", folder)
    options = ("--source", doorway.absolute(), "--host", "none", "--state-dir", folder, "--yes")
    yield "eigendoord setup", of_eigendoord("setup", "--config", folder / "door.toml", *options)
    for suffix in (".jpg", ".heic"):
        photo = next(path for path in originals if path.suffix == suffix)
        yield f"identify: one {PHONE_FILES[suffix]}", of_eigendoor("identify", model, photo)
        yield f"explain: one {PHONE_FILES[suffix]}", of_eigendoor("explain", model, photo, "-o", folder / "why.png")
    yield (
        "watch --save: the doorway",
        of_eigendoor("watch", model, "--source", doorway, "--save", folder / "a.mp4"),
    )
    for name, clip in _hard_clips(doorway, folder).items():
        yield f"watch: 15 s {name}", of_eigendoor("watch", model, "--source", clip)
    yield "demo", of_eigendoor("demo", folder / "demo")
    for name in ("yaleb", "orl", "pointing04"):
        for person in sorted((context.data / "test" / name).iterdir())[:3]:
            shutil.copytree(person, folder / "sets" / name / person.name)
    yield "paper, with 3 people of each set", of_eigendoor("paper", folder / "sets", "-o", folder / "paper")


def _phone_originals(context: Context) -> Iterator[Path]:
    """A photo of each kind for each person, and one video."""
    folder, people = context.folder(), inputs.most_photographed(context.data, PEOPLE)
    for suffix in PHONE_FILES:
        for name in list(people)[: 1 if suffix == ".mp4" else None]:
            inputs.write_phone_file(people[name][0], folder / f"{name}{suffix}")
            yield folder / f"{name}{suffix}"


def _hard_clips(doorway: Path, folder: Path) -> dict[str, Path]:
    with writing_video(folder / "large.mp4", 30) as video:
        for picture in frames_of(doorway):
            video.write(cv2.resize(picture, (1920, 1440))[180:1260].copy())
    places = itertools.product((110, 310), range(70, 640, 125))
    routes = [[scenes.Waypoint(time, x + 12 * (time % 2), y, 60) for time in range(1, 16)] for y, x in places]
    with writing_video(folder / "crowd.mp4", scenes.FPS) as video:
        for picture in scenes.doorway([scenes.Actor(scenes.figure(n)[:170], r) for n, r in enumerate(routes)], 15):
            video.write(picture)
    return {"of it at 1080p": folder / "large.mp4", "with 10 faces in view": folder / "crowd.mp4"}
