"""The evaluation as one HTML page that loads nothing from elsewhere."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import jinja2
import numpy as np

from edge_app.core.arrays import ImageArray
from edge_app.core.matching.matcher import MatchResult, score_of
from edge_app.core.matching.rates import TARGET_FPIR
from edge_app.enrolment.label_cleaning import Sample, SelectedPhotos
from edge_app.formats.file_names import file_of, shortened
from eigendoor_trainer.photos.image_io import Unreadable
from eigendoor_trainer.photos.thumbnails import thumbnail
from eigendoor_trainer.training.cross_validation import PersonEvaluation
from eigendoor_trainer.training.enrolment import Enrolment

TEMPLATE = Path(__file__).with_name("report.html")
EIGENFACES, MAX_FACES = 9, 300  # their cost grows with the square of the faces that they are made from
MAX_CROPS = 60  # shown for each person, and given by each to the eigenfaces


def sentences(evaluation: PersonEvaluation) -> list[str]:
    """What to tell the user about one person; the first is the headline."""
    lines = ["too few different photos to try."]
    if evaluation.trials:
        lines = [f"named in {evaluation.named} of {len(evaluation.trials)} photos, each tried against the rest."]
    if evaluation.misnamed:
        lines.append(f"Given someone else's name in {evaluation.misnamed}.")
    for other, count in evaluation.confusions.most_common(3):
        lines.append(
            f"May be confused with {other.name}: {count} of these photos {'is' if count == 1 else 'are'} close."
        )
    return lines + [f"Add {advice}." for advice in evaluation.advice]


def page(enrolment: Enrolment, evaluations: Sequence[PersonEvaluation], strictness: str, root: Path) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"data_url": _data_url, "sentences": sentences, "worst_first": worst_first}
    environment.filters |= {"photo_url": _photo_url, "shortened": lambda path: shortened(file_of(path), root)}
    crops = [sample.look.crop for selected in enrolment.selections.values() for sample in selected.used[:MAX_CROPS]]
    return environment.from_string(TEMPLATE.read_text("utf-8")).render(
        enrolment=enrolment,
        evaluations=evaluations,
        strictness=strictness,
        threshold=score_of(TARGET_FPIR[strictness]),
        eigenfaces=_eigenfaces(crops),
        max_crops=MAX_CROPS,
    )


def worst_first(selected: SelectedPhotos, evaluation: PersonEvaluation) -> list[tuple[Sample, MatchResult | None]]:
    """The photos to show, each with its result. Those that were not tried come last."""
    tried = {trial.sample: trial.result for trial in evaluation.trials}
    ordered = sorted(selected.used, key=lambda sample: tried[sample].score if sample in tried else 2)
    return [(sample, tried.get(sample)) for sample in ordered[:MAX_CROPS]]


def _eigenfaces(crops: Sequence[ImageArray]) -> dict[str, ImageArray]:
    """By caption, with the mean face first."""
    faces = np.array([crop.ravel() for crop in crops[:: 1 + len(crops) // MAX_FACES]], np.float32)
    mean = faces.mean(axis=0)
    eigenfaces = np.linalg.svd(faces - mean, full_matrices=False)[2][: min(EIGENFACES, len(faces) - 1)]
    pictures = {"mean face": mean} | {f"{n}": 128 + 127 * u / np.abs(u).max() for n, u in enumerate(eigenfaces, 1)}
    return {caption: picture.reshape(crops[0].shape).astype(np.uint8) for caption, picture in pictures.items()}


def _photo_url(path: Path) -> str:
    with suppress(Unreadable):
        return "data:image/jpeg;base64," + base64.b64encode(thumbnail(path)).decode()
    return ""


def _data_url(picture: ImageArray) -> str:
    return "data:image/png;base64," + base64.b64encode(cv2.imencode(".png", picture)[1].tobytes()).decode()
