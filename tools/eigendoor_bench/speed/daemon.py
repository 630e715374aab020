"""The daemon with a real broker: start-up, and the way from a deciding frame to a subscriber."""

import compileall
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path
from unittest import mock

import numpy as np

import edge_app
from edge_app.core.frame import Frame
from edge_app.daemon import serve
from edge_app.service.camera_supervisor import CameraSupervisor
from eigendoor_bench.context import BUILT_IN, Context
from eigendoor_bench.harness.cli import eigendoor, table
from eigendoor_bench.harness.processes import LOOPBACK, Daemon, Listener, Mosquitto, cpu_s, program, until

STARTS, RUNS = 7, 2


def service(context: Context) -> None:
    if not program("mosquitto"):
        print("\nSkipped the daemon: mosquitto is not installed.")
        return
    rows = [[label, *_measure(folder)] for label, folder in deployed_demos(context).items()]
    columns = ["", "from starting to the first frame judged, s", "its CPU, s"]
    columns += ["from a deciding frame to a subscriber, ms: median; most"]
    table("The daemon, on the demo's 640x480 video with MQTT", columns, rows)


def deployed_demos(context: Context) -> dict[str, Path]:
    """For each prior, the demo's folder, with its household's model in state/."""
    compileall.compile_dir(Path(edge_app.__file__).parent, quiet=1)  # as pip does when it installs
    folders = {label: context.folder() for label in context.priors}
    for label, folder in folders.items():
        eigendoor("demo", folder)
        if label == BUILT_IN:
            eigendoor("train", folder / "photos", "-o", folder / "home.eigen", "--network", "builtin")
        eigendoor("deploy", folder / "home.eigen", folder / "state")
    return folders


def _measure(folder: Path) -> list[str]:
    starts, delays = [], []
    with closing(Mosquitto(folder)) as broker, closing(Listener(broker.port)) as listener:
        settings = {"camera": {"source": "doorway.mp4"}, "mqtt": {"host": LOOPBACK, "port": broker.port}}
        for _ in range(STARTS):
            listener.drain()
            listener.messages.clear()
            began = time.monotonic()
            with closing(Daemon(folder, settings)) as daemon:
                until(lambda: listener.latest("camera") == "online")
                online = next(m.time for m in listener.messages if m.text == "online" and "camera" in m.topic)
                starts.append((online - began, cpu_s(daemon.process)))
        for _ in range(RUNS):
            delays += _delays(daemon.config, listener)
    delay = f"{1000 * np.median(delays):.1f}; {1000 * max(delays):.1f}"
    return [*(f"{each:.2f}" for each in np.median(starts, axis=0)), delay]


def _delays(config: Path, listener: Listener) -> list[float]:
    """The daemon's own loop, here so that the moment each frame was due can be seen."""
    listener.messages.clear()
    frames: list[float] = []
    take = CameraSupervisor.take

    def noting(supervisor: CameraSupervisor, due: float, enabled: bool, calm: bool) -> Frame | None:
        if frame := take(supervisor, due, enabled, calm):
            frames.append(frame.time)
        return frame

    with mock.patch.object(CameraSupervisor, "take", noting):
        serve(config)
    offset, delays = time.time() - time.monotonic(), []
    for event, message in zip(
        listener.events(), (m for m in listener.messages if m.topic.endswith("/event")), strict=True
    ):
        decided = datetime.fromisoformat(event["time"]).timestamp() - offset + 0.001  # it is cut to a millisecond
        delays.append(message.time - max(due for due in frames if due <= decided))
    return delays
