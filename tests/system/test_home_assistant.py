"""`make test-ha`: a real Home Assistant, broker and daemon, with both blueprints."""

import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

from edge_app.adapters.files import write_atomically
from edge_app.adapters.model_loader import open_model
from edge_app.formats.model import encode
from eigendoor_bench.harness.processes import free_port, until
from eigendoor_bench.harness.rootfs import REPOSITORY, conda, sh
from support.cli import FAMILY, STRANGER, run

VISITOR = "event.eigendoor_door_visitor"


def fire(text):
    return [{"action": "test.fired", "data": {"text": text}}]


STRANGER_ALERT = "A stranger is at the door"


class HomeAssistant:
    def __init__(self, folder, port):
        self._python = conda("home-assistant", "python=3.14", "pip") / "python"
        sh(
            self._python,
            "-m",
            "pip",
            "install",
            "--quiet",
            "homeassistant",
            "paho-mqtt==2.1.0",
            "isal",
            "pillow",
            "aiohasupervisor",
        )
        self.folder, self._port = folder, port
        shutil.copytree(REPOSITORY / "blueprints", folder / "blueprints" / "automation" / "eigendoor")
        self.automations = [
            {"use_blueprint": {"path": f"eigendoor/{name}.yaml", "input": {"visitor": VISITOR, **more}}}
            for name, more in (
                ("greeting", {"actions": fire("hello {{ name }}")}),
                ("greeting", {"actions": fire("only Ben"), "people": ["Ben"]}),
                ("stranger_alert", {"actions": fire("{{ message }}"), "grace": 1}),
            )
        ]

    def start(self, listener):
        settings = {"http": {"server_host": "127.0.0.1", "server_port": free_port()}, "automation": self.automations}
        (self.folder / "configuration.yaml").write_text(json.dumps(settings))
        (self.folder / "seen.json").unlink(missing_ok=True)
        births = listener.heard("homeassistant/status", "").count("online")
        script = Path(__file__).with_name("home_assistant.py")
        self.process = subprocess.Popen([self._python, "-P", script, self.folder, str(self._port)])
        until(lambda: self.process.poll() or listener.heard("homeassistant/status", "").count("online") > births, 900)
        assert self.process.poll() is None
        until((self.folder / "seen.json").exists)

    def close(self):
        self.process.terminate()
        self.process.wait(60)

    def seen(self, what):
        return json.loads((self.folder / "seen.json").read_text())[what]

    def state(self, entity):
        return self.seen("states").get(entity, [None])[0]

    def people(self):
        return sorted(name for entity, (_, name) in self.seen("states").items() if entity.startswith("binary_sensor"))

    def call(self, domain, service, entity):
        write_atomically(self.folder / "call-1.json", json.dumps([domain, service, {"entity_id": entity}]).encode())

    def lines(self, name):
        return (self.folder / name).read_text().splitlines() if (self.folder / name).exists() else []


def test_a_household_in_home_assistant(start, stream, state, photos, broker, listener, closing, tmp_path):
    (photos / "Zoë").rename(photos / "{{ x }} 李明 O'Neil #1")
    run("train", photos, "-o", state / "model.eigen")
    model, daemon = open_model(state / "model.eigen")[0], start(stream.url, broker.port, mqtt={"snapshot": True})
    anna, ben, odd = model.people
    presence = {person: f"binary_sensor.eigendoor_door_{person.id.replace('-', '_')}" for person in model.people}
    home = HomeAssistant(tmp_path / "home", broker.port)
    home.start(listener)
    closing(home)

    def settled():
        until(lambda: home.state(presence[anna]) == "off" and home.state(VISITOR) != "unavailable", 90)
        time.sleep(2)

    settled()
    assert "unavailable" not in [value for value, _ in home.seen("states").values()]
    assert home.seen("states")[presence[odd]][1] == f"eigendoor door {odd.name}"
    assert sorted(each["subtype"] for each in home.seen("triggers")) == sorted(
        [p.name for p in model.people] + ["visitor"]
    )

    (trigger,) = (each for each in home.seen("triggers") if each["subtype"] == "Anna")
    home.automations.append({"triggers": [trigger], "actions": fire("device trigger")})
    home.close()
    home.start(listener)
    settled()
    stream.visit(FAMILY["Anna"])
    until(lambda: home.state(presence[anna]) == "on" and home.state("sensor.eigendoor_door_last_person") == "Anna")
    settled()
    assert sorted(home.lines("fired.txt")) == ["device trigger", "hello Anna"]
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
    until(lambda: "Somebody with a covered face is at the door" in home.lines("fired.txt"))

    write_atomically(state / "model.eigen", encode(model.without(ben)))
    until(lambda: home.state(presence[ben]) is None and len(home.seen("triggers")) == 3)
    home.close()  # and one goes while Home Assistant is away
    write_atomically(state / "model.eigen", encode(model.without(ben).without(odd)))
    until(lambda: listener.status()["people"] == 1)
    home.start(listener)
    settled()
    assert home.people() == [f"eigendoor door {name}" for name in ("Anna", "Motion", "Problem")]
    assert len(home.seen("triggers")) == 2

    home.call("switch", "turn_off", "switch.eigendoor_door_enabled")
    until(lambda: (home.state("switch.eigendoor_door_enabled"), home.state(presence[anna])) == ("off", "unavailable"))
    assert [line for line in home.lines("warnings.log") if not _is_about_the_brokers_restart(line)] == []


def _is_about_the_brokers_restart(line):
    return line.startswith("homeassistant.components.mqtt.client: ") and "connect" in line.lower()
