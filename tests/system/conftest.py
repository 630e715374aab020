import pytest

from edge_app.adapters.model_loader import open_model
from support.cli import run


@pytest.fixture(scope="session")
def model_path(home, published_networks, tmp_path_factory):
    """Here the family's model has the published networks, as a user's does."""
    path = tmp_path_factory.mktemp("verified") / "home.eigen"
    assert run("train", home / "photos", "-o", path).code == 0
    model = open_model(path)[0]
    assert model.recipe.has_verifier and model.liveness
    return path
