"""`eigendoor explain`: one picture of how a photo's largest face got its verdict."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edge_app.adapters.files import check_writable
from edge_app.adapters.model_loader import make_matcher, open_model
from edge_app.console import printable
from edge_app.core.look import REASONS, Look
from edge_app.core.matching.matcher import Matcher, score_of
from edge_app.core.matching.rates import TARGET_FPIR
from edge_app.errors import BadInput
from eigendoor_trainer.drawing import plots
from eigendoor_trainer.photos.image_io import read_required_photo
from eigendoor_trainer.recipes import explain_look

NEAREST_PEOPLE = 5
SHOWN_PX = 800


def explain(model_path: Path, image: Path, output: Path, strictness: str) -> None:
    model, analyser = open_model(model_path)
    if output.suffix.lower() != ".png":
        raise BadInput(f"{output}: the explanation is a PNG picture; end its name in .png")
    if output.exists() and image.exists() and output.samefile(image):
        raise BadInput(f"{output}: this would overwrite the photo; choose another name")
    check_writable(output)
    photo = read_required_photo(image, model.recipe.has_verifier)
    matcher, look = make_matcher(model, strictness), next(iter(analyser.looks(photo)), None)
    sentence = printable(_sentence(matcher, look, strictness))
    with plots.plain_text():
        figure = Figure((11, 6.5 if look else 4), layout="constrained")
        seen = explain_look(model, photo, look)
        layout = "PPMMFFRR;DDDVVNNN" if seen.verifier_input else "PPMMFFRR;DDDNNNNN"
        axes = figure.subplot_mosaic(layout if look else "PM", height_ratios=[3, 2] if look else None)
        figure.suptitle(sentence, fontsize=13)
        shrink = min(1.0, SHOWN_PX / max(photo.shape))
        small = cv2.resize(
            photo, [max(1, round(side * shrink)) for side in photo.shape[1::-1]], interpolation=cv2.INTER_AREA
        )
        plots.show(axes["P"], small, "the photo", extent=(0, *photo.shape[1::-1], 0), vmin=0, vmax=255)
        plots.show(axes["M"], seen.face_map.picture, f"face map: {seen.face_map.title}\n(dark is like a face)")
        if look and seen.face and seen.projection:
            plots.outline(axes["P"], look.face)
            plots.show_panel(axes["F"], seen.face)
            plots.show_panel(axes["R"], seen.projection)
            _plot_distances(axes["D"], seen.distances)
            if seen.verifier_input:
                plots.show_panel(axes["V"], seen.verifier_input)
            _plot_nearest(axes["N"], matcher, look, strictness)
        plots.save(figure, output)
    print(sentence, printable(f"Wrote {output}, which shows the face: keep it private."), sep="\n")


def _sentence(matcher: Matcher, look: Look | None, strictness: str) -> str:
    if look is None:
        return "No face: nothing here is close enough to face space."
    if look.quality.reject_reason:
        return f"Unclear: the face is {REASONS[look.quality.reject_reason]}."
    result, needed = matcher.match_looks([look]), score_of(TARGET_FPIR[strictness])
    if result.name:
        return f"Known: {result.name}, with a score of {result.score:.2f}."
    if not matcher.people:
        return "Unrecognised: nobody is enrolled."
    nearest = matcher.people[matcher.nearest(look.embedding, look.quality.allowance)[0]].name
    if result.reason and not result.suggestion:
        why = f", since the face is {REASONS[look.quality.defect]}" if look.quality.defect else ""
        return f"Unclear: nobody matches, but a member cannot be ruled out{why}."
    if result.score < needed:
        shortfall = f"nearest to {nearest}, with a score of {result.score:.2f} where {needed:.2f} is needed"
        return f"Unclear, and not ruled out: {shortfall}." if result.reason else f"Unrecognised: {shortfall}."
    competitor = "another member" if result.verdict == "unclear" else "a known stranger"
    return f"{result.verdict.capitalize()}: like {nearest}, but about as like {competitor}."


def _plot_distances(axes: Axes, distances: Mapping[str, tuple[float, float]]) -> None:
    found, limits = np.array(list(distances.values())).T
    axes.barh(list(distances), found, color=np.where(found <= limits, plots.GOOD, plots.QUIET), height=0.5)
    axes.scatter(limits, list(distances), color=plots.BAD, marker="|", s=300)
    axes.set(xlim=(0, 1.2 * max(*limits, *found)), ylim=(len(found) - 0.3, -0.7))
    axes.set_title("distance from face space\n(a face lies within a red mark)")


def _plot_nearest(axes: Axes, matcher: Matcher, look: Look, strictness: str) -> None:
    needed, scores = score_of(TARGET_FPIR[strictness]), matcher.scores(look)
    order = np.argsort(-scores, kind="stable")[:NEAREST_PEOPLE][::-1]
    enough = (scores[order] >= needed) & (not look.quality.reject_reason)
    bars = axes.barh(range(len(order)), scores[order], color=np.where(enough, plots.GOOD, plots.QUIET))
    axes.bar_label(bars, fmt=" %.2f")
    axes.set_yticks(range(len(order)), [printable(matcher.people[index].name[:30]) for index in order])
    axes.axvline(needed, color=plots.BAD, linestyle="--")
    axes.set(xlim=(0, 1.2), title=f"the nearest people\n(a name needs {needed:.2f} and a lead)")
