"""What naming, undoing and forgetting do to a state folder, and what a laptop then does with it."""

import dataclasses
import shutil

import pytest

from edge_app.adapters.model_loader import open_model
from edge_app.errors import BadInput
from edge_app.formats.lesson import Lesson
from edge_app.formats.names import person_named
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.lesson_store import LessonStore
from eigendoor_trainer.commands.demo import write_portraits
from eigendoor_trainer.synthetic.scenes import figure
from support.cli import FAMILY, STRANGER, contents, run, spooled, visit
from support.teaching import door_at

POSTMAN, AGAIN, LATER = (visit(STRANGER, seed, crops=4) for seed in (1, 2, 3))
COURIER, ANNA = visit(figure(21), 4, crops=4), visit(FAMILY["Anna"], 5, person_named("Anna").id, crops=4)


@pytest.fixture
def door(state):
    spooled(state, POSTMAN, AGAIN, COURIER, ANNA)
    with door_at(state) as door:
        yield door


def files(state):
    return {path: path.read_bytes() for path in state.rglob("*") if path.is_file()}


def trained_and_deployed(photos, state):
    assert run("train", photos, "-o", photos.with_name("new.eigen")).code == 0
    assert run("deploy", photos.with_name("new.eigen"), state, "--yes").code == 0


@pytest.mark.parametrize("has_model", [True, False], ids=["with a model", "empty"])
def test_a_name_holds_after_a_restart_and_after_the_spool_has_expired(state, has_model):
    if not has_model:
        (state / "model.eigen").unlink()
    spooled(state, POSTMAN)
    with door_at(state) as door:
        assert door.calls(LATER) is None
        assert door.name(POSTMAN, "  Post   man ").person == person_named("Post man")
    shutil.rmtree(state / "spool")
    with door_at(state) as door:
        assert [door.calls(each) for each in (LATER, COURIER, ANNA)] == [
            "Post man",
            None,
            "Anna" if has_model else None,
        ]
        assert {path.stat().st_mode & 0o077 for path in (state / "taught", *(state / "taught").iterdir())} == {0}
        door.undo()
        assert door.calls(LATER) is None
        door.name(POSTMAN, "Pat")
        assert door.calls(LATER) == "Pat"


def test_a_known_name_in_any_spelling_adds_to_that_person_and_twice_adds_once(door, state):
    door.name(POSTMAN, "Pat")
    vectors = len(door.active.taught.model.classes.owners)
    assert [door.name(each, name).person.name for each, name in ((AGAIN, "PAT"), (ANNA, "anna"))] == ["Pat", "Anna"]
    assert "already" in door.name(ANNA, "Anna").message
    assert door.people == ["Anna", "Ben", "Zoë", "Pat"] and len(LessonStore(state).ids()) == 3
    assert len(door.active.taught.model.classes.owners) > vectors


@pytest.mark.parametrize(
    ("entry", "name", "words"),
    [
        (ANNA, "Mum", "Mum and Anna could not be told apart"),
        (ANNA, "Ben", "Ben and Anna could not be told apart"),
        (AGAIN, "Bob", "Bob and Pat could not be told apart"),
        (COURIER, "Zoë", "unlike Zoë's"),
        (LATER, "Pat", "no picture of visit"),
        (COURIER, "Visitor 3", "numbers visitors"),
        *((COURIER, name, "name") for name in ("../x", "_strangers", "a\0b", " ", "x" * 61, "CON", "\ud800")),
    ],
    ids=lambda value: ascii(value)[:12] if isinstance(value, str) else "",
)
def test_a_refusal_gives_its_reason_and_changes_nothing(door, state, entry, name, words):
    door.name(POSTMAN, "Pat")
    before = files(state)
    with pytest.raises(BadInput, match=words):
        door.name(entry, name)
    assert files(state) == before


def test_that_was_not_her_can_be_undone_or_forgotten_and_the_model_stays(door, state, model_path):
    assert "will not be called Anna" in door.name(ANNA, role="stranger").message
    assert door.calls(ANNA) is None
    door.undo()
    assert door.calls(ANNA) == "Anna"
    door.name(ANNA, role="not_a_face")
    assert "only `eigendoor forget`" in door.forget("anna").message
    assert door.calls(ANNA) == "Anna" and (state / "model.eigen").read_bytes() == model_path.read_bytes()
    for nothing_to_do in (door.undo, lambda: door.forget("Anna")):
        with pytest.raises(BadInput, match="nothing has been taught"):
            nothing_to_do()


def test_a_later_word_replaces_an_earlier_one_until_it_is_undone(door, state):
    door.name(AGAIN, role="stranger")
    door.name(POSTMAN, "Pta")
    door.name(POSTMAN, "Pat")
    assert (door.people[3:], door.calls(AGAIN)) == (["Pat"], "Pat")
    door.undo()
    assert door.calls(AGAIN) == "Pta"
    door.name(POSTMAN, "Pat")
    door.forget("Pat")
    assert (door.people[3:], LessonStore(state).ids()) == ([], [])
    assert EntryStore(state / "spool").ids() == sorted([COURIER.id, ANNA.id])


def test_a_model_of_the_1991_recipe_is_not_taught_and_what_was_taught_is_kept(door, state, photos):
    door.name(POSTMAN, "Pat")
    run("train", photos, "-o", state / "model.eigen", "--recipe", "1991")
    with pytest.raises(BadInput, match="1991"):
        door.name(COURIER, "Kim")
    assert "Pat" not in door.people and "not in use" in door.problems.causes()[0]
    assert len(LessonStore(state).ids()) == 1


