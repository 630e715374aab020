"""Other households, poorer photos and several looks. The commands' own functions are used, each photo read once."""

import functools
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from edge_app.adapters.model_loader import make_analyser, make_matcher, open_model
from edge_app.core.look import Look
from edge_app.core.matching.matcher import Person
from edge_app.core.matching.rates import DEFAULT_STRICTNESS
from edge_app.formats.model import Model
from edge_app.prior import PRIOR_PATH
from eigendoor_bench.accuracy.photos import subject
from eigendoor_bench.context import MOBILEFACENET, Context
from eigendoor_bench.harness.cli import table
from eigendoor_bench.protocol import (
    COLUMNS,
    SETS,
    Household,
    Tally,
    draw_households,
    light_angle,
    photos_of,
    tally_rows,
)
from eigendoor_trainer.photos.extraction import PhotoFaces, extract_faces
from eigendoor_trainer.photos.image_io import read_photo
from eigendoor_trainer.priors import choose_prior
from eigendoor_trainer.training.enrolment import enrol

HOUSEHOLDS = 100


class ExtractedSets:
    """Every test photo, with the faces that one prior finds in it."""

    def __init__(self, prior: Model, context: Context) -> None:
        self.prior, self.context = prior, context
        self._analyser, self._bursts = make_analyser(prior), dict[Path, list[PhotoFaces]]()
        self.photos = {name: photos_of(context.data, name) for name in (*SETS, "yaleb")}
        self.extracted = {
            p.path: p for p in extract_faces(prior, [path for own in self.photos.values() for path in own])
        }
        self.clean = {path: _subject(photo, path) for path, photo in self.extracted.items()}

    @functools.cached_property
    def poor(self) -> dict[Path, Look | None]:
        """A third of the light, blurred by 1.5 px, with noise of 5 grey levels."""
        rng, folder = np.random.default_rng(0), self.context.folder()
        copies = {path: folder / f"{index}.png" for index, path in enumerate(self.extracted)}
        for path, copy in copies.items():
            blurred = cv2.GaussianBlur(read_photo(path).astype(np.float32), (0, 0), 1.5)
            photo = blurred / 3 + rng.normal(0, 5, blurred.shape)
            cv2.imwrite(str(copy), photo.round().clip(0, 255).astype(np.uint8))
        photos = extract_faces(self.prior, list(copies.values()))
        return {path: _subject(photo, path) for path, photo in zip(copies, photos, strict=True)}

    def burst(self, path: Path) -> list[PhotoFaces]:
        """Ten copies of a photo, each shifted by a pixel or two and with its own noise."""
        if path not in self._bursts:
            rng, photo = np.random.default_rng(0), read_photo(path)
            copies = (np.roll(photo, rng.integers(-2, 3, 2), (0, 1)) + rng.normal(0, 3, photo.shape) for _ in range(10))
            self._bursts[path] = [
                PhotoFaces(path / str(n), self._analyser.looks(copy.clip(0, 255).astype(np.uint8)), *photo.shape[::-1])
                for n, copy in enumerate(copies)
            ]
        return self._bursts[path]

    def households(
        self, name: str, people: int = 5, each: int = 5, burst: bool = False
    ) -> Iterator[tuple[Household, Model]]:
        for household in draw_households(self.photos[name], HOUSEHOLDS, people, each):
            photos = {
                Person(person, person): self.burst(own[0]) if burst else [self.extracted[path] for path in own]
                for person, own in household.enrolled.items()
            }
            yield household, enrol(self.prior, photos).model

    def tally(
        self,
        name: str,
        people: int = 5,
        each: int = 5,
        looks: int = 1,
        poor: bool = False,
        burst: bool = False,
        strictness: str = DEFAULT_STRICTNESS,
        only: Callable[[Path], bool] = bool,
    ) -> Tally:
        tally, seen = Tally(), self.poor if poor else self.clean
        for household, model in self.households(name, people, each, burst):
            matcher = make_matcher(model, strictness)
            for group in _groups(list(filter(only, household.probes)), looks, tally.family):
                tally.add(
                    household, group[0], matcher.match_looks([look for path in group if (look := seen[path])]).name
                )
        return tally


def variations(context: Context) -> None:
    prior = open_model(PRIOR_PATH)[0]
    sets = ExtractedSets(prior, context)
    cases: dict[str, Callable[[str], Tally]] = {
        "5 people, 5 photos each": sets.tally,
        "three looks": functools.partial(sets.tally, looks=3),
        "1 person": functools.partial(sets.tally, people=1),
        "20 people": functools.partial(sets.tally, people=20),
        "1 photo each": functools.partial(sets.tally, each=1),
        "a burst of 1 photo each": functools.partial(sets.tally, each=1, burst=True),
        "all photos but one each": functools.partial(sets.tally, each=200),
        "dim, noisy, blurred": functools.partial(sets.tally, poor=True),
        "strictness relaxed": functools.partial(sets.tally, strictness="relaxed"),
        "strictness strict": functools.partial(sets.tally, strictness="strict"),
    }
    if context.has("--network", MOBILEFACENET):
        cases["--network MobileFaceNet"] = ExtractedSets(
            choose_prior(PRIOR_PATH, str(context.peers / MOBILEFACENET)), context
        ).tally
    rows = []
    for case, run in cases.items():
        tallies = {name: tally for name in SETS if (tally := run(name)).family}
        rows += [[case, *row] for row in tally_rows(tallies)]
    lit = sets.tally("yaleb", only=lambda path: light_angle(path) >= 45)
    rows.append(["lit from 45° or more", "Yale B", *lit.cells()])
    table(f"Variations: {HOUSEHOLDS} households each", ["case", "set", *COLUMNS], rows)
    _worst_served(sets)


def _worst_served(sets: ExtractedSets) -> None:
    rows = []
    for name, label in SETS.items():
        people: dict[str, Tally] = defaultdict(Tally)
        for household, model in sets.households(name):
            matcher = make_matcher(model)
            for path in household.probes:
                name_given = matcher.match_looks([look] if (look := sets.clean[path]) else []).name
                people[path.parent.name].add(household, path, name_given)
        missed = min((p for p in people if people[p].family), key=lambda p: people[p].named / people[p].family)
        taken = max(people, key=lambda p: people[p].strangers_named / max(people[p].strangers, 1))
        rows.append([label, f"{missed}: {people[missed].cells()[0]}", f"{taken}: {people[taken].cells()[1]}"])
    table("The worst-served person", ["set", "least often named", "most often named as a stranger"], rows)


def _groups(probes: Sequence[Path], size: int, seed: int) -> Iterator[list[Path]]:
    """Each person's photos, shuffled and dealt `size` at a time."""
    by_person: dict[Path, list[Path]] = defaultdict(list)
    for path in random.Random(seed).sample(probes, len(probes)):
        by_person[path.parent].append(path)
    for own in by_person.values():
        yield from (own[start : start + size] for start in range(0, len(own) - size + 1, size))


def _subject(photo: PhotoFaces, original: Path) -> Look | None:
    return subject([(look.face.box, look) for look in photo.looks], original)
