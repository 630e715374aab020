"""`make bench-arm`: instructions beside the peer's, on an emulated Cortex-A53 whose clock counts them."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from edge_app.console import Parser, run
from edge_app.errors import Fault
from eigendoor_bench.accuracy.int8 import FLOAT_PRIOR
from eigendoor_bench.context import MOBILEFACENET, YUNET
from eigendoor_bench.harness.boards import BOARDS, Board, root_of
from eigendoor_bench.harness.cli import eigendoor, table, train
from eigendoor_bench.harness.rootfs import sh, system
from eigendoor_bench.protocol import draw_households, photos_of

COUNTED = ("trixie 64-bit", "bookworm 64-bit, old runtime")


def main() -> None:
    parser = Parser(prog="eigendoor_bench.speed.arm", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", type=Path, default="peers")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        os.environ.update(XDG_CACHE_HOME=f"{work}/cache", XDG_STATE_HOME=f"{work}/state", XDG_DATA_HOME=f"{work}/data")
        eigendoor("install-networks", args.peers)
        trial, people = Path(work) / "files" / "trial", next(draw_households(photos_of(args.data, "lfw"), 1)).enrolled
        trial.mkdir(parents=True)
        for path in (args.peers / YUNET, args.peers / MOBILEFACENET, args.data / "video" / "doorway.mp4"):
            shutil.copy(path, trial)
        shutil.copy(train(people, Path(work) / "int8"), trial)
        shutil.copy(train(people, Path(work) / "float", "--prior", FLOAT_PRIOR), trial / "float.eigen")
        for name in COUNTED:
            counts = _count(BOARDS[name], trial.parent, Path(work) / "initrd")
            rows = [
                [what, f"{ours / 1e6:,.1f}", f"{theirs / 1e6:,.1f}", f"{theirs / ours:.1f}"]
                for what, ours, theirs in counts
            ]
            table(f"Millions of instructions: {name}", ["", "eigendoor", "peer", "times fewer"], rows)


def _count(board: Board, files: Path, initrd: Path) -> list[tuple[str, float, float]]:
    """The whole system is the kernel's first RAM disk, and Python its first process."""
    kernel = next(system("trixie", "arm64", "linux-image-cloud-arm64").glob("boot/vmlinuz-*"))
    pack = 'find . -path ./usr/share/doc -prune -o -print | cpio --create --format=newc --quiet >>"$0"'
    initrd.unlink(missing_ok=True)
    for folder in (root_of(board), files):
        sh("sh", "-c", pack, initrd, cwd=folder)
    machine = [
        "-M",
        "virt",
        "-cpu",
        "cortex-a53",
        "-m",
        "3G",
        "-icount",
        "shift=0,sleep=off",
        "-nographic",
        "-nic",
        "none",
    ]
    first = f"rdinit=/usr/bin/python{board.python} -- -m eigendoor_bench.speed.arm_guest"
    start = " ".join(["quiet", "panic=-1", *board.environment, first])
    console = sh(
        "qemu-system-aarch64",
        *machine,
        "-no-reboot",
        "-kernel",
        kernel,
        "-initrd",
        initrd,
        "-append",
        start,
        input="",
        errors="replace",
    )
    counts = [json.loads(line.removeprefix("counted ")) for line in console.splitlines() if line.startswith("counted ")]
    if "all counted" not in console:
        raise Fault(f"the emulated board failed: {console[-3000:]}")
    return counts


raise SystemExit(run("eigendoor_bench.speed.arm", main))
