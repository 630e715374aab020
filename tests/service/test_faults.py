"""Faults in the running daemon. Recognition goes on where it can, the cause is named once, and it recovers."""

import math
import os
import resource
import sys
import time

import cv2
import numpy as np
import pytest

from edge_app.adapters.cameras import open_camera
from edge_app.adapters.cameras.stream import Stream
from edge_app.settings import CameraSettings
from edge_app.source import parse_source
from eigendoor_bench.harness.processes import until
from eigendoor_trainer.synthetic.scenes import FPS, doorway, walk_up
from support.cli import FAMILY, STRANGER, spooled, visit
from support.mjpeg_server import encoded


def watching(daemon):
    until(lambda: daemon.status().get("camera_online") and not daemon.status()["problems"])
    return daemon


def problem(daemon):
    return until(lambda: daemon.status().get("problems"))[0]


@pytest.mark.parametrize("fault", ["stalled", "unplugged"])
def test_a_camera_that_stops_is_reported_and_opened_again(start, stream, broker, listener, fault):
    daemon = watching(start(stream.url, broker.port))
    setattr(stream, fault, True)
    until(lambda: listener.latest("camera") == "offline" and listener.status()["problems"])
    setattr(stream, fault, False)
    watching(daemon)
    stream.visit(FAMILY["Ben"])
    assert until(listener.events)[0]["name"] == "Ben"
    assert daemon.log.count("stopped sending frames") == 1
    assert "hunter2" not in daemon.log + str(listener.messages)


def test_a_camera_that_goes_black_and_comes_back_at_another_size(start, stream):
    daemon = watching(start(stream.url))
    (stream.background,) = encoded([np.zeros((480, 640, 3), np.uint8)])
    assert "black" in problem(daemon)
    larger = [cv2.resize(picture, (960, 720)) for picture in doorway([walk_up(FAMILY["Ben"], 0.4, 5)], 3)]
    (stream.background,) = encoded(larger[:1])
    stream.play(larger)
    assert until(daemon.announced) == ["Ben"]
    assert watching(daemon).log.count("picture is black") == 1


def test_a_slow_step_drops_frames_and_builds_no_backlog(stream, closing, monkeypatch):
    read, advance = [], Stream.advance
    monkeypatch.setattr(
        Stream, "advance", lambda self, calm: advance(self, calm) and not read.append(self.frame(0).grey.min())
    )
    camera = closing(open_camera(CameraSettings(source=parse_source(stream.url))))
    until(lambda: camera.take(-math.inf))
    stream.play([np.zeros((480, 640, 3), np.uint8)] * FPS)
    (stream.background,) = encoded([np.full((480, 640, 3), 255, np.uint8)])
    until(lambda: read.count(0) == FPS and read[-1] > 250)  # with no frame taken meanwhile
    assert until(lambda: camera.take(-math.inf)).grey.min() > 250


LOGGING_SPOOL_WRITES = """
import sys
def hook(event, arguments):
    if event == "tempfile.mkstemp" and "/spool/" in arguments[0]:
        print("spooling", file=sys.stderr)
sys.addaudithook(hook)
import edge_app.__main__
"""


def test_a_disk_that_takes_no_more_loses_crops_but_no_event(start, stream, state):
    daemon = watching(start(stream.url, command=[sys.executable, "-c", LOGGING_SPOOL_WRITES]))
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
    for count, name in enumerate(("Anna", "Ben"), 1):
        stream.visit(FAMILY[name])
        until(lambda count=count: daemon.log.count("spooling") == count and not stream.queue)
    assert "not being kept" in problem(daemon)
    assert daemon.announced() == ["Anna", "Ben"]
    assert (daemon.log.count("not being kept"), list(state.glob("spool/*"))) == (1, [])
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
    stream.visit(STRANGER, 3)
    until(lambda: daemon.status()["faces_waiting"] == 1 and not daemon.status()["problems"])


