"""An action applies to exactly what its button says, and to nothing that the user has not seen."""

import re

import pytest
from playwright.sync_api import expect

from eigendoor_trainer.commands.demo import write_portraits
from eigendoor_trainer.photos.locks import INBOX_LOCK, locked
from eigendoor_trainer.synthetic.scenes import figure
from support.cli import STRANGER, contents, saved, snapshot, visit
from support.house import ANNA, ANNA_ID, BEN, BEN_ID, COURIER, crops_of, waiting


@pytest.fixture(scope="module")
def visits():
    people = {"visitor-1": (STRANGER, 3), "visitor-2": (COURIER, 2), "visitor-3": (figure(5), 1)}
    return {name: [visit(who, 10 * count - n) for n in range(count)] for name, (who, count) in people.items()}


@pytest.fixture
def page(house, visits, review):
    """Three visitors, who came three times, twice and once."""
    for folder, entries in visits.items():
        waiting(house.photos, folder, *entries)
    page = review(house.photos)
    page.shows(*visits)
    page.look()
    return page


def test_every_action_works_from_the_keyboard_says_what_it_did_to_whom_and_can_be_undone(house, page):
    before = house.files()
    page.card("visitor-1").get_by_role("checkbox").first.check()
    steps = [
        ("p", "Split 1 visit of visitor-1 off as visitor-4", "1 visit off as visitor-4"),
        ("j m j m", "Merged 1 visit of visitor-4 into visitor-2", "1 visit into visitor-2"),
        ("x", "Filed 3 visits of visitor-2 as not a face", "3 visits as not a face"),
        ("k s", "Filed 2 visits of visitor-1 as a stranger", "2 visits as a stranger"),
    ]
    for keys, said, _ in steps:
        page.press(*keys.split())
        expect(page.message).to_have_text(f"{said}.")
    page.shows("visitor-3")
    assert [len(contents(house.photos / name)) for name in ("_not_faces", "_strangers")] == [6, 4]
    for *_, label in reversed(steps):
        expect(page.button(f"Undo “{label}”")).to_be_enabled()
        page.press("u")
        expect(page.message).to_have_text(f"Undid “{label}”.")
    page.shows("visitor-1", "visitor-2", "visitor-3")
    expect(page.button("Undo")).to_be_disabled()
    assert house.files() == before


def test_following_the_hint_under_announced_files_each_visit_with_the_right_person(house, review):
    *right, wrong = waiting(house.photos, f"seen-{ANNA_ID}", visit(ANNA, 1), visit(ANNA, 2), visit(COURIER, 3))
    page = review(house.photos)
    page.view("Announced")
    expect(page.page.get_by_text("Pick any that are someone else, and say who. Then add the rest")).to_be_visible()
    expect(page.button("Not Anna? Pick those visits first")).to_be_disabled()
    page.cards.get_by_role("checkbox").first.check()
    expect(page.button("Add 1 picked visit to Anna")).to_be_visible()
    page.button("Not Anna: file 1 picked visit as a stranger").click()
    page.button("Add 2 visits to Anna").click()
    expect(page.message).to_have_text("Added 2 visits announced as Anna to Anna.")
    assert (contents(house.photos / "_strangers"), contents(house.photos / "Anna", "*_door_*")) == (
        crops_of(wrong),
        crops_of(*right),
    )


def test_a_merge_takes_the_picked_visits_alone_and_escape_cancels_it(house, visits, page):
    page.card("visitor-1").get_by_role("checkbox").first.check()
    page.button("Merge 1 picked visit into…").click()
    expect(page.page.locator("#merging")).to_contain_text("1 visit of visitor-1")
    page.keyboard.press("Escape")
    expect(page.page.locator("#merging")).to_be_hidden()
    page.button("Merge 1 picked visit into…").click()
    page.button("Merge 1 visit of visitor-1 into visitor-3").click()
    expect(page.message).to_contain_text("Merged 1 visit")
    assert contents(house.photos / "_inbox" / "visitor-3") == crops_of(visits["visitor-1"][0], *visits["visitor-3"])


def test_a_second_click_or_key_never_files_the_next_visitor(house, visits, page):
    box = page.button("File 3 visits as a stranger").bounding_box()
    with page.in_no_time() as clock:
        page.page.mouse.click(box["x"] + 9, box["y"] + 9)
        page.shows("visitor-2", "visitor-3")
        assert page.button("File 2 visits as a stranger").bounding_box()["y"] == box["y"]
        page.page.mouse.dblclick(box["x"] + 9, box["y"] + 9)
        page.keyboard.press("s")
        clock.run_for(2000)
        expect(page.message).to_contain_text("The page had just changed, so nothing was done")
    with page.slow_server():
        page.button("File 2 visits as a stranger").dblclick()
        expect(page.card("visitor-2")).to_contain_text("Saving…")
    page.shows("visitor-3")
    assert contents(house.photos / "_strangers") == crops_of(*visits["visitor-1"], *visits["visitor-2"])


