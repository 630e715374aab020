"""The training data: labelled photos, and which people are held out for calibration."""

import csv
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray
from eigendoor_prior.data import public_sets
from eigendoor_prior.data.labelling import Labeller

NO_FACES, FAIRFACE, CFP, FIW = "no_faces", "fairface", "cfp", "fiw"
TIGHT_SETS = (FAIRFACE, CFP, "yaleb")

# Of each set, HELD_OUT_SHARE of the people are held out; of a small set HELD_OUT_PEOPLE, up to half of it.
# Small sets are the ones shot with one camera, whose strangers are the hardest to tell apart.
HELD_OUT_SHARE = 0.12
HELD_OUT_PEOPLE = 40


@dataclass(frozen=True)
class Photo:
    path: Path
    source: str  # the set's folder
    person: str  # "set/folder"; empty when the photo has no face
    held_out: bool
    scores: FloatArray  # (faces,) the labeller's confidence
    points: FloatArray  # (faces, 7, 2) five landmarks and the box's two corners
    group: str = ""  # FairFace's label

    @property
    def tight(self) -> bool:
        """It shows little but the face."""
        return self.source in TIGHT_SETS

    def subject(self, picture: ImageArray) -> int:
        """Which face is the named person's: the one nearest the middle."""
        return int(np.linalg.norm(self.points[:, 5] + self.points[:, 6] - picture.shape[1::-1], axis=1).argmin())

    def grey(self) -> ImageArray:
        return cv2.cvtColor(self.colour(), cv2.COLOR_BGR2GRAY)

    def colour(self) -> ImageArray:
        """(height, width, 3), blue first."""
        picture = cv2.imread(str(self.path))
        if picture is None:
            raise OSError(f"{self.path}: not a readable picture")
        return picture


def read_photos(data: Path) -> list[Photo]:
    """Every photo in faces.csv, then the photos without a face."""
    rows: dict[str, list[list[float]]] = defaultdict(list)
    with (data / "faces.csv").open(encoding="utf-8-sig", newline="") as file:
        for name, *values in list(csv.reader(file))[1:]:
            rows[name].append([float(value) for value in values])
    held_out = _held_out({name.rsplit("/", 1)[0] for name in rows})
    photos = []
    for name, faces in sorted(rows.items()):
        table = np.array(faces, np.float32)
        corner, size = table[:, 1:3], table[:, 3:5]
        points = np.hstack([table[:, 5:], corner, corner + size]).reshape(-1, 7, 2)
        person = name.rsplit("/", 1)[0]
        photos.append(Photo(data / name, name.split("/")[0], person, person in held_out, table[:, 0], points))
    for index, path in enumerate(sorted((data / NO_FACES).iterdir())):
        photos.append(Photo(path, NO_FACES, "", index % 5 == 0, np.zeros(0), np.zeros((0, 7, 2))))
    return photos


def read_public_photos(root: Path, yunet: Path, work: Path) -> list[Photo]:
    """FairFace's adults and CFP. Their labels are kept in `work` for the next run."""
    listed = {path: (FAIRFACE, path.stem, group) for path, group in public_sets.fairface(root, reporting=False).items()}
    listed |= {path: (CFP, person, "") for path, person in public_sets.cfp(root).items()}
    labels = _labels(list(listed), yunet, work / "labels.npy")
    held_out = _held_out({f"{source}/{name}" for source, name, _ in listed.values()})
    return [
        Photo(path, source, f"{source}/{name}", f"{source}/{name}" in held_out, np.ones(1), points[None], group)
        for (path, (source, name, group)), points in zip(listed.items(), labels, strict=True)
        if not np.isnan(points).any()
    ]


def read_relatives(root: Path, yunet: Path, work: Path) -> tuple[list[Photo], set[tuple[str, str]]]:
    """FIW's photos, which only set thresholds, and the pairs of people who are close relatives."""
    families = public_sets.fiw(root, reporting=False)

    def person(path: Path) -> str:
        return f"{FIW}/{path.parent.parent.name}/{path.parent.name}"

    paths = [path for family in families for own in family.photos.values() for path in own]
    photos = [
        Photo(path, FIW, person(path), True, np.ones(1), points[None])
        for path, points in zip(paths, _labels(paths, yunet, work / "fiw_labels.npy"), strict=True)
        if not np.isnan(points).any()
    ]
    return photos, {(person(own.photos[a][0]), person(own.photos[b][0])) for own in families for a, b in own.relatives}


def _labels(paths: Sequence[Path], yunet: Path, stored: Path) -> FloatArray:
    """(n, 7, 2), with NaN for a photo that YuNet cannot label."""
    if not stored.exists():
        labeller, unlabelled = Labeller(yunet), np.full((7, 2), np.nan)
        found = (labeller.label(np.asarray(cv2.imread(str(path)))) for path in paths)
        np.save(stored, np.array([unlabelled if points is None else points for points in found], np.float32))
    return np.load(stored)


def _held_out(people: set[str]) -> set[str]:
    chosen: set[str] = set()
    for source in {person.split("/")[0] for person in people}:
        members = sorted((p for p in people if p.startswith(source + "/")), key=lambda p: zlib.crc32(p.encode()))
        count = min(len(members) // 2, max(HELD_OUT_PEOPLE, round(HELD_OUT_SHARE * len(members))))
        chosen.update(members[:count])
    return chosen