def test_names_have_a_limit_and_strangers_make_room(door, state, monkeypatch):
    monkeypatch.setattr("edge_app.service.teaching.MAX_NAMED", 1)
    monkeypatch.setattr("edge_app.service.teaching.MAX_STRANGERS", 1)
    door.name(POSTMAN, "Pat")
    with pytest.raises(BadInput, match="sync, train and deploy"):
        door.name(AGAIN, "Pat")
    door.name(COURIER, role="stranger")
    door.name(ANNA, role="stranger")
    assert LessonStore(state).visit_ids() == {POSTMAN.id[:8], ANNA.id[:8]}


def test_a_folder_that_holds_only_what_was_taught_is_a_door(door, state, photos, tmp_path):
    door.name(POSTMAN, "Pat")
    shutil.copytree(state / "taught", tmp_path / "rescued" / "taught")
    assert "Filed 1 visit" in run("sync", tmp_path / "rescued", "--photos", photos).out


def test_sync_files_it_once_and_only_a_model_that_holds_it_makes_the_door_let_go(door, state, photos):
    pat = door.name(POSTMAN, "Pat").person
    door.name(COURIER, role="stranger")
    door.name(ANNA, "Anna")
    door.close()
    trained_and_deployed(photos, state)  # by a laptop that has not synced
    assert "Filed 3 visits" in run("sync", state, "--photos", photos).out
    assert "Filed" not in run("sync", state, "--photos", photos).out
    for folder, entry in ("Pat", POSTMAN), ("_strangers", COURIER), ("Anna", ANNA), ("_inbox", AGAIN):
        assert contents(photos / folder, "**/*_door_*.jpg") == sorted(entry.crops)
    assert run("deploy", photos.with_name("new.eigen"), state).code == 0  # which is from before the sync
    with door_at(state) as door:
        assert door.calls(LATER) == "Pat"
        for change in (door.undo, lambda: door.name(POSTMAN, "Bob")):
            with pytest.raises(BadInput, match="has been synced"):
                change()
    (photos / "Pat").rename(photos / "Patrick")
    trained_and_deployed(photos, state)
    assert list((state / "taught").iterdir()) == EntryStore(state / "spool").ids() == []
    assert dataclasses.replace(pat, name="Patrick") in open_model(state / "model.eigen")[0].people
    with door_at(state) as door:
        assert door.calls(LATER) == "Patrick"


def test_what_is_deleted_on_the_laptop_is_not_fetched_again_and_goes_at_the_next_deploy(door, state, photos):
    door.name(POSTMAN, "Pat")
    door.close()
    run("sync", state, "--photos", photos)
    shutil.rmtree(photos / "Pat")
    run("sync", state, "--photos", photos)
    trained_and_deployed(photos, state)
    assert not (photos / "Pat").exists() and LessonStore(state).ids() == []


@pytest.mark.parametrize("restored", [False, True], ids=["begun anew", "restored from a backup"])
def test_a_photo_folder_that_has_lost_it_gets_it_again(door, state, photos, tmp_path, restored):
    door.name(POSTMAN, "Pat")
    door.close()
    run("train", photos, "-o", tmp_path / "old.eigen")
    shutil.copytree(photos, tmp_path / "backup")
    run("sync", state, "--photos", photos)
    shutil.rmtree(photos)
    if restored:
        (tmp_path / "backup").rename(photos)
    run("sync", state, "--photos", photos)
    assert contents(photos / "Pat") == sorted(POSTMAN.crops)


def test_a_model_that_has_the_face_under_another_name_wins_and_the_lesson_is_kept(door, state, photos):
    door.name(POSTMAN, "Pat")
    door.close()
    write_portraits(STRANGER, photos / "Postman", 5)
    trained_and_deployed(photos, state)
    with door_at(state) as door:
        assert door.calls(LATER) == "Postman" and len(LessonStore(state).ids()) == 1
        assert "taught as Pat is not in use" in door.problems.causes()[0]


@pytest.mark.parametrize("synced", [False, True], ids=["only on the door", "synced"])
def test_forget_on_the_laptop_removes_her_from_the_door(door, state, photos, synced):
    door.name(POSTMAN, "Pat")
    door.name(COURIER, "Kim")
    door.close()
    if synced:
        run("sync", state, "--photos", photos)
    assert run("forget", "pat", "--photos", photos, "--target", state, "--yes").code == 0
    assert not (photos / "Pat").exists() and not {POSTMAN.id, AGAIN.id} & {*EntryStore(state / "spool").ids()}
    with door_at(state) as door:
        assert door.people[3:] == ["Kim"]


def test_forget_on_the_door_keeps_the_next_deploy_from_bringing_her_back_until_she_is_taught_again(door, state, photos):
    door.name(POSTMAN, "Pat")
    door.close()
    run("sync", state, "--photos", photos)
    with door_at(state) as door:
        assert "eigendoor forget" in door.forget("Pat").message
    run("train", photos, "-o", photos.with_name("new.eigen"))
    assert run("deploy", photos.with_name("new.eigen"), state).refused("bring back Pat")
    with door_at(state) as door:
        door.name(*spooled(state, LATER), "Pat")
    assert run("deploy", photos.with_name("new.eigen"), state).code == 0


def test_sync_makes_no_folder_of_a_name_that_is_a_path(state, photos, tmp_path):
    LessonStore(state).write(Lesson(POSTMAN, 1, "person", person_named("../outside")))
    assert run("sync", state, "--photos", photos).code == 0
    assert contents(photos / "_inbox") == sorted(POSTMAN.crops) and not (tmp_path / "outside").exists()


def test_a_damaged_lesson_costs_only_itself(door, state):
    door.name(POSTMAN, "Pat")
    door.name(COURIER, "Kim")
    door.close()
    next((state / "taught").glob(f"{POSTMAN.id[:8]}*")).write_bytes(b"junk")
    with door_at(state) as door:
        assert door.people[3:] == ["Kim"]
