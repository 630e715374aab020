"""Naming a visit, undoing that, and forgetting what was taught. Each raises BadInput, with nothing changed."""

import itertools
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from edge_app.core.matching.matcher import IMPOSTOR, Person
from edge_app.core.matching.rates import SAME_VISITOR_FMR
from edge_app.enrolment.label_cleaning import Sample, centroid_of
from edge_app.enrolment.lessons import NO_FACE, person_meant
from edge_app.errors import BadInput
from edge_app.formats.lesson import PERSON, STRANGER, Lesson, standing
from edge_app.formats.model import MAX_PEOPLE
from edge_app.formats.names import checked_name, name_key, person_named
from edge_app.formats.spool_entry import AUTO_ENROLLED_ID, Entry, visit_id_of
from edge_app.service.lessons import FIXED_PEOPLE
from edge_app.service.model_watcher import ModelWatcher
from edge_app.service.spool import Spool
from edge_app.storage.forgotten import Forgotten

MAX_NAMED, MAX_STRANGERS = 200, 100  # lessons. Each takes up to 50 kB of memory, and as much again of the disk
ON_THE_LAPTOP = "has been synced to the photo folder, so change it there"


@dataclass(frozen=True)
class Done:
    message: str
    visit_id: str = ""
    person: Person | None = None


