"""How the default recipe saw a photo: the finder's scores, and the face's gradients in face space."""

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from edge_app.adapters.tflite import TfliteGraph
from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.default_recipe import DefaultRecipe
from edge_app.core.detection.finder import Finder
from edge_app.core.detection.finder_io import ORIGIN_PX, STRIDE_PX
from edge_app.core.embedding import gradients
from edge_app.core.embedding.face_space import project
from edge_app.core.imaging.crops import arcface_crop
from edge_app.core.imaging.geometry import LOOK_PX
from edge_app.core.imaging.pyramid import Pyramid, as_grey
from edge_app.core.look import VIEWS, Look
from eigendoor_trainer.drawing.panels import Explanation, Panel, over_photo

SEARCHED_PIXELS = 1_000_000
GLYPH_PX = 16


def explain(recipe: DefaultRecipe, photo: ImageArray, look: Look | None) -> Explanation:
    finder, pyramid = Finder(TfliteGraph(recipe.finder), recipe.finder_thresholds), Pyramid(as_grey(photo))
    levels = range(pyramid.first_within(SEARCHED_PIXELS), pyramid.top + 1)
    maps = [over_photo(finder.score_map(pyramid, n), STRIDE_PX * 2**n, ORIGIN_PX * 2**n, pyramid) for n in levels]
    face_map = Panel(-np.max(maps, axis=0), "the finder's score")
    if look is None:
        return Explanation(face_map)
    space, projected = recipe.space, project(look.crop, TfliteGraph(recipe.projection), recipe.space)
    weights = _first_layer(recipe.projection)[: space.stds.size].reshape(*space.stds.shape, -1)
    eigenfaces, mean = weights[projected.view] * space.stds[projected.view, :, None], space.mean_faces[projected.view]
    rebuilt = mean + eigenfaces @ (gradients.gradients(look.crop) - mean) @ eigenfaces
    names = [name + " ◂" * (name == look.view) for name in VIEWS] if len(space.stds) > 1 else [""]
    colour = arcface_crop(photo, look.face) if recipe.verifier and not look.quality.reject_reason else None
    return Explanation(
        face_map,
        Panel(look.crop, "stage 1: the face, aligned"),
        Panel(_edges(rebuilt), "its edges, projected\nonto face space"),
        dict(zip(names, zip(projected.distances.tolist(), space.max_distances.tolist(), strict=True), strict=True)),
        None if colour is None else Panel(colour, "stage 2: what the\nverifier sees"),
    )


def _first_layer(graph: bytes) -> FloatArray:
    interpreter = Interpreter(model_content=graph)
    tensor = max(interpreter.get_tensor_details(), key=lambda each: np.prod(each["shape"]))
    scales = tensor["quantization_parameters"]["scales"]
    return interpreter.get_tensor(tensor["index"]) * (scales[:, None] if scales.size else 1)


def _edges(values: FloatArray) -> ImageArray:
    """The finer scale of a gradient descriptor, as a stroke for each cell and direction."""
    side, count = LOOK_PX // gradients.CELL_PX, gradients.ORIENTATIONS
    half = values[: count * side * side // 2].reshape(count, side, side // 2).clip(0) ** 2
    strengths, strokes = half[: count // 2] + half[count // 2 :], np.zeros((count // 2, GLYPH_PX, GLYPH_PX), np.uint8)
    for index, stroke in enumerate(strokes):
        along = np.array([-np.sin(2 * np.pi * index / count), np.cos(2 * np.pi * index / count)]) * GLYPH_PX * 0.45
        ends = [np.rint(GLYPH_PX / 2 + sign * along).astype(int).tolist() for sign in (1, -1)]
        cv2.line(stroke, ends[0], ends[1], 255, 2, cv2.LINE_AA)
    left = np.max([np.kron(own**2, stroke) for own, stroke in zip(strengths, strokes, strict=True)], axis=0)
    return np.hstack([left, left[:, ::-1]])