@pytest.mark.parametrize("name", ["Thomas", "Klaus", "sam", "jane"])
def test_typing_while_the_last_action_is_saving_is_never_taken_for_shortcuts(house, visits, page, name):
    with page.slow_server() as release, page.in_no_time() as clock:
        page.button("File 3 visits as a stranger").click()
        for index, letter in enumerate(name):
            page.keyboard.press(letter)
            clock.run_for(150)
            if index == 1:
                release()
                page.shows("visitor-2", "visitor-3")
        clock.run_for(2000)
        expect(page.card("visitor-2").get_by_label("Name")).to_have_value(name)
        page.keyboard.type("\nKlaus\n")
    page.shows()
    filed = [contents(house.photos / folder) for folder in ("_strangers", name, "Klaus")]
    expected = [crops_of(*own) for own in visits.values()]
    assert filed == ([expected[0], *[sorted(expected[1] + expected[2])] * 2] if name == "Klaus" else expected)


def test_no_letter_of_a_name_is_lost_to_a_shortcut_that_it_begins_with(house, page):
    """A comma is a pause. Whatever the first card suggests, nothing is filed."""
    before = house.files()
    typings = {"nina": "nina", "knut": "knut", "nAnna": "Anna", "n,anna": "anna", "ka,te": "kate", "ju,li": "juli"}
    for keys, name in typings.items():
        with page.in_no_time() as clock:
            for key in keys:
                clock.run_for(600) if key == "," else page.keyboard.press(key)
        field = page.card("visitor-1").get_by_label("Name")
        expect(field).to_have_value(name)
        field.fill("")
        page.keyboard.press("Escape")
    assert house.files() == before


def test_a_slow_typists_name_is_no_shortcut_and_enter_does_one_at_once(house, page):
    before, pending = house.files(), page.page.locator("#pending")
    field = page.card("visitor-1").get_by_label("Name")
    with page.in_no_time() as clock:
        for name in ("sam", "xavier", "max", "ulla", "jane"):
            for letter in name:
                page.keyboard.press(letter)
                clock.run_for(1200)
            expect(field).to_have_value(name)
            field.fill("")
            page.keyboard.press("Escape")
        page.keyboard.press("s")
        expect(pending).to_contain_text("File 3 visits as a stranger")
        page.keyboard.press("Escape")
        clock.run_for(2000)
        expect(pending).to_be_hidden()
        assert house.files() == before
        page.keyboard.type("x\n")
        expect(page.message).to_have_text("Filed 3 visits of visitor-1 as not a face.")


def test_an_action_or_a_change_from_outside_leaves_other_cards_picks_and_typing(house, page):
    page.card("visitor-1").get_by_role("checkbox").last.check()
    page.card("visitor-1").get_by_label("Name").fill("Post")
    page.card("visitor-2").get_by_role("button", name="as a stranger").click()
    page.shows("visitor-1", "visitor-3")
    page.card("visitor-3").get_by_label("Name").fill("Tho")
    (house.photos / "_inbox" / "visitor-3").rename(house.photos / "Thomas")
    waiting(house.photos, "new: a#b", *(visit(BEN, n) for n in range(40, 45)))
    page.shows("visitor-1", "visitor-3", "new: a#b")
    page.keyboard.type("mas")
    expect(page.card("visitor-3")).to_contain_text("These visits have been moved")
    expect(page.card("visitor-3").get_by_label("Name")).to_have_value("Thomas")
    page.button("Add 5 visits to Ben").click()
    expect(page.message).to_have_text("Added 5 visits of new: a#b to Ben.")
    expect(page.button("Add 1 picked visit to Post")).to_be_enabled()


def test_after_scrolling_a_key_acts_on_a_card_in_view_and_the_hints_stay_in_view(house, review):
    entry = visit(STRANGER, 1)
    for number in range(1, 31):
        waiting(house.photos, f"visitor-{number:02}", entry)
    page = review(house.photos, size=(1100, 600))
    expect(page.page.locator(".current h2 bdi")).to_have_text("visitor-01")
    for _ in range(2):
        page.page.mouse.wheel(0, 2200)
        page.look()
    current = page.page.locator(".current")
    expect(current.locator("img").first).to_be_in_viewport()
    expect(page.page.locator("#keys")).to_be_in_viewport()
    title = current.locator("h2 bdi").inner_text()
    page.press("s")
    expect(page.message).to_have_text(f"Filed 1 visit of {title} as a stranger.")
    assert title > "visitor-08"


def test_no_key_acts_on_pictures_that_have_not_arrived(house, page):
    with page.slow_server("**/picture/*"):
        waiting(house.photos, "visitor-1", visit(STRANGER, 99))
        page.button("File 4 visits as a stranger").click()
        expect(page.message).to_contain_text("still loading, so nothing was done")
    assert not (house.photos / "_strangers").exists()


