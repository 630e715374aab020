"""Which models and doors belong to a photo folder, so that `review` and `forget` need not be told again.

It is kept in the folder, and so moves with it. The user's own places.json has a copy, by the folder's path: that serves
a folder that is read-only or not mounted, and tells `deploy`, which is given no folder, whose model it has.
"""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from edge_app.adapters.files import can_write, lock, make_folder, write_atomically
from edge_app.errors import Fault

PLACES_FILE = ".eigendoor-places.json"
MAX_FOLDERS = 100
LOCK_WAIT_S = 30.0


@dataclass(frozen=True)
class Door:
    target: str
    model_id: str = ""  # as last seen; empty if it had none, or was never asked
    problem: str = ""  # why the last try failed
    in_use: bool = True  # its state folder has been seen to hold something
    origin: str = ""  # see History


@dataclass(frozen=True)
class ModelFile:
    path: str
    model_id: str = ""
    strangers: str = ""  # the folder given to --strangers
    photos: str = ""  # a digest of the list of files that it was trained on
    deployed: int = 0  # the history's revision when it last was
    origin: str = ""
    taught: tuple[str, ...] = ()  # of History.taught, those that had been filed when it was trained


@dataclass
class History:
    """A copy of a photo folder may be a backup or a trial, or half of a move. So what it inherits has the original as
    its `origin`, and is not used for as long as the original is there.
    """

    folder: str
    id: str = ""  # empty if it is from release 0.1.0
    revision: int = 0
    last_forget: int = 0  # the revision
    all_models: dict[str, ModelFile] = field(default_factory=dict)  # by path, the latest trained first
    all_doors: dict[str, Door] = field(default_factory=dict)  # by target
    taught: list[str] = field(default_factory=list)  # the ids of the doors' taught visits that `sync` has filed

    @property
    def models(self) -> list[ModelFile]:
        return [model for model in self.all_models.values() if not _is_photo_folder(model.origin)]

    @property
    def doors(self) -> list[Door]:
        return [door for door in self.all_doors.values() if not _is_photo_folder(door.origin)]

    @property
    def main_model(self) -> ModelFile | None:
        """The last to be deployed, so that a trial does not take its place."""
        return max(self.models, key=lambda model: model.deployed, default=None)


def history_of(photos: Path) -> History:
    root, index = str(photos.resolve()), known_histories()
    own = _read_own(root)
    if own is None:
        gone = (old for old in index.values() if not old.id and not os.path.isdir(old.folder))
        same_name = next((old for old in gone if Path(old.folder).name == Path(root).name), History(root))
        return _moved(replace(index.get(root, same_name), id=secrets.token_hex(8), taught=[]), root, False)
    original = _read_own(own.folder) if own.folder != root else None
    is_copy = original is not None and original.id == own.id and not os.path.samefile(own.folder, root)
    twins = [each for each in index.values() if each.id == own.id and each.folder in (root, own.folder)]
    history = max([own, *twins], key=lambda each: each.revision)
    history = replace(history, taught=own.taught)  # a folder that is restored from a backup lacks the later ones
    return _moved(history, root, is_copy and history.folder != root)


@contextmanager
def changing_history(photos: Path) -> Iterator[History]:
    """A home folder that cannot be written fails no command, as long as the photo folder can be."""
    with ExitStack() as stack:
        with suppress(OSError, Fault):
            make_folder(_index_path().parent)
            stack.enter_context(lock(_index_path().with_suffix(".lock"), LOCK_WAIT_S, ""))
        index, is_there = known_histories(), photos.is_dir()
        history = history_of(photos) if is_there else index.get(str(photos), History(str(photos)))
        history.revision += 1
        yield history
        others = [each for each in index.values() if each.folder != history.folder and not _left(each, history)]
        with suppress(OSError):
            _write(_index_path(), {each.folder: _fields(each) for each in [history, *others][:MAX_FOLDERS]})
        if is_there and can_write(photos):
            _write(photos / PLACES_FILE, {history.folder: _fields(history)})


def known_histories() -> dict[str, History]:
    """By the path that each folder had when it was last used, the latest first."""
    return _read(_index_path())


