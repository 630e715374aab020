"""Finding a squeeze that a stream does not declare: on whole clips, and how single faces vote."""

import itertools
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np

from edge_app.adapters.model_loader import make_analyser, make_matcher
from edge_app.core.analyser import FaceAnalyser
from edge_app.core.face import Face
from edge_app.core.frame import ColourFrame, with_aspect
from edge_app.core.matching.matcher import Matcher
from edge_app.core.matching.rates import DEFAULT_STRICTNESS
from edge_app.formats.model import Model
from edge_app.service.active_model import ActiveModel
from edge_app.service.camera_worker import CameraWorker
from edge_app.service.framing import NARROW, WIDE
from edge_app.service.problems import Problems
from edge_app.service.squeeze_trial import ROUND_LOOKS, SqueezeTrial, Vote
from edge_app.settings import CameraSettings
from edge_app.source import parse_source
from eigendoor_bench.accuracy.trials import Trials
from eigendoor_bench.context import Context
from eigendoor_bench.harness.cli import frames_of, stills, table
from eigendoor_bench.protocol import draw_households, photos_of

SIZES = ((640, 480), (704, 576))
SETS = {"lfw": "LFW", "cfp": "CFP", "pointing04": "Pointing'04", "mfr2": "MFR2", "yale": "Yale"}
HOUSEHOLDS, MEMBER_PHOTOS, STRANGER_PHOTOS, FACE_PX = 3, 60, 60, 64  # the photos are for each household


def squeeze(context: Context) -> None:
    for label, prior in context.priors.items():
        trials = Trials(prior, context)
        table(f"Squeezed video, each clip by a camera that has seen nobody yet: {label}", *_clips(context, trials))
        rows = [row for name in SETS for row in _votes(context, trials, name)]
        columns = ["set", "picture", "gain", "faces", *(vote.name.lower().replace("_", " ") for vote in Vote)]
        table(f"How one face votes on a squeeze: {label}", columns, rows)


def squeezed_copy(clip: Path, size: tuple[int, int], path: Path) -> Path:
    """The clip in the middle of a 16:9 scene, as a sub-stream of that size which declares no shape."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "veryfast", "crf": "20"})
        stream.codec_context.width, stream.codec_context.height = size
        for picture in frames_of(clip):
            side = round(len(picture) * WIDE - picture.shape[1]) // 2
            scene = cv2.copyMakeBorder(picture, 0, 0, side, side, cv2.BORDER_CONSTANT, value=(128, 128, 128))
            sent = np.asarray(cv2.resize(scene, size, interpolation=cv2.INTER_AREA), np.uint8)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(sent, format="bgr24")))
        file.mux(stream.encode(None))
    return path


def watched(model: Model, clip: Path) -> tuple[list[str], bool]:
    """Each event's name or else its verdict, and whether the picture was ever widened."""
    settings, active = CameraSettings(source=parse_source(str(clip))), ActiveModel(model, DEFAULT_STRICTNESS)
    said, widened = [], False
    with closing(CameraWorker(settings, active, Problems(), unattended=False)) as worker:
        for step in worker.steps(threading.Event()):
            said += [event.result.name or event.result.verdict for event in step.events]
            widened |= worker.framing.widened
    return said, widened


def _clips(context: Context, trials: Trials) -> tuple[list[str], list[list[object]]]:
    video, faults, folder = context.data / "video", context.data / "faults", context.folder()
    signers = {each.name: sorted(each.iterdir()) for each in sorted((video / "signers").iterdir())}
    model = trials.model({name: stills(own[0], folder) for name, own in signers.items()})
    probes = [(name, clip) for name, own in signers.items() for clip in own[1:]]
    groups = {"signers as they are": probes}
    for size in SIZES:
        copies = [(name, squeezed_copy(clip, size, folder / f"{size[0]}-{clip.name}")) for name, clip in probes]
        groups["signers squeezed to {}x{}".format(*size)] = copies
    groups |= {name: [("signerB", faults / name)] for name in ("squeezed.mp4", "squeezed-undeclared.mp4")}
    others = [video / "doorway.mp4", *video.glob("talking/*"), *video.glob("distant/*"), *faults.glob("*.mp4")]
    groups["every other clip, as it is"] = [("", clip) for clip in others if "squeezed" not in clip.name]
    rows: list[list[object]] = []
    for label, clips in groups.items():
        results = [(name, *watched(model, clip)) for name, clip in clips]
        named, alone = (sum(test(name, said) for name, said, _ in results) for test in (_is_among, _is_all))
        rows.append(
            [label, len(clips), sum(widened for *_, widened in results), *((named, alone) if clips[0][0] else "--")]
        )
    return ["", "clips", "widened by its faces", "named", "named, with no other event"], rows


def _is_among(name: str, said: list[str]) -> bool:
    return name in said


def _is_all(name: str, said: list[str]) -> bool:
    return said == [name]


def _votes(context: Context, trials: Trials, name: str) -> Iterator[list[object]]:
    """Every pose, and members as well as strangers."""
    results: dict[str, list[tuple[Vote, Sequence[float]]]] = {"true": [], "squeezed": []}
    rng, analyser = np.random.default_rng(0), make_analyser(trials.prior)
    for household in draw_households(photos_of(context.data, name), HOUSEHOLDS):
        matcher, probes = make_matcher(trials.model(household.enrolled)), rng.permutation(np.array(household.probes))
        members = itertools.islice((path for path in probes if path.parent.name in household.enrolled), MEMBER_PHOTOS)
        strangers = itertools.islice((p for p in probes if p.parent.name not in household.enrolled), STRANGER_PHOTOS)
        for path in (*members, *strangers):
            if look := trials.look(path):
                for label, width in (("true", 1.0), ("squeezed", NARROW / WIDE)):
                    results[label].append(_vote(analyser, matcher, path, look.face, width, rng))
    for label, own in results.items():
        votes, gains = Counter(vote for vote, _ in own), [np.mean(gains) for _, gains in own if gains]
        yield [SETS[name], label, f"{np.mean(gains):+.2f} ± {np.std(gains):.2f}", len(own), *(votes[v] for v in Vote)]


def _vote(
    analyser: FaceAnalyser, matcher: Matcher, path: Path, face: Face, width: float, rng: np.random.Generator
) -> tuple[Vote, Sequence[float]]:
    """On one round of looks, each at a slightly different size."""
    photo, trial, vote = np.asarray(cv2.imread(str(path))), SqueezeTrial(analyser), Vote.NONE
    for scale in rng.uniform(0.9, 1.1, ROUND_LOOKS) * FACE_PX / face.size:
        sent = ColourFrame(cv2.resize(photo, None, fx=scale * width, fy=scale, interpolation=cv2.INTER_AREA), 0)
        wide = with_aspect(sent, sent.size[0] / sent.size[1] * WIDE / NARROW)
        if not trial.over:
            vote = trial.add(Face(face.points * [scale * width, scale]), sent, sent, wide, matcher)
    return vote, trial.gains
