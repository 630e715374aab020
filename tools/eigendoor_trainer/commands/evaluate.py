"""`eigendoor evaluate`: how well this household's photos will work."""

from pathlib import Path

from edge_app.adapters.files import check_writable, write_atomically
from edge_app.console import printable
from edge_app.errors import BadInput
from eigendoor_trainer.drawing.report import page, sentences
from eigendoor_trainer.photos.gallery import read_gallery
from eigendoor_trainer.priors import choose_prior
from eigendoor_trainer.progress import with_progress
from eigendoor_trainer.summary import print_summary
from eigendoor_trainer.training.cross_validation import evaluations
from eigendoor_trainer.training.enrolment import enrol_gallery


def evaluate(
    photos: Path, output: Path, prior: Path, network: str | None, strangers: Path | None, strictness: str
) -> None:
    if output.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"{output}: the report is a web page; end its name in .html")
    check_writable(output)
    gallery = read_gallery(photos, strangers)
    enrolment = enrol_gallery(choose_prior(prior, network), gallery, with_progress)
    results = evaluations(enrolment, strictness)
    write_atomically(output, page(enrolment, results, strictness, photos).encode(errors="backslashreplace"))
    print_summary(enrolment, gallery)
    for evaluation in results:
        first, *rest = map(printable, sentences(evaluation))
        print(f"\n{printable(evaluation.person.name)}: {first}", *(f"  {line}" for line in rest), sep="\n")
    print("\n" + printable(f"Wrote {output}, which shows faces: keep it private."))
