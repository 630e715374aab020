"""Moves newly fetched visits into the folders of the visitors who made them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from edge_app.core.arrays import FloatArray
from edge_app.core.look import Look
from edge_app.core.matching.clustering import cluster
from edge_app.core.matching.matcher import aggregate_embeddings
from edge_app.formats.file_names import by_occasion
from edge_app.formats.model import Model
from eigendoor_trainer.photos import inbox
from eigendoor_trainer.photos.cache import extract_faces_cached
from eigendoor_trainer.photos.gallery import INBOX
from eigendoor_trainer.progress import with_progress

# On real visits, two crops match a person's other visits as well as all six do, and one does less well.
BEST_CROPS = 2


def group_unsorted(root: Path, prior: Model) -> set[Path]:
    """Returns the folders that gained a visit. The caller holds the inbox's lock."""
    folders = inbox.folders(root)
    new = by_occasion(folders.get(inbox.UNSORTED, ()))
    if not new:
        return set()
    old = {root / INBOX / name: by_occasion(files) for name, files in folders.items() if inbox.is_visitor_folder(name)}
    # Part of a visit may be in a folder already, if an earlier sync was cut short.
    folder_of = {key: folder for folder, visits in old.items() for key in visits if key in new}
    looks = best_looks(prior, [files for visits in (new, *old.values()) for files in visits.values()])
    vectors: list[FloatArray] = []

    def add_rows(visits: Mapping[str, list[Path]]) -> dict[int, str]:
        """Append each visit's mean embedding to `vectors`. Returns the visit of each new row."""
        placed = {}
        for key, files in visits.items():
            if own := [looks[path] for path in files if path in looks]:
                placed[len(vectors)] = key
                vectors.append(aggregate_embeddings(own))
        return placed

    fixed_groups = {folder: list(own) for folder, visits in old.items() if (own := add_rows(visits))}
    key_of = add_rows({key: files for key, files in new.items() if key not in folder_of})
    groups = cluster(np.array(vectors), list(fixed_groups.values()), prior.calibration.pairs)
    keys = [[key_of[row] for row in group if row in key_of] for group in groups]
    keys += [[key] for key in sorted(new.keys() - folder_of.keys() - set(key_of.values()))]  # no clear face: alone
    for folder, gained in zip(
        [*fixed_groups, *inbox.new_visitor_folders(root, len(keys) - len(fixed_groups))], keys, strict=True
    ):
        folder_of |= dict.fromkeys(gained, folder)
    inbox.move([(path, folder_of[key] / path.name) for key, files in new.items() for path in files], [])
    return set(folder_of.values())


def best_looks(model: Model, visits: Iterable[Sequence[Path]], progress: bool = True) -> dict[Path, Look]:
    """Of each visit's first crops, which a door has put best first. Where one of those fails, of all its crops."""
    ordered = [sorted(files, key=lambda path: (len(path.name), path.name)) for files in visits]
    looks = central_looks(model, (path for files in ordered for path in files[:BEST_CROPS]), progress)
    failed = (files for files in ordered if not all(path in looks for path in files[:BEST_CROPS]))
    return looks | central_looks(model, [path for files in failed for path in files[BEST_CROPS:]], progress)


def central_looks(model: Model, paths: Iterable[Path], progress: bool = True) -> dict[Path, Look]:
    """The clear face nearest the middle of each crop that has one. Users add photos too, so others may be in it."""
    listed = list(paths)
    photos = extract_faces_cached(model, listed)
    photos = with_progress(photos, len(listed)) if progress else photos
    return {photo.path: look for photo in photos if (look := photo.central_look)}
