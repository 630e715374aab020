import shutil

import pytest

from eigendoor_trainer.device.history import changing_history
from eigendoor_trainer.networks import networks_path
from support.house import House
from support.stand_in_networks import stand_in_networks


@pytest.fixture
def own_places(tmp_path, monkeypatch):
    """No other test's photo folders are known."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "user"))


@pytest.fixture(scope="session")
def first_house(home, tmp_path_factory):
    house = House(tmp_path_factory.mktemp("house"))
    shutil.copytree(home / "photos", house.photos, ignore=shutil.ignore_patterns(".*"))
    house.train()
    house.deploy()
    return house


@pytest.fixture
def house(first_house, own_places, tmp_path):
    """The family, trained and deployed to one door, which is a state folder."""
    house = House(shutil.copytree(first_house.root, tmp_path / "house"))
    with changing_history(house.photos):
        return house


@pytest.fixture
def install_networks(tmp_path, monkeypatch):
    def install():
        networks_path().parent.mkdir(parents=True)
        networks_path().write_bytes(stand_in_networks().encode())

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    return install
