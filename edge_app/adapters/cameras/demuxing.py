"""From a network camera's address to packets of compressed video. Nothing here decodes them."""

import http.client
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from edge_app.adapters.cameras import tls
from edge_app.adapters.cameras.decoding import open_input
from edge_app.adapters.cameras.failures import LoginRefused, refusal, unreachable
from edge_app.adapters.cameras.web import WebClient
from edge_app.errors import BadInput
from edge_app.settings import CameraSettings

PROBE_US = 500_000  # of a stream, that FFmpeg may read to learn about it
POLL_S = 0.19  # at least, from one request for a still picture to the next
POLL_TRIES = 4  # a busy camera fails a request now and then, which is no outage
MAX_STILL_BYTES = 32 << 20
MAX_RTSP_LOGIN_BYTES = 127  # FFmpeg cuts a longer one short

_INSIDE_TLS = {"rtsps": ("rtsp", 322), "rtmps": ("rtmp", 443)}  # the plain scheme, and the usual port
_STATUSES = {
    av.HTTPBadRequestError: HTTPStatus.BAD_REQUEST,
    av.HTTPUnauthorizedError: HTTPStatus.UNAUTHORIZED,
    av.HTTPForbiddenError: HTTPStatus.FORBIDDEN,
    av.HTTPNotFoundError: HTTPStatus.NOT_FOUND,
    av.HTTPOtherClientError: HTTPStatus.TOO_MANY_REQUESTS,
    av.HTTPServerError: HTTPStatus.INTERNAL_SERVER_ERROR,
}


class Demuxer:
    """Raises BadInput if the camera cannot be opened or polled, and EOFError if its stream ends."""

    def __init__(self, settings: CameraSettings, pins: dict[str, str]) -> None:
        self._settings, self._pins = settings, pins
        self._options = {"analyzeduration": str(PROBE_US), "protocol_blacklist": "tls"}
        self._web = WebClient(settings, pins)
        self.polled = False  # it gives one still picture for each request
        with ExitStack() as opened, self._explaining():
            opened.enter_context(closing(self._web))
            container = opened.enter_context(self._open_web() if settings.address.url[:4] == "http" else self._open())
            if not container.streams.video:
                raise BadInput(f"{settings.source}: this stream has no video; check what follows the host")
            self.stream = container.streams.video[0]
            self._opened = opened.pop_all()
        self._packets = self._read(container)

    def next_packet(self) -> "av.Packet[av.VideoStream]":
        try:
            return next(self._packets)
        except (StopIteration, av.FFmpegError) as error:
            raise EOFError from error

    def close(self) -> None:
        self._opened.close()

    def _read(self, container: InputContainer) -> "Iterator[av.Packet[av.VideoStream]]":
        packets: Iterator[Any] = container.demux(self.stream)
        yield from (packet for packet in packets if packet.size)
        self.polled, asked = container.format.name.endswith("_pipe"), time.monotonic()  # jpeg_pipe, png_pipe...
        failures = 0
        while self.polled:
            time.sleep(max(0, asked + POLL_S - time.monotonic()))
            asked = time.monotonic()
            try:
                with self._explaining():
                    content, failures = self._web.get(self._settings.address.url).read(MAX_STILL_BYTES), 0
            except BadInput as error:
                failures += 1
                if isinstance(error, LoginRefused) or failures == POLL_TRIES:
                    raise
                continue
            still: Any = av.Packet(content or b"\0")  # an empty one would tell the decoder that the stream is over
            still.is_keyframe = True  # or a PNG is added to the one before
            yield still

    def _open(self) -> InputContainer:
        address = self._settings.address
        parts = urlsplit(address.url)
        scheme, place, options = parts.scheme, parts.netloc, self._options
        if scheme.startswith("rtsp"):
            if len(address.login.encode(errors="surrogateescape")) - 1 > MAX_RTSP_LOGIN_BYTES:
                limit = f"{MAX_RTSP_LOGIN_BYTES} bytes, with each of %+/:?#@[] and space counted as 3"
                raise BadInput(f"{self._settings.source}: the login is longer than {limit}; use a shorter password")
            options = options | {"allowed_media_types": "video", "rtsp_flags": "prefer_tcp"}
        if scheme in _INSIDE_TLS:
            scheme, usual_port = _INSIDE_TLS[scheme]
            secure = tls.connect(parts.hostname or "", parts.port or usual_port, self._settings, self._pins)
            place, options = f"{tls.LOOPBACK}:{tls.tunnel(secure)}", options | {"rtsp_transport": "tcp"}
        elif parts.hostname:
            socket.getaddrinfo(parts.hostname, parts.port)  # FFmpeg would call an unknown name an I/O error
        rest = address.url.partition("://")[2].removeprefix(parts.netloc)
        return open_input(f"{scheme}://{address.login}{place}{rest}", options, timeout=tls.TIMEOUT_S)

    def _open_web(self) -> InputContainer:
        response = self._web.get(self._settings.address.url)
        kind = "mpjpeg" if response.headers.get_content_maintype() == "multipart" else None
        body, options = _Body(response, self._settings.address.url), self._options | {"http_persistent": "0"}
        return open_input(body, options, format=kind, io_open=self._open_segment)

    def _open_segment(self, url: str, *_: Any) -> "_Body":
        """For a playlist, which names further addresses. One that fails is empty."""
        try:
            with self._explaining():
                return _Body(self._web.get(url), url)
        except BadInput:
            return _Body(None, url)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """The libraries' own messages repeat the address, and so may hold a password."""
        settings, began = self._settings, time.monotonic()
        try:
            yield
        except tuple(_STATUSES) as error:
            raise refusal(settings, _STATUSES[type(error)]) from None
        except OSError as error:
            raise unreachable(settings, error) from None
        except (http.client.HTTPException, av.EOFError):
            raise unreachable(settings, ConnectionResetError()) from None
        except av.FFmpegError:
            if time.monotonic() - began >= tls.TIMEOUT_S:  # FFmpeg has several names for that
                raise unreachable(settings, TimeoutError()) from None
            remedy = "check the scheme, the port and what follows the host"
            raise BadInput(f"{settings.source}: what answers is neither video nor a picture; {remedy}") from None
        except ValueError:
            raise BadInput(f"{settings.source}: not a whole address; check its host and port") from None


class _Body:
    """An answer as the file that PyAV reads. It gives what has arrived, with no wait for more, and ends on a fault."""

    def __init__(self, response: "http.client.HTTPResponse | None", name: str) -> None:
        self._response, self.name = response, name

    def read(self, size: int) -> bytes:
        try:
            return self._response.read1(size) if self._response else b""
        except (OSError, http.client.HTTPException):
            return b""
