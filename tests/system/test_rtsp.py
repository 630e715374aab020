"""`make test-rtsp`: a real RTSP server."""

import signal
import sys

import pytest

from edge_app.cli import main
from edge_app.storage.control_socket import ask_daemon
from eigendoor_bench.harness.coding import CODINGS, Encoder, write_mp4
from eigendoor_bench.harness.processes import free_port, until
from eigendoor_bench.harness.rtsp import H264, H265, RtspServer, encoded
from eigendoor_trainer.synthetic.scenes import FPS, Actor, Waypoint, doorway, walk_up
from support.cli import FAMILY, run, write_clip
from support.web_camera import ODD_PASSWORD, certificate


@pytest.fixture
def visit(program, tmp_path):
    program("ffmpeg")

    def clip(name, coding=H264, keyframe_s=1, seconds=7, more=()):
        plain = write_clip(tmp_path / "plain.mp4", [walk_up(FAMILY[name], 2, 1)], seconds)
        return encoded(plain, tmp_path / f"{name}.mp4", *coding, "-g", keyframe_s * FPS, *more)

    return clip


def problem(daemon, words, timeout_s=60):
    return until(lambda: next((p for p in daemon.status().get("problems", []) if words in p), None), timeout_s)


@pytest.mark.parametrize("coding", [H264, H265], ids=["H.264", "H.265"])
@pytest.mark.parametrize("squeezed", [False, True], ids=["square", "declared squeeze"])
def test_a_visitor_is_named(start, closing, visit, tmp_path, coding, squeezed):
    server = closing(RtspServer(tmp_path))
    server.play(visit("Anna", coding, more=["-vf", "scale=400:480"] * squeezed))
    daemon = start(server.url("door"))
    assert until(daemon.announced, 60) == ["Anna"]
    assert not daemon.status()["widened"]


def test_two_cameras_name_their_visitors_at_once(start, closing, visit, tmp_path):
    server = closing(RtspServer(tmp_path))
    server.play(visit("Anna", H264), ["door"])
    server.play(visit("Ben", H265), ["gate"])
    daemon = start([{"id": name, "source": server.url(name)} for name in ("door", "gate")])
    until(lambda: len({event["camera"] for event in daemon.printed()}) == 2, 60)
    assert {(event["camera"], event["name"]) for event in daemon.printed()} == {("door", "Anna"), ("gate", "Ben")}


@pytest.mark.parametrize("method", ["basic", "digest"])
def test_each_failure_of_a_login_or_address_names_its_cause(closing, visit, tmp_path, method):
    password = ODD_PASSWORD.replace(":", "") if method == "basic" else "hunter2"  # the most that this server takes
    server = closing(RtspServer(tmp_path, {"me": password}, rtspAuthMethods=[method]))
    server.play(visit("Anna"))

    def setup(url, name=None, secret=""):
        (tmp_path / "secret").write_text(secret)
        (tmp_path / "a.toml").unlink(missing_ok=True)
        login = ["--camera-username", name, "--camera-password-file", tmp_path / "secret"] if name else []
        result = run("setup", "-y", "--config", tmp_path / "a.toml", "--source", url, *login, main=main)
        assert "hunter" not in result.out + result.err
        return result.out + result.err

    until(lambda: "gives 640x480" in setup(server.url("door"), "me", password))
    assert "wants a login" in setup(server.url("door"))
    assert "wrong user name or password" in setup(server.url("door"), "me", "hunter3")
    assert "wrong user name or password" in setup(server.url("door"), "you", password)
    assert "no such path" in setup(server.url("gate"), "me", password)
    assert "refused" in setup(f"rtsp://127.0.0.1:{free_port()}/door", "me", password)
    assert "another protocol" in setup(server.url("door").replace("rtsp", "rtsps"), "me", password)
    assert "speaks RTSP" in setup(server.url("door").replace("rtsp", "http"), "me", password)


@pytest.mark.parametrize("password", ["a#b", "a/b", "a?b"])
def test_a_url_with_a_bare_password_works(start, closing, visit, tmp_path, password):
    server = closing(RtspServer(tmp_path, {"127.0.0.1": password}))
    server.play(visit("Anna"))
    daemon = start(server.url("door").replace("//", f"//127.0.0.1:{password}@"))
    until(lambda: daemon.status().get("camera_online"))
    assert password not in daemon.log


