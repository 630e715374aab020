"""CPU beside the reference peer, on whole clips."""

import contextlib
import io
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast
from unittest import mock

import cv2
import numpy as np
from matplotlib.figure import Figure

from edge_app.adapters.cameras.video_file import VideoFile
from edge_app.core.frame import ColourFrame, Frame
from eigendoor_bench.accuracy import visit_scenes
from eigendoor_bench.accuracy.trials import Trials
from eigendoor_bench.accuracy.videos import standing_clip
from eigendoor_bench.accuracy.visits import cast_of
from eigendoor_bench.context import BUILT_IN, MOBILEFACENET, YUNET, Context
from eigendoor_bench.harness.cli import eigendoor, frames_of, ratio, table, train
from eigendoor_bench.peers.reference_pipeline import load_reference_peer
from eigendoor_bench.protocol import draw_households, photos_of
from eigendoor_trainer import cli
from eigendoor_trainer.drawing import plots
from eigendoor_trainer.drawing.video_writer import writing_video

RUNS = 5


class Stopwatch:
    """Counts the CPU spent outside the function that gives frames, from the first frame to the last."""

    def __init__(self) -> None:
        self.spent, self._since = 0.0, 0.0

    def leaving_out(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            if self._since:
                self.spent += time.process_time() - self._since
            result = function(*arguments)
            self._since = time.process_time()
            return result

        return call


def cpu(context: Context) -> None:
    if not context.has("the reference peer", YUNET, MOBILEFACENET):
        return
    video = context.data / "video"
    model = train(next(draw_households(photos_of(context.data, "lfw"), 1)).enrolled, context.folder())
    built_in = context.folder() / "built-in.eigen"
    eigendoor("train", model.with_name("photos"), "-o", built_in, "--network", "builtin")
    settled = context.folder() / "door.toml"
    clips = {
        "doorway": (video / "doorway.mp4", model),
        "doorway, built-in network alone": (video / "doorway.mp4", built_in),
        "a member walks up": _walking(context),
        "one person standing for a minute (made-up)": standing_clip(context),
        "waving trees": (video / "no_faces" / "trees.mp4", model),
        "traffic": (video / "no_faces" / "highway.mp4", model),
    }
    rows, leads = [], {}
    for label, (clip, used) in clips.items():
        height, width = next(frames_of(clip)).shape[:2]
        settled.write_text(f'[camera]\nsource = "0"\naspect = "{width}:{height}"\n')
        runs = [
            (_ours(used, clip, "--config", str(settled)), _peer(context, clip), _ours(used, clip)) for _ in range(RUNS)
        ]
        ours, theirs, first = np.array(runs).T
        leads[label] = float(np.median(theirs / ours))
        times = (f"{1000 * np.median(each):.0f}" for each in (ours, theirs))
        rows.append([label, *times, ratio(theirs / ours), ratio(theirs / first)])
    columns = [
        "clip",
        "eigendoor, ms",
        "reference peer, ms",
        "times less CPU",
        "while the picture's shape is being tried",
    ]
    table(f"CPU of `eigendoor watch`, decoding and start-up aside: median (range) of {RUNS} runs", columns, rows)
    if context.chart:
        _chart(leads, context.chart)


def _chart(leads: dict[str, float], path: Path) -> None:
    with plots.plain_text():
        figure = Figure((7.5, 2.8), layout="constrained")
        axes = figure.subplots()
        axes.bar_label(axes.barh(list(leads)[::-1], list(leads.values())[::-1], color=plots.GOOD), fmt=" %.1f")
        axes.axvline(1, color=plots.BAD, linestyle="--")
        peer = "YuNet with int8 MobileFaceNet (dashed),\nwhich skips frames and backs off as eigendoor does"
        axes.set_xlabel(f"times less CPU than {peer}; one x86 thread")
        plots.save(figure, path)


def _walking(context: Context) -> tuple[Path, Path]:
    """A real face on a drawn body, as in the benchmark of visits."""
    folder = context.data / "test" / "lfw"
    cast = cast_of(Trials(context.priors[BUILT_IN], context), folder)[0]
    room = cv2.resize(
        next(frames_of(context.data / "video" / "doorway.mp4")), (visit_scenes.WIDTH, visit_scenes.HEIGHT)
    )
    caller = visit_scenes.walking_up(cast.members[0], cast.sprite(cast.members[0], random.Random(0)), 2, 2)
    scene, clip = visit_scenes.Scene("", [caller], room, 0), context.folder() / "walking.mp4"
    with writing_video(clip, 30) as video:
        for seconds in np.arange(0, 8, 1 / 30).tolist():
            video.write(scene.picture(seconds))
    return clip, train({name: sorted((folder / name).iterdir())[-5:] for name in cast.members}, context.folder())


def _ours(model: Path, clip: Path, *options: str) -> float:
    watch = Stopwatch()
    with (
        mock.patch.object(VideoFile, "take", watch.leaving_out(VideoFile.take)),
        contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())),
    ):
        if cli.main(["watch", str(model), "--source", str(clip), "--json", *options]):
            raise RuntimeError("eigendoor watch failed")
    return watch.spent


def _peer(context: Context, clip: Path) -> float:
    peer = load_reference_peer(context.peers, next(frames_of(clip)))
    watch, video = Stopwatch(), VideoFile(str(clip), real_time=False)

    @watch.leaving_out
    def take() -> ColourFrame:
        frame = cast(Frame, video.take(video.began + peer.due))
        return ColourFrame(frame.colour, frame.time - video.began)

    with contextlib.closing(video), contextlib.suppress(EOFError):
        while True:
            peer.step(take())
    return watch.spent
