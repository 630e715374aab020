"""Reads Minivision's MiniFASNetV2 from its state dictionary, in torch's legacy format.

That format is five pickles and then each tensor's bytes. The file's hash has been checked, and no class is imported.
"""

import io
import math
import pickle
from collections import OrderedDict
from typing import Any

import numpy as np

from edge_app.conversion.layers import Layer
from edge_app.core.arrays import FloatArray

_STORAGES = {"FloatStorage": np.dtype("<f4"), "LongStorage": np.dtype("<i8")}
_STRIDED = ("conv1", "conv_23.conv_dw", "conv_34.conv_dw", "conv_45.conv_dw")
_UNPADDED = "conv_6_dw"  # its kernel covers the whole map
_EPSILON = 1e-5  # of torch's batch norm


def read_minifasnet(content: bytes) -> list[Layer]:
    state = {name.removeprefix("module."): values for name, values in _state_dictionary(content).items()}
    layers = []
    for block in (name.removesuffix(".bn.running_var") for name in state if name.endswith(".bn.running_var")):
        weights = state[f"{block}.conv.weight"].transpose(0, 2, 3, 1)
        layers.append(
            Layer(
                *_with_batch_norm(weights, state, f"{block}.bn"),
                stride=2 if block in _STRIDED else 1,
                residual=3 if ".model." in block and block.endswith("project") else 0,
                depthwise=block.endswith("_dw"),
                slopes=state.get(f"{block}.prelu.weight"),
                padding=0 if block == _UNPADDED else weights.shape[1] // 2,
            )
        )
    weights, bias = _with_batch_norm(state["linear.weight"], state, "bn")
    return [*layers, Layer(state["prob.weight"] @ weights, state["prob.weight"] @ bias)]


def _with_batch_norm(weights: FloatArray, state: dict[str, FloatArray], name: str) -> tuple[FloatArray, FloatArray]:
    gain = state[f"{name}.weight"] / np.sqrt(state[f"{name}.running_var"] + _EPSILON)
    return (weights.T * gain).T, state[f"{name}.bias"] - gain * state[f"{name}.running_mean"]


class _Unpickler(pickle.Unpickler):
    """Gives each tensor as the tuple of its arguments, the first of which is its storage's type and key."""

    def find_class(self, module: str, name: str) -> Any:
        return {"OrderedDict": OrderedDict, "_rebuild_tensor_v2": lambda *arguments: arguments, **_STORAGES}[name]

    def persistent_load(self, pid: Any) -> Any:
        return pid[1:3]


def _state_dictionary(content: bytes) -> dict[str, FloatArray]:
    file = io.BytesIO(content)
    *_, tensors, keys = (_Unpickler(file).load() for _ in range(5))
    kinds, storages = {key: kind for (kind, key), *_ in tensors.values()}, {}
    for key in keys:
        count = int.from_bytes(file.read(8), "little")
        storages[key] = np.frombuffer(file.read(count * kinds[key].itemsize), kinds[key])
    return {
        name: storages[key][start : start + math.prod(shape)].reshape(shape).astype(float)
        for name, ((_, key), start, shape, *_) in tensors.items()
    }
