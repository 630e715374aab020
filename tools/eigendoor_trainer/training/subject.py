"""Who is meant by the name that `forget` is given, and all that is hers in the photo folder and in the models."""

import difflib
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from edge_app.core.matching.matcher import Person
from edge_app.errors import BadInput
from edge_app.formats.file_names import by_occasion, is_crop, with_stills
from edge_app.formats.model import Model
from edge_app.formats.names import name_key, person_named
from edge_app.formats.spool_entry import AUTO_ENROLLED_ID, auto_enrolled_person
from edge_app.storage.erasure import Traces, vector_digest
from eigendoor_trainer.console import listed
from eigendoor_trainer.photos import inbox
from eigendoor_trainer.photos.gallery import INBOX, entries, files_in, people_folders, pictures_in
from eigendoor_trainer.photos.markers import ids_of
from eigendoor_trainer.training.face_search import FaceSearch


class MayBeTheSame(BadInput):
    """Only the user can tell a second folder of one person from her twin's."""

    def __init__(self, person: Person, doubles: Sequence[Person]) -> None:
        self.person, self.names = person, [double.name for double in doubles]
        super().__init__(
            f"Nothing was deleted: most pictures of {listed(self.names)} look like {person.name}. If that is the same "
            f'person, add --also "{self.names[0]}", and if not, --keep "{self.names[0]}"'
        )


