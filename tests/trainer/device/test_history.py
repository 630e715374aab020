"""What a photo folder knows of its models and doors."""

import json
import shutil

from eigendoor_trainer.device.history import PLACES_FILE, history_of
from support.cli import run
from support.house import succeeded


def known(photos):
    history = history_of(photos)
    return [model.path for model in history.models], [door.target for door in history.doors]


def test_the_last_releases_notes_open_whole_and_then_move_with_the_folder(house, tmp_path):
    (house.photos / PLACES_FILE).unlink()
    stored = {"models": [str(house.model)], "targets": ["pi@door.local", "/mnt/porch"], "strangers": "/others"}
    (tmp_path / "user" / "eigendoor" / "places.json").write_text(json.dumps({str(house.photos): stored}))
    assert known(house.photos) == (stored["models"], stored["targets"])
    (tmp_path / "disk").mkdir()
    photos = house.photos.rename(tmp_path / "disk" / "photos")
    assert history_of(photos).main_model.strangers == "/others"
    succeeded("retire", "/mnt/porch", "--photos", photos)
    shutil.rmtree(tmp_path / "user")
    assert known(photos.rename(tmp_path / "faces")) == (stored["models"], ["pi@door.local"])


def test_a_door_that_the_last_release_noted_under_two_spellings_is_one(house, tmp_path):
    (house.photos / PLACES_FILE).unlink()
    stored = {"models": [], "targets": [str(house.door), f"{house.photos}/../front"], "strangers": ""}
    (tmp_path / "user" / "eigendoor" / "places.json").write_text(json.dumps({str(house.photos): stored}))
    assert known(house.photos) == ([], [str(house.door)])


def test_a_door_is_noted_even_if_the_model_and_the_folder_have_both_moved(house, tmp_path):
    photos, model = house.photos.rename(tmp_path / "faces"), house.model.rename(tmp_path / "family.eigen")
    succeeded("deploy", model, tmp_path / "back")
    assert known(photos) == ([str(model)], [str(house.door), str(tmp_path / "back")])


def test_a_copy_of_the_folder_leaves_the_doors_to_the_original_while_that_is_there(house, tmp_path):
    copy = shutil.copytree(house.photos, tmp_path / "trial" / "photos")
    before, out = house.files(), succeeded("forget", "Ben", "--photos", copy, "--yes").out
    assert house.files() == before and f"the photo folder {house.photos}, and its models and doors" in out
    assert known(copy) == ([], [])
    shutil.rmtree(house.photos)
    assert known(copy) == ([str(house.model)], [str(house.door)])


def test_a_read_only_folder_is_trained_untouched_and_still_remembered(house, tmp_path):
    photos = shutil.copytree(house.photos, tmp_path / "disc", ignore=shutil.ignore_patterns(".*"))
    for folder in (photos, *photos.iterdir()):
        folder.chmod(0o500)
    succeeded("train", photos, "-o", tmp_path / "a.eigen")
    succeeded("deploy", tmp_path / "a.eigen", tmp_path / "back")
    assert (list(photos.rglob(".*")), known(photos)) == ([], ([str(tmp_path / "a.eigen")], [str(tmp_path / "back")]))


def test_the_last_folder_is_not_swapped_for_another_when_it_is_missing(house, tmp_path, monkeypatch):
    succeeded("train", shutil.copytree(house.photos, tmp_path / "other"), "-o", tmp_path / "other.eigen")
    shutil.rmtree(tmp_path / "other")
    monkeypatch.chdir(tmp_path)
    assert run("forget", "Ben", "--yes").refused("no such folder", "--photos")
    assert run("retire", "shed", "--photos", house.photos).refused("not a door or model", house.door)
