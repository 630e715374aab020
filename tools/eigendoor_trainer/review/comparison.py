"""What got better or worse with a new model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edge_app.adapters.model_loader import make_matcher
from edge_app.enrolment.label_cleaning import Sample
from edge_app.formats.file_names import file_of, shortened
from edge_app.formats.model import Model
from eigendoor_trainer.photos.cache import extract_faces_cached
from eigendoor_trainer.training.enrolment import Enrolment


def changes(before: Model, enrolment: Enrolment, root: Path) -> list[dict[str, Any]]:
    """How many of the photos now filed under each name are given that name; for strangers, any name."""
    rows, models = [], (before, enrolment.model)
    old_ids, new_ids = ({person.id for person in model.people} for model in models)
    for person, folder in enrolment.selections.items():
        old, new = (_named(model, folder.used).count(person.id) for model in models)
        skipped = [f"{shortened(file_of(path), root)}: {why}" for path, why in folder.skipped_pictures().items()]
        trend = "new" if person.id not in old_ids and new else _trend(new - old)
        rows.append(_row(person.name, len(folder.used), old, new, trend) | {"skipped": skipped})
    gone = old_ids - new_ids - {person.id for person in enrolment.selections}
    rows += [{"name": person.name, "trend": "removed", "skipped": []} for person in before.people if person.id in gone]
    if samples := enrolment.strangers.used:
        old, new = (len(_named(model, samples)) for model in models)
        rows.append(_row("Strangers given a name", len(samples), old, new, _trend(old - new)))
    return rows


def _named(model: Model, samples: Sequence[Sample]) -> list[str]:
    """The id that each face is given, if any. The model's embeddings may be other than the samples'."""
    if not model.people:
        return []
    photos = {photo.path: photo for photo in extract_faces_cached(model, [sample.path for sample in samples])}
    looks = (look for each in samples for look in photos[each.path].looks if look.face.overlaps(each.look.face))
    matcher = make_matcher(model)
    return [person.id for look in looks if (person := matcher.match_looks([look]).person)]


def _row(name: str, photos: int, before: int, after: int, trend: str) -> dict[str, Any]:
    return {"name": name, "photos": photos, "before": before, "after": after, "trend": trend, "skipped": []}


def _trend(gain: int) -> str:
    return "better" if gain > 0 else "worse" if gain < 0 else "same"
