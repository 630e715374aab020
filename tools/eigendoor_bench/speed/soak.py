"""`make soak`: a day of video with 1,000 visits, half at each of two cameras, through the real daemon and broker.

It plays as fast as it can. Models are swapped and the broker is restarted along the way. It exits with 1 if anything
grows, doubles or is lost.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from edge_app.adapters.model_loader import open_model
from edge_app.console import Parser, run
from edge_app.errors import BadInput, Fault
from edge_app.storage.network_installer import fetch_networks, store_networks
from eigendoor_bench.accuracy.learning import FAST_DAEMON
from eigendoor_bench.harness.cli import eigendoor, table
from eigendoor_bench.harness.processes import LOOPBACK, Daemon, Listener, Mosquitto, program, until
from eigendoor_trainer.commands import demo
from eigendoor_trainer.drawing.video_writer import writing_video
from eigendoor_trainer.networks import networks_path
from eigendoor_trainer.synthetic import scenes

CAMERAS = {name: f"eigendoor/{name}/" for name in ("door", "gate")}  # with their base topics
VISIT_S, GAP_S, IDLE_S = 6, 77, 3600  # 500 visits with their gaps, and the idle hour, are 12.5 hours
SPARE_S, SPARE_SHARE = 1800, 0.2  # of empty video after that, since one camera gets ahead of the other
STRANGERS = 40
WARM_UP_SHARE = 0.15  # of the visits
MAX_GROWTH_MB = 2.0
SWAP_EVERY, RESTART_EVERY = 50, 200  # visits, at all cameras together

Check = tuple[str, str, bool]  # its name, what was measured, and whether it holds


def main() -> int:
    parser = Parser(prog="eigendoor_bench.speed.soak", description=__doc__)
    parser.add_argument("--visits", type=int, default=500, help="at each camera")
    parser.add_argument("--networks", type=Path, help="the folder of their files; without it, the built-in network")
    args = parser.parse_args()
    if not (program("mosquitto") and program("ffmpeg")):
        raise BadInput("the soak needs mosquitto and ffmpeg; install them")
    with tempfile.TemporaryDirectory() as work:
        os.environ.update(XDG_CACHE_HOME=work, XDG_DATA_HOME=work, XDG_STATE_HOME=work)
        if args.networks:
            store_networks(fetch_networks(args.networks), networks_path())
        checks = _soak(Path(work), args.visits)
    table("Soak", ["", "measured", "holds"], [[name, found, "yes" if holds else "NO"] for name, found, holds in checks])
    return int(not all(holds for *_, holds in checks))


def _write_video(folder: Path, visits: int) -> list[str | None]:
    """Every second visit is by the family, and the idle hour comes last. Returns each visitor's name."""
    seeds = [*demo.FAMILY.values(), *range(100, 100 + STRANGERS)]
    clips = {f"{seed}.mp4": ([scenes.walk_up(scenes.figure(seed), 0.5, 1.5)], VISIT_S) for seed in seeds}
    for name, (actors, seconds) in (clips | {"empty.mp4": ([], 1)}).items():
        with writing_video(folder / name, 5 if not actors else scenes.FPS) as video:
            for picture in list(scenes.doorway(actors, seconds))[:: 1 if actors else 3]:
                video.write(picture)
    order = [seeds[n // 2 % 3] if n % 2 else seeds[3 + n // 2 % STRANGERS] for n in range(visits)]
    idle_gaps = round((IDLE_S + SPARE_S) / GAP_S + SPARE_SHARE * visits)
    _join(folder / "gap.mp4", ["empty.mp4"] * GAP_S)
    _join(folder / "day.mkv", [name for seed in order for name in (f"{seed}.mp4", "gap.mp4")] + ["gap.mp4"] * idle_gaps)
    names = {seed: name for name, seed in demo.FAMILY.items()}
    return [names.get(seed) for seed in order]


def _join(video: Path, clips: Sequence[str]) -> None:
    listing = video.with_suffix(".txt")
    listing.write_text("".join(f"file {name}\n" for name in clips))
    subprocess.run(["ffmpeg", "-v", "error", "-f", "concat", "-i", listing, "-c", "copy", video], check=True)


def _soak(folder: Path, visits: int) -> list[Check]:
    callers, total = _write_video(folder, visits), visits * len(CAMERAS)
    for count in (5, 6):
        for name, seed in demo.FAMILY.items():
            demo.write_portraits(scenes.figure(seed), folder / "photos" / name, count)
        eigendoor("train", folder / "photos", "-o", folder / f"{count % 2}.eigen")
    eigendoor("deploy", folder / "0.eigen", folder / "state")
    with closing(Mosquitto(folder)) as broker, closing(Listener(broker.port, "eigendoor/#")) as listener:
        settings = {
            "camera": [{"id": name, "source": "day.mkv"} for name in CAMERAS],
            "mqtt": {"host": LOOPBACK, "port": broker.port, "snapshot": True, "teach": True},
        }

        def of_all(field: str) -> list[Any]:
            return [listener.status(base).get(field) for base in CAMERAS.values()]

        with closing(Daemon(folder, settings, FAST_DAEMON)) as daemon:
            samples, swaps, restarts = list[tuple[float, int, int]](), 0, 0
            until(lambda: all(listener.latest("camera", base) == "online" for base in CAMERAS.values()))
            while (seen := len(listener.events()) + sum(of_all("events_dropped"))) < total:
                _played(daemon)  # or a lost event would be waited for without end
                if seen // SWAP_EVERY > swaps:
                    swaps += 1
                    print(f"{seen} visits", *(f"{each[0]:.1f} MB" for each in samples[-1:]), file=sys.stderr)
                    eigendoor("deploy", folder / f"{swaps % 2}.eigen", daemon.state)
                # Two models are held for a moment after a swap, and that peak would hide any growth.
                is_settled = seen >= WARM_UP_SHARE * total and seen % SWAP_EVERY >= SWAP_EVERY // 2
                if (seen + SWAP_EVERY // 2) // RESTART_EVERY > restarts:
                    restarts += 1
                    broker.close(signal.SIGTERM if restarts % 2 else signal.SIGKILL)
                    broker.start()
                elif is_settled and not any(of_all("problems")):
                    samples.append(_sample(daemon))
                time.sleep(0.2)
            idle = _idle_hour(daemon)
            code = daemon.close()
        events, dropped = listener.events(), sum(of_all("events_dropped"))
    networks = "the networks" if open_model(folder / "0.eigen")[0].recipe.has_verifier else "the built-in network"
    done = f"{visits} visits at each of {len(CAMERAS)} cameras, {swaps} model swaps, {restarts} broker restarts"
    return [
        ("run", f"{networks}, {done}, exit {code}", code == 0),
        *_check_events(events, dropped, callers),
        *_check_growth(samples),
        idle,
    ]


def _check_events(events: Sequence[dict[str, Any]], dropped: int, callers: Sequence[str | None]) -> list[Check]:
    def in_order(camera: str) -> bool:
        """With gaps, for the events that were dropped."""
        remaining = iter(callers)
        return all(event["name"] in remaining for event in events if event["camera"] == camera)

    by_name = dict(Counter(event["name"] or event["event_type"] for event in events))
    doubled, right = len(events) - len({event["visit_id"] for event in events}), sum(map(in_order, CAMERAS))
    whole = len(events) + dropped == len(callers) * len(CAMERAS)
    return [
        ("events", f"{by_name}, and {dropped} dropped for want of a broker", whole),
        ("events doubled", str(doubled), doubled == 0),
        ("cameras whose names follow the video", f"{right} of {len(CAMERAS)}", right == len(CAMERAS)),
    ]


def _check_growth(samples: Sequence[tuple[float, int, int]]) -> list[Check]:
    """From the first tenth of the samples to the last."""
    tenth = max(1, len(samples) // 10)
    first, last = (list(zip(*part, strict=True)) for part in (samples[:tenth], samples[-tenth:]))
    memory, growth = max(last[0]), max(last[0]) - max(first[0])
    threads, descriptors = ((min(first[column]), min(last[column])) for column in (1, 2))
    return [
        ("growth of memory after warm-up", f"{growth:.1f} MB, to {memory:.0f} MB", growth <= MAX_GROWTH_MB),
        ("threads, first and last", "{}, {}".format(*threads), threads[0] == threads[1]),
        ("descriptors, first and last", "{}, {}".format(*descriptors), descriptors[1] <= descriptors[0]),
    ]


def _sample(daemon: Daemon) -> tuple[float, int, int]:
    return (
        daemon.measure("VmRSS") * 1024 / 1e6,
        daemon.measure("Threads"),
        len(os.listdir(f"/proc/{daemon.process.pid}/fd")),
    )


def _played(daemon: Daemon) -> list[float]:
    """For each camera, how far it has read, in seconds of the empty scene. Raises Fault if one has ended."""
    process, video = Path(f"/proc/{daemon.process.pid}"), daemon.config.with_name("day.mkv").resolve()
    second, played = video.with_name("empty.mp4").stat().st_size, []
    for descriptor in sorted(os.listdir(process / "fd")):
        with suppress(FileNotFoundError):  # another file, which has been closed since
            if (process / "fd" / descriptor).readlink() == video:
                played.append(int((process / "fdinfo" / descriptor).read_text().split()[1]) / second)
    if len(played) != len(CAMERAS):
        raise Fault(f"a camera ended before all its events had come and an idle hour had passed:\n{daemon.log[-2000:]}")
    return played


def _idle_hour(daemon: Daemon) -> Check:
    """What is written while each camera plays an hour, once the last visit has been spooled."""

    def written() -> int:
        """By write(), which a socket's send() is not. The log is a file here, so it counts."""
        return int(Path(f"/proc/{daemon.process.pid}/io").read_text().split()[3])

    def play(seconds: float) -> None:
        starts = _played(daemon)
        until(lambda: all(now > start + seconds for now, start in zip(_played(daemon), starts, strict=True)), 600)

    play(2 * GAP_S)  # the visit's own frames count for more than their seconds
    for _ in range(2):  # the main thread answers at the end of a round, so the second round is a whole one
        daemon.status()
    before = written()
    play(IDLE_S)
    return "written in an idle hour", f"{(count := written() - before)} bytes", count == 0


raise SystemExit(run("eigendoor_bench.speed.soak", main))
