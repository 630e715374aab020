"""`eigendoord exchange`: the device's end of deploy, sync, review and forget, on standard input and output.

It greets with an envelope that has its version, and then answers each request with one envelope. A request's field
`do` names what to do; a refusal is an envelope with the field `error`.
"""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO

from edge_app import VERSION
from edge_app.adapters.files import flush_folder, lock, remove_partial_files
from edge_app.adapters.model_loader import open_model, read_model
from edge_app.errors import BadInput, Fault, TooNew
from edge_app.formats.envelope import Envelope, read_envelope
from edge_app.formats.model import PERSON_ID, Model, encode
from edge_app.formats.spool_entry import ENTRY_ID
from edge_app.storage import layout
from edge_app.storage.control_socket import ask_daemon
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.erasure import Erasure
from edge_app.storage.model_store import ModelStore, read_if_good
from edge_app.storage.owner import become_owner

LOCK_WAIT_S = 60.0


def exchange(state_dir: Path, requests: IO[bytes], answers: IO[bytes]) -> None:
    if not state_dir.is_dir():
        raise BadInput(f"{state_dir}: no such state folder; run the installer, or start the daemon once")
    become_owner(state_dir)
    os.chdir(state_dir)  # the login's own folder may be closed to this user
    handlers, answer = Requests(state_dir), Envelope({"version": VERSION})
    while True:
        answers.write(answer.encode())
        answers.flush()
        try:
            request = read_envelope(requests)
        except EOFError:
            return
        try:
            answer = handlers.answer(request)
        except (BadInput, Fault, OSError) as error:
            answer = Envelope({"error": str(error), "bad_input": isinstance(error, BadInput)})


class Requests:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._models = ModelStore(folder)
        self._spool, self._auto_enrolled = (
            EntryStore(folder / name) for name in (layout.SPOOL_FOLDER, layout.AUTO_ENROLLED_FOLDER)
        )

    def answer(self, request: Envelope) -> Envelope:
        reading: dict[str, Callable[[Envelope], Envelope]] = {
            "list": self._list,
            "fetch": self._fetch,
            "delete": self._delete,
            "frame": self._frame,
            "model": self._deployed,
        }
        changing = {"deploy": self._deploy, "rollback": self._rollback, "forget": self._forget}
        do = request.get("do", str)
        if do in reading:
            return reading[do](request)
        if do not in changing:
            raise BadInput(f"eigendoor {VERSION} on the device cannot {do[:20]!r}; upgrade it")
        with lock(self._folder / layout.EXCHANGE_LOCK, LOCK_WAIT_S, "another deploy is still running; try again"):
            remove_partial_files(self._folder)
            self._models.finish_swap()
            return changing[do](request)

    def _list(self, _: Envelope) -> Envelope:
        return Envelope({"ids": self._spool.ids()})

    def _fetch(self, request: Envelope) -> Envelope:
        """The entries that are still there. A damaged one is removed and counted."""
        entries, damaged = [], 0
        for key in request.texts("ids", ENTRY_ID):
            try:
                entries.append(self._spool.read(key).encode())
            except (FileNotFoundError, TooNew):
                continue
            except BadInput:
                self._spool.remove(key)
                damaged += 1
        return Envelope({"damaged": damaged}, entries)

    def _delete(self, request: Envelope) -> Envelope:
        for key in request.texts("ids", ENTRY_ID):
            self._spool.remove(key)
        flush_folder(self._spool.folder)
        return Envelope({})

    def _frame(self, _: Envelope) -> Envelope:
        answer = ask_daemon(self._folder, "frame")
        if answer is None:
            raise Fault("the daemon is not running; on the device, run: sudo eigendoord doctor")
        return answer

    def _deployed(self, _: Envelope) -> Envelope:
        return Envelope({}, [encode(model) for model in [read_if_good(self._models.current)] if model])

    def _deploy(self, request: Envelope) -> Envelope:
        return self._install(read_model(io.BytesIO(request.part))[0])

    def _rollback(self, _: Envelope) -> Envelope:
        if not self._models.previous.exists():
            raise BadInput("there is no earlier model to go back to; deploy one")
        return self._install(open_model(self._models.previous)[0])

    def _install(self, model: Model) -> Envelope:
        self._models.install(model)
        return Envelope({"model_id": model.id, "running": self._running_model_id()})

    def _forget(self, request: Envelope) -> Envelope:
        """With `really` false, only say what there is. The part, if any, is a model that recognises them."""
        person_id, really = request.get("person_id", str, PERSON_ID), request.get("really", bool)
        reference_model = next((read_model(io.BytesIO(part))[0] for part in request.parts), None)
        found = Erasure(person_id, reference_model, self._models, self._spool, self._auto_enrolled)
        if really:
            found.erase()
        emptied = self._models.current in found.models and not self._models.current.exists()
        counts = {"models": len(found.models), "visits": len(found.entries)}
        return Envelope(counts | {"emptied": emptied, "running": self._running_model_id()})

    def _running_model_id(self) -> str:
        """The id of the model that the daemon uses, once it has looked for a new one. Empty if it does not answer."""
        status = ask_daemon(self._folder, "status")
        return status.get("model_id", str) if status else ""
