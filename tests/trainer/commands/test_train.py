"""`eigendoor train` on folders as people really keep them."""

import os
import re
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edge_app.adapters.model_loader import open_model
from edge_app.formats.names import person_named
from eigendoor_trainer.commands.demo import write_portraits
from eigendoor_trainer.photos import extraction
from support.cli import FAMILY, STRANGER, identify, run, saved, snapshot

ANNA, BEN = FAMILY["Anna"], FAMILY["Ben"]


def train(photos, *options):
    result = run("train", photos, "-o", photos.with_name("new.eigen"), *options)
    assert result.code == 0, result.err
    return result.out


def counts(out, name):
    """Photos used and skipped."""
    return tuple(map(int, re.search(rf"^{re.escape(name)} +(\d+) +(\d+)", out, re.M).groups()))


def who(photos, *people):
    (faces,) = identify(photos.with_name("new.eigen"), saved(snapshot(*people), photos.with_name("probe.jpg")))
    return faces


def test_the_same_photos_give_the_same_private_file(photos, model_path):
    train(photos)
    assert photos.with_name("new.eigen").read_bytes() == model_path.read_bytes()
    assert model_path.stat().st_mode & 0o777 == 0o600


def test_clutter_is_ignored_and_bad_photos_are_reported(photos):
    for name in ("Thumbs.db", ".DS_Store", "._1.jpg", "1.AAE", "1.jpg.json", "desktop.ini"):
        (photos / "Anna" / name).write_bytes(b"junk")
    (photos / "Anna" / "cut.jpg").write_bytes((photos / "Anna" / "1.jpg").read_bytes()[:3000])
    (photos / "Anna" / "notes.txt").write_text("hello")
    (photos / "Anna" / "gone.jpg").symlink_to("nowhere")
    (photos / "Anna" / "loop").symlink_to("..")
    shutil.copy(photos / "Anna" / "1.jpg", photos / "Anna" / "copy.jpg")
    saved(Image.new("RGB", (200, 200), "green"), photos / "Anna" / "lawn.png")
    saved(snapshot(ANNA).resize((64, 80)), photos / "Anna" / "tiny.png")
    saved(snapshot(ANNA, seed=5), photos / "Anna" / "2026" / "Sommer" / "IMG.JPG")
    saved(snapshot(STRANGER), photos / "_inbox" / "visitor-1" / "a.jpg")
    saved(snapshot(BEN), photos / "loose.jpg")
    out = train(photos)
    assert counts(out, "Anna") == (6, 6)
    for line in ("cut.jpg: skipped, damaged", "notes.txt: skipped, not a photo", "gone.jpg: skipped, No such file"):
        assert line in out
    for line in ("lawn.png: skipped, no face", "tiny.png: skipped, the face is too small", "duplicate of 1.jpg"):
        assert line in out
    assert "loose.jpg: skipped, not in a person's folder" in out
    assert "3 people" in out


@pytest.mark.parametrize("name", ["李明", "Zoë O'Neil #1", "[red]{{ x }}:smile:", "محمد"])
def test_a_name_comes_back_as_it_was_typed(photos, name):
    (photos / "Anna").rename(photos / unicodedata.normalize("NFD", name))
    assert name in train(photos)
    assert who(photos, ANNA) == [name]


@given(st.text(st.characters(categories=["L", "N", "M", "P", "S"], exclude_characters="/."), min_size=1, max_size=80))
def test_a_person_id_is_safe_in_a_topic_and_the_same_on_every_system(name):
    person = person_named(name)
    assert re.fullmatch("[a-z0-9-]{1,64}", person.id)
    assert person_named(unicodedata.normalize("NFD", name) + " ") == person


def test_a_group_photo_enrols_the_right_face(photos):
    saved(snapshot(STRANGER, ANNA, BEN), photos / "Anna" / "party.jpg")
    saved(snapshot(STRANGER, BEN, seed=1), photos / "Anna" / "without.jpg")
    out = train(photos)
    assert "party.jpg: used the likeliest of 3 faces" in out
    assert "without.jpg: skipped, none of its 2 faces" in out
    assert who(photos, STRANGER, ANNA, BEN) == ["unrecognised", "Anna", "Ben"]


def test_a_couple_in_every_photo_is_resolved_by_the_other_folder_or_left_out(photos):
    shutil.rmtree(photos / "Anna")
    for seed in range(4):
        saved(snapshot(*[ANNA, BEN][:: (-1) ** seed], seed=seed), photos / "Anna" / f"{seed}.jpg")
    train(photos)
    assert who(photos, ANNA, BEN) == ["Anna", "Ben"]
    shutil.rmtree(photos / "Ben")
    assert "Anna is left out" in train(photos)
    assert who(photos, ANNA, BEN) == ["unrecognised", "unrecognised"]


