import numpy as np
import pytest

from edge_app.adapters.model_loader import open_model
from edge_app.adapters.tflite import TfliteGraph
from edge_app.conversion.tflite_writer import float_graph
from edge_app.core.detection import finder_io
from eigendoor_prior.data.dataset import read_photos
from eigendoor_prior.networks.quantisation import int8_graph
from support.cli import run


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason='needs torch: pip install ".[prior]"')


def test_the_exported_graphs_compute_what_torch_does(torch):
    from eigendoor_prior.networks.distillation import SmallNetwork
    from eigendoor_prior.networks.finder_training import FINDER, FinderNetwork

    torch.manual_seed(0)
    inputs = torch.randn(16, 1, 64, 64)
    samples = inputs.permute(0, 2, 3, 1).numpy()
    for network in (FinderNetwork(FINDER), SmallNetwork(128)):
        for _ in range(20):
            network(inputs)  # moves the batch norms off their defaults
        expected = network.eval()(inputs).detach().numpy()
        layers = network.layers()
        for content, tolerance in ((float_graph(layers, (1, 64, 64, 1)), 1e-4), (int8_graph(layers, samples), 0.1)):
            graph = TfliteGraph(content)
            got = np.array([graph.run(graph.encode(sample)) for sample in samples])
            assert np.linalg.norm(got - expected) < tolerance * np.linalg.norm(expected)


def test_the_proposer_is_given_its_cells_as_in_training(torch):
    pictures = np.random.default_rng(0).integers(-128, 128, (2, 24, 40), np.int8)
    trained_on = torch.nn.functional.pixel_unshuffle(torch.from_numpy(pictures)[:, None], finder_io.CELL_PX)
    assert np.array_equal(finder_io.in_cells(pictures), trained_on.permute(0, 2, 3, 1))


def test_a_person_is_wholly_held_out_or_not_at_all(data):
    photos = [photo for photo in read_photos(data / "train") if photo.person]
    held_out, fitted = ({photo.person for photo in photos if photo.held_out == side} for side in (True, False))
    assert not held_out & fitted
    assert {person.split("/")[0] for person in held_out} == {photo.source for photo in photos}


@pytest.mark.usefixtures("torch")
def test_a_brief_rebuild_gives_a_prior_that_trains(data, tmp_path, monkeypatch):
    from eigendoor_prior import rebuild

    for name, value in {"FINDER_STEPS": 1200, "PROPOSER_STEPS": 20}.items():
        monkeypatch.setattr(rebuild, name, value)
    small = tmp_path / "data"
    small.mkdir()
    for name in ("lfw", "london", "no_faces"):
        (small / name).symlink_to(data / "train" / name)
    header, *rows = (data / "train" / "faces.csv").read_text().splitlines()
    (small / "faces.csv").write_text("\n".join([header, *(r for r in rows if r.startswith(("london", "lfw/A")))]))
    names = ("prior.eigen", "float.eigen", "fits.npz", "faces.npz", "proposer.tflite")
    outputs = rebuild.Outputs(*(tmp_path / name for name in names))
    rebuild.rebuild(rebuild.Inputs(small, None, None), tmp_path / "work", outputs)
    assert open_model(outputs.prior)[0].recipe.network is None
    trained = run("train", data / "test" / "yale", "-o", tmp_path / "a.eigen", "--prior", outputs.prior)
    assert "15 people" in trained.out
