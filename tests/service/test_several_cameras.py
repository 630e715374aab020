"""Several cameras in one daemon."""

import json
import signal

from edge_app.cli import main
from edge_app.storage.control_socket import ask_daemon
from eigendoor_bench.harness.processes import free_port, until
from support.cli import FAMILY, STRANGER, run
from support.mjpeg_server import Stream

DOOR, PORCH = "eigendoor/door/", "eigendoor/porch/"


def sections(**sources):
    return [{"id": name, "source": str(source)} for name, source in sources.items()]


def reload(daemon, **settings):
    count = daemon.log.count(" again\n")
    daemon.configure(daemon.settings | settings)
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: daemon.log.count("door.toml again\n") and daemon.log.count(" again\n") > count)


def test_each_is_its_own_device_and_they_share_the_model_and_the_spool(start, stream, closing, broker, listener):
    porch = closing(Stream())
    daemon = start(sections(door=stream.url, porch=porch.url), broker.port)
    until(lambda: listener.latest("camera") == listener.latest("camera", PORCH) == "online")
    stream.visit(FAMILY["Ben"])
    porch.visit(STRANGER, 3)
    until(lambda: len(listener.events()) == 2 and listener.status()["faces_waiting"] == 1)
    assert {(event["camera"], event["name"]) for event in listener.events()} == {("door", "Ben"), ("porch", None)}
    devices = [json.loads(text)["device"]["name"] for topic, text in broker.retained().items() if "/config" in topic]
    assert (sorted(devices), daemon.status()["cameras"]) == (["eigendoor door", "eigendoor porch"], ["door", "porch"])
    assert ask_daemon(daemon.state, "zones", camera="porch", zones=[[0, 0, 9, 9]]).fields["camera"] == "porch"
    assert [ask_daemon(daemon.state, "frame", camera=c).fields["drawn_zones"] for c in (None, "porch")] == [
        [],
        [[0, 0, 9, 9]],
    ]
    listener.send(PORCH + "enabled/set", "OFF")
    until(lambda: listener.latest("enabled", PORCH) == "OFF" and not porch.viewers)
    daemon.close(signal.SIGKILL)
    listener.messages.clear()
    start(sections(porch=porch.url, door=stream.url), broker.port)
    until(lambda: listener.latest("camera") == "online" and listener.latest("enabled", PORCH) == "OFF")
    assert not porch.viewers


def test_cameras_that_stall_or_are_dead_or_mistyped_hold_up_no_other(
    start, stream, closing, broker, listener, tmp_path
):
    porch, dead = closing(Stream()), f"rtsp://127.0.0.1:{free_port()}/a"
    daemon = start(sections(shed=dead, porch=porch.url, gate=tmp_path / "gone.mp4", door=stream.url), broker.port)
    until(lambda: listener.latest("camera") == listener.latest("camera", PORCH) == "online")
    porch.stalled = True
    stream.visit(FAMILY["Ben"])
    assert until(listener.events)[0]["name"] == "Ben"
    until(lambda: "stopped sending" in listener.latest("status", PORCH))
    assert (listener.status()["problems"], listener.heard("camera")[-1]) == ([], "online")
    assert "shed: rtsp://127.0.0.1" in daemon.log and "no such file" in listener.latest("status", "eigendoor/gate/")
    lines = [line.split(None, 3) for line in run("doctor", "--config", daemon.config, main=main).out.splitlines()]
    found = {which: outcome for outcome, name, which, *_ in lines if name == "camera"}
    assert found == {"shed:": "FAIL", "porch:": "FAIL", "gate:": "FAIL", "door:": "ok"}
    assert daemon.close() == 0


def test_a_reload_adds_and_removes_cameras_and_leaves_the_others_alone(start, stream, closing, broker, listener):
    porch, daemon = closing(Stream()), start(stream.url, broker.port)
    until(lambda: listener.latest("camera") == "online")
    viewers = set(stream.viewers)
    reload(daemon, camera=sections(door=stream.url, porch=porch.url))
    until(lambda: listener.latest("camera", PORCH) == "online")
    reload(daemon, camera=sections(door=stream.url))
    until(lambda: listener.latest("availability", PORCH) == "offline" and not porch.viewers)
    assert (stream.viewers, listener.heard("availability")) == (viewers, ["online"])


def test_a_camera_that_is_switched_off_stays_off_as_others_come_and_go(start, stream, state, broker, listener):
    (state / "switched-off").touch()
    two = sections(porch=f"rtsp://127.0.0.1:{free_port()}/a", door=stream.url)
    for cameras in (two, two[1:], two):
        listener.messages.clear()
        daemon = start(cameras, broker.port)
        assert (until(lambda: listener.latest("enabled")), daemon.close(), stream.viewers) == ("OFF", 0, set())


def test_the_daemon_ends_with_its_last_file(start, clip):
    daemon = start(sections(door=clip, porch=clip))
    assert (daemon.process.wait(30), daemon.announced()) == (0, ["Zoë", "Zoë"])
    assert len({event["visit_id"] for event in daemon.printed()}) == 2
