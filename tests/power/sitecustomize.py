"""Logs each step that a Python process takes on the disk under $POWER_ROOT, and kills it at the one in $POWER_CUT."""

import itertools
import os
import signal
import sys

ROOT, CUT = os.environ["POWER_ROOT"], os.environ["POWER_CUT"]
END = "device" if "exchange" in sys.orig_argv else "command"
_log = os.open(f"{ROOT}.steps", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_fsync, _steps = os.fsync, itertools.count(1)


def _step(what, *paths):
    if str(paths[0]).startswith(ROOT):
        if f"{END} {next(_steps)}" == CUT:
            os.kill(os.getpid(), signal.SIGKILL)
        os.write(_log, "\t".join([END, what, *map(str, paths)]).encode() + b"\n")


def _audit(event, arguments):
    if event == "os.rename":
        _step("rename", *arguments[:2])
    elif event in ("os.remove", "os.rmdir", "os.mkdir") or (
        event == "open" and arguments[2] & (os.O_WRONLY | os.O_CREAT)
    ):
        _step(event.removeprefix("os."), arguments[0])


def _logged_fsync(file):
    _step("fsync", os.readlink(f"/proc/self/fd/{file if isinstance(file, int) else file.fileno()}"))
    _fsync(file)


os.fsync = _logged_fsync
sys.addaudithook(_audit)
