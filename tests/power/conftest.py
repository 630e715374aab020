import pytest

from edge_app.storage.layout import NETWORKS_FILE
from edge_app.storage.network_installer import store_networks
from eigendoor_trainer.networks import networks_path
from support.cli import run
from support.stand_in_networks import stand_in_networks


@pytest.fixture(scope="module", autouse=True)
def networks(tmp_path_factory):
    """Stand-ins are installed on the laptop. Gives what installs them in a state folder."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HOME", "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
            patch.setenv(name, str(tmp_path_factory.mktemp("user")))
        store_networks(stand_in_networks(), networks_path())
        yield lambda state: store_networks(stand_in_networks(), state / NETWORKS_FILE)


@pytest.fixture(scope="module")
def model_path(home, networks, tmp_path_factory):
    path = tmp_path_factory.mktemp("verified") / "home.eigen"
    assert run("train", home / "photos", "-o", path).code == 0
    return path
