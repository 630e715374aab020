"""Teaching a state folder, with a daemon over MQTT or without one."""

import json
import time
from contextlib import closing, contextmanager

from edge_app.adapters.jpeg import single_centred_looks
from edge_app.formats.spool_entry import visit_id_of
from edge_app.service.auto_enrolment import AutoEnrolment
from edge_app.service.model_watcher import ModelWatcher
from edge_app.service.problems import Problems
from edge_app.service.spool import Spool
from edge_app.service.state_dir import StateDir
from edge_app.service.teaching import Teaching
from edge_app.settings import Config
from edge_app.storage.entry_store import EntryStore
from eigendoor_bench.harness.processes import until

BASE = "eigendoor/door/"


def command(listener, name, payload=""):
    """Sends it, and returns its result."""
    before = len(listener.heard("result"))
    listener.send(BASE + name, json.dumps(payload) if isinstance(payload, dict) else payload)
    return json.loads(until(lambda: listener.heard("result")[before:])[0])


class Door:
    """The daemon's own parts for teaching, as they are after a start."""

    def __init__(self, state):
        self.problems, self._config = Problems(), Config(state_dir=str(state))
        self._folder = StateDir(state, self.problems)
        self._watcher = ModelWatcher(self._config, AutoEnrolment(self._folder, self.problems), self.problems)
        self._spool = Spool(EntryStore(state / "spool"), self.problems, time.monotonic())
        self._teaching = Teaching(state, self._watcher, self._spool)

    @property
    def active(self):
        self._watcher.refresh(self._config)
        while self._watcher.lessons.is_behind:
            self._watcher.refresh(self._config)
        self._spool.maintain(self._config.spool, self._watcher.active.model, time.monotonic())
        return self._watcher.active

    @property
    def people(self):
        return [person.name for person in self.active.people]

    def calls(self, entry):
        """The name that the visit would get."""
        return self.active.matcher().match_looks(single_centred_looks(self._watcher.analyser, entry.crops)).name

    def name(self, entry, name="", role=""):
        return self._current().name(visit_id_of(entry.id), None, name, role)

    def undo(self):
        return self._current().undo(time.monotonic())

    def forget(self, name):
        return self._current().forget(name)

    def close(self):
        self._folder.close()

    def _current(self):
        assert self.active
        return self._teaching


@contextmanager
def door_at(state):
    with closing(Door(state)) as door:
        yield door
