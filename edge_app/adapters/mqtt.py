"""Publishes events and availability to an MQTT broker, from paho's own thread."""

import logging
import threading
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from edge_app.config import MqttSettings

log = logging.getLogger(__name__)

KEEPALIVE_S = 30
FIRST_CONNECTION_S = 3.0  # how long start-up waits for a broker that neither accepts nor refuses
GOODBYE_S = 2.0


class Publisher:
    def __init__(self, settings: MqttSettings, camera_id: str) -> None:
        self._settings = settings
        self._base = f"{settings.prefix}/{camera_id}"
        self._answered = threading.Event()
        self._trouble = ""
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.suppress_exceptions = True  # an exception in a callback would end the network thread for good
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.will_set(f"{self._base}/availability", "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 30)
        if settings.username:
            client.username_pw_set(settings.username, settings.password)

    def __enter__(self) -> "Publisher":
        self._client.connect_async(self._settings.host, self._settings.port, KEEPALIVE_S)
        self._client.loop_start()
        self._answered.wait(FIRST_CONNECTION_S)
        return self

    def __exit__(self, *_: object) -> None:
        # A clean disconnection sends no last will.
        goodbye = self._client.publish(f"{self._base}/availability", "offline", qos=1, retain=True)
        if not goodbye.rc:
            goodbye.wait_for_publish(GOODBYE_S)
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, event: str) -> None:
        """QoS 0 and never queued: a late "Anna is here" would open a door for nobody."""
        if not self._client.is_connected() or self._client.publish(f"{self._base}/event", event).rc:
            log.warning("an event was dropped, because the broker is not connected")

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            self._report(f"refused the connection ({reason}); check mqtt.username and mqtt.password")
            return
        client.publish(f"{self._base}/availability", "online", retain=True)
        log.info("connected to %s:%d, publishing under %s/", self._settings.host, self._settings.port, self._base)
        self._trouble = ""
        self._answered.set()

    def _on_connect_fail(self, _client: Client, _data: Any) -> None:
        self._report("cannot be reached; check mqtt.host and mqtt.port")

    def _report(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("the broker %s:%d %s. Retrying", self._settings.host, self._settings.port, trouble)
        self._trouble = trouble
        self._answered.set()
