"""Removes a person from the photos, the inbox, the models and the doors: from all of them, or from none."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from edge_app.adapters.files import PART_PREFIX, can_write, replacing
from edge_app.errors import BadInput, Fault
from edge_app.formats.exchange import Forget
from edge_app.formats.file_names import by_occasion
from edge_app.formats.model import Model, encode
from eigendoor_trainer.console import listed, plural
from eigendoor_trainer.device.client import Device
from eigendoor_trainer.device.deployment import send_model
from eigendoor_trainer.device.history import History, history_of, known_histories
from eigendoor_trainer.device.holders import Holders, reach
from eigendoor_trainer.device.records import note_door_model, note_forget
from eigendoor_trainer.photos import inbox
from eigendoor_trainer.photos.cache import keep_only
from eigendoor_trainer.photos.gallery import check_level, read_gallery
from eigendoor_trainer.photos.locks import INBOX_LOCK, TRAINING_LOCK, locked
from eigendoor_trainer.photos.markers import MARKER
from eigendoor_trainer.progress import with_progress
from eigendoor_trainer.training.enrolment import Trainer
from eigendoor_trainer.training.subject import Subject

ANY_DOOR = "any door, since none is known for this folder"
OUT_OF_SIGHT = "Backups, reports, Home Assistant's history, and visits too poor to recognise are not changed."


@dataclass(frozen=True)
class Wish:
    name: str
    also: Sequence[str] = ()  # other names of the same person
    keep: Sequence[str] = ()  # look-alikes
    models: Sequence[Path] = ()
    targets: Sequence[str] = ()
    laptop_only: bool = False


@contextmanager
def planned(root: Path, wish: Wish, prior: Model, trainer_like: Callable[[Model], Trainer]) -> Iterator["Forgetting"]:
    """While it is open no training can run, and no crop can move. Whatever it raises, nothing has changed."""
    check_level(root)
    with locked(root, TRAINING_LOCK), locked(root, INBOX_LOCK), ExitStack() as stack:
        history = history_of(root)
        holders = reach(history, wish.models, None if wish.laptop_only else wish.targets, stack)
        yield Forgetting(root, wish, history, holders, prior, trainer_like)


class Forgetting:
    """`deletes` and `leaves` are lines for the user."""

    def __init__(
        self,
        root: Path,
        wish: Wish,
        history: History,
        holders: Holders,
        prior: Model,
        trainer_like: Callable[[Model], Trainer],
    ) -> None:
        self._root, self._history, self._holders = root, history, holders
        self._prior, self._trainer_like = prior, trainer_like
        self._subject = subject = Subject(root, [wish.name, *wish.also], wish.keep, holders.models, prior)
        self.name, self._names = subject.person.name, [subject.person.name, *wish.also]
        nearby = {path: model for path, model in holders.nearby.items() if subject.is_in_another(model)}
        self._traces = subject.traces([*holders.models, *nearby.values()])
        self._files = {path: model for path, model in (holders.files | nearby).items() if self._traces.are_in(model)}
        strangers = {Path(model.strangers) for model in history.models if os.path.isdir(model.strangers)}
        self._crops, resembling, photos = subject.pictures_elsewhere(self._traces.ids, sorted(strangers))
        self._unrelated = subject.pictures_besides({*self._crops, *resembling, *photos}, sorted(strangers))
        self._check_permissions()
        self.deletes = [*map(_folder_line, subject.folders), *_crop_lines(self._crops)]
        self.deletes += [
            f"their face in the model {path}{self._aliases([model])}" for path, model in self._files.items()
        ]
        self.deletes += filter(None, map(self._door_line, holders.doors))
        if not self.deletes:
            raise subject.not_found()
        self.leaves = [f"{path}, a photo of yours that they seem to be in" for path in photos]
        self.leaves += [f"what the link {link} leads to" for folder in subject.folders for link in _links_in(folder)]
        self.leaves += [f"the folder of {person.name}, as you asked" for person in subject.kept]
        if resembling:
            visits, folders = len(by_occasion(resembling)), sorted({path.parent.name for path in resembling})
            self.leaves.append(f"{plural(visits, 'visit')} of someone who only resembles them, in {listed(folders)}")
        self.leaves += _doors_left(history, holders, subject.person.id)

    def carry_out(self) -> list[str]:
        """Returns what to tell the user. The photos go last, so that a run that is cut short can be repeated."""
        rewritten = {path: self._without(model) for path, model in self._files.items()}
        for part in (part for path in rewritten for part in path.parent.glob(f"{PART_PREFIX}*{path.suffix}")):
            part.unlink(missing_ok=True)  # a training that was killed may have left a whole model
        with ExitStack() as staged:  # so that a full disk shows before any door has changed
            for path, model in rewritten.items():
                staged.enter_context(replacing(path)).write_bytes(encode(model))
            said = [line for device in self._holders.doors for line in self._erase_door(device)]
            for path in self._crops:
                path.unlink(missing_ok=True)
        note_forget(self._root, self._holders.moves, rewritten)
        keep_only(self._unrelated)
        for folder in {path.parent for path in self._crops} - {self._root}:
            inbox.remove_if_empty(folder)
        for folder in self._subject.folders:
            folder.unlink() if folder.is_symlink() else shutil.rmtree(folder)
        keep_only(self._unrelated)  # an open review page may have read them again
        return said

    def _erase_door(self, device: Device) -> list[str]:
        said, current = [], self._holders.doors[device].current
        try:
            answer = device.ask(self._request(device, really=True))
            model_id = answer.model_id
            if answer.emptied and current:
                model = self._without(current)
                said, model_id = [send_model(model, device)], model.id
        except (BadInput, Fault) as error:
            raise Fault(f"{self.name} is not yet forgotten; run this again. {error}") from error
        note_door_model(device.name, model_id)
        return said + [f"Home Assistant will be told when the daemon on {device.name} next runs."] * (
            not answer.running
        )

    def _request(self, device: Device, really: bool) -> Forget:
        reference, person = (
            self._subject.search.reference_for(self._holders.doors[device].current),
            self._subject.person,
        )
        return Forget(
            person_id=person.id,
            other_ids=sorted(self._traces.ids - {person.id}),
            names=self._names,
            vectors=sorted(self._traces.vectors),
            really=really,
            parts=[encode(reference)] if reference else [],
        )

    def _door_line(self, device: Device) -> str:
        try:
            found, stored = device.ask(self._request(device, really=False)), self._holders.doors[device]
        except (BadInput, Fault) as error:
            raise type(error)(f"Nothing was deleted. {error}") from error
        aliases = self._aliases([model for model in (stored.current, stored.previous) if model])
        held = [plural(count, what) for count, what in ((found.models, "model"), (found.visits, "visit")) if count]
        return f"their face in {listed(held)} on {device.name}, and so in Home Assistant{aliases}" if held else ""

    def _aliases(self, models: Sequence[Model]) -> str:
        names = sorted({person.name for model in models for person in self._subject.people_in(model)} - {self.name})
        return f"; they are known there as {listed(names)}" if names else ""

    def _without(self, model: Model) -> Model:
        """A face space that is made from everybody's photos has to be retrained."""
        if model.recipe.independent_of_people:
            return self._traces.removed_from(model)
        main, crops = self._history.main_model, set(self._crops)
        gallery = read_gallery(self._root, Path(main.strangers) if main and main.strangers else None)
        staying = {person.id for person in model.people} - self._traces.ids
        people = {who: [p for p in own if p not in crops] for who, own in gallery.people.items() if who.id in staying}
        rest = replace(gallery, people=people, strangers=[path for path in gallery.strangers if path not in crops])
        return self._trainer_like(model)(rest, with_progress).model if any(people.values()) else self._prior

    def _check_permissions(self) -> None:
        folders = {path.parent for path in (*self._crops, *self._files, *self._subject.folders)}
        own = (folder for folder in self._subject.folders if not folder.is_symlink())
        folders |= {Path(inner) for folder in own for inner, _, _ in os.walk(folder)}
        if closed := sorted(str(folder) for folder in folders if not can_write(folder)):
            raise BadInput(f"Nothing was deleted. {listed(closed)}: read-only; allow writing there, and run this again")


