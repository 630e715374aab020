"""The stages of rebuilding the prior, in order. Each keeps its result in the work folder, for the next run."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from edge_app.adapters.files import write_atomically
from edge_app.adapters.tflite import TfliteGraph
from edge_app.conversion.layers import followed_by
from edge_app.conversion.published import MBF, MINIFASNET, NetworkFits, input_shape
from edge_app.conversion.ranges import ranged_graph
from edge_app.core.default_recipe import DefaultRecipe, VerifierStage
from edge_app.core.detection import finder_io
from edge_app.core.detection.finder import Finder
from edge_app.core.embedding.verifier import Allowances, Verifier
from edge_app.errors import BadInput
from edge_app.formats.model import Model, encode
from edge_app.formats.recipes import write_verifier
from eigendoor_prior.assembly import FINDER_THRESHOLDS, Trained, assemble, held_out_looks
from eigendoor_prior.data.aligned_faces import AlignedFace, collect
from eigendoor_prior.data.dataset import FIW, Photo, read_photos, read_public_photos, read_relatives
from eigendoor_prior.data.distillation_set import label_with_teacher
from eigendoor_prior.fitting import verifier_calibration
from eigendoor_prior.fitting.projections import verifier_whitening
from eigendoor_prior.fitting.ranges import liveness_ranges, verifier_ranges
from eigendoor_prior.fitting.synthetic_faces import fit_pixel_space
from eigendoor_prior.networks.distillation import train_network
from eigendoor_prior.networks.finder_training import FINDER, PROPOSER, Design, train_finder

FINDER_STEPS, PROPOSER_STEPS, NETWORK_STEPS, MIXTURES = 110_000, 30_000, 80_000, 700_000
YUNET = "yunet_n_640_640.onnx"

Kept = TypeVar("Kept")


@dataclass(frozen=True)
class Inputs:
    data: Path  # holds faces.csv
    public_sets: Path | None  # holds the clones that data/public_sets.py reads
    networks: Path | None  # holds the published networks, and YuNet if there are public sets
    effort: float = 1.0
    seed: int = 0


@dataclass(frozen=True)
class Outputs:
    prior: Path
    float_prior: Path
    network_fits: Path
    synthetic_faces: Path
    proposer: Path


def rebuild(inputs: Inputs, work: Path, outputs: Outputs) -> None:
    torch.set_num_threads(1)  # so that sums, and with them the weights, do not depend on the number of cores
    # The folder is named after the inputs, so that the results of another run are never picked up.
    settings = f"{inputs.effort} {inputs.seed} {bool(inputs.public_sets)}".encode()
    work = work / hashlib.sha256((inputs.data / "faces.csv").read_bytes() + settings).hexdigest()[:8]
    work.mkdir(mode=0o700, parents=True, exist_ok=True)
    own, seed = read_photos(inputs.data), inputs.seed
    photos, relatives_photos, relatives = own, list[Photo](), set[tuple[str, str]]()
    if inputs.public_sets and inputs.networks:
        photos = own + read_public_photos(inputs.public_sets, inputs.networks / YUNET, work)
        relatives_photos, relatives = read_relatives(inputs.public_sets, inputs.networks / YUNET, work)
    people = [photo for photo in photos if photo.person]
    training = [photo for photo in people if not photo.held_out]

    def trained(design: Design, steps: int) -> Trained:
        train = partial(train_finder, design, photos, round(steps * inputs.effort), seed, work)
        return Trained(*_kept(work / f"{design.name}.pickle", train), finder_io.OUTPUT_LIMIT)

    finder, network_steps = trained(FINDER, FINDER_STEPS), round(NETWORK_STEPS * inputs.effort)
    network = verifier = None
    if inputs.networks:
        layers = MBF.read((inputs.networks / MBF.name).read_bytes())
        ranges = _kept(work / "teacher.pickle", lambda: verifier_ranges(layers, training, seed))
        teacher = TfliteGraph(ranged_graph(layers, input_shape(MBF), ranges))
        examples = label_with_teacher(training, teacher, round(MIXTURES * inputs.effort), seed, work)
        network = Trained(*_kept(work / "network.pickle", lambda: train_network(examples, network_steps, seed, work)))
        verifier = Verifier(teacher, Allowances(np.zeros(0), 0, 0, 0))

    locator = Finder(TfliteGraph(finder.int8()), FINDER_THRESHOLDS)
    aligned = _kept(
        work / f"aligned-{bool(verifier)}.pickle", lambda: collect(people + relatives_photos, locator, verifier, seed)
    )
    if sum(each.clean for each in aligned) < len(people) / 2:
        raise BadInput(f"{inputs.data}: the finder finds under half of the faces; check faces.csv, or raise --effort")
    prior, twin = assemble(finder, network, [each for each in aligned if each.photo.source != FIW], seed)
    outputs.proposer.write_bytes(trained(PROPOSER, PROPOSER_STEPS).int8())
    outputs.prior.write_bytes(encode(Model(prior)))
    outputs.float_prior.write_bytes(encode(Model(twin)))
    if inputs.networks:
        fit_networks(inputs.networks, prior, training, aligned, relatives, seed).save(outputs.network_fits)
    fit_pixel_space([photo for photo in own if photo.person], outputs.synthetic_faces)


def fit_networks(
    folder: Path,
    prior: DefaultRecipe,
    photos: Sequence[Photo],
    aligned: Sequence[AlignedFace],
    relatives: set[tuple[str, str]],
    seed: int,
) -> NetworkFits:
    verifier, liveness = (each.read((folder / each.name).read_bytes()) for each in (MBF, MINIFASNET))
    training = [each for each in aligned if not each.photo.held_out]
    whitening = verifier_whitening(np.array([each.features for each in training]), training)
    unset = VerifierStage(b"", prior.calibration, Allowances(np.zeros(0), 0, 0, 0), verifier_calibration.LIMITS)
    faces, looks = held_out_looks(replace(prior, verifier=unset), aligned)
    features = (np.array([each.features for each in faces]) @ whitening.weights.T + whitening.bias).astype(np.float32)
    return NetworkFits(
        whitening,
        verifier_ranges(followed_by(verifier, whitening), photos, seed),
        liveness_ranges(liveness, photos, seed),
        write_verifier(verifier_calibration.calibrate_verifier(faces, looks, features, relatives, seed)),
    )


def _kept(path: Path, compute: Callable[[], Kept]) -> Kept:
    if not path.exists():
        write_atomically(path, pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())
