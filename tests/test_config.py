import contextlib
import dataclasses
import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.cli import main
from edge_app.config import read_config
from edge_app.errors import BadInput
from edge_app.settings import SECTIONS, Config
from edge_app.shipped import FIRMWARE_CONFIG
from support.cli import run

WHOLE = """\
camera_id = "Haustür"
state_dir = "state"  # beside this file
[camera]
source = "/dev/video0"
[mqtt]
host = "homeassistant.local"
port = 1884
username = "door"
password = "hunter2"
"""


def written(folder, content):
    path = folder / "door.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("text", [WHOLE, "\ufeff" + WHOLE.replace("\n", "\r\n")], ids=["plain", "notepad"])
def test_every_value_is_read(tmp_path, text):
    config = read_config(written(tmp_path, text))
    assert (config.camera_id, config.state_dir) == ("Haustür", str(tmp_path / "state"))
    assert (config.cameras[0].source.location, config.mqtt.host, config.mqtt.port) == (
        "/dev/video0",
        "homeassistant.local",
        1884,
    )
    assert config.mqtt.password == "hunter2"
    assert "hunter2" not in repr(config)


def test_defaults(tmp_path):
    config = read_config(written(tmp_path, '[camera]\nsource = "a.mp4"'))
    assert (config.camera_id, config.state_dir, config.strictness) == ("door", "/var/lib/eigendoor", "normal")
    assert (config.cameras[0].source.location, config.mqtt) == (str(tmp_path / "a.mp4"), None)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("port", "prot", ["mqtt.prot", "did you mean port"]),
        ("[mqtt]", "[MQTT]", ["did you mean [mqtt]"]),
        ("port = 1884", 'strictness = "strict"', ["mqtt.strictness", "above the first section"]),
        ("1884", '"1884"', ["mqtt.port", "without quotes"]),
        ("1884", "70000", ["mqtt.port", "65535"]),
        ("1884", "true", ["mqtt.port"]),
        ("homeassistant.local", "mqtt://homeassistant.local:1883", ["mqtt.host", "no scheme or port"]),
        ("Haustür", "front/door", ["camera_id", "without /"]),
        ("Haustür", "#", ["camera_id"]),
        ('source = "/dev/video0"', "", ["camera.source is missing"]),
        ('username = "door"', "", ["mqtt.username"]),
        ('"hunter2"', "hunter2", ["not valid TOML", "line 9"]),
        ("[mqtt]", "rotation = 45\n[mqtt]", ["camera.rotation", "0 or 90 or 180 or 270"]),
        ("[mqtt]", "ignore = [[0, 0, 0.3, 1]]\n[mqtt]", ["camera.ignore", "per cent"]),
        ("[mqtt]", "ignore = [0, 0, 30, 100]\n[mqtt]", ["camera.ignore", "[[0, 0, 30, 100]]"]),
        ("port = 1884", 'tls = "yes"', ["mqtt.tls", "true or false"]),
        ("port = 1884", 'tls = false\nca_file = "ca.pem"', ["mqtt.ca_file", "mqtt.tls is false"]),
        ("port = 1884", 'ca_file = "gone.pem"', ["mqtt.ca_file", "No such file"]),
        ("[mqtt]", "[spool]\nmax_mb = nan\n[mqtt]", ["spool.max_mb", "0.1 to 500"]),
        ("[mqtt]", "[spool]\nenabled = false\nunsupervised = true\n[mqtt]", ["spool.unsupervised"]),
        ('state_dir = "state"', 'strictness = "high"', ['"relaxed" or "normal" or "strict"']),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_remedy(tmp_path, old, new, words):
    result = run("--config", written(tmp_path, WHOLE.replace(old, new)), main=main)
    assert result.refused("door.toml", *words)
    assert "hunter2" not in result.err


def test_a_missing_file_or_another_encoding_is_named(tmp_path):
    assert run("--config", tmp_path / "gone.toml", main=main).refused("gone.toml")
    assert run("--config", written(tmp_path, WHOLE.encode("utf-16")), main=main).refused("save it as UTF-8")


