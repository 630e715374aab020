"""`kill -9` before each step that a command takes on the disk, at either end. The networks are on at both."""

import dataclasses
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import tomlkit

from edge_app.adapters.model_loader import open_model, open_networks, shipped_prior
from edge_app.formats.names import person_named
from edge_app.prior import PRIOR_PATH
from edge_app.service.camera_files import CameraFiles
from edge_app.service.problems import Problems
from edge_app.service.state_dir import StateDir
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.erasure import Erasure, Traces
from edge_app.storage.lesson_store import LessonStore
from eigendoor_trainer.synthetic.scenes import figure, walk_up
from support.cli import FAMILY, STRANGER, contents, run, saved, snapshot, spooled, visit, write_clip
from support.stand_in_networks import stand_in_networks
from support.teaching import door_at

EIGENDOOR = ["-m", "eigendoor_trainer"]
REVIEW = """
import sys, pathlib
from eigendoor_trainer.review.contents import Contents
from eigendoor_trainer.review.labelling import LabellingSession
contents = Contents(pathlib.Path(sys.argv[1]))
session = LabellingSession(contents)
for action, name in ("name", "Postman"), ("split", ""), ("stranger", ""):
    session.assign("visitor-1", list(contents.read().inbox["visitor-1"].visits), action, name)
    session.undo(session.next_undo(0)["id"])
"""
TEACH = """
import sys, pathlib, types
sys.path.append(sys.argv[3])
from support.teaching import Door
door = Door(pathlib.Path(sys.argv[1]))
door.name(types.SimpleNamespace(id=sys.argv[2]), "Pat") if sys.argv[2] else door.undo()
"""
FORGET = """
import sys, pathlib
from edge_app.storage.erasure import Erasure, Traces
Erasure(pathlib.Path(sys.argv[1]), Traces(frozenset(sys.argv[2:])), None).erase()
"""
INSTALL = """
import sys, pathlib
from edge_app.formats.networks import decode_networks
from edge_app.storage.network_installer import store_networks
store_networks(decode_networks(open(sys.argv[1], "rb")), pathlib.Path(sys.argv[2]))
"""
TESTS = Path(__file__).parents[1]


