import pytest

from eigendoor_trainer.networks import networks_path
from support.cli import run
from support.stand_in_networks import stand_in_networks


@pytest.fixture(autouse=True)
def own_networks(tmp_path, monkeypatch):
    """None are installed at first."""
    for name in ("HOME", "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "user"))


@pytest.fixture
def installed(own_networks):
    networks_path().parent.mkdir(parents=True)
    networks_path().write_bytes(stand_in_networks().encode())


@pytest.fixture
def verified(installed, photos, tmp_path):
    """The family's model, with the networks."""
    assert run("train", photos, "-o", tmp_path / "verified.eigen").code == 0
    return tmp_path / "verified.eigen"