@given(st.integers(0, len(WHOLE)), st.integers(0, 12), st.text(max_size=6))
def test_any_edit_gives_safe_topics_or_a_clear_error(tmp_path_factory, at, length, text):
    with contextlib.suppress(BadInput):
        config = read_config(written(tmp_path_factory.getbasetemp(), WHOLE[:at] + text + WHOLE[at + length :]))
        assert config.camera_id
        assert not set(config.camera_id) & set("/+#\0")


@pytest.mark.parametrize(
    ("line", "tls", "port"), [("", False, 1883), ("tls = true", True, 8883), ("port = 8883", True, 8883)]
)
def test_tls_and_its_port_imply_each_other(tmp_path, line, tls, port):
    mqtt = read_config(written(tmp_path, WHOLE.replace("port = 1884", line))).mqtt
    assert (mqtt.tls, mqtt.port) == (tls, port)


def test_the_password_comes_from_a_credential_or_else_from_beside_the_file(tmp_path, monkeypatch):
    path = written(tmp_path, WHOLE.replace('password = "hunter2"', ""))
    (tmp_path / "mqtt-password").write_bytes("\ufeff beside \r\n".encode())
    assert read_config(path).mqtt.password == " beside "
    (tmp_path / "credentials").mkdir()
    (tmp_path / "credentials" / "mqtt-password").write_text("given")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path / "credentials"))
    assert read_config(path).mqtt.password == "given"


def test_the_example_and_the_manual_show_every_setting_and_the_example_its_default(tmp_path):
    example = FIRMWARE_CONFIG / "eigendoor.toml"
    uncommented = re.sub(r"^# (\w+ = )", r"\1", example.read_text(), flags=re.M)
    assert read_config(written(tmp_path, uncommented)) == read_config(example)
    table, manual = tomllib.loads(uncommented), (FIRMWARE_CONFIG.parent / "docs" / "configuration.md").read_text()
    for section, kind in {"": Config, **SECTIONS}.items():
        keys = {setting.name.replace("cameras", "camera") for setting in dataclasses.fields(kind)}
        assert set(table.get(section, table)) == keys
        assert [key for key in keys - set(SECTIONS) if f"`{f'{section}.{key}'.lstrip('.')}`" not in manual] == []


TWO = """\
camera_id = "front"
[[camera]]
source = "rtsp://cam/a"
username = "me"
[[camera]]
id = "Tür"
source = "rtsp://cam/b"
username = "you"
aspect = "16:9"
"""


def test_each_camera_has_its_own_password_or_none(tmp_path):
    (tmp_path / "camera-passwords").write_text('"Tür" = \'a\\b"\'\n')
    cameras = read_config(written(tmp_path, TWO)).cameras
    found = [(each.id, each.password, each.aspect_ratio) for each in cameras]
    assert found == [("front", "", None), ("Tür", 'a\\b"', 16 / 9)]
    assert repr('a\\b"') not in repr(cameras) + repr(cameras[1].address)
    (tmp_path / "camera-passwords").write_text("hunter2")
    result = run("--config", tmp_path / "door.toml", main=main)
    assert result.refused("camera-passwords", "one line for each camera") and "hunter2" not in result.err


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('id = "Tür"', "", ["number 2", "camera.id is missing or taken"]),
        ("Tür", "front", ["number 2", "camera.id is missing or taken"]),
        ('username = "me"', 'id = "back"', ["two names"]),
        ('username = "me"', 'password = "x"', ["number 1", "camera.username"]),
        ("16:9", "16x9", ["number 2", "camera.aspect", '"16:9"']),
        ("16:9", "160:9", ["camera.aspect"]),
        ("aspect", "certificate", ["camera.certificate", "fingerprint"]),
        ("[[camera]]", "[[cameras]]", ["did you mean [camera]"]),
        ("[[camera]]\nid", "[[camera]]\n" * 16 + "id", ["17 cameras", "1 to 16"]),
        ('"rtsp://cam/', '"picamera" #', ["picamera again"]),
    ],
)
def test_a_mistake_among_several_cameras_says_which(tmp_path, old, new, words):
    assert run("--config", written(tmp_path, TWO.replace(old, new)), main=main).refused("door.toml", *words)
