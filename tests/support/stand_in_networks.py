"""Small real graphs with the published networks' inputs and outputs, fitted to synthetic faces."""

import functools

import cv2
import numpy as np

from edge_app.adapters.model_loader import open_model
from edge_app.conversion.layers import Layer
from edge_app.conversion.tflite_writer import float_graph
from edge_app.core.arrays import l2_normalise
from edge_app.core.default_recipe import VerifierStage
from edge_app.core.embedding.liveness import REAL
from edge_app.core.embedding.verifier import Allowances
from edge_app.core.imaging.crops import ARCFACE_PX, SURROUNDINGS_PX, arcface_crop
from edge_app.core.look import VIEWS
from edge_app.core.matching.calibration import Calibration, ImpostorDistribution
from edge_app.formats.networks import Networks
from edge_app.prior import PRIOR_PATH
from eigendoor_prior.fitting.verifier_calibration import LIMITS
from eigendoor_trainer.synthetic import scenes

PEOPLE, PHOTOS, POOL, LENGTH = 90, 3, 4, 48


@functools.cache
def stand_in_networks():
    return Networks(_verifier(), _liveness())


def on_a_screen(picture):
    """What the stand-in takes for a copy: far more blue than red."""
    return cv2.add(cv2.multiply(picture, (0.7, 0.8, 0.5, 0)), (75, 0, 0, 0))


def _verifier():
    """Fisherfaces of the middle of the crop, in grey."""
    analyser, rng, side = open_model(PRIOR_PATH)[1], np.random.default_rng(0), ARCFACE_PX // POOL
    window = np.zeros((side, side), bool)
    window[9:26, 6:22] = True

    def pixels(person):
        while not (looks := analyser.looks(photo := scenes.portrait(person, rng))):
            pass
        grey = arcface_crop(photo, looks[0].face).mean(axis=2) / 127.5 - 1
        return cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)[window]

    people = np.array(
        [[pixels(person) for _ in range(PHOTOS)] for person in map(scenes.figure, range(900, 900 + PEOPLE))]
    )
    means, count = people.mean(axis=1), window.sum()
    within = np.cov((people - means[:, None]).reshape(-1, count).T)
    values, axes = np.linalg.eigh(within + np.eye(count) * within.trace() / count)
    whiten = axes / values**0.5
    _, sizes, between = np.linalg.svd((means - means.mean(axis=0)) @ whiten, full_matrices=False)
    projection = (whiten @ between[:LENGTH].T / sizes[:LENGTH]).T
    weights = np.zeros((LENGTH, side * side))
    weights[:, window.ravel()] = projection
    layers = [
        Layer(np.full((1, POOL, POOL, 3), 1 / (3 * POOL**2)), np.zeros(1), stride=POOL),
        Layer(weights, -projection @ means.mean(axis=0)),
    ]
    embeddings = l2_normalise((people - means.mean(axis=0)) @ projection.T)
    pairs = (embeddings[:, 0] @ embeddings[:, 1].T)[~np.eye(PEOPLE, dtype=bool)]
    impostors = ImpostorDistribution(0.0, 1.2 * float(pairs.std()))
    calibration = Calibration(impostors, impostors, 0.0, 1.0, impostors.threshold_at(1e-3))
    allowances = Allowances(np.zeros(len(VIEWS)), 1e-3, 0.0, 0.0)
    return VerifierStage(float_graph(layers, (1, ARCFACE_PX, ARCFACE_PX, 3)), calibration, allowances, LIMITS)


def _liveness():
    weights, bias = np.zeros((3, SURROUNDINGS_PX**2, 3)), np.zeros(3)
    weights[REAL], bias[REAL] = np.array([-1, 0, 1]) / 3 / SURROUNDINGS_PX**2, 15
    return float_graph([Layer(weights.reshape(3, -1), bias)], (1, SURROUNDINGS_PX, SURROUNDINGS_PX, 3))
