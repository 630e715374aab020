"""Turns the faces found in photos into a model, and notes what the user should know about it."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_app.core.matching.class_vectors import fit_class_vectors
from edge_app.core.matching.matcher import Person
from edge_app.enrolment.label_cleaning import Sample, SelectedPhotos, clean_labels
from edge_app.enrolment.photo_faces import PhotoFaces
from edge_app.errors import BadInput
from edge_app.formats.file_names import file_of
from edge_app.formats.model import Model
from eigendoor_trainer.photos.cache import extract_faces_cached
from eigendoor_trainer.photos.gallery import Gallery
from eigendoor_trainer.training.folder_checks import check_one_person_each, strangers_like_family, too_alike, too_few


@dataclass(frozen=True)
class Enrolment:
    model: Model  # has no people if no photo could be used
    selections: dict[Person, SelectedPhotos]
    strangers: SelectedPhotos
    notes: list[str]
    photos: Mapping[Path, PhotoFaces]  # every photo that was read


Progress = Callable[[Iterator[PhotoFaces], int], Iterator[PhotoFaces]]
Trainer = Callable[[Gallery, Progress], Enrolment]


def enrol_gallery(prior: Model, gallery: Gallery, progress: Progress) -> Enrolment:
    """Raises BadInput if nobody can be enrolled, or if a folder turns out to hold several people's."""
    paths = list(dict.fromkeys(path for files in (*gallery.people.values(), gallery.strangers) for path in files))
    read = {photo.path: photo for photo in progress(extract_faces_cached(prior, paths), len(paths))}
    people = {person: [read[path] for path in files] for person, files in gallery.people.items()}
    check_one_person_each(gallery, people, prior.calibration.pairs)
    enrolment = enrol(prior, people, [read[path] for path in gallery.strangers])
    if not enrolment.model.people:
        path, reason = next(item for own in enrolment.selections.values() for item in own.skipped.items())
        raise BadInput(
            f"{gallery.root}: no photo can be used ({file_of(path)}: {reason}); add clear photos of each face"
        )
    return enrolment


def enrol_pictures(prior: Model, people: Mapping[Person, Sequence[Path]]) -> Enrolment:
    """Quietly, and with no strangers. The model may have no people."""
    photos = {photo.path: photo for photo in extract_faces_cached(prior, [p for own in people.values() for p in own])}
    return enrol(prior, {person: [photos[path] for path in own] for person, own in people.items()})


def enrol(
    prior: Model, photos: Mapping[Person, Sequence[PhotoFaces]], stranger_photos: Sequence[PhotoFaces] = ()
) -> Enrolment:
    selections, strangers = clean_labels(photos, prior.calibration.pairs), _every_clear_face(stranger_photos)
    people = tuple(person for person, selected in selections.items() if selected.used)
    notes = [f"{person.name} is left out: no photo could be used." for person in selections if person not in people]
    read = {photo.path: photo for own in (*photos.values(), stranger_photos) for photo in own}
    if not people:
        return Enrolment(prior, selections, strangers, notes, read)
    looks = [[sample.look for sample in selections[person].used] for person in people]
    classes = fit_class_vectors(looks, [], prior.calibration)
    model = dataclasses.replace(prior, people=people, classes=classes)
    notes += too_alike(model, selections) + strangers_like_family(model, strangers) + too_few(selections)
    if strangers.used:
        classes = fit_class_vectors(looks, [sample.look for sample in strangers.used], prior.calibration)
    return Enrolment(dataclasses.replace(model, classes=classes), selections, strangers, notes, read)


def _every_clear_face(photos: Sequence[PhotoFaces]) -> SelectedPhotos:
    selected = SelectedPhotos()
    for photo in photos:
        clear = [Sample(photo.path, look) for look in photo.clear_looks]
        selected.used += clear
        if not clear:
            selected.skipped[photo.path] = photo.problem or "no clear face found"
    return selected
