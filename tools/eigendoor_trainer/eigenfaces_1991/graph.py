"""The network of the paper's Figures 11 and 12, as an int8 graph.

Phi goes in. Out come the weights Omega, the projection Phi_f, the squared distance from face space, and the squared
distance to each class, end to end. They have scales of their own, and are joined as floats.
"""

import numpy as np

from edge_app.conversion.layers import Layer, rounded
from edge_app.conversion.tflite_writer import Writer
from edge_app.core.arrays import FloatArray
from edge_app.core.eigenfaces_1991.pixel_space import WINDOW_LENGTH

# The largest size that each kind of value may have. A face vector has length 1, spread over 1,024 pixels.
PIXEL, WEIGHT = 0.3, 1.0
SQUARED_DISTANCE, SQUARED_CLASS_DISTANCE = 1.0, 2.0
TRANSPOSE_SECOND, SECOND_AXIS = {1: np.bool_(True)}, {0: np.int32(1)}  # operators' options, by field number


def network(eigenfaces: FloatArray, classes: FloatArray) -> bytes:
    """From (count, 1024) eigenfaces and (classes, count) class vectors."""
    count, pixel, weight = len(eigenfaces), (-PIXEL, PIXEL), (-WEIGHT, WEIGHT)
    apart = (-(SQUARED_CLASS_DISTANCE**0.5), SQUARED_CLASS_DISTANCE**0.5)
    to_space, to_classes = [pixel, pixel, (0, SQUARED_DISTANCE)], [apart, apart, (0, SQUARED_CLASS_DISTANCE)]
    writer = Writer([pixel, weight, pixel, *to_space, *to_classes])

    def dense(matrix: FloatArray, x: int) -> int:
        return writer.layer(rounded(Layer(matrix, np.zeros(len(matrix)))), x)

    def reshaped(x: int, *shape: int) -> int:
        return writer.operator("RESHAPE", [x, writer.constant(np.array(shape, np.int32))], writer.activation(shape))

    def squared_distances(a: int, b: int, rows: int, length: int) -> int:
        column = reshaped(writer.operator("SUB", [a, b], writer.activation((rows, length))), rows, 1, length)
        return writer.operator("BATCH_MATMUL", [column, column], writer.activation((rows, 1, 1)), TRANSPOSE_SECOND)

    phi = writer.activation((1, WINDOW_LENGTH))
    omega = dense(eigenfaces, phi)  # eq. 7, the hidden layer
    reconstruction = dense(eigenfaces.T, omega)  # the output layer, which mirrors it
    from_space = squared_distances(phi, reconstruction, 1, WINDOW_LENGTH)  # eq. 9
    stored = writer.constant(np.rint(classes * 127 / WEIGHT).clip(-127, 127).astype(np.int8), np.array([WEIGHT / 127]))
    from_classes = squared_distances(omega, stored, len(classes), count)  # eq. 8
    outputs = []
    for x in (omega, reconstruction, from_space, from_classes):
        shape = writer.tensors[x].shape
        outputs.append(reshaped(writer.operator("DEQUANTIZE", [x], writer.activation(shape)), 1, int(np.prod(shape))))
    joined = writer.activation((1, count + WINDOW_LENGTH + 1 + len(classes)))
    return writer.finish(writer.operator("CONCATENATION", outputs, joined, SECOND_AXIS))
