"""`make test-ha`: a real Home Assistant, broker and daemon, with the greeting and the stranger alert."""

import json
import signal
import time

from edge_app.adapters.files import write_atomically
from edge_app.adapters.model_loader import open_model
from edge_app.formats.model import encode
from eigendoor_bench.harness.processes import until
from support.cli import FAMILY, STRANGER, run
from support.home_assistant import VISITOR, HomeAssistant, fire, from_blueprint
from support.mjpeg_server import Stream

STRANGER_ALERT = "A stranger is at the door"


def test_a_household_in_home_assistant(start, stream, state, photos, broker, listener, closing, tmp_path):
    (photos / "Zoë").rename(photos / "{{ x }} 李明 O'Neil #1")
    run("train", photos, "-o", state / "model.eigen")
    model, daemon = open_model(state / "model.eigen")[0], start(stream.url, broker.port, mqtt={"snapshot": True})
    anna, ben, odd = model.people
    presence = {person: f"binary_sensor.eigendoor_door_{person.id.replace('-', '_')}" for person in model.people}
    home = HomeAssistant(tmp_path / "home", broker.port)
    home.automations += [
        from_blueprint("greeting", visitor=VISITOR, actions=fire("hello {{ name }}")),
        from_blueprint("greeting", visitor=VISITOR, actions=fire("only Ben"), people=["Ben"]),
        from_blueprint("stranger_alert", visitor=VISITOR, actions=fire("{{ message }}"), grace=1),
    ]
    closing(home).start(listener)

    def settled():
        until(lambda: home.state(presence[anna]) == "off" and home.state(VISITOR) != "unavailable", 90)
        time.sleep(2)

    settled()
    assert "unavailable" not in [value for value, _ in home.seen("states").values()]
    assert home.seen("states")[presence[odd]][1] == f"eigendoor door {odd.name}"
    assert sorted(each["subtype"] for each in home.seen("triggers")) == sorted(
        [p.name for p in model.people] + ["visitor", "visitor"]
    )

    (trigger,) = (each for each in home.seen("triggers") if each["subtype"] == "Anna")
    (unclear,) = (each for each in home.seen("triggers") if each["type"] == "unclear")
    home.automations.append({"triggers": [trigger], "actions": fire("device trigger")})
    home.automations.append({"triggers": [unclear], "actions": fire("unclear trigger")})
    home.close()
    home.start(listener)
    settled()
    stream.visit(FAMILY["Anna"])
    until(lambda: home.state(presence[anna]) == "on" and home.state("sensor.eigendoor_door_last_person") == "Anna")
    settled()
    assert sorted(home.lines("fired.txt")) == ["device trigger", "hello Anna"]
    assert home.state(presence[anna].replace("binary_", "") + "_last_seen").startswith("20")
    assert home.state("image.eigendoor_door_snapshot") != "unknown"

    home.close()
    home.start(listener)
    settled()
    broker.close(signal.SIGTERM)
    until(lambda: home.state(VISITOR) == "unavailable")
    broker.start()
    settled()
    for how in (signal.SIGTERM, signal.SIGKILL):
        daemon.close(how)
        until(lambda: home.state(VISITOR) == "unavailable")
        daemon = start(stream.url, broker.port, mqtt={"snapshot": True})
        settled()
    home.call("button", "press", "button.eigendoor_door_test")
    until(lambda: listener.events()[-1]["event_type"] == "test")
    stream.visit(STRANGER, 3)
    until(
        lambda: home.state("sensor.eigendoor_door_faces_waiting") == "1" and STRANGER_ALERT in home.lines("fired.txt")
    )
    assert sorted(home.lines("fired.txt")) == [STRANGER_ALERT, "device trigger", "hello Anna"]
    covered = listener.events()[-1] | {"event_type": "unclear", "reason": "covered", "visit_id": "0badcafe"}
    listener.send("eigendoor/door/event", json.dumps(covered))
    until(lambda: {"Somebody with a covered face is at the door", "unclear trigger"} <= {*home.lines("fired.txt")})

    write_atomically(state / "model.eigen", encode(model.without(ben)))
    until(lambda: home.state(presence[ben]) is None and len(home.seen("triggers")) == 4)
    home.close()  # and one goes while Home Assistant is away
    write_atomically(state / "model.eigen", encode(model.without(ben).without(odd)))
    until(lambda: listener.status()["people"] == 1)
    home.start(listener)
    settled()
    assert home.people() == [f"eigendoor door {name}" for name in ("Anna", "Motion", "Problem")]
    assert len(home.seen("triggers")) == 3

    home.call("switch", "turn_off", "switch.eigendoor_door_enabled")
    until(lambda: (home.state("switch.eigendoor_door_enabled"), home.state(presence[anna])) == ("off", "unavailable"))
    assert [line for line in home.warnings() if not _is_about_the_brokers_restart(line)] == []


def test_two_cameras_are_two_devices_with_their_own_visitors(start, stream, broker, listener, closing, tmp_path):
    streams, home = {"door": stream, "porch": closing(Stream())}, HomeAssistant(tmp_path / "home", broker.port)
    start([{"id": name, "source": each.url} for name, each in streams.items()], broker.port)
    visitors = {name: VISITOR.replace("_door_", f"_{name}_") for name in streams}
    for name, visitor in visitors.items():
        home.automations.append(from_blueprint("greeting", visitor=visitor, actions=fire(name + ": {{ name }}")))
    closing(home).start(listener)
    until(lambda: all(home.state(each) not in (None, "unavailable") for each in visitors.values()), 90)
    time.sleep(2)
    streams["door"].visit(FAMILY["Anna"])
    streams["porch"].visit(FAMILY["Ben"])
    until(lambda: sorted(home.lines("fired.txt")) == ["door: Anna", "porch: Ben"])
    home.call("switch", "turn_off", "switch.eigendoor_porch_enabled")
    until(lambda: not streams["porch"].viewers and home.state("switch.eigendoor_porch_enabled") == "off")
    assert (home.state("switch.eigendoor_door_enabled"), len(stream.viewers), home.warnings()) == ("on", 1, [])


def _is_about_the_brokers_restart(line):
    return line.startswith("homeassistant.components.mqtt.client: ") and "connect" in line.lower()
