"""`python -m eigendoor_bench`: prints the figures of docs/figures.md as Markdown."""

import os
import platform
import tempfile
from pathlib import Path

from edge_app.console import Parser, run
from edge_app.errors import BadInput

PARTS = (
    "one-look",
    "finding",
    "proposals",
    "int8",
    "variations",
    "hard-cases",
    "groups",
    "visits",
    "skimming",
    "liveness",
    "videos",
    "squeeze",
    "comparison",
    "1991",
    "learning",
    "teaching",
    "cpu",
    "doorstep",
    "stages",
    "service",
    "memory",
    "cameras",
    "commands",
)


def main() -> None:
    parser = Parser(prog="eigendoor_bench", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds test/ and video/")
    parser.add_argument("--peers", type=Path, default="peers", help="the folder of peers' weights (%(default)s)")
    parser.add_argument("--sets", type=Path, default="sets", help="the folder of public sets' clones (%(default)s)")
    parser.add_argument("--households", type=int, default=20, help="for each set (%(default)s)")
    parser.add_argument("--chart", type=Path, help="draw the CPU figures, as PNG")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    if not (args.data / "test").is_dir():
        raise BadInput(f"{args.data}: no test/ folder here; name the face data with DATA=")

    import cv2  # only now that run() has put every library on one thread

    from edge_app.storage.network_installer import store_networks
    from eigendoor_bench.accuracy import (
        comparison,
        finding,
        groups,
        int8,
        learning,
        liveness,
        photos,
        proposals,
        recipe_1991,
        skimming,
        squeeze,
        teaching,
        variations,
        videos,
        visits,
    )
    from eigendoor_bench.context import Context
    from eigendoor_bench.speed import cameras, clips, commands, daemon, doorstep, stages
    from eigendoor_trainer.networks import networks_path

    parts = [photos.one_look, finding.finding, proposals.proposals, int8.int8_against_float]
    parts += [variations.variations, variations.hard_cases]
    parts += [groups.groups, visits.visits, skimming.skimming, liveness.liveness, videos.videos, squeeze.squeeze]
    parts += [comparison.comparison, recipe_1991.recipe_1991, learning.learning, teaching.teaching]
    parts += [
        clips.cpu,
        doorstep.doorstep,
        stages.stages,
        daemon.service,
        cameras.peak_memory,
        cameras.cameras,
        commands.commands,
    ]
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, OpenCV {cv2.__version__}")
    with tempfile.TemporaryDirectory() as work:
        os.environ.update(XDG_CACHE_HOME=f"{work}/cache", XDG_STATE_HOME=f"{work}/state", XDG_DATA_HOME=f"{work}/data")
        context = Context(args.data, args.peers, Path(work), args.households, args.chart, args.sets)
        if context.networks:
            store_networks(context.networks, networks_path())
        for name, part in zip(PARTS, parts, strict=True):
            if name in args.only:
                part(context)


raise SystemExit(run("eigendoor_bench", main))
