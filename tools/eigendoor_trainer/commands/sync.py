"""`eigendoor sync`: fetches a device's spool into the photo folder's inbox."""

import sys
from collections import Counter
from pathlib import Path

from edge_app.adapters.files import flush_folder, make_folder, remove_partial_files, write_atomically
from edge_app.console import printable
from edge_app.errors import BadInput, Fault
from edge_app.formats.spool_entry import ENTRY_ID, decode_entry
from eigendoor_trainer.console import plural
from eigendoor_trainer.device.client import Device
from eigendoor_trainer.device.history import note_sync
from eigendoor_trainer.photos import inbox
from eigendoor_trainer.photos.gallery import INBOX
from eigendoor_trainer.priors import default_prior
from eigendoor_trainer.training.inbox_clustering import group_unsorted

BATCH = 50  # entries that are fetched, written and confirmed together
MAX_BYTES = 1 << 30  # from one sync: twice the largest spool
MAX_LISTED = 20


def sync(target: str, root: Path) -> None:
    if root.exists() and not root.is_dir():
        raise BadInput(f"{root}: not a folder; give your photo folder, or a new one")
    with Device(target) as device, inbox.locked(root):
        note_sync(root, device.name)
        counts = _fetch(device, root)
        device.close()
        gained = group_unsorted(root, default_prior())
    if counts["damaged"]:
        print(f"{plural(counts['damaged'], 'visit')} on the device could not be read, and are gone.", file=sys.stderr)
    fetched = f"{plural(counts['unknown'], 'unknown visit')} and {plural(counts['named'], 'named visit')}"
    print(printable(f"Fetched {fetched} from {device.name}."))
    visits = {name: len(inbox.by_visit(files)) for name, files in inbox.folders(root).items()}
    for folder in sorted(gained, key=lambda folder: (-visits[folder.name], folder))[:MAX_LISTED]:
        print(printable(f"  {folder}: {plural(visits[folder.name], 'visit')}"))
    if len(gained) > MAX_LISTED:
        print(f"  and {len(gained) - MAX_LISTED} more")
    if gained:
        print(
            printable(
                f"Name them with `eigendoor review --photos {root}`, or move a folder to {root / 'Name'} and train."
            )
        )


def _fetch(device: Device, root: Path) -> Counter[str]:
    """The device is told to delete an entry only once all its crops, and their folders, are on this disk."""
    ids, on_disk, counts = device.ask("list").texts("ids", ENTRY_ID), inbox.stored_crops(root), Counter[str]()
    for folder in root.glob(f"{INBOX}/*/"):
        remove_partial_files(folder)
    for start in range(0, len(ids), BATCH):
        answer, safe = device.ask("fetch", ids=ids[start : start + BATCH]), []
        counts.update(damaged=answer.get("damaged", int), bytes=sum(map(len, answer.parts)))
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
                    write_atomically(path, crop)
                    on_disk.add(f"{entry.id}-{number}")
                elif path.exists():  # from a sync that was killed, perhaps before it could flush
                    flush_folder(path.parent)
            counts["unknown" if path.parent.name == inbox.UNSORTED else "named"] += 1
            safe.append(entry.id)
        if safe:
            device.ask("delete", ids=safe)
    return counts
