"""What takes a look at the faces: suggested names, and how well each person is recognised. Both are kept until the
files that they rest on change.
"""

import threading
from pathlib import Path
from typing import Any

from edge_app.adapters.model_loader import make_matcher
from edge_app.core.face import Face
from edge_app.core.look import Look
from edge_app.core.matching.rates import DEFAULT_STRICTNESS
from edge_app.formats.file_names import file_of, shortened
from edge_app.formats.model import Model
from eigendoor_trainer.drawing.report import sentences, worst_first
from eigendoor_trainer.photos import inbox
from eigendoor_trainer.photos.gallery import pictures_of
from eigendoor_trainer.review.contents import Folder, Snapshot, token_of
from eigendoor_trainer.training.cross_validation import evaluations
from eigendoor_trainer.training.enrolment import Enrolment, enrol_pictures
from eigendoor_trainer.training.inbox_clustering import best_looks

SUGGESTING_VISITS = 12  # of a folder, spread over all
PORTRAITS = 2  # of a person, to compare a visitor with
MAX_SKIPPED = 12  # shown for each person


class Insights:
    def __init__(self, root: Path, prior: Model) -> None:
        self._root, self._prior = root, prior
        self._enrolments: dict[str, tuple[object, Enrolment]] = {}  # by space id, each with the files that it is of
        self._looks: dict[Folder, list[Look]] = {}
        self._people: tuple[Enrolment | None, dict[str, Any]] = None, {}
        self._lock = threading.Lock()

    def suggestions(self, snapshot: Snapshot) -> dict[str, Any]:
        """Each person's portraits, by name; and for each folder that awaits a name, whom it matches or nearly does."""
        with self._lock:
            enrolment = self._enrolment(snapshot, self._prior)
            names = [name for name in snapshot.inbox if name != inbox.UNSORTED and not snapshot.announced_as(name)]
            self._read_looks([snapshot.inbox[name] for name in names] if enrolment.model.people else [])
            matcher = make_matcher(enrolment.model)
            results = {folder.path.name: matcher.match_looks(looks) for folder, looks in self._looks.items()}
        best = {
            person.name: sorted(selected.used, key=lambda sample: -sample.look.quality.value)[:PORTRAITS]
            for person, selected in enrolment.selections.items()
        }
        return {
            "portraits": [[name, [token_of(sample.path) for sample in samples]] for name, samples in best.items()],
            "suggestions": [
                [folder, {"name": result.suggestion.name, "sure": bool(result.person)}]
                for folder, result in results.items()
                if result.suggestion
            ],
        }

    def people(self, snapshot: Snapshot, model: Model | None) -> dict[str, Any]:
        """As `evaluate` finds them, with the model's own network if it can take other people."""
        prior = model.empty() if model and model.recipe.independent_of_people else self._prior
        with self._lock:
            enrolment = self._enrolment(snapshot, prior)
            if self._people[0] is not enrolment:
                self._people = enrolment, self._described(enrolment)
            return self._people[1]

    def face_in(self, picture: Path) -> Face | None:
        """The one that is enrolled."""
        selections = (each for _, own in list(self._enrolments.values()) for each in own.selections.values())
        return next((sample.look.face for each in selections for sample in each.used if sample.path == picture), None)

    def _enrolment(self, snapshot: Snapshot, prior: Model) -> Enrolment:
        if self._enrolments.get(prior.space_id, (None,))[0] != snapshot.people:
            files = {person: [path for each in own for path in each.files] for person, own in snapshot.people.items()}
            pictures = {person: pictures_of(own) for person, own in files.items()}
            self._enrolments = {key: kept for key, kept in self._enrolments.items() if kept[0] == snapshot.people}
            self._enrolments |= {prior.space_id: (snapshot.people, enrol_pictures(prior, pictures))}
        return self._enrolments[prior.space_id][1]

    def _read_looks(self, folders: list[Folder]) -> None:
        visits = {each: list(each.visits.values()) for each in folders if each not in self._looks}
        new = {each: own[:: 1 + len(own) // SUGGESTING_VISITS] for each, own in visits.items()}
        looks = best_looks(self._prior, (files for own in new.values() for files in own), progress=False)
        known = self._looks | {each: [looks[path] for path in each.files if path in looks] for each in new}
        self._looks = {folder: known[folder] for folder in folders}

    def _described(self, enrolment: Enrolment) -> dict[str, Any]:
        evaluated, people = {each.person: each for each in evaluations(enrolment, DEFAULT_STRICTNESS)}, {}
        for person, selected in enrolment.selections.items():
            evaluation, skipped = evaluated.get(person), list(selected.skipped_pictures().items())
            people[person.id] = {
                "named": evaluation.named if evaluation else 0,
                "tried": len(evaluation.trials) if evaluation else 0,
                "lines": sentences(evaluation) if evaluation else ["not known to any door: no photo can be used."],
                "photos": [
                    self._picture(sample.path) | {"missed": bool(result and result.person != person)}
                    for sample, result in (worst_first(selected, evaluation) if evaluation else ())
                ],
                "skipped": [self._picture(path) | {"reason": reason} for path, reason in skipped[:MAX_SKIPPED]],
                "more_skipped": len(skipped[MAX_SKIPPED:]),
            }
        return {"people": people, "notes": enrolment.notes}

    def _picture(self, path: Path) -> dict[str, Any]:
        return {"picture": token_of(path), "file": shortened(file_of(path), self._root)}
