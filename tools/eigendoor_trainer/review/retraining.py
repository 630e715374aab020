"""Retrain and deploy: nothing is written until the user has agreed to whatever a door would lose by it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edge_app.adapters.files import check_writable
from edge_app.adapters.model_loader import open_model
from edge_app.enrolment.photo_faces import PhotoFaces
from edge_app.errors import BadInput, Fault
from edge_app.formats.model import Model
from eigendoor_trainer.console import listed
from eigendoor_trainer.device import records
from eigendoor_trainer.device.client import Device, connect
from eigendoor_trainer.device.deployment import StoredModels, renamings, send_model, surprises
from eigendoor_trainer.photos.gallery import read_gallery
from eigendoor_trainer.photos.locks import TRAINING_LOCK, locked
from eigendoor_trainer.priors import default_prior
from eigendoor_trainer.recipes import trainer_like
from eigendoor_trainer.review.comparison import changes
from eigendoor_trainer.review.doors import Doors
from eigendoor_trainer.review.jobs import Choice, Outcome, Report
from eigendoor_trainer.training.person_ids import inherited_ids
from eigendoor_trainer.training.saving import save_model


@dataclass(frozen=True)
class Order:
    upgrade: bool = False  # start from the best prior that is installed, and not from the model's own
    targets: Sequence[str] = ()  # only send these the model as it is
    agreed: Sequence[str] = ()


class Retraining:
    def __init__(self, doors: Doors, order: Order, report: Report) -> None:
        self._root, self._doors, self._order, self._report = doors.root, doors, order, report
        self._path = Path(doors.model_file().path)
        self._reached: dict[Device, StoredModels] = {}
        self._problems: dict[str, str] = {}  # by door

    def run(self) -> Outcome:
        self._report("Waiting for any other training or forget", None)
        with locked(self._root, TRAINING_LOCK), ExitStack() as stack:
            self._reach(stack)
            if not self._order.targets:
                return self._retrain()
            model = open_model(self._path)[0]
            if question := self._question(model, None):
                return question
            done = self._deploy(model)
            return Outcome(self._title("Deployed", "Not deployed: {}"), list(self._problems.values()), done=done)

    def _retrain(self) -> Outcome:
        """The model's prior, network and recipe are kept. With no model here yet, they are a door's."""
        check_writable(self._path)
        own = open_model(self._path)[0] if self._path.exists() else None
        deployed = [stored.current for stored in self._reached.values() if stored.current]
        before = own or next(iter(deployed), None)
        strangers = self._doors.strangers()
        gallery = read_gallery(self._root, strangers, inherited_ids(self._root, before))
        base = default_prior() if self._order.upgrade or not before else before
        enrolment = trainer_like(base)(gallery, partial(_reporting, self._report))
        model = enrolment.model
        if question := self._question(model, own):
            return question
        save_model(model, self._path, gallery, strangers)
        done = [*renamings(before, model), f"Wrote model {model.id} to {self._path}.", *self._deploy(model)]
        self._report("Comparing it with the model before", None)
        return Outcome(
            self._title("Retrained and deployed" if self._reached else "Retrained", "Retrained, but {}"),
            list(self._problems.values()),
            notes=enrolment.notes,
            done=done,
            changes=changes(next(iter(deployed), before or base), enrolment, self._root),
        )

    def _reach(self, stack: ExitStack) -> None:
        for door in map(self._doors.find, self._order.targets) if self._order.targets else self._doors.listed():
            self._report(f"Reaching {door.target}", None)
            try:
                device = stack.enter_context(connect(door))
                self._reached[device] = stored = StoredModels(device)
                records.note_door(self._root, door.target, stored.current.id if stored.current else "", "")
            except (BadInput, Fault, OSError) as error:
                self._failed(door.target, error)

    def _question(self, model: Model, own: Model | None) -> Outcome | None:
        """The model here stands for any door that could not be asked."""
        lists = [
            (f"At {device.name}", [*surprises(stored.current, model), *_returning(stored, model)])
            for device, stored in self._reached.items()
        ]
        said = {line for _, lines in lists for line in lines}
        lists.append((f"In {self._path}", [line for line in surprises(own, model) if line not in said]))
        every = [f"{where}: {line}" for where, lines in lists for line in lines]
        if set(every) <= set(self._order.agreed):
            return None
        request = {"task": "retrain", "upgrade": self._order.upgrade, "targets": self._order.targets, "agreed": every}
        return Outcome(
            "Is this what you mean?",
            list(self._problems.values()),
            lists=[(where, lines) for where, lines in lists if lines],
            done=[f"The model is {self._path}, from the photos in {self._root}. Nothing has been changed yet."],
            choices=[Choice("Deploy with these changes" if self._reached else "Keep these changes", request)],
        )

    def _deploy(self, model: Model) -> list[str]:
        """Every door is tried, whatever happened to the one before."""
        done = []
        for device, stored in self._reached.items():
            self._report(f"Deploying to {device.name}", None)
            try:
                done.append(send_model(model, device, bring_back=bool(stored.returning(model))))
                records.note_deployment(self._path, model, device.name, self._root)
            except (BadInput, Fault, OSError) as error:
                self._failed(device.name, error)
        return done

    def _failed(self, target: str, error: Exception) -> None:
        self._problems[target] = str(error)
        records.note_door(self._root, target, problem=str(error))

    def _title(self, success: str, failure: str) -> str:
        return failure.format(f"{listed(list(self._problems))} did not get the model") if self._problems else success


def _returning(stored: StoredModels, model: Model) -> list[str]:
    return [f"{name}, who was forgotten there, will be known again." for name in stored.returning(model)]


def _reporting(report: Report, photos: Iterator[PhotoFaces], total: int) -> Iterator[PhotoFaces]:
    for count, photo in enumerate(photos, 1):
        report(f"Reading photo {count} of {total}", count / total)
        yield photo
