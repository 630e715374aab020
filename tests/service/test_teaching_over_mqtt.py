"""Teaching, looking and the visitors' pictures, with a real daemon, camera stream and Mosquitto."""

import json
import signal
import time

import cv2
import numpy as np
import pytest

from edge_app.adapters.files import lock
from edge_app.adapters.jpeg import single_centred_look
from edge_app.adapters.model_loader import open_model
from edge_app.formats.names import person_named
from edge_app.formats.spool_entry import decode_entry
from edge_app.service.mqtt_commands import BURST
from edge_app.storage.lesson_store import LessonStore
from eigendoor_bench.harness.processes import until
from eigendoor_trainer.synthetic import scenes
from support.cli import FAMILY, STRANGER, spooled, visit
from support.mjpeg_server import Stream, encoded
from support.teaching import BASE, command

CONSENTS = {"teach": True, "snapshot": True}


@pytest.fixture
def door(start, stream, broker, listener):
    def started(**mqtt):
        listener.messages.clear()
        daemon = start(stream.url, broker.port, mqtt=mqtt)
        until(lambda: listener.latest("camera") == "online")
        return daemon

    return started


def waiting(listener):
    return json.loads(listener.latest("waiting"))["visit_id"]


def name_shown(listener, **answer):
    """As a user does, who is told to look again if the picture has only just changed."""
    results = (command(listener, "cmd/name", {"visit_id": "waiting", **answer}) for _ in range(BURST))
    return next(result for result in results if "only just" not in result["message"] or time.sleep(0.5))


def picture(content):
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)


def test_an_empty_device_is_taught_during_the_visit_and_knows_her_after_a_crash(door, state, stream, listener, broker):
    (state / "model.eigen").unlink()
    daemon, name = door(**CONSENTS), "{{ x }} 李明 O'Neil #1+"
    stream.visit(STRANGER, 5)
    (event,) = until(listener.events)
    until(lambda: listener.latest("strangers") == "1")
    result = command(listener, "cmd/name", {"visit_id": event["visit_id"], "name": name, "ref": "mine"})
    person = person_named(name)
    assert result.items() >= {"ok": True, "name": name, "person_id": person.id, "ref": "mine"}.items()
    until(lambda: listener.events()[-1]["name"] == name and listener.latest("strangers") == "0" and not stream.queue)
    daemon.close(signal.SIGKILL)
    seen = broker.retained()[f"{BASE}seen/{person.id}"]
    door(**CONSENTS)
    command(listener, "cmd/skip")  # by its answer, the retained topics have been read back
    assert broker.retained()[f"{BASE}seen/{person.id}"] == seen
    stream.visit(STRANGER)
    assert until(listener.events)[0]["name"] == name
    assert (listener.status()["people"], waiting(listener)) == (1, None)
    assert command(listener, "cmd/forget", {"name": name})["ok"]
    until(lambda: person.id not in str(broker.retained()))


def test_what_one_camera_is_taught_the_other_knows(start, stream, broker, listener, closing):
    porch = closing(Stream())
    start([{"id": "door", "source": stream.url}, {"id": "porch", "source": porch.url}], broker.port, mqtt=CONSENTS)
    until(lambda: listener.latest("camera") == listener.latest("camera", "eigendoor/porch/") == "online")
    porch.visit(STRANGER, 3)
    assert command(listener, "cmd/name", {"visit_id": until(listener.events)[0]["visit_id"], "name": "Pat"})["ok"]
    stream.visit(STRANGER)
    assert until(lambda: [event["name"] for event in listener.events() if event["camera"] == "door"]) == ["Pat"]


def test_the_waiting_visitor_stays_until_she_is_named_or_skipped(door, state, listener):
    first, second = (entry.id[:8] for entry in spooled(state, visit(STRANGER, 2), visit(scenes.figure(21), 1)))
    door(**CONSENTS)
    one = until(lambda: waiting(listener))
    (other,) = {first, second} - {one}
    assert command(listener, "cmd/skip")["ok"] and waiting(listener) == other
    assert name_shown(listener, name="Pat")["visit_id"] == other and waiting(listener) == one
    assert name_shown(listener, **{"as": "stranger"})["visit_id"] == one and waiting(listener) is None
    pictures = [m.payload for m in listener.messages if m.topic == BASE + "waiting/picture"]
    assert pictures[-1] == b"" and pictures[-2] == pictures[-4] != pictures[-3]
    assert listener.status()["faces_waiting"] == 0
    before = len(listener.heard("result"))
    for _ in range(2):  # a double tap
        listener.send(BASE + "cmd/undo", "")
    until(lambda: len(listener.heard("result")) == before + 2)
    assert [json.loads(each)["ok"] for each in listener.heard("result")[before:]] == [True, False]
    assert waiting(listener) == one and listener.status()["people"] == len(FAMILY) + 1


