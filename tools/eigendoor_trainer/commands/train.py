"""`eigendoor train`: folders of photos in, a model out."""

from pathlib import Path

from edge_app.adapters.files import check_writable
from edge_app.errors import BadInput
from eigendoor_trainer.console import plural, say, warn
from eigendoor_trainer.device.deployment import renamings
from eigendoor_trainer.device.records import model_before
from eigendoor_trainer.networks import offer_networks, retraining_advice
from eigendoor_trainer.photos.gallery import read_gallery
from eigendoor_trainer.photos.locks import TRAINING_LOCK, locked
from eigendoor_trainer.priors import BUILTIN, choose_prior
from eigendoor_trainer.progress import with_progress
from eigendoor_trainer.recipes import choose_trainer
from eigendoor_trainer.summary import print_summary
from eigendoor_trainer.training.person_ids import inherited_ids
from eigendoor_trainer.training.saving import save_model


def train(
    photos: Path,
    output: Path,
    prior: Path,
    network: str | None,
    strangers: Path | None,
    recipe: str = "default",
    eigenfaces: int | None = None,
    offer: bool = True,
) -> None:
    if network not in (None, BUILTIN) and recipe != "default":
        raise BadInput(f"the {recipe} recipe has no network; leave out --network or --recipe")
    check_writable(output)
    read_gallery(photos, strangers)  # a wrong folder is refused before anything is asked, or written in it
    if network is None and recipe == "default" and eigenfaces is None and offer:
        offer_networks()
    trainer = choose_trainer(recipe, choose_prior(prior, network if recipe == "default" else BUILTIN), eigenfaces)
    with locked(photos, TRAINING_LOCK):
        before = model_before(photos, output)
        gallery = read_gallery(photos, strangers, inherited_ids(photos, before))
        enrolment = trainer(gallery, with_progress)
        save_model(enrolment.model, output, gallery, strangers)
    print_summary(enrolment, gallery)
    people = plural(len(enrolment.model.people), "person", "people")
    say(*renamings(before, enrolment.model), f"Wrote {output}: model {enrolment.model.id}, {people}.")
    if network is None and (advice := retraining_advice(enrolment.model, hint=True)):
        warn(advice)
