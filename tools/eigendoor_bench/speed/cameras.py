"""The whole daemon on real H.264 streams: what each further camera costs, and its memory beside its own estimate."""

import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from edge_app.adapters import memory
from eigendoor_bench.context import Context
from eigendoor_bench.harness.cli import eigendoor, ratio, table
from eigendoor_bench.harness.processes import LOOPBACK, Daemon, Mosquitto, cpu_s, program, until
from eigendoor_bench.harness.rtsp import H264, RtspServer, encoded
from eigendoor_bench.speed.daemon import deployed_demos

RUNS, CAMERAS = 3, 4
CLIP_S = 16  # the demo's video, with its four visits; each measurement is two rounds of it
SIZES = ((640, 480), (1920, 1080), (3840, 2160))


def cameras(context: Context) -> None:
    if not all(map(program, ("mosquitto", "ffmpeg", "micromamba"))):
        print("\nSkipped several cameras: they need mosquitto, ffmpeg and micromamba.")
        return
    folder = context.folder()
    eigendoor("demo", folder)
    eigendoor("deploy", folder / "home.eigen", folder / "state")
    runs = np.array([[_measure(folder, count, SIZES[0]) for count in (1, CAMERAS)] for _ in range(RUNS)])
    (one_cpu, one_mb), (all_cpu, all_mb) = runs.transpose(1, 2, 0)
    rows = [
        [
            "CPU, per cent of a core",
            f"{np.median(one_cpu):.1f}",
            f"{np.median(all_cpu):.1f}",
            f"{ratio(all_cpu / one_cpu)} times",
        ],
        [
            "peak memory, MB",
            f"{one_mb.max():.0f}",
            f"{all_mb.max():.0f}",
            f"{ratio((all_mb - one_mb) / (CAMERAS - 1))} for each further one",
        ],
    ]
    networks = "with" if context.networks else "without"
    title = f"Cameras of 640x480 in one daemon, with MQTT and {networks} the networks: median (range) of {RUNS} runs"
    table(title, ["", "one camera", f"{CAMERAS} cameras", ""], rows)
    model_mb = memory.model_mb(memory.unpacked_size(folder / "home.eigen"))
    peaks = [one_mb.max(), *(_measure(folder, 1, size)[1] for size in SIZES[1:])]
    rows = [
        ["{}x{}".format(*size), f"{peak:.0f}", f"{memory.DAEMON_MB + model_mb + memory.frames_mb(*size):.0f}"]
        for size, peak in zip(SIZES, peaks, strict=True)
    ]
    table("Peak memory by the size of one camera's frames", ["", "measured, MB", "the daemon's estimate, MB"], rows)


def peak_memory(context: Context) -> None:
    if not all(map(program, ("mosquitto", "ffmpeg", "micromamba"))):
        print("\nSkipped the daemon's memory: it needs mosquitto, ffmpeg and micromamba.")
        return
    rows = [
        [label, *(f"{_measure(folder, 1, size)[1]:.0f}" for size in SIZES[:2])]
        for label, folder in deployed_demos(context).items()
    ]
    title = "The daemon's peak resident memory in MB, with MQTT, over eight visits on a new H.264 stream"
    table(title, ["", *("{}x{}".format(*size) for size in SIZES[:2])], rows)


def _measure(folder: Path, count: int, size: tuple[int, int]) -> tuple[float, float]:
    """Per cent of a core, and peak megabytes."""
    clip, paths = folder / f"{size[0]}.mp4", [f"camera{index}" for index in range(count)]
    if not clip.exists():
        fitted = "scale=-2:{1},pad={0}:{1}".format(*size)
        encoded(folder / "doorway.mp4", clip, *H264, "-g", 30, "-vf", fitted)
    (folder / "state" / "squeezes").unlink(missing_ok=True)  # new cameras, which keep more frames
    with ExitStack() as stack:
        server = stack.enter_context(closing(RtspServer(folder)))
        broker = stack.enter_context(closing(Mosquitto(folder)))
        server.play(clip, paths)
        server.wait_for(paths[-1])
        settings = {
            "camera": [{"id": path, "source": server.url(path)} for path in paths],
            "mqtt": {"host": LOOPBACK, "port": broker.port},
        }
        daemon = stack.enter_context(closing(Daemon(folder, settings)))
        until(lambda: sum(each["camera_online"] for each in daemon.status().get("by_camera", {}).values()) == count)
        before = cpu_s(daemon.process)
        time.sleep(2 * CLIP_S)
        return 100 * (cpu_s(daemon.process) - before) / (2 * CLIP_S), daemon.measure("VmHWM") * 1024 / 1e6
