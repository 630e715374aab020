"""A hidden file in each person's folder holds her id, so that she keeps it when the folder is renamed.

The id is in the file's name, so that folders which are merged keep the marker of each. The file holds the name that the
folder had when it was last trained, or nothing if the id has given way to another.
"""

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from edge_app.adapters.files import can_write, write_atomically
from edge_app.core.matching.matcher import Person
from edge_app.formats.model import PERSON_ID
from edge_app.formats.names import name_key, person_named

MARKER = ".eigendoor-id-"
MAX_NAME_BYTES = 1024


def with_ids(folders: Mapping[Person, Sequence[Path]], inherited: Mapping[str, str]) -> dict[Person, Person]:
    """From each person as her name alone gives her, to her with her lasting id. `inherited` has ids by name.

    Of two folders with one marker, one is a copy. The id stays with the one that has the marker's name, or else with
    the older marker.
    """
    claims = sorted(
        (name_key(written) != name_key(person.name), age, person_id, index)
        for index, (person, own) in enumerate(folders.items())
        for person_id, written, age in _markers(own)
        if written
    )
    people, ids = list(folders), dict[Person, str]()
    wishes = [(people[index], person_id) for *_, person_id, index in claims]
    wishes += [(person, inherited[person.name]) for person in people if person.name in inherited]
    wishes += [(person, person.id) for person in people]
    taken: set[str] = set()
    for person, person_id in wishes:
        if person not in ids and person_id not in taken:
            ids[person] = person_id
            taken.add(person_id)
    for person in (person for person in people if person not in ids):  # her name's id went with a renamed folder
        numbered = (f"{person.id}-{number}" for number in itertools.count(2))
        ids[person] = next(each for each in numbered if each not in taken)
        taken.add(ids[person])
    return {person: Person(ids[person], person.name) for person in people}


def is_marked(person: Person, folders: Sequence[Path]) -> bool:
    return any(person_id == person.id and written for person_id, written, _ in _markers(folders))


def ids_of(people: Mapping[Person, Sequence[Path]]) -> dict[str, Person]:
    """Every id that stands for one of them: hers, her name's, and those of folders that were merged into hers."""
    found = {person_named(folder.name).id: person for person, own in people.items() for folder in own}
    for person, own in people.items():
        inner = [Path(each) for folder in own for each in _scanned(folder) if each.is_dir(follow_symlinks=False)]
        found |= {person_id: person for person_id, *_ in _markers([*own, *inner])}
    return found | {person.id: person for person in people}


def mark(people: Mapping[Person, Sequence[Path]]) -> None:
    """A link or a read-only folder is left alone; training finds its id by the face."""
    in_use = {person.id for person in people}
    for person, folder in ((person, folder) for person, own in people.items() for folder in own):
        with suppress(OSError):
            if not folder.is_symlink() and can_write(folder):
                stored = {person_id: written for person_id, written, _ in _markers([folder])}
                wanted = dict.fromkeys(stored.keys() - in_use, "") | {person.id: person.name}
                for person_id, name in wanted.items() - stored.items():
                    write_atomically(folder / (MARKER + person_id), name.encode())
                for person_id in stored.keys() - wanted.keys():
                    (folder / (MARKER + person_id)).unlink()


def _markers(folders: Iterable[Path]) -> list[tuple[str, str, int]]:
    """Each one's id, name, and the time at which it was written or copied."""
    found = []
    for path in (Path(each) for folder in folders for each in _scanned(folder) if each.name.startswith(MARKER)):
        if re.fullmatch(PERSON_ID, person_id := path.name.removeprefix(MARKER)):
            with suppress(OSError), path.open("rb") as file:
                found.append((person_id, file.read(MAX_NAME_BYTES).decode(errors="replace"), path.stat().st_ctime_ns))
    return found


def _scanned(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError):
        return list(os.scandir(folder))
    return []
