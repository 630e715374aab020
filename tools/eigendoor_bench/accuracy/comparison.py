"""eigendoor beside the peers, on the same households, at the same rate of strangers named."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from edge_app.adapters.model_loader import make_matcher
from edge_app.adapters.tflite import TfliteGraph
from edge_app.conversion.published import MBF, input_shape
from edge_app.conversion.ranges import equalised
from edge_app.conversion.tflite_writer import float_graph
from edge_app.core.arrays import FloatArray, ImageArray, l2_normalise
from edge_app.core.face import Face
from edge_app.core.imaging.crops import arcface_crop
from eigendoor_bench.accuracy.photos import subject
from eigendoor_bench.accuracy.trials import Trials
from eigendoor_bench.context import BUILT_IN, MOBILEFACENET, YUNET, Context
from eigendoor_bench.harness.cli import table
from eigendoor_bench.peers import recognisers
from eigendoor_bench.protocol import SETS, Household, draw_households, photos_of, share

FPIR = 1e-3

Answer = tuple[bool, bool, float]
"""The probe is family; the nearest member is the right one; the score."""


def comparison(context: Context) -> None:
    answers = {f"eigendoor, {label}": _ours(Trials(prior, context)) for label, prior in context.priors.items()}
    photos = {name: photos_of(context.data, name) for name in SETS}
    if context.has("the peers' accuracy", YUNET):
        rows = _yunet_rows(context, sorted({path for own in photos.values() for path in own}))
        for peer, embed, enrol in _recognisers(context):
            seen = {path: embed(_colour(path), row) for path, row in rows.items()}
            answers[peer] = {
                name: [
                    a
                    for household in draw_households(photos[name], context.households)
                    for a in _theirs(household, seen, enrol)
                ]
                for name in SETS
            }
    strangers = (f"{sum(not family for family, _, _ in own):,}" for own in answers[f"eigendoor, {BUILT_IN}"].values())
    table(
        f"Family named from one look, each recogniser's threshold set on each set so that {FPIR:.1%} of strangers are",
        ["", *SETS.values()],
        [
            *([peer, *map(_named_at_fpir, sets.values())] for peer, sets in answers.items()),
            ["stranger trials", *strangers],
        ],
    )


def _recognisers(context: Context) -> Iterator[tuple[str, recognisers.Embed, Callable[..., recognisers.Match]]]:
    if hasattr(cv2, "face"):
        for kind in ("Eigen", "Fisher", "LBPH"):
            yield f"OpenCV {kind}", recognisers.classic_crop, functools.partial(recognisers.classic, kind)
    else:
        print("\nSkipped OpenCV's recognisers: opencv-contrib-python-headless is not installed.")
    try:
        yield "dlib", recognisers.dlib_resnet(), functools.partial(recognisers.nearest_mean, normalise=False)
    except ImportError as error:
        print(f"\nSkipped dlib: {error}.")
    if context.has("MBF", MBF.name):
        yield "YuNet and MBF, in float", _mbf(context), functools.partial(recognisers.nearest_mean, normalise=True)
    if context.has("MobileFaceNet", MOBILEFACENET):
        embed = recognisers.mobilefacenet(context.peers / MOBILEFACENET)
        yield "MobileFaceNet int8", embed, functools.partial(recognisers.nearest_mean, normalise=True)


def _mbf(context: Context) -> recognisers.Embed:
    """The verifier's network as it is published, with none of our fitting."""
    layers = MBF.read((context.peers / MBF.name).read_bytes())
    graph = TfliteGraph(
        float_graph(equalised(layers, np.ones(sum(len(each.bias) for each in layers))), input_shape(MBF))
    )

    def embed(picture: ImageArray, row: FloatArray) -> FloatArray:
        crop = arcface_crop(picture, Face(row[4:14].reshape(5, 2)))
        return l2_normalise(graph.run(graph.encode(crop[..., ::-1] / 127.5 - 1)))

    return embed


def _yunet_rows(context: Context, paths: Sequence[Path]) -> dict[Path, FloatArray]:
    yunet = recognisers.YuNet(context.peers / YUNET)
    rows = {p: subject([(row[:4], row) for row in yunet.find(_colour(p))], p) for p in paths}
    return {path: row for path, row in rows.items() if row is not None}


def _colour(path: Path) -> ImageArray:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR))


def _ours(trials: Trials) -> dict[str, list[Answer]]:
    answers = defaultdict(list)
    for name in SETS:
        for household in draw_households(photos_of(trials.context.data, name), trials.context.households):
            matcher = make_matcher(trials.model(household.enrolled))
            for path in household.probes:
                look, right, score = trials.look(path), False, -math.inf
                if look and not look.quality.reject_reason:
                    owner, score = matcher.nearest(look.embedding, look.quality.allowance)
                    right = matcher.people[owner].name == path.parent.name
                answers[name].append((path.parent.name in household.enrolled, right, score))
    return answers


def _theirs(
    household: Household, seen: Mapping[Path, FloatArray], enrol: Callable[..., recognisers.Match]
) -> Iterator[Answer]:
    members = {
        name: found for name, own in household.enrolled.items() if (found := [seen[p] for p in own if p in seen])
    }
    match, names = enrol(list(members.values())), list(members)
    for path in household.probes:
        index, score = match(seen[path]) if path in seen else (0, -math.inf)
        yield path.parent.name in household.enrolled, names[index] == path.parent.name, score


def _named_at_fpir(answers: Sequence[Answer]) -> str:
    family, right, scores = map(np.array, zip(*answers, strict=True))
    threshold = np.quantile(scores[~family], 1 - FPIR, method="higher")
    return share(int((right & (scores > threshold)).sum()), int(family.sum()))
