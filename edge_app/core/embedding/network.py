"""The network descriptor: our small network on the look, or the user's on the usual five-point crop."""

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.face import Face
from edge_app.core.graph import Graph
from edge_app.core.imaging.geometry import LOOK_PX, TEMPLATE, estimate_transform
from edge_app.core.imaging.pyramid import Pyramid

# Published face networks take a crop 112 px high, in which a look fills the bottom 96.
ARCFACE_CROP_PX, ARCFACE_ZOOM = 112, 1.5


def standardise(looks: ImageArray) -> FloatArray:
    """(..., 64, 64) looks -> the small network's input: square-rooted, with mean 0 and deviation 1."""
    x = np.sqrt(looks, dtype=np.float32)
    x -= x.mean(axis=(-2, -1), keepdims=True)
    return x / np.sqrt((x * x).mean(axis=(-2, -1), keepdims=True) + 0.01)


def builtin_features(graph: Graph, look: ImageArray, mirror: bool = True) -> FloatArray:
    """With `mirror`, the mean of the look's features and its mirror image's."""
    encoded = graph.encode(standardise(look))[..., None]
    return (graph.run(encoded) + graph.run(encoded[:, ::-1])) / 2 if mirror else graph.run(encoded)


def custom_features(graph: Graph, pyramid: Pyramid, face: Face) -> FloatArray:
    """Black to white is spread over the graph's input span; a colour network gets grey in all three channels."""
    height, width, channels = graph.input_shape
    zoom = ARCFACE_ZOOM * height / ARCFACE_CROP_PX
    template = (TEMPLATE + 0.5) * zoom - 0.5 + [(width - LOOK_PX * zoom) / 2, height - LOOK_PX * zoom]
    crop = pyramid.crop(estimate_transform(face.landmarks, template), width, height)
    encoded = cv2.LUT(crop, graph.encode(np.linspace(*graph.input_span, 256)))
    return graph.run(np.repeat(encoded[..., None], channels, axis=2)).ravel()
