"""Writes .tflite graphs, in float or in int8. Field numbers and codes are those of TFLite's schema, version 3."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import flatbuffers
import numpy as np

from edge_app.conversion.layers import Layer, Span, rounded
from edge_app.core.arrays import FloatArray, IndexArray

_TENSOR_TYPES = {"float32": 0, "int32": 2, "int8": 9}
# Each operator's code, the version that runs int8, and the type of its options.
_OPERATORS = {
    "ADD": (0, 2, 11),
    "CONCATENATION": (2, 1, 10),
    "CONV_2D": (3, 3, 1),
    "DEPTHWISE_CONV_2D": (4, 3, 2),
    "DEQUANTIZE": (6, 2, 0),
    "FULLY_CONNECTED": (9, 4, 8),
    "RESHAPE": (22, 1, 0),
    "PAD": (34, 2, 0),
    "SUB": (41, 2, 28),
    "MAXIMUM": (55, 2, 0),
    "BATCH_MATMUL": (126, 2, 101),
}
_SAME, _VALID = np.int8(0), np.int8(1)

Table = dict[int, Any]
"""A flatbuffer table, by field number: numpy scalars, numpy vectors, tables, and lists of tables."""


def float_graph(layers: Sequence[Layer], input_shape: Sequence[int]) -> bytes:
    return Writer(None).write(layers, input_shape)


@dataclass(frozen=True)
class _Tensor:
    shape: tuple[int, ...]
    kind: str
    scales: FloatArray | None = None  # one, or one for each index of `axis`
    zero_point: int = 0
    axis: int = 0
    buffer: int = 0


class Writer:
    def __init__(self, spans: Sequence[Span] | None) -> None:
        """`spans` has the range of each activation in order of creation. Any beyond it, or with None all, are float."""
        self._spans = spans or ()
        self.activations: list[int] = []
        self.tensors: list[_Tensor] = []
        self._buffers: list[Table] = [{}]
        self._operators: list[tuple[str, Table]] = []

    def write(self, layers: Sequence[Layer], input_shape: Sequence[int]) -> bytes:
        """A chain of layers. Each adds one activation, and one more for a residual sum."""
        inputs = [self.activation(input_shape)]
        for layer in layers:
            y = self.layer(layer, inputs[-1])
            if layer.residual:
                summed = self.activation(self.tensors[y].shape)
                y = self.operator("ADD", [inputs[-layer.residual], y], summed, {0: np.int8(layer.relu)})
            inputs.append(y)
        return self.finish(inputs[-1])

    def finish(self, output: int) -> bytes:
        """The first activation is the input."""
        names = list(dict.fromkeys(name for name, _ in self._operators))
        codes = [
            {0: np.int8(code), 2: np.int32(version), 3: np.int32(code)}
            for code, version, _ in map(_OPERATORS.__getitem__, names)
        ]
        operators = [{0: np.uint32(names.index(name))} | fields for name, fields in self._operators]
        graph = {
            0: list(map(_tensor_table, self.tensors)),
            1: _ints(self.activations[:1]),
            2: _ints([output]),
            3: operators,
        }
        builder = flatbuffers.Builder()
        builder.Finish(_pack(builder, {0: np.uint32(3), 1: codes, 2: [graph], 4: self._buffers}), b"TFL3")
        return bytes(builder.Output())

    def layer(self, layer: Layer, x: int) -> int:
        """All of it but its residual sum."""
        relu = np.int8(layer.relu and not layer.residual)
        if layer.weights.ndim == 2:
            output = self.activation((1, len(layer.bias)))
            return self.operator("FULLY_CONNECTED", [x, *self._parameters(layer, x)], output, {0: relu})
        kernel = layer.weights.shape[1]
        same = layer.padding is None or (layer.stride == 1 and 2 * layer.padding + 1 == kernel)
        if layer.padding and not same:
            x = self._padded(x, layer.padding)
        height, width = (-(-(side - (kernel - 1) * (not same)) // layer.stride) for side in self.tensors[x].shape[1:3])
        y = self._convolution(layer, x, self.activation((1, height, width, len(layer.bias))), same, relu)
        return y if layer.slopes is None else self._prelu(y, layer.slopes)

    def operator(self, name: str, inputs: Sequence[int], output: int, options: Table | None = None) -> int:
        fields: Table = {1: _ints(inputs), 2: _ints([output])}
        if kind := _OPERATORS[name][2]:
            fields |= {3: np.uint8(kind), 4: options or {}}
        self._operators.append((name, fields))
        return output

    def activation(self, shape: Sequence[int]) -> int:
        tensor = _Tensor(tuple(shape), "float32")
        if len(self.activations) < len(self._spans):
            low, high = self._spans[len(self.activations)]
            low, high = min(low, 0.0), max(high, 0.0)
            scale = (high - low) / 255
            tensor = _Tensor(tuple(shape), "int8", np.array([scale]), round(-128 - low / scale))
        self.activations.append(self._add(tensor))
        return self.activations[-1]

    def constant(self, array: FloatArray, scales: FloatArray | None = None, axis: int = 0) -> int:
        self._buffers.append({0: np.frombuffer(array.tobytes(), np.uint8)})
        return self._add(_Tensor(array.shape, array.dtype.name, scales, 0, axis, len(self._buffers) - 1))

    def _convolution(self, layer: Layer, x: int, output: int, same: bool, relu: np.int8) -> int:
        options: Table = {0: _SAME if same else _VALID, 1: np.int32(layer.stride), 2: np.int32(layer.stride)}
        inputs = [x, *self._parameters(layer, x)]
        if layer.depthwise:
            return self.operator("DEPTHWISE_CONV_2D", inputs, output, options | {3: np.int32(1), 4: relu})
        return self.operator("CONV_2D", inputs, output, options | {3: relu})

    def _prelu(self, x: int, slopes: FloatArray) -> int:
        """As max(x, slope * x). XNNPACK does not take TFLite's own int8 PRELU, which is then ten times slower."""
        scaling = Layer(slopes[:, None, None, None], np.zeros(len(slopes)), depthwise=True)
        if self.tensors[x].scales is not None:
            scaling = rounded(scaling)
        scaled = self._convolution(scaling, x, self._add(self.tensors[x]), True, np.int8(0))
        return self.operator("MAXIMUM", [x, scaled], self._add(self.tensors[x]))

    def _padded(self, x: int, px: int) -> int:
        _, height, width, channels = self.tensors[x].shape
        output = self._add(replace(self.tensors[x], shape=(1, height + 2 * px, width + 2 * px, channels)))
        return self.operator("PAD", [x, self.constant(_ints([[0, 0], [px, px], [px, px], [0, 0]]))], output)

    def _parameters(self, layer: Layer, x: int) -> list[int]:
        axis, input_scales = 3 if layer.depthwise else 0, self.tensors[x].scales
        if layer.scales is None or input_scales is None:
            return [self.constant(a.astype(np.float32)) for a in (layer.weights.swapaxes(0, axis), layer.bias)]
        weights, bias_scales = np.round(layer.weights.T / layer.scales).T.astype(np.int8), layer.scales * input_scales
        bias = np.round(layer.bias / bias_scales).astype(np.int32)
        return [self.constant(weights.swapaxes(0, axis), layer.scales, axis), self.constant(bias, bias_scales)]

    def _add(self, tensor: _Tensor) -> int:
        self.tensors.append(tensor)
        return len(self.tensors) - 1


