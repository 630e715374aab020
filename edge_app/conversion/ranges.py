"""The ranges of a published network's activations, measured on our training faces, and how int8 is fitted to them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_app.conversion.layers import Layer, rescale_channels, rounded
from edge_app.conversion.tflite_writer import Writer
from edge_app.core.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Ranges:
    channels: FloatArray  # the size of each PReLU's channels, end to end; dividing by it makes them fill one span
    spans: FloatArray  # (activations, 2), once that is done


def equalised(layers: Sequence[Layer], channels: FloatArray) -> list[Layer]:
    """The same function, ready for the writer, with each PReLU's channels divided by their sizes."""
    result, start = list(layers), 0
    for index, layer in enumerate(layers):
        if layer.slopes is not None:
            sizes, start = channels[start : start + len(layer.slopes)], start + len(layer.slopes)
            # The writer's PReLU is max(x, slope * x). With a slope above 1 that holds for the negated channel.
            result = rescale_channels(result, index, np.where(layer.slopes > 1, -1, 1) / sizes)
    return result


def ranged_graph(layers: Sequence[Layer], input_shape: Sequence[int], ranges: Ranges) -> bytes:
    return Writer(ranges.spans.tolist()).write(list(map(rounded, equalised(layers, ranges.channels))), input_shape)
