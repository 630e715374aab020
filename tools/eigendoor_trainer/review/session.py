"""All that one `eigendoor review` holds, and the state that its page is drawn from."""

import itertools
import json
import threading
from contextlib import suppress
from typing import Any

from edge_app.errors import Fault
from edge_app.formats.digest import digest
from edge_app.formats.model import Model
from eigendoor_trainer.device.history import history_of
from eigendoor_trainer.networks import retraining_advice
from eigendoor_trainer.photos import inbox
from eigendoor_trainer.photos.gallery import people_folders
from eigendoor_trainer.photos.locks import INBOX_LOCK, TRAINING_LOCK, check_still_there, is_locked, locked
from eigendoor_trainer.photos.markers import mark
from eigendoor_trainer.review.aiming import Aiming
from eigendoor_trainer.review.contents import Contents, Folder, Snapshot
from eigendoor_trainer.review.doors import Doors
from eigendoor_trainer.review.insights import Insights
from eigendoor_trainer.review.jobs import Jobs
from eigendoor_trainer.review.labelling import LabellingSession
from eigendoor_trainer.training.inbox_clustering import group_unsorted
from eigendoor_trainer.training.person_ids import inherited_ids


class Session:
    def __init__(self, doors: Doors, prior: Model) -> None:
        self.root, self.doors, self._prior = doors.root, doors, prior
        self.contents, self.jobs = Contents(self.root), Jobs(self.root)
        self.labelling, self.insights = LabellingSession(self.contents), Insights(self.root, prior)
        self.aiming = Aiming(prior)
        self._reading, self._sequence = threading.Lock(), itertools.count(1)
        self._keep_ids()

    def state(self) -> dict[str, Any]:
        """`files` changes with a picture or the model, and `version` with anything. `sequence` only ever grows."""
        check_still_there(self.root)
        with self._reading:
            sequence = next(self._sequence)  # first, so that what an action overtakes counts as older than it
            snapshot, history = self.contents.read(), history_of(self.root)
            cards = [_card(snapshot, folder) for name, folder in snapshot.inbox.items() if name != inbox.UNSORTED]
            cards.sort(key=lambda card: (len(card["visits"]), card["visits"][0]["when"]), reverse=True)
            people = [
                {"id": person.id, "name": person.name, "files": sum(len(folder.files) for folder in own)}
                for person, own in sorted(snapshot.people.items(), key=lambda item: item[0].name.casefold())
            ]
            model = self.doors.model(history)
            trained = self.doors.model_file(history).photos if model else None
            files = [cards, snapshot.digest, people, inbox.UNSORTED in snapshot.inbox, model and model.id]
            rest = {
                "files": digest(json.dumps(files).encode()),
                "doors": self.doors.described(history),
                "untrained": any(person["files"] for person in people) and trained not in ("", snapshot.digest),
                "busy": not self.labelling.is_working and is_locked(self.root, INBOX_LOCK),
                "undo": self.labelling.next_undo(history.last_forget),
                "job": self.jobs.state(history.last_forget),
                "last_forget": history.last_forget,
            }
            version = digest(json.dumps(rest).encode())
            return rest | {"cards": cards, "people": people, "version": version, "sequence": sequence}

    def change(self, *folders: str) -> dict[str, Any]:
        """As little of the state as shows an action on these folders. The rest follows when the page next asks."""
        sequence, found = next(self._sequence), filter(None, map(self.contents.folder, folders))
        return {
            "folders": folders,
            "cards": [_card(self.contents.latest, folder) for folder in found],
            "undo": self.labelling.next_undo(history_of(self.root).last_forget),
            "sequence": sequence,
        }

    def suggestions(self) -> dict[str, Any]:
        """First it groups any visits that a sync left unsorted when it was cut short."""
        if inbox.UNSORTED in self.contents.read().inbox:
            with suppress(Fault), locked(self.root, INBOX_LOCK, 1):
                group_unsorted(self.root, self._prior)
        model = self.doors.model()
        can_upgrade = bool(model and retraining_advice(model))
        offer = "upgrade" if can_upgrade else "install" if model and retraining_advice(model, hint=True) else ""
        return self.insights.suggestions(self.contents.read()) | {"offer": offer}

    def _keep_ids(self) -> None:
        """Marks the folders of those whom the model knows, since a folder may be renamed before the next training."""
        with suppress(Fault), locked(self.root, TRAINING_LOCK, 0):
            model = self.doors.model()
            self.contents.inherited = inherited = inherited_ids(self.root, model)
            folders = people_folders(self.root, inherited)
            mark({person: own for person, own in folders.items() if person.name in inherited})


def _card(snapshot: Snapshot, folder: Folder) -> dict[str, Any]:
    name = folder.path.name
    person = snapshot.announced_as(name)
    return {
        "folder": name,
        "view": "visitors" if inbox.is_visitor_folder(name) else "announced",
        "announced": person.name if person else "",
        "visits": folder.described_visits,
    }
