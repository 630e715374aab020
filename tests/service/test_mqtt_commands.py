"""Whatever arrives on the topics that the daemon reads."""

import contextlib
import json
import re
from types import SimpleNamespace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from edge_app.errors import BadInput
from edge_app.formats.commands import parse_teaching
from edge_app.formats.status import CameraState, Load, Status
from edge_app.service.camera_files import CameraFiles
from edge_app.service.mqtt_publisher import MqttPublisher
from edge_app.service.problems import Problems
from edge_app.service.state_dir import StateDir
from edge_app.settings import MqttSettings
from eigendoor_bench.harness.processes import free_port

TOPICS = ["enabled/set", "cmd/test", "last", "person/x", "seen/x", "cmd/name", "cmd/x", "instance", "availability"]
PAYLOADS = st.binary() | st.sampled_from(
    [b"ON", b"off ", b"[" * 5000, b'{"person_id": []}', b"1", b'{"person_id": "x"}']
)


@pytest.fixture(scope="module")
def publisher(tmp_path_factory):
    """With no broker, so that each test can hand it messages directly."""
    folder = StateDir(tmp_path_factory.mktemp("state"), Problems())
    publisher = MqttPublisher(MqttSettings(host="127.0.0.1", port=free_port()), "door", CameraFiles(folder), Problems())
    publisher.broker.connections = 1
    yield publisher
    publisher.broker.close()
    folder.close()


@given(st.sampled_from(TOPICS), PAYLOADS, st.booleans())
def test_only_a_fresh_and_plain_command_is_obeyed_and_nobody_outside_the_model_is_published(
    publisher, name, payload, old
):
    published = {}
    publisher.broker.received = lambda: [SimpleNamespace(topic=f"eigendoor/door/{name}", payload=payload, retain=old)]
    publisher.broker.retain = published.__setitem__
    commands = publisher.commands()
    publisher.update(CameraState((), set(), False, True, True, Status("", 0, 0, 0, (), Load())))
    word = {b"ON": True, b"TRUE": True, b"1": True, b"OFF": False, b"FALSE": False, b"0": False}.get(
        payload.strip().upper()
    )
    assert commands.enabled == (word if name == "enabled/set" and not old else None)
    assert commands.test == (name == "cmd/test" and not old)
    assert not (commands.teaching or published.get("eigendoor/door/person/x") or published.get("eigendoor/door/seen/x"))
    assert json.loads(published.get("eigendoor/door/last") or "{}").get("person_id") is None


VALUES = (
    st.sampled_from(["9f3c2ab1", "waiting", "stranger", "\ud800", "../x"])
    | st.text()
    | st.integers()
    | st.lists(st.none())
)
FIELDS = st.dictionaries(st.sampled_from(["visit_id", "name", "as", "ref"]), VALUES)


@given(PAYLOADS | FIELDS.map(lambda fields: json.dumps(fields).encode()))
def test_a_forget_is_refused_or_else_has_a_name_and_no_visit(payload):
    with contextlib.suppress(BadInput):
        command = parse_teaching("cmd/forget", payload)
        assert command.name and not command.visit_id


@given(PAYLOADS | FIELDS.map(lambda fields: json.dumps(fields).encode()))
@example(b'{"visit_id": "9f3c2ab1", "name": "Anna", "ref": "\\ud800"}')
def test_a_naming_is_refused_or_else_has_one_visit_and_one_answer(payload):
    try:
        command = parse_teaching("cmd/name", payload)
    except BadInput:
        return
    assert re.fullmatch("[0-9a-f]{8}|waiting", command.visit_id) and bool(command.name) != bool(command.role)
    assert json.loads(command.result(False, command.name).encode())["message"] == command.name
