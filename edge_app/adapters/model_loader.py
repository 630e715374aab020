"""Opens a model file, and loads its graphs into the TFLite runtime."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO, cast

from edge_app.adapters.tflite import TfliteGraph, shared_graph
from edge_app.core.analyser import FaceAnalyser
from edge_app.core.default_recipe import DefaultRecipe
from edge_app.core.detection.motion import Zone
from edge_app.core.embedding.liveness import Liveness
from edge_app.core.imaging.crops import SURROUNDINGS_PX
from edge_app.core.matching.matcher import Matcher
from edge_app.core.matching.rates import DEFAULT_STRICTNESS
from edge_app.core.pipeline import Pipeline
from edge_app.core.recipe import GraphLoader, require_fit
from edge_app.core.tracking.evidence import Judges, Runner, run_now
from edge_app.errors import BadInput
from edge_app.formats.model import Model, decode
from edge_app.formats.networks import Networks, decode_networks
from edge_app.prior import PRIOR_PATH, PROPOSER_PATH


def open_model(path: Path) -> tuple[Model, FaceAnalyser]:
    """A checked model, and an analyser made from it."""
    try:
        with path.open("rb") as file:
            return read_model(file)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}; give a model file made by `eigendoor train`") from error
    except BadInput as error:
        raise type(error)(f"{path}: {error}") from error


def open_networks(path: Path) -> Networks | None:
    """None if they have not been installed."""
    try:
        with path.open("rb") as file:
            return decode_networks(file)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, BadInput) as error:
        raise BadInput(f"{path}: {getattr(error, 'strerror', error)}; run install-networks again") from error


def shipped_prior(networks: Networks | None = None) -> Model:
    prior = open_model(PRIOR_PATH)[0]
    return networks.added_to(cast(DefaultRecipe, prior.recipe)) if networks else prior


def read_model(file: IO[bytes]) -> tuple[Model, FaceAnalyser]:
    model = decode(file)
    try:
        if model.liveness:
            make_liveness(model.liveness)
        return model, make_analyser(model)
    except (ValueError, RuntimeError) as error:
        raise BadInput(f"the model cannot run ({error}); train a new one") from error


def make_analyser(model: Model, load_large: GraphLoader = shared_graph) -> FaceAnalyser:
    """Raises ValueError or RuntimeError if the graphs do not run, or do not fit one another."""
    return model.recipe.analyser(TfliteGraph, load_large, model.classes, PROPOSER_PATH.read_bytes())


def shared_analyser(model: Model) -> FaceAnalyser:
    """The daemon's threads take turns on one copy of each graph, to save memory."""
    return model.recipe.analyser(shared_graph, shared_graph, model.classes, PROPOSER_PATH.read_bytes())


def make_liveness(content: bytes) -> Liveness:
    """Raises ValueError or RuntimeError, as make_analyser does."""
    graph = shared_graph(content)
    require_fit((graph.input_shape, graph.output_shape) == ((SURROUNDINGS_PX, SURROUNDINGS_PX, 3), (3,)))
    return Liveness(graph)


def make_pipeline(
    model: Model, strictness: str = DEFAULT_STRICTNESS, ignore: Sequence[Zone] = (), run: Runner = run_now
) -> Pipeline:
    analyser, liveness = make_analyser(model), make_liveness(model.liveness) if model.liveness else None
    judges = Judges(make_matcher(model, strictness), analyser.verifier, liveness, run, analyser.locator)
    return Pipeline(analyser, judges, model.recipe.first_stage_calibration.pairs, ignore)


def make_matcher(model: Model, strictness: str = DEFAULT_STRICTNESS) -> Matcher:
    return model.recipe.matcher(TfliteGraph, model.people, model.classes, strictness)
