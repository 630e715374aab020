"""`forget` reaches all that holds a person, or changes nothing."""

import errno
import io
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from edge_app.adapters.model_loader import open_model
from edge_app.core.matching.matcher import IMPOSTOR
from edge_app.errors import Fault
from edge_app.storage.erasure import Erasure, Traces
from eigendoor_bench.harness.processes import until
from eigendoor_trainer.commands import train
from eigendoor_trainer.commands.demo import write_portraits
from eigendoor_trainer.commands.forget import forget
from eigendoor_trainer.photos import locks
from eigendoor_trainer.review import retraining
from eigendoor_trainer.review.doors import Doors
from eigendoor_trainer.training.forgetting import Wish
from support.cli import FAMILY, STRANGER, contents, identify, run, saved, snapshot, spooled, visit
from support.house import ANNA, ANNA_ID, BEN, BEN_ID, COURIER, House, ids_in, succeeded


def inbox(photos):
    return {folder.name: len(list(folder.iterdir())) for folder in photos.glob("_inbox/*")}


def assert_forgotten(result, house):
    assert (result.code, "is forgotten" in result.out) == (0, True), result.err
    assert (house.names_given_to(ANNA), house.names_given_to(BEN)) == (set(), {"Ben"})


def test_forget_says_what_it_will_delete_and_then_leaves_no_trace(
    ssh, state, photos, start, stream, broker, listener, monkeypatch
):
    model = photos.with_name("home.eigen")
    saved(snapshot(ANNA, seed=1), photos / "Anna" / "more.jpg")
    run("train", photos, "-o", model)
    run("deploy", model, ssh)
    spooled(state, visit(ANNA, 1), visit(ANNA, 2, ANNA_ID), visit(STRANGER, 3))
    run("sync", ssh, "--photos", photos)
    *_, courier = spooled(state, visit(ANNA, 4), visit(ANNA, 5, ANNA_ID), visit(COURIER, 6))
    start(stream.url, broker.port, spool={"max_days": 3650})
    until(lambda: listener.latest(f"person/{ANNA_ID}"))
    before = contents(photos)
    monkeypatch.setattr(sys, "stdin", io.StringIO(""))
    result = run("forget", "anna")
    assert (result.code, contents(photos)) == (2, before)
    for words in ("Anna, with 6 files", "2 crops in", str(model), "2 models and 2 visits on door:"):
        assert words in result.out
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    assert run("forget", "Anna").code == 0
    assert not (photos / "Anna").exists() and list(inbox(photos).values()) == [2]
    assert [path.stem for path in state.glob("spool/*")] == [courier.id]
    probe = saved(snapshot(ANNA, FAMILY["Ben"], FAMILY["Zoë"]), photos.with_name("probe.jpg"))
    for path in (model, state / "model.eigen", state / "previous.eigen"):
        assert identify(path, probe) == [["unrecognised", "Ben", "Zoë"]]
    until(lambda: "anna" not in str(broker.retained()).lower())
    assert run("forget", "Anna", "--yes").refused("nobody of that name")


def test_forget_deletes_nothing_if_a_device_is_out_of_reach_and_never_follows_a_link(photos, tmp_path):
    (photos / "Ben").rename(tmp_path / "library")
    (photos / "Ben").symlink_to(tmp_path / "library")
    assert run("forget", "Bem", "--photos", photos, "--yes").refused("did you mean Ben?")
    assert run("forget", "Ben", "--photos", photos, "--target", tmp_path / "gone", "--yes").refused(
        "Nothing was deleted"
    )
    assert run("forget", "Ben", "--photos", photos, "--laptop-only", "--yes").code == 0
    assert not (photos / "Ben").is_symlink() and len(contents(tmp_path / "library")) == 5


@pytest.mark.parametrize("module", [train, retraining], ids=["from the shell", "from the page"])
def test_it_waits_for_a_training_that_is_running_and_then_takes_her_out_of_its_model(house, monkeypatch, module):
    has_read, is_waited_for, save = threading.Event(), threading.Event(), module.save_model
    written = house.root / "new.eigen" if module is train else house.door / "model.eigen"
    saved(snapshot(BEN), house.photos / "Ben" / "new.jpg")

    def slowly(*arguments):
        has_read.set()
        assert is_waited_for.wait(120)
        save(*arguments)

    monkeypatch.setattr(module, "save_model", slowly)
    monkeypatch.setattr(locks, "warn", lambda _: is_waited_for.set())
    with ThreadPoolExecutor() as pool:
        if module is train:
            training = pool.submit(train.train, house.photos, written, house.model, "builtin", None)
        else:
            doors = Doors(house.photos, None, None, None)
            training = pool.submit(retraining.Retraining(doors, retraining.Order(), lambda *_: None).run)
        assert has_read.wait(120)
        forget(Wish("Anna"), house.photos, yes=True)
        training.result()
    assert (set(ids_in(written)), house.names_given_to(ANNA)) == ({"Ben", "Zoë"}, set())


