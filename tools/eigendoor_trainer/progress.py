"""Shows how far a long step has come."""

import sys
import time
from collections.abc import Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import track

LOG_EVERY_S = 3.0

Item = TypeVar("Item")


def with_progress(items: Iterator[Item], total: int, doing: str = "Reading photos") -> Iterator[Item]:
    """A bar on a terminal, and a line now and then in a log."""
    console, said = Console(stderr=True), time.monotonic()
    bar = track(items, doing, total, console=console, transient=True, disable=not console.is_terminal)
    for count, item in enumerate(bar, 1):
        if not console.is_terminal and time.monotonic() - said > LOG_EVERY_S:
            print(f"{doing}: {100 * count // total}%", file=sys.stderr)
            said = time.monotonic()
        yield item
