"""The Timeline and People views."""

import re

from playwright.sync_api import expect

from eigendoor_trainer.commands.demo import write_portraits
from support.cli import STRANGER, contents, saved, snapshot, visit
from support.house import ANNA, ANNA_ID, BEN, COURIER, ids_in, waiting


def test_the_timeline_says_who_came_in_order_wherever_each_visit_is_filed(house, review):
    waiting(house.photos, "visitor-1", visit(STRANGER, 1), visit(STRANGER, 60, camera="porch"))
    waiting(house.photos, f"seen-{ANNA_ID}", visit(ANNA, 30))
    waiting(house.photos, "../Ben", visit(BEN, 2))
    waiting(house.photos, "../_strangers", visit(COURIER, 3))
    waiting(house.photos, "../_not_faces", visit(COURIER, 4))
    waiting(house.photos, "visitor-2", visit(COURIER, 0, time=0))
    page = review(house.photos)
    page.view("Timeline")
    rows = page.page.locator("#days li")
    expect(rows.locator("bdi")).to_have_text(["visitor-1", "Anna", "A stranger", "Ben", "visitor-1", "visitor-2"])
    expect(rows.first).to_contain_text("at porch")
    expect(page.page.locator("#days h2").last).to_have_text("No date")
    rows.last.get_by_role("link", name="Name").click()
    expect(page.page.locator(".card.current:visible h2 bdi")).to_have_text("visitor-2")


def test_the_visits_of_one_minute_are_in_order_too(house, review):
    house.sync(*(visit(STRANGER, n, crops=1, time=1_800_000_000 - 3590 * n, camera=f"gate{n}") for n in range(6)))
    page = review(house.photos)
    page.view("Timeline")
    expect(page.page.locator("#days li")).to_contain_text([f"at gate{n}" for n in reversed(range(6))])


def test_people_shows_how_well_each_is_known_and_renames_with_the_id_kept(house, review):
    saved(snapshot(BEN, seed=1), house.photos / "Anna" / "2026" / "beach.jpg")
    write_portraits(STRANGER, house.photos / "Gran", 1)
    page = review(house.photos)
    page.view("People")
    anna, _, gran, _ = (page.page.locator(".person").nth(index) for index in range(4))
    expect(anna).to_contain_text(re.compile(r"Named in \d of 5 photos"))
    expect(anna.locator(".photos img")).to_have_count(5)
    expect(anna.locator(".skipped")).to_have_text("Anna/2026/beach.jpg is skipped: looks like Ben; misfiled?")
    expect(anna.locator(".skipped img")).not_to_have_js_property("naturalWidth", 0)
    expect(gran).to_contain_text("needs more photos")
    anna.get_by_label("A new name").fill("ben")
    page.button("Rename Anna to ben").click()
    expect(page.message).to_contain_text("There is a Ben already")
    anna.get_by_label("A new name").fill("Mum")
    page.button("Rename Anna to Mum").dblclick()
    expect(page.message).to_contain_text("Renamed Anna to Mum")
    page.button("Retrain and deploy").click()
    expect(page.task).to_contain_text("Anna is now called Mum")
    assert ids_in(house.door / "model.eigen")["Mum"] == ANNA_ID
    page.button("Undo “Anna to Mum”").click()
    expect(page.button("Forget Anna…")).to_be_visible()
    assert len(contents(house.photos / "Anna")) == 6


def test_an_open_page_keeps_nothing_of_someone_who_is_forgotten_from_the_shell(house, review):
    waiting(house.photos, "visitor-1", visit(ANNA, 1), visit(ANNA, 2))
    waiting(house.photos, "visitor-2", visit(ANNA, 3))
    waiting(house.photos, f"seen-{ANNA_ID}", visit(ANNA, 4))
    waiting(house.photos, "visitor-3", visit(COURIER, 0))
    page = review(house.photos)
    expect(page.button("Add 1 visit to Anna")).to_be_visible()
    page.look()
    page.button("File 2 visits as a stranger").click()
    page.shows("visitor-2", "visitor-3")
    page.button("Retrain and deploy").click()
    expect(page.task.locator("table")).to_contain_text("Anna")
    for view in ("Timeline", "People"):
        page.view(view)
        expect(page.page.locator(f"[data-view={view.lower()}] img").first).to_be_visible()
    page.view("Visitors")
    assert house.forget("Anna").code == 0
    page.shows("visitor-3")
    expect(page.button("Undo")).to_be_disabled()
    page.page.wait_for_function("() => !/anna/i.test(document.body.innerHTML)")
    assert len(contents(house.photos, "_*/**/*.jpg")) == 2


def test_forget_asks_about_a_double_and_again_if_there_is_more_to_delete_than_was_listed(house, review):
    write_portraits(ANNA, house.photos / "Mum", 5, seed=1)
    page = review(house.photos)
    page.view("People")
    page.button("Forget Anna…").dblclick()
    page.button("Yes, forget Mum too").dblclick()
    expect(page.task).to_contain_text("Mum, with 5 files")
    waiting(house.photos, "visitor-1", visit(ANNA, 1))
    page.button("Forget Anna for good").click()
    expect(page.task).to_contain_text("2 crops in")
    assert (house.photos / "Anna").exists()
    page.button("Forget Anna for good").click()
    expect(page.page.locator(".person h2 bdi")).to_have_text(["Ben", "Zoë"])
    assert house.names_given_to(ANNA) == set()


def test_forget_offers_to_leave_out_a_door_that_is_away_and_names_no_option_of_the_command(house, review):
    away = house.door.rename(house.root / "unmounted")
    page = review(house.photos)
    page.view("People")
    page.button("Forget Anna…").click()
    expect(page.task).to_contain_text("missing or empty")
    expect(page.task).not_to_contain_text(re.compile(r"\s--\w"))
    page.button("Go on without the doors").click()
    expect(page.task).to_contain_text(f"the door {house.door}; when it can be reached")
    page.button("Forget Anna for good").click()
    expect(page.page.locator(".person h2 bdi")).to_have_text(["Ben", "Zoë"])
    assert ["Anna" in ids_in(model) for model in (house.model, away / "model.eigen")] == [False, True]
