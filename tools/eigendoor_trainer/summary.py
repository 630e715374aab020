"""The table that `train` and `evaluate` print: which photos were used, and why the others were not."""

from collections import Counter

from rich.console import Console
from rich.table import Table

from edge_app.console import printable
from edge_app.enrolment.label_cleaning import SelectedPhotos
from edge_app.formats.file_names import file_of, shortened
from eigendoor_trainer.photos.gallery import Gallery
from eigendoor_trainer.training.enrolment import Enrolment


def print_summary(enrolment: Enrolment, gallery: Gallery) -> None:
    rows = {person.name: folder for person, folder in enrolment.selections.items()}
    if gallery.strangers:
        rows["(strangers)"] = enrolment.strangers
    if gallery.unused:
        rows["(nobody)"] = SelectedPhotos(skipped=gallery.unused)
    table = Table("person", "used", "skipped", box=None, pad_edge=False)
    for column in table.columns[1:]:
        column.justify = "right"
    table.add_column("remarks", overflow="fold")
    for name, folder in rows.items():
        skipped = {file_of(path): f"skipped, {reason}" for path, reason in folder.skipped_pictures().items()}
        remarks = {file_of(s.path): f"used the likeliest of {s.faces} faces" for s in folder.used if s.faces > 1}
        used = Counter(map(file_of, {sample.path for sample in folder.used}))
        remarks |= {path: f"used {count} stills" for path, count in used.items() if count > 1} | skipped
        lines = (printable(f"{shortened(path, gallery.root)}: {remark}") for path, remark in sorted(remarks.items()))
        table.add_row(printable(name), str(len(used)), str(len(skipped)), "\n".join(lines))
    console = _plain_console()
    with console.capture() as captured:
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), *map(printable, enrolment.notes), sep="\n")


def _plain_console() -> Console:
    """Standard output, with names and paths shown as they are and never read as markup."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000  # a reason stays on its line in a log
    return console
