"""A real Mosquitto that is absent, refusing, restarted, frozen, or behind TLS."""

import signal
import subprocess

import pytest

from edge_app.commands.checks import try_broker
from edge_app.errors import Fault
from edge_app.settings import MqttSettings
from eigendoor_bench.harness.processes import Listener, Mosquitto, free_port, until
from support.cli import FAMILY


def test_a_wrong_password_is_explained_once_and_not_shown(start, stream, broker):
    daemon = start(stream.url, broker.guarded_port, mqtt={"username": "door", "password": "hunter3"})
    until(lambda: daemon.status().get("problems"))
    until(lambda: broker.log.count("not authorised") >= 3)
    assert daemon.log.count("the broker") == daemon.log.count("check mqtt.username and mqtt.password") == 1
    assert "hunter" not in daemon.log + str(daemon.status())


def test_without_its_broker_it_runs_on_and_drops_events(start, clip):
    daemon = start(clip, free_port())
    assert daemon.process.wait(30) == 0
    assert (daemon.log.count("cannot be reached"), daemon.log.count("dropped")) == (1, 1)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP], ids=["restarted", "killed", "frozen"])
def test_a_broker_that_comes_back_gets_the_current_state_and_no_old_event(start, stream, broker, listener, how):
    daemon = start(stream.url, broker.port)
    until(lambda: listener.latest("camera") == "online")
    broker.process.send_signal(how) if how == signal.SIGSTOP else broker.close(how)
    stream.visit(FAMILY["Anna"])
    until(lambda: daemon.status()["events_dropped"] == 1)
    broker.process.send_signal(signal.SIGCONT) if how == signal.SIGSTOP else broker.start()
    until(lambda: listener.status()["events_dropped"] == 1 and not listener.status()["problems"] and not stream.queue)
    stream.visit(FAMILY["Ben"])
    assert [event["name"] for event in until(listener.events)] == ["Ben"]
    until(lambda: "Ben" in (listener.latest("last") or ""))
    assert not any("Anna" in last for last in listener.heard("last"))
    kept = broker.retained()
    assert kept["eigendoor/door/availability"] == kept["eigendoor/door/camera"] == "online"
    assert "homeassistant/device/eigendoor_door/config" in kept


def test_a_broker_that_hangs_is_named_and_holds_up_neither_start_nor_stop(start, stream, broker):
    broker.process.send_signal(signal.SIGSTOP)
    daemon = start(stream.url, broker.port)
    until(lambda: daemon.status().get("camera_online"))
    assert "does not answer" in until(lambda: daemon.status()["problems"])[0]
    assert daemon.close() == 0


def test_what_is_not_a_broker_is_named(stream):
    with pytest.raises(Fault, match="the broker"):
        try_broker(MqttSettings(host="127.0.0.1", port=stream.server_port))


@pytest.fixture
def secure(program, tmp_path, closing):
    """Its guarded port wants TLS, as localhost, and a client certificate from its own CA."""

    def certificate(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = [program("openssl"), "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *options]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    program("mosquitto")
    certificate("ca")
    for name in ("localhost", "door"):
        certificate(name, "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", f"subjectAltName=DNS:{name}")
    files = f"cafile {tmp_path}/ca.pem\ncertfile {tmp_path}/localhost.pem\nkeyfile {tmp_path}/localhost.key"
    return closing(Mosquitto(tmp_path, f"{files}\nrequire_certificate true\nallow_anonymous true"))


TLS = {"host": "localhost", "ca_file": "ca.pem", "cert_file": "door.pem", "key_file": "door.key"}


def test_tls_with_a_private_ca_and_a_client_certificate(start, clip, secure, closing):
    listener = closing(Listener(secure.port))
    start(clip, secure.guarded_port, mqtt=TLS)
    assert until(listener.events)[0]["name"] == "Zoë"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"ca_file": ""}, "certificate that cannot be trusted"),
        ({"host": "127.0.0.1"}, "mqtt.host is the name in the certificate"),
        ({"cert_file": "", "key_file": ""}, "mqtt.cert_file"),
        ({"ca_file": "", "cert_file": "", "key_file": ""}, "mqtt.tls"),
    ],
    ids=["unknown CA", "another name", "no client certificate", "no TLS"],
)
def test_a_tls_failure_says_why(start, stream, secure, change, words):
    daemon = start(stream.url, secure.guarded_port, mqtt=TLS | change)
    assert words in until(lambda: daemon.status().get("problems"))[0]
    assert secure.retained() == {}
