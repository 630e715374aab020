"""What a command costs, or a request to a running program: by the clock, in CPU, and in memory. Linux only."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from eigendoor_bench.harness.processes import cpu_s

# A process inherits the peak memory of whatever starts it, so something small stands between the benchmark and it.
_LAUNCHER = """
import os, subprocess, sys
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_s: float
    peak_kb: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f}; {self.cpu_s:.2f}; {self.peak_kb * 1.024e-3:.0f}"


Rows = Iterator[tuple[str, object]]


def of_eigendoor(*arguments: object) -> Cost:
    return _of_module("eigendoor_trainer", *arguments)


def of_eigendoord(*arguments: object) -> Cost:
    return _of_module("edge_app", *arguments)


def of_request(process: "subprocess.Popen[bytes]", ask: Callable[[], object]) -> Cost:
    """The memory is the program's peak so far."""
    began, before = time.perf_counter(), cpu_s(process)
    ask()
    peak = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return Cost(time.perf_counter() - began, cpu_s(process) - before, float(peak))


def _of_module(module: str, *arguments: object) -> Cost:
    """The CPU includes that of its own children, such as a state folder's exchange."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, "-m", module, *map(str, arguments)]
    began = time.perf_counter()
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    if result.returncode:
        raise RuntimeError(f"{module} {arguments[0]} failed: {result.stderr}")
    return Cost(time.perf_counter() - began, *map(float, result.stdout.split()))