@pytest.fixture
def cuts(networks, tmp_path):
    """Runs a command on copies of `before`, once whole and then killed at each step. Yields after each run."""
    root, before = tmp_path / "run", tmp_path / "before"

    def once(arguments, cut, threaded=False):
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(before, root)
        root.with_suffix(".steps").write_text("")
        places = os.pathsep.join([str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])])
        environment = {"PYTHONPATH": places, "POWER_ROOT": str(root), "POWER_CUT": cut}
        result = subprocess.run(
            [sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True
        )
        assert "Traceback" not in result.stderr
        steps = [line.split("\t") for line in root.with_suffix(".steps").read_text().splitlines()]
        if threaded and cut and result.returncode == 0:  # this time its threads have shared a step, and so had fewer
            assert len(steps) < int(cut.split()[1])
        else:
            assert (result.returncode != 0) == bool(cut), (cut, result.stderr)
        return steps

    def runs(*arguments, threaded=False):
        steps = once(arguments, "")
        assert_flushed(steps)
        yield
        ends = [end for end, *_ in steps]
        for index, end in enumerate(ends):
            once(arguments, f"{end} {ends[: index + 1].count(end)}", threaded)
            yield
        print(f"{len(steps)} cuts")
        assert len(steps) >= 5

    networks(before / "state")
    runs.before, runs.root = before, root
    return runs


def assert_flushed(steps):
    """A new file is flushed before it gets its name, and its folder before the device deletes anything, or the end."""
    flushed, unflushed = set(), set()
    for end, what, path, *new in steps:
        if what == "fsync":
            flushed.add(path)
            unflushed.discard(path)
        elif what == "rename":
            assert ".eigendoor-part-" not in path or path in flushed
            unflushed.add(str(Path(new[0]).parent))
        elif what == "mkdir":
            unflushed.add(str(Path(path).parent))
        elif (end, what) == ("device", "remove") and path.endswith(".visit"):
            assert not unflushed
    assert not unflushed


def model_id(path):
    return open_model(path)[0].id


def test_syncing(cuts):
    anna = person_named("Anna").id
    visits = [visit(STRANGER, 1), visit(STRANGER, 2), visit(figure(21), 3), visit(FAMILY["Anna"], 4, anna)]
    spooled(cuts.before / "state", *visits, *(visit(STRANGER, seed) for seed in (5, 6)))
    store, photos = EntryStore(cuts.before / "state" / "spool"), cuts.root / "photos"
    crops = sorted(crop for key in store.ids() for crop in store.read(key).crops)
    for _ in cuts(*EIGENDOOR, "sync", cuts.root / "state", "--photos", photos):
        left = EntryStore(cuts.root / "state" / "spool")
        assert {*contents(photos), *(crop for key in left.ids() for crop in left.read(key).crops)} == set(crops)
        assert run("sync", cuts.root / "state", "--photos", photos).code == 0
        assert (contents(photos), left.ids(), list(photos.rglob(".eigendoor-part-*.jpg"))) == (crops, [], [])
        assert sorted(len(contents(folder)) for folder in photos.glob("_inbox/*/") if contents(folder)) == [2, 2, 8]


def taught(state, **visits):
    with door_at(state) as door:
        for name, entry in visits.items():
            door.name(*spooled(state, entry), name)


def test_naming(cuts):
    pat, state = visit(STRANGER, 1), cuts.root / "state"
    taught(cuts.before / "state", Kim=visit(figure(21), 2), Pta=pat)
    for _ in cuts("-c", TEACH, state, pat.id, TESTS):
        with door_at(state) as door:
            assert door.people in (["Kim", "Pta"], ["Kim", "Pat"])
            door.name(pat, "Pat")
            assert (door.people, len(list((state / "taught").iterdir()))) == (["Kim", "Pat"], 3)


def test_undoing(cuts):
    pat, state = visit(STRANGER, 1), cuts.root / "state"
    taught(cuts.before / "state", Kim=visit(figure(21), 2), Pat=pat)
    shutil.rmtree(cuts.before / "state" / "spool")
    for _ in cuts("-c", TEACH, state, "", TESTS):
        with door_at(state) as door:
            assert door.people in (["Kim", "Pat"], ["Kim"])
            door.name(pat, "Pat")
            assert (door.people, len(LessonStore(state).ids())) == (["Kim", "Pat"], 2)


def test_syncing_what_was_taught(cuts):
    pat, state, photos = visit(STRANGER, 1), cuts.root / "state", cuts.root / "photos"
    taught(cuts.before / "state", Pat=pat)
    for _ in cuts(*EIGENDOOR, "sync", state, "--photos", photos):
        assert [lesson.entry.crops for lesson in LessonStore(state).read_all()] == [pat.crops]
        assert run("sync", state, "--photos", photos).code == 0
        assert contents(photos) == contents(photos / "Pat") == sorted(pat.crops)
        assert [path.name for path in photos.glob("Pat/.*")] == [f".eigendoor-id-{person_named('Pat').id}"]


def test_letting_go_of_what_was_taught(cuts, tmp_path):
    pat, state = visit(STRANGER, 1), cuts.root / "state"
    taught(cuts.before / "state", Pat=pat)
    run("sync", cuts.before / "state", "--photos", tmp_path / "photos")
    run("train", tmp_path / "photos", "-o", tmp_path / "new.eigen")
    for _ in cuts(*EIGENDOOR, "deploy", tmp_path / "new.eigen", state):
        with door_at(state) as door:
            assert (door.people, door.calls(pat)) == (["Pat"], "Pat")
        run("deploy", tmp_path / "new.eigen", state)
        assert LessonStore(state).ids() == EntryStore(state / "spool").ids() == []


@pytest.mark.parametrize("back", [False, True], ids=["deploy", "rollback"])
def test_deploying(cuts, model_path, photos, tmp_path, back):
    shutil.rmtree(photos / "Ben")
    run("train", photos, "-o", tmp_path / "new.eigen")
    for model in (PRIOR_PATH, model_path):
        run("deploy", model, cuts.before / "state")
    state, (older, old, new) = cuts.root / "state", map(model_id, (PRIOR_PATH, model_path, tmp_path / "new.eigen"))
    for _ in cuts(*EIGENDOOR, "deploy", "--rollback" if back else tmp_path / "new.eigen", state):
        current = model_id(state / "model.eigen")
        assert current in (old, older if back else new)
        assert run("deploy", "--rollback", state).code == 0
        assert model_id(state / "model.eigen") == (older if current == old else old)
        assert list(state.glob(".*")) == []


def test_training(cuts, photos, model_path):
    assert open_model(model_path)[0].recipe.has_verifier
    shutil.copy(PRIOR_PATH, cuts.before / "home.eigen")
    for _ in cuts(*EIGENDOOR, "train", photos, "-o", cuts.root / "home.eigen"):
        assert model_id(cuts.root / "home.eigen") in (model_id(PRIOR_PATH), model_id(model_path))


def test_reviewing(cuts):
    for seed in range(3):
        saved(snapshot(STRANGER, seed=seed), cuts.before / "_inbox" / "visitor-1" / f"{seed}.jpg")
    for _ in cuts("-c", REVIEW, cuts.root):
        assert contents(cuts.root) == contents(cuts.before)


def test_forgetting(cuts, model_path):
    anna, state = person_named("Anna"), cuts.root / "state"
    for name in ("model.eigen", "previous.eigen"):
        shutil.copy(model_path, cuts.before / "state" / name)
    taught(cuts.before / "state", Anna=visit(FAMILY["Anna"], 1), Pat=(pat := visit(STRANGER, 2)))
    *_, kept = spooled(cuts.before / "state", visit(FAMILY["Anna"], 3), visit(figure(21), 4, camera="gate"))
    for _ in cuts("-c", FORGET, state, anna.id):
        with door_at(state) as door:
            assert door.people in (["Anna", "Ben", "Zoë", "Pat"], ["Ben", "Zoë", "Pat"])
        Erasure(state, Traces(frozenset([anna.id])), None).erase()
        assert [anna in open_model(path)[0].people for path in state.glob("[!.]*.eigen")] == [False, False]
        assert [lesson.person.name for lesson in LessonStore(state).read_all()] == ["Pat"]
        assert set(EntryStore(state / "spool").ids()) == {pat.id, kept.id}


def test_installing_networks(cuts):
    state = cuts.root / "state"
    new = dataclasses.replace(stand_in_networks(), liveness=b"new")
    (cuts.before / "new").write_bytes(new.encode())
    for _ in cuts("-c", INSTALL, cuts.root / "new", state / "networks"):
        assert open_networks(state / "networks").liveness in (stand_in_networks().liveness, b"new")


def test_spooling_at_a_door_that_has_just_gained_a_second_camera(cuts, tmp_path):
    """Without a broker the privacy switch does not count, but it must be kept for both."""
    clips = {
        "door": write_clip(tmp_path / "a.mp4", [walk_up(STRANGER, 0, 5, x=130), walk_up(FAMILY["Ben"], 0.5, 5)], 3),
        "gate": write_clip(tmp_path / "b.mp4", [walk_up(figure(21), 0, 5)], 2),
    }
    cameras = [{"id": name, "source": str(clip)} for name, clip in clips.items()]
    (cuts.before / "door.toml").write_text(tomlkit.dumps({"state_dir": "state", "camera": cameras}))
    earlier = spooled(cuts.before / "state", visit(STRANGER, 1, time=-3600))[0]
    (cuts.before / "state" / "switched-off").touch()
    store, seen = EntryStore(cuts.root / "state" / "spool"), set()
    for _ in cuts("-m", "eigendoor_bench.harness.fast_daemon", "--config", cuts.root / "door.toml", threaded=True):
        entries = [store.read(key) for key in store.ids()]
        assert earlier.id in [entry.id for entry in entries]
        seen |= {(entry.camera, entry.space_id) for entry in entries if entry.id != earlier.id}
        with closing(StateDir(cuts.root / "state", Problems())) as folder:
            (files := CameraFiles(folder)).use_for(list(clips))
            assert [files.read("switched-off", name) for name in clips] == ["", ""]
    assert seen == {(name, shipped_prior(stand_in_networks()).space_id) for name in clips}
