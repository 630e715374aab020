"""Reaches every model file and door that belongs to a photo folder, or says which cannot be reached."""

import os
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from edge_app.adapters.model_loader import open_model
from edge_app.errors import BadInput, Fault
from edge_app.formats.exchange import Forget
from edge_app.formats.model import Model
from eigendoor_trainer.device.client import Device, connect, name_of
from eigendoor_trainer.device.deployment import StoredModels
from eigendoor_trainer.device.history import Door, History
from eigendoor_trainer.device.records import models_nearby, moved_to


class Unreached(Exception):
    """The command and the page each word their own remedies."""

    def __init__(self, failures: Sequence[tuple[Exception, str]], history: History, doors: Collection[str]) -> None:
        super().__init__(". ".join(["Nothing was deleted", *(str(error) for error, _ in failures)]))
        self.kind = type(failures[0][0])
        self.doors = [name for _, name in failures if name in doors]
        self.models = [name for _, name in failures if name not in doors]
        known = {door.target for door in history.doors} | history.all_models.keys()
        self.retiring = [
            f"If {name} is gone for good, run: eigendoor retire {name}" for _, name in failures if name in known
        ][:1]


@dataclass
class Holders:
    files: dict[Path, Model] = field(default_factory=dict)
    nearby: dict[Path, Model] = field(default_factory=dict)  # not known to be this folder's
    moves: dict[str, Path] = field(default_factory=dict)  # from the place that is remembered
    doors: dict[Device, StoredModels] = field(default_factory=dict)

    @property
    def models(self) -> list[Model]:
        """All but the nearby ones."""
        on_doors = (model for stored in self.doors.values() for model in (stored.current, stored.previous) if model)
        return [*self.files.values(), *on_doors]


def reach(history: History, paths: Sequence[Path], targets: Sequence[str] | None, stack: ExitStack) -> Holders:
    """`paths` and `targets` are besides those in the history; None leaves out all doors. The stack closes the doors.

    Raises Unreached.
    """
    holders = Holders({path.resolve(): open_model(path)[0] for path in paths}, models_nearby(history))
    failures: list[tuple[Exception, str]] = []
    for record in history.models:
        path = Path(record.path)
        try:
            if not os.path.lexists(path):
                moved = moved_to(record, (holders.files | holders.nearby).items())
                if not moved:
                    raise BadInput(f"{path}: this model has been moved or deleted")
                path = holders.moves[record.path] = moved
            holders.files[path.resolve()] = open_model(path)[0]
        except BadInput as error:
            failures.append((error, record.path))
    holders.nearby = {path: model for path, model in holders.nearby.items() if path not in holders.files}
    given = {name: Door(name, in_use=False) for name in map(name_of, targets or ())}
    remembered = {door.target: door for door in history.doors}
    for door in (given | remembered).values() if targets is not None else ():
        try:
            device = stack.enter_context(connect(door))
            device.require(Forget)
            holders.doors[device] = StoredModels(device, previous=True)
        except (BadInput, Fault) as error:
            failures.append((error, door.target))
    if failures:
        raise Unreached(failures, history, given | remembered)
    return holders
