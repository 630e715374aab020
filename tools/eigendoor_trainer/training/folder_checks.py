"""What the faces show to be wrong with a photo folder, and what the user can do about it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from edge_app.adapters.model_loader import make_matcher
from edge_app.core.arrays import FloatArray
from edge_app.core.matching.calibration import ImpostorDistribution
from edge_app.core.matching.matcher import Person
from edge_app.core.matching.rates import TOO_ALIKE_FMR
from edge_app.enrolment.label_cleaning import SelectedPhotos, centroid_of, clean_labels, nearer_to_others
from edge_app.enrolment.photo_faces import PhotoFaces
from edge_app.formats.file_names import by_occasion, file_of, occasion_of
from edge_app.formats.model import Model
from eigendoor_trainer.console import listed
from eigendoor_trainer.photos.gallery import Gallery, one_level_too_high

SAME_PERSON_SIMILARITY = 0.75  # two members whose class vectors are this similar are probably one person
ENOUGH_PHOTOS = 5  # a visit or a video counts as one


def check_one_person_each(
    gallery: Gallery, photos: Mapping[Person, Sequence[PhotoFaces]], pairs: ImpostorDistribution
) -> None:
    """Raises BadInput if a "person" is really a photo folder: its sub-folders show different people.

    Among other people's folders it takes three, since two may be a child and the adult, or day and night.
    """
    least = 2 if sum(any(photo.clear_looks for photo in own) for own in photos.values()) == 1 else 3
    for person, folders in gallery.folders.items():
        by_folder = defaultdict(list)
        for photo in photos.get(person, ()):
            by_folder[file_of(photo.path).parent].append(photo)
        if len(by_folder.keys() - folders) >= least:
            inner = {Person(str(folder), ""): own for folder, own in by_folder.items()}
            groups = [each.used for each in clean_labels(inner, pairs).values() if each.used]
            if _people_among([centroid_of(group) for group in groups], pairs) >= max(least, 0.6 * len(groups)):
                nested = min(by_folder.keys() - folders, key=lambda folder: (len(folder.parts), folder))
                raise one_level_too_high(gallery.root, nested.parent)


def _people_among(centroids: Sequence[FloatArray], pairs: ImpostorDistribution) -> int:
    """How many are unlike all before them."""
    same = pairs.threshold_at(TOO_ALIKE_FMR)
    return sum(all(one @ other < same for other in centroids[:index]) for index, one in enumerate(centroids))


def too_few(selections: Mapping[Person, SelectedPhotos]) -> list[str]:
    counts = {person: len(by_occasion(sample.path for sample in own.used)) for person, own in selections.items()}
    few = [f"{person.name} has {count}" for person, count in counts.items() if 0 < count < ENOUGH_PHOTOS]
    advice = f"Give each {ENOUGH_PHOTOS} or more from different days; a visit or a video counts as one."
    return [f"Too few photos: {listed(few, 20)}. {advice}"] if few else []


def too_alike(model: Model, selections: Mapping[Person, SelectedPhotos]) -> list[str]:
    means, pairs = model.classes.vectors[np.unique(model.classes.owners, return_index=True)[1]], model.calibration.pairs
    similarities, notes = np.triu(means @ means.T, 1), []
    for rows in np.argwhere(similarities > pairs.threshold_at(TOO_ALIKE_FMR)):
        one, other = (model.people[row] for row in rows)
        pair, misfiled = f"{one.name} and {other.name}", _misfiled(one, other, selections, pairs)
        if similarities[*rows] >= SAME_PERSON_SIMILARITY:
            note = f"{pair} seem to be one person. If so, merge their folders; until then both may be unclear."
            notes.append(f"{note} If not, {misfiled}" if misfiled else note)
        else:
            note = f"{pair} look very alike, and a face between the two is unclear"
            notes.append(f"{note}; {misfiled or 'more photos of each will help.'}")
    return notes


def _misfiled(
    one: Person, other: Person, selections: Mapping[Person, SelectedPhotos], pairs: ImpostorDistribution
) -> str:
    """Names the photos in one of the two folders that are more like the other: in the folder that has the more."""
    found = [
        (nearer_to_others(selections[own].used, {rival: centroid_of(selections[rival].used)}, pairs), own, rival)
        for own, rival in ((one, other), (other, one))
    ]
    samples, own, rival = max(found, key=lambda each: len(each[0]) / len(selections[each[1]].used))
    names = sorted({file_of(sample.path).name for sample in samples})
    return f"check whether {listed(names)} in {own.name}'s folder show {rival.name}." if names else ""


def strangers_like_family(model: Model, strangers: SelectedPhotos) -> list[str]:
    matcher = make_matcher(model)
    notes = {
        (occasion_of(sample.path), person): (
            f"A face in {file_of(sample.path)} looks like {person.name} and is now refused. "
            "If it is them, remove the photo."
        )
        for sample in strangers.used
        if (person := matcher.match_looks([sample.look]).person)
    }
    return list(notes.values())
