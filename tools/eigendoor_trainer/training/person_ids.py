"""Tells by the face which of a model's people a folder shows, where no marker says so."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge_app.adapters.model_loader import make_matcher
from edge_app.core.matching.matcher import Person, score_of
from edge_app.core.matching.rates import TARGET_FPIR
from edge_app.formats.model import Model
from edge_app.formats.names import name_key
from eigendoor_trainer.photos.cache import extract_faces_cached
from eigendoor_trainer.photos.gallery import people_folders, pictures_in
from eigendoor_trainer.photos.markers import is_marked

TRIED_PICTURES = 20


def inherited_ids(root: Path, before: Model | None) -> dict[str, str]:
    """For folders with no marker, by name: the id that each had in the model before.

    Such a folder is new, or read-only, or a link, or was last trained by a release that wrote no markers.
    """
    folders = people_folders(root)
    unmarked = {person: own for person, own in folders.items() if not is_marked(person, own)}
    if not (before and unmarked):
        return {}
    in_use = {person.id for person in folders.keys() - unmarked.keys()}
    spare = {name_key(person.name): person for person in before.people if person.id not in in_use}
    ids = {person.name: old.id for person in unmarked if (old := spare.pop(name_key(person.name), None))}
    for person, own in unmarked.items():
        if spare and person.name not in ids:
            found = people_shown(before, pictures_in(own), "strict") & set(spare.values())
            if len(found) == 1:
                ids[person.name] = spare.pop(name_key(found.pop().name)).id
    return ids


def people_shown(model: Model, pictures: Sequence[Path], strictness: str) -> set[Person]:
    """Each of the model's people whom most of the pictures match, whoever else they match as well."""
    photos = extract_faces_cached(model, pictures[:: 1 + len(pictures) // TRIED_PICTURES] if model.people else [])
    faces = [(len(photo.clear_looks), photo.central_look) for photo in photos]
    looks = [look for count, look in faces if look and count == 1] or [look for _, look in faces if look]
    if not looks:
        return set()
    matcher = make_matcher(model)
    shares = np.mean([matcher.scores(look) >= score_of(TARGET_FPIR[strictness]) for look in looks], axis=0)
    return {person for person, share in zip(model.people, shares, strict=True) if share > 0.5}
