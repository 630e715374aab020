"""Finds one person by her face: in pictures that are filed elsewhere, and in models that know her by another name."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from edge_app.adapters.model_loader import make_matcher
from edge_app.core.matching.matcher import IMPOSTOR, Person, score_of
from edge_app.core.matching.rates import DEFAULT_STRICTNESS, TARGET_FPIR
from edge_app.formats.file_names import by_occasion, file_of, is_crop
from edge_app.formats.model import Model
from edge_app.storage.erasure import STRICTNESS, vector_digest
from eigendoor_trainer.photos.cache import extract_faces_cached
from eigendoor_trainer.progress import with_progress
from eigendoor_trainer.training.enrolment import enrol_pictures
from eigendoor_trainer.training.inbox_clustering import central_looks
from eigendoor_trainer.training.person_ids import people_shown


@dataclass
class Sightings:
    visits: list[Path] = field(default_factory=list)  # every crop of each visit that is hers
    resembling: list[Path] = field(default_factory=list)  # those of visits that come near, and no more


class FaceSearch:
    def __init__(
        self,
        person: Person,
        pictures: Mapping[Person, Sequence[Path]],
        kept: Collection[Person],
        prior: Model,
        stored: Sequence[tuple[Model, Person]],
    ) -> None:
        """`pictures` are the household's, and `kept` those who are known not to be her. If she has no pictures, her
        face is taken from the `stored` models, each given with her as it knows her.
        """
        self._person, self._pictures = person, dict(pictures)
        self._stored = [(model, known) for model, known in stored if model.recipe.independent_of_people]
        self._references: dict[str, Model | None] = {}
        self.doubles: list[Person] = []  # most of whose pictures show her
        spaces = [prior, *(model for model, _ in self._stored)]
        if first := next(filter(None, map(self.reference, spaces)), None):
            for other in [other for other in pictures if other != person and other not in kept]:
                self._set_aside(first, other)
            self._references = {}
        self._model = first and self.reference(first)

    def reference(self, like: Model) -> Model | None:
        """A model of the household with her in it, whose embeddings are those of `like`."""
        if not like.recipe.independent_of_people:
            return self._model
        if like.space_id not in self._references:
            model = enrol_pictures(like.empty(), self._pictures).model
            self._references[like.space_id] = model if self._person in model.people else self._grafted(model, like)
        return self._references[like.space_id]

    def reference_for(self, deployed: Model | None) -> Model | None:
        """With a door's own embeddings, it need not read its spool's crops again."""
        return (deployed and self.reference(deployed)) or self._model

    def visits(self, crops: Sequence[Path]) -> Sightings:
        found = Sightings()
        if self._model:
            looks, matcher = central_looks(self._model, crops), make_matcher(self._model, STRICTNESS)
            for own in by_occasion(crops).values():
                result = matcher.match_looks([looks[path] for path in own if path in looks])
                if self._person in (result.person, result.resembles):
                    (found.visits if result.person else found.resembling).extend(own)
        return found

    def photos(self, pictures: Sequence[Path]) -> list[Path]:
        """The files in which any face is hers."""
        if not self._model:
            return []
        matcher = make_matcher(self._model)
        photos = with_progress(extract_faces_cached(self._model, pictures), len(pictures))
        faces = ((photo.path, look) for photo in photos for look in photo.clear_looks)
        return sorted({file_of(path) for path, look in faces if matcher.match_looks([look]).person == self._person})

    def people(self, model: Model, owners: Mapping[Person, Person]) -> set[Person]:
        """Those in the model who have her face. `owners` leads from its people to whoever has their folder today."""
        shown = people_shown(model, self._pictures.get(self._person, []), DEFAULT_STRICTNESS)
        others = {
            each: self._pictures[owners[each]] for each in shown if owners.get(each, self._person) != self._person
        }
        return shown - {each for each, own in others.items() if each in people_shown(model, own, DEFAULT_STRICTNESS)}

    def vectors(self, model: Model, owners: Mapping[Person, Person]) -> set[str]:
        """Digests of the class vectors that she has left as a known stranger, or by a visit filed under another."""
        reference = model.recipe.independent_of_people and model.people and self.reference(model)
        if not reference:
            return set()
        matcher, classes = make_matcher(reference, STRICTNESS), model.classes
        return {
            vector_digest(vector)
            for vector, owner in zip(classes.vectors, classes.owners, strict=True)
            if (owner == IMPOSTOR or owners.get(model.people[owner]) in reference.people)
            and matcher.match(vector).person == self._person
        }

    def _set_aside(self, reference: Model, other: Person) -> None:
        """What looks like her in the other's folder must not count as the other's face when the two are compared."""
        photos = {photo.path: photo for photo in extract_faces_cached(reference, self._pictures[other])}
        matcher, row = make_matcher(reference), reference.people.index(self._person)
        occasions = by_occasion(path for path, photo in photos.items() if photo.clear_looks).values()

        def is_like_her(path: Path) -> bool:
            look = photos[path].central_look
            is_alone = is_crop(path) or len(photos[path].clear_looks) == 1
            return bool(look and is_alone and matcher.scores(look)[row] >= score_of(TARGET_FPIR[STRICTNESS]))

        doubted = [own for own in occasions if any(map(is_like_her, own))]
        if len(doubted) > len(occasions) / 2:
            self.doubles.append(other)
        aside = {path for own in doubted for path in own}
        self._pictures[other] = [path for path in self._pictures[other] if path not in aside]

    def _grafted(self, others: Model, like: Model) -> Model | None:
        for model, known in self._stored:
            if model.space_id == like.space_id:
                own = model.classes.select(model.classes.owners == model.people.index(known))
                own = replace(own, owners=np.full(len(own.owners), len(others.people)))
                return replace(others, people=(*others.people, self._person), classes=others.classes.extended(own))
        return None
