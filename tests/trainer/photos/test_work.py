"""How often pictures are read for their faces, and how many at once, with the verifier installed."""

import os
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from eigendoor_trainer.photos import extraction, parallel
from eigendoor_trainer.photos.cache import extract_faces_cached
from eigendoor_trainer.priors import default_prior
from eigendoor_trainer.review.doors import Doors
from eigendoor_trainer.review.retraining import Order, Retraining
from eigendoor_trainer.review.session import Session
from support.cli import STRANGER, saved, snapshot, visit
from support.house import ANNA, BEN, COURIER, House, ids_in


@pytest.fixture
def reads(install_networks, tmp_path, monkeypatch):
    """Gives the pictures that have been read since it was last called."""
    install_networks()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    paths, read_photo = [], extraction.read_photo
    monkeypatch.setattr(
        extraction, "read_photo", lambda path, colour: (paths.append(path), read_photo(path, colour))[1]
    )
    return lambda: sorted(paths.pop() for _ in range(len(paths)))


@pytest.fixture
def house(photos, own_places, reads, tmp_path):
    house = House(tmp_path)
    house.train()
    house.deploy()
    assert reads() == sorted(photos.glob("*/*.jpg"))
    return house


def test_training_reads_only_new_and_changed_photos_whatever_is_renamed(house, reads):
    (house.photos / "Anna").rename(house.photos / "Mum")
    house = House(house.root / "moved")
    house.root.mkdir()
    (house.root.parent / "photos").rename(house.photos)
    changed = saved(snapshot(ANNA, seed=1), min(house.photos.glob("Mum/*.jpg")))
    new = saved(snapshot(ANNA, seed=2), house.photos / "Mum" / "new.jpg")
    house.train()
    assert reads() == sorted([changed, new])


def test_forget_takes_her_faces_from_the_cache_and_leaves_the_others(house, reads):
    both = saved(snapshot(ANNA, BEN), house.photos / "Ben" / "both.jpg")
    house.sync(visit(ANNA, 1), visit(STRANGER, 2))
    house.train()
    hers = [*house.photos.glob("Anna/*.jpg"), both, *house.photos.glob("_inbox/*/*")]
    hers = [path for path in hers if visit(STRANGER, 2).id not in path.name]
    faces = [look.crop[32].tobytes() for photo in extract_faces_cached(default_prior(), hers) for look in photo.looks]
    cache = Path(os.environ["XDG_CACHE_HOME"], "eigendoor", "looks.sqlite")
    assert sum(face in cache.read_bytes() for face in faces) > len(faces) / 2  # a page may end within one
    reads()
    assert house.forget("Anna").code == 0
    assert not any(face in path.read_bytes() for face in faces for path in cache.parent.iterdir())
    with closing(sqlite3.connect(cache)) as database:
        assert database.execute("SELECT count(*) FROM photos").fetchone() == (2 * 5 + 2,)
    house.train()
    assert reads() == [both]


def test_sync_and_the_page_read_two_crops_of_a_visit_and_retraining_reads_the_rest(house, reads):
    house.sync(visit(STRANGER, 1, crops=4))
    crops = sorted(house.photos.glob("_inbox/*/*"))
    assert [path.name for path in reads()] == [path.name for path in crops[:2]]
    house.sync(courier := visit(COURIER, 2, crops=1))
    assert [courier.id in path.name for path in reads()] == [True]
    house.train()
    session = Session(Doors(house.photos, None, None, None), default_prior())
    session.suggestions()
    session.insights.people(session.contents.read(), session.doors.model())
    assert reads() == []
    session.labelling.assign("visitor-1", list(session.contents.folder("visitor-1").visits), "name", "Gran")
    for expected in (crops[2:], []):
        Retraining(session.doors, Order(), lambda *_: None).run()
        assert [path.name for path in reads()] == [path.name for path in expected]
    assert "Gran" in ids_in(house.door / "model.eigen")


def test_a_visit_whose_best_crops_show_no_face_is_grouped_by_the_others(house):
    poor = visit(STRANGER, 2, crops=4)
    poor.crops[:2] = [saved(Image.new("RGB", (99, 99)), house.root / "blank.jpg").read_bytes()] * 2
    house.sync(visit(STRANGER, 1), poor)
    assert [len(os.listdir(folder)) for folder in house.photos.glob("_inbox/*")] == [6]


def test_reading_that_is_cut_short_keeps_what_it_has_done(photos, reads):
    paths = sorted(photos.glob("Anna/*.jpg"))
    with closing(extract_faces_cached(default_prior(), paths)) as found:
        next(found)
    reads()
    list(extract_faces_cached(default_prior(), paths))
    assert reads() == paths[1:]


@pytest.mark.parametrize(("cores", "fitting", "at_once"), [(15, 99, 15), (15, 3, 3), (15, 0, 1)])
def test_every_core_reads_a_photo_as_far_as_memory_allows(photos, reads, monkeypatch, cores, fitting, at_once):
    with Image.open(next(photos.glob("*/*.jpg"))) as one:
        monkeypatch.setattr(parallel, "PIXELS_AT_ONCE", fitting * one.width * one.height)
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    together, inside, counts, read_photo = threading.Barrier(at_once, timeout=60), [], [], extraction.read_photo

    def read_together(path, colour):
        inside.append(path)
        counts.append(len(inside))
        together.wait()
        photo = read_photo(path, colour)
        inside.remove(path)
        return photo

    monkeypatch.setattr(extraction, "read_photo", read_together)
    House(photos.parent).train()
    assert (len(counts), max(counts)) == (15, at_once)
