"""Every topic of one camera: what is retained, what is sent once, the commands, and Home Assistant's discovery."""

import json
import logging
import math
import re
import time
from collections import deque
from contextlib import suppress
from datetime import datetime
from functools import partial

from edge_app.adapters.mqtt import Broker
from edge_app.core.matching.matcher import Person
from edge_app.formats import topics
from edge_app.formats.commands import Command
from edge_app.formats.event import timestamp
from edge_app.formats.home_assistant import FORM_READY, FORM_SENT, Components, Discovery, person_key, removals
from edge_app.formats.status import CameraState, Waiting
from edge_app.service.camera_files import CameraFiles
from edge_app.service.mqtt_commands import CommandReader, Commands
from edge_app.service.namesakes import Namesakes
from edge_app.service.pictures import Picture, PictureQueue
from edge_app.service.problems import Problems
from edge_app.settings import MqttSettings
from edge_app.storage.layout import ANNOUNCED_FILE, PICTURES_COUNT_FILE

log = logging.getLogger(__name__)

FIRST_CONNECTION_S = 1.0  # how long start-up waits for a broker that neither accepts nor refuses
REPUBLISH_S = 1.0  # at least, between two rounds that others have called for
RETRY_REFUSED_S = 10.0
FORM_SENT_S = 0.4  # long enough for a browser to draw it
# Our own retained topics are read back, to find what an earlier run left of people who are now gone.
_READ_BACK = (topics.LAST, topics.PERSON + "+", topics.SEEN + "+")
_LISTENED = (topics.SET_ENABLED, topics.COMMAND + "+", topics.AVAILABILITY, topics.INSTANCE, *_READ_BACK)