def _left(old: History, new: History) -> bool:
    """Whether `old` is the same folder, at a place from which it has moved."""
    is_same = old.id == new.id if old.id else old.all_doors.keys() <= new.all_doors.keys()
    return is_same and not os.path.isdir(old.folder)


def _moved(history: History, root: str, is_copy: bool) -> History:
    """A model or state folder that has come along is looked for where it lay, as seen from the photo folder."""
    old = history.folder
    if old == root:
        return history

    def placed(name: str, origin: str) -> tuple[str, str]:
        with suppress(ValueError):  # on another drive
            new = os.path.normpath(os.path.join(root, os.path.relpath(name, old))) if os.path.isabs(name) else name
            if new != name and os.path.exists(new) and (is_copy or not os.path.exists(name)):
                return new, origin
        return name, origin or (old if is_copy else "")

    models = [(placed(model.path, model.origin), model) for model in history.all_models.values()]
    doors = [(placed(door.target, door.origin), door) for door in history.all_doors.values()]
    return replace(
        history,
        folder=root,
        id=secrets.token_hex(8) if is_copy else history.id,
        all_models={path: replace(model, path=path, origin=origin) for (path, origin), model in models},
        all_doors={target: replace(door, target=target, origin=origin) for (target, origin), door in doors},
    )


def _is_photo_folder(folder: str) -> bool:
    return bool(folder) and os.path.exists(os.path.join(folder, PLACES_FILE))


def _index_path() -> Path:
    return user_state_path("eigendoor", appauthor=False) / "places.json"


def _read_own(folder: str) -> History | None:
    return next(iter(_read(Path(folder, PLACES_FILE)).values()), None)


def _read(path: Path) -> dict[str, History]:
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return {folder: _history(folder, stored) for folder, stored in json.loads(path.read_bytes()).items()}
    return {}


def _write(path: Path, stored: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(stored, indent=1).encode())


def _history(folder: str, stored: dict[str, Any]) -> History:
    """Release 0.1.0 wrote only `models` and `targets`, as lists of names, and `strangers`."""
    history = History(folder, _field(stored, "id", ""), _field(stored, "revision", 0), _field(stored, "last_forget", 0))
    history.taught = _field(stored, "taught", [])
    for path, more in _by_name(stored["models"]).items():
        strangers = _field(more, "strangers", _field(stored, "strangers", ""))
        history.all_models[path] = ModelFile(
            path,
            _field(more, "id", ""),
            strangers,
            _field(more, "photos", ""),
            _field(more, "deployed", 0),
            _field(more, "origin", ""),
            tuple(_field(more, "taught", [])),
        )
    for name, more in _by_name(stored["targets"]).items():
        target = os.path.normpath(name) if os.path.isabs(name) else name  # 0.1.0 kept a path's ".."
        history.all_doors[target] = Door(
            target,
            _field(more, "model", ""),
            _field(more, "problem", ""),
            _field(more, "in_use", True),
            _field(more, "origin", ""),
        )
    return history


def _field(stored: dict[str, Any], key: str, default: Any) -> Any:
    """Raises TypeError unless it is of the default's type. A list is of texts."""
    value = stored.get(key, default)
    if type(value) is not type(default) or (type(value) is list and any(type(each) is not str for each in value)):
        raise TypeError(key)
    return value


def _by_name(stored: list[str] | dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return stored if isinstance(stored, dict) else {os.fspath(name): {} for name in stored}


def _fields(history: History) -> dict[str, Any]:
    return {
        "id": history.id,
        "revision": history.revision,
        "last_forget": history.last_forget,
        "strangers": "",
        "taught": history.taught,
        "models": {
            path: {
                "id": m.model_id,
                "strangers": m.strangers,
                "photos": m.photos,
                "deployed": m.deployed,
                "origin": m.origin,
                "taught": m.taught,
            }
            for path, m in history.all_models.items()
        },
        "targets": {
            target: {"model": door.model_id, "problem": door.problem, "in_use": door.in_use, "origin": door.origin}
            for target, door in history.all_doors.items()
        },
    }
