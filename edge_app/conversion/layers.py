"""A network as plain arrays: what the readers and our own training give, and what the writer takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_app.core.arrays import FloatArray

Span = tuple[float, float]
"""The least and the greatest value of an int8 tensor."""


@dataclass(frozen=True)
class Layer:
    weights: FloatArray  # (out, height, width, in) for a convolution; (out, in) for a dense layer
    bias: FloatArray  # (out,)
    stride: int = 1
    relu: bool = False
    residual: int = 0  # the input of the last this many layers, this one included, is added before the ReLU
    scales: FloatArray | None = None  # (out,) each output's int8 step, once the weights are rounded
    depthwise: bool = False  # then `in` is 1
    slopes: FloatArray | None = None  # (out,) of a PReLU that follows, which ranges.equalised() must prepare
    padding: int | None = None  # on every side, as in torch; by default TFLite's "same"


def rescale_channels(layers: Sequence[Layer], index: int, gains: FloatArray) -> list[Layer]:
    """The same function, with one layer's outputs multiplied by (out,) gains and the next layer dividing them again.

    Nothing else may read those outputs. Before a ReLU, gains must be positive.
    """
    this, after = layers[index : index + 2]
    this = replace(this, weights=(this.weights.T * gains).T, bias=this.bias * gains)
    if after.depthwise:
        weights = (after.weights.T / gains).T
    else:  # a dense layer's inputs have their channel last, too
        weights = (after.weights.reshape(-1, len(gains)) / gains).reshape(after.weights.shape)
    return [*layers[:index], this, replace(after, weights=weights), *layers[index + 2 :]]


def rounded(layer: Layer) -> Layer:
    """With an int8 step for each output's weights. A channel with next to none still has room for its bias."""
    largest = np.abs(layer.weights).reshape(len(layer.bias), -1).max(axis=1)
    return replace(layer, scales=np.maximum(largest, 1e-4 * (1e-2 + np.abs(layer.bias))) / 127)


def followed_by(layers: Sequence[Layer], linear: Layer) -> list[Layer]:
    """The layers, with a further dense one folded into their last."""
    *trunk, head = layers
    return [*trunk, Layer(linear.weights @ head.weights, linear.weights @ head.bias + linear.bias)]
