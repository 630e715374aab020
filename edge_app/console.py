"""How both commands start and end: thread limits, text encoding, one-line errors and exit codes."""

import argparse
import io
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from edge_app.errors import BadInput, Fault, Stuck

# Read when numpy and OpenCV are first imported. Their thread pools spend more CPU than they save on small pictures,
# and their logs only repeat what our messages say.
LIBRARY_SETTINGS = {
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "OPENCV_LOG_LEVEL": "SILENT",
    "LIBCAMERA_LOG_LEVELS": "*:ERROR",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}; see {self.prog} --help")

    def add_commands(self, required: bool) -> Callable[..., argparse.ArgumentParser]:
        """Returns command(name, does, *parents), which adds a sub-command. The one chosen is parsed into `command`."""
        commands = self.add_subparsers(
            dest="command", metavar="COMMAND" if required else "[COMMAND]", required=required
        )

        def command(name: str, does: str, *parents: Parser) -> argparse.ArgumentParser:
            return commands.add_parser(name, help=does, description=f"{does[0].upper()}{does[1:]}.", parents=parents)

        return command


def printable(text: str) -> str:
    """Text that stays on one line and cannot drive a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def run(program: str, body: Callable[[], int | None]) -> int:
    """Run a command's body and return its exit code."""
    for name, value in LIBRARY_SETTINGS.items():
        os.environ.setdefault(name, value)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    try:
        return body() or 0
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (BadInput, Fault, OSError) as error:
        print_error(program, error)
        return 2 if isinstance(error, BadInput) else 1
    except Stuck as error:
        print_error(program, error)
        os._exit(1)  # an ordinary exit would wait for the same driver
    except KeyboardInterrupt:
        return 1


def print_error(program: str, error: Exception) -> None:
    print(f"{program}: {printable(str(error))}", file=sys.stderr)


@contextmanager
def on_signal(*numbers: signal.Signals) -> Iterator[threading.Event]:
    """An event that the signals set, so that a loop can act on them cleanly."""
    arrived = threading.Event()
    before = {number: signal.signal(number, lambda *_: arrived.set()) for number in numbers}
    try:
        yield arrived
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
