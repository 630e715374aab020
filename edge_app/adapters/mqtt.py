"""The connection to an MQTT broker. No call here waits for the network, except those that open and close it."""

import logging
import os
import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edge_app.adapters.mqtt_receipts import Receipts
from edge_app.config import password_hint
from edge_app.errors import BadInput
from edge_app.settings import MqttSettings

log = logging.getLogger(__name__)

KEEPALIVE_S = 15
RETRY_S = (1, 15)  # the first pause, and the longest that doubling reaches
FRESH_S = 2.0  # an event that the broker is not ready for within this is dropped
GOODBYE_S = 2.0  # how long closing waits for the broker to take "offline"
MAX_PACKET_BYTES = 64 << 10  # an MQTT 5 broker sends us nothing larger
MAX_HELD_TOPICS, MAX_HELD_IN_ORDER = 2000, 32
LARGE_BYTES = 1000  # no broker's size limit is lower
NO_TOPIC = "eigendoor/probe"  # to unsubscribe from it changes nothing, and gets an answer

Message = tuple[str, str | bytes]


class _Client(Client):
    start_connecting: Callable[[], None]

    def reconnect(self) -> Any:
        """paho would send again what was never acknowledged, and it would be stale by now."""
        with self._out_message_mutex:
            self._out_messages.clear()
        return super().reconnect()

    def loop_forever(self, *arguments: Any, **options: Any) -> Any:
        """paho's thread ends for good on any exception, such as from a peer that does not speak MQTT."""
        while True:
            try:
                return super().loop_forever(*arguments, **options)
            except Exception:
                self.on_connect_fail(self, None)  # type: ignore[misc]
                time.sleep(RETRY_S[1])
                if self.user_data_get().is_set():
                    return None
                self.start_connecting()


