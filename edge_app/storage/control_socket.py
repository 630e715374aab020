"""A socket in the state folder, on which its owner can ask the running daemon a question. It is no network port."""

import contextlib
import socket
from collections.abc import Callable
from pathlib import Path

from edge_app.errors import BadInput
from edge_app.formats.envelope import Envelope, read_envelope
from edge_app.storage.layout import SOCKET_FILE

CLIENT_TIMEOUT_S = 0.5  # the longest that a client can hold the daemon up
DAEMON_TIMEOUT_S = 15.0  # a small board may first have to load a model
MAX_QUESTION_BYTES = 1 << 20


class ControlSocket:
    def __init__(self, state_dir: Path) -> None:
        """The caller must hold the folder's lock."""
        self._path = state_dir / SOCKET_FILE
        self._path.unlink(missing_ok=True)
        with contextlib.ExitStack() as undo, contextlib.chdir(state_dir):  # a socket's path may have only 107 bytes
            self.listener = undo.enter_context(socket.socket(socket.AF_UNIX))
            self.listener.bind(SOCKET_FILE)
            self._path.chmod(0o600)
            undo.pop_all()
        self.listener.listen()
        self.listener.setblocking(False)

    def serve(self, answer: Callable[[Envelope], Envelope]) -> None:
        """Answer one client, if one is waiting."""
        with contextlib.suppress(OSError, EOFError, BadInput), self.listener.accept()[0] as client:
            client.settimeout(CLIENT_TIMEOUT_S)
            with client.makefile("rb") as stream:
                client.sendall(answer(read_envelope(stream, MAX_QUESTION_BYTES)).encode())

    def close(self) -> None:
        self.listener.close()
        with contextlib.suppress(OSError):
            self._path.unlink()


def ask_daemon(state_dir: Path, question: str, **fields: object) -> Envelope | None:
    """None if no daemon answers."""
    if not (state_dir / SOCKET_FILE).exists():
        return None
    with contextlib.suppress(OSError, EOFError), socket.socket(socket.AF_UNIX) as daemon:
        daemon.settimeout(DAEMON_TIMEOUT_S)
        with contextlib.chdir(state_dir):
            daemon.connect(SOCKET_FILE)
        daemon.sendall(Envelope({"ask": question, **fields}).encode())
        with daemon.makefile("rb") as stream:
            return read_envelope(stream)
    return None