@pytest.mark.parametrize("network", ["builtin", "installed"])
def test_it_finds_her_under_an_earlier_name_and_id_so_that_no_rollback_brings_her_back(
    house, install_networks, network
):
    """As release 0.1.0 left it: a renamed folder got a new id."""
    if network == "installed":
        install_networks()
    (house.photos / "Anna").rename(house.photos / "Mum")
    for path in (*house.photos.glob("Mum/.*"), house.model):
        path.unlink()
    house.train()
    house.deploy()
    assert ids_in(house.model)["Mum"] != ids_in(house.door / "previous.eigen")["Anna"]
    *_, courier = spooled(
        house.door, visit(ANNA, 1, ANNA_ID), visit(ANNA, 2), visit(ANNA, 3, BEN_ID), visit(COURIER, 4)
    )
    result = house.forget("Mum")
    assert_forgotten(result, house)
    assert "known there as Anna" in result.out
    assert [path.stem for path in house.door.glob("spool/*")] == [courier.id]


def test_an_old_name_is_not_taken_for_the_new_one(house):
    (house.photos / "Anna").rename(house.photos / "Beth")
    before = house.files()
    assert house.forget("Anna").refused("now called Beth") and house.files() == before


def test_it_says_how_to_forget_a_visitor_who_has_no_name(house):
    house.sync(visit(COURIER, 1))
    assert house.forget("visitor-1").refused("visitor-1 has no name yet", "eigendoor review")
    (house.photos / "_inbox" / "visitor-1").rename(house.photos / "Neighbour")
    spooled(house.door, visit(COURIER, 2))
    assert house.forget("Neighbour").code == 0 and not list(house.door.rglob("*.visit"))


@pytest.mark.parametrize("what", ["everything", "the photos", "the model"])
def test_it_follows_what_has_been_moved(house, tmp_path, what):
    (house.root / "disk").mkdir()
    if what == "everything":
        house = House(house.root.rename(tmp_path / "moved"))
    elif what == "the photos":
        house.photos = house.photos.rename(house.root / "disk" / "faces")
    else:
        house.model.rename(house.root / "family.eigen")
    assert_forgotten(house.forget("Anna"), house)


def test_a_model_that_cannot_be_found_stops_it_until_its_place_is_given_or_it_is_retired(house):
    (house.root / "disk").mkdir()
    moved = house.model.rename(house.root / "disk" / "family.eigen")
    before = house.files()
    assert house.forget("Anna").refused("Nothing was deleted", house.model, "--model", "eigendoor retire")
    assert house.files() == before
    assert_forgotten(house.forget("Anna", "--model", moved), house)
    moved.unlink()
    assert house.forget("Ben").refused(moved)
    succeeded("retire", moved, "--photos", house.photos)
    assert house.forget("Ben").code == 0


@pytest.mark.parametrize("leaves_its_mount_point", [False, True])
def test_a_door_that_is_not_mounted_stops_it_unless_doors_are_left_out(house, leaves_its_mount_point):
    away = house.door.rename(house.root / "away")
    if leaves_its_mount_point:
        house.door.mkdir()
    before, result = house.files(), house.forget("Anna")
    assert result.code and f"Nothing was deleted. {house.door}" in result.err and house.files() == before
    out = house.forget("Anna", "--laptop-only").out
    assert f"It leaves:\n  the door {house.door}" in out and "but for what is left" in out
    away.rename(house.door)
    assert_forgotten(house.forget(out.split("eigendoor forget ")[1].split()[0]), house)


def test_so_does_a_disk_that_is_not_mounted_at_the_other_end_of_ssh(house, ssh, state):
    house.deploy(ssh)
    state.rename(state.with_name("away"))
    state.mkdir()
    before, result = house.files(), house.forget("Anna")
    assert (result.code, f"{ssh}: this state folder is missing or empty" in result.err) == (1, True)
    assert house.files() == before


