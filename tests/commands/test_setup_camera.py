"""`setup` with network cameras: logins, certificates, several of them, and what is too large for the board."""

import base64
import io
import sys

import cv2
import pytest

from edge_app.adapters import board
from edge_app.cli import main
from edge_app.config import read_config
from eigendoor_bench.harness.processes import until
from eigendoor_trainer.synthetic.scenes import doorway
from support.cli import run
from support.web_camera import ODD_PASSWORD, WebCamera, certificate


@pytest.fixture
def setup(tmp_path):
    def command(*options):
        return run("setup", "--config", command.path, "--state-dir", tmp_path / "state", *options, main=main)

    command.path = tmp_path / "door.toml"
    return command


def typing(monkeypatch, *lines):
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(lines) + "\n"))


def test_a_login_is_asked_for_when_the_camera_wants_one_and_is_kept_apart(setup, closing, monkeypatch, tmp_path):
    camera = closing(WebCamera(("me", ODD_PASSWORD), "MD5"))
    typing(monkeypatch, camera.url("/still"), "door", "me", ODD_PASSWORD, "none")
    result = setup()
    assert "wants a login" in result.out and "640x480" in result.out and result.code == 0
    assert read_config(setup.path).cameras[0].password == ODD_PASSWORD
    assert "p#/" not in setup.path.read_text() + result.out
    assert (tmp_path / "camera-passwords").stat().st_mode & 0o777 == 0o600
    other = closing(WebCamera(("you", "pw")))
    assert setup("-y", "--source", other.url()).refused("wants a login") and not other.logins


def test_a_certificate_is_shown_and_pinned_and_a_new_one_takes_a_word(setup, closing, program, tmp_path):
    program("openssl")
    (first, first_print), (second, second_print) = (certificate(tmp_path, name) for name in "ab")
    camera = closing(WebCamera(tls=first))
    assert first_print in setup("-y", "--source", camera.url()).out
    assert read_config(setup.path).cameras[0].certificate == first_print
    camera.tls = second
    assert setup("-y").refused("unknown certificate", second_print, "Nothing was written")
    assert setup("-y", "--certificate", second_print).code == 0


def test_a_released_configuration_pins_what_it_first_sees_for_good(start, setup, closing, program, tmp_path):
    program("openssl")
    (first, first_print), (second, second_print) = (certificate(tmp_path, name) for name in "ab")
    camera = closing(WebCamera(("me", "pw"), tls=first))
    url = camera.url().replace("//", "//me:pw@")
    daemon = start(url)
    until(lambda: daemon.status().get("camera_online"))
    assert (daemon.close(), daemon.log.count(first_print)) == (0, 1)
    camera.tls, camera.logins = second, []
    daemon = start(url)
    assert second_print in until(lambda: daemon.status().get("problems"))[0]
    daemon.close()
    assert "unknown certificate" in run("doctor", "--config", daemon.config, main=main).out
    assert setup("-y").refused("unknown certificate") and camera.logins == []


def test_cameras_are_added_and_changed_one_at_a_time(setup, closing, tmp_path):
    door, porch = closing(WebCamera(("me", "a#b"))), closing(WebCamera(("you", "c/d")))
    assert setup("-y", "--add-camera").refused("no first camera")
    assert setup("-y", "--source", door.url().replace("//", "//me:a#b@"), "--no-check", "--host", "broker").code == 0
    (tmp_path / "secret").write_text("c/d\n")
    login = ["--camera-username", "you", "--camera-password-file", tmp_path / "secret", "--host", "none"]
    for name in ([], ["--camera-id", "door"]):
        assert setup("-y", "--add-camera", *name, "--source", porch.url()).refused("name of its own, besides door")
    assert setup("-y", "--add-camera", "--camera-id", "Tür 2", "--source", porch.url(), *login).code == 0
    assert setup("-y", "--camera-id", "Tür 2", "--source", porch.url("/still")).code == 0
    assert setup("-y", "--camera-id", "shed").refused("choose from door, Tür 2")
    found = [(each.id, each.source.location, each.password) for each in read_config(setup.path).cameras]
    assert found == [("door", door.url(), "a#b"), ("Tür 2", porch.url("/still"), "c/d")]


def test_a_password_goes_only_to_the_camera_that_it_was_given_for(setup, closing):
    def passwords():
        return {each.id: each.password for each in read_config(setup.path).cameras}

    door, other = closing(WebCamera(("me", "secret"))), closing(WebCamera(("me", "")))
    elsewhere = ["-y", "--source", other.url(), "--camera-username", "me"]
    assert setup("-y", "--source", door.url().replace("//", "//me:secret@")).code == 0
    assert setup("-y", "--camera-id", "front").code == 0
    assert setup(*elsewhere, "--add-camera", "--camera-id", "door").code == 0
    assert passwords() == {"front": "secret", "door": ""}
    assert setup(*elsewhere, "--camera-id", "front").code == 0
    assert passwords() == {"front": "", "door": ""}
    assert {base64.b64decode(login.split()[1]) for login in other.logins} == {b"me:"}


def test_a_stream_too_large_for_the_board_is_refused(setup, closing, monkeypatch):
    monkeypatch.setattr(board, "memory_mb", lambda: 430)
    camera = closing(WebCamera())
    camera.play([cv2.resize(next(doorway([], 1)), (3840, 2160))])
    assert setup("-y", "--source", camera.url()).refused("3840x2160", "300 MB", "sub-stream", "Nothing was written")
