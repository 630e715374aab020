"""Reads Espressif's MBF from its .espdl file: a 16-byte header, then a flatbuffer of an ONNX-like graph.

Field numbers are those of esp-dl's espdl.fbs. The file's hash has been checked, so nothing here is validated.
"""

from dataclasses import replace

import numpy as np
from flatbuffers.table import Table

from edge_app.conversion.layers import Layer
from edge_app.core.arrays import FloatArray, IndexArray

HEADER_BYTES = 16
BLOCK = 16  # output channels that the file keeps together
_INT8 = 3


def read_espdl(content: bytes) -> list[Layer]:
    buffer = content[HEADER_BYTES:]
    root = Table(buffer, int.from_bytes(buffer[:4], "little"))
    graph = Table(buffer, root.Indirect(root.Pos + _field(root, 7)))
    tensors = {_text(tensor, 6): tensor for tensor in _tables(graph, 2)}
    layers: list[Layer] = []
    made_after: dict[str, int] = {}  # for each value, how many layers there were once it was made
    for node in _tables(graph, 0):
        kind, (x, *others) = _text(node, 3), _texts(node, 0)
        attributes = {_text(each, 0): _vector(each, 11, "<i8").tolist() for each in _tables(node, 5)}
        if kind in ("Conv", "Gemm"):
            weights, bias = _weights(tensors[others[0]]), _values(tensors[others[1]])
            if kind == "Conv":
                stride, padding = attributes["strides"][0], attributes["pads"][0]
                layers.append(Layer(weights, bias, stride, depthwise=weights.shape[3] == 1, padding=padding))
            else:  # its inputs have their channel first, and TFLite's have it last
                by_channel = weights.reshape(len(bias), len(layers[-1].bias), -1)
                layers.append(Layer(by_channel.swapaxes(1, 2).reshape(len(bias), -1), bias))
        elif kind == "PRelu":
            layers[-1] = replace(layers[-1], slopes=_values(tensors[others[0]]))
        elif kind == "Add":
            layers[-1] = replace(layers[-1], residual=len(layers) - made_after[x])
        made_after[_texts(node, 1)[0]] = len(layers)
    return layers


def _weights(tensor: Table) -> FloatArray:
    """(out, height, width, in), from (out / 16, height, width, in, 16). A depthwise layer swaps the two counts."""
    height, width, inputs, outputs = _vector(tensor, 0, "<i8").tolist()
    blocks = _values(tensor).reshape(-1, height, width, 1 if outputs == 1 else inputs, BLOCK)
    return np.moveaxis(blocks, -1, 1).reshape(-1, *blocks.shape[1:-1])


def _values(tensor: Table) -> FloatArray:
    """Integers times 2 to the tensor's exponent."""
    kind = np.int8 if tensor.Bytes[tensor.Pos + _field(tensor, 1)] == _INT8 else np.int32
    integers: IndexArray = _vector(tensor, 8, "V16").view(kind)[: _vector(tensor, 0, "<i8").prod()]
    return integers * 2.0 ** int(_vector(tensor, 13, "<i8")[0])


def _field(table: Table, number: int) -> int:
    return table.Offset(4 + 2 * number)


def _vector(table: Table, number: int, kind: str) -> IndexArray:
    at = _field(table, number)
    return np.frombuffer(table.Bytes, kind, table.VectorLen(at), table.Vector(at)) if at else np.zeros(0, kind)


def _items(table: Table, number: int) -> range:
    at = _field(table, number)
    return range(table.Vector(at), table.Vector(at) + 4 * table.VectorLen(at), 4)


def _tables(table: Table, number: int) -> list[Table]:
    return [Table(table.Bytes, table.Indirect(at)) for at in _items(table, number)]


def _texts(table: Table, number: int) -> list[str]:
    return [table.String(at).decode() for at in _items(table, number)]


def _text(table: Table, number: int) -> str:
    return table.String(table.Pos + _field(table, number)).decode()