class Broker:
    """A connection that reconnects by itself, and never delivers an event late."""

    def __init__(
        self,
        settings: MqttSettings,
        topics: Sequence[str],
        will: str | None,
        report: Callable[[str], None],
        checked: Sequence[str] = (),
        in_order: Sequence[str] = (),
    ) -> None:
        """Starts to connect. `report` is called with what is wrong, or with "" once connected.

        `receipts` says whether the broker takes what is published on the `checked` topics. On those that are
        `in_order`, a new message does not take the place of the one before.
        """
        self._settings, self._will, self._report = settings, will, report
        self._checked, self._in_order, self.receipts = checked, in_order, Receipts()
        self._topics, self._echoed = topics, set[str]()
        self._large: set[str] = set()  # the checked topics that have had a large message
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._inbox: dict[str, MQTTMessage] = {}
        self._queue: list[MQTTMessage] = []
        self._waiting: dict[int | None, tuple[float, Sequence[Message], Callable[[], None]]] = {}
        self._accepted = self._refused = False
        self.answered = threading.Event()  # the first attempt has ended, one way or the other
        self.connections = self.dropped = 0
        name = os.urandom(7).hex()  # two clients with one id would throw each other out, as copies of one SD card would
        protocol = MQTTv5 if settings.protocol == "5" else MQTTv311
        self._client = client = _Client(CallbackAPIVersion.VERSION2, f"eigendoor{name}", None, self._closed, protocol)
        client.suppress_exceptions = True
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_disconnect, client.on_message = self._on_disconnect, self._on_message
        client.on_unsubscribe, client.on_socket_open = self._on_unsubscribe, _disable_nagle
        client.on_publish = lambda _, __, number, reason, ___: self.receipts.answer(number, not reason.is_failure)
        client.max_inflight_messages = 0  # no limit, so that none is held back and overtaken
        client.reconnect_delay_set(*RETRY_S)
        if will:
            client.will_set(will, "offline", qos=1, retain=True)
        if settings.username:
            client.username_pw_set(settings.username, settings.password or None)
        if settings.tls:
            client.tls_set_context(tls_context(settings))
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = MAX_PACKET_BYTES
        properties = limits if protocol == MQTTv5 else None
        client.start_connecting = partial(
            client.connect_async, settings.host, settings.port, KEEPALIVE_S, properties=properties
        )
        client.start_connecting()
        client.loop_start()

    @property
    def is_connected(self) -> bool:
        return self._accepted

    def retain(self, topic: str, payload: str | bytes) -> None:
        self.publish(topic, payload, retain=True)

    def publish(self, topic: str, payload: str | bytes, retain: bool = False) -> None:
        """Nothing queues up while the broker is away."""
        if not self._accepted:
            return
        if topic in self._checked and len(payload) > LARGE_BYTES:
            self._large.add(topic)
        if topic in self._echoed:
            self.receipts.expect(topic, topic)
            self._client.publish(topic, payload, retain=retain)
            self._client.unsubscribe(NO_TOPIC)
        elif topic in self._checked:
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            if not retain:
                properties.MessageExpiryInterval = round(FRESH_S)  # or the broker would keep it for absent subscribers
            self.receipts.expect(self._client.publish(topic, payload, 1, retain, properties).mid, topic)
        else:
            self._client.publish(topic, payload, retain=retain)

    def refusal(self) -> str:
        """What the broker does not let us publish, or nothing."""
        if not (refused := self.receipts.refused()):
            return ""
        does, may = ("does not send back", "write and read") if self._echoed else ("refuses", "write")
        user = f"the user {self._settings.username}" if self._settings.username else "a client with no user name"
        return (
            f"the broker {self._settings.host}:{self._settings.port} {does} what is published on {', '.join(refused)}; "
            f"in its access list, let {user} {may} {self._settings.prefix}/# and {self._settings.discovery_prefix}/#"
            + ", and check that it has no limit on a message's size"
            * bool(self._large & self._echoed)
        )

    def send_fresh(self, messages: Sequence[Message], on_sent: Callable[[], None] = lambda: None) -> None:
        """Send now or never: a late "Anna is here" would open a door for nobody.

        A frozen broker's socket still takes data, and would deliver it on thawing. So the messages wait for the answer
        to a request that changes nothing. `on_sent` is called on the network's thread.
        """
        with self._lock:
            failed, number = self._client.unsubscribe(NO_TOPIC) if self._accepted else (True, None)
            if failed:
                self._drop()
            else:
                self._waiting[number] = (time.monotonic() + FRESH_S, messages, on_sent)

    def received(self) -> list[MQTTMessage]:
        """Since the last call. A flood costs no memory: it is the newest on each topic, or else only so many."""
        with self._lock:
            self._expire(time.monotonic())
            messages, self._inbox, self._queue = [*self._inbox.values(), *self._queue], {}, []
        return messages

    def flush(self) -> None:
        """Wait until the fresh messages are sent or dropped."""
        while self._waiting:
            time.sleep(0.005)
            with self._lock:
                self._expire(time.monotonic())

    def close(self) -> None:
        self._closed.set()
        if self._will and self._accepted:  # a clean disconnection sends no will
            goodbye = self._client.publish(self._will, "offline", qos=1, retain=True)
            if not goodbye.rc:
                goodbye.wait_for_publish(GOODBYE_S)
        self._client.disconnect()
        deadline = time.monotonic() + 0.2
        while self._accepted and time.monotonic() < deadline:  # joining the thread could wait on a frozen broker
            time.sleep(0.005)

    def _expire(self, now: float) -> None:
        for number in [number for number, (deadline, *_) in self._waiting.items() if deadline < now]:
            del self._waiting[number]
            self._drop()

    def _drop(self) -> None:
        self.dropped += 1
        log.warning("an event was dropped, because the broker is not answering")

    def _on_unsubscribe(self, _client: Client, _data: Any, number: int, *_: Any) -> None:
        self.receipts.note_alive()
        with self._lock:
            self._expire(time.monotonic())
            if number in self._waiting:
                messages, on_sent = self._waiting[number][1:]
                for topic, payload in messages:
                    self.publish(topic, payload)
                on_sent()
                del self._waiting[number]  # last, since flush() waits for this

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        message.payload = message.payload[: MAX_PACKET_BYTES + 1]  # enough to show that it is too long
        if message.topic in self._echoed and not message.retain:
            self.receipts.answer(message.topic, True)
        with self._lock:
            if message.topic in self._in_order:
                self._queue += [message] * (len(self._queue) < MAX_HELD_IN_ORDER)
            elif len(self._inbox) < MAX_HELD_TOPICS:
                self._inbox[message.topic] = message

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        self._refused = reason.is_failure
        if self._closed.is_set():
            client.disconnect()
        elif reason == "Unsupported protocol version":
            self._fail('does not speak this version of MQTT; set mqtt.protocol = "3.1.1"')
        elif reason.is_failure:
            hint = password_hint(self._settings.password)
            self._fail(f"refused the connection ({reason}); check mqtt.username and mqtt.password{hint}")
        else:
            # At QoS 1, a message over the broker's size limit ends the connection, and would end every next one.
            suspects = self.receipts.forget_awaited() & self._large
            self._echoed = suspects if self._settings.protocol == "5" else set(self._checked)
            if topics := dict.fromkeys([*self._topics, *self._echoed]):
                client.subscribe([(topic, 0) for topic in topics])
            self._accepted = True
            self.connections += 1
            self._report("")
            self.answered.set()

    def _on_connect_fail(self, _client: Client, _data: Any) -> None:
        error = sys.exception()  # paho calls this while it handles the error, and does not pass it on
        self._accepted = False
        tls = self._settings.tls  # without it, ssl is never loaded
        if tls and isinstance(error, ssl.SSLCertVerificationError):
            remedy = "check mqtt.ca_file, that mqtt.host is the name in the certificate, and the clock"
            self._fail(f"has a certificate that cannot be trusted ({error.verify_message}); {remedy}")
        elif isinstance(error, ConnectionResetError) or (tls and isinstance(error, ssl.SSLError)):
            self._fail("did not complete TLS; check mqtt.tls, mqtt.port and mqtt.cert_file")
        else:
            self._fail("cannot be reached; check mqtt.host and mqtt.port")

    def _on_disconnect(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if self._accepted:
            self._accepted = False
            self._fail("has stopped answering" if reason == "Keep alive timeout" else "has closed the connection")
        elif reason == "Keep alive timeout":
            self._fail("does not answer; check that it is running")
        elif not self._refused:
            keys = "mqtt.cert_file and mqtt.key_file" if self._settings.tls else "mqtt.tls"
            self._fail(f"hung up before the login; check mqtt.port, {keys}, and mqtt.protocol for an old broker")

    def _fail(self, problem: str) -> None:
        if not self._closed.is_set():
            self._report(f"the broker {self._settings.host}:{self._settings.port} {problem}")
        self.answered.set()


def _disable_nagle(_client: Client, _data: Any, connection: Any) -> None:
    """Otherwise a small message waits 40 ms for the one before it to be acknowledged."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def tls_context(settings: MqttSettings) -> "ssl.SSLContext":
    """The broker's certificate and name are always checked. Raises BadInput if a file is bad."""
    keys = "mqtt.ca_file"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file or None)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 would refuse a CA made as Mosquitto's manual says
        if settings.cert_file:
            keys = "mqtt.cert_file and mqtt.key_file"
            context.load_cert_chain(settings.cert_file, settings.key_file or None, password="")
    except OSError as error:
        remedy = "give PEM files that the daemon may read, with no passphrase"
        raise BadInput(f"{keys}: cannot be used ({error.strerror}); {remedy}") from error
    return context