class MqttPublisher:
    """Its caller lets one thread in at a time, except to save(). Only save() and close() write to the disk."""

    def __init__(self, settings: MqttSettings, camera_id: str, files: CameraFiles, problems: Problems) -> None:
        self.settings, self._files, self._camera_id, self._problems = settings, files, camera_id, problems
        self._announced = self._saved = set((files.read(ANNOUNCED_FILE, camera_id) or "").split())
        counted = files.read(PICTURES_COUNT_FILE, camera_id) or ""
        self._pictures_sent = self._pictures_saved = int(counted) if re.fullmatch(r"\d{1,12}", counted) else 0
        self._base = base = f"{settings.prefix}/{camera_id}/"
        self._ha_status_topic, self._discovery = f"{settings.discovery_prefix}/status", Discovery(settings, camera_id)
        self.broker = Broker(
            settings,
            [self._ha_status_topic, *(base + name for name in _LISTENED)],
            base + topics.AVAILABILITY,
            partial(problems.report, "broker"),
            checked=[base + topics.AVAILABILITY, base + topics.EVENT, *[self._discovery.topic] * settings.discovery],
            in_order=[base + name for name in (*topics.TEACHING, topics.INSTANCE)],
        )
        self.broker.answered.wait(FIRST_CONNECTION_S)
        self.pictures, self._reader = PictureQueue(), CommandReader(settings.teach, self.refuse, problems)
        self._namesakes = Namesakes(partial(self.send, topics.INSTANCE), base, problems)
        self._connections, self._ha_restarted, self._stale_retained = 0, False, False
        self._republished, self._republish_due = -math.inf, math.inf
        self._state: CameraState | None = None
        self._retained: dict[str, str | bytes] = {}
        self._form, self._form_sent = FORM_READY, -math.inf
        self._last_event, self._delivered = "", deque[str](maxlen=1)  # the network's thread adds to the second
        self._seen_before: dict[str, str] = {}  # by person's id, from earlier runs

    def commands(self) -> Commands:
        """Read what has arrived. The next update answers what is not a command."""
        for message in self.broker.received():
            name, text = message.topic.removeprefix(self._base), message.payload.decode(errors="replace")
            if name == topics.LAST or name.startswith((topics.PERSON, topics.SEEN)):
                if message.retain and name not in self._retained:
                    self._read_back(name, text)
            elif message.topic == self._ha_status_topic:
                self._ha_restarted |= text == "online"
            elif message.retain:
                continue  # an old command, or an earlier run's availability
            elif name == topics.AVAILABILITY:
                if text != "online":  # the late will of a run that lost power, or another door's doing
                    self._republish_due = self._republished + REPUBLISH_S
            elif name == topics.INSTANCE:
                self._namesakes.hear(text)
            elif name == topics.SET_ENABLED or name.startswith(topics.COMMAND):
                self._form_sent = time.monotonic() if name == topics.NAME else self._form_sent
                self._reader.read(name, bytes(message.payload))
        self._namesakes.check()
        self._problems.report("refusal", refusal := self.broker.refusal())
        if refusal:
            self._republish_due = min(self._republish_due, self._republished + RETRY_REFUSED_S)
        return self._reader.collect()

    def update(self, state: CameraState) -> None:
        """Publish what has changed, or everything if the broker or Home Assistant has come back."""
        connections, now = self.broker.connections, time.monotonic()
        if picture := self.pictures.next(now):
            self._send_picture(picture)
        if self._delivered:
            self._last_event, self._stale_retained = self._delivered.pop(), True
        republish_all = self._ha_restarted or connections != self._connections or now >= self._republish_due
        form = FORM_SENT if now < self._form_sent + FORM_SENT_S else FORM_READY
        is_same, self._form = (state, form) == (self._state, self._form), form
        if not connections or (is_same and not (republish_all or self._stale_retained)):
            return
        if republish_all or not self._state or state.people != self._state.people:
            self._publish_discovery(state.people)
        retained = self._retained_payloads(state)
        gone = [*self._retained, *topics.OF_WAITING * republish_all]  # a consent may have been withdrawn
        for name, payload in (dict.fromkeys(gone, "") | retained).items():
            if republish_all or payload != self._retained.get(name):
                self.broker.retain(self._base + name, payload)
        if republish_all:  # last, so that nobody takes a crashed run's states for today's
            self.broker.retain(self._base + topics.AVAILABILITY, "online")
            self._republished, self._republish_due = now, math.inf
        if connections != self._connections:
            self._namesakes.call()
            log.info("connected to %s:%d, publishing under %s", self.settings.host, self.settings.port, self._base)
        self._state, self._retained, self._connections = state, retained, connections
        self._ha_restarted = self._stale_retained = False

    def send(self, name: str, payload: str | bytes) -> None:
        self.broker.publish(self._base + name, payload)

    def refuse(self, command: Command, cause: str) -> None:
        self.send(topics.RESULT, command.result(False, f"Nothing was done: {cause}."))

    def answer_look(self, answer: str, scene: bytes | None) -> None:
        self.broker.send_fresh(
            [*([(self._base + topics.SCENE, scene)] if scene else []), (self._base + topics.LOOK, answer)]
        )

    def save(self) -> None:
        """For a later run: the keys of the entities that Home Assistant may know, and the count of pictures."""
        if (announced := self._announced) != self._saved:
            self._files.write(ANNOUNCED_FILE, self._camera_id, "\n".join(sorted(announced)))
            self._saved = announced
        if (sent := self._pictures_sent) != self._pictures_saved:
            self._files.write(PICTURES_COUNT_FILE, self._camera_id, str(sent))
            self._pictures_saved = sent

    def announce(self, event: str, snapshot: bytes | None) -> None:
        """The snapshot goes first, so that an automation on the event finds it. A dropped event is never `last`."""
        self.broker.send_fresh(
            [*([(self._base + topics.SNAPSHOT, snapshot)] if snapshot else []), (self._base + topics.EVENT, event)],
            partial(self._delivered.append, event),
        )

    def close(self, state: CameraState) -> None:
        self.broker.flush()
        self._republish_due = math.inf
        self.update(state)
        self.broker.close()
        self.save()

    def _read_back(self, name: str, text: str) -> None:
        self._retained[name], self._stale_retained = text, True
        if name == topics.LAST:
            self._last_event = self._last_event or text
        elif name.startswith(topics.SEEN):
            with suppress(ValueError, OverflowError):
                seen = timestamp(datetime.fromisoformat(text).timestamp())
                self._seen_before |= {name.removeprefix(topics.SEEN): seen} if seen else {}

    def _send_picture(self, picture: Picture) -> None:
        """While the topic `picture` names a visit, the latest picture is that visit's."""
        self._pictures_sent += 1
        about = {"visit_id": picture.visit_id, "suggestion": picture.suggestion, "number": self._pictures_sent}
        self.send(topics.PICTURE, json.dumps(dict.fromkeys(about)))
        self.send(f"{topics.PICTURE}/{picture.visit_id}", picture.content)
        self.send(topics.PICTURE, json.dumps(about))

    def _waiting_payloads(self, waiting: Waiting | None) -> dict[str, str | bytes]:
        if not self.settings.teach:
            return {}
        about = {"visit_id": waiting and waiting.visit_id, "time": waiting and timestamp(waiting.time)}
        picture = {topics.WAITING_PICTURE: waiting.picture} if waiting and self.settings.snapshot else {}
        return {**picture, topics.WAITING_FORM: self._form, topics.WAITING: json.dumps(about)}

    def _retained_payloads(self, state: CameraState) -> dict[str, str | bytes]:
        ids = {person.id for person in state.people}
        self._seen_before = {key: seen for key, seen in self._seen_before.items() if key in ids}
        if not _names_nobody_removed(self._last_event, state.people):
            self._last_event = ""
        return {
            **{topics.PERSON + person.id: _switch(person.id in state.present) for person in state.people},
            **{topics.SEEN + key: seen for key, seen in (self._seen_before | state.seen).items() if key in ids},
            **self._waiting_payloads(state.waiting),
            topics.STRANGERS: str(state.strangers),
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
        keys = {*map(person_key, people), *discovery.consented}
        components, gone = discovery.components(people), Components()
        for key in sorted(announced - keys):
            if re.fullmatch(r"\w+", key):
                gone |= discovery.optional(people).get(key) or discovery.of_person(key, Person(key, key))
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
