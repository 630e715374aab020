"""Finds and removes all that the state folder holds of one person."""

import dataclasses
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from edge_app.adapters.files import flush_folder, write_atomically
from edge_app.adapters.jpeg import single_centred_looks
from edge_app.adapters.model_loader import make_analyser, make_matcher, open_model
from edge_app.core.arrays import FloatArray, quantise_int8
from edge_app.core.matching.class_vectors import fit_class_vectors
from edge_app.core.matching.matcher import IMPOSTOR, Person
from edge_app.errors import BadInput, Fault
from edge_app.formats.digest import digest
from edge_app.formats.lesson import Lesson
from edge_app.formats.model import Model, encode
from edge_app.formats.names import name_key
from edge_app.formats.spool_entry import Entry
from edge_app.prior import PRIOR_PATH
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.forgotten import Forgotten
from edge_app.storage.layout import AUTO_ENROLLED_FOLDER, SPOOL_FOLDER
from edge_app.storage.lesson_store import LessonStore
from edge_app.storage.model_store import ModelStore, read_if_good

ENTRY_FOLDERS = (SPOOL_FOLDER, AUTO_ENROLLED_FOLDER)  # with the lessons, every store that may hold a face
STRICTNESS = "relaxed"  # to delete a stranger's visit costs less than to keep one of the person's
NAMED_STRICTNESS = "strict"  # for a visit that was taught as somebody else, whose name may rest on it alone
SPARE_BYTES = 64 << 10  # beside a rewritten model, for the note of who is forgotten


@dataclasses.dataclass(frozen=True)
class Traces:
    """How one person is found in a model."""

    ids: frozenset[str]
    vectors: frozenset[str] = frozenset()  # see vector_digest()
    names: tuple[str, ...] = ()  # count only for what was taught on the device

    def are_in(self, model: Model) -> bool:
        return any(person.id in self.ids for person in model.people) or not all(self._rows_kept(model))

    def removed_from(self, model: Model) -> Model:
        """Only for a recipe that is independent of its people. Whoever is left with no class vector goes too."""
        classes = model.classes.select(np.array(self._rows_kept(model), bool))
        left = {model.people[owner] for owner in classes.owners if owner != IMPOSTOR}
        rest = dataclasses.replace(model, classes=classes)
        for person in model.people:
            if person.id in self.ids or person not in left:
                rest = rest.without(person)
        return rest

    def _rows_kept(self, model: Model) -> list[bool]:
        return [vector_digest(vector) not in self.vectors for vector in model.classes.vectors]


def vector_digest(vector: FloatArray) -> str:
    """Names a class vector, in whichever model it stands, and tells nothing of the face."""
    return digest(quantise_int8(vector).tobytes())


class Erasure:
    def __init__(self, folder: Path, traces: Traces, reference: Model | None) -> None:
        """Finds, and deletes nothing. The reference model, or else a stored one, recognises the person's visits.

        Raises Fault if erase() could not finish.
        """
        self._lesson_store, names = LessonStore(folder), set(map(name_key, traces.names))
        lessons = self._lesson_store.read_all()
        taught_as = {each.person.id for each in lessons if each.person and name_key(each.person.name) in names}
        traces = dataclasses.replace(traces, ids=traces.ids | taught_as)
        self._folder, self._traces, self._store = folder, traces, ModelStore(folder)
        paths = (self._store.current, self._store.previous)
        self._good = {path: model for path in paths if (model := read_if_good(path))}
        self.models = {path: model for path, model in self._good.items() if traces.are_in(model)}
        reference = reference or next(iter(self.models.values()), None) or _own_model(folder, traces.ids, lessons)
        shows, surely_shows = (_face_test(traces.ids, reference, each) for each in (STRICTNESS, NAMED_STRICTNESS))
        self.lessons = [
            lesson.id
            for lesson in lessons
            if (lesson.person.id in traces.ids or surely_shows(lesson.entry) if lesson.person else shows(lesson.entry))
        ]
        self.entries = [
            (store, key)
            for store in (EntryStore(folder / name) for name in ENTRY_FOLDERS)
            for key, entry in _readable(store)
            if entry.person_id in traces.ids or shows(entry)
        ]
        self._check_room()

    def erase(self) -> None:
        Forgotten(self._folder).add(self._traces.ids)
        for store, key in self.entries:
            store.remove(key)
        for store in {store for store, _ in self.entries}:
            flush_folder(store.folder)
        self._lesson_store.remove(self.lessons)
        for path in (self._store.previous, self._store.current):
            if path in self.models and self.models[path].recipe.independent_of_people:
                write_atomically(path, encode(self._traces.removed_from(self.models[path])))
            elif path in self.models or path not in self._good:
                path.unlink(missing_ok=True)  # their faces shaped its face space; or it is damaged, and may hold them
        flush_folder(self._folder)

    def _check_room(self) -> None:
        if not os.access(self._folder, os.W_OK):
            raise Fault("its state folder cannot be written; on the device, run: sudo eigendoord doctor")
        needed = SPARE_BYTES + max((path.stat().st_size for path in self.models), default=0)
        if shutil.disk_usage(self._folder).free < needed:
            raise Fault(f"its disk is full; free {needed // 10**6 + 1} MB there, as by a sync, which empties the spool")


def _face_test(ids: frozenset[str], reference: Model | None, strictness: str) -> Callable[[Entry], bool]:
    """Whether an entry shows the person, whoever it was announced as."""
    judges = reference and (reference, make_analyser(reference), make_matcher(reference, strictness))

    def shows_them(entry: Entry) -> bool:
        if not judges:
            return False
        model, analyser, matcher = judges
        if entry.space_id == model.space_id and len(entry.mean_embedding) == model.classes.vectors.shape[1]:
            person = matcher.match(entry.mean_embedding).person
        else:
            person = matcher.match_looks(single_centred_looks(analyser, entry.crops)).person
        return person is not None and person.id in ids

    return shows_them


def _own_model(folder: Path, ids: frozenset[str], lessons: list[Lesson]) -> Model | None:
    """Of a person whom only the device knows: she was taught there, or it enrolled her itself."""
    regulars = [entry for _, entry in _readable(EntryStore(folder / AUTO_ENROLLED_FOLDER)) if entry.person_id in ids]
    entries = [*regulars, *(lesson.entry for lesson in lessons if lesson.person and lesson.person.id in ids)]
    if entries:
        prior, analyser = open_model(PRIOR_PATH)
        if looks := single_centred_looks(analyser, (crop for entry in entries for crop in entry.crops)):
            classes = fit_class_vectors([looks], [], prior.calibration)
            return dataclasses.replace(prior, people=(Person(min(ids), ""),), classes=classes)
    return None


def _readable(store: EntryStore) -> Iterator[tuple[str, Entry]]:
    for key in store.ids():
        with suppress(BadInput, FileNotFoundError):
            yield key, store.read(key)
