"""Every topic of one camera: what is retained, what is sent once, the commands, and Home Assistant's discovery."""

import json
import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from edge_app.adapters.mqtt import Broker
from edge_app.core.matching.matcher import Person
from edge_app.formats import topics
from edge_app.formats.home_assistant import Components, Discovery, person_key, removals
from edge_app.formats.status import CameraState
from edge_app.service.camera_files import CameraFiles
from edge_app.service.problems import Problems
from edge_app.settings import MqttSettings
from edge_app.storage.layout import ANNOUNCED_FILE

log = logging.getLogger(__name__)

FIRST_CONNECTION_S = 1.0  # how long start-up waits for a broker that neither accepts nor refuses
SNAPSHOT_KEY = "snapshot"


@dataclass
class Commands:
    enabled: bool | None = None
    test: bool = False


class MqttPublisher:
    """Its caller lets one thread in at a time, except to save(). Only save() and close() write to the disk."""

    def __init__(self, settings: MqttSettings, camera_id: str, files: CameraFiles, problems: Problems) -> None:
        self.settings, self._files, self._camera_id = settings, files, camera_id
        self._announced = self._saved = set((files.read(ANNOUNCED_FILE, camera_id) or "").split())
        self._base, self._ha_status_topic = f"{settings.prefix}/{camera_id}/", f"{settings.discovery_prefix}/status"
        self._discovery = Discovery(settings, camera_id)
        # Our own retained topics are read back, to find what an earlier run left of people who are now gone.
        names = [
            self._ha_status_topic,
            *(self._base + name for name in (topics.SET_ENABLED, topics.TEST, topics.PERSON + "+", topics.LAST)),
        ]
        self.broker = Broker(settings, names, self._base + topics.AVAILABILITY, partial(problems.report, "broker"))
        self.broker.answered.wait(FIRST_CONNECTION_S)
        self._connections, self._ha_restarted, self._stale_retained = 0, False, False
        self._state: CameraState | None = None
        self._retained: dict[str, str] = {}
        self._last_event = ""

    def commands(self) -> Commands:
        """Read what has arrived. The next update answers what is not a command."""
        commands = Commands()
        for message in self.broker.received():
            name, text = message.topic.removeprefix(self._base), message.payload.decode(errors="replace")
            if name == topics.LAST or name.startswith(topics.PERSON):
                if message.retain and name not in self._retained:
                    self._retained[name], self._stale_retained = text, True
                    self._last_event = self._last_event or (text if name == topics.LAST else "")
            elif message.topic == self._ha_status_topic:
                self._ha_restarted |= text == "online"
            elif message.retain:
                continue  # an old command
            elif name == topics.TEST:
                commands.test = True
            elif text.strip().upper() in ("ON", "OFF"):
                commands.enabled = text.strip().upper() == "ON"
        return commands

    def update(self, state: CameraState) -> None:
        """Publish what has changed, or everything if the broker or Home Assistant has come back."""
        connections = self.broker.connections
        republish_all = self._ha_restarted or connections != self._connections
        if not connections or (state == self._state and not (republish_all or self._stale_retained)):
            return
        if republish_all or not self._state or state.people != self._state.people:
            self._publish_discovery(state.people)
        retained = self._retained_payloads(state)
        for name, payload in (dict.fromkeys(self._retained, "") | retained).items():
            if republish_all or payload != self._retained.get(name):
                self.broker.retain(self._base + name, payload)
        if republish_all:  # last, so that nobody takes a crashed run's states for today's
            self.broker.retain(self._base + topics.AVAILABILITY, "online")
        if connections != self._connections:
            log.info("connected to %s:%d, publishing under %s", self.settings.host, self.settings.port, self._base)
        self._state, self._retained, self._connections = state, retained, connections
        self._ha_restarted = self._stale_retained = False

    def save(self) -> None:
        """Store the keys of the entities that Home Assistant may know, so that a later run can remove them."""
        if (announced := self._announced) != self._saved:
            self._files.write(ANNOUNCED_FILE, self._camera_id, "\n".join(sorted(announced)))
            self._saved = announced

    def announce(self, event: str, snapshot: bytes | None) -> None:
        """The snapshot goes first, so that an automation on the event finds it."""
        self.broker.send_fresh(
            [*([(self._base + topics.SNAPSHOT, snapshot)] if snapshot else []), (self._base + topics.EVENT, event)]
        )
        self._last_event = self._retained[topics.LAST] = event
        self.broker.retain(self._base + topics.LAST, event)

    def close(self, state: CameraState) -> None:
        self.broker.flush()
        self.update(state)
        self.broker.close()
        self.save()

    def _retained_payloads(self, state: CameraState) -> dict[str, str]:
        if not _names_nobody_removed(self._last_event, state.people):
            self._last_event = ""
        return {
            **{topics.PERSON + person.id: _switch(person.id in state.present) for person in state.people},
            **({topics.LAST: self._last_event} if self._last_event else {}),
            topics.MOTION: _switch(state.motion),
            topics.ENABLED: _switch(state.enabled),
            topics.STATUS: json.dumps(state.status.fields()),
            topics.CAMERA: "online" if state.online else "offline",
        }

    def _publish_discovery(self, people: tuple[Person, ...]) -> None:
        """An entity is removed in two steps. If Home Assistant missed them, it must first be shown the entity again."""
        discovery, announced = self._discovery, self._announced
        if not self.settings.discovery:
            self.broker.retain(discovery.topic, "")
            return
        keys = {*map(person_key, people), *([SNAPSHOT_KEY] if self.settings.snapshot else [])}
        components, gone = discovery.components(people, self.settings.snapshot), Components()
        for key in sorted(announced - keys):
            if re.fullmatch(r"\w+", key):
                gone |= discovery.snapshot() if key == SNAPSHOT_KEY else discovery.of_person(key, Person(key, key))
        stages = [*([gone] if self._ha_restarted else []), removals(gone)] if gone else []
        for extra in (*stages, {}):
            self.broker.retain(discovery.topic, discovery.payload(components | extra))
        self._announced = keys if self._ha_restarted else keys | announced


def _names_nobody_removed(event: str, people: tuple[Person, ...]) -> bool:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return json.loads(event)["person_id"] in (None, *(person.id for person in people))
    return False


def _switch(on: bool) -> str:
    return "ON" if on else "OFF"