def _ints(values: Sequence[Any]) -> IndexArray:
    return np.array(values, np.int32)


def _tensor_table(tensor: _Tensor) -> Table:
    table: Table = {0: _ints(tensor.shape), 1: np.int8(_TENSOR_TYPES[tensor.kind]), 2: np.uint32(tensor.buffer), 3: "t"}
    if tensor.scales is not None:
        zero_points = np.full(len(tensor.scales), tensor.zero_point, np.int64)
        table[4] = {2: tensor.scales.astype(np.float32), 3: zero_points, 6: np.int32(tensor.axis)}
    return table


def _pack(builder: Any, value: Any) -> int:
    """Write a table, a list of tables, a vector or a text, and return its offset."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        builder.Prep(16, value.nbytes)  # XNNPACK reads weights in place
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        offsets = [_pack(builder, item) for item in value]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    children = {slot: _pack(builder, item) for slot, item in value.items() if not isinstance(item, np.generic)}
    builder.StartObject(max(value, default=0) + 1)
    for slot, item in value.items():
        if slot in children:
            builder.PrependUOffsetTRelativeSlot(slot, children[slot], 0)
        else:
            getattr(builder, f"Prepend{item.dtype.name.capitalize()}Slot")(slot, item.item(), None)
    return builder.EndObject()
