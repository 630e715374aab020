"""`eigendoor train`: folders of photos in, a model out."""

import sys
from pathlib import Path

from edge_app.adapters.files import check_writable, write_atomically
from edge_app.console import printable
from edge_app.errors import BadInput
from edge_app.formats.model import encode
from eigendoor_trainer.console import plural
from eigendoor_trainer.device.history import note_training
from eigendoor_trainer.networks import offer_networks, retraining_advice
from eigendoor_trainer.photos.gallery import read_gallery
from eigendoor_trainer.priors import BUILTIN, choose_prior
from eigendoor_trainer.progress import with_progress
from eigendoor_trainer.recipes import choose_trainer
from eigendoor_trainer.summary import print_summary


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
    gallery = read_gallery(photos, strangers)
    if network is None and recipe == "default" and eigenfaces is None and offer:
        offer_networks()
    trainer = choose_trainer(recipe, choose_prior(prior, network if recipe == "default" else BUILTIN), eigenfaces)
    enrolment = trainer(gallery, with_progress)
    write_atomically(output, encode(enrolment.model))
    note_training(photos, output, strangers)
    print_summary(enrolment, gallery)
    people = plural(len(enrolment.model.people), "person", "people")
    print(printable(f"Wrote {output}: model {enrolment.model.id}, {people}."))
    if network is None and (advice := retraining_advice(enrolment.model, hint=True)):
        print(advice, file=sys.stderr)
