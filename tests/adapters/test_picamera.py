"""The Pi camera's adapter, on a fake of the library."""

import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from edge_app.adapters.cameras import open_camera
from edge_app.adapters.cameras.picamera import FPS
from edge_app.adapters.model_loader import make_pipeline, open_model
from edge_app.cli import main
from edge_app.core.imaging.exposure import DARKEST, SETTLE_S
from edge_app.errors import BadInput
from edge_app.settings import CameraSettings
from edge_app.source import parse_source
from eigendoor_bench.harness.processes import until
from eigendoor_trainer.synthetic.scenes import doorway, walk_up
from support.cli import FAMILY, frames_folder, run

TESTS = Path(__file__).parents[1]


@pytest.fixture
def show(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKE_FRAMES", str(tmp_path / "frames"))
    monkeypatch.setenv("PYTHONPATH", str(TESTS / "fakes"), prepend=os.pathsep)
    monkeypatch.syspath_prepend(TESTS / "fakes")
    return lambda pictures: frames_folder(tmp_path / "frames", pictures)


@pytest.fixture
def play(model_path, closing):
    def steps(count, **settings):
        model = open_model(model_path)[0]
        camera, pipeline = (
            closing(open_camera(CameraSettings(source=parse_source("picamera"), **settings))),
            make_pipeline(model),
        )
        for _ in range(count):
            frame = until(lambda: camera.take(-math.inf))
            pipeline.step(frame)
            camera.meter(frame, pipeline.faces)
        return sys.modules["picamera2"].Picamera2.opened[-1], frame, pipeline

    return steps


def test_the_fake_passes_the_checks_that_the_real_library_does(show, model_path):
    show(doorway([walk_up(FAMILY["Zoë"], 0.1, 5)], 3))
    checks = subprocess.run(
        [sys.executable, "-P", TESTS / "system" / "picamera_checks.py", model_path], capture_output=True, text=True
    )
    assert checks.stdout.splitlines() == ["rows of 160 pixels take 192 bytes", "all checks passed"], checks.stderr


def test_a_still_scene_is_watched_through_the_small_stream_with_the_whole_sensor(show, play):
    show(doorway([], 0.2))
    camera, frame, _ = play(25, tuning="imx219_noir.json")
    assert (camera.read.count("lores"), camera.read.count("main")) == (25, 1)  # once, for portraits on the wall
    assert (frame.size, camera.config["sensor"]["output_size"]) == ((800, 600), (1640, 1232))
    assert camera.tuning["name"] == "imx219_noir.json"


@pytest.mark.parametrize("tuning", ["", "imx219_noir.json"])
def test_in_dim_light_the_gain_rises_and_the_shutter_stays_short(show, play, tuning):
    show(doorway([], 0.1))
    camera = play(1, tuning=tuning)[0]
    (agc,) = camera.find_tuning_algo(camera.tuning, "rpi.agc")["channels"]
    shutters, gains = (agc["exposure_modes"]["short"][key] for key in ("shutter", "gain"))
    assert max(shutters) == 20_000 and shutters[-1] * gains[-1] == pytest.approx(66_666 * 10)
    assert (1 - agc["speed"]) ** (SETTLE_S * FPS - 2) < 0.1, "it settles while metering waits, less two frames' delay"


def test_a_usb_camera_is_named_as_such_and_setup_takes_it(show, play, tmp_path, monkeypatch):
    (show(doorway([], 0.1)) / "usb").touch()
    (device := tmp_path / "usb-046d_0825-video-index0").touch()
    monkeypatch.setattr("edge_app.adapters.cameras.usb.BY_ID", tmp_path)
    with pytest.raises(BadInput, match=f'USB camera.*source = "{device}"'):
        play(1)
    result = run("setup", "--yes", "--config", tmp_path / "door.toml", main=main)
    assert f"the USB camera is used: {device}" in result.out and result.refused(device)


def test_half_an_upgrade_of_the_camera_stack_gets_its_remedy(start, tmp_path):
    (tmp_path / "picamera2.py").write_text("raise ImportError('_libcamera.so: undefined symbol: _ZN9libcamera')")
    daemon = start("picamera", environment={"PYTHONPATH": str(tmp_path)})
    assert "sudo apt full-upgrade" in until(lambda: daemon.status().get("problems"))[0]


def test_a_face_that_is_dark_against_the_doorway_is_metered_on(show, play):
    show(doorway([walk_up(FAMILY["Anna"] * np.float32([0.25, 0.25, 0.25, 1]), -0.8, 60)], 4))
    camera, frame, pipeline = play(25)
    x, y, width, height = pipeline.faces[0].box_within(*frame.size)
    assert camera.controls["ExposureValue"] >= 1
    assert frame.grey[y + height // 4 : y + height * 3 // 4, x + width // 4 : x + width * 3 // 4].mean() >= DARKEST - 3


def test_a_wrong_tuning_file_is_named(show, play):
    show(doorway([], 0.1))
    with pytest.raises(BadInput, match=r"camera\.tuning: wrong\.json"):
        play(1, tuning="wrong.json")


@pytest.mark.parametrize(("fault", "words"), [("unplugged", "no camera module"), ("stall", "stopped sending frames")])
def test_a_missing_or_stalled_module_is_reported_and_opened_again(show, start, fault, words):
    flag = show(doorway([], 0.1)) / fault
    flag.touch()
    daemon = start("picamera")
    assert words in until(lambda: daemon.status().get("problems"))[0]
    flag.unlink()
    until(lambda: daemon.status()["camera_online"] and not daemon.status()["problems"])


def test_a_camera_that_cannot_be_released_ends_the_daemon(show, start, broker, listener):
    folder = show(doorway([], 0.1))
    daemon = start("picamera", broker.port)
    until(lambda: listener.latest("camera") == "online")
    for fault in ("hang", "stall"):
        (folder / fault).touch()
    until(lambda: listener.latest("camera") == "offline")
    assert daemon.process.wait(60) == 1
    assert "cannot be released" in daemon.log
    until(lambda: listener.latest("availability") == "offline")
