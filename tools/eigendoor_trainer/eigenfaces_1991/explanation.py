"""How the 1991 recipe saw a photo: the face map, and the face's projection onto face space."""

import numpy as np

from edge_app.adapters.tflite import TfliteGraph
from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.eigenfaces_1991.face_map import FaceMap, photo_zooms, window_around
from edge_app.core.eigenfaces_1991.pixel_space import WINDOW_PX, PixelSpace
from edge_app.core.eigenfaces_1991.recipe import Recipe1991
from edge_app.core.face import Face
from edge_app.core.imaging.pyramid import Pyramid
from edge_app.core.look import Look
from edge_app.core.matching.matcher import ClassVectors
from eigendoor_trainer.drawing.panels import Explanation, Panel, over_photo

SHOWN_DISTANCE = 1.3  # and anything further is white


def explain(recipe: Recipe1991, classes: ClassVectors, photo: ImageArray, look: Look | None) -> Explanation:
    pyramid = Pyramid(photo)
    distances = face_map_panel(recipe.space, pyramid, look.face if look else None)
    if look is None:
        return Explanation(distances)
    projected = recipe.descriptor(TfliteGraph, classes).read(look.embedding)
    return Explanation(
        distances,
        vector_panel(look.embedding, "the face, normalised"),
        vector_panel(recipe.space.mean_face + projected.reconstruction, "its projection onto face space"),
        {"": (projected.distance, recipe.space.max_distance)},
    )


def face_map_panel(space: PixelSpace, pyramid: Pyramid, face: Face | None) -> Panel:
    """At a face's own scale, or else the lowest distance at any scale."""
    whole, lowest = (0, 0, pyramid.width, pyramid.height), over_photo(np.full((1, 1), SHOWN_DISTANCE), 1, 0, pyramid)
    for zoom in [abs(window_around(face)[1])] if face else photo_zooms(pyramid):
        lowest = np.minimum(lowest, over_photo(FaceMap(space).scaled_map(pyramid, whole, zoom)[1], zoom, 0, pyramid))
    return Panel(lowest, "distance from face space")


def vector_panel(vector: FloatArray, title: str) -> Panel:
    """With zero as mid-grey."""
    reach = max(float(np.quantile(np.abs(vector), 0.995)), 1e-6)
    return Panel(vector.reshape(WINDOW_PX, WINDOW_PX), title, (-reach, reach))
