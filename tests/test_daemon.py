"""The daemon as its own process, with a real Mosquitto on loopback."""

import json
import queue
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from stage import film, run

EIGENDOORD = Path(sys.executable).with_name("eigendoord")
LOGIN = 'username = "door"\npassword = "hunter2"\n'


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def broker(program, tmp_path):
    port, passwords, settings = free_port(), tmp_path / "passwords", tmp_path / "mosquitto.conf"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", passwords, "door", "hunter2"], check=True)
    # "user root" only stops a root Mosquitto from changing to a user who cannot read the passwords.
    settings.write_text(f"listener {port} 127.0.0.1\npassword_file {passwords}\nuser root\n")
    with subprocess.Popen([program("mosquitto"), "-c", settings], stderr=subprocess.PIPE, text=True) as process:
        assert any("running" in line for line in process.stderr)
        yield port
        process.kill()


@pytest.fixture
def subscribe(broker):
    clients = []

    def connect():
        """Returns a function that gives the next (topic, payload, retained)."""
        messages, client = queue.Queue(), Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set("door", "hunter2")
        client.on_subscribe = lambda *_: messages.put("subscribed")
        client.on_message = lambda _, __, m: messages.put((m.topic, m.payload.decode(), bool(m.retain)))
        client.connect("127.0.0.1", broker)
        client.subscribe("#")
        client.loop_start()
        clients.append(client)
        assert messages.get(timeout=10) == "subscribed"
        return lambda timeout=20: messages.get(timeout=timeout)

    yield connect
    for client in clients:
        client.disconnect()
        client.loop_stop()


@pytest.fixture
def start(tmp_path, model_path, clip):
    assert run("deploy", model_path, tmp_path / "state").code == 0
    processes = []

    def daemon(port=None, login=LOGIN, source=clip, state="state"):
        mqtt = f'[mqtt]\nhost = "127.0.0.1"\nport = {port}\n{login}' if port else ""
        config = tmp_path / "door.toml"
        config.write_text(f'camera_id = "porch"\nstate_dir = "{state}"\n[camera]\nsource = "{source}"\n{mqtt}')
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        processes.append(subprocess.Popen([EIGENDOORD, "--config", config], **pipes))
        return processes[-1]

    yield daemon
    for process in processes:
        process.kill()
        process.communicate()


def test_a_clip_is_announced_once_between_online_and_offline(start, broker, subscribe):
    receive = subscribe()
    process = start(broker)
    assert receive()[:2] == ("eigendoor/porch/availability", "online")
    topic, payload, _ = receive()
    assert topic == "eigendoor/porch/event"
    assert json.loads(payload).items() >= {"event_type": "known", "name": "Zoë", "camera": "porch"}.items()
    assert receive()[:2] == ("eigendoor/porch/availability", "offline")
    assert process.wait(20) == 0

    later = subscribe()
    assert later() == ("eigendoor/porch/availability", "offline", True)
    with pytest.raises(queue.Empty):  # the event was not retained
        later(timeout=0.3)


@pytest.mark.parametrize(("how", "code"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_stopped_or_killed_it_goes_offline(start, broker, subscribe, tmp_path, how, code):
    receive = subscribe()
    process = start(broker, source=film(tmp_path / "empty.mp4", [], 30))
    assert receive()[1] == "online"
    process.send_signal(how)
    assert receive()[1] == "offline"
    assert process.wait(20) == code


def test_a_wrong_password_is_explained_once_and_not_shown(start, broker):
    _, log = start(broker, LOGIN.replace("hunter2", "hunter3")).communicate(timeout=30)
    assert log.count("check mqtt.username and mqtt.password") == 1
    assert "hunter" not in log


def test_without_its_broker_it_runs_on_and_drops_events(start):
    process = start(free_port())
    _, log = process.communicate(timeout=30)
    assert (process.returncode, log.count("cannot be reached"), log.count("dropped")) == (0, 1, 1)


def test_without_mqtt_events_are_printed_and_a_file_plays_in_real_time(start):
    began = time.monotonic()
    out, _ = start().communicate(timeout=30)
    assert [json.loads(line)["name"] for line in out.splitlines()] == ["Zoë"]
    assert time.monotonic() - began > 1.7


def test_without_a_model_everybody_is_unrecognised(start):
    out, log = start(state="elsewhere").communicate(timeout=30)
    assert [json.loads(line)["event_type"] for line in out.splitlines()] == ["unrecognised"]
    assert "eigendoor deploy" in log
