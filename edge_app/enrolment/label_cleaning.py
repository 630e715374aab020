"""Label cleaning: picks the faces in a person's folder that really are that person, and says why others are not."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edge_app.core.arrays import FloatArray, l2_normalise
from edge_app.core.look import REASONS, Look
from edge_app.core.matching.calibration import ImpostorDistribution
from edge_app.core.matching.matcher import Person
from edge_app.core.matching.rates import LIKE_MEAN_FMR, LIKE_ONE_FMR, TWO_PEOPLE_FMR
from edge_app.enrolment.photo_faces import PhotoFaces
from edge_app.formats.file_names import file_of, occasion_of

OUTLIER_SHARE = 0.45  # of the folder's median similarity: a stranger at the same camera can pass LIKE_MEAN_FMR
MISFILED_LEAD = 0.15  # a face this much more like another person than like its own folder is that other person
TIE = 0.8  # a second face with this share of the first one's support leaves it open whose folder this is
MAX_GROUPS = 6
SUBJECT_LEAD = 1.35  # a photo's subject is this much more prominent than anybody else in it


_NO_FACE = "no face found"
_COVERED = ", and with the built-in network it could name others who dress alike"


@dataclass(frozen=True, eq=False)
class Sample:
    path: Path
    look: Look
    faces: int = 1  # in the photo
    support: float = 1.0  # its vote on whose folder this is: 1 for a photo's subject


@dataclass
class SelectedPhotos:
    """One person's photos: the faces that are enrolled, and the reason for each photo that is not."""

    used: list[Sample] = field(default_factory=list)
    skipped: dict[Path, str] = field(default_factory=dict)

    def skipped_pictures(self) -> dict[Path, str]:
        """To show the user: a video is among them only if none of its stills is used, and then once, by a still
        with a face if it has one.
        """
        used = {file_of(sample.path) for sample in self.used}
        best_last = sorted(self.skipped, key=lambda path: (self.skipped[path] == _NO_FACE, path), reverse=True)
        first = {file_of(path): path for path in best_last if file_of(path) not in used}
        return {path: self.skipped[path] for path in sorted(first.values())}


def embeddings(samples: Sequence[Sample]) -> FloatArray:
    return np.array([sample.look.embedding for sample in samples])


def clean_labels(
    photos: Mapping[Person, Sequence[PhotoFaces]], pairs: ImpostorDistribution
) -> dict[Person, SelectedPhotos]:
    selections = {person: SelectedPhotos() for person in photos}
    candidates = {person: _candidates(photos[person], selections[person].skipped) for person in photos}
    groups = {person: _leading_groups(samples, pairs) for person, samples in candidates.items()}
    undisputed = {person: centroid_of(tied[0]) for person, tied in groups.items() if len(tied) == 1}
    for person, selected in selections.items():
        tied = groups[person]
        if len(tied) > 1:  # a couple in every photo, say: one of the two may be known from another folder
            closest = _closest_among(undisputed)
            tied = [group for group in tied if not closest(centroid_of(group), pairs.threshold_at(LIKE_ONE_FMR))]
        if len(tied) == 1:
            others = {other: centroid for other, centroid in undisputed.items() if other != person}
            _select(selected, tied[0], candidates[person], others, pairs)
        else:
            reason = "cannot tell which of the faces in this folder is meant; add a photo of this person alone"
            selected.skipped |= dict.fromkeys((sample.path for sample in candidates[person]), reason)
    return selections


def _candidates(photos: Sequence[PhotoFaces], skipped: dict[Path, str]) -> list[Sample]:
    """Every clear face of every distinct photo."""
    samples, first_with = [], dict[bytes, Path]()
    counts = Counter(occasion_of(photo.path) for photo in photos if photo.clear_looks)
    for photo in photos:
        if not photo.looks:
            skipped[photo.path] = photo.problem or _NO_FACE
        elif (first := first_with.setdefault(photo.looks[0].crop.tobytes(), photo.path)) != photo.path:
            skipped[photo.path] = f"duplicate of {file_of(first).name}"
        else:
            # A visit or a video gives many pictures of one moment, which must not outvote a few photos.
            supports = [support / (counts[occasion_of(photo.path)] or 1) ** 0.5 for support in _supports(photo)]
            clear = [
                (look, support)
                for look, support in zip(photo.looks, supports, strict=True)
                if not look.quality.reject_reason
            ]
            samples += [Sample(photo.path, look, len(photo.looks), support) for look, support in clear]
            if reject_reason := photo.looks[int(np.argmax(supports))].quality.reject_reason:
                skipped[photo.path] = f"the face is {REASONS[reject_reason]}" + _COVERED * (reject_reason == "covered")
    return samples


def _supports(photo: PhotoFaces) -> list[float]:
    """A photo's subject is large and near its middle. Where nobody stands out, all have an equal vote."""
    middle = complex(photo.width, photo.height) / 2
    prominence = [look.face.size * (1 - 0.8 * abs(look.face.centre - middle) / abs(middle)) for look in photo.looks]
    leading = [value * SUBJECT_LEAD > max(prominence) for value in prominence]
    return [(1.0 if sum(leading) == 1 else 0.5) if leads else 0.2 for leads in leading]


