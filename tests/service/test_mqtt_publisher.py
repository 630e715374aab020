"""Topics, commands and discovery, with a real Mosquitto."""

import dataclasses
import json
import signal
import time

import cv2
import numpy as np
import pytest

from edge_app.adapters.files import write_atomically
from edge_app.adapters.model_loader import open_model
from edge_app.formats.model import encode
from edge_app.formats.names import person_named
from eigendoor_bench.harness.processes import until
from support.cli import FAMILY, STRANGER

BASE, CONFIG = "eigendoor/door/", "homeassistant/device/eigendoor_door/config"
ANNA, ZOE = (f"person/{person_named(name).id}" for name in ("Anna", "Zoë"))


def components(payload):
    return json.loads(payload)["components"]


def until_handled(listener):
    """The daemon answers Home Assistant's "online" only after it has read every message sent before it."""
    before = len(listener.heard("availability"))
    listener.send("homeassistant/status", "online")
    until(lambda: len(listener.heard("availability")) > before)


def test_a_clip_is_announced_once_between_online_and_offline(start, clip, broker, listener):
    daemon = start(clip, broker.guarded_port, mqtt={"username": "door", "password": "hunter2"})
    assert daemon.process.wait(30) == 0
    listener.drain()
    (event,) = listener.events()
    assert (event["event_type"], event["name"], event["camera"]) == ("known", "Zoë", "door")
    order = [m.text for m in listener.messages if m.topic in (BASE + "event", BASE + "availability")]
    assert order == ["online", json.dumps(event, ensure_ascii=False), "offline"]
    assert (listener.heard(ZOE), listener.heard(ANNA)) == (["OFF", "ON", "OFF"], ["OFF"])
    assert "ON" in listener.heard("motion")
    kept = {topic.removeprefix(BASE): text for topic, text in broker.retained().items()}
    assert json.loads(kept.pop("last")) == event
    assert (
        json.loads(kept.pop("status")).items() >= {"people": 3, "model_id": event["model_id"], "problems": []}.items()
    )
    people = {ANNA: "OFF", ZOE: "OFF", f"person/{person_named('Ben').id}": "OFF"}
    assert kept.pop(CONFIG)
    assert kept.pop(ZOE.replace("person", "seen")) >= event["time"][:16] and kept.pop("strangers") == "0"
    assert kept == {"availability": "offline", "camera": "offline", "motion": "OFF", "enabled": "ON", **people}


def test_a_stranger_gives_a_snapshot_if_asked_and_then_waits_for_review(start, stream, broker, listener):
    start(stream.url, broker.port, mqtt={"snapshot": True, "protocol": "3.1.1"})
    until(lambda: listener.latest("camera") == "online")
    stream.visit(STRANGER, 3)
    until(lambda: listener.status()["faces_waiting"] == 1)
    snapshot, event = (m for m in listener.messages if m.topic in (BASE + "snapshot", BASE + "event"))
    assert cv2.imdecode(np.frombuffer(snapshot.payload, np.uint8), cv2.IMREAD_COLOR).shape[0] > 100
    assert json.loads(event.text)["event_type"] == "unrecognised"
    assert BASE + "snapshot" not in broker.retained()


def test_nobody_is_left_on_after_a_crash(start, stream, broker, listener):
    daemon = start(stream.url, broker.port)
    until(lambda: listener.latest("camera") == "online")
    stream.visit(FAMILY["Anna"])
    until(lambda: listener.events() and not stream.queue)
    daemon.close(signal.SIGKILL)
    until(lambda: listener.latest("availability") == "offline")
    listener.messages.clear()
    daemon = start(stream.url, broker.port)
    until(lambda: listener.latest("availability") == "online")
    assert [m.text for m in listener.messages if m.topic in (BASE + ANNA, BASE + "availability")] == ["OFF", "online"]
    until_handled(listener)
    daemon.close()
    until(lambda: listener.latest("availability") == "offline")
    assert json.loads(broker.retained()[BASE + "last"])["name"] == "Anna"
    assert listener.events() == []


