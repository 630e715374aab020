"""What the page does in the photo folder. Every action moves files or a folder, so each can be undone."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge_app.errors import BadInput
from edge_app.formats.names import checked_name, name_key, person_named
from eigendoor_trainer.console import plural
from eigendoor_trainer.device.history import history_of
from eigendoor_trainer.photos import inbox
from eigendoor_trainer.photos.gallery import NOT_FACES, STRANGERS
from eigendoor_trainer.photos.locks import INBOX_LOCK, TRAINING_LOCK, locked
from eigendoor_trainer.review.contents import Contents

MAX_UNDO_STEPS = 200


@dataclass(frozen=True)
class Step:
    id: int
    label: str  # as in "2 visits to Anna"
    moves: list[inbox.Move]
    folder: str  # of the inbox, that the visits came from; empty for a renaming
    last_forget: int  # a forget ends all undoing, or it might bring a name back


@dataclass(frozen=True)
class Done:
    said: str
    folder: str = ""  # of the inbox, that has gained visits


class LabellingSession:
    """The inbox's lock keeps its own threads apart as well."""

    def __init__(self, contents: Contents) -> None:
        self._root, self._contents = contents.root, contents
        self.is_working = False  # it is this that holds the inbox's lock, and no other command
        self._steps: list[Step] = []
        self._ids = itertools.count(1)

    def next_undo(self, last_forget: int) -> dict[str, Any] | None:
        """A step whose files have all been moved by hand has no label, since it can do nothing."""
        for step in self._steps[-1:]:
            if step.last_forget == last_forget:
                return {"id": step.id, "label": step.label if any(to.exists() for _, to in step.moves) else ""}
        return None

    def assign(self, folder: str, keys: Sequence[str], action: str, name: str) -> Done:
        """Moves all the visits, or none."""
        with self._working():
            found, done = self._contents.folder(folder), list[inbox.Move]()
            visits = found.visits if found else {}
            if not (keys and visits.keys() >= set(keys)):
                raise BadInput("Nothing was done: those visits have been moved meanwhile")
            announced = self._contents.latest.announced_as(folder)
            source = f"announced as {announced.name}" if announced else f"of {folder}"
            target, verb, where = self._destination(folder, action, name)
            count = plural(len(set(keys)), "visit")
            try:
                inbox.move([(path, target / path.name) for key in dict.fromkeys(keys) for path in visits[key]], done)
            finally:
                self._note(f"{count} {where}", done, folder)
            return Done(f"{verb} {count} {source} {where}.", target.name if action in ("split", "merge") else "")

    def rename(self, person_id: str, typed: str) -> Done:
        """Her marker goes with the folder, and so she keeps her id."""
        with locked(self._root, TRAINING_LOCK, 0), self._working():
            people, name = self._contents.people(), checked_name(typed)
            person = next((person for person in people if person.id == person_id), None)
            if person is None:
                raise BadInput("Nothing was done: that person's folder has been moved meanwhile")
            if name == person.name:
                raise BadInput(f"{name} has that name already")
            folder, *more = people[person]
            if taken := [each for each in people if each != person and name_key(each.name) == name_key(name)]:
                raise BadInput(
                    f"There is a {taken[0].name} already. If they are one person, move one folder into the other"
                )
            if more:
                raise BadInput(f"{person.name} has several folders; move them into one first")
            _rename(folder, self._root / name)
            self._note(f"{person.name} to {name}", [(folder, self._root / name)], "")
            return Done(f"Renamed {person.name} to {name}. The doors will say so once you retrain.")

    def undo(self, step_id: int) -> Done:
        with self._working():
            top = self.next_undo(history_of(self._root).last_forget)
            if not top or top["id"] != step_id:
                raise BadInput("Nothing was undone: that is no longer the last action")
            step = self._steps[-1]
            back = [(place, source) for source, place in step.moves if place.exists()]
            if step.folder:
                inbox.move(back, [])
            elif back:
                _rename(*back[0])
            self._steps.pop()
        if not back:
            raise BadInput("Nothing was undone: the last action's files have been moved or deleted since")
        rest = f" {plural(len(step.moves) - len(back), 'file')} had been moved since." * (len(back) < len(step.moves))
        return Done(f"Undid “{step.label}”.{rest}", step.folder)

    @contextmanager
    def _working(self) -> Iterator[None]:
        with locked(self._root, INBOX_LOCK):
            self.is_working = True
            try:
                yield
            finally:
                self.is_working = False

    def _note(self, label: str, moves: list[inbox.Move], folder: str) -> None:
        if moves:
            step = Step(next(self._ids), label, moves, folder, history_of(self._root).last_forget)
            self._steps = [*self._steps, step][-MAX_UNDO_STEPS:]

    def _destination(self, folder: str, action: str, name: str) -> tuple[Path, str, str]:
        """The folder, and the words before and after the visits that say what is done."""
        match action:
            case "name" | "confirm":
                typed, people = person_named(name).name, self._contents.people()
                if alike := [person for person in people if name_key(person.name) == name_key(typed)]:
                    person = min(alike, key=lambda each: each.name != typed)
                    return people[person][0], "Added", f"to {person.name}"
                if action == "name":
                    return self._root / checked_name(name), "Added", f"to {checked_name(name)}, who is new"
            case "stranger":
                return self._root / STRANGERS, "Filed", "as a stranger"
            case "not_a_face":
                return self._root / NOT_FACES, "Filed", "as not a face"
            case "split":
                (new,) = inbox.new_visitor_folders(self._root, 1)
                return new, "Split", f"off as {new.name}"
            case "merge" if name != folder and inbox.is_visitor_folder(name) and (other := self._contents.folder(name)):
                return other.path, "Merged", f"into {name}"
        raise BadInput(f"Nothing was done: {name} is no longer there")


def _rename(old: Path, new: Path) -> None:
    """Where capitals do not count, the new name may lead to the same folder."""
    if os.path.lexists(new) and not new.samefile(old):
        raise BadInput(f"Nothing was done: there is a {new.name} in the photo folder already")
    old.rename(new)
