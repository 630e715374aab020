"""CPU beside the reference peer, and the time that each command takes."""

import contextlib
import io
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import numpy as np
from PIL import Image

from edge_app.core.pipeline import STEP_S
from edge_app.core.tracks import SEARCH_S
from eigendoor_bench.commands import eigendoor, table, train
from eigendoor_bench.households import draws, photos_of
from eigendoor_bench.reference_peer import ReferencePeer
from eigendoor_bench.setting import MOBILEFACENET, YUNET, Setting
from eigendoor_bench.videos import standing_clip
from eigendoor_trainer import cli

RUNS = 5
PHONE = (4032, 3024)

_CAPTURE = cv2.VideoCapture


class Stopwatch:
    """Stands in front of OpenCV's capture, and counts the CPU spent outside it from the first frame to the last."""

    def __init__(self) -> None:
        self.spent, self._since = 0.0, 0.0
        self._capture: Any = None

    def open(self, *arguments: Any) -> "Stopwatch":
        self._capture = _CAPTURE(*arguments)
        return self

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            if self._since:
                self.spent += time.process_time() - self._since
            result = getattr(self._capture, name)(*arguments)
            self._since = time.process_time()
            return result

        return call


def cpu(setting: Setting) -> None:
    if not setting.has("the reference peer", YUNET, MOBILEFACENET):
        return
    video = setting.data / "video"
    model = train(next(draws(photos_of(setting.data, "lfw"), 1)).enrolled, setting.folder())
    larger = setting.folder() / "larger.eigen"
    eigendoor("train", model.with_name("photos"), "-o", larger, "--network", setting.peers / MOBILEFACENET)
    clips = {
        "doorway": (video / "doorway.mp4", model),
        "doorway, with `--network` MobileFaceNet": (video / "doorway.mp4", larger),
        "one person standing for a minute (made-up)": standing_clip(setting),
        "waving trees": (video / "no_faces" / "trees.mp4", model),
        "traffic": (video / "no_faces" / "highway.mp4", model),
    }
    rows = []
    for label, (clip, used) in clips.items():
        runs = [(_ours(used, clip), _peer(setting, clip, False), _peer(setting, clip, True)) for _ in range(RUNS)]
        ours, every, skipping = np.array(runs).T
        rows.append(
            [
                label,
                *(f"{1000 * np.median(t):.0f}" for t in (ours, every)),
                _ratio(every / ours),
                _ratio(skipping / ours),
            ]
        )
    columns = ["clip", "eigendoor, ms", "peer, ms", "times less CPU", "if the peer skips frames as we do"]
    table(f"CPU of `eigendoor watch`, decoding and start-up aside: median (range) of {RUNS} runs", columns, rows)


def _ours(model: Path, clip: Path) -> float:
    watch = Stopwatch()
    with mock.patch("cv2.VideoCapture", watch.open), contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        if cli.main(["watch", str(model), "--source", str(clip), "--json"]):
            raise RuntimeError("eigendoor watch failed")
    return watch.spent


def _peer(setting: Setting, clip: Path, skipping: bool) -> float:
    peer, stepped = ReferencePeer(setting.peers), -1.0
    watch = Stopwatch().open(str(clip), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while watch.grab():
        now = watch.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if not skipping or now - stepped >= (STEP_S if peer.tracks else SEARCH_S):
            peer.step(watch.retrieve()[1], now)
            stepped = now
    return watch.spent


def _ratio(ratios: Any) -> str:
    return f"{statistics.median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"


def commands(setting: Setting) -> None:
    lfw = photos_of(setting.data, "lfw")
    people = [path.parent for path in lfw]
    chosen = sorted(set(people), key=lambda folder: (-people.count(folder), folder))[:5]
    rows = [["--help", _timed("--help")]]
    for suffix in (".jpg", ".heic"):
        folder = setting.folder()
        for person in chosen:
            _phone_photos(sorted(person.iterdir()), folder / "photos" / person.name, suffix)
        model = folder / "home.eigen"
        rows.append(
            [
                f"train, 5 people with 20 photos of 12 megapixels, {suffix}",
                _timed("train", folder / "photos", "-o", model),
            ]
        )
        rows.append([f"identify, one of them, {suffix}", _timed("identify", model, next(folder.glob("photos/*/*")))])
    everyone = setting.data / "test" / "lfw"
    rows.append(
        [f"train, {len(set(people))} people, {len(lfw):,} small photos", _timed("train", everyone, "-o", model)]
    )
    rows.append([f"identify, {len(lfw):,} small photos", _timed("identify", model, *lfw)])
    rows.append(
        [
            "evaluate, 40 people, 400 small photos",
            _timed("evaluate", setting.data / "test" / "orl", "-o", folder / "a.html"),
        ]
    )
    rows.append(
        [
            "watch, doorway clip, with decoding",
            _timed("watch", model, "--source", setting.data / "video" / "doorway.mp4"),
        ]
    )
    rows.append(["deploy", _timed("deploy", model, folder / "state")])
    table("Whole commands", ["command", "seconds"], rows)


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