def test_a_door_refuses_an_older_copy_unless_that_is_meant_and_keeps_only_a_hash(house, tmp_path):
    copy = shutil.copy(house.model, tmp_path / "old.eigen")
    house.forget("Anna")
    assert run("deploy", copy, house.door).refused("bring back Anna", "--bring-back")
    assert house.names_given_to(ANNA) == set()
    assert not any(ANNA_ID.encode() in path.read_bytes() for path in house.door.iterdir() if path.is_file())
    succeeded("deploy", copy, house.door, "--bring-back")
    assert "Anna" in ids_in(house.door / "model.eigen")
    succeeded("deploy", copy, house.door)


def test_her_visits_go_wherever_they_were_filed_with_what_a_model_learned_from_them(house):
    places = {"_strangers": (ANNA, 1), "Ben": (ANNA, 2), "_not_faces": (ANNA, 3), "Ben/": (BEN, 4)}
    crops = {}
    for place, (person, seed) in (places | {"_strangers/": (COURIER, 5)}).items():
        entry, crops[place] = visit(person, seed, crops=3), []
        for number, crop in enumerate(entry.crops, 1):
            path = house.photos / place / f"undated_door_{entry.id}-{number}.jpg"
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(crop)
            crops[place].append(path)
    party = saved(snapshot(BEN, ANNA, seed=3), house.photos / "Ben" / "party.jpg")
    house.train()
    house.deploy()
    her = open_model(house.model)[0].classes.vectors[0]

    def likest(path):
        classes = open_model(path)[0].classes
        return (classes.vectors[classes.owners == IMPOSTOR] @ her).max(initial=0)

    before, result = likest(house.model), house.forget("Anna")
    assert_forgotten(result, house)
    assert [place for place, own in crops.items() if any(map(Path.exists, own))] == ["Ben/", "_strangers/"]
    assert max(map(likest, house.root.rglob("*.eigen"))) < before / 2
    assert party.exists() and f"It leaves:\n  {party}" in result.out


def test_a_second_folder_with_her_face_is_deleted_or_kept_only_as_the_user_says(house):
    write_portraits(ANNA, house.photos / "Mum", 5, seed=1)
    write_portraits(ANNA, house.photos / "Twin", 5, seed=2)
    house.train()
    before = house.files()
    assert house.forget("Anna").refused("Mum and Twin look like Anna", "--also", "--keep") and house.files() == before
    assert "the folder of Twin, as you asked" in house.forget("Anna", "--also", "Mum", "--keep", "Twin").out
    assert sorted(path.name for path in house.photos.glob("[!.]*")) == ["Ben", "Twin", "Zoë"]
    assert (set(ids_in(house.model)), len(contents(house.photos / "Twin"))) == ({"Ben", "Twin", "Zoë"}, 5)


def test_someone_whose_folder_was_deleted_by_hand_is_found_by_the_models(house):
    house.sync(visit(ANNA, 1), visit(COURIER, 2))
    shutil.rmtree(house.photos / "Anna")
    assert_forgotten(house.forget("anna"), house)
    assert list(inbox(house.photos).values()) == [2]


def test_what_a_killed_training_left_beside_the_model_goes_too(house):
    shutil.copy(house.model, house.root / ".eigendoor-part-x.eigen")
    assert_forgotten(house.forget("Anna"), house)


def test_it_counts_the_files_that_it_will_really_delete(house, tmp_path):
    for name in ("1.MOV", "1.AAE", ".DS_Store"):
        (house.photos / "Anna" / name).touch()
    write_portraits(ANNA, tmp_path / "library", 4, seed=1)
    (house.photos / "Anna" / "linked").symlink_to(tmp_path / "library")
    out = house.forget("Anna").out
    assert "Anna, with 8 files" in out and f"what the link {house.photos / 'Anna' / 'linked'} leads to" in out
    assert len(contents(tmp_path / "library")) == 4


def test_a_full_disk_or_a_read_only_folder_is_named_and_nothing_changes(house, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = house.files()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        result = house.forget("Anna")
    assert (result.code, f"{house.model}: the disk is full" in result.err, "Errno" in result.err) == (1, True, False)
    (house.photos / "Anna").chmod(0o500)
    assert house.forget("Anna").refused("Nothing was deleted", "read-only")
    nearly_full = shutil.disk_usage(house.door)._replace(free=4096)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    with pytest.raises(Fault, match="its disk is full; free"):
        Erasure(house.door, Traces(frozenset([ANNA_ID])), None)
    assert house.files() == before