class Teaching:
    """For the main thread, while it holds the exchange's lock."""

    def __init__(self, state_dir: Path, watcher: ModelWatcher, spool: Spool) -> None:
        self._watcher, self._lessons, self._spool = watcher, watcher.lessons, spool
        self._store, self._forgotten = watcher.lessons.store, Forgotten(state_dir)

    def name(self, visit_id: str, under_way: Entry | None, name: str, role: str) -> Done:
        """`under_way` has the visit's crops so far, if a camera still follows it."""
        model = self._watcher.active.model
        if not model.recipe.independent_of_people:
            raise BadInput(FIXED_PEOPLE)
        person, role = self._person_called(name) if name else None, role or PERSON
        earlier = [lesson for lesson in standing(self._lessons.all) if lesson.visit_id == visit_id]
        if earlier and (earlier[-1].role, self._person_of(earlier[-1])) == (role, person):
            return Done(f"That visit is {_as_what(earlier[-1])} already.", visit_id, person)
        if any(self._store.is_synced(lesson.id) for lesson in earlier):
            raise BadInput(f"that visit {ON_THE_LAPTOP}")
        entry = replace(self._entry_of(visit_id, under_way, earlier), id=visit_id + os.urandom(4).hex())
        number = 1 + max((lesson.number for lesson in self._lessons.all), default=0)
        lesson = Lesson(entry, number, role, person, tuple(each.id for each in earlier))
        if not (faces := self._lessons.faces_of(lesson, model, self._watcher.analyser)):
            raise BadInput(NO_FACE)
        if person and person not in self._watcher.active.people:
            lesson = replace(lesson, replaces=(*lesson.replaces, *self._as_stranger(faces)))
        if objection := self._lessons.objection(lesson, faces, model):
            raise BadInput(objection)
        self._make_room(lesson)
        message = self._effect(lesson, faces)
        if person:
            self._forgotten.remove([person.id])
        self._lessons.add(lesson, faces)
        return Done(message, visit_id, person)

    def complete(self, entry: Entry) -> None:
        """A visit that was named while it went on has ended, and may have more crops by now."""
        model = self._watcher.active.model
        for lesson in standing(self._lessons.all):
            if lesson.visit_id == visit_id_of(entry.id) and not self._store.is_synced(lesson.id):
                stored, fuller = self._store.read(lesson.id), replace(lesson.entry, crops=entry.crops)
                if stored and len(entry.crops) >= len(stored.entry.crops) and entry.crops != stored.entry.crops:
                    faces = self._lessons.faces_of(new := replace(lesson, entry=fuller), model, self._watcher.analyser)
                    if not self._lessons.objection(new, faces, model):
                        self._lessons.add(new, faces)

    def undo(self, now: float) -> Done:
        """The visit goes back to the spool first, so that it can always be named again."""
        last = next(map(self._store.read, (lesson.id for lesson in standing(self._lessons.all)[-1:])), None)
        if not last:
            raise BadInput("nothing has been taught that could be undone")
        if self._store.is_synced(last.id):
            raise BadInput(f"the last visit that was taught {ON_THE_LAPTOP}")
        if not self._spool.latest_of(last.visit_id):
            self._spool.add(last.entry, now)
        self._store.withdraw(last.id)
        return Done(f"That visit is no longer {_as_what(last)}.", last.visit_id, last.person)

    def forget(self, name: str) -> Done:
        """Her lessons, and those that say "that was not her". What the laptop trained stays."""
        trained, typed = self._watcher.active.model.people, person_named(name)
        taught = filter(None, map(self._person_of, self._lessons.all))
        person = next((each for each in (*trained, *taught) if name_key(each.name) == name_key(name)), typed)
        own = [
            lesson.id
            for lesson in self._lessons.all
            if self._person_of(lesson) == person or (not lesson.person and lesson.entry.person_id == person.id)
        ]
        stays = f"The model from the laptop knows {person.name}; only `eigendoor forget` there removes that."
        if not own:
            raise BadInput(f"nothing has been taught here about {typed.name}" + f". {stays[:-1]}" * (person in trained))
        message = f"What was taught about {person.name} is removed."
        if person in trained:
            message += f" {stays}"
        else:
            if any(map(self._store.is_synced, own)):
                self._forgotten.add([person.id])  # or the next deploy would bring her back unasked
                message += " The photo folder has a copy; run `eigendoor forget` there too."
            self._spool.remove_named(person.id)
        self._store.remove(own)
        return Done(message, person=person)

    def _person_called(self, typed: str) -> Person:
        """Somebody who is known, or else a new person under the review page's rules."""
        people = [*self._watcher.active.taught.model.people, *filter(None, map(self._person_of, self._lessons.all))]
        if known := next((each for each in people if name_key(each.name) == name_key(typed)), None):
            return known
        new, taken = person_named(checked_name(typed)), {person.id for person in people}
        if re.fullmatch(AUTO_ENROLLED_ID, name_key(new.name).replace(" ", "-")):
            raise BadInput(f"{new.name} is how the device numbers visitors; choose another name")
        if len(taken) >= MAX_PEOPLE:
            raise BadInput(f"a door knows {MAX_PEOPLE} people at most; forget somebody first")
        ids = itertools.chain([new.id], (f"{new.id}-{number}" for number in itertools.count(2)))
        return Person(next(key for key in ids if key not in taken), new.name)  # a renamed member may have her name's id

    def _person_of(self, lesson: Lesson) -> Person | None:
        return lesson.person and person_meant(lesson.person, self._watcher.active.model.people)

    def _entry_of(self, visit_id: str, under_way: Entry | None, earlier: list[Lesson]) -> Entry:
        taught = self._store.read(earlier[-1].id) if earlier else None
        if entry := (taught and taught.entry) or under_way or self._spool.latest_of(visit_id):
            return entry
        raise BadInput(
            f"no picture of visit {visit_id} is kept: the face was too unclear to learn from, or the visit has been "
            "synced or has expired"
        )

    def _as_stranger(self, faces: list[Sample]) -> list[str]:
        """The lessons that call this face a stranger's. Left standing, they would keep it from being named."""
        active, face = self._watcher.active, centroid_of(faces)
        same = active.model.calibration.pairs.threshold_at(SAME_VISITOR_FMR)
        return [key for key, stranger in active.taught.strangers.items() if stranger @ face >= same]

    def _make_room(self, new: Lesson) -> None:
        """A name is never dropped. Of the strangers, one who was never taken for a member goes first."""
        alike = [lesson for lesson in self._lessons.all if bool(lesson.person) == bool(new.person)]
        if new.person and len(alike) >= MAX_NAMED:
            raise BadInput(f"{MAX_NAMED} visits have been named here; sync, train and deploy, or forget somebody")
        if not new.person and len(alike) >= MAX_STRANGERS:
            self._store.remove([min(alike, key=lambda lesson: (bool(lesson.entry.person_id), lesson.number)).id])

    def _effect(self, lesson: Lesson, faces: list[Sample]) -> str:
        active = self._watcher.active
        if not lesson.person:
            named = active.matcher().match_looks([sample.look for sample in faces]).person
            mistaken = f" This face will not be called {named.name}; if it was {named.name}, undo." if named else ""
            return f"That visit is now {_as_what(lesson)}.{mistaken}"
        if lesson.person in active.people:
            return f"Added that visit to {lesson.person.name}."
        strangers = active.model.classes.vectors[active.model.classes.owners == IMPOSTOR]
        same = active.model.calibration.pairs.threshold_at(SAME_VISITOR_FMR)
        if len(strangers) and (strangers @ centroid_of(faces)).max() >= same:
            return f"Learned {lesson.person.name}, but this face is also in the photo folder's _strangers; move it out."
        return f"{lesson.person.name} is known from now on."


def _as_what(lesson: Lesson) -> str:
    what = lesson.person.name if lesson.person else "a stranger" if lesson.role == STRANGER else "not a face"
    return f"taught as {what}"
