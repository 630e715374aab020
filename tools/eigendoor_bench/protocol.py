"""The protocol: seeded households drawn from a test set, and how their trials are counted."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# Pointing'04 runs to full profile. This part of it is reported as well, and left out of pooled figures.
NEAR_FRONTAL = "pointing04 to 30"
SETS = {"lfw": "LFW", "orl": "ORL", "yale": "Yale", "pointing04": "Pointing'04", NEAR_FRONTAL: "Pointing'04 to 30°"}
IN_TRAINING = ("BenAffleck", "ImranKhan", "PharrellWilliams")  # of MFR2
MIN_PHOTOS = 10  # for a member of a household; 4 if that leaves too few people for it


@dataclass(frozen=True)
class Household:
    enrolled: dict[str, list[Path]]
    probes: list[Path]  # the members' other photos, and everybody else's; a photo's folder is its person


def photos_of(data: Path, name: str) -> list[Path]:
    if name == NEAR_FRONTAL:
        return [path for path in photos_of(data, "pointing04") if pan(path) <= 30]
    return sorted(
        path for path in (data / "test" / name).glob("*/*") if name != "mfr2" or path.parent.name not in IN_TRAINING
    )


def draw_households(photos: Sequence[Path], count: int, people: int = 5, each: int = 5) -> Iterator[Household]:
    """Seeded. Nothing if the set cannot fill such a household and leave strangers over."""
    by_person: dict[str, list[Path]] = {}
    for path in photos:
        by_person.setdefault(path.parent.name, []).append(path)
    members = [person for person, own in by_person.items() if len(own) >= MIN_PHOTOS]
    if len(members) < people:
        members = [person for person, own in by_person.items() if len(own) >= 4 and any(map(_may_enrol, own))]
    for seed in range(count if len(by_person) > people <= len(members) else 0):
        rng, enrolled = random.Random(seed), {}
        for person in rng.sample(members, people):
            pool = [path for path in by_person[person] if _may_enrol(path)]
            enrolled[person] = rng.sample(pool, min(each, max(len(pool) - 1, 1)))
        used = {path for own in enrolled.values() for path in own}
        yield Household(enrolled, [path for path in photos if path not in used and _series(path) != "1"])


def pan(path: Path) -> int:
    """How far a Pointing'04 head is turned, in degrees."""
    return int(re.split("[+-]", path.stem)[-1])


def light_angle(path: Path) -> int:
    """The larger of a Yale B photo's light's azimuth and elevation, in degrees."""
    return max(int(angle) for angle in re.findall(r"[AE][+-](\d+)", path.stem))


def _may_enrol(path: Path) -> bool:
    if path.stem.startswith(("profile", "masked")):  # CFP and MFR2 enrol from frontal and bare photos
        return False
    return _series(path) != "2" and (not path.stem.startswith("yaleB") or light_angle(path) < 45)


def _series(path: Path) -> str:
    """Pointing'04 has two sittings: the first enrols and the second is tried."""
    return path.stem[8] if path.parent.parent.name == "pointing04" else ""


@dataclass
class Tally:
    family: int = 0
    named: int = 0
    misnamed: int = 0  # one member as another
    strangers: int = 0
    strangers_named: int = 0
    family_unrecognised: int = 0
    strangers_unrecognised: int = 0

    def add(self, household: Household, probe: Path, name: str | None = None, verdict: str | None = None) -> None:
        person = probe.parent.name
        if person in household.enrolled:
            self.family += 1
            self.named += name == person
            self.family_unrecognised += verdict == "unrecognised"
            self.misnamed += name not in (None, person)
        else:
            self.strangers += 1
            self.strangers_unrecognised += verdict == "unrecognised"
            self.strangers_named += name is not None

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    def cells(self) -> list[str]:
        return [share(self.named, self.family), share(self.strangers_named, self.strangers, 3), str(self.misnamed)]


COLUMNS = ["family named", "strangers named", "members misnamed"]


def tally_rows(tallies: Mapping[str, Tally]) -> list[list[str]]:
    pooled = sum((tally for name, tally in tallies.items() if name != NEAR_FRONTAL), Tally())
    return [*([SETS[name], *tally.cells()] for name, tally in tallies.items()), ["all pooled", *pooled.cells()]]


def share(count: int, trials: int, digits: int = 1) -> str:
    return f"{100 * count / trials:.{digits}f}% of {trials:,}" if trials else "no trials"
