"""`--network`: puts the user's face embedding network in place of ours, and calibrates it."""

import dataclasses
from pathlib import Path

import cv2
import numpy as np

from edge_app.adapters.model_loader import make_analyser
from edge_app.adapters.tflite import TfliteGraph
from edge_app.core.arrays import FloatArray
from edge_app.core.default_recipe import DefaultRecipe
from edge_app.core.face import Face
from edge_app.core.imaging.pyramid import Pyramid
from edge_app.core.matching.calibration import Calibration, ImpostorDistribution
from edge_app.errors import BadInput
from edge_app.formats.model import Model
from eigendoor_trainer.synthetic import faces
from eigendoor_trainer.training.impostors import fit_impostors

MAX_BYTES = 200 << 20
GRADIENT_WEIGHT = 0.3  # a large network needs little help
STRANGERS = 500  # synthetic ones, which give 124,750 pairs
# Synthetic impostors score about as high as real ones at one camera. The shift lowers their distribution to that of
# held-out people in varied photos; the slope raises a threshold again as a person's photos grow alike in texture. Both
# are in standard deviations, fitted with two MobileFaceNets.
SHIFT_STDS, SLOPE_STDS = 0.8, 1.7
MAX_IMPOSTOR_MEAN = 0.8  # a network whose impostors score higher tells nobody apart


def with_network(prior: DefaultRecipe, path: Path) -> DefaultRecipe:
    """No real face ships, so the network's impostor distribution is measured on synthetic faces."""
    no_cohorts = np.zeros((0, 0))  # they are means of the built-in network's embeddings
    fusion = dataclasses.replace(prior.fusion, gradient_weight=GRADIENT_WEIGHT, cohorts=no_cohorts)
    recipe = dataclasses.replace(prior, network=_read(path), custom_network=True, fusion=fusion)
    measured = _synthetic_impostors(Model(recipe))
    if not (measured.std > 1e-3 and measured.mean < MAX_IMPOSTOR_MEAN):
        raise BadInput(f"{path}: this network finds different faces alike; it must give a face embedding")
    impostors = ImpostorDistribution(measured.mean - SHIFT_STDS * measured.std, measured.std)
    calibration = Calibration(
        impostors, impostors, SLOPE_STDS * impostors.std, prior.calibration.single_photo_similarity
    )
    return dataclasses.replace(recipe, first_stage_calibration=calibration)


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MB")
        content = path.read_bytes()
        graph = TfliteGraph(content)
        *sides, channels = graph.input_shape or (0,)
        if len(sides) != 2 or channels not in (1, 3) or not all(32 <= side <= 512 for side in sides):
            raise ValueError(f"its input is {graph.input_shape}, not height x width x 1 or 3 channels")
        if not 32 <= np.prod(graph.output_shape) == graph.output_shape[-1] <= 4096:
            raise ValueError(f"its output is {graph.output_shape}, not 32 to 4096 values")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}; check the path given to --network") from error
    except (ValueError, RuntimeError) as error:
        raise BadInput(f"{path}: cannot be used ({error}); give a face embedding network as .tflite") from error
    return content


def _synthetic_impostors(model: Model) -> ImpostorDistribution:
    analyser, rng = make_analyser(model), np.random.default_rng(0)
    face = Face(np.vstack([faces.LANDMARKS, [[18, 36], [86, 124]]]), 0)
    greys = (cv2.cvtColor(faces.synthetic_face(rng), cv2.COLOR_BGR2GRAY) for _ in range(STRANGERS))
    looks = [analyser.look(Pyramid(grey), face) for grey in greys]
    vectors: FloatArray = np.array([look.embedding for look in looks if look])
    return fit_impostors((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)])
