"""A real Mosquitto with an access list, two doors with one id, and an id that has changed."""

import signal

import pytest

from edge_app.cli import main
from eigendoor_bench.harness.processes import Listener, Mosquitto, until
from support.cli import STRANGER, run, spooled, visit

CONFIG = "homeassistant/device/eigendoor_door/config"
EVERYTHING = "topic readwrite #\n"


@pytest.fixture
def guarded(program, closing, tmp_path):
    def with_list(rules):
        program("mosquitto")
        (tmp_path / "acl").write_text(rules)
        return closing(Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {tmp_path / 'acl'}"))

    return with_list


def problems(daemon):
    return " ".join(daemon.status().get("problems", []))


@pytest.mark.parametrize(
    ("protocol", "rules", "topic"),
    [
        ("5", "topic read #\n", "eigendoor/door/availability"),
        ("5", "topic readwrite eigendoor/#\n", CONFIG),
        ("3.1.1", "topic readwrite eigendoor/#\n", CONFIG),
    ],
    ids=["all", "discovery", "discovery, 3.1.1"],
)
def test_a_denied_publish_is_in_the_log_the_doctor_and_setup(start, stream, guarded, closing, protocol, rules, topic):
    broker = guarded(rules)
    listener, daemon = (
        closing(Listener(broker.port)),
        start(stream.url, broker.guarded_port, mqtt={"protocol": protocol}),
    )
    until(lambda: topic in problems(daemon))
    assert topic in daemon.log and "access list" in daemon.log
    if topic == CONFIG:
        assert "eigendoor/door/availability" not in problems(daemon)
        until(lambda: topic in str(listener.status().get("problems")))
    lines = run("doctor", "--config", daemon.config, main=main).out.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("FAIL") and "access list" in line] == [
        "service",
        "broker",
    ]
    assert "access list" in run("setup", "--config", daemon.config, "--yes", main=main).err


def test_denied_events_are_noticed_and_so_is_the_mended_list(start, stream, guarded, closing, tmp_path):
    broker = guarded(f"{EVERYTHING}topic deny eigendoor/door/event\n")
    listener, daemon = closing(Listener(broker.port)), start(stream.url, broker.guarded_port)
    until(lambda: listener.latest("camera") == "online")
    listener.send("eigendoor/door/cmd/test")
    until(lambda: "eigendoor/door/event" in problems(daemon))
    (tmp_path / "acl").write_text(EVERYTHING)
    broker.process.send_signal(signal.SIGHUP)
    until(lambda: listener.send("eigendoor/door/cmd/test") or not problems(daemon))
    assert until(listener.events)


def test_a_broker_with_a_small_size_limit_still_gets_the_events(start, stream, program, closing, tmp_path):
    program("mosquitto")
    broker = closing(Mosquitto(tmp_path, "message_size_limit 2000"))
    listener, daemon = closing(Listener(broker.port)), start(stream.url, broker.port)
    until(lambda: CONFIG in problems(daemon) and "size" in problems(daemon))
    listener.send("eigendoor/door/cmd/test")
    assert until(listener.events) and daemon.log.count("connected to") <= 2


def test_two_doors_with_one_id_say_so_and_the_one_that_keeps_it_keeps_its_topics(
    start, stream, broker, listener, tmp_path
):
    one, other = (start(stream.url, broker.port, folder=tmp_path / name) for name in "ab")
    for daemon in (one, other):
        until(lambda: "give each its own camera_id" in problems(daemon))  # noqa: B023
        assert daemon.log.count("connected to") == daemon.log.count("its own camera_id") == 1
    other.configure(other.settings | {"camera_id": "porch"})
    other.process.send_signal(signal.SIGHUP)
    until(lambda: "cleared" in other.log)
    until(lambda: broker.retained().get("eigendoor/door/availability") == "online")
    assert CONFIG in broker.retained() and not problems(other)


def test_a_changed_id_leaves_nothing_retained(start, state, stream, broker, listener):
    spooled(state, visit(STRANGER, 1))
    daemon = start(stream.url, broker.port, mqtt={"teach": True, "snapshot": True})
    until(lambda: listener.latest("camera") == "online")
    listener.send("eigendoor/door/cmd/test")
    until(lambda: listener.latest("last"))
    daemon.close(signal.SIGKILL)
    (state / "model.eigen").unlink()  # so that it no longer knows whose topics there were
    daemon = start(stream.url, broker.port, camera_id="porch")
    until(lambda: "cleared" in daemon.log)
    assert {topic.split("/")[2 if topic.endswith("config") else 1] for topic in broker.retained()} == {
        "porch",
        "eigendoor_porch",
    }
