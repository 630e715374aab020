"""The daemon with a real broker: memory, start-up, and the way from a deciding frame to a subscriber."""

import time
from contextlib import closing
from datetime import datetime
from pathlib import Path
from unittest import mock

import numpy as np

from edge_app.core.frame import Frame
from edge_app.daemon import serve
from edge_app.service.camera_supervisor import CameraSupervisor
from eigendoor_bench.context import Context
from eigendoor_bench.harness.cli import eigendoor, table
from eigendoor_bench.harness.processes import LOOPBACK, Daemon, Listener, Mosquitto, program, until

RUNS = 3


def service(context: Context) -> None:
    if not program("mosquitto"):
        print("\nSkipped the daemon: mosquitto is not installed.")
        return
    folder = context.folder()
    eigendoor("demo", folder)
    eigendoor("deploy", folder / "home.eigen", folder / "state")
    starts, peaks, delays = [], [], []
    with closing(Mosquitto(folder)) as broker, closing(Listener(broker.port)) as listener:
        settings = {"camera": {"source": "doorway.mp4"}, "mqtt": {"host": LOOPBACK, "port": broker.port}}
        for _ in range(RUNS):
            listener.messages.clear()
            began = time.monotonic()
            with closing(Daemon(folder, settings)) as daemon:
                until(lambda: listener.latest("camera") == "online")
                starts.append(
                    next(m.time for m in listener.messages if m.text == "online" and "camera" in m.topic) - began
                )
                until(lambda: len(listener.events()) == 4)
                time.sleep(3)
                peaks.append(daemon.measure("VmHWM") * 1024 / 1e6)
            delays += _delays(daemon.config, listener)
    rows = [
        ["peak resident memory", f"{max(peaks):.0f} MB"],
        ["from starting to the first frame judged", f"{np.median(starts):.2f} s"],
        [
            f"from a deciding frame to a subscriber, {len(delays)} events",
            f"{1000 * np.median(delays):.1f} ms, at most {1000 * max(delays):.1f}",
        ],
    ]
    table("The daemon, on the demo's 640x480 video with MQTT", ["", "measured"], rows)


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
