import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.cli import main
from edge_app.config import read_config
from edge_app.errors import BadInput
from stage import run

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
    assert (config.camera.source, config.mqtt.host, config.mqtt.port) == ("/dev/video0", "homeassistant.local", 1884)
    assert config.mqtt.password == "hunter2"
    assert "hunter2" not in repr(config)


def test_defaults(tmp_path):
    config = read_config(written(tmp_path, '[camera]\nsource = "a.mp4"'))
    assert (config.camera_id, config.state_dir, config.strictness) == ("door", "/var/lib/eigendoor", "normal")
    assert (config.camera.source, config.mqtt) == (str(tmp_path / "a.mp4"), None)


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
