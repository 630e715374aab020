"""The spool's limits, on entries whose mean embeddings are plain vectors."""

import os
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.formats.spool_entry import Entry
from edge_app.service.problems import Problems
from edge_app.service.spool import DAY_S, Spool
from edge_app.settings import SpoolSettings
from edge_app.storage.entry_store import EntryStore
from support.embeddings import AXES


@pytest.fixture(scope="module")
def fill(prior, tmp_path_factory):
    def spool(visits, settings, store=None):
        """Each visit is (day, face, person_id, score). Returns those that are left."""
        store = store or EntryStore(tmp_path_factory.mktemp("spool"))
        spool, made = Spool(store, Problems(), 0), {}
        for each in visits:
            day, face, person_id, score = each
            entry = Entry(os.urandom(8).hex(), "door", 0, person_id, score, prior.space_id, AXES[face], [bytes(19_000)])
            made[entry.id] = each
            spool.add(entry, day * DAY_S)
            spool.maintain(settings, prior, day * DAY_S)
        return sorted(made[key] for key in store.ids() if key in made)

    return spool


def test_the_postman_does_not_crowd_out_someone_who_came_once(fill):
    visits = [(0, 1, "", 0.0), (0.1, 2, "", 0.0), *((1 + n / 10, 0, "", 0.0) for n in range(50))]
    left = fill(visits, SpoolSettings(max_mb=0.2))
    assert left[:2] == visits[:2]
    assert 6 <= len(left[2:]) <= 7 and left[2:] == visits[-len(left[2:]) :]


@given(st.lists(st.integers(0, 5), max_size=12))
def test_it_never_outgrows_its_limit_and_keeps_the_newest(fill, faces):
    visits = [(n / 100, face, "", 0.0) for n, face in enumerate(faces)]
    left = fill(visits, SpoolSettings(max_mb=0.1))
    assert len(left) * 20_480 <= 100_000
    assert left[-1:] == visits[-1:]


def test_of_a_persons_visits_the_weakest_and_the_latest_are_kept(fill):
    scores = [0.9, 0.51, 0.9, 0.52, 0.9, 0.53, 0.54, 0.9, 1.0, 1.0, 1.0]
    left = fill([(n / 10, 0, "anna", score) for n, score in enumerate(scores)], SpoolSettings())
    assert [score for *_, score in left] == [0.51, 0.52, 0.53, 1.0, 1.0, 1.0]


def test_visits_expire_whether_from_this_run_or_an_earlier_one(fill, tmp_path):
    store, today = EntryStore(tmp_path), int(time.time())
    for key, date in (("a", today - 31 * DAY_S), ("b", today - 29 * DAY_S), ("c", 0), ("d", today + 999 * DAY_S)):
        store.write(Entry(key * 16, "door", date, "", 0.0, "", np.ones(4), [b""]))
    fill([(0, 0, "", 0.0)], SpoolSettings(), store)
    assert {"a" * 16, "b" * 16, "c" * 16, "d" * 16} - set(store.ids()) == {"a" * 16}
    assert [
        day for day, *_ in fill([(0.5, 0, "", 0.0), (2, 1, "", 0.0), (31, 2, "", 0.0)], SpoolSettings(), store)
    ] == [2, 31]
    assert len(store.ids()) == 2


def test_turning_it_off_empties_it(fill, tmp_path):
    store = EntryStore(tmp_path)
    assert len(fill([(0, 0, "", 0.0), (0, 1, "anna", 0.9)], SpoolSettings(), store)) == 2
    store.path("e" * 16).write_bytes(b"eigendoor 2 from a later release\n")
    fill([(0, 0, "", 0.0)], SpoolSettings(enabled=False), store)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("clock", ["is never set", "is set from the second start"])
def test_an_undated_entry_grows_older_across_restarts(prior, tmp_path, monkeypatch, clock):
    """The daemon runs for 11 days at a time."""
    store, date, left = EntryStore(tmp_path), [0.0], []
    store.write(Entry("a" * 16, "door", 0, "", 0.0, "", np.ones(4), [b""]))
    os.utime(store.path("a" * 16), (0, 0))
    monkeypatch.setattr(time, "time", lambda: date[0])
    for run in range(3):
        date[0] = started = 0 if clock == "is never set" or run == 0 else 1_800_000_000 + run * 11 * DAY_S
        spool = Spool(store, Problems(), 0)
        for now in (0, 11 * DAY_S):
            date[0] = started + now
            spool.maintain(SpoolSettings(), prior, now)
        left.append(len(store.ids()))
    assert (left, list(tmp_path.iterdir())) == ([1, 1, 0], [])
