"""CPU beside the reference peer, on whole clips."""

import contextlib
import io
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast
from unittest import mock

import numpy as np
from matplotlib.figure import Figure

from edge_app.adapters.cameras.video_file import VideoFile
from edge_app.core.frame import ColourFrame, Frame
from eigendoor_bench.accuracy.videos import standing_clip
from eigendoor_bench.context import MOBILEFACENET, YUNET, Context
from eigendoor_bench.harness.cli import eigendoor, frames_of, ratio, table, train
from eigendoor_bench.peers.reference_pipeline import load_reference_peer
from eigendoor_bench.protocol import draw_households, photos_of
from eigendoor_trainer import cli
from eigendoor_trainer.drawing import plots
from eigendoor_trainer.drawing.video_writer import writing_video
from eigendoor_trainer.synthetic import scenes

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
    larger = context.folder() / "larger.eigen"
    eigendoor("train", model.with_name("photos"), "-o", larger, "--network", context.peers / MOBILEFACENET)
    clips = {
        "doorway": (video / "doorway.mp4", model),
        "doorway, with `--network` MobileFaceNet": (video / "doorway.mp4", larger),
        "one person walking up (made-up)": _walking(context),
        "one person standing for a minute (made-up)": standing_clip(context),
        "waving trees": (video / "no_faces" / "trees.mp4", model),
        "traffic": (video / "no_faces" / "highway.mp4", model),
    }
    rows, leads = [], {}
    for label, (clip, used) in clips.items():
        ours, theirs = np.array([(_ours(used, clip), _peer(context, clip)) for _ in range(RUNS)]).T
        if used != larger:
            leads[label] = float(np.median(theirs / ours))
        rows.append([label, *(f"{1000 * np.median(times):.0f}" for times in (ours, theirs)), ratio(theirs / ours)])
    columns = ["clip", "eigendoor, ms", "reference peer, ms", "times less CPU"]
    table(f"CPU of `eigendoor watch`, decoding and start-up aside: median (range) of {RUNS} runs", columns, rows)
    if context.chart:
        _chart(leads, context.chart)


def _chart(leads: dict[str, float], path: Path) -> None:
    with plots.plain_text():
        figure = Figure((7.5, 2.5), layout="constrained")
        axes = figure.subplots()
        axes.bar_label(axes.barh(list(leads)[::-1], list(leads.values())[::-1], color=plots.GOOD), fmt=" %.1f")
        axes.axvline(1, color=plots.BAD, linestyle="--")
        peer = "YuNet with int8 MobileFaceNet (dashed),\nwhich skips frames and backs off as eigendoor does"
        axes.set_xlabel(f"times less CPU than {peer}; one x86 thread")
        plots.save(figure, path)


def _walking(context: Context) -> tuple[Path, Path]:
    clip = context.folder() / "walking.mp4"
    with writing_video(clip, scenes.FPS) as video:
        for picture in scenes.doorway([scenes.walk_up(scenes.figure(11), 0.5, 0.5)], 5):
            video.write(picture)
    return clip, standing_clip(context)[1]


def _ours(model: Path, clip: Path) -> float:
    watch = Stopwatch()
    with (
        mock.patch.object(VideoFile, "take", watch.leaving_out(VideoFile.take)),
        contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())),
    ):
        if cli.main(["watch", str(model), "--source", str(clip), "--json"]):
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
