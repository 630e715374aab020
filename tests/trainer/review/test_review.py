"""The review page, in Chromium."""

import contextlib
import http.client
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from eigendoor_bench.harness.browser import chromium, reviewing
from eigendoor_bench.harness.processes import until
from eigendoor_trainer.commands.demo import write_portraits
from eigendoor_trainer.photos.gallery import person_named
from eigendoor_trainer.synthetic.scenes import Actor, Waypoint, doorway, figure, walk_up
from support.cli import FAMILY, STRANGER, contents, identify, run, saved, snapshot, spooled, visit
from support.mjpeg_server import encoded

ANNA, COURIER = FAMILY["Anna"], figure(21)
expect.set_options(timeout=60_000)


@pytest.fixture
def open_page(program):
    errors = []
    with contextlib.ExitStack() as stack:

        def opened(photos, *options):
            page = stack.enter_context(chromium(program("chromium")))
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(stack.enter_context(reviewing(photos, *options)))
            return page

        yield opened
    assert errors == []


def titles(page):
    return page.locator("article h2 bdi")


def test_a_stranger_is_synced_named_and_known_next_time_with_no_restart(
    start, stream, ssh, state, broker, listener, open_page, tmp_path
):
    (state / "model.eigen").unlink()
    daemon, photos = start(stream.url, broker.port), tmp_path / "photos"
    until(lambda: listener.latest("camera") == "online")
    stream.visit(STRANGER, 3)
    until(lambda: listener.status()["faces_waiting"] == 1)
    assert run("sync", ssh, "--photos", photos).code == 0
    page = open_page(photos)
    page.get_by_label("Name").fill("Zoë O'Neil #1")
    page.keyboard.press("Enter")
    expect(titles(page)).to_have_count(0)
    page.get_by_role("button", name="Retrain and deploy").click()
    expect(page.locator("#training")).to_contain_text("The daemon is using it")
    expect(page.locator("#training .new")).to_have_count(1)
    dusk = doorway([Actor(STRANGER, [Waypoint(0.3, 600, 240, 70), Waypoint(3, 120, 180, 85)])], 3)
    stream.play(picture * 0.8 for picture in dusk)
    until(lambda: len(listener.events()) == 2 and listener.status()["faces_waiting"] == 0)
    assert [(e["event_type"], e["name"]) for e in listener.events()] == [
        ("unrecognised", None),
        ("known", "Zoë O'Neil #1"),
    ]
    assert (daemon.process.poll(), listener.heard("availability")) == (None, ["online"])


def test_every_action_works_from_the_keyboard_and_can_be_undone(state, photos, open_page):
    spooled(state, visit(COURIER, 9), *(visit(STRANGER, n) for n in (1, 2, 3)), visit(ANNA, 4), visit(ANNA, 5))
    run("sync", state, "--photos", photos)
    before, page = {path: path.read_bytes() for path in photos.rglob("*.jpg")}, open_page(photos)

    def press(keys, visits):
        for key in keys.split():
            page.keyboard.press(key)
        expect(page.locator("article h2 span")).to_have_text([re.compile(f"^{count} visit") for count in visits])

    press("", [3, 2, 1])
    expect(page.locator("article").nth(1).get_by_role("button", name="Add to Anna")).to_be_visible()
    expect(page.locator("[data-key=a]")).to_have_count(1)
    press("j a", [3, 1])
    page.keyboard.press("k")
    page.locator("article input[type=checkbox]").first.check()
    press("p", [2, 1, 1])
    press("m j j m", [3, 1])
    press("j x", [3])
    press("s", [])
    assert [len(contents(photos / name)) for name in ("Anna", "_not_faces", "_strangers")] == [9, 2, 6]
    for visits in ([3], [3, 1], [2, 1, 1], [3, 1], [3, 2, 1]):
        press("u", visits)
    assert {path: path.read_bytes() for path in photos.rglob("*.jpg")} == before
    expect(page.locator("#undo")).to_be_disabled()


