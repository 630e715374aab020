"""The model file and the doors that the page works with. Both follow the photo folder's history as it changes."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edge_app.errors import BadInput, Fault
from edge_app.formats.model import Model
from eigendoor_trainer.device import records
from eigendoor_trainer.device.client import connect, name_of
from eigendoor_trainer.device.deployment import StoredModels
from eigendoor_trainer.device.history import Door, History, ModelFile, history_of
from eigendoor_trainer.review.jobs import Choice, Outcome, Report


class Doors:
    def __init__(self, root: Path, model: Path | None, targets: Sequence[str] | None, strangers: Path | None) -> None:
        """With `targets`, the other doors that are known by now are left out."""
        self.root, self._given_model, self._given_strangers = root, model and model.resolve(), strangers
        given, known = [name_of(target) for target in targets or ()], {door.target for door in history_of(root).doors}
        self._left_out = known - set(given) if given else set()
        self._model: tuple[object, Model | None] = None, None
        for target in given:
            records.note_door(root, target)

    def listed(self, history: History | None = None) -> list[Door]:
        return [door for door in (history or history_of(self.root)).doors if door.target not in self._left_out]

    def find(self, target: str) -> Door:
        for door in self.listed():
            if door.target == target:
                return door
        raise BadInput(f"{target} is not one of this folder's doors")

    def model_file(self, history: History | None = None) -> ModelFile:
        """It need not exist yet."""
        history = history or history_of(self.root)
        if self._given_model:
            return history.all_models.get(str(self._given_model), ModelFile(str(self._given_model)))
        main = history.main_model
        return main if main and Path(main.path).parent.is_dir() else ModelFile(f"{self.root}.eigen")

    def strangers(self) -> Path | None:
        remembered = self.model_file().strangers
        return self._given_strangers or (Path(remembered) if remembered else None)

    def model(self, history: History | None = None) -> Model | None:
        path = Path(self.model_file(history).path)
        signature = (path, path.stat().st_ino, path.stat().st_mtime_ns) if os.path.exists(path) else None
        if signature != self._model[0]:
            self._model = signature, records.readable_model(path)
        return self._model[1]

    def described(self, history: History) -> list[dict[str, Any]]:
        model = self.model(history)
        return [
            {"target": door.target, "problem": door.problem, "standing": _standing(door, model)}
            for door in self.listed(history)
        ]

    def add(self, typed: str, report: Report) -> Outcome:
        """A door that is off is added all the same, and shows as behind."""
        target = name_of(typed.strip())
        self._left_out.discard(target)
        report(f"Reaching {target}", None)
        try:
            with connect(Door(target, in_use=False)) as device:
                model = StoredModels(device).current
        except Fault as error:
            records.note_door(self.root, target, problem=str(error))
            return Outcome(f"Added {target}, but it cannot be reached", [str(error)])
        records.note_door(self.root, target, model.id if model else "", "")
        return Outcome(f"Added {target}")

    def retire(self, target: str, agreed: bool) -> Outcome:
        if not agreed:
            effects = [
                "It gets no more models from here.",
                "It keeps its model and its faces, and Forget passes it by.",
            ]
            choice = Choice(
                f"Retire {self.find(target).target}", {"task": "retire", "target": target, "agreed": effects}
            )
            return Outcome(f"Retire {target}?", lists=[("", effects)], choices=[choice])
        return Outcome(f"Retired {records.retire(self.root, target)}")

    def sync(self, report: Report) -> Outcome:
        """As a process of its own, so that reading the crops does not slow the page."""
        done, problems = [], []
        for door in self.listed():
            report(f"Fetching visits from {door.target}", None)
            command = [sys.executable, "-P", "-m", "eigendoor_trainer", "sync", f"--photos={self.root}", door.target]
            result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
            if result.returncode:
                problems.append(result.stderr.strip().rpartition("\n")[2].removeprefix("eigendoor: "))
            else:
                done.append(result.stdout.partition("\n")[0])
        title = "Fetched new visits" if not problems else "Not every door answered" if done else "No door answered"
        return Outcome(title, problems, done=done)


def _standing(door: Door, model: Model | None) -> str:
    if model is None:
        return "untrained"
    return "current" if door.model_id == model.id else "behind" if door.model_id or door.problem else "unknown"
