"""A household's photo folder, model and door, side by side in one folder."""

from dataclasses import dataclass
from pathlib import Path

from edge_app.adapters.model_loader import open_model
from edge_app.formats.names import person_named
from eigendoor_trainer.photos.inbox import arrival_path
from eigendoor_trainer.synthetic.scenes import figure
from support.cli import FAMILY, identify, run, saved, snapshot, spooled

ANNA, BEN, ZOE, COURIER = FAMILY["Anna"], FAMILY["Ben"], FAMILY["Zoë"], figure(21)
ANNA_ID, BEN_ID = (person_named(name).id for name in ("Anna", "Ben"))


@dataclass
class House:
    root: Path

    def __post_init__(self):
        self.photos, self.model, self.door = (self.root / name for name in ("photos", "home.eigen", "front"))

    def train(self, *options):
        return succeeded("train", self.photos, "-o", self.model, *options)

    def deploy(self, door=None):
        return succeeded("deploy", self.model, door or self.door)

    def sync(self, *entries):
        spooled(self.door, *entries)
        return succeeded("sync", self.door, "--photos", self.photos)

    def forget(self, name, *options):
        return run("forget", name, "--photos", self.photos, "--yes", *options)

    def files(self):
        """Every photo, model and spool entry, with its bytes."""
        found = (path for suffix in ("jpg", "eigen", "visit") for path in self.root.rglob(f"*.{suffix}"))
        return {path: path.read_bytes() for path in found}

    def names_given_to(self, person):
        """By every model file that is anywhere in the house."""
        probe = saved(snapshot(person), self.root / "probe.png")
        given = {name for model in self.root.rglob("*.eigen") for name in identify(model, probe)[0]}
        return given - {"unrecognised", "unclear"}


def succeeded(*arguments):
    result = run(*arguments)
    assert result.code == 0, result.err
    return result


def ids_in(model):
    return {person.name: person.id for person in open_model(model)[0].people}


def waiting(photos, folder, *entries):
    """Puts visits in a folder of the inbox, as a sync would."""
    for entry in entries:
        for number, crop in enumerate(entry.crops, 1):
            path = photos / "_inbox" / folder / arrival_path(photos, entry, number).name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(crop)
    return entries


def crops_of(*entries):
    return sorted(crop for entry in entries for crop in entry.crops)
