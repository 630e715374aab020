"""Wording and questions that several commands share."""

import sys
from collections.abc import Sequence

from edge_app.console import printable


def plural(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def listed(words: Sequence[str], most: int = 8) -> str:
    """As in "Anna, Ben and Zoë"."""
    shown = [*words[:most], f"{len(words) - most:,} more"] if len(words) > most + 1 else words
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n")


def warn(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", file=sys.stderr)


def confirmed(question: str) -> bool:
    print(f"{question} [y/N]: ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not (answer and sys.stdin.isatty()):
        print(file=sys.stderr)
    return answer.strip().lower() in ("y", "yes")