def test_rtsps_pins_the_first_certificate_and_refuses_the_next(start, closing, visit, tmp_path):
    (first, first_print), (second, second_print) = (certificate(tmp_path, name) for name in "ab")
    server = closing(RtspServer(tmp_path, {"me": "hunter2"}, rtspServerCert=str(first), rtspServerKey=str(first)))
    server.play(visit("Anna"))
    url = f"rtsps://me:hunter2@127.0.0.1:{server.tls_port}/door"
    daemon = start(url)
    assert until(daemon.announced, 60) == ["Anna"]
    assert (daemon.log.count(first_print), daemon.close()) == (1, 0)
    server.close()
    server.settings |= dict.fromkeys(["rtspServerCert", "rtspServerKey"], str(second))
    server.start()
    server.play(visit("Ben"))
    daemon = start(url)
    assert second_print in problem(daemon, "unknown certificate")
    daemon.configure(daemon.settings | {"camera": {"source": url, "certificate": second_print}})
    daemon.process.send_signal(signal.SIGHUP)
    assert until(daemon.announced, 60) == ["Ben"]


@pytest.mark.parametrize("coding", [H264, H265], ids=["H.264", "H.265"])
def test_keyframes_fifteen_seconds_apart_are_waited_for(start, closing, visit, tmp_path, coding):
    server = closing(RtspServer(tmp_path))
    server.play(visit("Anna", coding, keyframe_s=15, seconds=15))
    daemon = start(server.url("door"))
    problem(daemon, "no keyframe has come yet")
    assert until(daemon.announced, 60) == ["Anna"]
    assert daemon.status()["problems"] == [] and "stopped" not in daemon.log


def test_a_skimmed_stream_shows_a_brief_caller_and_the_aim_view(start, closing, program, tmp_path):
    route = [Waypoint(at, x, 200, 100) for at, x in ((0.5, -100), (0.9, 160), (1.8, 170), (2.2, -100))]
    encoder = Encoder(CODINGS["noisy, 512 kbit/s"], 4)
    coded = encoder.encode([next(doorway([], 1))] * 4 * FPS) * 4
    coded += encoder.encode(doorway([Actor(FAMILY["Ben"], route)], 4))
    program("ffmpeg")
    server = closing(RtspServer(tmp_path))
    server.play(write_mp4(coded, tmp_path / "door.mp4"))
    sooner = "from edge_app.service import camera_worker as w, metrics; w.CALM_AFTER_S = metrics.MEASURE_S = 2"
    daemon = start(server.url("door"), command=[sys.executable, "-c", f"{sooner}; import edge_app.__main__"])

    def skimming():
        return (status := daemon.status()).get("camera_online") and status["fps"] == 0

    until(skimming, 60)
    assert until(daemon.announced, 60) == ["Ben"]
    until(skimming, 60)
    assert ask_daemon(daemon.state, "frame").fields["size"] == [640, 480]
    assert daemon.status()["problems"] == []


def test_a_stream_that_stalls_and_restarts_is_reported_and_watched_again(start, closing, visit, tmp_path):
    server = closing(RtspServer(tmp_path, {"me": "hunter2"}))
    daemon = start(server.url("door").replace("//", "//me:hunter2@"))
    problem(daemon, "no such path")
    server.play(visit("Anna"))
    until(lambda: daemon.announced() == ["Anna"], 60)

    server.process.send_signal(signal.SIGSTOP)
    problem(daemon, "stopped sending frames")
    server.process.send_signal(signal.SIGCONT)
    until(lambda: daemon.status().get("camera_online"), 60)

    server.process.send_signal(signal.SIGSTOP)  # this time for longer than any timeout
    problem(daemon, "does not answer", 90)
    server.close()
    server.start()
    server.play(visit("Ben"))
    until(lambda: "Ben" in daemon.announced(), 60)
    assert (daemon.status()["problems"], daemon.close()) == ([], 0)
    assert "hunter2" not in daemon.log
