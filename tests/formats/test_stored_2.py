"""format-2/ holds what is new since format 1, with synthetic faces and stand-in networks. It must always open."""

import shutil
from pathlib import Path

from edge_app.adapters.model_loader import open_model, open_networks
from edge_app.config import read_config
from support.cli import STRANGER, contents, identify, run, visit
from support.teaching import door_at

STORED = Path(__file__).with_name("format-2")
MODEL = STORED / "state" / "model.eigen"


def test_a_model_keeps_its_ids_and_its_answers():
    model = open_model(MODEL)[0]
    assert (model.format, model.id, model.space_id) == (2, "de01c5a1", "d7d2145e")
    assert identify(MODEL, STORED / "made-up.jpg") == [["Anna", "unrecognised"]]


def test_installed_networks_are_written_as_they_were_stored():
    path = STORED / "state" / "networks"
    assert open_networks(path).encode() == path.read_bytes()


def test_a_taught_visit_is_still_known_and_synced(tmp_path):
    state = shutil.copytree(STORED / "state", tmp_path / "state")
    with door_at(state) as door:
        assert door.calls(visit(STRANGER, 2)) == "Pat"
    assert run("sync", state, "--photos", tmp_path / "photos").code == 0
    assert len(contents(tmp_path / "photos" / "Pat")) == 3


def test_a_configuration_still_means_what_it_did():
    config = read_config(STORED / "door.toml")
    cameras = [(camera.id, camera.username, camera.aspect) for camera in config.cameras]
    assert cameras == [("door", "", "auto"), ("porch", "viewer", "16:9")]
    assert (config.liveness, config.mqtt.scene, config.mqtt.teach) == (False, True, True)
