"""Retrain and deploy never surprises."""

import os
import re

import pytest
from playwright.sync_api import expect

from edge_app.adapters.model_loader import open_model
from edge_app.formats.exchange import PROTOCOL, Greeting, Stored
from eigendoor_trainer.commands.demo import write_portraits
from support.cli import STRANGER, identify, saved, snapshot, spooled, visit
from support.house import ANNA, ANNA_ID, ids_in, succeeded


def retrain(page, title):
    page.button("Retrain and deploy").dblclick()
    expect(page.task.locator("h2")).to_have_text(title)


def test_that_was_not_her_holds_and_she_is_recognised_as_before(house, review, tmp_path):
    double = 0.62 * ANNA + 0.38 * STRANGER
    for name, person in (("double", double), ("her", ANNA)):
        write_portraits(person, tmp_path / name, 6, seed=50)
    before = {name: identify(house.model, *sorted((tmp_path / name).iterdir())) for name in ("double", "her")}
    assert before["double"].count(["Anna"]) >= 4 and before["her"] == [["Anna"]] * 6
    house.sync(visit(ANNA, 1, ANNA_ID, crops=3), visit(double, 2, ANNA_ID, crops=3))
    page = review(house.photos)
    page.view("Announced")
    page.cards.get_by_role("checkbox").first.check()
    page.button(re.compile("^Not Anna: file 1")).click()
    expect(page.page.locator("#retrain.due")).to_be_visible()
    retrain(page, "Retrained and deployed")
    expect(page.task.locator("tr", has_text="Strangers")).to_contain_text("better")
    expect(page.page.locator("#retrain.due")).to_have_count(0)
    deployed = house.door / "model.eigen"
    assert ["Anna"] not in identify(deployed, *(tmp_path / "double").iterdir())
    assert identify(deployed, *sorted((tmp_path / "her").iterdir())) == before["her"]


def test_a_trial_does_not_become_the_doors_model_and_a_change_of_recipe_is_asked_about(house, review):
    succeeded("train", house.photos, "-o", house.root / "other.eigen", "--recipe", "1991")
    before, page = house.files(), review(house.photos)
    retrain(page, "Retrained and deployed")
    assert house.files() == before
    house.train("--recipe", "1991")
    retrain(page, "Is this what you mean?")
    expect(page.task).to_contain_text("It will change from the built-in network to the 1991 recipe")
    page.button("Cancel").click()
    expect(page.task).to_be_hidden()
    assert (house.door / "model.eigen").read_bytes() == before[house.model]


def test_another_folder_or_laptop_cannot_take_the_family_off_a_door_unasked(house, review, tmp_path):
    write_portraits(STRANGER, tmp_path / "second" / "Gran", 5)
    page = review(tmp_path / "second", "--target", house.door)
    retrain(page, "Is this what you mean?")
    expect(page.task).to_contain_text("Anna, Ben and Zoë will no longer be known")
    assert "Anna" in ids_in(house.door / "model.eigen") and not (tmp_path / "second.eigen").exists()
    write_portraits(0.5 * STRANGER + 0.5 * ANNA, house.photos / "Newborn", 1)
    house.train()
    house.deploy()
    page.button("Deploy with these changes").click()
    expect(page.task).to_contain_text("Anna, Ben, Newborn and Zoë will no longer be known")
    page.button("Deploy with these changes").click()
    expect(page.task.locator("h2")).to_have_text("Retrained and deployed")
    assert list(ids_in(house.door / "model.eigen")) == ["Gran"]


def test_someone_who_was_forgotten_comes_back_only_when_asked_for(house, review):
    house.forget("Anna")
    write_portraits(ANNA, house.photos / "Anna", 5)
    page = review(house.photos)
    retrain(page, "Is this what you mean?")
    expect(page.task).to_contain_text("Anna, who was forgotten there, will be known again")
    page.button("Deploy with these changes").click()
    expect(page.task.locator("td.new")).to_have_count(1)
    assert "Anna" in ids_in(house.door / "model.eigen")


@pytest.mark.parametrize("answers", [1, 2], ids=["when asked for its model", "when given the new one"])
def test_a_door_that_was_synced_meanwhile_gets_the_model_though_the_first_hangs_up(house, review, monkeypatch, answers):
    said = [Greeting(protocol=PROTOCOL), Stored()][:answers]
    (house.root / "answers").write_bytes(b"".join(each.envelope().encode() for each in said))
    (house.root / "ssh").write_text(f"#!/bin/sh\ncat {house.root / 'answers'}")
    (house.root / "ssh").chmod(0o700)
    monkeypatch.setenv("PATH", str(house.root), prepend=os.pathsep)
    page, back = review(house.photos, "--target", "porch"), house.root / "back"
    spooled(back, visit(STRANGER, 1))
    succeeded("sync", back, "--photos", house.photos)
    page.shows("visitor-1")
    saved(snapshot(ANNA), house.photos / "Anna" / "new.jpg")
    retrain(page, "Retrained, but porch did not get the model")
    expect(page.task).to_contain_text("porch: the connection broke")
    assert (back / "model.eigen").read_bytes() == house.model.read_bytes()
    page.page.reload()
    expect(page.page.locator("#notices")).to_have_text(re.compile("^porch is behind"))


def test_doors_are_added_and_retired_while_it_is_open(house, review):
    page, back = review(house.photos), house.root / "back"
    page.view("Doors")
    field = page.page.get_by_label("SSH host or state folder")
    field.fill(str(back))
    field.press("Enter")
    expect(page.task).to_contain_text("no such state folder")
    back.mkdir()
    page.button("Add this door").click()
    page.button(f"Deploy to {back}").click()
    expect(page.page.locator(".door.current")).to_have_count(2)
    page.button(f"Retire {house.door}…").click()
    page.button(f"Retire {house.door}").click()
    expect(page.page.locator(".door")).to_have_count(1)
    assert house.forget("Ben").code == 0
    assert ["Ben" in ids_in(door / "model.eigen") for door in (house.door, back)] == [True, False]


def test_the_models_network_is_kept_and_the_better_one_is_offered(house, review, install_networks):
    install_networks()
    page = review(house.photos)
    retrain(page, "Retrained and deployed")
    assert not open_model(house.door / "model.eigen")[0].recipe.has_verifier
    page.button("Retrain with the better network").click()
    expect(page.task).to_contain_text("from the built-in network to the installed networks")
    page.button("Deploy with these changes").click()
    expect(page.task.locator("tr", has_text="Ben")).to_contain_text("5 of 55 of 5")
    expect(page.page.locator("#notices")).to_be_empty()
    assert open_model(house.door / "model.eigen")[0].recipe.has_verifier


def test_a_photo_folder_that_is_moved_while_it_is_open_is_not_made_anew(house, review):
    page = review(house.photos)
    spooled(house.door, visit(STRANGER, 1))
    moved = house.photos.rename(house.root / "faces")
    expect(page.page.locator("#busy")).to_contain_text("this photo folder is no longer there")
    page.button("Fetch new visits").click()
    expect(page.message).to_contain_text("no longer there")
    moved.rename(house.photos)
    page.button("Fetch new visits").click()
    expect(page.task).to_contain_text("Fetched 1 unknown visit")