def test_misfiled_photos_are_skipped_and_enrol_nobody(photos):
    saved(snapshot(BEN, seed=1), photos / "Anna" / "ben.jpg")
    for seed in (1, 2):
        saved(snapshot(STRANGER, seed=seed), photos / "Anna" / f"who{seed}.jpg")
    out = train(photos)
    assert "ben.jpg: skipped, looks like Ben" in out
    assert "who1.jpg: skipped, unlike the other photos" in out
    assert who(photos, STRANGER, ANNA, BEN) == ["unrecognised", "Anna", "Ben"]


def test_one_person_under_two_names_is_pointed_out_and_never_guessed(photos):
    write_portraits(ANNA, photos / "Mum", 5, seed=1)
    assert "Anna and Mum seem to be one person" in train(photos)
    assert who(photos, ANNA) == ["unclear"]


def test_a_lookalike_filed_as_a_stranger_is_no_longer_named(photos, tmp_path):
    double = 0.7 * ANNA + 0.3 * STRANGER
    train(photos)
    assert who(photos, double) == ["Anna"]
    write_portraits(double, tmp_path / "others", 2)
    assert "looks like Anna and is now refused" in train(photos, "--strangers", tmp_path / "others")
    assert who(photos, double, ANNA) == ["unrecognised", "Anna"]
    by_option = photos.with_name("new.eigen").read_bytes()
    shutil.move(tmp_path / "others", photos / "_strangers")
    train(photos)
    assert photos.with_name("new.eigen").read_bytes() == by_option


def test_one_photo_is_enough(tmp_path):
    write_portraits(ANNA, tmp_path / "photos" / "Anna", 1)
    train(tmp_path / "photos")
    assert who(tmp_path / "photos", ANNA, BEN, STRANGER) == ["Anna", "unrecognised", "unrecognised"]
    assert np.unique(open_model(tmp_path / "new.eigen")[0].classes.owners).tolist() == [0]


def test_it_says_who_has_too_few_photos(photos):
    assert "Too few" not in train(photos)
    write_portraits(STRANGER, photos / "Gran", 2)
    (photos / "Ben" / "1.jpg").unlink()
    assert "Too few photos: Ben has 4 and Gran has 2. Give each 5" in train(photos)


def test_a_hopeless_gallery_is_one_line_and_the_old_model_stays(tmp_path):
    old, folder = tmp_path / "home.eigen", tmp_path / "photos"
    old.write_bytes(b"the old model")
    assert run("train", folder, "-o", old).refused(folder, "No such file")
    folder.mkdir()
    assert run("train", folder, "-o", old).refused(folder, "no photos")
    saved(snapshot(ANNA), folder / "a.jpg")
    assert run("train", folder, "-o", old).refused(folder, "not in sub-folders")
    saved(Image.new("L", (99, 99)), folder / "Anna" / "black.png")
    assert run("train", folder, "-o", old).refused("black.png", "no face found")
    assert run("train", folder, "-o", tmp_path / "no" / "a.eigen").refused("does not exist")
    assert run("train", folder).refused("-o")
    assert old.read_bytes() == b"the old model"


def test_live_photo_videos_are_ignored_and_a_lone_video_is_not(photos, model_path):
    for name in ("1.MOV", "2.mp4", "party.mov"):
        (photos / "Anna" / name).write_bytes(b"video")
    assert counts(train(photos), "Anna") == (5, 1)
    assert photos.with_name("new.eigen").read_bytes() == model_path.read_bytes()


def test_names_that_differ_only_in_case_are_ambiguous_and_a_trailing_space_is_not(photos):
    saved(snapshot(ANNA), photos / "Anna " / "a.jpg")
    assert counts(train(photos), "Anna") == (6, 0)
    (photos / "Anna ").rename(photos / "anna")
    assert run("train", photos, "-o", photos.with_name("new.eigen")).refused("Anna and anna differ only in case")


def test_an_unchanged_photo_is_read_once_wherever_it_moves(photos, monkeypatch):
    train(photos)
    first, read = photos.with_name("new.eigen").read_bytes(), []
    monkeypatch.setattr(
        extraction,
        "read_photo",
        lambda path, colour, real=extraction.read_photo: read.append(path.name) or real(path, colour),
    )
    train(photos)
    assert (read, photos.with_name("new.eigen").read_bytes()) == ([], first)
    (photos / "Anna").rename(photos / "Mum")
    saved(snapshot(BEN, seed=7), photos / "Ben" / "1.jpg")
    train(photos)
    assert read == ["1.jpg"]


def test_a_damaged_cache_changes_nothing(photos, model_path):
    train(photos)
    (cache,) = Path(os.environ["XDG_CACHE_HOME"]).glob("eigendoor/*")
    assert cache.stat().st_mode & 0o777 == 0o600
    for damage in (lambda content: content[:20_000] + bytes(len(content) - 20_000), lambda _: b"junk" * 99):
        cache.write_bytes(damage(cache.read_bytes()))
        train(photos)
        assert photos.with_name("new.eigen").read_bytes() == model_path.read_bytes()
