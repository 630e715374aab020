"""Keeps visits on the disk until the laptop fetches them, within a size and an age."""

import itertools
import logging
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from edge_app.core.arrays import FloatArray, l2_normalise
from edge_app.core.matching.clustering import BLOCK_ROWS, cluster
from edge_app.core.matching.rates import SAME_VISITOR_FMR
from edge_app.errors import BadInput, TooNew
from edge_app.formats.model import Model
from edge_app.formats.spool_entry import Entry, visit_id_of
from edge_app.service.problems import Problems
from edge_app.settings import SpoolSettings
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.undated_ages import UndatedAges

log = logging.getLogger(__name__)

# Of each person's named visits: those with the lowest scores, which are the likeliest mistakes, and the latest.
WEAKEST_VISITS, LATEST_VISITS = 3, 3
TRIMMED_SHARE = 0.9  # of the limit, so that a full spool is not sorted through at every visit
READ_AT_ONCE = 50  # entries found on the disk, in one maintain(); a full spool is indexed over some seconds
BLOCK_BYTES = 4096  # a file takes whole ones
DAY_S = 86_400


@dataclass(frozen=True, slots=True)
class _Summary:
    """What is held in memory of an entry on the disk."""

    size: int
    added: float  # on the daemon's clock, which does not jump when the date is set
    person_id: str = ""
    score: float = 0.0
    space_id: str = ""
    mean_embedding: bytes = b""  # int8
    dated: bool = True
    camera: str = ""


@dataclass(frozen=True)
class UnknownFaces:
    """Of the unknown visits in one face space. It never changes, so threads can share it."""

    space_id: str = ""
    entries: tuple[tuple[str, bytes], ...] = ()  # each one's visit id, and its mean embedding as int8

    def visits_by(self, visit_id: str, face: FloatArray, model: Model) -> int:
        """How many visits this face has made, with the one that it is making."""
        entries = [each for each in self.entries if len(each[1]) == len(face)] * (model.space_id == self.space_id)
        same, visits = model.calibration.pairs.threshold_at(SAME_VISITOR_FMR), {visit_id}
        for start in range(0, len(entries), BLOCK_ROWS):
            ids, vectors = zip(*entries[start : start + BLOCK_ROWS], strict=True)
            visits.update(itertools.compress(ids, _unit_vectors(vectors) @ face >= same))
        return len(visits)


