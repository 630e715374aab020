"""The whole daemon beside the whole reference peer, both watching one H.264 stream at once, in real time."""

import itertools
import random
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from edge_app.core.arrays import ImageArray
from edge_app.core.matching.matcher import Person
from edge_app.formats.model import encode
from edge_app.storage.layout import MODEL_FILE
from eigendoor_bench.accuracy.skimming import KEYFRAMES_S, doorstep_of, pictures_of, scene_of, walks_up
from eigendoor_bench.accuracy.visit_scenes import Cast, Scene
from eigendoor_bench.context import MOBILEFACENET, YUNET, Context
from eigendoor_bench.harness.cli import table
from eigendoor_bench.harness.coding import CODINGS, Coding, Encoder, write_mp4
from eigendoor_bench.harness.processes import LOOPBACK, Daemon, Listener, Mosquitto, cpu_s, program
from eigendoor_bench.harness.rtsp import RtspServer

PART_S, PARTS, VISIT_PARTS = 30, 20, (3, 9, 15)  # ten minutes
EMPTY_PARTS = 2  # different ones; they are used over and over, since encoding takes long


def doorstep(context: Context) -> None:
    if not all(map(program, ("mosquitto", "ffmpeg", "micromamba"))):
        print("\nSkipped the doorstep: it needs mosquitto, ffmpeg and micromamba.")
        return
    if not context.has("the reference peer", YUNET, MOBILEFACENET):
        return
    cast, model, room = doorstep_of(context)
    model = replace(model, people=tuple(Person(f"member-{n}", each.name) for n, each in enumerate(model.people)))
    cases = {context.folder(): case for case in itertools.product(CODINGS, KEYFRAMES_S)}
    for folder, (label, keyframe_s) in cases.items():
        _record(folder, CODINGS[label], keyframe_s, cast, room)
        (folder / "state").mkdir(0o700)
        (folder / "state" / MODEL_FILE).write_bytes(encode(model))
    rows = [
        [label, keyframe_s, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}", f"{visits} of {len(VISIT_PARTS)}"]
        for (label, keyframe_s), (ours, theirs, visits) in zip(
            cases.values(), _watch(list(cases), context.peers, PARTS * PART_S), strict=True
        )
    ]
    networks = "with" if context.networks else "without"
    table(
        f"CPU of the whole process, from its start: ten minutes of doorstep over RTSP, {networks} the networks",
        ["stream", "keyframes, s apart", "eigendoord with MQTT, s", "reference peer, s", "times less", "announced"],
        rows,
    )


def _record(folder: Path, coding: Coding, keyframe_s: int, cast: Cast, room: ImageArray) -> None:
    encoder, rng = Encoder(coding, keyframe_s), random.Random(0)
    empty = [encoder.encode(pictures_of(Scene("", [], room, 0), PART_S)) for _ in range(EMPTY_PARTS)]
    parts = [empty[index % EMPTY_PARTS] for index in range(PARTS)]
    for index, name in zip(VISIT_PARTS, cast.anybody(rng, len(VISIT_PARTS)), strict=True):
        scene = scene_of(name, cast.sprite(name, rng), walks_up(rng), rng.uniform(0, PART_S / 2), room)
        parts[index] = encoder.encode(pictures_of(scene, PART_S))
    write_mp4(itertools.chain(*parts), folder / "door.mp4")


def _watch(folders: Sequence[Path], peers: Path, seconds: float) -> list[tuple[float, float, int]]:
    """For each folder's stream: the daemon's CPU time, the peer's, and how many visits the daemon announced."""
    with ExitStack() as stack:
        server = stack.enter_context(closing(RtspServer(folders[0])))
        watchers = []
        for folder in folders:
            broker = stack.enter_context(closing(Mosquitto(folder)))
            listener, url = stack.enter_context(closing(Listener(broker.port))), server.url(folder.name)
            server.play(folder / "door.mp4", [folder.name])
            server.wait_for(folder.name)
            settings = {"camera": {"source": url}, "mqtt": {"host": LOOPBACK, "port": broker.port}}
            daemon = stack.enter_context(closing(Daemon(folder, settings)))
            command = [sys.executable, "-m", "eigendoor_bench.peers.reference_process", str(peers), url]
            peer = stack.enter_context(subprocess.Popen(command))
            stack.callback(peer.kill)
            watchers.append((daemon, peer, listener, time.monotonic() + seconds))
        results = []
        for daemon, peer, listener, end in watchers:
            time.sleep(max(0, end - time.monotonic()))
            if peer.poll() is not None or daemon.status()["problems"] or "stopped sending" in daemon.log:
                raise RuntimeError(f"the reference peer stopped, or the daemon did not run well: {daemon.log}")
            visits = {event["visit_id"] for event in listener.events()}
            results.append((cpu_s(daemon.process), cpu_s(peer), len(visits)))
        return results
