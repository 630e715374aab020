"""`eigendoor sync`: fetches a device's spool into the photo folder's inbox, and files what was taught there."""

from collections import Counter
from pathlib import Path

from edge_app.adapters.files import flush_folder, make_folder, remove_partial_files
from edge_app.errors import BadInput, Fault
from edge_app.formats.exchange import DeleteEntries, FetchEntries, ListEntries
from edge_app.formats.file_names import by_occasion
from edge_app.formats.spool_entry import decode_entry
from eigendoor_trainer.console import plural, say, warn
from eigendoor_trainer.device.client import Device, connect, name_of
from eigendoor_trainer.device.history import Door, history_of, known_histories
from eigendoor_trainer.device.records import note_door
from eigendoor_trainer.photos import inbox
from eigendoor_trainer.photos.gallery import INBOX, check_level, check_not_inside
from eigendoor_trainer.photos.locks import INBOX_LOCK, locked
from eigendoor_trainer.priors import default_prior
from eigendoor_trainer.progress import with_progress
from eigendoor_trainer.training.inbox_clustering import group_unsorted
from eigendoor_trainer.training.taught_visits import file_lessons

BATCH = 50  # entries that are fetched, written and confirmed together
MAX_BYTES = 1 << 30  # from one sync: twice the largest spool
MAX_LISTED = 20


def sync(target: str, root: Path) -> None:
    if root.exists():
        if not root.is_dir():
            raise BadInput(f"{root}: not a folder; give your photo folder, or a new one")
        check_level(root)
        check_not_inside(root)
    elif str(root.resolve()) in known_histories():
        warn(f"{root} has gone, so it is begun again, empty. If you moved it, delete this one and give its new place.")
    door = history_of(root).all_doors.get(name_of(target), Door(name_of(target), in_use=False))
    with connect(door) as device:
        make_folder(root)
        with locked(root, INBOX_LOCK):
            note_door(root, device.name)
            taught = Counter(file_lessons(device, root))
            counts = _fetch(device, root)
            device.close()
            gained = group_unsorted(root, default_prior())
    if counts["damaged"]:
        warn(f"{plural(counts['damaged'], 'visit')} on the device could not be read, and are gone.")
    if taught:
        say(f"Filed {plural(taught.total(), 'visit')} taught at {device.name}; the next model will hold them.")
        say(*(f"  {folder}: {plural(count, 'visit')}" for folder, count in sorted(taught.items())))
    fetched = f"{plural(counts['unknown'], 'unknown visit')} and {plural(counts['named'], 'named visit')}"
    say(f"Fetched {fetched} from {device.name}.")
    visits = {folder: len(by_occasion(folder.glob("*"))) for folder in gained}
    for folder in sorted(gained, key=lambda folder: (-visits[folder], folder))[:MAX_LISTED]:
        say(f"  {folder}: {plural(visits[folder], 'visit')}")
    if len(gained) > MAX_LISTED:
        say(f"  and {len(gained) - MAX_LISTED} more")
    if gained:
        say(f"Name them with `eigendoor review --photos {root}`, or move a folder to {root / 'Name'} and train.")


def _fetch(device: Device, root: Path) -> Counter[str]:
    """The device is told to delete an entry only once all its crops, and their folders, are on this disk."""
    ids, on_disk, counts = device.ask(ListEntries()).ids, inbox.stored_crops(root), Counter[str]()
    for folder in root.glob(f"{INBOX}/*/"):
        remove_partial_files(folder)
    starts = range(0, len(ids), BATCH)
    for start in with_progress(iter(starts), len(starts), "Fetching visits"):
        answer, safe, folders = device.ask(FetchEntries(ids=ids[start : start + BATCH])), [], set()
        counts.update(damaged=answer.damaged, bytes=sum(map(len, answer.parts)))
        if counts["bytes"] > MAX_BYTES:
            raise Fault(f"{device.name}: it has sent more than {MAX_BYTES >> 30} GB, which no spool holds")
        for content in answer.parts:
            try:
                entry = decode_entry(content)
            except BadInput as error:
                raise type(error)(f"{device.name}: a visit that it sent is refused: {error}") from error
            for number, crop in enumerate(entry.crops, 1):
                path = inbox.arrival_path(root, entry, number)
                if f"{entry.id}-{number}" not in on_disk:
                    make_folder(path.parent)
                    inbox.write_crop(path, crop, entry)
                    on_disk.add(f"{entry.id}-{number}")
            folders.add(path.parent)  # even if a sync that was killed wrote them, it may not have flushed
            counts["unknown" if path.parent.name == inbox.UNSORTED else "named"] += 1
            safe.append(entry.id)
        for folder in filter(Path.is_dir, folders):
            flush_folder(folder)
        if safe:
            device.ask(DeleteEntries(ids=safe))
    return counts