def test_the_privacy_switch_closes_the_camera_and_survives_a_restart(start, stream, broker, listener):
    daemon = start(stream.url, broker.port)
    until(lambda: listener.latest("camera") == "online")
    listener.send(BASE + "enabled/set", "OFF")
    until(lambda: (listener.latest("enabled"), listener.latest("camera"), stream.viewers) == ("OFF", "offline", set()))
    daemon.close(signal.SIGKILL)
    listener.messages.clear()
    start(stream.url, broker.port)
    until(lambda: listener.status().get("fps") == 0)
    assert (listener.heard("enabled"), stream.viewers) == (["OFF"], set())
    listener.send(BASE + "enabled/set", " on\n")
    until(lambda: listener.latest("camera") == "online")


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_retained_junk_and_oversized_commands_do_nothing(start, stream, broker, listener, protocol):
    listener.send(BASE + "enabled/set", "OFF", retain=True)
    listener.send(BASE + "cmd/test", "PRESS", retain=True)
    listener.send(BASE + "last", b"\xff[[[", retain=True)
    daemon = start(stream.url, broker.port, mqtt={"protocol": protocol})
    until(lambda: listener.latest("camera") == "online")
    for payload in (b"", b"\xff\xfe\0", b"OFFF", b'{"state": "OFF"}', b"OFF" + b" " * (4 << 20)):
        listener.send(BASE + "enabled/set", payload)
        until_handled(listener)  # one at a time, since only the newest message on a topic is kept
    listener.send(BASE + "cmd/test", bytes(4 << 20))
    until_handled(listener)
    assert daemon.close() == 0  # which sends any event that it still holds
    until(lambda: listener.latest("availability") == "offline")
    assert (listener.events(), set(listener.heard("enabled"))) == ([], {"ON"})
    assert daemon.log.count("connected to") == 1 and "switched" not in daemon.log


def test_a_flood_of_test_commands_gives_at_most_one_event_a_second(start, stream, broker, listener):
    daemon = start(stream.url, broker.port)
    until(lambda: listener.latest("camera") == "online")
    began = time.monotonic()
    for _ in range(8):
        for _ in range(25):
            listener.client.publish(BASE + "cmd/test")
        until_handled(listener)
    seconds = time.monotonic() - began
    assert daemon.close() == 0
    until(lambda: listener.latest("availability") == "offline")
    assert {event["event_type"] for event in listener.events()} == {"test"}
    assert len(listener.events()) <= 2 + seconds


def test_any_name_stays_text_and_every_topic_stays_plain(start, state, clip, broker, listener):
    model = open_model(state / "model.eigen")[0]
    for names in (("Zoë O'Neil #1", "李明", "a/b+c"), ("+", "{% if %}", "{{ x }}")):
        write_atomically(
            state / "model.eigen", encode(dataclasses.replace(model, people=tuple(map(person_named, names))))
        )
        assert start(clip, broker.port).process.wait(30) == 0
        assert listener.events()[-1]["name"] == names[2]
        kept = broker.retained()
        assert sorted(t for t in kept if "/person/" in t) == sorted(f"{BASE}person/{person_named(n).id}" for n in names)
        holding = [
            (key, text) for each in components(kept[CONFIG]).values() for key, text in each.items() if text in names
        ]
        assert sorted(holding) == sorted((key, name) for name in names for key in ("name", "subtype"))


@pytest.mark.parametrize("away", ["nobody", "the daemon", "the broker"])
def test_a_removed_person_leaves_nothing_retained_whoever_was_away(start, state, stream, broker, listener, away):
    daemon = start(stream.url, broker.port)
    until(lambda: listener.latest("camera") == "online")
    stream.visit(FAMILY["Anna"])
    until(lambda: listener.latest("last") and not stream.queue)
    before, model = components(listener.latest(CONFIG, "")), open_model(state / "model.eigen")[0]
    {"nobody": int, "the daemon": daemon.close, "the broker": broker.close}[away]()
    write_atomically(state / "model.eigen", encode(model.without(model.people[0])))
    if away == "the broker":
        until(lambda: daemon.status()["people"] == 2)
        broker.start()
    elif away == "the daemon":
        start(stream.url, broker.port)
    until(lambda: listener.status()["people"] == 2 and "anna" not in str(broker.retained()).lower())
    removal, after = map(components, listener.heard(CONFIG, "")[-2:])
    assert len(before) - len(after) == 3
    assert removal == after | {key: {"platform": before[key]["platform"]} for key in before.keys() - after.keys()}
    assert "anna" not in (state / "announced").read_text()


def test_all_is_sent_again_when_home_assistant_starts_and_cameras_share_a_broker(
    start, stream, broker, listener, tmp_path
):
    for camera_id in ("door", "Tür", "Tar"):
        start(stream.url, broker.port, camera_id=camera_id, folder=tmp_path / camera_id)
    until(lambda: sum(m.topic.endswith("/camera") and m.text == "online" for m in listener.messages) == 3)
    listener.messages.clear()
    listener.send("homeassistant/status", "online")
    until(lambda: sum(m.topic.endswith("/availability") for m in listener.messages) == 3)
    configs = {m.topic: components(m.text) for m in listener.messages if m.topic.endswith("/config")}
    ids = [each["unique_id"] for own in configs.values() for each in own.values() if "unique_id" in each]
    assert len(configs) == 3 and len(set(ids)) == len(ids) > 30
    assert all(topic.isascii() for topic in configs)
    assert listener.heard("enabled") == ["ON"]
