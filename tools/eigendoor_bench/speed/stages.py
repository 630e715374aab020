"""Each stage beside its peer."""

import itertools
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from edge_app.adapters.model_loader import make_pipeline, open_model
from edge_app.core.arrays import ImageArray
from edge_app.core.detection.motion import Motion
from edge_app.core.frame import ColourFrame
from edge_app.core.imaging.pyramid import Pyramid
from eigendoor_bench.context import MOBILEFACENET, YUNET, Context
from eigendoor_bench.harness.cli import frames_of, ratio, table, train
from eigendoor_bench.peers import recognisers
from eigendoor_bench.protocol import draw_households, photos_of

RUNS, RUN_S = 7, 0.2
Work = Callable[[], object]


def pairs(model_path: Path, picture: ImageArray, peers_folder: Path) -> dict[str, tuple[Work, Work]]:
    """Ours and the peer's, on a 640x480 frame with a face in it. Both search from half size, so for the same faces."""
    (model, analyser), yunet = open_model(model_path), recognisers.YuNet(peers_folder / YUNET)
    grey, half = ColourFrame(picture, 0).grey, cv2.resize(picture, (320, 240))
    face, row, pyramid = analyser.first_stage_looks(grey)[0].face, 2 * yunet.find(half)[0], Pyramid(grey)
    pipeline, clock = make_pipeline(model), itertools.count(step=0.2)
    noise = np.random.default_rng(0).normal(0, 2, (4, *picture.shape))
    stills = itertools.cycle([(picture + each).clip(0, 255).astype(np.uint8) for each in noise])

    def still() -> object:
        return pipeline.step(ColourFrame(next(stills), next(clock)))

    def look() -> object:
        return analyser.look(pyramid, face)

    for _ in range(20):
        still()
    everywhere, embed = Motion(((0, 0, 640, 480),)), recognisers.mobilefacenet(peers_folder / MOBILEFACENET)
    found: dict[str, tuple[Work, Work]] = {
        "the finder, against YuNet": (
            lambda: analyser.locator.find(Pyramid(grey), everywhere),
            lambda: yunet.find(half),
        ),
        "one look, against int8 MobileFaceNet": (look, lambda: embed(picture, row)),
        "a still frame, against one YuNet pass": (still, lambda: yunet.find(half)),
    }
    if verifier := analyser.verifier:
        found["the verifier, against int8 MobileFaceNet"] = (
            lambda: verifier.features(picture, face),
            lambda: embed(picture, row),
        )
    with suppress(ImportError):
        resnet = recognisers.dlib_resnet()
        found["one look, against dlib"] = (look, lambda: resnet(picture, row))
    return found


def doorway_frame(data: Path) -> ImageArray:
    return cv2.resize(next(itertools.islice(frames_of(data / "video" / "doorway.mp4"), 150, None)), (640, 480))


def stages(context: Context) -> None:
    if not context.has("the stages", YUNET, MOBILEFACENET):
        return
    model, rows = train(next(draw_households(photos_of(context.data, "lfw"), 1)).enrolled, context.folder()), []
    for name, works in pairs(model, doorway_frame(context.data), context.peers).items():
        ours, theirs = np.array([[seconds(work, RUN_S) for work in works] for _ in range(RUNS)]).T
        rows.append([name, f"{1000 * np.median(ours):.3f}", f"{1000 * np.median(theirs):.2f}", ratio(theirs / ours)])
    table(f"Stages: median (range) of {RUNS} runs", ["stage", "eigendoor, ms", "peer, ms", "times less CPU"], rows)


def seconds(work: Work, least_s: float) -> float:
    """Of CPU, for one call once it is warm."""
    work()
    began = time.process_time()
    for count in itertools.count(1):
        work()
        if (spent := time.process_time() - began) >= least_s:
            return spent / count
    raise AssertionError
