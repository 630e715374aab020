"""Where frames come from, and how to name it in a message without giving a password away."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote, urlsplit

_SCHEME = re.compile(r"(rtsps?|rtmps?|https?)(?=[:/])|[a-z][a-z0-9+.-]*(?=://)", re.IGNORECASE)
# What a mistyped address has and a file's name hardly ever does: a login, a query or setting, or a host in front.
_ADDRESS_LIKE = re.compile(r":.*@|[?&/].*=|^/*(\d+\.){3}\d+\b|^/*[\w.-]+:\d+/", re.DOTALL)
_HOST_AND_PORT = re.compile(r"(\[[^\]]*\]|[^:]+)(:\d+)?")


@dataclass(frozen=True)
class Source:
    kind: Literal["picamera", "device", "stream", "file", "mistyped"]
    location: str = field(repr=False)  # may hold a password
    shown: str

    def __str__(self) -> str:
        return self.shown

    @property
    def may_hold_password(self) -> bool:
        if self.kind != "stream":
            return self.kind == "mistyped"
        return "@" in self.location or ("=" in self.location and "{password}" not in self.location)


@dataclass(frozen=True)
class Address:
    """Of a network camera."""

    url: str = field(repr=False)  # with no login before its host
    username: str
    password: str = field(repr=False)

    @property
    def login(self) -> str:
        """As it stands before a URL's host. Only what has a meaning there is escaped, since FFmpeg limits its size."""
        parts = (re.sub(r"[\0- %+/:?#@\[\]]", _escaped, part) for part in (self.username, self.password))
        return "{}:{}@".format(*parts) if self.username else ""


def _escaped(character: re.Match[str]) -> str:
    return f"%{ord(character[0]):02X}"


def parse_address(location: str, username: str = "", password: str = "") -> Address:
    """A login that is given replaces the one in the URL, and fills {username} and {password} in its path and query.

    A URL that is well formed is read as the standard says. Otherwise its password has a bare #, / or ?, and all that
    comes before the last @ is the login, as it was typed.
    """
    scheme, _, rest = location.partition("://")
    end = len(re.split("[/?#]", rest)[0])
    login, _, host = rest[:end].rpartition("@")
    if "@" not in rest[end:] or (rest[end] != "#" and _HOST_AND_PORT.fullmatch(host)):
        (name, _, secret), rest = (
            (unquote(part, errors="surrogateescape") for part in login.partition(":")),
            host + rest[end:],
        )
    else:
        login, _, rest = rest.rpartition("@")
        name, _, secret = login.partition(":")
    name, secret = (username, password or secret) if username else (name, secret)
    for key, value in (("{username}", name), ("{password}", secret)):
        rest = rest.replace(key, quote(value, safe="", errors="surrogateescape"))
    return Address(f"{scheme.lower()}://{rest}", name, secret)


def parse_source(text: str, folder: Path | None = None) -> Source:
    """With a folder, a file's path counts from there and is made absolute."""
    if text == "picamera":
        return Source("picamera", text, text)
    if text.startswith("/dev/") or text.isdecimal():
        return Source("device", text, text)
    scheme = _SCHEME.match(text.strip())
    if scheme and text.strip().startswith("://", scheme.end()):
        return Source("stream", text.strip(), f"{scheme[0]}://{_host_and_port(text.strip())}")
    path = str(folder.absolute() / os.path.expanduser(text)) if folder else text
    if (scheme or "://" in text or _ADDRESS_LIKE.search(text)) and not os.path.lexists(path):
        return Source("mistyped", text, f"{scheme[0]}:" if scheme else "the camera's address")
    return Source("file", path, path)


def _host_and_port(address: str) -> str:
    """Empty if they cannot be told from a password. Cameras also take passwords in the path and in the query."""
    try:
        parts = urlsplit(address)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return ""
    if "@" in parts.path + parts.query + parts.fragment or not re.fullmatch(r"[\w.:%-]+", host):
        return ""
    return (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
