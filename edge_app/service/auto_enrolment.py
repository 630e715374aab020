"""Unsupervised mode: someone who keeps coming back becomes "Visitor 3"."""

import dataclasses
import logging
import os
import re
from contextlib import suppress

from edge_app.adapters.jpeg import single_centred_looks
from edge_app.adapters.model_loader import make_matcher
from edge_app.core.analyser import FaceAnalyser
from edge_app.core.look import Look
from edge_app.core.matching.class_vectors import fit_class_vectors
from edge_app.core.matching.matcher import Matcher, aggregate_embeddings
from edge_app.core.matching.rates import SAME_VISITOR_FMR
from edge_app.errors import BadInput
from edge_app.formats.model import Model
from edge_app.formats.spool_entry import MAX_AUTO_ENROLLED_NUMBER, Entry, auto_enrolled_person, visit_id_of
from edge_app.service.problems import Problems
from edge_app.service.spool import Spool
from edge_app.service.state_dir import StateDir
from edge_app.settings import Config
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.layout import AUTO_ENROLLED_COUNT_FILE, AUTO_ENROLLED_FOLDER

log = logging.getLogger(__name__)

MIN_VISITS, CROPS_EACH = 3, 3
MAX_AUTO_ENROLLED = 20


class AutoEnrolment:
    """Each person is stored as an entry with a few crops, so that a model with another face space can embed them."""

    def __init__(self, state_dir: StateDir, problems: Problems) -> None:
        self._state_dir, self._problems = state_dir, problems
        self._store = EntryStore(state_dir.path / AUTO_ENROLLED_FOLDER)
        self._ids: list[str] = []
        self._enrolled: dict[tuple[str, str], tuple[Entry, list[Look]]] = {}  # by entry id and space id

    def changed(self) -> bool:
        return self._stored_ids() != self._ids

    def matcher(self, model: Model, analyser: FaceAnalyser, config: Config) -> Matcher | None:
        """Matches the auto-enrolled people. First removes those whom the model now names, or all if the mode is off."""
        if not config.spool.unsupervised:
            with suppress(OSError):
                for key in self._store.ids():
                    self._store.remove(key)
        if not (config.spool.unsupervised and model.recipe.independent_of_people):
            self._ids, self._enrolled = self._stored_ids(), {}
            return None
        cached, household, self._enrolled = self._enrolled, make_matcher(model, config.strictness), {}
        for key in self._stored_ids():
            with suppress(BadInput, OSError):
                entry, looks = cached.get((key, model.space_id)) or _with_looks(self._store.read(key), analyser)
                if household.match_looks(looks).person:
                    self._store.remove(key)
                elif looks:
                    self._enrolled[key, model.space_id] = entry, looks
        self._ids = self._stored_ids()
        if not self._enrolled:
            return None
        entries, people = zip(*self._enrolled.values(), strict=True)
        classes = fit_class_vectors(people, [], model.calibration)
        return Matcher(
            [auto_enrolled_person(entry.person_id) for entry in entries], classes, model.calibration, config.strictness
        )

    def learn(self, spool: Spool, newest: Entry, model: Model, analyser: FaceAnalyser) -> None:
        """Enrol the newest entry's visitor, if they have come often enough and are like nobody known."""
        if not model.recipe.independent_of_people:
            return
        group = next((group for group in spool.unknown_clusters(model) if newest.id in group), [])
        visits = list({visit_id_of(key): key for key in group}.values())
        stored_count = self._state_dir.read(AUTO_ENROLLED_COUNT_FILE) or ""
        number = 1 + (int(stored_count) if re.fullmatch(r"\d{1,12}", stored_count) else 0)
        if len(visits) < MIN_VISITS or len(self._ids) >= MAX_AUTO_ENROLLED or number > MAX_AUTO_ENROLLED_NUMBER:
            return
        with self._problems.writing("regulars", "a regular visitor cannot be learned"), suppress(BadInput):
            crops = [crop for key in visits[-MIN_VISITS:] for crop in spool.store.read(key).crops[:CROPS_EACH]]
            entry = dataclasses.replace(newest, id=os.urandom(8).hex(), person_id=f"visitor-{number}", crops=crops)
            if (looks := _with_looks(entry, analyser)[1]) and self._is_new(looks, model):
                self._state_dir.write(AUTO_ENROLLED_COUNT_FILE, str(number))
                self._store.write(entry)
                log.info("learned %s from %d visits", auto_enrolled_person(entry.person_id).name, len(visits))

    def _is_new(self, looks: list[Look], model: Model) -> bool:
        others = [float(aggregate_embeddings(own) @ aggregate_embeddings(looks)) for _, own in self._enrolled.values()]
        unlike_family = not make_matcher(model).match_looks(looks).resembles
        return unlike_family and max(others, default=0) < model.calibration.pairs.threshold_at(SAME_VISITOR_FMR)

    def _stored_ids(self) -> list[str]:
        with suppress(OSError):
            return self._store.ids()
        return []


def _with_looks(entry: Entry, analyser: FaceAnalyser) -> tuple[Entry, list[Look]]:
    return entry, single_centred_looks(analyser, entry.crops)