def test_a_held_key_undoes_one_action_and_undo_says_when_it_can_do_nothing(house, page):
    for count in (3, 2):
        page.button(f"File {count} visits as a stranger").click()
    page.card("visitor-3").get_by_label("Name").fill("Postman")
    page.button("Add 1 visit to Postman").click()
    expect(page.message).to_have_text("Added 1 visit of visitor-3 to Postman, who is new.")
    (house.photos / "Postman").rename(house.photos / "Pat")
    page.button("Undo").click()
    expect(page.message).to_contain_text("Nothing was undone")
    page.look()
    with page.in_no_time() as clock:
        for _ in range(5):
            page.keyboard.down("u")
            clock.run_for(2000)
            page.shows("visitor-2")
    expect(page.button("Undo “3 visits as a stranger”")).to_be_enabled()
    assert (len(contents(house.photos / "_strangers")), len(contents(house.photos / "Pat"))) == (6, 2)


def test_a_name_that_looks_like_a_persons_is_that_person_and_a_bad_one_is_kept_and_explained(house, page):
    write_portraits(figure(2), house.photos / "O'Brien", 1)
    field = page.card("visitor-1").get_by_label("Name")
    field.fill("../outside")
    field.press("Enter")
    expect(page.message).to_contain_text("A name is also a folder's name")
    expect(field).to_have_value("../outside")
    for folder, typed in (("visitor-1", "o\u2019brien "), ("visitor-2", "\u200eO'Bri\u200ben")):
        page.card(folder).get_by_label("Name").fill(typed)
        page.press("Enter")
        expect(page.message).to_have_text(re.compile(f"of {folder} to O'Brien.$"))
    assert sorted(path.name for path in house.photos.glob("[!._]*")) == ["Anna", "Ben", "O'Brien", "Zoë"]


def test_a_suggestion_stands_beside_that_persons_picture_and_names_stay_text_on_a_phone(house, review):
    saved(snapshot(ANNA), house.photos / "_inbox" / "<img src=x onerror=alert(1)>" / "a & b#?.jpg")
    waiting(house.photos, "visitor-1", visit(STRANGER, 1))
    name = "<b>Anna" + "a" * 60
    (house.photos / "Anna").rename(house.photos / name)
    page = review(house.photos, size=(360, 700))
    page.shows("visitor-1", "<img src=x onerror=alert(1)>")
    beside = page.cards.locator("aside:visible")
    expect(beside).to_have_text(re.compile(f"Looks like {name}Add 1 visit to {name}"))
    expect(beside.get_by_alt_text(name).first).not_to_have_js_property("naturalWidth", 0)
    for view in ("Visitors", "Timeline", "People", "Doors"):
        page.view(view)
        assert page.page.evaluate("document.documentElement.scrollWidth") <= 360


def test_only_the_visits_that_are_shown_are_filed_and_all_of_those_can_be_seen_on_a_phone(house, review):
    entries = waiting(house.photos, "visitor-1", *(visit(STRANGER, n, crops=1) for n in range(23)))
    page = review(house.photos, size=(360, 700))
    expect(page.cards.locator(".visits img")).to_have_count(20)
    assert page.cards.locator(".visits").evaluate("grid => grid.scrollHeight <= grid.clientHeight")
    expect(page.button("Show the 3 earlier visits")).to_be_visible()
    page.look()
    page.button("File 20 visits as a stranger").click()
    expect(page.button("File 3 visits as a stranger")).to_be_visible()
    assert contents(house.photos / "_inbox") == crops_of(*entries[:3])


@pytest.mark.parametrize("release", ["this", "0.1.0"])
def test_visits_announced_before_a_folder_was_renamed_go_to_that_folder(house, review, release):
    waiting(house.photos, f"seen-{BEN_ID}", visit(BEN, 1))
    waiting(house.photos, "seen-annie-1234", visit(ANNA, 2))
    folder = (house.photos / "Ben").rename(house.photos / "Benjamin")
    if release == "0.1.0":
        next(folder.glob(".eigendoor-id-*")).unlink()
    page = review(house.photos)
    page.view("Announced")
    page.shows("Announced as someone who has no folder now", "Announced as Benjamin")
    for name in ("Anna", "Benjamin"):
        page.button(f"Add 1 visit to {name}").click()
    page.shows()
    assert [len(contents(path)) for path in sorted(house.photos.glob("[!._]*"))] == [7, 7, 5]


def test_a_sync_shows_as_busy_and_what_is_done_meanwhile_is_saved_after_it(house, page):
    with locked(house.photos, INBOX_LOCK):
        waiting(house.photos, "unsorted", visit(STRANGER, 50), visit(BEN, 51))
        expect(page.page.locator("#busy")).to_contain_text("A sync")
        page.button("File 1 visit as not a face").click()
        expect(page.card("visitor-3")).to_contain_text("Saving…")
        page.shows("visitor-1", "visitor-2", "visitor-3")
    expect(page.button("Add 1 visit to Ben")).to_be_visible()
    expect(page.page.locator("#busy")).to_be_hidden()
    expect(page.card("visitor-1")).to_contain_text("4 visits")
