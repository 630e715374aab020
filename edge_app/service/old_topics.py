"""Clears what the broker retains of a camera that has been renamed or removed, and so its device in Home Assistant."""

import logging
import math
import re
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from edge_app.core.matching.matcher import Person
from edge_app.formats import topics
from edge_app.formats.home_assistant import Discovery
from edge_app.service.state_dir import StateDir
from edge_app.service.stored_table import StoredTable
from edge_app.settings import Config
from edge_app.storage.layout import PUBLISHED_FILE

if TYPE_CHECKING:
    from edge_app.adapters.mqtt import Broker

log = logging.getLogger(__name__)

LISTEN_S = 1.0  # for the retained topics of people who are no longer known
# What a broker takes: no wildcard, control character, surrogate or non-character, and not too many levels.
_LAST_OF_PLANES = "".join(chr(plane << 16 | last) for plane in range(17) for last in (0xFFFE, 0xFFFF))
_LEVEL = rf"[^/+#\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_LAST_OF_PLANES}]{{1,1000}}"
_TOPIC = re.compile(rf"(?!\$){_LEVEL}(/{_LEVEL}){{1,11}}/?")


class OldTopics:
    """For the main thread. It has a connection of its own, for as long as there is something to clear."""

    def __init__(self, state_dir: StateDir) -> None:
        # By each camera's discovery topic, what its other topics begin with.
        self._published = StoredTable(state_dir, PUBLISHED_FILE, _is_topic)
        for damaged in [topic for topic in self._published if not _is_topic(topic)]:
            del self._published[damaged]
        self._broker: Broker | None = None
        self._config: Config | None = None
        self._old: dict[str, str] = {}
        self._bases: set[str] = set()  # of those, the ones that no camera has any more
        self._connections, self._due = 0, math.inf

    def maintain(self, config: Config, people: Iterable[Person]) -> None:
        if config is not self._config:
            self._begin(config)
        if (broker := self._broker) and broker.is_connected:
            if broker.connections != self._connections:  # what was sent on an earlier one may be lost
                self._connections, self._due = broker.connections, time.monotonic() + LISTEN_S
            elif time.monotonic() >= self._due:
                self._clear(broker, people)
            elif self._due == math.inf and broker.receipts.are_settled():
                self._finish()
        self._published.save()

    def close(self) -> None:
        if self._broker:
            self._broker.close()
        self._broker, self._connections = None, 0

    def _begin(self, config: Config) -> None:
        self.close()
        self._config = config
        if mqtt := config.mqtt:
            current = {Discovery(mqtt, each.id).topic: f"{mqtt.prefix}/{each.id}/" for each in config.cameras}
            self._published.update(current)
            self._old = {topic: base for topic, base in self._published.items() if topic not in current}
            self._bases = set(self._old.values()) - set(current.values())
            if self._old:
                from edge_app.adapters.mqtt import Broker

                filters = [f"{base}{name}+" for base in self._bases for name in (topics.PERSON, topics.SEEN)]
                self._broker = Broker(mqtt, filters, None, lambda _: None, checked=list(self._old))

    def _clear(self, broker: "Broker", people: Iterable[Person]) -> None:
        """Availability goes after the rest: a door that still has the id takes that as its cue to publish again."""
        own = [name + person.id for person in people for name in (topics.PERSON, topics.SEEN)]
        heard = [message.topic for message in broker.received() if message.retain]
        for topic in (*self._old, *heard, *(base + name for base in self._bases for name in (*own, *topics.RETAINED))):
            broker.retain(topic, "")
        self._due = math.inf

    def _finish(self) -> None:
        for topic in self._old:
            log.info("cleared what the broker kept under %s", self._published.pop(topic))
        self.close()


def _is_topic(text: object) -> bool:
    return type(text) is str and bool(_TOPIC.fullmatch(text))
