"""Whatever is in the device's files or arrives on its control socket, it goes on or says what is wrong."""

import contextlib
import io
import json
import math
import tomllib
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from edge_app.commands.home_assistant_app import write_config
from edge_app.config import make_config, read_config, stored_camera_passwords
from edge_app.core.matching.matcher import Person
from edge_app.errors import BadInput, Fault
from edge_app.formats.envelope import Envelope, read_envelope
from edge_app.formats.lesson import PERSON, Lesson, decode_lesson
from edge_app.formats.networks import decode_networks
from edge_app.service.app import App
from edge_app.service.old_topics import OldTopics
from edge_app.service.problems import Problems
from edge_app.service.state_dir import StateDir
from edge_app.service.stored_table import parse_table
from edge_app.settings import are_zones
from edge_app.source import parse_address, parse_source
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.forgotten import Forgotten
from edge_app.storage.undated_ages import UndatedAges
from eigendoor_bench.harness.processes import Mosquitto, until
from support.cli import STRANGER, visit
from support.damage import JSON, damaged, json_files, spoiled

STORED = Path(__file__).parents[1] / "formats" / "format-2"
CONFIG = tomllib.loads((STORED / "door.toml").read_text())
CONFIG["camera"][0]["ignore"], CONFIG["spool"] = [[0, 0, 30, 100]], {"max_mb": 5.0, "unsupervised": True}
ENTRY_ID = "9f3c2ab15d0e77c4"


def spoiled_envelopes(path):
    envelope = read_envelope(io.BytesIO(path.read_bytes()))
    tables = spoiled(envelope.fields).filter(lambda fields: isinstance(fields, dict))
    parts = st.just(envelope.parts) | st.lists(st.binary(max_size=9), max_size=3)
    return st.builds(lambda fields, parts: Envelope(fields, parts).encode(), tables, parts)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("device")


@given(spoiled_envelopes(next(STORED.glob("state/taught/*"))))
@example(Lesson(visit(STRANGER, 1), 1, PERSON, Person("pat-b1cb", "\ud800")).encode())
def test_a_lesson_is_refused_or_can_be_written_again_and_its_name_shown(content):
    with contextlib.suppress(BadInput):
        lesson = decode_lesson(content)
        assert decode_lesson(lesson.encode()).person == lesson.person
        assert not lesson.person or lesson.person.name.encode()


@given(spoiled_envelopes(STORED / "state" / "networks"))
def test_installed_networks_are_refused_or_have_finite_numbers(content):
    with contextlib.suppress(BadInput):
        assert json.dumps(
            read_envelope(io.BytesIO(decode_networks(io.BytesIO(content)).encode())).fields, allow_nan=False
        )


@given(json_files({"door": [[0, 0, 30, 100]], "gate": []}))
def test_only_whole_zones_are_read(content):
    for zones in parse_table(content.decode("ascii", "ignore"), are_zones).values():
        assert all(0 <= left < right <= 100 and 0 <= top < bottom <= 100 for left, top, right, bottom in zones)


@given(json_files({"date": 1.8e9, "ages": {ENTRY_ID: 60.0}}))
def test_an_undated_entry_always_has_an_age(folder, content):
    store = EntryStore(folder)
    store.path(ENTRY_ID).touch()
    (folder / ".ages").write_bytes(content)
    assert 0 <= UndatedAges(store, 1.9e9).at_start(ENTRY_ID) < math.inf


@given(damaged(b"0123456789abcdef\nfedcba9876543210"))
def test_only_digests_are_read_as_forgotten(folder, content):
    (folder / "forgotten").write_bytes(content)
    assert all(len(bytes.fromhex(each)) == 8 for each in Forgotten(folder).digests())


@pytest.fixture(scope="module")
def own_broker(program, tmp_path_factory):
    program("mosquitto")
    with contextlib.closing(Mosquitto(tmp_path_factory.mktemp("broker"))) as broker:
        yield broker


@given(json_files({"homeassistant/device/old/config": "eigendoor/old/"}))
def test_old_topics_are_cleared_or_passed_over(folder, own_broker, content):
    (folder / "published").write_bytes(content)
    config = make_config(
        {"camera": {"source": "a"}, "mqtt": {"host": "127.0.0.1", "port": own_broker.port}}, folder / "a"
    )
    with (
        mock.patch("edge_app.service.old_topics.LISTEN_S", 0),
        contextlib.closing(StateDir(folder, Problems())) as state,
        contextlib.closing(OldTopics(state)) as old,
    ):
        until(
            lambda: (
                old.maintain(config, []) or list(json.loads(state.read("published")).values()) == ["eigendoor/door/"]
            ),
            4,
        )


@pytest.fixture(scope="module")
def app(clip, tmp_path_factory):
    """With its camera stopped."""
    path = tmp_path_factory.mktemp("app") / "door.toml"
    with contextlib.closing(App(make_config({"state_dir": "state", "camera": {"source": str(clip)}}, path))) as app:
        app.finish()
        yield app


@given(spoiled({"ask": "zones", "camera": "door", "zones": [[0, 0, 30, 100]]}).filter(lambda each: type(each) is dict))
def test_any_question_to_the_daemon_gets_its_status_or_a_refusal(app, fields):
    with contextlib.suppress(BadInput):
        answer = read_envelope(io.BytesIO(app._handle_request(Envelope(fields)).encode())).fields
        assert answer.get("bad_input") or (answer["camera"] == "door" and are_zones(answer["drawn_zones"]))


@given(json_files(CONFIG))
def test_the_apps_options_are_refused_or_make_a_configuration_that_opens(folder, content):
    (folder / "options.json").write_bytes(content)
    with mock.patch("urllib.request.OpenerDirector.open", side_effect=OSError):
        try:
            write_config(folder / "options.json", folder / "door.toml", "t0ken")
        except (BadInput, Fault):
            return
    assert read_config(folder / "door.toml").mqtt.host


@given(json_files({"data": {"host": "broker", "port": 1883, "username": "door", "password": "x", "ssl": False}}))
def test_the_supervisors_answer_is_refused_or_names_a_broker(folder, content):
    (folder / "options.json").write_text(json.dumps({"camera": CONFIG["camera"]}))
    with mock.patch("urllib.request.OpenerDirector.open", return_value=io.BytesIO(content)):
        try:
            write_config(folder / "options.json", folder / "door.toml", "t0ken")
        except (BadInput, Fault):
            return
    assert read_config(folder / "door.toml").mqtt.host


@given(damaged(b'"door" = \'hunter2\'\n"porch" = "a\\\\b"\n'))
def test_stored_passwords_are_text_or_are_refused_unshown(folder, content):
    (folder / "camera-passwords").write_bytes(content)
    try:
        assert all(type(each) is str for each in stored_camera_passwords(folder / "door.toml").values())
    except BadInput as error:
        assert "hunter" not in str(error)


@given(
    damaged(b"rtsp://me:pw@[::1]:554/a?b={password}").map(lambda text: text.decode(errors="replace")) | JSON.map(str)
)
def test_any_source_can_be_named_and_split(text):
    source = parse_source(text.replace("\0", ""), Path("/door"))
    assert source.kind != "stream" or (
        "://" in parse_address(source.location, "me", "pw").url and "@" not in source.shown
    )
