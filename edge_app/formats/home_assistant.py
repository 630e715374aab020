"""The device as Home Assistant's MQTT discovery describes it."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from edge_app import VERSION
from edge_app.core.matching.matcher import Person
from edge_app.formats import topics
from edge_app.formats.commands import SHOWN_VISIT
from edge_app.formats.event import EVENT_TYPES, LOOK_TYPES
from edge_app.formats.lesson import STRANGER
from edge_app.formats.names import MAX_LETTERS
from edge_app.settings import MqttSettings

Components = dict[str, dict[str, Any]]

CHOOSE = "Who?"  # heads the list of people. No name has a question mark
# A dashboard shows what was picked or typed until the entity's state changes, so each answer makes that flicker.
FORM_SENT, FORM_READY = "sent", "ready"

# A field of the status, its entity's name, and what else Home Assistant should know of it.
_MEASURED = {"state_class": "measurement"}
_DIAGNOSTICS: dict[str, tuple[str, dict[str, Any]]] = {
    "faces_waiting": ("Faces waiting for review", {"icon": "mdi:account-question", **_MEASURED}),
    "people": ("People enrolled", {"icon": "mdi:account-group"}),
    "model_id": ("Model", {"icon": "mdi:tag"}),
    "fps": ("Frames a second", {"icon": "mdi:filmstrip", "unit_of_measurement": "fps", **_MEASURED}),
    "cpu_percent": ("CPU", {"icon": "mdi:chip", "unit_of_measurement": "%", **_MEASURED}),
    "temperature_c": ("Temperature", {"device_class": "temperature", "unit_of_measurement": "°C", **_MEASURED}),
    "events_dropped": ("Events dropped", {"icon": "mdi:message-alert", "state_class": "total_increasing"}),
}


def person_key(person: Person) -> str:
    """Names a person's entities. It does not spell their name, so it can be kept until they are surely removed."""
    return _digest(person.id, 12)


