"""The daemon's hold on its state folder: the lock, the control socket, and a few small text files."""

import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from edge_app.adapters.files import flush_folder, lock, make_folder, remove_partial_files, write_atomically
from edge_app.formats.envelope import Envelope
from edge_app.service.problems import Problems
from edge_app.storage.control_socket import ControlSocket
from edge_app.storage.layout import AUTO_ENROLLED_FOLDER, DAEMON_LOCK, SPOOL_FOLDER, TAUGHT_FOLDER

LOCK_WAIT_S = 2.0  # for a daemon that is on its way out


class StateDir:
    def __init__(self, path: Path, problems: Problems) -> None:
        """Raises Fault if another daemon has the folder. One that cannot be written is reported as a problem."""
        self.path, self._problems = path, problems
        self._lock: BinaryIO | None = None
        self._control: ControlSocket | None = None
        self._unwritten: dict[str, str | None] = {}
        self.maintain()

    def read(self, name: str) -> str | None:
        """None if there is no such file."""
        if name in self._unwritten:
            return self._unwritten[name]
        with suppress(OSError):
            return (self.path / name).read_text("ascii", "ignore")
        return None

    def write(self, name: str, text: str | None) -> None:
        """None removes the file. What cannot be written now is written when it can be."""
        if text != self.read(name):
            self._unwritten[name] = text
            self.maintain()

    def maintain(self) -> None:
        with self._problems.writing("state", f"nothing can be saved in {self.path}"):
            if not self._lock:
                make_folder(self.path)
                busy = f"{self.path}: another eigendoord is using this folder; stop it, or set another state_dir"
                self._lock = lock(self.path / DAEMON_LOCK, LOCK_WAIT_S, busy)
                for folder in (SPOOL_FOLDER, AUTO_ENROLLED_FOLDER, TAUGHT_FOLDER):
                    remove_partial_files(self.path / folder)
            for name, text in list(self._unwritten.items()):
                if text is None:
                    (self.path / name).unlink(missing_ok=True)
                    flush_folder(self.path)
                else:
                    write_atomically(self.path / name, text.encode())
                del self._unwritten[name]
            self._control = self._control or ControlSocket(self.path)

    @property
    def sockets(self) -> list[socket.socket]:
        """One is readable when serve() has something to do."""
        return [self._control.listener] if self._control else []

    def serve(self, handle: Callable[[Envelope], Envelope]) -> None:
        if self._control:
            self._control.serve(handle)

    def close(self) -> None:
        for held in (self._control, self._lock):
            if held:
                held.close()
