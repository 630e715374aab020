"""Runs a .tflite graph on one thread."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

import numpy as np

from edge_app.core.arrays import FloatArray

try:
    from ai_edge_litert.interpreter import Interpreter
except ImportError:  # 32-bit Raspberry Pi OS has only the older runtime
    from tflite_runtime.interpreter import Interpreter  # type: ignore[no-redef, unused-ignore]

RUNTIME = Interpreter.__module__.split(".")[0]

# Changing an interpreter's input shape costs three times as much as running it, so each recent shape keeps its own.
# The finder's take about 35 bytes for each input value, and the proposer's a fifth of that, so the cache is bounded.
CACHE_VALUES = 280_000  # holds all the sheets of one search of an 800x600 frame
# The daemon's, in rows times columns. It holds as many sheets, but not the finder's shapes for a spooled crop: 4 MB.
SHARED_CACHE_PLACES = 18_000

_banner_due = True


class TfliteGraph:
    """A core.graph.Graph. Raises ValueError or RuntimeError if the bytes are not a graph that can run."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        interpreter = Interpreter(model_content=content, num_threads=1)
        with _without_banner():
            interpreter.allocate_tensors()
        inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
        if len(inputs) != 1 or len(outputs) != 1:
            raise ValueError(f"it has {len(inputs)} inputs and {len(outputs)} outputs, not one of each")
        self._input, self._output = inputs[0], outputs[0]
        self._batch, *shape = self._input["shape"].tolist()
        self.input_shape = tuple(shape)
        self.output_shape = tuple(self._output["shape"][1:].tolist())
        self._interpreters = {self.input_shape: interpreter}
        self.input_span = (-1.0, 1.0)
        scale, zero = self._input["quantization"]
        if scale:
            self._int_range = np.iinfo(self._input["dtype"])
            self.input_span = ((self._int_range.min - zero) * scale, (self._int_range.max - zero) * scale)

    def encode(self, values: FloatArray) -> FloatArray:
        scale, zero = self._input["quantization"]
        if not scale:
            return values.astype(np.float32, copy=False)
        return (
            np.rint(values * (1 / scale) + zero)
            .clip(self._int_range.min, self._int_range.max)
            .astype(self._int_range.dtype)
        )

    def run(self, encoded: FloatArray) -> FloatArray:
        interpreter = self._interpreters.pop(encoded.shape, None) or self._resized(encoded.shape)
        self._interpreters[encoded.shape] = interpreter
        interpreter.tensor(self._input["index"])()[:] = encoded  # some published graphs are fixed at a batch of two
        interpreter.invoke()
        output: FloatArray = interpreter.get_tensor(self._output["index"])[0].astype(np.float32)
        scale, zero = self._output["quantization"]
        if scale:
            output -= zero
            output *= scale
        return output

    def _resized(self, shape: tuple[int, ...]) -> Interpreter:
        while self._interpreters and not self._has_room([shape, *self._interpreters]):
            del self._interpreters[next(iter(self._interpreters))]
        interpreter = Interpreter(model_content=self._content, num_threads=1)
        interpreter.resize_tensor_input(self._input["index"], (self._batch, *shape))
        interpreter.allocate_tensors()
        return interpreter

    def _has_room(self, shapes: list[tuple[int, ...]]) -> bool:
        return sum(map(math.prod, shapes)) <= CACHE_VALUES


class _SharedGraph(TfliteGraph):
    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._lock = threading.Lock()

    def run(self, encoded: FloatArray) -> FloatArray:
        with self._lock:
            return super().run(encoded)

    def _has_room(self, shapes: list[tuple[int, ...]]) -> bool:
        return sum(math.prod(shape[:2]) for shape in shapes) <= SHARED_CACHE_PLACES


_shared = WeakValueDictionary[bytes, _SharedGraph]()


def shared_graph(content: bytes) -> TfliteGraph:
    """One copy in memory, for every thread that asks for the same graph. They take turns to run it."""
    return _shared.get(content) or _shared.setdefault(content, _SharedGraph(content))


@contextmanager
def _without_banner() -> Iterator[None]:
    """The first allocation in a process announces XNNPACK on descriptor 2, and Python has no setting to stop it."""
    global _banner_due
    if not _banner_due:
        yield
        return
    _banner_due = False
    with open(os.devnull, "wb") as nowhere, open(os.dup(2), "wb") as stderr:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
