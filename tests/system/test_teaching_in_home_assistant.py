"""`make test-ha`: an empty device is taught from a phone's notifications, and from the manual's card in Chromium."""

import json
import re
import shutil
import time

import pytest
import yaml

from edge_app.formats.names import person_named
from edge_app.service.waiting import SETTLE_S
from eigendoor_bench.harness.browser import chromium
from eigendoor_bench.harness.processes import until
from eigendoor_bench.harness.rootfs import REPOSITORY
from eigendoor_trainer.networks import networks_path
from eigendoor_trainer.synthetic import scenes
from support.cli import FAMILY, STRANGER, spooled, visit
from support.home_assistant import VISITOR, HomeAssistant, Phone, fire, from_blueprint
from support.mjpeg_server import encoded

ODD_NAME = "{{ 1 + 1 }} 李明 O'Neil #1"


@pytest.fixture
def assistant(start, stream, state, broker, listener, closing, tmp_path):
    (state / "model.eigen").unlink()
    shutil.copy(networks_path(), state)
    start(stream.url, broker.port, mqtt={"snapshot": True, "teach": True})
    home = closing(HomeAssistant(tmp_path / "home", broker.port))
    (card,) = re.findall(r"```yaml\n(type: vertical-stack.*?)```", (REPOSITORY / "docs/teaching.md").read_text(), re.S)
    home.store("lovelace", {"config": {"views": [{"title": "Door", "cards": [yaml.safe_load(card)]}]}})
    home.automations += [
        from_blueprint("greeting", visitor=VISITOR, actions=fire("hello {{ name }}")),
        from_blueprint(
            "doorbell", doorbell="input_button.bell", look="button.eigendoor_door_look", actions=fire("{{ message }}")
        ),
    ]
    home.start(listener)
    until(lambda: home.state("sensor.eigendoor_door_strangers") == "0", 90)
    yield home
    assert home.warnings() == []


def is_greeted_next_time(home, stream, listener, person, name):
    """A name that is given just after a visit greets at once, and the next greeting is then half a minute away."""

    def named():
        return [event for event in listener.events() if event["name"] == name]

    stream.play(scenes.doorway([], 2))
    until(lambda: not stream.queue)
    earlier = {event["visit_id"] for event in listener.events()}
    stream.play(scenes.doorway([], 36 if named() else 1))
    stream.visit(person)
    until(lambda: any(event["visit_id"] not in earlier for event in named()) and not stream.queue, 90)
    return until(lambda: home.lines("fired.txt").count(f"hello {name}") == len(named()))


def test_strangers_are_named_from_their_notifications(assistant, stream, listener, closing):
    home = assistant
    phone = closing(Phone(home))
    options = {"people": ["Anna"], "grace": 1, "pictures_kept": 2, "media_folder": str(home.folder / "media")}
    home.automations.append(from_blueprint("name_visitor", visitor=VISITOR, phone=phone.device_id, **options))
    home.configure()
    home.call("automation", "reload")

    def answer(notification, title, **more):
        before = len(phone.notifications)
        phone.tap(notification, title, **more)
        return until(lambda: phone.notifications[before:])[0]["message"]

    def together(*people):
        return [scenes.walk_up(who, -0.6, 60, x=x) for who, x in zip(people, (170, 470), strict=True)]

    stream.visit(FAMILY["Anna"], 3)
    (first,) = until(lambda: phone.notifications)
    first_picture = home.request(first["data"]["image"])
    assert first["title"] == "A stranger is at the door"
    assert [each["title"] for each in first["data"]["actions"]] == ["This is Anna", "This is…", "Stranger"]
    until(lambda: listener.status()["faces_waiting"])
    assert "Nothing was done" in answer(first, "This is…", reply_text="a/b")
    assert answer(first, "This is Anna") == "Anna is known from now on."
    assert is_greeted_next_time(home, stream, listener, FAMILY["Anna"], "Anna")

    phone.notifications.clear()
    stream.play(scenes.doorway([], 2))
    stream.play(scenes.doorway(together(STRANGER, FAMILY["Ben"]), 3))
    until(lambda: len(phone.notifications) == 2 and listener.status()["faces_waiting"] == 2)
    sent = {message.topic[-8:]: message.payload for message in listener.messages if "/door/picture/" in message.topic}
    assert first_picture == sent.pop(first["data"]["tag"][-8:])
    assert len(list((home.folder / "media" / "eigendoor").iterdir())) == 2
    for notification in phone.notifications:
        assert home.request(notification["data"]["image"]) == sent.pop(notification["data"]["tag"][-8:])
    one, other = phone.notifications
    assert answer(one, "This is…", reply_text=ODD_NAME) == f"{ODD_NAME} is known from now on."
    assert "a stranger" in answer(other, "Stranger")

    masked = {"event_type": "unclear", "reason": "covered", "visit_id": "12345e67", "name": None, "person_id": None}
    listener.send("eigendoor/door/event", json.dumps(listener.events()[-1] | masked | {"visits": None}))
    until(lambda: phone.notifications[-1].get("title") == "Somebody with a covered face is at the door")
    assert (
        phone.notifications[-1]["data"].keys() & {"image"} == set() and not phone.notifications[-1]["data"]["actions"]
    )

    *_, stream.background = encoded(scenes.doorway(together(FAMILY["Anna"], scenes.figure(21)), 3))
    until(lambda: home.state("binary_sensor.eigendoor_door_motion") == "on")
    until(
        lambda: (
            home.state("binary_sensor.eigendoor_door_motion") == "off"
            or home.state("sensor.eigendoor_door_strangers") == "1"
        )
    )
    home.call("input_button", "press", "input_button.bell")
    until(lambda: "Anna and a stranger are at the door" in home.lines("fired.txt"))
    home.call("switch", "turn_off", "switch.eigendoor_door_enabled")
    until(lambda: home.state("switch.eigendoor_door_enabled") == "off")
    home.call("input_button", "press", "input_button.bell")
    until(lambda: home.lines("fired.txt")[-1] == "Somebody is at the door")


