"""A real broker, a subscriber and the daemon, each on loopback, for the tests, the benchmark and the soak."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import tomlkit
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge_app.storage.control_socket import ask_daemon

LOOPBACK = "127.0.0.1"
T = TypeVar("T")


def program(name: str) -> str | None:
    return shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


def until(condition: Callable[[], T], timeout_s: float = 40) -> T:
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the condition on line {condition.__code__.co_firstlineno} never held")
        time.sleep(0.02)
    return result


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def cpu_s(process: "subprocess.Popen[bytes]") -> float:
    """Of all its threads so far, from Linux's /proc."""
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


class Mosquitto:
    """`port` allows anybody. `guarded_port` has the listener settings in `guard`."""

    def __init__(self, folder: Path, guard: str = "") -> None:
        self.port, self.guarded_port, self._settings = free_port(), free_port(), folder / "mosquitto.conf"
        self._log = folder / "mosquitto.log"
        # "user root" only stops a root Mosquitto from changing to a user who cannot read the test's files.
        lines = ["per_listener_settings true", "user root", "set_tcp_nodelay true", "log_dest stderr"]
        lines += [f"listener {self.port} {LOOPBACK}", "allow_anonymous true"]
        self._settings.write_text("\n".join([*lines, f"listener {self.guarded_port} {LOOPBACK}", guard, ""]))
        self.start()

    def start(self) -> None:
        with self._log.open("ab") as log:
            self.process = subprocess.Popen([str(program("mosquitto")), "-c", self._settings], stderr=log)
        until(lambda: listening(self.guarded_port))

    @property
    def log(self) -> str:
        return self._log.read_text("utf-8")

    def close(self, how: signal.Signals = signal.SIGKILL) -> None:
        self.process.send_signal(how)
        self.process.wait()

    def retained(self) -> dict[str, str]:
        with closing(Listener(self.port)) as listener:
            listener.drain()
            return {message.topic: message.text for message in listener.messages if message.retained}


@dataclass(frozen=True)
class Heard:
    topic: str
    payload: bytes
    retained: bool
    time: float

    @property
    def text(self) -> str:
        return self.payload.decode()


class Listener:
    """Subscribes to everything, and reconnects sooner than the daemon does."""

    def __init__(self, port: int, topics: str = "#") -> None:
        self.messages: list[Heard] = []
        self._subscribed, self._topics = threading.Event(), topics
        self.client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe(topics)  # type: ignore[assignment]
        client.on_subscribe = lambda *_: self._subscribed.set()
        client.on_message = lambda _, __, m: self.messages.append(
            Heard(m.topic, bytes(m.payload), m.retain, time.monotonic())
        )
        client.reconnect_delay_set(0.05, 0.05)  # type: ignore[arg-type]
        client.connect(LOOPBACK, port)
        client.loop_start()
        until(self._subscribed.is_set)

    def heard(self, name: str, base: str = "eigendoor/door/") -> list[str]:
        return [message.text for message in self.messages if message.topic == base + name]

    def latest(self, name: str, base: str = "eigendoor/door/") -> str | None:
        return next(reversed(self.heard(name, base)), None)

    def events(self) -> list[dict[str, Any]]:
        return [json.loads(message.text) for message in self.messages if message.topic.endswith("/event")]

    def status(self, base: str = "eigendoor/door/") -> dict[str, Any]:
        return json.loads(self.latest("status", base) or "{}")

    def send(self, topic: str, payload: str | bytes = "", retain: bool = False) -> None:
        self.client.publish(topic, payload, 1, retain).wait_for_publish(30)

    def drain(self) -> None:
        """Wait for all that the broker has sent so far."""
        self._subscribed.clear()
        self.client.subscribe("nothing/here")
        until(self._subscribed.is_set)

    def close(self) -> None:
        self.client.disconnect()
        self.client.loop_stop()


class Daemon:
    """`eigendoord`, with its configuration, state, output and log in one folder."""

    def __init__(
        self, folder: Path, settings: Mapping[str, Any], command: Sequence[str] = (), **environment: str
    ) -> None:
        folder.mkdir(exist_ok=True)
        self.config, self.state = folder / "door.toml", folder / settings.get("state_dir", "state")
        self._out, self._log = folder / "daemon.out", folder / "daemon.log"
        self.configure(settings)
        with self._out.open("wb") as out, self._log.open("wb") as log:
            arguments = [*(command or [sys.executable, "-m", "edge_app"]), "--config", str(self.config)]
            self.process = subprocess.Popen(arguments, stdout=out, stderr=log, env=os.environ | environment)

    def configure(self, settings: Mapping[str, Any]) -> None:
        self.settings = {"state_dir": "state", **settings}
        self.config.write_text(tomlkit.dumps(self.settings), "utf-8")

    @property
    def log(self) -> str:
        return self._log.read_text("utf-8")

    def printed(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self._out.read_text("utf-8").splitlines()]

    def announced(self) -> list[str]:
        """The name, or else the type, of each printed event."""
        return [event["name"] or event["event_type"] for event in self.printed()]

    def status(self) -> dict[str, Any]:
        answer = ask_daemon(self.state, "status")
        return answer.fields if answer else {}

    def measure(self, field: str) -> int:
        """From Linux's /proc/PID/status, such as VmHWM in kB, or Threads."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return int(next(line for line in lines if line.startswith(f"{field}:")).split()[1])

    def close(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        try:
            return self.process.wait(40)
        finally:
            self.process.kill()
