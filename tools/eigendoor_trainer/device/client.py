"""Talks to `eigendoord exchange`: over the system's ssh, or in a state folder on this computer."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NoReturn, cast

from edge_app.errors import BadInput, Fault, TooNew
from edge_app.formats.envelope import HEAD, MAX_LINE_BYTES, Envelope, read_envelope
from edge_app.formats.exchange import Answer, Greeting, Refusal, Request
from edge_app.formats.names import is_clutter
from edge_app.storage.layout import DAEMON_LOCK, EXCHANGE_LOCK, MODEL_FILE, NETWORKS_FILE, SPOOL_FOLDER, TAUGHT_FOLDER
from eigendoor_trainer.device.history import Door

# So that a device that loses power ends the command. Everything else is left to the user's own configuration.
SSH_OPTIONS = ("-T", "-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=10", "-o", "ServerAliveCountMax=3")
MAX_BANNER_LINES = 200  # that a login script may print before the greeting
NOT_FOUND = 127  # a shell's exit code
NOT_ON_THE_NETWORK = ("resolve hostname", "connect to host")
SIGNS_OF_A_DOOR = (MODEL_FILE, NETWORKS_FILE, SPOOL_FOLDER, TAUGHT_FOLDER, DAEMON_LOCK, EXCHANGE_LOCK)


def local_folder(target: str) -> Path | None:
    """As scp tells them apart, except that a bare word is a host unless there is such a folder here."""
    if not target or target.startswith("-"):
        raise BadInput(f"{target!r} is not a device; give an SSH host such as pi@door.local, or a state folder")
    is_path = re.match(r"[.~]|[A-Za-z]:[\\/]|[^:]*[\\/]", target) or os.path.isdir(target)
    return Path(os.path.abspath(os.path.expanduser(target))) if is_path else None


def name_of(target: str) -> str:
    """As it is remembered. Raises BadInput if it is not a TARGET."""
    _command(target)
    return str(local_folder(target) or target)


def is_empty_folder(name: str) -> bool:
    """Or a missing one. A host is never that."""
    with suppress(OSError):
        return os.path.isabs(name) and not (os.path.isdir(name) and os.listdir(name))
    return False


def _is_another_folder(name: str) -> bool:
    """It would pass for a door that nobody ever comes to."""
    with suppress(OSError):
        held = {each for each in os.listdir(name) if not is_clutter(each)} if os.path.isabs(name) else set()
        return bool(held) and held.isdisjoint(SIGNS_OF_A_DOOR)
    return False


def connect(door: Door) -> "Device":
    """A disk that is not mounted leaves an empty folder, which must not pass for a door that holds nothing."""
    if _is_another_folder(door.target):
        raise BadInput(f"{door.target}: not a state folder, since it holds other things; give the daemon's state_dir")
    if not (door.in_use and is_empty_folder(door.target)):
        device = Device(door.target)
        if not (door.model_id and device.greeting.is_empty):
            return device
        device.close()
    raise Fault(f"{door.target}: this state folder is missing or empty; mount it")


class Device:
    def __init__(self, target: str) -> None:
        self.name = name_of(target)
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                _command(target), stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors
            )
        except FileNotFoundError as error:
            raise BadInput("ssh is not installed; install OpenSSH's client") from error
        self._requests, self._answers = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        lines = (self._answers.readline(MAX_LINE_BYTES) for _ in range(MAX_BANNER_LINES))
        head = next((found[0] for line in lines if (found := HEAD.search(line))), b"")
        self.greeting = Greeting.read(self._read(head))

    def __enter__(self) -> "Device":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ask(self, request: Request[Answer]) -> Answer:
        self.require(type(request))
        with suppress(OSError):  # if the other end has gone, reading says why
            self._requests.write(request.envelope().encode())
            self._requests.flush()
        answer = self._read()
        if "error" in answer.fields:
            refusal = Refusal.read(answer)
            raise (BadInput if refusal.bad_input else Fault)(f"{self.name}: {refusal.error[:500]}")
        return request.read_answer(answer)

    def require(self, kind: type[Request[Any]]) -> None:
        if self.greeting.protocol < kind.since:
            raise BadInput(f"{self.name}: its eigendoor is too old for this; upgrade it there with the installer")

    def close(self) -> str:
        """Returns the last line of the other end's standard error."""
        for pipe in (self._requests, self._answers):
            with suppress(OSError):
                pipe.close()
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        if self._errors.closed:
            return ""
        with self._errors:
            self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 500))
            return self._errors.read().decode(errors="replace").strip().rpartition("\n")[2].removeprefix("eigendoord: ")

    def _read(self, head: bytes | None = None) -> Envelope:
        try:
            return read_envelope(self._answers, head=head)
        except EOFError:
            self._raise_connection_error(greeted=head != b"")
        except BadInput as error:
            self.close()
            raise (TooNew if isinstance(error, TooNew) else Fault)(f"{self.name}: its answer is {error}") from error

    def _raise_connection_error(self, greeted: bool) -> NoReturn:
        said = self.close().rstrip(".") or "no answer"
        if greeted:
            raise Fault(f"{self.name}: the connection broke ({said}); nothing is lost, so run this again")
        if self._process.returncode == 2:
            raise BadInput(said if said.startswith(self.name) else f"{self.name}: {said}")
        if self._process.returncode == NOT_FOUND:
            raise BadInput(f"{self.name}: eigendoor is not installed there; run its installer on the device")
        if any(words in said for words in NOT_ON_THE_NETWORK):  # a board that is off loses its .local name too
            folder = f", or for a folder write ./{self.name}" if re.fullmatch(r"[\w-]+", self.name) else ""
            raise Fault(f"{self.name}: it cannot be reached ({said}); check that it is on, and its name{folder}")
        if said.startswith("sudo:"):
            raise BadInput(f"{self.name}: this user has no access; on the device, run: sudo ./install.sh --user NAME")
        raise Fault(f"{self.name}: {said}; check that you can log in there with ssh")


def _command(target: str) -> list[str]:
    if folder := local_folder(target):
        return [sys.executable, "-P", "-m", "edge_app", "exchange", "--state-dir", str(folder)]
    found = re.fullmatch(r"(ssh://[^/]+)(/.+)?/?|((?:[^:\[]|\[.*?\])+)(?::(.*))?", target)
    if not found or (found[4] or "").isdecimal():
        raise BadInput(f"{target}: not a host; write USER@HOST, or for another port ssh://USER@HOST:PORT")
    host, state_dir = found[1] or re.sub(r"[\[\]]", "", found[3]), found[2] or found[4]
    remote = ["eigendoord", "exchange", *([f"--state-dir={state_dir}"] if state_dir else [])]
    return ["ssh", *SSH_OPTIONS, "--", host, shlex.join(remote)]
