"""The photo folder: one sub-folder a person."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edge_app.core.matching.matcher import Person
from edge_app.errors import BadInput
from edge_app.formats.digest import digest
from edge_app.formats.file_names import RAW_PHOTOS, is_crop, with_stills
from edge_app.formats.model import MAX_PEOPLE
from edge_app.formats.names import appearance, is_bin, is_clutter, is_of_an_export, name_key, person_named, why_nobody
from eigendoor_trainer.photos.locks import WORK_FOLDER
from eigendoor_trainer.photos.markers import MARKER, with_ids

STRANGERS, INBOX, NOT_FACES = "_strangers", "_inbox", "_not_faces"
MAX_PHOTOS = 10_000  # in one folder. A door's crops are not counted, since one spool may hold more
MAX_TRAINED_CROPS = 1000  # of one person, the latest
MAX_DEPTH = 32

LIVE_VIDEOS = (".mov", ".mp4", ".mp")
COMPANIONS = LIVE_VIDEOS + RAW_PHOTOS  # beside a photo of the same name, these are another form of it


@dataclass(frozen=True)
class Gallery:
    """Its paths are of pictures, so a video stands as its stills."""

    root: Path
    people: dict[Person, list[Path]]
    strangers: list[Path]
    unused: dict[Path, str] = field(default_factory=dict)  # what is in no person's folder, each with the reason
    folders: dict[Person, list[Path]] = field(default_factory=dict)
    digest: str = ""  # see listing_digest()


def read_gallery(root: Path, more_strangers: Path | None = None, inherited: Mapping[str, str] | None = None) -> Gallery:
    """False detections in `_not_faces` count as strangers, so that they are never named."""
    check_level(root)
    folders = {
        person: own
        for person, own in people_folders(root, inherited).items()
        if not (more_strangers and more_strangers.exists() and any(map(more_strangers.samefile, own)))
    }
    listing = {folder: files_in(folder) for folder in trained_folders(root)}
    people = {person: pictures_of([path for each in own for path in listing[each]]) for person, own in folders.items()}
    strangers = files_in(more_strangers) if more_strangers else []
    strangers += [path for folder in stranger_folders(root) for path in listing[folder]]
    reasons = {path: why_nobody(path.name) if path.is_dir() else "not in a person's folder" for path in entries(root)}
    unused = {path: reason for path, reason in reasons.items() if reason}
    if not any(people.values()):
        found = "its photos are not in sub-folders named for people" if unused and not people else "no photos"
        raise BadInput(
            f"{root}: {found}; make one sub-folder a person, such as {root / 'Anna'}, with their photos in it"
        )
    if len(people) > MAX_PEOPLE:
        raise BadInput(f"{root}: {len(people)} people, and a model holds {MAX_PEOPLE}; is this the right folder?")
    spellings: dict[str, str] = {}
    for person in people:
        if (other := spellings.setdefault(name_key(person.name), person.name)) != person.name:
            raise BadInput(f"{root}: {other} and {person.name} differ only in case; merge the folders, or rename one")
    return Gallery(root, people, with_stills(strangers), unused, folders, listing_digest(listing))


def people_folders(root: Path, inherited: Mapping[str, str] | None = None) -> dict[Person, list[Path]]:
    """Folders whose names look the same are one person's. `inherited` has ids by name, for folders with no marker."""
    people: dict[Person, list[Path]] = {}
    by_appearance: dict[str, Person] = {}
    for entry, is_folder in entries(root).items():
        if is_folder and not _is_ours(entry) and not why_nobody(entry.name):
            try:
                person = by_appearance.setdefault(appearance(entry.name), person_named(entry.name))
            except BadInput as error:
                raise BadInput(f"{entry}: this folder's name is not readable text; rename it") from error
            people.setdefault(person, []).append(entry)
    return {lasting: people[person] for person, lasting in with_ids(people, inherited or {}).items()}


def stranger_folders(root: Path) -> list[Path]:
    return [entry for entry in entries(root) if _is_ours(entry) and name_key(entry.name) != INBOX and entry.is_dir()]


