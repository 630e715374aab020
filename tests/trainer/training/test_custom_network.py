"""`--network`, with a small network written here: pooled edges, projected onto their principal components."""

import functools

import cv2
import numpy as np
import pytest

from edge_app.adapters.model_loader import open_model
from edge_app.adapters.tflite import TfliteGraph
from edge_app.conversion.layers import Layer
from edge_app.conversion.tflite_writer import float_graph
from eigendoor_prior.networks.quantisation import int8_graph
from eigendoor_trainer.synthetic.faces import synthetic_face
from support.cli import FAMILY, STRANGER, identify, run, saved, snapshot

LENGTH = 64


@functools.cache
def crops():
    """(200, 112, 96, 1) synthetic strangers, aligned as a network gets them, from -1 to 1."""
    rng = np.random.default_rng(1)
    greys = (cv2.cvtColor(synthetic_face(rng), cv2.COLOR_BGR2GRAY)[24:118, 12:92] for _ in range(200))
    return np.array([cv2.resize(grey, (96, 112)) for grey in greys], np.float32)[..., None] / 127.5 - 1


@functools.cache
def layers(channels, bias=0.0):
    angles, (down, across) = np.arange(8) * np.pi / 4, np.mgrid[-2:3, -2:3]
    edges = np.array([np.cos(a) * across + np.sin(a) * down for a in angles]) * np.exp(-(across**2 + down**2) / 3)
    features = [
        Layer(edges[..., None].repeat(channels, axis=3) / channels, np.zeros(8), stride=2, relu=True),
        Layer(np.eye(8)[:, None, None] * np.ones((6, 6, 1)) / 36, np.zeros(8), stride=4),
    ]
    graph, face_alone = TfliteGraph(float_graph(features, (1, 112, 96, channels))), np.zeros((14, 12, 1))
    face_alone[4:13, 2:10] = 1
    pooled = np.array([(graph.run(crop.repeat(channels, axis=2)) * face_alone).ravel() for crop in crops()])
    _, singular_values, axes = np.linalg.svd(pooled, full_matrices=False)
    whitened = (axes / singular_values[:, None])[1 : 1 + LENGTH]  # the first axis is the mean face, at any contrast
    return [*features, Layer(whitened, np.full(LENGTH, bias))]


@pytest.mark.parametrize("kind", ["float", "int8"])
def test_a_network_travels_in_the_model_and_tells_people_apart_in_new_photos(photos, tmp_path, kind):
    content = float_graph(layers(3), (1, 112, 96, 3)) if kind == "float" else int8_graph(layers(1), crops())
    network, model = tmp_path / "mine.tflite", tmp_path / "new.eigen"
    network.write_bytes(content)
    assert run("train", photos, "-o", model, "--network", network).code == 0
    network.unlink()
    assert open_model(model)[0].recipe.network == content
    assert open_model(model)[0].classes.vectors.shape[1] == 320 + LENGTH
    probes = [saved(snapshot(*FAMILY.values(), STRANGER, seed=seed), tmp_path / f"{seed}.png") for seed in range(3)]
    assert identify(model, *probes) == [[*FAMILY, "unrecognised"]] * 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"not a graph", "cannot be used"),
        (float_graph(layers(3)[:1], (1, 112, 96, 3)), "its output is"),
        (float_graph(layers(3)[2:], (1, 1344)), "its input is"),
        (float_graph(layers(3, bias=1e5), (1, 112, 96, 3)), "finds different faces alike"),
    ],
    ids=["junk", "a map", "no picture", "constant"],
)
def test_what_is_not_a_face_embedding_is_refused(photos, tmp_path, content, cause):
    (tmp_path / "mine.tflite").write_bytes(content)
    result = run("train", photos, "-o", tmp_path / "new.eigen", "--network", tmp_path / "mine.tflite")
    assert result.refused("mine.tflite", cause)
