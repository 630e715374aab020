"""Households and their trials, with the commands' own functions, and each photo read once."""

import functools
import random
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edge_app.adapters.model_loader import make_analyser, make_matcher
from edge_app.core.look import Look
from edge_app.core.matching.matcher import MatchResult, Person
from edge_app.core.matching.rates import DEFAULT_STRICTNESS
from edge_app.enrolment.photo_faces import PhotoFaces
from edge_app.formats.model import Model
from eigendoor_bench.accuracy.copies import harder_copy
from eigendoor_bench.accuracy.photos import subject
from eigendoor_bench.context import Context
from eigendoor_bench.protocol import Household, Tally, draw_households, photos_of
from eigendoor_trainer.photos.image_io import read_photo
from eigendoor_trainer.training.enrolment import enrol

HOUSEHOLDS = 100
CLEAN, BURST = "clean", "burst"


class Trials:
    """The test photos as one prior sees them."""

    def __init__(self, prior: Model, context: Context) -> None:
        self.prior, self.context, self._analyser = prior, context, make_analyser(prior)
        self._seen: dict[tuple[Path, str], PhotoFaces] = {}

    def faces(self, path: Path, condition: str = CLEAN) -> PhotoFaces:
        if (path, condition) not in self._seen:
            photo = read_photo(path, self.prior.recipe.has_verifier)
            if condition != CLEAN and (look := self.look(path)):
                rng = np.random.default_rng(zlib.crc32(path.name.encode()))
                photo = harder_copy(np.asarray(cv2.imread(str(path))), look.face, condition, rng)
            self._seen[path, condition] = PhotoFaces(path / condition, self._analyser.looks(photo), *photo.shape[1::-1])
        return self._seen[path, condition]

    def look(self, path: Path, condition: str = CLEAN) -> Look | None:
        """At the photo's subject."""
        return subject([(look.face.box, look) for look in self.faces(path, condition).looks], path)

    def model(self, enrolled: Mapping[str, Sequence[Path]], also: str | None = None) -> Model:
        """`also` adds three photos each in that condition, or with BURST puts ten noisy copies in their place."""
        photos = {}
        for name, own in enrolled.items():
            more = [self.faces(path, also) for path in own[:3]] if also and also != BURST else []
            photos[Person(name, name)] = self._burst(own[0]) if also == BURST else [*map(self.faces, own), *more]
        return enrol(self.prior, photos).model

    def results(
        self,
        name: str,
        people: int = 5,
        each: int = 5,
        looks: int = 1,
        condition: str = CLEAN,
        also: str | None = None,
        strictness: str = DEFAULT_STRICTNESS,
        only: Callable[[Path], bool] = bool,
        households: int = HOUSEHOLDS,
    ) -> Iterator[tuple[Household, Path, MatchResult | None]]:
        """Each trial of a set. There is no result where no face is found."""
        for seed, household in enumerate(draw_households(photos_of(self.context.data, name), households, people, each)):
            matcher = make_matcher(self.model(household.enrolled, also), strictness)
            for group in _groups(list(filter(only, household.probes)), looks, seed):
                found = [look for path in group if (look := self.look(path, condition))]
                yield household, group[0], matcher.match_looks(found) if found else None

    def tally(self, name: str, **options: Any) -> Tally:
        tally = Tally()
        for household, path, result in self.results(name, **options):
            tally.add(household, path, *((result.name, result.verdict) if result else ()))
        return tally

    @functools.cache  # noqa: B019  (a Trials lives as long as its part of the benchmark)
    def _burst(self, path: Path) -> list[PhotoFaces]:
        """Each copy is shifted by a pixel or two, and has its own noise."""
        rng, photo = np.random.default_rng(0), np.asarray(cv2.imread(str(path)))
        copies = (
            np.roll(photo, rng.integers(-2, 3, 2), (0, 1)) + rng.normal(0, 3, (*photo.shape[:2], 1)) for _ in range(10)
        )
        return [
            PhotoFaces(path / str(n), self._analyser.looks(copy.clip(0, 255).astype(np.uint8)), *photo.shape[1::-1])
            for n, copy in enumerate(copies)
        ]


def _groups(probes: Sequence[Path], size: int, seed: int) -> Iterator[list[Path]]:
    """Each person's photos, shuffled and dealt `size` at a time."""
    by_person: dict[Path, list[Path]] = defaultdict(list)
    for path in random.Random(seed).sample(probes, len(probes)):
        by_person[path.parent].append(path)
    for own in by_person.values():
        yield from (own[start : start + size] for start in range(0, len(own) - size + 1, size))
