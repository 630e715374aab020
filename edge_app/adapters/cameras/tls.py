"""TLS to a network camera. It is done here, since FFmpeg checks nothing by default and cannot pin a certificate."""

from __future__ import annotations  # so that ssl is loaded only when it is used

import hashlib
import logging
import select
import socket
import ssl
import threading
from contextlib import suppress

from edge_app.adapters.cameras.failures import UnknownCertificate
from edge_app.settings import CameraSettings

log = logging.getLogger(__name__)

TIMEOUT_S = 20.0  # for any one step on the network; longer than a camera that is silent until its next keyframe
LOOPBACK = "127.0.0.1"
PUBLIC = "public"  # in place of a fingerprint: an authority that the system trusts has vouched for the camera


def connect(host: str, port: int, settings: CameraSettings, pins: dict[str, str]) -> ssl.SSLSocket:
    """Nothing is sent until the certificate is accepted. Raises UnknownCertificate or OSError.

    A configured certificate is the only one accepted. Otherwise the one that the camera showed first is, and so is
    any that the system trusts for this host.
    """
    place, configured = f"{host}:{port}", _written_out(bytes.fromhex(settings.certificate.replace(":", "")))
    expected = configured or pins.get(place)
    if expected == PUBLIC and (trusted := _if_trusted(host, port)):
        return trusted
    connection = _handshake(host, port, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), check=False)
    seen = _written_out(hashlib.sha256(connection.getpeercert(binary_form=True) or b"").digest())
    if seen == expected:
        return connection
    connection.close()  # some cameras serve one connection at a time
    if not configured and (trusted := _if_trusted(host, port)):
        pins[place] = PUBLIC
        return trusted
    if expected:
        raise UnknownCertificate(settings.source.shown, seen, expected)
    pins[place] = seen
    log.warning("%s has a certificate of its own, SHA-256 %s. From now on no other is accepted", settings.source, seen)
    return connect(host, port, settings, pins)


def tunnel(camera: ssl.SSLSocket) -> int:
    """A port on loopback that closes after one connection, which is carried to the camera until an end hangs up."""
    listener = socket.create_server((LOOPBACK, 0))
    listener.settimeout(TIMEOUT_S)
    port: int = listener.getsockname()[1]
    threading.Thread(target=_carry, args=(listener, camera), name="tls", daemon=True).start()
    return port


def _carry(listener: socket.socket, camera: ssl.SSLSocket) -> None:
    with camera, suppress(OSError):
        with listener:
            client = listener.accept()[0]
        with client:
            while True:
                for sender in select.select([client, camera], [], [])[0]:
                    receiver = camera if sender is client else client
                    sender.settimeout(0)  # what has arrived may be only part of a TLS record
                    receiver.settimeout(TIMEOUT_S)
                    with suppress(ssl.SSLWantReadError):
                        if not (data := sender.recv(1 << 16)):
                            return
                        receiver.sendall(data)


def _if_trusted(host: str, port: int) -> ssl.SSLSocket | None:
    with suppress(ssl.SSLCertVerificationError):
        return _handshake(host, port, ssl.create_default_context(), check=True)
    return None


def _handshake(host: str, port: int, context: ssl.SSLContext, check: bool) -> ssl.SSLSocket:
    """Without `check`, the caller compares the certificate with its pin: cameras' names and dates are seldom right."""
    if not check:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_ciphers("DEFAULT:@SECLEVEL=1")  # many cameras have only RSA key exchange, or a 1024-bit key
    with socket.create_connection((host, port), TIMEOUT_S) as plain:
        try:
            return context.wrap_socket(plain, server_hostname=host)
        except TimeoutError as error:  # a server without TLS is waiting for the rest of a request
            raise ConnectionResetError from error


def _written_out(digest: bytes) -> str:
    return digest.hex(":").upper()
