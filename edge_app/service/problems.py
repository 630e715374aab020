"""What is wrong at the moment. Each cause is logged once, and so is its end."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from edge_app.console import printable

log = logging.getLogger(__name__)


class Problems:
    """Keyed by part. Two threads must not report on one part at once."""

    def __init__(self) -> None:
        self.label = ""  # goes before each line of the log, to say which of several cameras it is about
        self._current: dict[str, str] = {}
        self._logged: dict[str, set[str]] = {}

    def report(self, part: str, cause: str) -> None:
        """An empty cause clears the part's problem."""
        if cause:
            self._current[part] = cause = printable(cause)
            if cause not in self._logged.setdefault(part, set()):
                self._logged[part].add(cause)
                log.warning("%s%s", self.label, cause)
        elif self._current.pop(part, None):
            del self._logged[part]
            log.info("%s%s: well again", self.label, part)

    @contextmanager
    def writing(self, part: str, consequence: str) -> Iterator[None]:
        """Report a disk's error, and go on."""
        try:
            yield
        except OSError as error:
            self.report(part, f"{consequence}: {error.strerror}; check the state folder and its disk")
        else:
            self.report(part, "")

    def causes(self) -> tuple[str, ...]:
        return tuple(sorted(self._current.copy().values()))