def _leading_groups(samples: Sequence[Sample], pairs: ImpostorDistribution) -> list[list[Sample]]:
    """The group of similar faces with the most support, or all that tie for it."""
    groups: list[list[Sample]] = []
    rest = list(samples)
    while rest and len(groups) < MAX_GROUPS:
        groups.append(_grow(rest, pairs))
        taken = set(groups[-1])
        rest = [sample for sample in rest if sample not in taken]
    supports = [sum(sample.support for sample in group) for group in groups]
    least = max(TIE * max(supports, default=0), 0.5)
    tied = [group for group, support in zip(groups, supports, strict=True) if support >= least]
    together = [sample for group in tied for sample in group]
    if len(tied) > 1 and len({sample.path for sample in together}) == len(together):
        centroids = np.array([centroid_of(group) for group in tied])
        if (centroids @ centroids.T).min() >= pairs.threshold_at(TWO_PEOPLE_FMR):
            return [together]
    return tied


def _grow(samples: Sequence[Sample], pairs: ImpostorDistribution) -> list[Sample]:
    """Start from the most typical face, and keep adding the most similar, one from each photo."""
    vectors = embeddings(samples)
    supports = np.array([sample.support for sample in samples], np.float32)
    face_counts = np.array([sample.faces for sample in samples])
    photos = np.unique([str(sample.path) for sample in samples], return_inverse=True)[1]
    like_mean = np.array([pairs.threshold_at(LIKE_MEAN_FMR / count) for count in face_counts])
    like_one = pairs.threshold_at(LIKE_ONE_FMR / len(samples) ** 0.5)
    free, nearest, to_sum = np.ones(len(samples), bool), np.full(len(samples), -1.0), np.zeros(len(samples))
    members = [int((vectors @ (supports @ vectors) * supports).argmax())]
    while True:
        similarities = vectors @ vectors[members[-1]]
        free &= photos != photos[members[-1]]
        nearest, to_sum = np.maximum(nearest, similarities), to_sum + similarities
        to_mean = to_sum / np.sqrt(to_sum[members].sum())
        lead = np.where(free, np.maximum(to_mean - like_mean, nearest - like_one), -1)
        if lead.max() < 0:
            return [samples[index] for index in sorted(members)]
        members.append(int(lead.argmax()))


def _select(
    selected: SelectedPhotos,
    group: list[Sample],
    candidates: Sequence[Sample],
    others: Mapping[Person, FloatArray],
    pairs: ImpostorDistribution,
) -> None:
    """Use the group, without its outliers and anyone else's faces, and give a reason for every photo left out."""
    vectors = embeddings(group)
    own = dict(zip(group, _leave_one_out(vectors), strict=True))
    median = np.median(list(own.values()))
    # Outliers are measured against the more typical half alone, or two similar outliers would both pass.
    core = centroid_of([sample for sample in group if own[sample] >= median])
    least, close = OUTLIER_SHARE * median, pairs.threshold_at(LIKE_ONE_FMR)
    # Likewise, several misfiled photos would vouch for each other, so each is measured against the rest without them.
    doubted, closest = nearer_to_others(group, others, pairs), _closest_among(others)
    if 0 < len(doubted) <= len(group) / 2:
        rest = centroid_of([sample for sample in group if sample not in doubted])
        own |= {sample: rest @ sample.look.embedding for sample in doubted}
    for sample, vector in zip(group, vectors, strict=True):
        misfiled = closest(vector, max(own[sample] + MISFILED_LEAD, close))
        if not misfiled and (core @ vector >= least or np.count_nonzero(vectors @ vector >= least + MISFILED_LEAD) > 2):
            selected.used.append(sample)
            selected.skipped.pop(sample.path, None)
    used = {sample.path for sample in selected.used}
    for sample in candidates:
        if sample.path not in used:
            other = closest(sample.look.embedding, close)
            if sample.faces > 1:
                reason = f"none of its {sample.faces} faces is clearly this person"
            else:
                reason = f"looks like {other.name}; misfiled?" if other else "unlike the other photos; someone else?"
            selected.skipped.setdefault(sample.path, reason)


def nearer_to_others(
    samples: Sequence[Sample], others: Mapping[Person, FloatArray], pairs: ImpostorDistribution
) -> list[Sample]:
    """Those that are more like another person's centroid than like the rest of them."""
    own, close = _leave_one_out(embeddings(samples)), pairs.threshold_at(LIKE_ONE_FMR)
    closest = _closest_among(others)
    return [each for each, like in zip(samples, own, strict=True) if closest(each.look.embedding, max(like, close))]


def _leave_one_out(vectors: FloatArray) -> FloatArray:
    """Each vector's similarity to the mean of the rest; 1 for a vector on its own."""
    return (vectors * l2_normalise(vectors.sum(axis=0) - vectors)).sum(axis=1) if len(vectors) > 1 else np.ones(1)


def centroid_of(samples: Sequence[Sample]) -> FloatArray:
    return l2_normalise(embeddings(samples).sum(axis=0))


def _closest_among(centroids: Mapping[Person, FloatArray]) -> Callable[[FloatArray, float], Person | None]:
    """Gives the person who is closest to an embedding, if they reach a threshold."""
    people, rows = list(centroids), np.array(list(centroids.values()))

    def closest(embedding: FloatArray, threshold: float) -> Person | None:
        if people and (similarities := rows @ embedding).max() >= threshold:
            return people[similarities.argmax()]
        return None

    return closest
