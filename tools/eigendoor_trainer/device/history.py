"""Which models and devices belong to each photo folder, so that `review` and `forget` need not be told again."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_state_path

from edge_app.adapters.files import make_folder, write_atomically

MAX_FOLDERS = MAX_EACH = 20


@dataclass
class History:
    """Each list has the latest first."""

    models: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    strangers: str = ""  # the folder last given to --strangers


def history_of(photos: Path) -> History:
    """Without the files and local folders that are gone."""
    found = _read().get(str(photos.resolve()), History())
    targets = [target for target in found.targets if not os.path.isabs(target) or os.path.isdir(target)]
    return History([model for model in found.models if os.path.isfile(model)], targets, found.strangers)


def latest_photos() -> Path | None:
    return next((Path(folder) for folder in _read() if os.path.isdir(folder)), None)


def note_training(photos: Path, model: Path, strangers: Path | None) -> None:
    known, name = _read(), str(model.resolve())
    for other in known.values():
        other.models = [old for old in other.models if old != name]
    own = known.pop(str(photos.resolve()), History())
    own.models, own.strangers = _move_to_front(name, own.models), str(strangers.resolve()) if strangers else ""
    _write({str(photos.resolve()): own} | known)


def note_sync(photos: Path, target: str) -> None:
    known = _read()
    own = known.pop(str(photos.resolve()), History())
    own.targets = _move_to_front(target, own.targets)
    _write({str(photos.resolve()): own} | known)


def note_deployment(model: Path, target: str) -> None:
    for folder, own in _read().items():
        if str(model.resolve()) in own.models:
            note_sync(Path(folder), target)


def _move_to_front(item: str, items: list[str]) -> list[str]:
    return list(dict.fromkeys([item, *items]))[:MAX_EACH]


def _path() -> Path:
    return user_state_path("eigendoor", appauthor=False) / "places.json"


def _read() -> dict[str, History]:
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
        return {
            folder: History(own["models"], own["targets"], own["strangers"])
            for folder, own in json.loads(_path().read_bytes()).items()
        }
    return {}


def _write(known: dict[str, History]) -> None:
    """Only a convenience, so a home folder that cannot be written fails no command."""
    kept = {
        folder: {"models": own.models, "targets": own.targets, "strangers": own.strangers}
        for folder, own in known.items()
        if os.path.isdir(folder)
    }
    with suppress(OSError):
        make_folder(_path().parent)
        write_atomically(_path(), json.dumps(dict(list(kept.items())[:MAX_FOLDERS]), indent=1).encode())