class Subject:
    def __init__(
        self, root: Path, names: Sequence[str], kept_names: Sequence[str], models: Sequence[Model], prior: Model
    ) -> None:
        """`names` are all one person's. Raises MayBeTheSame."""
        self._root, self._folders, self._typed = root, people_folders(root), names[0]
        self._by_id = ids_of(self._folders)
        meant, kept = ([self._find(name, models) for name in each] for each in (names, kept_names))
        self.person, self.kept = meant[0], [person for person in kept if person in self._folders]
        if set(meant) & set(kept):
            raise BadInput("nobody can be both forgotten and kept; check --keep")
        self.folders = [folder for person in dict.fromkeys(meant) for folder in self._folders.get(person, ())]
        self._others = {person: own for person, own in self._folders.items() if person not in meant}
        self._by_id |= {key: self.person for key, owner in self._by_id.items() if owner in meant}
        self._by_name = {name_key(person.name): person for person in self._others}
        self._by_name |= {name_key(person.name): self.person for person in meant}
        known = [(model, each) for model in models for each in model.people if self._owner(each) == self.person]
        self.ids = {key for key, owner in self._by_id.items() if owner == self.person}
        self.ids |= {person.id for person in (*meant, *(each for _, each in known))}
        pictures = {person: pictures_in(own) for person, own in self._others.items()}
        self.search = FaceSearch(self.person, pictures | {self.person: pictures_in(self.folders)}, kept, prior, known)
        if self.search.doubles:
            raise MayBeTheSame(self.person, self.search.doubles)

    def people_in(self, model: Model) -> set[Person]:
        """Under her own ids and names, or under any other with her face."""
        by_face = self.search.people(model, self._owners(model))
        return by_face | {each for each in model.people if self._owner(each) == self.person}

    def is_in_another(self, model: Model) -> bool:
        """In a model that may be another household's, her name counts only if there is no photo to go by."""
        return bool(self.search.people(model, self._owners(model)) if self.folders else self.people_in(model))

    def traces(self, models: Sequence[Model]) -> Traces:
        """An id that is somebody else's today stays in use, and only her class vectors are taken from under it."""
        ids, vectors = set(self.ids), set[str]()
        for model in models:
            vectors |= self.search.vectors(model, self._owners(model))
            for person in self.people_in(model):
                if self._owner(person) in (None, self.person):
                    ids.add(person.id)
                elif model.recipe.independent_of_people:
                    rows = model.classes.owners == model.people.index(person)
                    vectors |= set(map(vector_digest, model.classes.vectors[rows]))
        return Traces(frozenset(ids), frozenset(vectors))

    def pictures_elsewhere(self, ids: frozenset[str], strangers: Sequence[Path]) -> tuple[list[Path], ...]:
        """Outside her own folders: her crops; crops that only resemble her; and the user's photos that she is in."""
        spared = {
            *self.folders,
            self._root / INBOX,
            *(folder for person in self.kept for folder in self._others[person]),
        }
        places = [*(entry for entry in entries(self._root) if entry not in spared), *strangers]
        filed = _files_at(places)
        waiting = inbox.folders(self._root)
        loose = [path for path in (self._root / INBOX).glob("[!.]*") if path.is_file()]
        found = self.search.visits([*filter(is_crop, filed), *loose, *(p for own in waiting.values() for p in own)])
        crops = set(found.visits)
        for name, own in waiting.items():
            if self._was_announced(name, own, ids, crops):
                crops.update(own)
            elif inbox.is_visitor_folder(name) and not crops.isdisjoint(own):
                found.resembling += own  # they were grouped with visits of hers
        photos = self.search.photos(with_stills(path for path in filed if not is_crop(path)))
        return sorted(crops), sorted(set(found.resembling) - crops), photos

    def pictures_besides(self, hers: Collection[Path], strangers: Sequence[Path]) -> list[Path]:
        """All that are neither in her own folders nor among these files."""
        places = [*(entry for entry in entries(self._root) if entry not in self.folders), *strangers]
        return with_stills(path for path in _files_at(places) if path not in hers)

    def not_found(self) -> BadInput:
        if self._typed in filter(inbox.is_visitor_folder, inbox.folders(self._root)):
            return BadInput(f"{self._typed} has no name yet; give them one in `eigendoor review`, and forget that name")
        close = difflib.get_close_matches(self.person.name, [each.name for each in self._folders], n=1)
        remedy = f"did you mean {close[0]}?" if close else "check it"
        return BadInput(f"{self.person.name}: nobody of that name in {self._root}; {remedy}")

    def _was_announced(self, folder: str, files: list[Path], ids: frozenset[str], hers: set[Path]) -> bool:
        """Whether an inbox folder is of visits announced as her, perhaps under an id that nobody has any more."""
        if not folder.startswith(inbox.SEEN):
            return any(f"_as-{key}_" in path.name for path in files for key in ids)
        key = folder.removeprefix(inbox.SEEN)
        is_mostly_her = 2 * len(by_occasion(hers.intersection(files))) > len(by_occasion(files))
        return key in ids or (key not in self._by_id and is_mostly_her)

    def _find(self, name: str, models: Sequence[Model]) -> Person:
        """By name or id. Capitals need not match, and somebody who has no folder may still be in a model."""
        typed, stored = person_named(name), [person for model in models for person in model.people]
        alike = [each for each in (*self._folders, *stored) if name_key(each.name) == name_key(name) or each.id == name]
        found = next((each for each in alike if each.name == typed.name and each in self._folders), None)
        auto_enrolled_id = typed.name.lower().replace(" ", "-")
        if not alike and re.fullmatch(AUTO_ENROLLED_ID, auto_enrolled_id):
            return auto_enrolled_person(auto_enrolled_id)
        found = found or next(iter(alike), typed)
        if (today := self._by_id.get(found.id, found)) != found:  # the old name may have been a mistake
            raise BadInput(f"{found.name}'s folder is now called {today.name}; to forget that person, give that name")
        return found

    def _owner(self, person: Person) -> Person | None:
        """Who has the folder of this person of a model's."""
        return self._by_id.get(person.id) or self._by_name.get(name_key(person.name))

    def _owners(self, model: Model) -> dict[Person, Person]:
        return {person: owner for person in model.people if (owner := self._owner(person))}


def _files_at(places: Sequence[Path]) -> list[Path]:
    return list(dict.fromkeys(path for each in places for path in (files_in(each) if each.is_dir() else [each])))
