"""Holds the faces of the taught visits in memory, in the face space of the model that is in use."""

import time
from contextlib import suppress
from dataclasses import replace

from edge_app.adapters.jpeg import single_centred_looks
from edge_app.core.analyser import FaceAnalyser
from edge_app.enrolment.label_cleaning import Sample
from edge_app.enrolment.lessons import Taught, add_lessons, usable_faces
from edge_app.formats.lesson import Lesson, standing
from edge_app.formats.model import Model
from edge_app.service.problems import Problems
from edge_app.storage.lesson_store import LessonStore

EMBED_S = 1.0  # at a stretch. After a start, a small board goes through many lessons over some seconds
FIXED_PEOPLE = "a model of the 1991 recipe cannot be taught; deploy one of the default recipe"


class Lessons:
    """For the main thread."""

    def __init__(self, store: LessonStore, problems: Problems) -> None:
        self.store, self._problems = store, problems
        self._ids: list[str] = []
        self._lessons: dict[str, Lesson] = {}  # without their crops
        self._faces: dict[str, list[Sample]] = {}
        self._space_id, self._changed = "", False
        self.is_behind = False  # some are still to be embedded

    @property
    def all(self) -> list[Lesson]:
        return list(self._lessons.values())

    def refresh(self) -> bool:
        """Follow the folder, which a deploy or a forget also changes. Returns whether teach() has to be called."""
        with suppress(OSError):
            if (ids := self.store.ids()) != self._ids:
                found = (self._lessons.get(key) or self.store.read(key) for key in ids)
                self._lessons = {lesson.id: _without_crops(lesson) for lesson in found if lesson}
                self._faces = {key: faces for key, faces in self._faces.items() if key in self._lessons}
                self._ids, self._changed = ids, True
        return self._changed or self.is_behind

    def teach(self, model: Model, analyser: FaceAnalyser) -> Taught:
        """The model with every lesson that has been embedded by now."""
        self._changed = self.is_behind = False
        if not model.recipe.independent_of_people:
            self._problems.report("taught", f"what was taught is not in use: {FIXED_PEOPLE}" * bool(self._lessons))
            return Taught(model)
        self._embed_some(model, analyser)
        taught = add_lessons(model, self.all, self._faces)
        unused = [(person, why) for key, why in taught.unused.items() if (person := self._lessons[key].person)]
        causes = (f"a visit that was taught as {who.name} is not in use: {why}" for who, why in unused)
        remedy = ". Sync and train, or remove it with cmd/forget"
        self._problems.report("taught", next(causes) + remedy if unused else "")
        return taught

    def faces_of(self, lesson: Lesson, model: Model, analyser: FaceAnalyser) -> list[Sample]:
        return usable_faces(lesson, single_centred_looks(analyser, lesson.entry.crops), model.calibration.pairs)

    def objection(self, lesson: Lesson, faces: list[Sample], model: Model) -> str:
        """Why a new lesson, or a new version of one, would not be used; or nothing."""
        lessons = self._lessons | {lesson.id: lesson}
        return add_lessons(model, list(lessons.values()), self._faces | {lesson.id: faces}).unused.get(lesson.id, "")

    def add(self, lesson: Lesson, faces: list[Sample]) -> None:
        """It is on the disk when this returns."""
        self.store.write(lesson)
        self._lessons[lesson.id], self._faces[lesson.id], self._changed = _without_crops(lesson), faces, True

    def _embed_some(self, model: Model, analyser: FaceAnalyser) -> None:
        """Everybody's first lesson is done at once, so that nobody's entities go missing for a while."""
        if model.space_id != self._space_id:
            self._space_id, self._faces = model.space_id, {}
        lessons, deadline = standing(self.all), time.monotonic() + EMBED_S
        first = {lesson.person: lesson for lesson in reversed(lessons) if lesson.person}.values()
        corrections = [lesson for lesson in lessons if lesson.entry.person_id]
        for lesson in (*first, *corrections, *lessons):
            if lesson.id not in self._faces:
                if time.monotonic() > deadline and lesson not in first:
                    self.is_behind = True
                    return
                self._faces[lesson.id] = []
                with suppress(OSError):
                    whole = self.store.read(lesson.id)
                    self._faces[lesson.id] = self.faces_of(whole, model, analyser) if whole else []


def _without_crops(lesson: Lesson) -> Lesson:
    return replace(lesson, entry=replace(lesson.entry, crops=[]))
