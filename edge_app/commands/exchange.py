"""`eigendoord exchange`: the device's end of deploy, sync, review and forget, on standard input and output."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from edge_app import VERSION
from edge_app.adapters.files import flush_folder, lock, remove_partial_files
from edge_app.adapters.model_loader import open_model, read_model
from edge_app.errors import BadInput, Fault, TooNew
from edge_app.formats import exchange as messages
from edge_app.formats.envelope import Envelope, read_envelope
from edge_app.formats.exchange import Message, Request
from edge_app.formats.lesson import standing
from edge_app.formats.model import Model, encode
from edge_app.formats.spool_entry import visit_id_of
from edge_app.storage import layout
from edge_app.storage.control_socket import ask_daemon
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.erasure import Erasure, Traces
from edge_app.storage.forgotten import Forgotten
from edge_app.storage.lesson_store import LessonStore
from edge_app.storage.model_store import ModelStore, read_if_good
from edge_app.storage.owner import become_owner

LOCK_WAIT_S = 60.0
LOCKING = (messages.FetchLessons, messages.Deploy, messages.Rollback, messages.Forget)


def exchange(state_dir: Path, requests: IO[bytes], answers: IO[bytes]) -> None:
    if not state_dir.is_dir():
        raise BadInput(f"{state_dir}: no such state folder; run the installer, or start the daemon once")
    become_owner(state_dir)
    os.chdir(state_dir)  # the login's own folder may be closed to this user
    handlers = Requests(state_dir)
    answer: Message = messages.Greeting(version=VERSION, protocol=messages.PROTOCOL, is_empty=not os.listdir())
    while True:
        answers.write(answer.envelope().encode())
        answers.flush()
        try:
            request = read_envelope(requests)
        except EOFError:
            return
        try:
            answer = handlers.answer(request)
        except (BadInput, Fault, OSError) as error:
            answer = messages.Refusal(error=str(error), bad_input=isinstance(error, BadInput))


class Requests:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._models, self._forgotten = ModelStore(folder), Forgotten(folder)
        self._spool, self._lessons = EntryStore(folder / layout.SPOOL_FOLDER), LessonStore(folder)
        self._handlers: dict[type[Request[Any]], Callable[[Any], Message]] = {
            messages.ListEntries: self._list,
            messages.FetchEntries: self._fetch,
            messages.DeleteEntries: self._delete,
            messages.ListLessons: self._list_lessons,
            messages.FetchLessons: self._fetch_lessons,
            messages.GetFrame: self._frame,
            messages.SetZones: self._zones,
            messages.GetModels: self._stored,
            messages.Deploy: self._deploy,
            messages.Rollback: self._rollback,
            messages.Forget: self._forget,
        }

    def answer(self, envelope: Envelope) -> Message:
        do = envelope.get("do", str)
        kind = next((kind for kind in self._handlers if kind.do == do), None)
        if kind is None:
            raise BadInput(f"eigendoor {VERSION} on the device cannot {do[:20]!r}; upgrade it")
        request = kind.read(envelope)
        if kind not in LOCKING:
            return self._handlers[kind](request)
        with lock(self._folder / layout.EXCHANGE_LOCK, LOCK_WAIT_S, "another deploy is still running; try again"):
            remove_partial_files(self._folder)
            self._models.finish_swap()
            return self._handlers[kind](request)

    def _list(self, _: messages.ListEntries) -> messages.Listing:
        taught = self._lessons.visit_ids()
        return messages.Listing(ids=[key for key in self._spool.ids() if visit_id_of(key) not in taught])

    def _list_lessons(self, _: messages.ListLessons) -> messages.Listing:
        return messages.Listing(ids=[lesson.id for lesson in standing(self._lessons.read_all())])

    def _fetch_lessons(self, request: messages.FetchLessons) -> Message:
        lessons = [lesson for lesson in standing(self._lessons.read_all()) if lesson.id in request.ids]
        self._lessons.mark_synced(lesson.id for lesson in lessons)
        return Message(parts=[lesson.encode() for lesson in lessons])

    def _fetch(self, request: messages.FetchEntries) -> messages.Fetched:
        entries, damaged = [], 0
        for key in request.ids:
            try:
                entries.append(self._spool.read(key).encode())
            except (FileNotFoundError, TooNew):
                continue
            except BadInput:
                self._spool.remove(key)
                damaged += 1
        return messages.Fetched(damaged=damaged, parts=entries)

    def _delete(self, request: messages.DeleteEntries) -> Message:
        for key in request.ids:
            self._spool.remove(key)
        flush_folder(self._spool.folder)
        return Message()

    def _frame(self, request: messages.GetFrame) -> messages.View:
        return messages.View.read(self._ask_daemon("frame", camera=request.camera))

    def _zones(self, request: messages.SetZones) -> Message:
        self._ask_daemon("zones", camera=request.camera, zones=request.zones)
        return Message()

    def _ask_daemon(self, question: str, **fields: object) -> Envelope:
        answer = ask_daemon(self._folder, question, **{key: value or None for key, value in fields.items()})
        if answer is None:
            raise Fault("the daemon is not running; on the device, run: sudo eigendoord doctor")
        if "error" in answer.fields:
            raise BadInput(answer.get("error", str))
        return answer

    def _stored(self, request: messages.GetModels) -> messages.Stored:
        current = read_if_good(self._models.current)
        models = [current, self._models.read_previous()] if request.previous else [current] if current else []
        parts = [encode(model) if model else b"" for model in models]
        return messages.Stored(forgotten=self._forgotten.digests(), parts=parts)

    def _deploy(self, request: messages.Deploy) -> messages.Installed:
        model = read_model(io.BytesIO(request.envelope().part))[0]
        if request.bring_back:
            self._forgotten.remove(person.id for person in model.people)
        installed = self._install(model)
        if installed.running in ("", model.id):  # or else the daemon has kept the old model, and still needs them
            self._lessons.remove(request.lessons)
        return installed

    def _rollback(self, _: messages.Rollback) -> messages.Installed:
        if not self._models.previous.exists():
            raise BadInput("there is no earlier model to go back to; deploy one")
        return self._install(open_model(self._models.previous)[0])

    def _install(self, model: Model) -> messages.Installed:
        if returning := messages.forgotten_among(model.people, self._forgotten.digests()):
            names = ", ".join(person.name for person in returning)
            raise BadInput(
                f"this model would bring back {names}, who was forgotten here; train a new one, or if that is "
                "meant, deploy it with --bring-back"
            )
        self._models.install(model)
        return messages.Installed(model_id=model.id, running=self._running_model_id())

    def _forget(self, request: messages.Forget) -> messages.Erased:
        if not request.person_id:
            raise BadInput("damaged: wrong person_id")
        traces = Traces(
            frozenset([request.person_id, *request.other_ids]), frozenset(request.vectors), tuple(request.names)
        )
        found = Erasure(self._folder, traces, next((read_model(io.BytesIO(part))[0] for part in request.parts), None))
        if request.really:
            found.erase()
        current = read_if_good(self._models.current)
        return messages.Erased(
            models=len(found.models),
            visits=len(found.entries) + len(found.lessons),
            emptied=self._models.current in found.models and not current,
            model_id=current.id if current else "",
            running=self._running_model_id(),
        )

    def _running_model_id(self) -> str:
        """The id of the model that the daemon uses, once it has looked for a new one. Empty if it does not answer."""
        status = ask_daemon(self._folder, "status")
        return status.get("model_id", str) if status else ""
