"""How `setup` gets an answer: from an option, from whoever is at the keyboard, or from a default."""

import getpass
import sys
from contextlib import suppress
from pathlib import Path

from edge_app.config import read_text
from edge_app.console import printable
from edge_app.errors import BadInput


class Questions:
    def __init__(self, interactive: bool) -> None:
        self.interactive = interactive

    @property
    def at_terminal(self) -> bool:
        """Answers that are piped in come in a fixed order, so only a terminal is asked what it may not expect."""
        return self.interactive and sys.stdin.isatty()

    def text(self, flag: object, question: str, default: str) -> str:
        if flag is not None:
            return str(flag)
        if self.interactive:
            with suppress(EOFError):
                return input(printable(f"{question} [{default}]: " if default else f"{question}: ")).strip() or default
        return default

    def yes(self, question: str, default: bool) -> bool:
        answer = self.text(None, f"{question} [{'Y/n' if default else 'y/N'}]", "") if self.at_terminal else ""
        return answer.lower().startswith("y") if answer else default

    def password(self) -> str | None:
        """None keeps the stored one."""
        if self.interactive:
            with suppress(EOFError):
                ask = getpass.getpass if sys.stdin.isatty() else input
                return ask("Its password, or nothing to keep the stored one: ") or None
        return None


def password_in(path: Path | None, option: str) -> str | None:
    try:
        return read_text(path).rstrip("\r\n") if path else None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}; check {option}") from error
