"""Measures the ranges with which a published network is converted to int8."""

from collections.abc import Sequence

import numpy as np

from edge_app.conversion.layers import Layer, Span
from edge_app.conversion.ranges import Ranges, equalised
from edge_app.core.arrays import FloatArray, IndexArray
from edge_app.core.face import Face
from edge_app.core.frame import ColourFrame
from edge_app.core.imaging.crops import arcface_crop, surroundings_crop
from eigendoor_prior.data.accessories import any_kind, draw_accessory
from eigendoor_prior.data.dataset import Photo
from eigendoor_prior.networks.quantisation import activations

CHANNEL_QUANTILE = 0.99999
NEGATIVE_SHARE = 0.5  # how much a channel's negative values, which the PReLU shrinks, add to its size
SAMPLES = 300
SAMPLED_VALUES = 400_000  # of each activation


def measure_ranges(layers: Sequence[Layer], samples: FloatArray, input_span: Span) -> Ranges:
    """From (n, height, width, 3) sample inputs."""
    plain = equalised(layers, np.ones(sum(len(layer.bias) for layer in layers)))
    seen = activations(plain, samples)
    slopes = [None, *(each for layer in layers for each in [layer.slopes, *[None] * bool(layer.residual)])]
    rng, channels, spans = np.random.default_rng(0), [], [input_span]
    for values, slope in zip(seen[1:], slopes[1:], strict=True):
        values = values.reshape(-1, values.shape[-1])
        if slope is not None:
            sizes = np.quantile(
                np.abs(np.maximum(values, values * slope)) + NEGATIVE_SHARE * np.maximum(-values, 0),
                CHANNEL_QUANTILE,
                axis=0,
            )
            channels.append((np.maximum(sizes, 0.1 * np.median(sizes) + 1e-3)).astype(np.float16))
            values = values / channels[-1]
        rows = rng.permutation(len(values))[: SAMPLED_VALUES // values.shape[1]]
        spans.append(_best_span(values, rows, np.float32(1) if slope is None else slope.astype(np.float32)))
    return Ranges(np.concatenate(channels), np.array(spans, np.float32))


def _best_span(values: FloatArray, rows: IndexArray, slopes: FloatArray | np.float32) -> Span:
    """The one with the least squared error after the PReLU, which hides much of what is clipped below zero."""
    x = values[rows]
    exact = np.maximum(x, x * slopes)

    def error(span: Span) -> float:
        step = (span[1] - span[0]) / 255
        kept = (np.round(x / step) * step).clip(*span)
        return float(np.square(np.maximum(kept, (np.round(kept * slopes / step) * step).clip(*span)) - exact).mean())

    shares = np.geomspace(1, 0.3, 9)
    low, high = min(float(values.min()), -1e-3), max(float(values.max()), float(exact.max()))
    return min(((low * a, high * b) for a in shares for b in shares), key=error)


def verifier_ranges(layers: Sequence[Layer], photos: Sequence[Photo], seed: int) -> Ranges:
    """On faces of every set, of which some wear an accessory, and some are dim, noisy or grey."""
    rng, crops = np.random.default_rng(seed), []
    for index in rng.choice(len(photos), SAMPLES):
        picture = photos[index].colour()
        points = photos[index].points[photos[index].subject(picture)]
        if rng.random() < 0.2:
            picture = draw_accessory(picture, points, any_kind(rng), rng)
        crop = arcface_crop(picture, Face(points))[..., ::-1].astype(np.float32)
        if rng.random() < 0.15:
            crop = crop.mean(axis=2, keepdims=True).repeat(3, axis=2)
        if rng.random() < 0.15:
            crop = crop * rng.uniform(0.2, 0.6) + rng.normal(0, 4, (*crop.shape[:2], 1))
        crops.append(crop.clip(0, 255) / 127.5 - 1)
    return measure_ranges(layers, np.array(crops), (-1, 1))


def liveness_ranges(layers: Sequence[Layer], photos: Sequence[Photo], seed: int) -> Ranges:
    """On photos that show a face's surroundings."""
    crops, roomy = [], [photo for photo in photos if not photo.tight]
    for index in np.random.default_rng(seed).choice(len(roomy), SAMPLES):
        picture = roomy[index].colour()
        crops.append(
            surroundings_crop(ColourFrame(picture, 0), Face(roomy[index].points[roomy[index].subject(picture)]))
        )
    return measure_ranges(layers, np.array(crops, np.float32), (0, 255))
