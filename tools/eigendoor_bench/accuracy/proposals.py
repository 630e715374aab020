"""Whether a frame's search by the proposer finds the faces that the finder's own would."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from edge_app.adapters.model_loader import make_analyser
from edge_app.adapters.tflite import TfliteGraph
from edge_app.core.analyser import Locator
from edge_app.core.default_recipe import DefaultRecipe
from edge_app.core.detection.finder import Finder
from edge_app.core.detection.motion import Motion
from edge_app.core.face import Face
from edge_app.core.imaging.geometry import as_matrix, move
from edge_app.core.imaging.pyramid import Pyramid, as_grey
from eigendoor_bench.accuracy.copies import CAP, DIM, MASK, SUNGLASSES, harder_copy
from eigendoor_bench.accuracy.trials import CLEAN, Trials
from eigendoor_bench.context import BUILT_IN, Context
from eigendoor_bench.harness.cli import table
from eigendoor_bench.protocol import photos_of, share
from eigendoor_prior.data import public_sets

SIDE_PX, FACE_PX = 256, (40, 130)
MOST_PHOTOS = 300  # of a row
_EVERYWHERE = Motion(((0, 0, SIDE_PX, SIDE_PX),))


def proposals(context: Context) -> None:
    trials, lfw = Trials(context.priors[BUILT_IN], context), photos_of(context.data, "lfw")
    recipe = cast(DefaultRecipe, trials.prior.recipe)
    locators = Finder(TfliteGraph(recipe.finder), recipe.finder_thresholds), make_analyser(trials.prior).locator
    cases = {f"LFW, {condition}": (lfw, condition) for condition in (CLEAN, DIM, SUNGLASSES, MASK, CAP)} | {
        "MFR2: real masks": ([p for p in photos_of(context.data, "mfr2") if p.stem.startswith("masked")], CLEAN),
        "CFP: profiles": ([p for p in photos_of(context.data, "cfp") if p.stem.startswith("profile")], CLEAN),
        "Pointing'04": (photos_of(context.data, "pointing04"), CLEAN),
        "Yale B": (photos_of(context.data, "yaleb"), CLEAN),
    }
    if sets := context.set_folder("FairFace's groups", public_sets.FAIRFACE):
        groups = public_sets.fairface(sets, reporting=True)
        for group in sorted(set(groups.values())):
            cases[f"FairFace: {group}"] = [path for path, own in groups.items() if own == group], CLEAN
    rows = []
    for name, (paths, condition) in cases.items():
        frames = list(frames_with_faces(trials, paths, condition))
        rows.append([name, *(share(sum(finds(each, *frame) for frame in frames), len(frames)) for each in locators)])
    table("Faces found by one search of a frame", ["", "the finder alone", "through the proposer"], rows)


def frames_with_faces(trials: Trials, paths: Sequence[Path], condition: str) -> Iterator[tuple[Pyramid, Face]]:
    """Each photo at a seeded size and place, with where its face then is."""
    for path in paths[:: -(-len(paths) // MOST_PHOTOS)]:
        if look := trials.look(path):
            rng, photo = np.random.default_rng(zlib.crc32(path.name.encode())), np.asarray(cv2.imread(str(path)))
            photo = photo if condition == CLEAN else harder_copy(photo, look.face, condition, rng)
            scale = np.exp(rng.uniform(*np.log(FACE_PX))) / look.face.size
            matrix = as_matrix(scale, complex(*rng.uniform(0.35, 0.65, 2)) * SIDE_PX - scale * look.face.centre)
            yield Pyramid(Pyramid(as_grey(photo)).crop(matrix, SIDE_PX, SIDE_PX)), Face(move(look.face.points, matrix))


def finds(locator: Locator, pyramid: Pyramid, face: Face) -> bool:
    return any(map(face.overlaps, locator.find(pyramid, _EVERYWHERE)))
