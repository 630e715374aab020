"""The laptop's half of each recipe: how it is trained and explained. Nothing else here asks which one a model has."""

from functools import partial
from pathlib import Path

from edge_app.adapters.model_loader import open_model
from edge_app.core.arrays import ImageArray
from edge_app.core.default_recipe import DefaultRecipe
from edge_app.core.eigenfaces_1991.recipe import MAX_EIGENFACES, Recipe1991
from edge_app.core.look import Look
from edge_app.errors import BadInput
from edge_app.formats.model import Model
from edge_app.prior import PRIOR_PATH
from eigendoor_trainer.drawing import explanation
from eigendoor_trainer.drawing.panels import Explanation
from eigendoor_trainer.eigenfaces_1991 import explanation as explanation_1991
from eigendoor_trainer.eigenfaces_1991.fit import enrol_1991
from eigendoor_trainer.training.enrolment import Trainer, enrol_gallery

DEFAULT_EIGENFACES = 24


def choose_trainer(name: str, prior: Model, eigenfaces: int | None) -> Trainer:
    """From the command line's --recipe and --eigenfaces."""
    if name == "default":
        if eigenfaces is not None:
            raise BadInput("--eigenfaces belongs to the 1991 recipe; add --recipe 1991")
        return partial(enrol_gallery, prior)
    if eigenfaces is not None and not 1 <= eigenfaces <= MAX_EIGENFACES:
        raise BadInput(f"--eigenfaces must be from 1 to {MAX_EIGENFACES}")
    return partial(enrol_1991, prior, eigenfaces or DEFAULT_EIGENFACES)


def trainer_like(model: Model) -> Trainer:
    """Retrains with whichever prior, network and recipe made a model."""
    if isinstance(model.recipe, Recipe1991):
        return partial(enrol_1991, open_model(PRIOR_PATH)[0], model.recipe.space.requested_count)
    return partial(enrol_gallery, model.empty())


def open_prior(path: Path) -> DefaultRecipe:
    recipe = open_model(path)[0].recipe
    if not isinstance(recipe, DefaultRecipe):
        raise BadInput(f"{path}: a model of the 1991 recipe cannot be a prior; leave --prior out")
    return recipe


def explain_look(model: Model, photo: ImageArray, look: Look | None) -> Explanation:
    if isinstance(model.recipe, Recipe1991):
        return explanation_1991.explain(model.recipe, model.classes, photo, look)
    assert isinstance(model.recipe, DefaultRecipe)
    return explanation.explain(model.recipe, photo, look)
