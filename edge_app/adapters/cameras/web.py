"""HTTP and HTTPS requests to a camera, with Basic and Digest logins."""

from __future__ import annotations  # so that http.client is loaded only when it is used

import base64
import hashlib
import http.client
import os
import urllib.request
from contextlib import closing, suppress
from http import HTTPStatus
from urllib.parse import SplitResult, quote, urljoin, urlsplit

from edge_app.adapters.cameras import tls
from edge_app.adapters.cameras.failures import LoginRefused, UnknownCertificate, refusal, speaks_rtsp
from edge_app.errors import BadInput
from edge_app.settings import CameraSettings

MAX_REDIRECTS = 5
RTSP_ANSWER_S = 2.0
_REDIRECTS = (301, 302, 303, 307, 308)
_DIGESTS = {"MD5": hashlib.md5, "SHA-256": hashlib.sha256}


class WebClient:
    """It keeps its connection and the camera's challenge, so that a poll is one request."""

    def __init__(self, settings: CameraSettings, pins: dict[str, str]) -> None:
        self._settings, self._pins, self._address = settings, pins, settings.address
        self._connection: http.client.HTTPConnection | None = None
        self._response: http.client.HTTPResponse | None = None
        self._origin = ("", "")
        self._challenge: dict[str, str] | None = None  # empty for Basic
        self._uses = 0  # of that challenge
        self._has_served = False

    def get(self, url: str) -> http.client.HTTPResponse:
        """A successful answer, with its body unread. Raises BadInput, OSError or HTTPException."""
        try:
            response = self._follow(url)
        except (LoginRefused, UnknownCertificate, ConnectionRefusedError):
            raise
        except (BadInput, ConnectionError, http.client.HTTPException):
            # To HTTP, an RTSP server may answer in its own protocol, give any error, or hang up.
            if not self._has_served and self._answers_rtsp(parts := urlsplit(url)):
                raise speaks_rtsp(self._settings, parts.scheme == "https") from None
            raise
        self._has_served = True
        return response

    def close(self) -> None:
        for held in (self._response, self._connection):
            if held:
                held.close()
        self._connection = self._response = None

    def _answers_rtsp(self, parts: SplitResult) -> bool:
        with suppress(OSError, BadInput), closing(self):
            connection = self._connect(parts)
            connection.send(b"OPTIONS * RTSP/1.0\r\nCSeq: 1\r\n\r\n")
            connection.sock.settimeout(RTSP_ANSWER_S)
            return connection.sock.recv(64).startswith(b"RTSP/")
        return False

    def _follow(self, url: str) -> http.client.HTTPResponse:
        for _ in range(MAX_REDIRECTS + 1):
            parts = urlsplit(url)
            response = self._request(parts)
            # A wrong password is sent once, since cameras lock an account after a few.
            if response.status == HTTPStatus.UNAUTHORIZED and self._may_log_in(parts):
                self._challenge, self._uses = _challenge(response.headers.get_all("WWW-Authenticate", [])), 0
                self.close()
                response = self._request(parts)
            if response.status == HTTPStatus.OK:
                return response
            self.close()
            if response.status not in _REDIRECTS:
                break
            url = urljoin(url, response.headers.get("Location", ""))
        raise refusal(self._settings, response.status)

    def _request(self, parts: SplitResult) -> http.client.HTTPResponse:
        target = quote((parts.path or "/") + "?" * bool(parts.query) + parts.query, safe="%/:?@[]!$&'()*+,;=")
        headers = {"Accept": "*/*", "User-Agent": "eigendoor"}
        if self._challenge is not None and self._may_log_in(parts):
            headers["Authorization"] = self._authorisation(self._challenge, target)
        old, idle = self._connection, self._response and self._response.isclosed()
        connection = old if old and old.sock and idle and self._origin == parts[:2] else self._connect(parts)
        try:
            connection.request("GET", target, headers=headers)
            self._response = connection.getresponse()
        except OSError:
            if connection is not old:
                raise
            self.close()  # the camera had dropped it while it was idle
            return self._request(parts)
        return self._response

    def _connect(self, parts: SplitResult) -> http.client.HTTPConnection:
        self.close()
        secure, host = parts.scheme == "https", parts.hostname or ""
        port = parts.port or (http.client.HTTPS_PORT if secure else http.client.HTTP_PORT)
        connection = http.client.HTTPConnection(host, port, tls.TIMEOUT_S)
        if secure:
            connection.default_port = http.client.HTTPS_PORT
            connection.sock = tls.connect(host, port, self._settings, self._pins)
        self._connection, self._origin = connection, (parts.scheme, parts.netloc)
        return connection

    def _may_log_in(self, parts: SplitResult) -> bool:
        """A redirect takes the password to no other host, nor out of TLS."""
        own = urlsplit(self._address.url)
        return bool(self._address.username) and parts.hostname == own.hostname and parts.scheme in (own.scheme, "https")

    def _authorisation(self, challenge: dict[str, str], target: str) -> str:
        """RFC 7617 and RFC 7616. Headers are Latin-1, so the login's UTF-8 bytes pass through as that."""
        login = (self._address.username, self._address.password)
        name, password = (text.encode(errors="surrogateescape").decode("latin-1") for text in login)
        if not challenge:
            return "Basic " + base64.b64encode(f"{name}:{password}".encode("latin-1")).decode()
        algorithm, realm, nonce = (challenge.get(key, "") for key in ("algorithm", "realm", "nonce"))

        def digest(*texts: str) -> str:
            return _DIGESTS[algorithm.upper() or "MD5"](":".join(texts).encode("latin-1")).hexdigest()

        self._uses += 1
        counted = [f"{self._uses:08x}", os.urandom(8).hex(), "auth"] if "qop" in challenge else []
        proof = digest(digest(name, realm, password), nonce, *counted, digest("GET", target))
        quoted = {"username": name, "realm": realm, "nonce": nonce, "uri": target, "response": proof}
        quoted |= {"opaque": challenge["opaque"]} if "opaque" in challenge else {}
        fields = ['{}="{}"'.format(key, text.replace("\\", r"\\").replace('"', r"\"")) for key, text in quoted.items()]
        fields += [f"algorithm={algorithm}"] if algorithm else []
        fields += ['nc={}, cnonce="{}", qop={}'.format(*counted)] if counted else []
        return "Digest " + ", ".join(fields)


def _challenge(offers: list[str]) -> dict[str, str]:
    """The fields of the first Digest offer that can be met. Failing that none, for Basic."""
    for offer in offers:
        scheme, _, rest = offer.partition(" ")
        pairs = (pair.partition("=") for pair in urllib.request.parse_http_list(rest))
        fields = {key.strip().lower(): value.strip().strip('"') for key, _, value in pairs}
        if scheme.lower() == "digest" and fields.get("algorithm", "MD5").upper() in _DIGESTS:
            return fields
    return {}
