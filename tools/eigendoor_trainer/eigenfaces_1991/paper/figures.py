"""The paper's figures, drawn from our own runs."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from edge_app.adapters.model_loader import make_analyser, make_pipeline
from edge_app.adapters.tflite import TfliteGraph
from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.eigenfaces_1991 import pixel_space
from edge_app.core.eigenfaces_1991.head_blobs import heads
from edge_app.core.eigenfaces_1991.pixel_space import PixelSpace
from edge_app.core.eigenfaces_1991.recipe import Recipe1991
from edge_app.core.frame import ColourFrame
from edge_app.core.imaging.pyramid import Pyramid
from edge_app.core.matching.matcher import Person
from edge_app.formats.model import Model
from eigendoor_trainer.drawing import plots
from eigendoor_trainer.eigenfaces_1991 import fit
from eigendoor_trainer.eigenfaces_1991.explanation import face_map_panel, vector_panel
from eigendoor_trainer.eigenfaces_1991.paper.experiments import (
    AS_PRINTED,
    DEFAULT_RECIPE,
    EIGENFACES,
    RECIPE_1991,
    Tally,
)
from eigendoor_trainer.synthetic import scenes

STYLES = {AS_PRINTED: (plots.QUIET, ":"), RECIPE_1991: (plots.BAD, "--"), DEFAULT_RECIPE: (plots.GOOD, "-")}

Tallies = Mapping[str, Tally]


def eigenfaces(photos: Sequence[ImageArray], space: PixelSpace) -> Figure:
    """Figures 1 and 2."""
    figure = Figure((11, 3.4), layout="constrained")
    top, bottom = figure.subplots(2, 1 + EIGENFACES)
    mean, raw = pixel_space.eigenfaces(np.array([picture.ravel() for picture in photos], np.float32), EIGENFACES)
    for axes in (*top, *bottom):
        axes.set_axis_off()
    for index, (whole, window) in enumerate(zip([mean, *raw], [space.mean_face, *space.eigenfaces], strict=False)):
        plots.show(top[index], whole.reshape(photos[0].shape), f"eigenface {index}" if index else "mean face")
        plots.show_panel(bottom[index], vector_panel(window, "" if index else "1991 recipe"))
    return figure


def projections(model: Model, space: PixelSpace, vectors: Mapping[str, FloatArray]) -> Figure:
    """Figures 4 and 13: things as they are, and as face space has them, through the int8 graph."""
    figure, descriptor = (
        Figure((2 * len(vectors), 4.4), layout="constrained"),
        cast(Recipe1991, model.recipe).descriptor(TfliteGraph, model.classes),
    )
    for (top, bottom), (name, face_vector) in zip(figure.subplots(2, len(vectors)).T, vectors.items(), strict=True):
        projected = descriptor.read(face_vector)
        nearest = model.people[model.classes.owners[projected.class_distances.argmin()]].name
        plots.show_panel(top, vector_panel(face_vector, name))
        plots.show_panel(
            bottom,
            vector_panel(
                space.mean_face + projected.reconstruction,
                f"{projected.distance:.2f} from face space\nnearest: {nearest}",
            ),
        )
    return figure


def face_map_and_head_path(prior: Model) -> tuple[Figure, Figure]:
    """Figure 7, and Figures 5 and 6, on a synthetic person who walks through a drawn room."""
    person, rng, default_analyser = scenes.figure(8), np.random.default_rng(0), make_analyser(prior)
    photos = [ColourFrame(scenes.portrait(person, rng), 0).grey for _ in range(8)]
    model = fit.fit({Person("a", "A"): [fit.portrait(p, default_analyser.looks(p)[0]) for p in photos]}, EIGENFACES)
    route = [(0.2, 80, 190, 50), (2, 330, 150, 62), (4, 540, 200, 84)]
    pipeline, path = make_pipeline(model), []
    for index, picture in enumerate(scenes.doorway([scenes.Actor(person, [scenes.Waypoint(*p) for p in route])], 3.9)):
        if index / scenes.FPS >= pipeline.due:
            pipeline.step(frame := ColourFrame(picture, index / scenes.FPS))
            path += [face.centre for face in pipeline.faces]
    face = next(iter(pipeline.faces), None)
    mapped, walked = (Figure((10, 4), layout="constrained") for _ in range(2))
    scene, dark = mapped.subplots(1, 2)
    plots.show(scene, frame.grey, "a frame", vmin=0, vmax=255)
    plots.show(
        dark,
        face_map_panel(cast(Recipe1991, model.recipe).space, Pyramid(frame.grey), face).picture,
        "its face map: dark is near face space",
    )
    blobs, trail = walked.subplots(1, 2)
    plots.show(blobs, pipeline.motion.mask(), "motion, and what the rules take for a head", extent=(0, *frame.size, 0))
    for head in heads(pipeline.motion):
        x, y, width, height = head.box
        blobs.plot([x, x + width, x + width, x, x], [y, y, y + height, y + height, y], color=plots.BAD)
    plots.show(trail, frame.grey, "the head's path", vmin=0, vmax=255)
    trail.plot(np.real(path), np.imag(path), ".-", color=plots.BAD)
    for axes in (scene, trail) if face else ():
        plots.outline(axes, pipeline.faces[0])
    return mapped, walked


def curves(panels: Mapping[str, Mapping[str, Tallies]]) -> Figure:
    """Figure 9. Each panel maps a condition's label to its results."""
    figure = Figure((12, 6), layout="constrained")
    for axes, (title, conditions) in zip(figure.subplots(2, 5, sharey=True).flat, panels.items(), strict=True):
        for name, (colour, line) in STYLES.items():
            shares = [tallies[name].correct for tallies in conditions.values()]
            axes.plot(list(conditions), shares, line, marker="o", color=colour, label=name)
        axes.set(title=title, ylim=(0, 104))
    figure.supylabel("per cent correct, with nobody rejected")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def rejection(kinds: Mapping[str, Tallies], published: Mapping[str, Sequence[tuple[float, float]]]) -> Figure:
    """The second experiment, with the paper's own points."""
    figure = Figure((11, 3.8), layout="constrained")
    for axes, (kind, tallies) in zip(figure.subplots(1, len(kinds), sharey=True), kinds.items(), strict=True):
        for name, (colour, line) in STYLES.items():
            axes.plot(*tallies[name].curve(), line, color=colour, label=name)
        axes.plot(*zip(*published[kind], strict=True), "k*", label="the paper")
        axes.set(title=kind, xlabel="per cent rejected", xlim=(-2, 90), ylim=(0, 104))
    figure.supylabel("per cent correct")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return figure