def test_that_was_not_her_holds_and_she_is_recognised_as_before(state, photos, open_page, tmp_path):
    double, model, her = 0.62 * ANNA + 0.38 * STRANGER, tmp_path / "home.eigen", person_named("Anna").id
    for name, person in (("double", double), ("her", ANNA)):
        write_portraits(person, tmp_path / name, 6, seed=50)
    run("train", photos, "-o", model)
    before = {name: identify(model, *sorted((tmp_path / name).iterdir())) for name in ("double", "her")}
    assert before["double"].count(["Anna"]) >= 4 and before["her"] == [["Anna"]] * 6
    spooled(state, visit(ANNA, 1, her, crops=3), visit(double, 2, her, crops=3))
    run("sync", state, "--photos", photos)
    page = open_page(photos)
    page.get_by_role("link", name="Announced").click()
    expect(page.get_by_role("button", name="That was not Anna")).to_be_disabled()
    page.locator("article input[type=checkbox]").first.check()
    page.get_by_role("button", name="That was not Anna").click()
    expect(page.locator("article input[type=checkbox]")).to_have_count(1)
    page.locator("#retrain").click()
    expect(page.locator("#training tr", has_text="Strangers")).to_contain_text("better")
    deployed = state / "model.eigen"
    assert ["Anna"] not in identify(deployed, *(tmp_path / "double").iterdir())
    assert identify(deployed, *sorted((tmp_path / "her").iterdir())) == before["her"]


def test_names_stay_text_a_bad_one_is_explained_and_a_phone_needs_no_sideways_scrolling(photos, open_page):
    saved(snapshot(ANNA), photos / "_inbox" / "<img src=x onerror=alert(1)>" / "a & b#?.jpg")
    (photos / "Anna").rename(photos / ("<b>Anna" + "a" * 60))
    page = open_page(photos)
    page.set_viewport_size({"width": 360, "height": 700})
    expect(titles(page)).to_have_text(["<img src=x onerror=alert(1)>"])
    expect(page.locator(".suggested")).to_contain_text("Add to <b>Anna")
    expect(page.locator("article img")).to_have_js_property("naturalWidth", 320)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for name in ("../outside", "_inbox", ".hidden", "   "):
        page.get_by_label("Name").fill(name)
        with page.expect_response("**/assign") as response:
            page.keyboard.press("Enter")
        assert "name" in response.value.json()["error"]
        page.wait_for_load_state("networkidle")
    page.get_by_label("Name").fill("ben ")
    page.keyboard.press("Enter")
    expect(titles(page)).to_have_count(0)
    assert len(contents(photos / "Ben")) == 6


def test_the_camera_can_be_aimed(start, stream, state, photos, open_page):
    (stream.background,) = encoded(list(doorway([walk_up(ANNA, -3, 60)], 0.1))[:1])
    daemon = start(stream.url, camera={"ignore": [[0, 0, 25, 100]]})
    until(lambda: daemon.status().get("camera_online"))
    page = open_page(photos, "--target", state)
    page.get_by_role("link", name="Aim").click()
    expect(page.locator("#marks .good")).to_have_text(re.compile(r"1\d\d px"))
    assert page.locator("#marks .zone").bounding_box()["width"] == pytest.approx(160, abs=1)
    daemon.close()
    expect(page.locator("#advice")).to_contain_text("the daemon is not running")


def test_no_other_page_can_read_or_drive_it(photos):
    saved(snapshot(STRANGER), photos / "_inbox" / "visitor-1" / "a.jpg")
    with reviewing(photos) as address:
        url = urlsplit(address)

        def status(path, body=None, **headers):
            with contextlib.closing(http.client.HTTPConnection(url.hostname, url.port)) as connection:
                connection.request(
                    "POST" if body else "GET", path, body, {k.replace("_", "-"): v for k, v in headers.items()}
                )
                return connection.getresponse().status

        action, as_json = (
            '{"crops": ["visitor-1/a.jpg"], "action": "stranger", "name": ""}',
            {"Content_Type": "application/json"},
        )
        assert url.hostname == "127.0.0.1"
        assert status(f"{url.path}crop?name=visitor-1/a.jpg") == 200
        assert (
            status("/")
            == status("/state")
            == status(f"/{'x' * 32}/state")
            == status("/assign", action, **as_json)
            == 403
        )
        assert status(f"{url.path}state", Host=f"elsewhere.example:{url.port}") == 403
        assert status(f"{url.path}assign", action, Sec_Fetch_Site="same-site", **as_json) == 403
        assert status(f"{url.path}assign", action, Content_Type="text/plain") == 415
        assert status(f"{url.path}crop?name=../Anna/1.jpg") == status(f"{url.path}crop?name={photos}/Anna/1.jpg") == 409
        assert status(f"{url.path}frame?target=elsewhere") == 404
    assert not (photos / "_strangers").exists()
