"""`sync`, with a real sshd where the way there matters."""

import dataclasses
import re

import pytest

from edge_app.formats.envelope import Envelope
from edge_app.formats.names import person_named
from eigendoor_trainer.device.client import _command
from eigendoor_trainer.device.history import history_of
from eigendoor_trainer.photos import gallery
from eigendoor_trainer.synthetic.scenes import figure
from support.cli import FAMILY, STRANGER, contents, run, saved, snapshot, spooled, visit

ANNA, COURIER = FAMILY["Anna"], figure(21)
ANNA_ID = person_named("Anna").id


def inbox(photos):
    return {folder.name: len(list(folder.iterdir())) for folder in photos.glob("_inbox/*")}


def test_repeat_visitors_share_a_folder_across_syncs_and_devices(ssh, state, tmp_path):
    photos, porch = tmp_path / "new" / "photos", tmp_path / "porch"
    first = spooled(state, visit(STRANGER, 1), visit(STRANGER, 2), visit(ANNA, 3, ANNA_ID))
    assert "2 unknown visits and 1 named visit" in run("sync", ssh, "--photos", photos).out
    later = spooled(porch, visit(COURIER, 4, camera="../Tür"), visit(STRANGER, 5, time=-5 * 3600))
    assert run("sync", porch, "--photos", photos).code == 0
    assert inbox(photos) == {"visitor-1": 6, "visitor-2": 2, f"seen-{ANNA_ID}": 2}
    assert contents(photos) == sorted(crop for entry in first + later for crop in entry.crops)
    assert list(tmp_path.glob("*/spool/*")) == []
    assert [path for path in photos.rglob("*") if path.stat().st_mode & 0o077] == []


def test_a_visit_sent_twice_is_kept_once_even_after_it_was_filed(state, photos):
    (entry,) = spooled(state, visit(STRANGER, 1))
    run("sync", state, "--photos", photos)
    (photos / "_inbox" / "visitor-1").rename(photos / "Postman")
    spooled(state, entry, visit(COURIER, 2))
    run("sync", state, "--photos", photos)
    assert inbox(photos) == {"visitor-2": 2}


def test_damage_on_the_device_is_counted_and_a_crop_without_a_face_still_lands(state, photos):
    damaged, _ = spooled(state, visit(STRANGER, 1), dataclasses.replace(visit(STRANGER, 2), crops=[b"junk"]))
    (state / "spool" / f"{damaged.id}.visit").write_bytes(b"junk")
    result = run("sync", state, "--photos", photos)
    assert (result.code, inbox(photos)) == (0, {"visitor-1": 1})
    assert "1 visit on the device could not be read" in result.err


@pytest.mark.parametrize("change", [{"id": "../../../../evil"}, {"person_id": "../../evil"}])
def test_nothing_that_a_device_sends_is_written_outside_the_folder(tmp_path, monkeypatch, change):
    entry = dataclasses.replace(visit(STRANGER, 1), **change)
    answers = [Envelope({}), Envelope({"ids": ["0" * 16]}), Envelope({"damaged": 0}, [entry.encode()])]
    (tmp_path / "answers").write_bytes(b"".join(answer.encode() for answer in answers))
    monkeypatch.setattr("eigendoor_trainer.device.client._command", lambda _: ["cat", tmp_path / "answers"])
    assert run("sync", "door", "--photos", tmp_path / "a" / "b" / "photos").refused("door", "refused")
    assert list(tmp_path.rglob("*evil*")) == []


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("door", ["door", "eigendoord exchange"]),
        ("pi@[::1]", ["pi@::1", "eigendoord exchange"]),
        ("ssh://pi@door.local:2222", ["ssh://pi@door.local:2222", "eigendoord exchange"]),
        ("door:/a b/$(reboot)", ["door", "eigendoord exchange '--state-dir=/a b/$(reboot)'"]),
    ],
)
def test_a_target_stays_text_on_both_command_lines(target, expected):
    assert _command(target)[-3:] == ["--", *expected]