class Discovery:
    def __init__(self, settings: MqttSettings, camera_id: str) -> None:
        self._base, self._camera_id = f"{settings.prefix}/{camera_id}", camera_id
        slug = "_".join(["eigendoor", *re.findall("[a-z0-9]+", camera_id.lower())])
        self._id = slug if slug.replace("_", "/", 1) == self._base else f"{slug}_{_digest(self._base, 6)}"
        self.topic = f"{settings.discovery_prefix}/device/{self._id}/config"
        consents = {
            "snapshot": settings.snapshot,
            "scene": settings.scene,
            "teach": settings.teach,
            "waiting_picture": settings.teach and settings.snapshot,
        }
        self.consented = [key for key, is_given in consents.items() if is_given]  # keys of optional()

    def payload(self, components: Components) -> str:
        device = {"identifiers": [self._id], "name": f"eigendoor {self._camera_id}", "model": "eigendoor"}
        origin = {"name": "eigendoor", "sw_version": VERSION}
        return json.dumps({"device": device | {"sw_version": VERSION}, "origin": origin, "components": components})

    def components(self, people: Sequence[Person]) -> Components:
        last = "{{ (value_json.name or value_json.event_type) if value_json is defined else None }}"
        status = {"state_topic": self._topic(topics.STATUS), "entity_category": "diagnostic"}
        components = {
            **self._entity(
                "visitor", "event", "Visitor", state_topic=self._topic(topics.EVENT), event_types=EVENT_TYPES
            ),
            **self._entity(
                "last_person", "sensor", "Last person", state_topic=self._topic(topics.LAST), value_template=last
            ),
            **self._entity(
                "motion", "binary_sensor", "Motion", True, state_topic=self._topic(topics.MOTION), device_class="motion"
            ),
            **self._entity(
                "enabled",
                "switch",
                "Camera",
                icon="mdi:cctv",
                state_topic=self._topic(topics.ENABLED),
                command_topic=self._topic(topics.SET_ENABLED),
            ),
            **self._entity("test", "button", "Test", command_topic=self._topic(topics.TEST), entity_category="config"),
            **self._entity(
                "problem",
                "binary_sensor",
                "Problem",
                device_class="problem",
                value_template="{{ 'ON' if value_json.problems else 'OFF' }}",
                json_attributes_topic=self._topic(topics.STATUS),
                json_attributes_template="{{ {'problems': value_json.problems} | tojson }}",
                **status,
            ),
            **self._entity(
                "strangers",
                "sensor",
                "Strangers in view",
                True,
                state_topic=self._topic(topics.STRANGERS),
                icon="mdi:account-alert",
                **_MEASURED,
            ),
            **self._button("look", "Look", topics.ASK_LOOK, "mdi:eye"),
            **self._entity(
                "in_view",
                "event",
                "In view",
                state_topic=self._topic(topics.LOOK),
                event_types=LOOK_TYPES,
                icon="mdi:eye",
            ),
            **{kind: self._trigger(kind, "visitor", "event_type", kind) for kind in ("unrecognised", "unclear")},
        }
        for key, (name, more) in _DIAGNOSTICS.items():
            template = f"{{{{ value_json.{key} }}}}"
            components |= self._entity(key, "sensor", name, value_template=template, **status, **more)
        for person in people:
            components |= self.of_person(person_key(person), person)
        optional = self.optional(people)
        return components | {key: each for group in self.consented for key, each in optional[group].items()}

    def optional(self, people: Sequence[Person]) -> dict[str, Components]:
        """The entities that come and go with a consent."""
        snapshot = self._entity("snapshot", "image", "Snapshot", image_topic=self._topic(topics.SNAPSHOT))
        stranger = self._entity(
            "stranger",
            "image",
            "Last stranger",
            image_topic=self._topic(f"{topics.PICTURE}/+"),
            json_attributes_topic=self._topic(topics.PICTURE),
        )
        waiting_picture = self._entity(
            "waiting_picture", "image", "Who is this?", image_topic=self._topic(topics.WAITING_PICTURE)
        )
        return {
            "snapshot": snapshot | stranger,
            "scene": self._entity("scene", "image", "Scene", image_topic=self._topic(topics.SCENE)),
            "teach": self._about_the_visitor(self._answers(people)) | self._teaching_state(),
            "waiting_picture": self._about_the_visitor(waiting_picture),
        }

    def _answers(self, people: Sequence[Person]) -> Components:
        """The list and the field empty themselves for the next visitor."""

        def emptied(ready: str, sent: str) -> str:
            return f"{{{{ '{sent}' if value == '{FORM_SENT}' else '{ready}' }}}}"

        naming = {
            "state_topic": self._topic(topics.WAITING_FORM),
            "command_topic": self._topic(topics.NAME),
            "command_template": f'{{"visit_id": "{SHOWN_VISIT}", "name": {{{{ value | string | tojson }}}}}}',
        }
        names = [CHOOSE, *sorted((person.name for person in people), key=str.casefold)]
        stranger = json.dumps({"visit_id": SHOWN_VISIT, "as": STRANGER})
        return {
            **self._entity(
                "this_is",
                "select",
                "This is",
                options=names,
                value_template=emptied(CHOOSE, "None"),
                icon="mdi:account-check",
                **naming,
            ),
            **self._entity(
                "new_name",
                "text",
                "New name",
                max=MAX_LETTERS,
                value_template=emptied("", "…"),
                icon="mdi:account-plus",
                **naming,
            ),
            **self._button("is_stranger", "Stranger", topics.NAME, "mdi:account-off", payload_press=stranger),
            **self._button("skip", "Skip", topics.SKIP, "mdi:skip-next"),
        }

    def _teaching_state(self) -> Components:
        waiting, result = self._topic(topics.WAITING), self._topic(topics.RESULT)
        return {
            **self._button("undo", "Undo", topics.UNDO, "mdi:undo"),
            **self._entity(
                "waiting",
                "binary_sensor",
                "Visitor waiting for a name",
                state_topic=waiting,
                value_template="{{ 'ON' if value_json.visit_id else 'OFF' }}",
                json_attributes_topic=waiting,
                icon="mdi:account-question",
            ),
            **self._entity(
                "result",
                "sensor",
                "Last answer",
                state_topic=result,
                value_template="{{ value_json.message[:255] }}",
                icon="mdi:message-text",
            ),
        }

    def _about_the_visitor(self, components: Components) -> Components:
        """They are available only while somebody is waiting for a name."""
        template = "{{ 'online' if value_json is defined and value_json.visit_id else 'offline' }}"
        waiting = {"topic": self._topic(topics.WAITING), "value_template": template}
        return {key: each | {"availability": [*each["availability"], waiting]} for key, each in components.items()}

    def _button(self, key: str, name: str, topic: str, icon: str, **more: Any) -> Components:
        return self._entity(key, "button", name, command_topic=self._topic(topic), icon=icon, **more)

    def of_person(self, key: str, person: Person) -> Components:
        entity_id = "_".join([self._id, *re.findall("[a-z0-9]+", person.id)])
        sensor = self._entity(
            key,
            "binary_sensor",
            person.name,
            True,
            state_topic=self._topic(topics.PERSON + person.id),
            device_class="occupancy",
            default_entity_id=f"binary_sensor.{entity_id}",
        )
        seen = self._entity(
            f"{key}_seen",
            "sensor",
            f"{person.name} last seen",
            state_topic=self._topic(topics.SEEN + person.id),
            device_class="timestamp",
            default_entity_id=f"sensor.{entity_id}_last_seen",
        )
        return sensor | seen | {f"{key}_arrives": self._trigger("arrives", person.name, "person_id", person.id)}

    def _entity(self, key: str, platform: str, name: str, needs_camera: bool = False, /, **more: Any) -> Components:
        """The switch and the diagnostics must stay available while the camera is not, and a test event must arrive."""
        names = [topics.AVAILABILITY, topics.CAMERA] if needs_camera else [topics.AVAILABILITY]
        component = {
            "platform": platform,
            "name": name,
            "unique_id": f"{self._id}_{key}",
            "default_entity_id": f"{platform}.{self._id}_{key}",
            "availability": [{"topic": self._topic(topic)} for topic in names],
            "availability_mode": "all",
        }
        return {key: component | more}

    def _trigger(self, kind: str, who: str, field: str, value: str) -> dict[str, Any]:
        return {
            "platform": "device_automation",
            "automation_type": "trigger",
            "type": kind,
            "subtype": who,
            "topic": self._topic(topics.EVENT),
            "value_template": f"{{{{ value_json.{field} }}}}",
            "payload": value,
        }

    def _topic(self, name: str) -> str:
        return f"{self._base}/{name}"


def removals(components: Components) -> Components:
    """What tells Home Assistant to remove these."""
    return {key: {"platform": component["platform"]} for key, component in components.items()}


def _digest(text: str, digits: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:digits]
