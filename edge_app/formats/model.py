"""The .eigen file: a zip of a JSON manifest, .tflite graphs and int8 class vectors. docs/design.md describes it."""

import dataclasses
import hashlib
import io
import json
import re
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any

import numpy as np

from edge_app.core.arrays import l2_normalise, quantise_int8
from edge_app.core.matching.calibration import Calibration
from edge_app.core.matching.matcher import IMPOSTOR, ClassVectors, Person
from edge_app.core.recipe import Recipe
from edge_app.errors import BadInput, TooNew
from edge_app.formats.manifest import numbers, require
from edge_app.formats.recipes import (
    COHORTS,
    EIGENFACES,
    FINDER,
    NETWORK,
    PROJECTION,
    VERIFIER,
    read_recipe,
    write_recipe,
)

FORMAT = 2  # the newest that this release reads
MAX_UNPACKED_BYTES = 256 << 20
MAX_MANIFEST_BYTES = 4 << 20
MAX_PEOPLE = 1000
PERSON_ID = "[a-z0-9-]{1,64}"
PERSON_NAME = r"[^\ud800-\udfff]{1,255}"  # JSON may hold half a character, which cannot be shown

MANIFEST, VECTORS, LIVENESS = "manifest.json", "class_vectors.int8", "liveness.tflite"
_FORMAT_1_FIELDS = {"calibration", "face_space"}
_MEMBER_ORDER = (FINDER, PROJECTION, VECTORS, COHORTS, EIGENFACES, NETWORK, VERIFIER, LIVENESS)

NO_CLASS_VECTORS = ClassVectors.plain(np.zeros((0, 0), np.float32), np.zeros(0, int))


@dataclass(frozen=True, eq=False)
class Model:
    recipe: Recipe
    people: tuple[Person, ...] = ()
    classes: ClassVectors = NO_CLASS_VECTORS
    liveness: bytes | None = None  # a TFLite graph
    # By content, of the graphs that it was read with, so that its ids need not hash them again.
    known_digests: Mapping[bytes, str] = dataclasses.field(default_factory=dict, repr=False)

    @cached_property
    def id(self) -> str:
        """Eight hex digits that change when anything in the model does."""
        return hashlib.sha256(_members(self)[MANIFEST]).hexdigest()[:8]

    @cached_property
    def space_id(self) -> str:
        """The same for models whose embeddings can be compared, whoever is in them."""
        return Model(self.recipe, known_digests=self.known_digests).id

    @property
    def format(self) -> int:
        """The oldest that can hold it, which is the one that it is written in."""
        return _format(write_recipe(self.recipe)[0], self)

    def empty(self) -> "Model":
        return dataclasses.replace(self, people=(), classes=NO_CLASS_VECTORS)

    @property
    def calibration(self) -> Calibration:
        return self.recipe.calibration

    def without(self, person: Person) -> "Model":
        """Only for a recipe that is independent of its people."""
        assert self.recipe.independent_of_people
        index = self.people.index(person)
        people, kept = self.people[:index] + self.people[index + 1 :], self.classes.without(index)
        classes = dataclasses.replace(kept, owners=kept.owners - (kept.owners > index))
        return dataclasses.replace(self, people=people, classes=classes if people else NO_CLASS_VECTORS)


def encode(model: Model) -> bytes:
    """The same model always gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in _members(model).items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o600 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def decode(file: IO[bytes]) -> Model:
    """Raises BadInput unless every part is present, whole and plausible."""
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
            require(archive.getinfo(MANIFEST).file_size <= MAX_MANIFEST_BYTES, "manifest size")
            manifest = json.loads(archive.read(MANIFEST))
            version = manifest["format"]
            require(type(version) is int and version >= 1, "format")
            if version > FORMAT:
                raise TooNew(f"model format {version} is newer than this release's {FORMAT}; upgrade eigendoor")
            parts = {name: archive.read(name) for name in manifest["sha256"]}
        require(_digests(parts, {}) == manifest["sha256"], "checksums")
        return _model(manifest, parts)
    except _DAMAGE as error:
        cause = error.args[0] if error.args else type(error).__name__
        raise BadInput(f"damaged, or not an eigendoor model ({cause}); copy it again or train a new one") from error


_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # from the zip
    *(LookupError, TypeError, ValueError, OverflowError),  # from the manifest
)


def _members(model: Model) -> dict[str, bytes]:
    """A model's id is a hash of its manifest, so the keys and their order are part of the format."""
    fields, parts = write_recipe(model.recipe)
    parts[VECTORS] = quantise_int8(model.classes.vectors).tobytes()
    if model.liveness:
        parts[LIVENESS] = model.liveness
    classes = {"owners": model.classes.owners, "handicaps": model.classes.score_offsets.astype(np.float32)}
    optional = {"allowances": model.classes.allowances, "margins": model.classes.margins}
    classes |= {key: values.astype(np.float32) for key, values in optional.items() if values.any()}
    parts = {name: parts[name] for name in sorted(parts, key=_MEMBER_ORDER.index)}
    manifest = {
        "format": _format(fields, model),
        "people": [{"id": person.id, "name": person.name} for person in model.people],
        "classes": classes,
        **fields,
        "sha256": _digests(parts, model.known_digests),
    }
    return {MANIFEST: json.dumps(manifest, default=np.ndarray.tolist, allow_nan=False).encode(), **parts}


def _format(recipe_fields: dict[str, Any], model: Model) -> int:
    return 1 if recipe_fields.keys() == _FORMAT_1_FIELDS and not model.liveness else 2


def _model(manifest: dict[str, Any], parts: dict[str, bytes]) -> Model:
    people = _people(manifest["people"])
    classes = _classes(manifest["classes"], parts[VECTORS], len(people))
    known = {content: manifest["sha256"][name] for name, content in parts.items() if name.endswith(".tflite")}
    return Model(read_recipe(manifest, parts), people, classes, parts.get(LIVENESS), known)


def _digests(parts: dict[str, bytes], known: Mapping[bytes, str]) -> dict[str, str]:
    return {name: known.get(content) or hashlib.sha256(content).hexdigest() for name, content in parts.items()}


def _people(entries: list[dict[str, str]]) -> tuple[Person, ...]:
    require(len(entries) <= MAX_PEOPLE, "number of people")
    people = tuple(Person(entry["id"], entry["name"]) for entry in entries)
    require(all(re.fullmatch(PERSON_ID, person.id) for person in people), "person ids")
    require(all(re.fullmatch(PERSON_NAME, person.name) for person in people), "names")
    require(len({person.id for person in people}) == len(people), "person ids")
    return people


def _classes(entry: dict[str, Any], quantised: bytes, people: int) -> ClassVectors:
    owners, score_offsets = entry["owners"], numbers(entry["handicaps"], "handicaps")
    require(set(owners) - {IMPOSTOR} == set(range(people)) and len(owners) == len(score_offsets), "class vectors")
    if not owners:
        return NO_CLASS_VECTORS
    vectors = np.frombuffer(quantised, np.int8).reshape(len(owners), len(quantised) // len(owners)).astype(np.float32)
    optional = (
        numbers(entry.get(key, [0] * len(owners)), key).reshape(len(owners)) for key in ("allowances", "margins")
    )
    return ClassVectors(l2_normalise(vectors), np.array(owners, int), score_offsets, *optional)
