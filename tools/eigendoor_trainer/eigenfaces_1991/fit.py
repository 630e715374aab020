"""`--recipe 1991`: eigenfaces, classes and thresholds from the household's own photos.

The paper's photos were centred by hand. Here the default recipe does that, and cleans the labels, on the laptop only.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.eigenfaces_1991 import pixel_space
from edge_app.core.eigenfaces_1991.face_map import MAX_DISTANCE, FaceMap
from edge_app.core.eigenfaces_1991.pixel_space import PixelSpace, Projection
from edge_app.core.eigenfaces_1991.recipe import Recipe1991
from edge_app.core.face import Face
from edge_app.core.imaging.geometry import as_matrix, estimate_transform, move
from edge_app.core.imaging.pyramid import Pyramid
from edge_app.core.look import Look
from edge_app.core.matching.calibration import Calibration, ImpostorDistribution
from edge_app.core.matching.matcher import IMPOSTOR, ClassVectors, Person
from edge_app.core.matching.rates import DEFAULT_STRICTNESS, TARGET_FPIR
from edge_app.enrolment.label_cleaning import Sample
from edge_app.formats.model import Model
from eigendoor_trainer.eigenfaces_1991.graph import network
from eigendoor_trainer.photos.gallery import Gallery
from eigendoor_trainer.photos.image_io import read_photo
from eigendoor_trainer.photos.parallel import map_pictures
from eigendoor_trainer.training.enrolment import Enrolment, Progress, enrol_gallery

HALF_PROFILE_YAW = 0.6  # Quality.yaw between heads turned 30 and 45 degrees
PATCH_PX, PATCH_ZOOM = 128, 2.0  # of a photo, what is kept around its face: room to move the window
MAX_FACES = 500  # that eigenfaces are made from, which bounds the M x M matrix
MAX_STRANGERS = 100
TRIED_PEOPLE, TRIED_FACES = 12, 5  # in measuring the impostor distance

# Both thresholds follow how far the household's members lie from a face space made without them. These shares were
# chosen on the training sets: the first names 1 stranger in 100 in the hardest, and the second finds 9 in 10.
NAMING_SHARE, FACE_SHARE = 0.72, 1.15
MIN_FACE_DISTANCE = 0.72  # floor of the face-space threshold: with few or similar members, strangers would go unseen
# Members in near-identical photos lie far from each other's small face spaces, which says little of a stranger in the
# same chair. So for naming, that distance is capped at this many times the variation among a member's own photos.
VARIATION_TIMES = 1.4
DEFAULT_CLASSES = 5
SINGLE_PERSON_DISTANCE, MAX_IMPOSTOR_DISTANCE = 0.55, 0.75  # for a household of one, as in the hardest set; and a bound
PAIRS = ImpostorDistribution(0.55, 0.07)  # similarities of two people's face vectors, in the same sets


@dataclasses.dataclass(frozen=True, eq=False)
class Portrait:
    """A face, upright in the middle of a small picture."""

    patch: ImageArray
    view: int = 0  # 0 face on, 1 or -1 half turned, 2 or -2 in profile

    FACE = Face((pixel_space.WINDOW_POINTS - pixel_space.MIDDLE) * PATCH_ZOOM + (PATCH_PX - 1) / 2, 0)

    @property
    def face_vector(self) -> FloatArray:
        return pixel_space.normalised(pixel_space.window_of(Pyramid(self.patch), self.FACE))


def enrol_1991(prior: Model, count: int, gallery: Gallery, progress: Progress) -> Enrolment:
    """Profiles, which the default recipe skips, are taken in as views of their own."""
    enrolment = enrol_gallery(prior, gallery, progress)
    for person in enrolment.model.people:
        selected = enrolment.selections[person]
        for path in list(selected.skipped):
            if [look.quality.reject_reason for look in enrolment.photos[path].looks] == ["turned"]:
                selected.used.append(Sample(path, enrolment.photos[path].looks[0]))
                del selected.skipped[path]

    def portraits(samples: Sequence[Sample]) -> list[Portrait]:
        looks = {path: [each.look for each in own] for path, own in groupby(samples, lambda each: each.path)}

        def cut(path: Path) -> list[Portrait]:
            photo = read_photo(path)
            return [portrait(photo, look) for look in looks[path]]

        return [each for own in map_pictures(cut, list(looks)) for each in own]

    people = {person: portraits(enrolment.selections[person].used) for person in enrolment.model.people}
    model = fit(people, count, portraits(enrolment.strangers.used[-MAX_STRANGERS:]))
    return dataclasses.replace(enrolment, model=model)


def portrait(photo: ImageArray, look: Look) -> Portrait:
    eye, other_eye, nose, mouth, other_mouth = (complex(x, y) for x, y in look.face.landmarks.tolist())
    eyes, down = (eye + other_eye) / 2, (mouth + other_mouth - eye - other_eye) / 2
    view = 2 if look.quality.reject_reason == "turned" else int(look.quality.yaw >= HALF_PROFILE_YAW)
    target = Portrait.FACE
    matrix = estimate_transform(look.face.landmarks, target.landmarks)
    if view:  # a turned face's landmarks close up sideways, so only the line from eyes to mouth gives its scale
        scale_rotation = 1j * (target.landmarks[3, 1] - target.landmarks[0, 1]) / down
        across = move(np.array([look.face.centre.real, look.face.centre.imag]), as_matrix(scale_rotation, 0))[0]
        matrix = as_matrix(
            scale_rotation, complex(target.centre.real - across, target.landmarks[0, 1] - (scale_rotation * eyes).imag)
        )
    return Portrait(Pyramid(photo).crop(matrix, PATCH_PX, PATCH_PX), view if ((nose - eyes) / down).imag < 0 else -view)


def fit(people: Mapping[Person, Sequence[Portrait]], count: int, strangers: Sequence[Portrait] = ()) -> Model:
    views: dict[tuple[int, int], list[FloatArray]] = defaultdict(list)
    for owner, own in enumerate(people.values()):
        for each in own:
            views[owner, each.view].append(each.face_vector)
    space, classes = _space_of(list(views.values()), count)
    typical = _impostor_distance(people, views, count)
    space = dataclasses.replace(space, max_distance=max(FACE_SHARE * typical, MIN_FACE_DISTANCE))
    typical = min(typical, max(SINGLE_PERSON_DISTANCE, VARIATION_TIMES * _own_variation(list(views.values()))))
    classes = np.array([*classes, *(space.weights(each.face_vector) for each in strangers)])
    owners = np.array([owner for owner, _ in views] + [IMPOSTOR] * len(strangers))
    deviations = ImpostorDistribution(0, 1).threshold_at(TARGET_FPIR[DEFAULT_STRICTNESS] / DEFAULT_CLASSES)
    calibration = Calibration(
        PAIRS, ImpostorDistribution(-typical, (1 - NAMING_SHARE) * typical / deviations), 0.0, 0.0
    )
    listed = ClassVectors.plain(np.zeros((len(owners), 0), np.float32), owners)
    return Model(Recipe1991(network(space.eigenfaces, classes), space, calibration), tuple(people), listed)


def _space_of(views: Sequence[Sequence[FloatArray]], count: int) -> tuple[PixelSpace, FloatArray]:
    """The face space, and each view's class vector: the mean of its faces' weights."""
    faces = np.concatenate([np.array(own) for own in views])
    mean, eigenfaces = pixel_space.eigenfaces(faces[:: 1 + len(faces) // MAX_FACES], count)
    eigenfaces = eigenfaces if len(eigenfaces) else np.zeros((1, pixel_space.WINDOW_LENGTH))  # one photo spans nothing
    space = PixelSpace(mean, eigenfaces.astype(np.float16).astype(np.float32), MAX_DISTANCE, count)
    return space, np.array([space.weights(np.mean(own, axis=0)) for own in views])


def _impostor_distance(
    people: Mapping[Person, Sequence[Portrait]], views: Mapping[tuple[int, int], Sequence[FloatArray]], count: int
) -> float:
    """Each member in turn plays the stranger, with the window free to move to where they best fit the rest."""
    found = []
    for owner, own in enumerate(list(people.values())[:TRIED_PEOPLE] if len(people) > 2 else ()):
        space, classes = _space_of([faces for (other, _), faces in views.items() if other != owner], count)
        for each in own[:: 1 + (len(own) - 1) // TRIED_FACES]:
            pyramid = Pyramid(each.patch)
            if face := FaceMap(space).refine(pyramid, each.FACE):
                found.append(
                    exact_projection(space, classes, pixel_space.normalised(pixel_space.window_of(pyramid, face)))
                    .combined_distance()
                    .min()
                )
    return min(float(np.median(found)), MAX_IMPOSTOR_DISTANCE) if found else SINGLE_PERSON_DISTANCE


def _own_variation(views: Sequence[Sequence[FloatArray]]) -> float:
    """The median distance of a face from the mean of the others in its class. Single photos do not tell."""
    distances = [
        np.linalg.norm(face - np.mean(own, axis=0)) * len(own) / (len(own) - 1)
        for own in views
        if len(own) > 1
        for face in own[:: 1 + len(own) // TRIED_FACES]
    ]
    return float(np.median(distances)) if distances else np.inf


def exact_projection(space: PixelSpace, classes: FloatArray, face_vector: FloatArray) -> Projection:
    """What the int8 graph gives, in floating point."""
    weights = space.weights(face_vector)
    apart = np.linalg.norm(weights - classes, axis=1)  # eq. 8
    return Projection(weights, weights @ space.eigenfaces, float(space.distance(face_vector)), apart)
