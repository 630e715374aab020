"""Unsupervised mode, in the real daemon on the video's own time."""

import sys

import pytest

from edge_app.storage.entry_store import EntryStore
from eigendoor_trainer.drawing.video_writer import writing_video
from eigendoor_trainer.synthetic.scenes import FPS, doorway, figure, walk_up
from support.cli import FAMILY, STRANGER, run, visit

FAST_DAEMON = [sys.executable, "-m", "eigendoor_bench.harness.fast_daemon"]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, people = (
        tmp_path_factory.mktemp("clips"),
        {"postman": STRANGER, "courier": figure(21), "anna": FAMILY["Anna"]},
    )
    for name, person in people.items():
        with writing_video(folder / f"{name}.mp4", FPS) as video:
            for picture in doorway([walk_up(person, 0, 5)], 3):
                video.write(picture)
    return folder


@pytest.fixture
def come(start, clips):
    def visits(*names, unsupervised=True):
        announced = []
        for name in names:
            daemon = start(clips / f"{name}.mp4", command=FAST_DAEMON, spool={"unsupervised": unsupervised})
            assert daemon.process.wait(60) == 0
            announced += daemon.announced()
        return announced

    return visits


def test_it_is_off_unless_asked_for(come, state):
    assert come(*["postman"] * 4, unsupervised=False) == ["unrecognised"] * 4
    assert not (state / "regulars").exists()


def test_a_frequent_visitor_is_enrolled_and_announced_until_the_user_names_them(come, state, photos, model_path):
    assert come("postman", "courier", "postman", "postman") == ["unrecognised"] * 4
    assert come("postman", "courier", "anna") == ["Visitor 1", "unrecognised", "Anna"]
    assert (state / "model.eigen").read_bytes() == model_path.read_bytes()
    run("sync", state, "--photos", photos)
    (folder,) = {path.parent for path in photos.glob("_inbox/visitor-*/*_as-visitor-1_*")}
    folder.rename(photos / "Postman")
    run("train", photos, "-o", photos.with_name("new.eigen"))
    run("deploy", photos.with_name("new.eigen"), state)
    assert come("postman") == ["Postman"]
    assert list(state.glob("regulars/*")) == []


def test_they_can_be_forgotten_their_number_is_not_reused_and_turning_it_off_removes_all(come, state, photos):
    come(*["postman"] * 3)
    assert run("forget", "visitor 1", "--photos", photos, "--target", state, "--yes").code == 0
    assert list(state.glob("*/*.visit")) == []
    assert come(*["courier"] * 4)[-1] == "Visitor 2"
    assert come("courier", unsupervised=False) == ["unrecognised"]
    assert list(state.glob("regulars/*")) == []


def test_turning_the_spool_off_leaves_no_picture_on_the_device(start, clips, state):
    for folder, person_id in (("spool", ""), ("regulars", "visitor-1")):
        EntryStore(state / folder).write(visit(STRANGER, 1, person_id))
    daemon = start(clips / "postman.mp4", command=FAST_DAEMON, spool={"enabled": False})
    assert (daemon.process.wait(60), daemon.announced(), list(state.glob("*/*"))) == (0, ["unrecognised"], [])
