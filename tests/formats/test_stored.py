"""format-1/ holds one of everything that users store, with synthetic faces. Every later release must open it."""

import dataclasses
import shutil
import tomllib
from pathlib import Path

import pytest

from edge_app.adapters.model_loader import open_model
from edge_app.config import read_config
from edge_app.formats.file_names import by_occasion
from edge_app.formats.spool_entry import decode_entry
from eigendoor_bench.harness.processes import until
from support.cli import STRANGER, contents, identify, run

STORED = Path(__file__).with_name("format-1")


@pytest.mark.parametrize(
    ("name", "ids"), [("home.eigen", ("3fb29178", "9f61630e")), ("1991.eigen", ("a17f1c3a", "291410e1"))]
)
def test_a_model_keeps_the_ids_that_events_and_spool_entries_hold(name, ids):
    model = open_model(STORED / name)[0]
    assert (model.id, model.space_id) == ids


def test_a_spool_entry_is_written_as_it_was_stored():
    for path in STORED.glob("state/*/*.visit"):
        assert decode_entry(path.read_bytes()).encode() == path.read_bytes()


def test_a_model_still_gives_its_answers():
    (line,) = run("identify", STORED / "home.eigen", STORED / "made-up.jpg", "--json").lines
    assert [face["name"] for face in line["faces"]] == [None, "Zoë", "Zoë"]
    assert [face["score"] for face in line["faces"]] == pytest.approx([0, 0.726, 0.997], abs=0.06)


def test_a_model_of_the_1991_recipe_still_gives_its_answers():
    assert identify(STORED / "1991.eigen", STORED / "ben.jpg") == [["Ben"]]


def test_a_configuration_still_means_what_it_did():
    table, config = (
        tomllib.loads((STORED / "door.toml").read_text()),
        dataclasses.asdict(read_config(STORED / "door.toml")),
    )
    (config["camera"],) = config["cameras"]
    config["camera"]["source"] = config["camera"]["source"]["location"]
    table["state_dir"] = str(STORED / "state")
    table["mqtt"] |= {key: str(STORED / name) for key, name in table["mqtt"].items() if key.endswith("_file")}
    for key, value in table.items():
        assert value.items() <= config[key].items() if isinstance(value, dict) else value == config[key]


def test_a_spool_is_still_synced_and_an_inbox_still_read(tmp_path):
    state = shutil.copytree(STORED / "state", tmp_path / "state")
    assert "1 unknown visit and 1 named visit" in run("sync", state, "--photos", tmp_path / "photos").out
    assert [len(contents(tmp_path / "photos" / "_inbox" / name)) for name in ("visitor-1", "seen-anna-bf4f")] == [2, 1]
    names = ["2027-01-02_18.04_door_9f3c2ab15d0e77c4-1.jpg", "undated_door_as-visitor-7_9f3c2ab1ffffffff-2 (2).jpg"]
    assert list(by_occasion(map(Path, names))) == ["9f3c2ab15d0e77c4", "9f3c2ab1ffffffff"]


def test_a_state_folder_keeps_its_switch_its_auto_enrolled_person_and_what_it_announced(
    start, state, stream, broker, listener
):
    shutil.copytree(STORED / "state", state, dirs_exist_ok=True)
    start(stream.url, broker.port, spool={"unsupervised": True})
    until(lambda: listener.latest("availability"))
    assert listener.heard("enabled") == ["OFF"]
    assert (
        '"0123456789ab": {"platform": "binary_sensor"}'
        in listener.heard("homeassistant/device/eigendoor_door/config", "")[0]
    )
    listener.send("eigendoor/door/enabled/set", "ON")
    until(lambda: listener.latest("camera") == "online")
    stream.visit(STRANGER, 3)
    until(lambda: "Visitor 7" in [event["name"] for event in listener.events()])
