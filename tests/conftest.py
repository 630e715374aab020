import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from edge_app.adapters.models import open_model
from edge_app.prior import PRIOR_PATH
from eigendoor_trainer import scenes
from eigendoor_trainer.demo import write_portraits
from stage import FAMILY, film, run

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"nothing may be skipped in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("needs real faces in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def program():
    def find(name):
        path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
        return path or pytest.skip(f"needs the program {name}")

    return find


@pytest.fixture(scope="session")
def prior():
    return open_model(PRIOR_PATH)[0]


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A folder with photos/ of the made-up family, and home.eigen trained on them."""
    folder = tmp_path_factory.mktemp("home")
    for name, person in FAMILY.items():
        write_portraits(person, folder / "photos" / name, 5)
    assert run("train", folder / "photos", "-o", folder / "home.eigen").code == 0
    return folder


@pytest.fixture(scope="session")
def model_path(home):
    return home / "home.eigen"


@pytest.fixture
def photos(home, tmp_path):
    """A copy of the family's photos that a test may change."""
    return shutil.copytree(home / "photos", tmp_path / "photos")


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Two seconds in which Zoë walks up."""
    return film(tmp_path_factory.mktemp("clip") / "zoe.mp4", [scenes.walk_up(FAMILY["Zoë"], 0.1, 5)], 2)
