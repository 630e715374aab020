"""Turns float layers into an int8 graph that follows them as closely as it can."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.lib.stride_tricks import sliding_window_view

from edge_app.conversion.layers import Layer, rescale_channels
from edge_app.conversion.tflite_writer import Writer
from edge_app.core.arrays import FloatArray

CLIPPED_SHARE = 1e-6  # of a hidden layer's values; more buys finer steps, but cost the finder precision
MAX_PATCHES = 30_000  # from which the covariance of a layer's input is taken
DAMPING = 0.02


def int8_graph(layers: Sequence[Layer], samples: FloatArray, output_limit: float | None = None) -> bytes:
    """Quantise with per-channel weights; (n, ...) sample inputs set each activation's range."""
    layers = _equalised(layers, samples)
    seen = activations(layers, samples)
    spans = [tuple(np.quantile(values, [CLIPPED_SHARE, 1 - CLIPPED_SHARE])) for values in seen]
    if output_limit is not None:
        spans[-1] = (-output_limit, output_limit)
    inputs = np.cumsum([0, *(1 + layer.residual for layer in layers[:-1])])
    layers = [_rounded(layer, seen[index]) for layer, index in zip(layers, inputs, strict=True)]
    return Writer(spans).write(layers, (1, *samples.shape[1:]))


def activations(layers: Sequence[Layer], samples: FloatArray) -> list[FloatArray]:
    """Every activation of the float graph, the input first, each as (n, ...)."""
    writer = Writer(None)
    interpreter = Interpreter(
        model_content=writer.write(layers, (1, *samples.shape[1:])),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    seen = []
    for sample in samples:
        interpreter.set_tensor(writer.activations[0], sample[None].astype(np.float32))
        interpreter.invoke()
        seen.append([interpreter.get_tensor(index) for index in writer.activations])
    return [np.concatenate(values) for values in zip(*seen, strict=True)]


def _equalised(layers: Sequence[Layer], samples: FloatArray) -> list[Layer]:
    """The same function, with every channel of a plain chain of convolutions filling the one range that int8 gives."""
    result = list(layers)
    if all(layer.weights.ndim == 4 and not layer.residual for layer in layers):
        for index, values in enumerate(activations(layers, samples)[1:-1]):
            tops = np.quantile(np.abs(values), 0.9999, axis=(0, 1, 2)).clip(0.01)
            result = rescale_channels(result, index, 1 / tops)
    return result


def _rounded(layer: Layer, inputs: FloatArray) -> Layer:
    """Weights on int8 steps. Each one's rounding error is made good by those not yet rounded, and at last by the bias.

    This is the optimal brain surgeon's update, as in GPTQ, on the covariance of the (n, ...) inputs.
    """
    exact = layer.weights.reshape(len(layer.bias), -1).astype(float)
    patches = _patches(layer, inputs)
    covariance = np.cov(patches.T)
    covariance += (DAMPING * covariance.diagonal().mean() + 1e-12) * np.eye(len(covariance))
    spill = np.linalg.cholesky(np.linalg.inv(covariance)).T
    scales, weights = np.maximum(np.abs(exact).max(axis=1), 1e-4) / 127, exact.T.copy()
    for index, row in enumerate(weights):
        error = row - np.round(row / scales).clip(-127, 127) * scales
        weights[index:] -= np.outer(spill[index, index:] / spill[index, index], error)
    bias = layer.bias + (exact - weights.T) @ patches.mean(axis=0)
    return replace(layer, weights=weights.T.reshape(layer.weights.shape), bias=bias, scales=scales)


def _patches(layer: Layer, inputs: FloatArray) -> FloatArray:
    """(m, weights of one output): samples of what a layer's weights multiply."""
    if layer.weights.ndim == 2:
        return inputs.reshape(len(inputs), -1)
    windows = sliding_window_view(inputs, layer.weights.shape[1:], axis=(1, 2, 3))[:, :, :, 0]
    chosen = np.random.default_rng(0).integers(windows.shape[:3], size=(MAX_PATCHES, 3))
    return windows[tuple(chosen.T)].reshape(MAX_PATCHES, -1)