class Spool:
    def __init__(self, store: EntryStore, problems: Problems, now: float) -> None:
        self.store, self._problems = store, problems
        self._index: dict[str, _Summary] = {}
        self.taught: set[str] = set()  # the ids of the visits that have a lesson
        self._started, self._started_date = now, time.time()
        self._ages = UndatedAges(store, self._started_date)

    @property
    def waiting(self) -> int:
        """Visits by unknown faces that have not been taught."""
        return sum(not (entry.person_id or visit_id_of(key) in self.taught) for key, entry in self._index.items())

    def unnamed(self) -> dict[str, str]:
        """The camera of each entry whose visit has been neither named nor taught, the latest first."""
        settled = self.taught | {visit_id_of(key) for key, entry in self._index.items() if entry.person_id}
        ids = sorted(
            (key for key in self._index if visit_id_of(key) not in settled), key=lambda k: -self._index[k].added
        )
        return {key: self._index[key].camera for key in ids}

    def unknown_faces(self, model: Model) -> UnknownFaces:
        own = (item for item in self._index.items() if not item[1].person_id and item[1].space_id == model.space_id)
        return UnknownFaces(model.space_id, tuple((visit_id_of(key), entry.mean_embedding) for key, entry in own))

    def face_of(self, key: str, model: Model) -> FloatArray | None:
        """None if it is from another face space."""
        entry = self._index[key]
        return _unit_vectors([entry.mean_embedding])[0] if entry.space_id == model.space_id else None

    def read(self, key: str) -> Entry | None:
        with suppress(OSError, BadInput):
            return self.store.read(key)
        return None

    def latest_of(self, visit_id: str) -> Entry | None:
        """A visit leaves an entry for each verdict."""
        entries = filter(None, (self.read(key) for key in self.store.ids() if visit_id_of(key) == visit_id))
        return max(entries, key=lambda entry: (entry.time, len(entry.crops)), default=None)

    def remove_named(self, person_id: str) -> None:
        for key in [key for key, entry in self._index.items() if entry.person_id == person_id]:
            self.store.remove(key)
            del self._index[key]

    def add(self, entry: Entry, now: float) -> None:
        with self._problems.writing("spool", "visitors' faces are not being kept"):
            self.store.write(entry)
            self._add_to_index(entry, now)

    def maintain(self, settings: SpoolSettings, model: Model, now: float) -> None:
        """Bring the index in line with the folder, which sync also changes, and remove what is too old or too much.

        A spool that is turned off is emptied.
        """
        with suppress(OSError):  # the next add() reports it
            for key in () if settings.enabled else self.store.ids():
                self.store.remove(key)
            ids = set(self.store.ids())
            self._index = {key: entry for key, entry in self._index.items() if key in ids}
            unread = sorted(ids - self._index.keys())
            for key in unread[:READ_AT_ONCE]:
                self._index_from_disk(key)
            for key in self._surplus(settings, model, now):
                self.store.remove(key)
                del self._index[key]
            if len(unread) <= READ_AT_ONCE:
                self._ages.save({key: now - entry.added for key, entry in self._index.items() if not entry.dated})

    def unknown_clusters(self, model: Model) -> list[list[str]]:
        """The ids of unknown visits in the model's face space, grouped by person."""
        ids = [key for key, entry in self._index.items() if not entry.person_id and entry.space_id == model.space_id]
        ids = [key for key in ids if len(self._index[key].mean_embedding) == len(self._index[ids[-1]].mean_embedding)]
        vectors = _unit_vectors([self._index[key].mean_embedding for key in ids])
        return [[ids[row] for row in group] for group in cluster(vectors, [], model.calibration.pairs)]

    def _index_from_disk(self, key: str) -> None:
        try:
            entry = self.store.read(key)
            if entry.id != key:
                raise BadInput("damaged: it has another entry's id")
        except (TooNew, OSError):
            self._index[key] = _Summary(self._size(key), self._started - self._ages.at_start(key))
        except BadInput as error:
            self.store.remove(key)
            log.warning("the spool entry %s is removed: %s", key, error)
        else:
            is_past = 0 < entry.time <= self._started_date
            age = self._started_date - entry.time if is_past else self._ages.at_start(key)
            self._add_to_index(entry, self._started - age)

    def _add_to_index(self, entry: Entry, added: float) -> None:
        self._index[entry.id] = _Summary(
            self._size(entry.id),
            added,
            entry.person_id,
            entry.score,
            entry.space_id,
            entry.quantised,
            entry.time > 0,
            entry.camera,
        )

    def _size(self, key: str) -> int:
        return math.ceil(self.store.path(key).stat().st_size / BLOCK_BYTES) * BLOCK_BYTES

    def _surplus(self, settings: SpoolSettings, model: Model, now: float) -> set[str]:
        index, named = self._index, defaultdict(list)
        surplus = {key for key in index if now - index[key].added > settings.max_days * DAY_S}
        for key in index:
            if index[key].person_id:
                named[index[key].person_id].append(key)
        for own in named.values():
            latest = sorted(own, key=lambda key: -index[key].added)
            surplus.update(sorted(latest[LATEST_VISITS:], key=lambda key: index[key].score)[WEAKEST_VISITS:])
        size, limit = sum(index[key].size for key in index.keys() - surplus), settings.max_mb * 1e6
        if size > limit:
            # Whoever has come most often loses their oldest visit, so that a rare visitor is the last to go.
            groups = [*named.values(), *self.unknown_clusters(model)]
            rank = {k: n for own in groups for n, k in enumerate(sorted(own, key=lambda k: -index[k].added))}
            for key in sorted(index.keys() - surplus, key=lambda key: (-rank.get(key, 0), index[key].added)):
                if size <= TRIMMED_SHARE * limit:
                    break
                surplus.add(key)
                size -= index[key].size
        return surplus


def _unit_vectors(quantised: Sequence[bytes]) -> FloatArray:
    return l2_normalise(np.array([np.frombuffer(each, np.int8) for each in quantised], np.float32))
