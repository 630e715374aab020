"""Teaching on an empty device, over a real broker: whom one visit names, and how long a name takes."""

import json
import os
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np
import tomlkit

from edge_app.core.frame import Frame
from edge_app.daemon import serve
from edge_app.formats.spool_entry import Entry, visit_id_of
from edge_app.service.camera_supervisor import CameraSupervisor
from edge_app.service.mqtt_commands import PER_S
from edge_app.settings import MAX_CAMERAS
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.layout import NETWORKS_FILE, SPOOL_FOLDER
from eigendoor_bench.context import VERIFIER, Context
from eigendoor_bench.harness.cli import table
from eigendoor_bench.harness.processes import LOOPBACK, Daemon, Listener, Mosquitto, program, until

FAST_DAEMON = [sys.executable, "-m", "eigendoor_bench.harness.fast_daemon"]

Span = tuple[float, float]


def teaching(context: Context) -> None:
    """In round n, each signer is taught from their nth clip, going round again if they have fewer."""
    if not program("mosquitto"):
        print("\nSkipped teaching: mosquitto is not installed.")
        return
    video = context.data / "video"
    clips = {folder.name: sorted(folder.iterdir()) for folder in sorted((video / "signers").iterdir())}
    signers = [clip for own in clips.values() for clip in own]
    crowd = [*sorted(video.glob("talking/*")), *sorted(video.glob("distant/*")), video / "doorway.mp4"]
    columns = []
    for kind in context.priors:
        door = _Door(context, kind == VERIFIER, signers)
        trials: list[tuple[Path, set[str]]] = []
        for number in range(max(map(len, clips.values()))):
            taught = {name: own[number % len(own)] for name, own in clips.items()}
            tried = [clip for own in clips.values() if number < len(own) for clip in own if clip not in taught.values()]
            trials += door.names_after(taught, tried).items()
        others = door.names_after({name: own[0] for name, own in clips.items()}, crowd)
        strangers = list(others.values())
        for name, own in clips.items():  # alone in a household, where the threshold is lowest
            strangers += door.names_after({name: own[0]}, [clip for clip in signers if clip not in own]).values()
        delays = [1000 * (end - start) for start, end in door.namings]
        columns.append(
            [
                f"{len(door.namings) - door.refused} of {len(door.namings)}",
                f"{sum(clip.parent.name in names for clip, names in trials)} of {len(trials)}",
                f"{sum(bool(names - {clip.parent.name}) for clip, names in trials)} of {len(trials)}",
                f"{sum(map(bool, strangers))} of {len(strangers)}",
                f"{np.median(delays):.0f}, {max(delays):.0f}",
                ", ".join(f"{1000 * door.longest_step(during):.0f}" for during in (True, False)),
            ]
        )
    labels = (
        "names accepted",
        "their other clips named",
        "given another signer's name",
        "clips of people who were not taught, named",
        "from cmd/name to its result, ms: median, worst",
        "the frame loop's longest step, ms: during a naming, otherwise",
    )
    table("Teaching from one visit", ["", *context.priors], list(zip(labels, *columns, strict=True)))


class _Door:
    def __init__(self, context: Context, has_networks: bool, clips: Sequence[Path]) -> None:
        self._context, self._has_networks = context, has_networks
        self.namings: list[Span] = []
        self.refused = 0
        self._steps: list[Span] = []
        folder = self._empty()
        self._watch(folder, clips, spool=True)
        store = EntryStore(folder / "state" / SPOOL_FOLDER)
        entries = sorted(map(store.read, store.ids()), key=lambda entry: len(entry.crops))
        self._visits = {clips[int(entry.camera)]: entry for entry in entries}

    def names_after(self, taught: Mapping[str, Path], clips: Sequence[Path]) -> dict[Path, set[str]]:
        folder = self._empty()
        self._teach(folder, {name: self._visits[clip] for name, clip in taught.items() if clip in self._visits})
        return self._watch(folder, clips, spool=False)

    def longest_step(self, during_naming: bool) -> float:
        return max(
            end - start
            for start, end in self._steps
            if any(start < over and began < end for began, over in self.namings) == during_naming
        )

    def _empty(self) -> Path:
        folder = self._context.folder()
        (folder / "state").mkdir()
        if self._has_networks and self._context.networks:
            (folder / "state" / NETWORKS_FILE).write_bytes(self._context.networks.encode())
        return folder

    def _watch(self, folder: Path, clips: Sequence[Path], spool: bool) -> dict[Path, set[str]]:
        """Each clip is a camera of its own, whose id is its index."""
        cameras = [{"id": str(index), "source": str(clip.absolute())} for index, clip in enumerate(clips)]
        names: dict[Path, set[str]] = {clip: set() for clip in clips}
        for start in range(0, len(clips), MAX_CAMERAS):
            settings = {"camera": cameras[start : start + MAX_CAMERAS], "spool": {"enabled": spool}}
            with closing(Daemon(folder, settings, FAST_DAEMON)) as daemon:
                if daemon.process.wait():
                    raise RuntimeError(daemon.log)
                for event in daemon.printed():
                    names[clips[int(event["camera"])]] |= {event["name"]} - {None}
        return names

    def _teach(self, folder: Path, visits: Mapping[str, Entry]) -> None:
        """The daemon's own loop, here so that its steps can be timed. People walk past meanwhile."""
        for entry in visits.values():
            EntryStore(folder / "state" / SPOOL_FOLDER).write(entry)
        source = self._context.data.absolute() / "video" / "doorway.mp4"
        take, taken = CameraSupervisor.take, list[float]()

        def timed(supervisor: CameraSupervisor, due: float, enabled: bool, calm: bool) -> Frame | None:
            self._steps += [(began, time.monotonic()) for began in taken[-1:] if len(taken) > 1]
            frame = take(supervisor, due, enabled, calm)
            taken.append(time.monotonic())
            return frame

        with closing(Mosquitto(folder)) as broker, closing(Listener(broker.port)) as listener:
            mqtt = {"host": LOOPBACK, "port": broker.port, "teach": True, "snapshot": True}
            settings = {"state_dir": "state", "camera": {"source": str(source)}, "mqtt": mqtt}
            (folder / "door.toml").write_text(tomlkit.dumps(settings))
            with ThreadPoolExecutor(1) as pool, mock.patch.object(CameraSupervisor, "take", timed):
                naming = pool.submit(self._name, listener, visits)
                serve(folder / "door.toml")
                naming.result()

    def _name(self, listener: Listener, visits: Mapping[str, Entry]) -> None:
        until(lambda: listener.latest("camera") == "online")
        for count, (name, entry) in enumerate(visits.items()):
            time.sleep(1 / PER_S)
            began, fields = time.monotonic(), {"visit_id": visit_id_of(entry.id), "name": name}
            listener.send("eigendoor/door/cmd/name", json.dumps(fields))
            until(lambda: len(listener.heard("result")) > count)  # noqa: B023
            result = [message for message in listener.messages if message.topic.endswith("/result")][-1]
            self.namings.append((began, result.time))
            self.refused += not json.loads(result.text)["ok"]
        os.kill(os.getpid(), signal.SIGTERM)
