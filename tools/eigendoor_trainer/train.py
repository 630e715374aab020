"""`eigendoor train`: folders of photos in, a model out."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import track
from rich.table import Table

from edge_app.adapters.disk import check_writable, write_atomically
from edge_app.adapters.models import open_model
from edge_app.command import printable
from edge_app.errors import BadInput
from edge_app.formats.model import encode
from eigendoor_trainer.enrolment import Enrolment, enrol
from eigendoor_trainer.gallery import Gallery, read_gallery
from eigendoor_trainer.outside_network import with_network
from eigendoor_trainer.sorting import Folder
from eigendoor_trainer.survey import Surveyed, survey

LOG_EVERY_S = 3.0


def train(photos: Path, output: Path, prior: Path, network: Path | None, strangers: Path | None) -> None:
    check_writable(output)
    gallery = read_gallery(photos, strangers)
    enrolment = enrol_gallery(gallery, prior, network)
    write_atomically(output, encode(enrolment.model))
    print_summary(enrolment, gallery)
    count = len(enrolment.model.people)
    print(printable(f"Wrote {output}: model {enrolment.model.id}, {count} {'person' if count == 1 else 'people'}."))


def enrol_gallery(gallery: Gallery, prior_path: Path, network: Path | None) -> Enrolment:
    """Shows progress. Raises BadInput if nobody can be enrolled."""
    prior = open_model(prior_path)[0]
    if network:
        prior = with_network(prior, network)
    paths = [path for files in (*gallery.people.values(), gallery.strangers) for path in files]
    surveyed = {photo.path: photo for photo in _with_progress(survey(prior, paths), len(paths))}
    people = {person: [surveyed[path] for path in files] for person, files in gallery.people.items()}
    enrolment = enrol(prior, people, [surveyed[path] for path in gallery.strangers])
    if not any(folder.used for folder in enrolment.folders.values()):
        path, reason = next(item for folder in enrolment.folders.values() for item in folder.skipped.items())
        raise BadInput(f"{gallery.root}: no photo can be used ({path}: {reason}); add clear photos of each face")
    print(f"Read {len(paths)} of {len(paths)} files", file=sys.stderr)
    return enrolment


def _with_progress(photos: Iterator[Surveyed], total: int) -> Iterator[Surveyed]:
    """A bar on a terminal, and a line now and then in a log."""
    console, said = Console(stderr=True), time.monotonic()
    bar = track(photos, "Reading photos", total, console=console, transient=True, disable=not console.is_terminal)
    for count, photo in enumerate(bar, 1):
        if not console.is_terminal and time.monotonic() - said > LOG_EVERY_S:
            print(f"Read {count} of {total} files", file=sys.stderr)
            said = time.monotonic()
        yield photo


def _plain_console() -> Console:
    """Standard output, with names and paths shown as they are and never read as markup."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000  # a reason stays on its line in a log
    return console


def print_summary(enrolment: Enrolment, gallery: Gallery) -> None:
    rows = {person.name: folder for person, folder in enrolment.folders.items()}
    if gallery.strangers:
        rows["(strangers)"] = enrolment.strangers
    if gallery.loose:
        rows["(nobody)"] = Folder(skipped=dict.fromkeys(gallery.loose, "not in a person's folder"))
    table = Table("person", "used", "skipped", box=None, pad_edge=False)
    for column in table.columns[1:]:
        column.justify = "right"
    table.add_column("remarks", overflow="fold")
    for name, folder in rows.items():
        remarks = {path: f"skipped, {reason}" for path, reason in folder.skipped.items()}
        remarks |= {s.path: f"used the likeliest of {s.faces} faces" for s in folder.used if s.faces > 1}
        lines = (printable(f"{_short(path, gallery.root)}: {remark}") for path, remark in sorted(remarks.items()))
        table.add_row(
            printable(name), str(len({s.path for s in folder.used})), str(len(folder.skipped)), "\n".join(lines)
        )
    console = _plain_console()
    with console.capture() as captured:
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), *map(printable, enrolment.notes), sep="\n")


def _short(path: Path, root: Path) -> Path:
    return path.relative_to(root) if path.is_relative_to(root) else path
