"""Why a network camera gives no picture, in words that name the cause and the remedy, and never its address."""

import errno
import socket
from http import HTTPStatus

from edge_app.config import password_hint
from edge_app.errors import BadInput
from edge_app.settings import CameraSettings


class LoginRefused(BadInput):
    """Trying again soon may get the account locked."""


class UnknownCertificate(BadInput):
    def __init__(self, name: str, fingerprint: str, expected: str) -> None:
        super().__init__(
            f"{name}: unknown certificate, SHA-256 {fingerprint}; if the camera was reset or replaced, set that as"
            " camera.certificate, or accept it in `eigendoord setup`. If not, something else is answering in its place"
        )
        self.fingerprint, self.expected = fingerprint, expected


def refusal(settings: CameraSettings, status: int) -> BadInput:
    """For a status that HTTP and RTSP share."""
    name, address = settings.source, settings.address
    if status == HTTPStatus.UNAUTHORIZED:
        if not address.username:
            return LoginRefused(
                f"{name}: the camera wants a login; give it to `eigendoord setup`, or set camera.username"
            )
        cause = "wrong user name or password" if address.password else "no password is stored for it"
        return LoginRefused(f"{name}: {cause}; check camera.username and its password{password_hint(address.password)}")
    if status == HTTPStatus.FORBIDDEN:
        return LoginRefused(f"{name}: this user may not watch; give it the right, or wait if the account is locked")
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.BAD_REQUEST):
        return BadInput(f"{name}: no such path; check what follows the host, and that the stream is turned on")
    return BadInput(f"{name}: the camera answered with an error ({status // 100}xx); it may have too many viewers")


def speaks_rtsp(settings: CameraSettings, secure: bool) -> BadInput:
    """Some cameras serve both on one port, and then it may be the path that is wrong."""
    remedy = f"begin the address with rtsp{'s' * secure}://, or else check the port and what follows the host"
    return BadInput(f"{settings.source}: this port speaks RTSP, and gives no picture over HTTP; {remedy}")


def unreachable(settings: CameraSettings, error: OSError) -> BadInput:
    if isinstance(error, socket.gaierror):
        cause = "no such host; check its name, or use its IP address"
    elif isinstance(error, ConnectionRefusedError):
        cause = "the connection is refused; check the port, and that this kind of stream is turned on in the camera"
    elif isinstance(error, TimeoutError) or error.errno in (errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EHOSTDOWN):
        cause = "the camera does not answer; check its address, its power and the network"
    else:
        cause = "the camera hung up, or speaks another protocol; check the port and the scheme, with or without its s"
    if settings.source.shown.endswith("://"):
        cause += ". If the address holds a password with / or ?, give that as camera.password instead"
    return BadInput(f"{settings.source}: {cause}")