def test_without_consent_nothing_is_taught_and_no_picture_leaves(door, state, stream, listener):
    (entry,) = spooled(state, visit(scenes.figure(21), 1))
    door()
    for name in ("cmd/name", "cmd/undo", "cmd/forget"):
        result = command(
            listener, name, {"name": "Pat"} | {"visit_id": entry.id[:8]} if name == "cmd/name" else {"name": "Pat"}
        )
        assert not result["ok"] and "mqtt.teach" in result["message"]
    stream.visit(STRANGER)
    listener.send(BASE + "cmd/look")
    until(lambda: listener.events() and listener.latest("look") and not stream.queue)
    assert not any(message.payload.startswith(b"\xff\xd8") for message in listener.messages)
    assert not (state / "taught").exists()


def test_junk_an_unknown_visit_and_a_flood_each_get_a_result_and_change_nothing(door, state, listener):
    (entry,) = spooled(state, visit(STRANGER, 1))
    good = {"visit_id": entry.id[:8], "name": "Pat"}
    listener.send(BASE + "cmd/name", json.dumps(good), retain=True)
    daemon = door(**CONSENTS)
    for name, payload, words in (
        ("cmd/name", b"\xff[", "send JSON"),
        ("cmd/name", good | {"as": "stranger"}, "send JSON"),
        ("cmd/name", good | {"ref": "x" * 1024}, "longer than 1024"),
        ("cmd/name", good | {"visit_id": "0badcafe"}, "no picture of visit"),
        ("cmd/nmae", good, "no such command"),
        ("enabled/set", "maybe", "ON or OFF"),
    ):
        result = command(listener, name, payload)
        assert not result["ok"] and words in result["message"]
    until(lambda: "enabled/set was not understood" in str(listener.status()["problems"]))
    assert "cmd/name was not understood" in daemon.log
    for number in range(2000):
        listener.client.publish(BASE + "cmd/name", json.dumps(good | {"visit_id": f"{number:08x}"}))
    listener.send(BASE + "enabled/set", "false")
    until(lambda: listener.latest("enabled") == "OFF" and "too many commands" in str(listener.heard("result")))
    assert len(listener.heard("result")) < 100 and not (state / "taught").exists()


def test_a_name_waits_for_a_deploy_that_holds_the_folder(door, state, listener):
    (entry,) = spooled(state, visit(STRANGER, 1))
    daemon = door(**CONSENTS)
    with lock(state / "exchange.lock", 1, ""):
        listener.send(BASE + "cmd/name", json.dumps({"visit_id": entry.id[:8], "name": "Pat"}))
        listener.send(BASE + "cmd/test")
        until(listener.events)
        assert (daemon.status()["people"], LessonStore(state).ids()) == (3, [])
    assert json.loads(until(lambda: listener.latest("result")))["name"] == "Pat"


def test_two_strangers_together_each_get_their_own_picture_and_a_return_is_counted(door, state, stream, listener):
    daemon, people = door(**CONSENTS), [STRANGER, scenes.figure(21)]
    stream.play(
        scenes.doorway([scenes.walk_up(who, -0.6, 60, x=x) for who, x in zip(people, (170, 470), strict=True)], 3)
    )
    until(lambda: len(listener.heard("picture")) == 4 and listener.status()["faces_waiting"] == 2)
    assert "2" in listener.heard("strangers") and [event["visits"] for event in listener.events()] == [1, 1]
    analyser, sent = open_model(state / "model.eigen")[1], [m for m in listener.messages if "/door/picture" in m.topic]
    stored = {path.name[:8]: decode_entry(path.read_bytes()) for path in (state / "spool").glob("*.visit")}
    for before, content, after in (sent[:3], sent[3:]):
        visit_id, face = content.topic[-8:], analyser.looks(picture(content.payload))[0].embedding
        assert [json.loads(each.text)["visit_id"] for each in (before, after)] == [None, visit_id]
        assert (
            max(stored, key=lambda key: single_centred_look(analyser, stored[key].crops[0]).embedding @ face)
            == visit_id
        )
    daemon.close()
    door(**CONSENTS)
    stream.visit(STRANGER)
    assert until(listener.events)[0]["visits"] == 2
    until(lambda: 3 in (json.loads(each)["number"] for each in listener.heard("picture")))


def test_look_sees_who_has_not_moved_and_obeys_the_privacy_switch(door, stream, listener):
    def look():
        before = len(listener.heard("look"))
        listener.send(BASE + "cmd/look", "PRESS")
        return json.loads(until(lambda: listener.heard("look")[before:])[0])

    actors = [scenes.walk_up(FAMILY["Anna"], -9, 60, x=170), scenes.walk_up(STRANGER, -9, 60, x=470)]
    (stream.background,) = encoded(scenes.doorway(actors, 1 / scenes.FPS))
    door(scene=True)
    assert look().items() >= {"event_type": "look", "names": ["Anna"], "strangers": 1}.items()
    listener.send(BASE + "enabled/set", "0")
    until(lambda: listener.latest("enabled") == "OFF")
    assert look().items() >= {"event_type": "no_picture", "faces": []}.items()
    (scene,) = (message.payload for message in listener.messages if message.topic == BASE + "scene")
    assert picture(scene).shape == (480, 640, 3) and "privacy switch" in listener.latest("result")
