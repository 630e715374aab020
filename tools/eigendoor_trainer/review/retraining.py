"""The page's one button: train, compare with the model before, and deploy."""

import dataclasses
import io
import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from edge_app.adapters.files import write_atomically
from edge_app.adapters.model_loader import make_matcher, open_model, read_model
from edge_app.core.matching.matcher import Person
from edge_app.errors import BadInput, Fault
from edge_app.formats.model import Model, encode
from eigendoor_trainer.device.client import Device, send_model
from eigendoor_trainer.device.history import note_sync, note_training
from eigendoor_trainer.photos.extraction import PhotoFaces, extract_faces
from eigendoor_trainer.photos.gallery import read_gallery
from eigendoor_trainer.priors import default_prior
from eigendoor_trainer.recipes import trainer_like
from eigendoor_trainer.training.enrolment import Enrolment
from eigendoor_trainer.training.label_cleaning import Sample

log = logging.getLogger(__name__)


@dataclasses.dataclass
class Retraining:
    root: Path
    model_path: Path
    targets: Sequence[str]
    strangers: Path | None
    progress: dict[str, Any] = dataclasses.field(default_factory=dict)  # replaced whole, so any thread may read it
    _busy: threading.Lock = dataclasses.field(default_factory=threading.Lock)

    def start(self) -> None:
        if self._busy.acquire(blocking=False):
            self._set_progress("Starting", 0)
            threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        try:
            result = self._retrain()
        except (BadInput, Fault, OSError) as error:
            result = {"problems": [str(error)]}
        except Exception:  # the page must not wait for ever
            log.exception("retraining failed")
            result = {"problems": ["Retraining failed; the terminal says why."]}
        self.progress = {"running": False, **result}
        self._busy.release()

    def _retrain(self) -> dict[str, Any]:
        """A device that cannot be reached does not stop the others."""
        problems, done = [], []
        with ExitStack() as stack:
            devices = []
            for target in self.targets:
                self._set_progress(f"Reaching {target}", 0)
                try:
                    devices.append(stack.enter_context(Device(target)))
                except (BadInput, Fault) as error:
                    problems.append(f"Not deployed. {error}")
            before = self._previous_model(devices)
            enrolment = trainer_like(before)(read_gallery(self.root, self.strangers), self._with_progress)
            write_atomically(self.model_path, encode(enrolment.model))
            note_training(self.root, self.model_path, self.strangers)
            done.append(f"Wrote model {enrolment.model.id} to {self.model_path}.")
            for device in devices:
                self._set_progress(f"Deploying to {device.name}", 0.9)
                try:
                    done.append(send_model(enrolment.model, device))
                    note_sync(self.root, device.name)
                except (BadInput, Fault) as error:
                    problems.append(f"Not deployed. {error}")
        return {"done": done, "problems": problems, "notes": enrolment.notes, "changes": _changes(before, enrolment)}

    def _previous_model(self, devices: Sequence[Device]) -> Model:
        """The model to improve on. Its face space is kept, with any --network, --prior or --recipe that made it."""
        own = open_model(self.model_path)[0] if self.model_path.exists() else default_prior()
        for device in devices:
            for content in device.ask("model").parts[:1]:
                deployed = read_model(io.BytesIO(content))[0]
                if not self.model_path.exists() or own.space_id == deployed.space_id:
                    return deployed
        return own

    def _with_progress(self, photos: Iterator[PhotoFaces], total: int) -> Iterator[PhotoFaces]:
        for count, photo in enumerate(photos, 1):
            self._set_progress(f"Reading photo {count} of {total}", 0.85 * count / total)
            yield photo

    def _set_progress(self, step: str, share: float) -> None:
        self.progress = {"running": True, "step": step, "share": share}


def _changes(before: Model, enrolment: Enrolment) -> list[dict[str, Any]]:
    """How many of the photos now filed under each name are given that name; for strangers, any name."""
    rows = []
    for person, folder in enrolment.selections.items():
        old, new = (_named(model, folder.used).count(person) for model in (before, enrolment.model))
        skipped = [f"{path.name}: {reason}" for path, reason in folder.skipped.items()]
        trend = "new" if person not in before.people and new else _trend(new - old)
        rows.append(_row(person.name, len(folder.used), old, new, trend) | {"skipped": skipped})
    rows += [
        {"name": p.name, "trend": "removed", "skipped": []} for p in before.people if p not in enrolment.selections
    ]
    if samples := enrolment.strangers.used:
        old, new = (len(_named(model, samples)) for model in (before, enrolment.model))
        rows.append(_row("Strangers given a name", len(samples), old, new, _trend(old - new)))
    return rows


def _named(model: Model, samples: Sequence[Sample]) -> list[Person]:
    """A model whose face space is made from its people has to embed the photos again."""
    looks, matcher = [sample.look for sample in samples], make_matcher(model)
    if not model.recipe.independent_of_people:
        photos = zip(samples, extract_faces(model, [sample.path for sample in samples]), strict=True)
        looks = [look for sample, photo in photos for look in photo.looks if look.face.overlaps(sample.look.face)]
    return [person for look in looks if (person := matcher.match_looks([look]).person)]


def _row(name: str, photos: int, before: int, after: int, trend: str) -> dict[str, Any]:
    return {"name": name, "photos": photos, "before": before, "after": after, "trend": trend, "skipped": []}


def _trend(gain: int) -> str:
    return "better" if gain > 0 else "worse" if gain < 0 else "same"