@pytest.fixture
def unprivileged(program):
    """Root writes to a read-only folder unless it gives that right up."""
    drop = [program("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    return [*drop, sys.executable, "-m", "edge_app"]


def test_a_read_only_state_folder_still_announces_and_obeys_the_switch(
    start, stream, state, broker, listener, unprivileged
):
    state.chmod(0o500)
    daemon = start(stream.url, broker.port, command=unprivileged)
    until(lambda: listener.latest("camera") == "online")
    assert "nothing can be saved" in listener.status()["problems"][0]
    stream.visit(FAMILY["Anna"])
    assert until(listener.events)[0]["name"] == "Anna"
    listener.send("eigendoor/door/enabled/set", "OFF")
    until(lambda: listener.latest("camera") == "offline")
    state.chmod(0o700)
    until(lambda: (state / "switched-off").exists() and not listener.status()["problems"])
    assert daemon.log.count("nothing can be saved") == 1


def test_a_damaged_spool_entry_is_removed_and_a_newer_one_is_kept(start, stream, state):
    good, damaged, newer = (
        state / "spool" / f"{e.id}.visit"
        for e in spooled(state, *(visit(STRANGER, n, time=int(time.time())) for n in range(3)))
    )
    damaged.write_bytes(damaged.read_bytes()[:-9])
    newer.write_bytes(b"eigendoor 2 whatever comes next\n")
    daemon = watching(start(stream.url))
    assert sorted(state.glob("spool/*")) == sorted([good, newer])
    assert daemon.log.count(f"{damaged.stem} is removed") == 1


JUMPING = """
import os, time
time.time = lambda real=time.time: real() + int(os.readlink(os.environ["YEARS"])) * 365.25 * 86400
import edge_app.__main__
"""


def test_a_clock_that_jumps_by_years_loses_no_face_and_dates_nothing_in_the_past(start, stream, state, tmp_path):
    def jump(years):
        (tmp_path / "next").symlink_to(str(years))
        (tmp_path / "next").replace(tmp_path / "years")

    jump(-40)
    daemon = start(stream.url, command=[sys.executable, "-c", JUMPING], environment={"YEARS": str(tmp_path / "years")})
    until(lambda: daemon.status().get("camera_online"))
    assert "the clock is not set" in problem(daemon)
    for count, (years, name) in enumerate(((-40, "Anna"), (9, "Ben"), (0, "Zoë")), 1):
        jump(years)
        stream.visit(FAMILY[name])
        until(lambda count=count: len(list(state.glob("spool/*.visit"))) == count)
    years = [event["time"] and int(event["time"][:4]) - time.gmtime().tm_year for event in daemon.printed()]
    assert (daemon.announced(), years[0], years[1] in (8, 9), years[2]) == (["Anna", "Ben", "Zoë"], None, True, 0)
    assert watching(daemon).log.count("the clock is not set") == 1


STALLING = """
import os, time
def fsync(file, real=os.fsync):
    while os.path.exists(os.environ["STALL"]):
        open(os.environ["STALL"] + "ed", "w").close()
        time.sleep(0.05)
    real(file)
os.fsync = fsync
import edge_app.__main__
"""


def test_a_disk_that_stalls_holds_up_no_event_and_loses_no_visit(start, stream, state, tmp_path):
    stall = tmp_path / "stall"
    daemon = watching(start(stream.url, command=[sys.executable, "-c", STALLING], environment={"STALL": str(stall)}))
    stall.touch()
    stream.visit(FAMILY["Anna"])
    until((tmp_path / "stalled").exists)
    stream.visit(FAMILY["Ben"])
    until(lambda: daemon.announced() == ["Anna", "Ben"])
    stall.unlink()
    until(lambda: len(list(state.glob("spool/*.visit"))) == 2)


def test_a_disk_that_stalls_does_not_keep_the_camera_on(start, stream, state, broker, listener, tmp_path):
    stall = tmp_path / "stall"
    watching(
        start(stream.url, broker.port, command=[sys.executable, "-c", STALLING], environment={"STALL": str(stall)})
    )
    stall.touch()
    stream.visit(FAMILY["Anna"])
    until((tmp_path / "stalled").exists)
    listener.send("eigendoor/door/enabled/set", "OFF")
    until(lambda: listener.latest("camera") == "offline" and not stream.viewers)
    assert listener.latest("enabled") == "ON", "not yet stored, so a restart would undo it"
    stall.unlink()
    until(lambda: listener.latest("enabled") == "OFF")
    assert (state / "switched-off").exists()
