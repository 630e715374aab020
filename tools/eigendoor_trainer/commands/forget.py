"""`eigendoor forget`: removes a person from the photos, the inbox, the models and the devices."""

import dataclasses
import difflib
import re
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from edge_app.adapters.files import write_atomically
from edge_app.adapters.model_loader import make_matcher, open_model
from edge_app.console import printable
from edge_app.core.matching.matcher import Person
from edge_app.errors import BadInput, Fault
from edge_app.formats.model import Model, encode
from edge_app.formats.spool_entry import AUTO_ENROLLED_ID, auto_enrolled_person
from eigendoor_trainer.console import plural
from eigendoor_trainer.device.client import Device, send_model
from eigendoor_trainer.device.history import history_of, latest_photos
from eigendoor_trainer.photos import inbox
from eigendoor_trainer.photos.cache import clear_cache
from eigendoor_trainer.photos.gallery import files_in, people_folders, person_named, read_gallery
from eigendoor_trainer.priors import default_prior
from eigendoor_trainer.progress import with_progress
from eigendoor_trainer.recipes import trainer_like
from eigendoor_trainer.training.enrolment import model_of_folders
from eigendoor_trainer.training.inbox_clustering import central_looks


def forget(name: str, root: Path | None, model_paths: Sequence[Path], targets: Sequence[str] | None, yes: bool) -> None:
    """The photos go last, so that a run that is cut short can be repeated and still recognise the face."""
    root = root or (Path("photos") if Path("photos").is_dir() else latest_photos())
    if root is None:
        raise BadInput("no photo folder is known; name it with --photos")
    history, folders = history_of(root), people_folders(root)
    models = {path: open_model(path)[0] for path in model_paths or map(Path, history.models)}
    person = _find_person(name, {*folders, *(person for model in models.values() for person in model.people)})
    models = {path: model for path, model in models.items() if person in model.people}
    reference_model = _reference_model(person, root, list(models.values()))
    crops = _crops_of(person, root, reference_model)
    lines = [_folder_line(folder) for folder in folders.get(person, ())]
    lines += [f"{plural(len(files), 'crop')} in {folder}" for folder, files in crops.items()]
    lines += [f"their class vectors in {path}" for path in models]
    with ExitStack() as stack:
        devices = [
            stack.enter_context(_connect(target)) for target in (history.targets if targets is None else targets)
        ]
        parts = [encode(reference_model)] if reference_model else []
        for device in devices:
            found = device.ask("forget", parts, person_id=person.id, really=False)
            if found.get("models", int) or found.get("visits", int):
                where = f"{plural(found.get('models', int), 'model')} and {plural(found.get('visits', int), 'visit')}"
                lines.append(f"them from {where} on {device.name}, and so from Home Assistant")
        if not lines:
            close = difflib.get_close_matches(person.name, [each.name for each in folders], n=1)
            raise BadInput(
                f"{person.name}: nobody of that name in {root}; {f'did you mean {close[0]}?' if close else 'check it'}"
            )
        print(
            *map(printable, [f"Forgetting {person.name} deletes, for good:", *(f"  {line}" for line in lines)]),
            sep="\n",
        )
        if not devices:
            print("No device is changed. Name one with --target.")
        _confirm(yes)
        new_models = {path: _without(model, person, root, history.strangers) for path, model in models.items()}
        for device in devices:
            answer = device.ask("forget", parts, person_id=person.id, really=True)
            if answer.get("emptied", bool):
                sent = [send_model(model, device) for model in list(new_models.values())[:1]]
                print(printable(sent[0] if sent else f"{device.name} has no model now; train and deploy one."))
            if not answer.get("running", str):
                print(printable(f"Home Assistant will be told when the daemon on {device.name} next runs."))
    with inbox.locked(root):
        for folder, files in crops.items():
            for path in files:
                path.unlink(missing_ok=True)
            with suppress(OSError):
                folder.rmdir()
        for path, model in new_models.items():
            write_atomically(path, encode(model))
        clear_cache()
        for folder in folders.get(person, ()):
            folder.unlink() if folder.is_symlink() else shutil.rmtree(folder)
    print(printable(f"{person.name} is forgotten. Group photos in other people's folders are left as they are."))


def _find_person(name: str, people: set[Person]) -> Person:
    """Capitals need not match. A name known nowhere here may still be on a device."""
    typed = person_named(name)
    alike = [person for person in people if person.name.casefold() == typed.name.casefold()]
    if typed not in people and len(alike) == 1:
        return alike[0]
    auto_enrolled_id = typed.name.lower().replace(" ", "-")
    return (
        auto_enrolled_person(auto_enrolled_id)
        if typed not in people and re.fullmatch(AUTO_ENROLLED_ID, auto_enrolled_id)
        else typed
    )


def _without(model: Model, person: Person, root: Path, strangers: str) -> Model:
    """A face space that is made from everybody's photos has to be retrained."""
    if model.recipe.independent_of_people:
        return model.without(person)
    if len(model.people) == 1:
        return default_prior()
    gallery = read_gallery(root, Path(strangers) if strangers else None)
    rest = {other: files for other, files in gallery.people.items() if other != person}
    return trainer_like(model)(dataclasses.replace(gallery, people=rest), with_progress).model


def _reference_model(person: Person, root: Path, models: Sequence[Model]) -> Model | None:
    """A model of the whole household, by which to find the person's face among unknown visits."""
    models = [model for model in models if model.recipe.independent_of_people]
    model = models[0] if models else model_of_folders(root, default_prior())
    return model if person in model.people else None


def _crops_of(person: Person, root: Path, reference_model: Model | None) -> dict[Path, list[Path]]:
    """Visits announced as the person, and unknown ones that match them at the relaxed strictness."""
    folders = inbox.folders(root)
    found = list(folders.get(inbox.SEEN + person.id, ()))
    unknown = [path for name, files in folders.items() if not name.startswith(inbox.SEEN) for path in files]
    announced = {path.parent for path in unknown if f"_as-{person.id}_" in path.name}
    found += [path for path in unknown if path.parent in announced]
    if reference_model:
        looks, matcher = central_looks(reference_model, unknown), make_matcher(reference_model, "relaxed")
        for files in inbox.by_visit(unknown).values():
            if matcher.match_looks([looks[path] for path in files if path in looks]).person == person:
                found += files
    found = sorted(set(found))
    return {folder: [path for path in found if path.parent == folder] for folder in sorted({p.parent for p in found})}


def _folder_line(folder: Path) -> str:
    if folder.is_symlink():
        return f"the link {folder}, but not the photos that it leads to"
    return f"{folder}, with {plural(len(files_in(folder)), 'file')}"


def _connect(target: str) -> Device:
    try:
        return Device(target)
    except (BadInput, Fault) as error:
        raise type(error)(f"{error}. Nothing was deleted; --laptop-only leaves devices out") from error


def _confirm(yes: bool) -> None:
    if not yes:
        print("Delete them? [y/N]: ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            print(file=sys.stderr)
            raise BadInput("nothing was deleted; answer y, or add --yes")
