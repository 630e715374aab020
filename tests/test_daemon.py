"""The daemon as its own process: starting, stopping, reloading, and new models."""

import os
import shutil
import signal
import socket
import time

import pytest

from edge_app.adapters.model_loader import open_model
from eigendoor_bench.harness.processes import until
from eigendoor_trainer.commands.demo import write_portraits
from eigendoor_trainer.drawing.video_writer import writing_video
from eigendoor_trainer.synthetic.scenes import FPS, doorway, walk_up
from support.cli import FAMILY, STRANGER, run


def test_without_mqtt_events_are_printed_and_a_file_plays_in_real_time(start, clip):
    began, daemon = time.monotonic(), start(clip)
    assert (daemon.process.wait(30), daemon.announced()) == (0, ["Zoë"])
    assert time.monotonic() - began > 1.7


def test_without_a_model_everybody_is_unrecognised_and_all_that_is_kept_is_private(start, clip):
    daemon = start(clip, state_dir="new/state")
    assert (daemon.process.wait(30), daemon.announced()) == (0, ["unrecognised"])
    assert "eigendoor deploy" in daemon.log
    assert len(list(daemon.state.glob("spool/*"))) == 1
    assert [path for path in (daemon.state, *daemon.state.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_with_the_spool_off_no_face_is_kept(start, clip, state):
    assert start(clip, spool={"enabled": False}).process.wait(30) == 0
    assert {path.name for path in state.iterdir()} - {"squeezes"} == {"daemon.lock", "model.eigen"}


def test_a_missing_video_is_bad_input(start, tmp_path):
    daemon = start(tmp_path / "gone.mp4")
    assert daemon.process.wait(30) == 2
    assert "gone.mp4: no such file" in daemon.log


def test_systemd_hears_ready_then_the_watchdog_then_stopping(start, stream):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0eigendoor-test-{os.getpid()}")
        systemd.settimeout(30)
        daemon = start(stream.url, environment={"NOTIFY_SOCKET": f"@eigendoor-test-{os.getpid()}"})
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        daemon.process.terminate()
        until(lambda: systemd.recv(99) == b"STOPPING=1")
    assert daemon.process.wait(30) == 0


def test_a_new_model_is_loaded_in_mid_visit_and_nobody_is_announced_twice(start, stream, state, photos, tmp_path):
    write_portraits(STRANGER, photos / "Postman", 5)
    run("train", photos, "-o", tmp_path / "new.eigen")
    daemon = start(stream.url)
    until(lambda: daemon.status().get("camera_online"))
    pair = list(doorway([walk_up(FAMILY["Anna"], 0, 60, x=170), walk_up(STRANGER, 0.8, 60, x=470)], 4))
    stream.play(pair + pair[-10:] * 40)
    until(lambda: len(daemon.announced()) == 2)
    assert "The daemon is using it" in run("deploy", tmp_path / "new.eigen", state).out
    until(lambda: len(daemon.announced()) == 3)
    assert (daemon.close(), daemon.announced()) == (0, ["Anna", "unrecognised", "Postman"])
    assert daemon.printed()[1]["visit_id"] == daemon.printed()[2]["visit_id"]


def test_a_damaged_model_is_refused_once_and_the_last_good_one_stays(start, stream, state, model_path):
    daemon = start(stream.url)
    until(lambda: daemon.status().get("camera_online"))
    (state / "model.eigen").write_bytes(model_path.read_bytes()[:-500])
    assert "damaged" in until(lambda: daemon.status()["problems"])[0]
    stream.visit(FAMILY["Ben"])
    assert until(lambda: daemon.announced()) == ["Ben"]
    shutil.copy(model_path, state / "model.eigen")
    until(lambda: not daemon.status()["problems"])
    assert daemon.log.count("The last good model stays") == 1


def test_started_on_a_damaged_model_it_uses_the_previous_one(start, state, clip):
    (state / "model.eigen").rename(state / "previous.eigen")
    (state / "model.eigen").write_bytes(b"junk")
    daemon = start(clip)
    assert (daemon.process.wait(30), daemon.announced()) == (0, ["Zoë"])
    assert daemon.printed()[0]["model_id"] == open_model(state / "previous.eigen")[0].id


def test_sighup_loads_a_good_configuration_and_survives_a_bad_one(start, stream, broker, listener):
    daemon = start(stream.url, broker.port)
    until(lambda: listener.latest("camera") == "online")
    daemon.config.write_text("camera_id = ")
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: "The old configuration stays" in daemon.log)
    daemon.configure(daemon.settings | {"camera_id": "porch"})
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: listener.latest("availability", "eigendoor/porch/") == "online")
    assert listener.latest("availability") == "offline"
    stream.visit(FAMILY["Ben"])
    assert until(listener.events)[0]["camera"] == "porch"


@pytest.mark.parametrize(
    ("camera", "mounted"),
    [
        ({"rotation": 90}, lambda picture: picture.transpose(1, 0, 2)[::-1]),
        ({"flip_vertical": True}, lambda picture: picture[::-1]),
    ],
    ids=["on its side", "flipped"],
)
def test_a_camera_mounted_another_way_up_is_turned(start, tmp_path, camera, mounted):
    with writing_video(tmp_path / "a.mp4", FPS) as video:
        for picture in doorway([walk_up(FAMILY["Ben"], 0, 5)], 2):
            video.write(mounted(picture).copy())
    daemon = start(tmp_path / "a.mp4", camera=camera)
    assert (daemon.process.wait(30), daemon.announced()) == (0, ["Ben"])


def test_a_second_daemon_on_one_state_folder_says_so_and_disturbs_nothing(start, stream, state, broker, listener):
    first = start(stream.url, broker.port)
    until(lambda: listener.latest("camera") == "online")
    second = start(stream.url, broker.port, folder=state.with_name("second"), state_dir=str(state))
    assert second.process.wait(30) == 1
    assert "another eigendoord" in second.log
    assert (listener.heard("availability"), first.status()["problems"]) == (["online"], [])