def test_a_photo_folder_that_has_gone_is_not_begun_again_in_silence(state, tmp_path):
    state.mkdir(exist_ok=True)
    assert "has gone" not in run("sync", state, "--photos", tmp_path / "pictures").err
    (tmp_path / "pictures").rename(tmp_path / "family")
    assert "has gone" in run("sync", state, "--photos", tmp_path / "pictures").err


def test_a_wrong_target_is_one_line(ssh, tmp_path):
    for target, words in ((f"{ssh}/gone", "no such state folder"), ("door:22", "ssh://"), ("./gone", "no such state")):
        assert run("sync", target, "--photos", tmp_path / "photos").refused(words)
    assert run("sync", "--photos", tmp_path / "photos", "--", "-oProxyCommand=x").refused("not a device")
    (tmp_path / "ssh" / "known").write_text("")
    result = run("sync", ssh, "--photos", tmp_path / "photos")
    assert (result.code, result.err.count("\n")) == (1, 1) and "Host key verification failed" in result.err
    assert not (tmp_path / "photos").exists()


@pytest.mark.parametrize("target", ["pi@door.local", "door"])
def test_only_a_bare_word_that_is_not_found_is_taken_for_a_mistyped_folder(tmp_path, monkeypatch, target):
    (tmp_path / "ssh").write_text("#!/bin/sh\necho 'ssh: Could not resolve hostname x: Name not known' >&2; exit 255")
    (tmp_path / "ssh").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    result = run("sync", target, "--photos", tmp_path / "photos")
    assert (result.code, "check that it is on" in result.err, "./" in result.err) == (1, True, target == "door")


def test_a_spool_of_more_crops_than_a_folder_may_have_photos_is_synced_named_trained_and_forgotten(house, monkeypatch):
    monkeypatch.setattr(gallery, "MAX_PHOTOS", 6)
    monkeypatch.setattr(gallery, "MAX_TRAINED_CROPS", 8)
    assert "visitor-1: 5 visits" in house.sync(*(visit(STRANGER, seed) for seed in range(1, 6))).out
    (house.photos / "_inbox" / "visitor-1").rename(house.photos / "Postman")
    assert re.search(r"Postman +8 +0", house.train().out)
    assert "Postman, with 10 files" in house.forget("Postman").out
    for seed in range(2):
        saved(snapshot(ANNA, seed=seed), house.photos / "Anna" / f"more{seed}.jpg")
    assert run("train", house.photos, "-o", house.model).refused("more than 6 files")


def test_a_folder_one_level_too_high_gets_no_inbox(house):
    house.sync(visit(STRANGER, 1))
    assert run("sync", house.door, "--photos", house.root).refused(house.photos, "several people's folders")
    assert not (house.root / "_inbox").exists()


@pytest.mark.parametrize("inner", ["Anna", "_inbox", "_strangers"])
def test_nor_does_one_that_is_a_level_too_low(house, inner):
    house.sync(visit(STRANGER, 1))
    (house.photos / "_strangers").mkdir()
    spooled(house.door, visit(STRANGER, 2))
    before = house.files()
    for command in (["sync", house.door], ["review", "--no-browser"]):
        assert run(*command, "--photos", house.photos / inner).refused(f"inside the photo folder {house.photos}")
    assert house.files() == before


def test_the_right_folder_still_works_after_the_one_above_it_was_tried(state, tmp_path):
    for name in ("Anna", "Ben"):
        for seed in range(3):
            saved(snapshot(FAMILY[name], seed=seed), tmp_path / "all" / "photos" / name / f"{seed}.jpg")
    assert run("train", tmp_path / "all", "-o", tmp_path / "a.eigen").refused("several people's")
    assert run("sync", state, "--photos", tmp_path / "all" / "photos").code == 0


def test_another_folder_is_not_taken_for_a_door_and_a_door_is_listed_once_however_it_is_spelt(house, monkeypatch):
    monkeypatch.chdir(house.photos)
    for folder in (house.root, house.photos):
        assert run("sync", folder, "--photos", ".").refused("not a state folder")
    assert run("sync", "../front/", "--photos", ".").code == 0
    assert [door.target for door in history_of(house.photos).doors] == [str(house.door)]
