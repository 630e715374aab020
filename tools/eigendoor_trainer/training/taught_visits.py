"""Files a door's taught visits in the photo folder, and says which of them a model has been trained with.

The door keeps each one until such a model is deployed. The folder's history lists those that have been filed, so one
that the user then moves or deletes is not fetched again.
"""

from collections.abc import Iterable
from pathlib import Path

from edge_app.adapters.files import flush_folder, make_folder, remove_partial_files
from edge_app.enrolment.lessons import person_meant
from edge_app.errors import BadInput
from edge_app.formats.exchange import FetchLessons, ListLessons
from edge_app.formats.file_names import crop_name, occasion_of
from edge_app.formats.lesson import STRANGER, Lesson, decode_lesson
from edge_app.formats.names import checked_name
from edge_app.formats.spool_entry import visit_id_of
from eigendoor_trainer.device.client import Device
from eigendoor_trainer.device.history import changing_history, history_of
from eigendoor_trainer.photos import inbox
from eigendoor_trainer.photos.gallery import NOT_FACES, STRANGERS, Gallery, files_in, people_folders, trained_folders
from eigendoor_trainer.photos.markers import ids_of, mark

BATCH = 50
MAX_REMEMBERED = 2000  # several doors' worth


def file_lessons(device: Device, root: Path) -> list[Path]:
    """The folder that each new one has gone to. The caller holds the inbox's lock."""
    if device.greeting.protocol < ListLessons.since:
        return []
    filed, folders = set(history_of(root).taught), []
    ids = [key for key in device.ask(ListLessons()).ids[:MAX_REMEMBERED] if key not in filed]
    for start in range(0, len(ids), BATCH):
        try:
            lessons = list(map(decode_lesson, device.ask(FetchLessons(ids=ids[start : start + BATCH])).parts))
        except BadInput as error:
            raise type(error)(f"{device.name}: a taught visit that it sent is refused: {error}") from error
        _take_from_inbox(root, {lesson.visit_id for lesson in lessons})
        on_disk = inbox.stored_crops(root)
        folders += [_file(lesson, root, on_disk) for lesson in lessons]
        with changing_history(root) as history:
            history.taught = [*history.taught, *(lesson.id for lesson in lessons)][-MAX_REMEMBERED:]
    return folders


def lessons_held(gallery: Gallery) -> tuple[str, ...]:
    """All that have been filed, except any that a sync has brought since the gallery was read."""
    if not (taught := history_of(gallery.root).taught):
        return ()
    trained = _occasions(path for own in (*gallery.people.values(), gallery.strangers) for path in own)
    unseen = _occasions(path for folder in trained_folders(gallery.root) for path in files_in(folder)) - trained
    return tuple(key for key in taught if key not in unseen)


def _occasions(paths: Iterable[Path]) -> set[str]:
    return set(map(occasion_of, paths))


def _take_from_inbox(root: Path, visit_ids: set[str]) -> None:
    """An earlier sync may have brought a visit before it was named."""
    for path in [path for own in inbox.folders(root).values() for path in own]:
        if visit_id_of(occasion_of(path)) in visit_ids:
            path.unlink()
            inbox.remove_if_empty(path.parent)


def _file(lesson: Lesson, root: Path, on_disk: set[str]) -> Path:
    folder = _folder_for(lesson, root)
    make_folder(folder)
    remove_partial_files(folder)
    for number, crop in enumerate(lesson.entry.crops, 1):
        if f"{lesson.id}-{number}" not in on_disk:
            inbox.write_crop(folder / crop_name(lesson.entry, number), crop, lesson.entry)
    flush_folder(folder)
    return folder


def _folder_for(lesson: Lesson, root: Path) -> Path:
    """A new folder gets the id that the door already uses. A name that no folder may have leaves her in the inbox."""
    if not lesson.person:
        return root / (STRANGERS if lesson.role == STRANGER else NOT_FACES)
    people = people_folders(root)
    person = ids_of(people).get(lesson.person.id) or person_meant(lesson.person, people)
    if any(map(files_in, people.get(person, ()))):
        return people[person][0]
    try:
        folder = people[person][0] if person in people else root / checked_name(person.name)
    except BadInput:
        return inbox.arrival_path(root, lesson.entry, 1).parent
    make_folder(folder)
    mark({lesson.person: [folder]})
    return folder