def test_a_stranger_is_named_from_the_dashboard_at_a_phones_size(assistant, stream, listener, state, program, tmp_path):
    home = assistant

    def comes_up(person):
        stream.visit(person, 3)
        until(lambda: home.state("binary_sensor.eigendoor_door_waiting") == "on" and not stream.queue)
        time.sleep(SETTLE_S)

    def says(words):
        page.get_by_text(words).wait_for()

    def choose(name):
        page.locator("hui-select-entity-row").get_by_text("Who?").filter(visible=True).first.click()
        page.get_by_role("menuitem", name=name).or_(page.get_by_role("option", name=name)).click()

    with chromium(program("chromium")) as page:
        page.set_viewport_size({"width": 390, "height": 760})
        login = {"access_token": home.token, "hassUrl": home.url, "expires": 1000 * (time.time() + 1500)}
        page.add_init_script(f"localStorage.hassTokens = {json.dumps(json.dumps(login))}")
        page.goto(f"{home.url}/lovelace/0")
        field = page.locator("hui-text-entity-row input")
        try:
            says("Nobody is waiting")
            comes_up(FAMILY["Anna"])
            until(lambda: page.locator("hui-image img").evaluate("image => image.naturalWidth") == 720)
            page.screenshot(path=tmp_path / "waiting.png")
            field.fill("Anna")
            page.keyboard.press("Enter")
            says("Anna is known from now on")
            assert is_greeted_next_time(home, stream, listener, FAMILY["Anna"], "Anna")
            assert home.state(f"binary_sensor.eigendoor_door_{person_named('Anna').id.replace('-', '_')}")

            comes_up(STRANGER)
            field.fill("a/b")
            page.keyboard.press("Enter")
            says("also a folder's name")
            until(lambda: field.input_value() == "")
            choose("Anna")
            says("unlike Anna's")
            page.screenshot(path=tmp_path / "refused.png")
            for button, words in ("Skip", "Skipped"), ("Stranger", "now taught as a stranger"), ("Undo", "no longer"):
                page.get_by_text(button, exact=True).click()
                says(words)

            spooled(state, visit(FAMILY["Anna"], 1))
            until(lambda: listener.status()["faces_waiting"] == 2)
            page.get_by_text("Skip", exact=True).click()
            says("Skipped")
            time.sleep(SETTLE_S)
            choose("Anna")
            says("Added that visit to Anna")
            page.locator("hui-select-entity-row").get_by_text("Who?").filter(visible=True).first.wait_for()
        finally:
            page.screenshot(path=tmp_path / "last.png")
