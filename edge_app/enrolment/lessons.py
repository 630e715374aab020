"""Adds the visits that were taught on the device to a model, of whose own people only the class vectors are at hand."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from edge_app.core.arrays import FloatArray
from edge_app.core.look import Look
from edge_app.core.matching.calibration import ImpostorDistribution
from edge_app.core.matching.class_vectors import fit_class_vectors, negatives_for
from edge_app.core.matching.matcher import IMPOSTOR, Person
from edge_app.core.matching.rates import LIKE_MEAN_FMR, TOO_ALIKE_FMR
from edge_app.enrolment.label_cleaning import Sample, centroid_of, clean_labels
from edge_app.enrolment.photo_faces import PhotoFaces
from edge_app.formats.file_names import crop_name
from edge_app.formats.lesson import Lesson, standing
from edge_app.formats.model import Model
from edge_app.formats.names import name_key

NO_FACE = "its pictures show no face that is clear enough to learn from"


@dataclass(frozen=True)
class Taught:
    model: Model  # with the lessons
    unused: dict[str, str] = field(default_factory=dict)  # by lesson id, why
    strangers: dict[str, FloatArray] = field(default_factory=dict)  # by lesson id, each one's centroid


def usable_faces(lesson: Lesson, looks: Sequence[Look], pairs: ImpostorDistribution) -> list[Sample]:
    """Those of a lesson's looks that training would take, from the files that `sync` makes of them."""
    photos = []
    for number, look in enumerate(looks, 1):
        size = 2 * look.face.centre  # a crop has its face in the middle
        photos.append(PhotoFaces(Path(crop_name(lesson.entry, number)), [look], round(size.real), round(size.imag)))
    anybody = Person("", "")
    return clean_labels({anybody: photos}, pairs)[anybody].used


def person_meant(person: Person, people: Iterable[Person]) -> Person:
    """Whoever has her id, since the laptop may have renamed her; or else her name; or else she herself."""
    alike = [each for each in people if each.id == person.id or name_key(each.name) == name_key(person.name)]
    return min(alike, key=lambda each: each.id != person.id, default=person)


def add_lessons(model: Model, lessons: list[Lesson], faces: Mapping[str, Sequence[Sample]]) -> Taught:
    """Each lesson is checked against the model and the lessons before it. One that is not in `faces` yet is passed by.

    A member's lessons give her further class vectors, and those that the laptop trained stay as they are.
    """
    people, unused, strangers = list(model.people), {}, {}
    known = {person: list(model.classes.vectors[model.classes.owners == index]) for index, person in enumerate(people)}
    looks: dict[Person, list[Look]] = defaultdict(list)
    for lesson in (lesson for lesson in standing(lessons) if lesson.id in faces):
        if not (samples := faces[lesson.id]):
            unused[lesson.id] = NO_FACE
        elif not lesson.person:
            strangers[lesson.id] = centroid_of(samples)
        else:
            person, centroid = person_meant(lesson.person, known), centroid_of(samples)
            if objection := _objection(person, centroid, known, model.calibration.pairs):
                unused[lesson.id] = objection
            else:
                known.setdefault(person, []).append(centroid)
                looks[person] += [sample.look for sample in samples]
    people += [person for person in looks if person not in people]
    stranger_looks, classes = [sample.look for key in strangers for sample in faces[key]], model.classes
    if stranger_looks and model.people:
        trained = classes.vectors[classes.owners != IMPOSTOR]
        impostors = np.array([look.embedding for look in stranger_looks])
        classes = classes.extended(negatives_for(trained, impostors, model.calibration))
    if looks:
        fitted = fit_class_vectors(list(looks.values()), stranger_looks, model.calibration)
        owners = np.array([*map(people.index, looks), IMPOSTOR])[fitted.owners]  # IMPOSTOR is -1, and so picks itself
        classes = classes.extended(replace(fitted, owners=owners))
    whole = model if classes is model.classes else replace(model, people=tuple(people), classes=classes)
    return Taught(whole, unused, strangers)


def _objection(
    person: Person, face: FloatArray, known: Mapping[Person, Sequence[FloatArray]], pairs: ImpostorDistribution
) -> str:
    """Why the face cannot be this person's, or nothing. The rates are those of training's checks."""
    similarities = {each: float((np.array(vectors) @ face).max()) for each, vectors in known.items()}
    nearest = max(similarities, key=similarities.__getitem__, default=person)
    if nearest != person and similarities[nearest] > pairs.threshold_at(TOO_ALIKE_FMR):
        return f"this face is so like {nearest.name}'s that {person.name} and {nearest.name} could not be told apart"
    if similarities.get(person, 1) < pairs.threshold_at(LIKE_MEAN_FMR):
        return f"this face is unlike {person.name}'s; if it is another {person.name}, add an initial to the name"
    return ""