def trained_folders(root: Path) -> list[Path]:
    return [*(folder for own in people_folders(root).values() for folder in own), *stranger_folders(root)]


def listing_digest(listing: Mapping[Path, Sequence[Path]]) -> str:
    """Of the names in the trained folders, to tell whether a model has seen them as they are."""
    names = sorted((folder.name, [path.name for path in files]) for folder, files in listing.items() if files)
    return digest(json.dumps(names).encode())


def pictures_in(folders: Sequence[Path]) -> list[Path]:
    return pictures_of([path for folder in folders for path in files_in(folder)])


def pictures_of(files: Sequence[Path]) -> list[Path]:
    """What training reads of one person's files."""
    older = set(sorted(filter(is_crop, files), key=lambda path: path.name)[:-MAX_TRAINED_CROPS])
    return with_stills(path for path in files if path not in older)


def files_in(folder: Path) -> list[Path]:
    files, photos = [], 0
    for path in _walk(folder, {folder.resolve()}, 0):
        files.append(path)
        photos += not is_crop(path)
        if photos > MAX_PHOTOS:
            raise BadInput(f"{folder}: more than {MAX_PHOTOS} files; keep a choice of photos")
    return files


def entries(folder: Path) -> dict[Path, bool]:
    """Its files and folders, without clutter, each with whether it is a folder."""
    try:
        with os.scandir(folder) as found:
            kinds = {each.name: os.path.isdir(each) if each.is_symlink() else each.is_dir() for each in found}
    except OSError as error:
        raise BadInput(f"{folder}: {error.strerror}; give a folder of photos that you can read") from error
    names = sorted(name for name in kinds if not is_clutter(name))
    parts = [os.path.splitext(name.lower()) for name in names]
    stems = {stem for stem, suffix in parts if suffix and suffix not in COMPANIONS}
    return {
        folder / name: kinds[name]
        for name, (stem, suffix) in zip(names, parts, strict=True)
        if not (suffix in COMPANIONS and (stem in stems or stem + suffix in stems))  # PXL_1.MP, beside PXL_1.MP.jpg
    }


def _walk(folder: Path, seen: set[Path], depth: int) -> Iterator[Path]:
    """Links are followed, except back to a folder that is seen already or that holds this one."""
    if depth > MAX_DEPTH:
        raise BadInput(f"{folder}: folders nest more than {MAX_DEPTH} deep; move the photos up")
    for entry, is_folder in entries(folder).items():
        if not is_folder:
            yield entry
        elif (real := entry.resolve()) not in seen and real not in folder.resolve().parents and not is_bin(entry.name):
            seen.add(real)
            yield from _walk(entry, seen, depth + 1)


def _is_ours(folder: Path) -> bool:
    return name_key(folder.name) in (STRANGERS, INBOX, NOT_FACES)


def check_level(root: Path) -> None:
    """Refuse what can be told from the folders' names alone. Training looks at the faces as well."""
    if export := next((entry for entry in entries(root) if is_of_an_export(entry.name) and entry.is_dir()), None):
        raise BadInput(
            f"{root}: {export.name} shows that this is a photo export, whose folders are years, albums and a bin; "
            "copy each person's album into a new folder, under their name"
        )
    for folder in (folder for own in people_folders(root).values() for folder in own):
        if any(is_folder and _is_ours(entry) for entry, is_folder in entries(folder).items()):
            raise one_level_too_high(root, folder)


def check_not_inside(root: Path) -> None:
    """An inbox in a person's folder would hide its visits, and get the true photo folder refused."""
    above, is_part = root.resolve().parent, _is_ours(root.resolve()) or any(root.glob(f"{MARKER}*"))
    if is_part and (above / WORK_FOLDER).is_dir() and not (root / WORK_FOLDER).is_dir():
        raise BadInput(f"{root}: this is inside the photo folder {above}; give that one")


def one_level_too_high(root: Path, folder: Path) -> BadInput:
    return BadInput(
        f"{folder}: this holds several people's folders, and not one person's photos; give it as the photo folder "
        f"in place of {root}, or move those folders up"
    )
