"""Four larger public sets, each in a clone of the GitHub repository that docs/model-card.md names.

A seeded part of each is kept for reporting alone: nothing is fitted on it, and no threshold is chosen by it.
"""

import csv
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

FAIRFACE, CFP, FIW, NUAA = "EthnicityDetection", "DR-GAN-by-pytorch", "kinship-detection", "liveness"

CHILDREN = ("0-2", "03-Sep", "Oct-19")  # a spreadsheet has made dates of the ages 3-9 and 10-19
CFP_PEOPLE, NUAA_PEOPLE = 400, 8
# By CFP's list of names, these are also in the benchmark's part of LFW or MFR2.
CFP_IN_BENCHMARK = {67, 76, 87, 113, 141, 146, 162, 177, 178, 182, 196, 198}
CFP_IN_BENCHMARK |= {233, 267, 272, 275, 280, 282, 296, 299, 342, 361, 374, 389}


@dataclass(frozen=True)
class Family:
    photos: dict[str, list[Path]]  # by member
    relatives: set[tuple[str, str]]  # parents, children and siblings, each pair both ways round


def fairface(root: Path, reporting: bool) -> dict[Path, str]:
    """Each adult's picture, and the group that the set labels it with."""
    with (root / FAIRFACE / "fairface_label_train.csv").open(newline="") as file:
        adults = [row for row in csv.DictReader(file) if row["age"] not in CHILDREN]
    kept = (row for row in adults if _is_for_reporting(row["file"]) == reporting)
    return {root / FAIRFACE / "fair_face" / row["file"]: row["race"] for row in kept}


def cfp(root: Path) -> dict[Path, str]:
    """Each frontal and profile photo, and its person. The benchmark has other people of this set."""
    people = (f"{number:03}" for number in range(1, CFP_PEOPLE + 1) if number not in CFP_IN_BENCHMARK)
    folder = root / CFP / "cfp-dataset" / "Data" / "Images" / "train"
    return {path: person for person in people for path in sorted((folder / person).glob("*/*.jpg"))}


def fiw(root: Path, reporting: bool) -> list[Family]:
    with (root / FIW / "train_relationships.csv").open(newline="") as file:
        pairs = [(row["p1"].split("\\"), row["p2"].split("\\")) for row in csv.DictReader(file)]
    families = []
    for folder in sorted((root / FIW / "train").glob("F*")):
        if int(folder.name[1:]) % 4 and _is_for_reporting(folder.name) == reporting:
            photos = {member.name: own for member in sorted(folder.iterdir()) if (own := sorted(member.glob("*.jpg")))}
            related = {(a, b) for (family, a), (_, b) in pairs if family == folder.name and {a, b} <= photos.keys()}
            families.append(Family(photos, related | {(b, a) for a, b in related}))
    return families


def nuaa(root: Path, reporting: bool, prints: bool) -> dict[str, list[Path]]:
    """Each recording's frames in order, by a name that starts with its person's number."""
    people = sorted(
        (f"{number:04}" for number in range(1, NUAA_PEOPLE + 1)), key=lambda name: zlib.crc32(name.encode())
    )
    recordings = defaultdict(list)
    for person in people[reporting::2]:
        frames = (root / NUAA / "db" / ("ImposterRaw" if prints else "ClientRaw") / person).glob("*.jpg")
        for path in sorted(frames, key=lambda path: int(path.stem.rpartition("_")[2])):
            recordings[path.stem.rpartition("_")[0]].append(path)
    return dict(sorted(recordings.items()))


def _is_for_reporting(name: str) -> bool:
    return zlib.crc32(name.encode()) % 5 == 0
