"""Notes in a photo folder's history what the commands have done, and finds the files that it names."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge_app.errors import BadInput
from edge_app.formats.model import Model, decode
from eigendoor_trainer.device.client import is_empty_folder, name_of
from eigendoor_trainer.device.history import Door, History, ModelFile, changing_history, history_of, known_histories


def photo_folder(given: Path | None) -> Path:
    """Without --photos it is ./photos, or else the folder used last."""
    root = given or (Path("photos") if Path("photos").is_dir() else next(map(Path, known_histories()), None))
    if root is None:
        raise BadInput("no photo folder is known; name it with --photos")
    if not root.is_dir():
        raise BadInput(f"{root}: no such folder; name the photo folder with --photos")
    return root


def note_training(
    photos: Path, path: Path, model: Model, strangers: Path | None, photos_digest: str, taught: tuple[str, ...] = ()
) -> None:
    """A file is the model of whichever folder trained it last."""
    name = str(path.resolve())
    for other in known_histories().values():
        if other.folder != str(photos.resolve()) and name in (each.path for each in other.models):
            with changing_history(Path(other.folder)) as history:
                history.all_models.pop(name, None)
    with changing_history(photos) as history:
        deployed = history.all_models.pop(name, ModelFile(name)).deployed
        record = ModelFile(
            name, model.id, str(strangers.resolve()) if strangers else "", photos_digest, deployed, taught=taught
        )
        history.all_models = {name: record} | history.all_models


def lessons_in(model: Model) -> list[str]:
    """The taught visits that were in the photo folder when it was trained."""
    records = (each for history in known_histories().values() for each in history.all_models.values())
    return sorted({key for each in records if each.model_id == model.id for key in each.taught})


def note_door(photos: Path, target: str, model_id: str | None = None, problem: str | None = None) -> None:
    """Adds the door if it is new. What is left out stays as it was."""
    with changing_history(photos) as history:
        door = history.all_doors.get(target, Door(target, in_use=False))
        history.all_doors[target] = Door(
            target,
            door.model_id if model_id is None else model_id,
            door.problem if problem is None else problem,
            door.in_use or not is_empty_folder(target),
        )


def note_deployment(path: Path, model: Model, target: str, photos: Path | None = None) -> None:
    """The file may have been moved or copied since it was trained."""
    name = str(path.resolve())
    if photos := photos or _folder_of(name, model):
        with changing_history(photos) as history:
            trained = history.all_models.get(name) or next((m for m in history.models if m.model_id == model.id), None)
            if trained and not os.path.exists(trained.path):
                trained = replace(history.all_models.pop(trained.path), path=name)
            history.all_models.setdefault(name, ModelFile(name, model.id))
            if trained:
                history.all_models[trained.path] = replace(trained, deployed=history.revision)
        note_door(photos, target, model.id, "")
    note_door_model(target, model.id)


def note_door_model(target: str, model_id: str) -> None:
    """For every folder that is used with the door."""
    for other in reversed(known_histories().values()):
        if any(door.target == target and door.model_id != model_id for door in other.doors):
            note_door(Path(other.folder), target, model_id, "")


def note_forget(photos: Path, moves: Mapping[str, Path], rewritten: Mapping[Path, Model]) -> None:
    """`moves` leads from where a model file was to where it has been found."""
    with changing_history(photos) as history:
        history.last_forget, records = history.revision, history.all_models.values()
        moved = (replace(each, path=str(moves.get(each.path, each.path))) for each in records)
        history.all_models = {each.path: each for each in moved}
        for path, model in rewritten.items():
            if record := history.all_models.get(str(path)):
                history.all_models[record.path] = replace(record, model_id=model.id)


def retire(photos: Path, name: str) -> str:
    """Stop using a door or a model file with the folder. Returns its full name."""
    with changing_history(photos) as history:
        for each in (name, os.path.abspath(name), str(Path(name).resolve()), name_of(name)):
            if history.all_doors.pop(each, None) or history.all_models.pop(each, None):
                return each
        known = ", ".join([*history.all_doors, *history.all_models]) or "none"
        raise BadInput(f"{name}: not a door or model of {photos}; it has {known}")


def models_nearby(history: History) -> dict[Path, Model]:
    """Every model file beside the photo folder, in it, beside its models, or in the working folder."""
    root = Path(history.folder)
    folders = {root, root.parent, Path.cwd(), *(Path(model.path).parent for model in history.models)}
    paths = {path.resolve() for folder in folders for path in folder.glob("*.eigen") if path.name[0] != "."}
    return {path: model for path in sorted(paths) if (model := readable_model(path))}


def moved_to(record: ModelFile, models: Iterable[tuple[Path, Model]]) -> Path | None:
    """Which of these files is the model that is no longer where it was. Release 0.1.0 noted no id, only the name."""
    for path, model in models:
        if model.id == record.model_id or (not record.model_id and path.name == Path(record.path).name):
            return path
    return None


def readable_model(path: Path) -> Model | None:
    with suppress(OSError, BadInput):
        if path.is_file():
            with path.open("rb") as file:
                return decode(file)
    return None


def model_before(photos: Path, output: Path) -> Model | None:
    """The model that a training follows."""
    main = history_of(photos).main_model
    return (readable_model(Path(main.path)) if main else None) or readable_model(output)


def _folder_of(name: str, model: Model) -> Path | None:
    """By the file's path, or else by the model's id, or else by a person whom it shares with a folder's model."""
    records = [(Path(history.folder), each) for history in known_histories().values() for each in history.models]
    ids = {person.id for person in model.people}
    found = [folder for folder, each in records if each.path == name]
    found = found or [folder for folder, each in records if each.model_id == model.id]
    others = ((folder, readable_model(Path(each.path))) for folder, each in records if ids)
    sharing = (folder for folder, other in others if other and ids & {person.id for person in other.people})
    return found[0] if found else next(sharing, None)
