"""What the page shows and does in the photo folder. Every action is a move of files, so each can be undone."""

import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edge_app.adapters.model_loader import make_matcher
from edge_app.errors import BadInput
from edge_app.formats.model import Model
from edge_app.formats.spool_entry import auto_enrolled_person
from eigendoor_trainer.photos import inbox
from eigendoor_trainer.photos.gallery import (
    INBOX,
    NOT_FACES,
    STRANGERS,
    is_ignored,
    people_folders,
    person_named,
)
from eigendoor_trainer.training.enrolment import model_of_folders
from eigendoor_trainer.training.inbox_clustering import central_looks

MAX_NAME_LETTERS = 60
SUGGESTING_CROPS = 12  # of a folder, spread over its visits
MAX_UNDO_STEPS = 200


class LabellingSession:
    def __init__(self, root: Path, prior: Model) -> None:
        self.root, self._prior = root, prior
        self._history: list[list[inbox.Move]] = []
        self._lock = threading.Lock()

    def state(self) -> dict[str, Any]:
        """Visitors who came most often are first."""
        people = {person.id: person.name for person in people_folders(self.root)}
        cards = [self._card(name, files, people) for name, files in inbox.folders(self.root).items()]
        cards.sort(key=lambda card: (len(card["visits"]), card["visits"][0]["when"]), reverse=True)
        return {"people": sorted(people.values(), key=str.casefold), "cards": cards, "can_undo": bool(self._history)}

    def suggestions(self) -> dict[str, str]:
        """For each visitor's folder, the person whom it matches or nearly matches."""
        model = model_of_folders(self.root, self._prior)
        if not model.people:
            return {}
        folders = {name: own for name, own in inbox.folders(self.root).items() if inbox.is_visitor_folder(name)}
        samples = {name: own[:: 1 + len(own) // SUGGESTING_CROPS] for name, own in folders.items()}
        looks = central_looks(self._prior, (path for own in samples.values() for path in own), progress=False)
        matcher, suggested = make_matcher(model), {}
        for name, own in samples.items():
            if person := matcher.match_looks([looks[path] for path in own if path in looks]).resembles:
                suggested[name] = person.name
        return suggested

    def crop(self, name: str) -> Path:
        """A file in one of the inbox's folders, and nothing else."""
        parts = name.split("/")
        path = self.root.joinpath(INBOX, *parts)
        if (
            len(parts) < 2
            or any(not part or part[0] == "." or re.search(r"[\\:\0]", part) for part in parts)
            or not path.is_file()
        ):
            raise BadInput("That picture has been moved. The page is now up to date")
        return path

    def assign(self, crops: Sequence[str], action: str, name: str) -> None:
        with self._lock, inbox.locked(self.root):
            paths, done = [self.crop(crop) for crop in dict.fromkeys(crops)], list[inbox.Move]()
            folder = self._destination(action, name)
            try:
                inbox.move([(path, folder / path.name) for path in paths if path.parent != folder], done)
            finally:
                self._history = [*self._history, done][-MAX_UNDO_STEPS:] if done else self._history

    def undo(self) -> None:
        with self._lock, inbox.locked(self.root):
            if self._history:
                inbox.move([(place, source) for source, place in self._history.pop() if place.exists()], [])

    def _destination(self, action: str, name: str) -> Path:
        match action:
            case "person":
                return self._person_folder(name)
            case "stranger":
                return self.root / STRANGERS
            case "not_a_face":
                return self.root / NOT_FACES
            case "split":
                return inbox.new_visitor_folders(self.root, 1)[0]
            case "merge" if name in inbox.folders(self.root):
                return self.root / INBOX / name
        raise BadInput("That visitor has been moved. The page is now up to date")

    def _person_folder(self, typed: str) -> Path:
        name = person_named(typed).name
        for person, folders in people_folders(self.root).items():
            if person.name.casefold() == name.casefold():
                return folders[0]
        if len(name) > MAX_NAME_LETTERS or re.search(r'[/\\:*?"<>|]|^_|\.$', name) or is_ignored(name):
            rule = f'up to {MAX_NAME_LETTERS} letters, none of / \\ : * ? " < > |, no _ first, and no dot at either end'
            raise BadInput(f"A name is also a folder's name: {rule}")
        return self.root / name

    def _card(self, folder: str, files: list[Path], people: dict[str, str]) -> dict[str, Any]:
        visits, auto_enrolled, depth = [], set(), len((self.root / INBOX).parts)
        for own in inbox.by_visit(files).values():
            found = inbox.CROP_NAME.search(own[0].name)
            when = found["when"].replace("_", " ").replace(".", ":") if found and found["when"][0].isdigit() else ""
            if found and found["auto_enrolled"]:
                auto_enrolled.add(auto_enrolled_person(found["auto_enrolled"]).name)
            visits.append({"when": when, "crops": ["/".join(path.parts[depth:]) for path in own]})
        person_id = folder.removeprefix(inbox.SEEN)
        return {
            "folder": folder,
            "announced": people.get(person_id, person_id) if folder.startswith(inbox.SEEN) else None,
            "auto_enrolled": sorted(auto_enrolled),
            "visits": sorted(visits, key=lambda visit: visit["when"], reverse=True),
        }
