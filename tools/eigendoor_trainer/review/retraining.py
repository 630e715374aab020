"""The page's one button: train, compare with the model before, and deploy."""

import dataclasses
import io
import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from edge_app.adapters.disk import write_atomically
from edge_app.adapters.models import make_household, open_model, read_model
from edge_app.core.looks import Look
from edge_app.errors import BadInput, Fault
from edge_app.formats.model import Model, encode
from edge_app.prior import PRIOR_PATH
from eigendoor_trainer.deploy import send_model
from eigendoor_trainer.device import Device
from eigendoor_trainer.enrolment import Enrolment
from eigendoor_trainer.gallery import read_gallery
from eigendoor_trainer.places import note_sync, note_training
from eigendoor_trainer.survey import Surveyed
from eigendoor_trainer.train import enrol_gallery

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
            self._say("Starting", 0)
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
                self._say(f"Reaching {target}", 0)
                try:
                    devices.append(stack.enter_context(Device(target)))
                except (BadInput, Fault) as error:
                    problems.append(f"Not deployed. {error}")
            before = self._before(devices)
            enrolment = enrol_gallery(read_gallery(self.root, self.strangers), before.empty(), self._reading)
            write_atomically(self.model_path, encode(enrolment.model))
            note_training(self.root, self.model_path, self.strangers)
            done.append(f"Wrote model {enrolment.model.id} to {self.model_path}.")
            for device in devices:
                self._say(f"Deploying to {device.name}", 0.9)
                try:
                    done.append(send_model(enrolment.model, device))
                    note_sync(self.root, device.name)
                except (BadInput, Fault) as error:
                    problems.append(f"Not deployed. {error}")
        return {"done": done, "problems": problems, "notes": enrolment.notes, "changes": _changes(before, enrolment)}

    def _before(self, devices: Sequence[Device]) -> Model:
        """The model to improve on. Its face space is kept, with any --network, --prior or --recipe that made it."""
        for device in devices:
            for content in device.ask("model").parts[:1]:
                deployed = read_model(io.BytesIO(content))[0]
                if not self.model_path.exists() or open_model(self.model_path)[0].space_id == deployed.space_id:
                    return deployed
        return open_model(self.model_path if self.model_path.exists() else PRIOR_PATH)[0]

    def _reading(self, photos: Iterator[Surveyed], total: int) -> Iterator[Surveyed]:
        for count, photo in enumerate(photos, 1):
            self._say(f"Reading photo {count} of {total}", 0.85 * count / total)
            yield photo

    def _say(self, step: str, share: float) -> None:
        self.progress = {"running": True, "step": step, "share": share}


def _changes(before: Model, enrolment: Enrolment) -> list[dict[str, Any]]:
    """How many of the photos now filed under each name are given that name; for strangers, any name."""
    after, rows = enrolment.model, []
    groups: Mapping[Any, list[Look]] = {p: [s.look for s in folder.used] for p, folder in enrolment.folders.items()}
    households = [make_household(model) for model in (before, after)]
    for person, looks in groups.items():
        old, new = (sum(h.judge([look]).person == person for look in looks) for h in households)
        skipped = [f"{path.name}: {reason}" for path, reason in enrolment.folders[person].skipped.items()]
        trend = "new" if person not in before.people and new else _trend(new - old)
        rows.append(
            {"name": person.name, "photos": len(looks), "before": old, "after": new, "trend": trend, "skipped": skipped}
        )
    rows += [
        {"name": person.name, "trend": "removed", "skipped": []} for person in before.people if person not in groups
    ]
    if looks := [sample.look for sample in enrolment.strangers.used]:
        old, new = (sum(bool(h.judge([look]).person) for look in looks) for h in households)
        trend = _trend(old - new)
        rows.append(
            {
                "name": "Strangers given a name",
                "photos": len(looks),
                "before": old,
                "after": new,
                "trend": trend,
                "skipped": [],
            }
        )
    return rows


def _trend(gain: int) -> str:
    return "better" if gain > 0 else "worse" if gain < 0 else "same"