def _folder_line(folder: Path) -> str:
    if folder.is_symlink():
        return f"the link {folder}"
    count = sum(not name.startswith(MARKER) for _, _, names in os.walk(folder) for name in names)
    return f"{folder}, with {plural(count, 'file')}"


def _crop_lines(crops: Sequence[Path]) -> list[str]:
    return [f"{plural(count, 'crop')} in {folder}" for folder, count in Counter(path.parent for path in crops).items()]


def _links_in(folder: Path) -> list[Path]:
    if folder.is_symlink():
        return [folder]
    inside = (Path(inner, name) for inner, folders, files in os.walk(folder) for name in (*folders, *files))
    return sorted(path for path in inside if path.is_symlink())


def _doors_left(history: History, holders: Holders, person_id: str) -> list[str]:
    """And other photo folders that feed the same doors, or that this one was copied from."""
    reached = {device.name for device in holders.doors}
    lines = [
        f"the door {door.target}; when it can be reached, run: eigendoor forget {person_id}"
        for door in history.doors
        if door.target not in reached
    ]
    if not (history.all_doors or reached):
        lines.append(ANY_DOOR)
    targets = reached | history.all_doors.keys()
    others = {each.origin for each in history.all_doors.values()} | {
        each.origin for each in history.all_models.values()
    }
    others |= {other.folder for other in known_histories().values() if targets & {door.target for door in other.doors}}
    others = {folder for folder in others - {history.folder} if os.path.isdir(folder)}
    return lines + [
        f"the photo folder {folder}, and its models and doors; forget them there too" for folder in sorted(others)
    ]
