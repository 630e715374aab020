"""A camera's password is never shown, however its address is typed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.cli import main
from edge_app.source import Address, parse_address, parse_source
from eigendoor_bench.harness.processes import free_port, until
from support.cli import run

FORMS = [
    "rtsp://me:{}@cam/s",
    "rtsp://me:{}@cam:554",
    "http://cam/v?user=me&pwd={}",
    "rtsp://cam/user=me_password={}/0",
    "rtsp:/me:{}@cam/s",
    "rtsp//me:{}@cam/s",
    "rtps:/me:{}@cam/s",
    "me:{}@cam/s",
    "//me:{}@cam/s",
    "cam/v?pwd={}",
    "192.0.2.1/{}",
    " RTSP://me:{}@cam/s",
    "'rtsp://me:{}@cam/s'",
]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://me:hunter2@cam:554/a", "rtsp://cam:554"),
        ("rtsp://me:hun@ter2@cam/a", "rtsp://cam"),
        ("rtsp://cam:554/user=me&password=hunter2", "rtsp://cam:554"),
        ("http://[::1]:81/v?pwd=hunter2", "http://[::1]:81"),
        ("http://cam/v?user=me&pwd=my@Hunter2", "http://"),
        ("rtsp://me:hun/t@r2@cam:554/a", "rtsp://"),
        ("rtsp://user:1234#x@host", "rtsp://"),
        ("rtsp://me:hunter2", "rtsp://"),
        ("rtsp://me:[hunter2@cam", "rtsp://"),
        ("rtsp:/me:hunter2@cam/s", "rtsp:"),
        ("/dev/video0", "/dev/video0"),
        ("clips/me@home 12:30.mp4", "clips/me@home 12:30.mp4"),
    ],
)
def test_an_address_is_shown_as_scheme_host_and_port_and_a_file_as_written(text, shown):
    assert str(parse_source(text)) == shown


@given(st.sampled_from(FORMS), st.lists(st.sampled_from([*"@:/#?[]%=&. 1é", "qq"]), max_size=6))
def test_no_part_of_a_password_is_shown(form, middle):
    source = parse_source(form.format("".join(["qq", *middle, "qq"])))
    assert "qq" not in f"{source} {source!r}".lower()


def test_a_file_that_looks_like_an_address_is_still_a_file(tmp_path):
    (tmp_path / "12:30@door.mp4").touch()
    assert parse_source("12:30@door.mp4", tmp_path).kind == "file"


def test_the_log_the_status_setup_and_doctor_name_a_dead_camera_without_its_password(start, broker, listener):
    address = f"http://127.0.0.1:{free_port()}/v?user=me&pwd=my@Hunter2"
    daemon = start(address, broker.port)
    until(lambda: listener.status().get("problems"))
    results = [run(*command, "--config", daemon.config, main=main) for command in (["doctor"], ["setup", "--yes"])]
    for text in (daemon.log, str(broker.retained()), *(result.out + result.err for result in results)):
        assert "http://" in text and "hunter2" not in text.lower()


def test_a_mistyped_address_is_refused_without_its_password(start):
    daemon = start("me:Hunter2@127.0.0.1/s")
    assert daemon.process.wait(30) == 2
    assert "rtsp://USER:PASSWORD@HOST/PATH" in daemon.log and "Hunter2" not in daemon.log


@given(st.text(min_size=1).filter(lambda name: ":" not in name), st.text())
def test_any_login_survives_its_place_in_a_url(name, password):
    login = parse_address("rtsp://cam/a", name, password).login
    assert parse_address(f"rtsp://{login}cam:554/a?b=c@d") == Address("rtsp://cam:554/a?b=c@d", name, password)
