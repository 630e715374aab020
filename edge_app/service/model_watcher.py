"""Reloads the model when its file changes, and keeps the last good one if the new one is bad."""

import logging
from contextlib import suppress
from pathlib import Path

from edge_app.adapters import memory
from edge_app.adapters.model_loader import open_model, open_networks, shared_analyser, shipped_prior
from edge_app.errors import BadInput
from edge_app.formats.model import Model
from edge_app.formats.networks import Networks
from edge_app.service.active_model import ActiveModel
from edge_app.service.auto_enrolment import AutoEnrolment
from edge_app.service.lessons import Lessons
from edge_app.service.problems import Problems
from edge_app.settings import Config
from edge_app.storage.layout import MODEL_FILE, NETWORKS_FILE, PREVIOUS_FILE
from edge_app.storage.lesson_store import LessonStore

log = logging.getLogger(__name__)


class ModelWatcher:
    def __init__(self, config: Config, auto_enrolment: AutoEnrolment, problems: Problems) -> None:
        self._config, self._auto_enrolment, self._problems = config, auto_enrolment, problems
        self._path = Path(config.state_dir) / MODEL_FILE
        self._networks_path = self._path.with_name(NETWORKS_FILE)
        self.lessons = Lessons(LessonStore(self._path.parent), problems)
        self.lessons.refresh()
        self._signatures = self._look_at_files()
        self._lent_liveness: bytes | None = None
        model = self._load() or self._fallback()
        self.analyser = shared_analyser(model)
        self.active = self._activate(model)

    def refresh(self, config: Config) -> None:
        """Pick up a new model, configuration, lesson, auto-enrolled person or installed networks."""
        before, model = self._config, self.active.model
        taught = self.lessons.refresh()  # first: a deploy removes lessons only once the model that holds them is there
        self._config, signatures = config, self._look_at_files()
        changed, self._signatures = signatures != self._signatures, signatures
        if changed:
            model = self._load() or model
            self.analyser = shared_analyser(model)
        if changed or taught or config is not before or self._auto_enrolment.changed():
            self.active = self._activate(model)

    def _look_at_files(self) -> tuple[tuple[int, ...], ...]:
        return _signature(self._path), _signature(self._networks_path)

    def _activate(self, model: Model) -> ActiveModel:
        taught = self.lessons.teach(model, self.analyser)
        auto_enrolled = self._auto_enrolment.matcher(taught.model, self.analyser, self._config)
        liveness = (model.liveness or self._lent_liveness) if self._config.liveness else None
        return ActiveModel(model, self._config.strictness, auto_enrolled, liveness, taught)

    def _load(self) -> Model | None:
        """A deployed model alone decides the verifier. The device's networks serve without one, and lend liveness."""
        networks = self._installed_networks()
        self._lent_liveness = networks.liveness if networks else None
        if not self._signatures[0]:
            log.info("no model in %s; name visitors over MQTT, or see: eigendoor deploy --help", self._path.parent)
            self._problems.report("model", "")
            memory.release(self)
            return shipped_prior(networks)
        try:
            model = self._open(self._path)
        except BadInput as error:
            self._problems.report("model", f"{error}. The last good model stays")
            return None
        self._problems.report("model", "")
        log.info("model %s, with %d %s", model.id, len(model.people), "person" if len(model.people) == 1 else "people")
        return model

    def _installed_networks(self) -> Networks | None:
        try:
            networks = open_networks(self._networks_path)
        except BadInput as error:
            self._problems.report("networks", str(error))
            return None
        self._problems.report("networks", "")
        return networks

    def _fallback(self) -> Model:
        with suppress(BadInput):
            return self._open(self._path.with_name(PREVIOUS_FILE))
        return shipped_prior()

    def _open(self, path: Path) -> Model:
        memory.claim_for_model(self, path)
        return open_model(path)[0]


def _signature(path: Path) -> tuple[int, ...]:
    """Changes when the file does. Empty if there is no file."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return ()
    except OSError as error:
        return (error.errno or 0,)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
