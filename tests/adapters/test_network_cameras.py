"""Logins, certificates and still pictures, against small servers. `make test-rtsp` has a real RTSP server."""

import contextlib
import math
import socket
import socketserver
import ssl
import threading
from urllib.parse import quote

import av
import cv2
import pytest

from edge_app.adapters import board
from edge_app.adapters.cameras import open_camera
from edge_app.adapters.cameras.demuxing import Demuxer
from edge_app.adapters.cameras.failures import LoginRefused, UnknownCertificate
from edge_app.errors import BadInput
from edge_app.settings import CameraSettings
from edge_app.source import parse_source
from eigendoor_bench.harness.processes import free_port, until
from eigendoor_trainer.synthetic.scenes import FPS, doorway, walk_up
from support.cli import FAMILY
from support.web_camera import ODD_PASSWORD, WebCamera, certificate

LOGIN = {"username": "Zoë", "password": ODD_PASSWORD}


def frames(url, count=1, pins=None, **settings):
    with contextlib.closing(open_camera(CameraSettings(source=parse_source(url), **settings), pins=pins)) as camera:
        return [until(lambda: camera.take(-math.inf)) for _ in range(count)]


def failure(url, kind=BadInput, **settings):
    with pytest.raises(kind) as caught:
        frames(url, **settings)
    return str(caught.value)


@pytest.fixture
def certificates(program, tmp_path):
    program("openssl")
    return [certificate(tmp_path, name) for name in ("first", "second")]


@pytest.mark.parametrize("scheme", ["Basic", "MD5", "SHA-256"])
@pytest.mark.parametrize("path", ["/video", "/still?channel=1&a b"])
def test_a_login_may_have_any_characters_and_a_wrong_one_is_tried_once(closing, scheme, path):
    camera = closing(WebCamera(tuple(LOGIN.values()), scheme))
    assert [frame.size for frame in frames(camera.url(path), 3, **LOGIN)] == [(640, 480)] * 3
    assert camera.requests == len(camera.logins) + 1, "the challenge is kept"
    assert "wants a login" in failure(camera.url(path), LoginRefused)
    camera.logins.clear()
    said = failure(camera.url(path), LoginRefused, username="Zoë", password="hunter2 ")
    assert "wrong user name or password" in said and "ends with a space" in said and "hunter2" not in said
    assert len(camera.logins) == 1


@pytest.mark.parametrize("password", ["a#b", "a/b", "a?b", "12#4", "/a@b", quote(ODD_PASSWORD, safe="")])
def test_a_password_in_the_url_works_bare_or_escaped(closing, password):
    camera = closing(WebCamera(("127.0.0.1", ODD_PASSWORD if "%" in password else password)))
    assert frames(camera.url().replace("//", f"//127.0.0.1:{password}@"))


def test_a_login_can_go_into_the_query(closing):
    camera = closing(WebCamera())
    frames(camera.url("/still?user={username}&password={password}"), username="me", password="a&b #")
    assert camera.last_path == "/still?user=me&password=a%26b%20%23"


def test_a_redirect_is_followed_and_takes_the_password_to_no_other_host(closing):
    camera, other = closing(WebCamera(("me", "pw"))), closing(WebCamera(("me", "pw")))
    camera.redirects = {"/a": "/still", "/b": other.url().replace("127.0.0.1", "localhost"), "/c": "/c"}
    assert frames(camera.url("/a"), username="me", password="pw")
    assert failure(camera.url("/b"), username="me", password="pw") and other.requests and not other.logins
    assert "3xx" in failure(camera.url("/c"), username="me", password="pw")


def test_each_failure_names_its_cause(closing, monkeypatch):
    camera = closing(WebCamera())
    camera.files = {"/": b"<html><body>Log in</body></html>", "/empty": b""}
    assert "no such path" in failure(camera.url("/gone"))
    assert "neither video nor a picture" in failure(camera.url("/"))
    assert "neither video nor a picture" in failure(camera.url("/empty"))
    assert "another protocol" in failure(camera.url().replace("http", "https"))
    assert "not a whole address" in failure("http://127.0.0.1:99999/")
    for scheme in ("http", "https", "rtsp", "rtsps", "rtmp"):
        assert "refused" in failure(f"{scheme}://127.0.0.1:{free_port()}/a")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr("edge_app.adapters.cameras.tls.TIMEOUT_S", 0.2)
        for scheme in ("http", "rtsp"):
            assert "does not answer" in failure(f"{scheme}://127.0.0.1:{silent.getsockname()[1]}/a")

    def unknown(*_, **__):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    for scheme in ("http", "rtsp"):
        assert "no such host" in failure(f"{scheme}://localhost:{free_port()}/a")
    assert "give that as camera.password" in failure(f"rtsp://127.0.0.1:{free_port()}/x@127.0.0.1/a")


@pytest.mark.parametrize("to_http", [b"RTSP/1.0 400 Bad Request\r\n\r\n", b"HTTP/1.1 405 No\r\n\r\n", b""])
def test_an_http_address_for_an_rtsp_port_is_told_so(to_http):
    class Rtsp(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(b"RTSP/1.0 200 OK\r\n\r\n" if b" RTSP/1.0" in self.request.recv(4096) else to_http)

    with socketserver.TCPServer(("127.0.0.1", 0), Rtsp) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        assert "begin the address with rtsp://" in failure(f"http://127.0.0.1:{server.server_address[1]}/door")
        server.shutdown()


def test_the_first_certificate_is_pinned_and_no_password_goes_to_another(closing, certificates, caplog):
    (first, first_print), (second, second_print) = certificates
    camera, pins = closing(WebCamera(tuple(LOGIN.values()), tls=first)), {}
    assert frames(camera.url(), pins=pins, **LOGIN) and frames(camera.url("/still"), 2, pins, **LOGIN)
    assert (list(pins.values()), caplog.text.count(first_print)) == ([first_print], 1)
    camera.tls, camera.logins = second, []
    assert second_print in failure(camera.url(), UnknownCertificate, pins=pins, **LOGIN)
    assert second_print in failure(camera.url(), UnknownCertificate, certificate=first_print, **LOGIN)
    assert (camera.logins, list(pins.values())) == ([], [first_print])
    assert frames(camera.url(), pins=pins, certificate=second_print.replace(":", "").lower(), **LOGIN)


def test_a_trusted_certificate_may_be_renewed_and_never_gives_way_to_an_unknown_one(
    closing, certificates, tmp_path, monkeypatch
):
    trusted = [certificate(tmp_path, name, f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1")[0] for name in "ab"]
    (tmp_path / "system.pem").write_text("".join(path.read_text() for path in trusted))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "system.pem"))
    camera, pins = closing(WebCamera(tls=trusted[0])), {}
    for camera.tls in trusted:
        assert frames(camera.url(), pins=pins)
    assert failure(camera.url(), UnknownCertificate, certificate=certificates[0][1])
    camera.tls = certificates[0][0]
    assert failure(camera.url(), UnknownCertificate, pins=pins)


def test_rtsp_goes_through_the_pinned_connection(certificates):
    heard, context = [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates[0][0])

    class Refusing(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError), context.wrap_socket(self.request, server_side=True) as secure:
                while request := secure.recv(4096):
                    heard.append(request)
                    head = b"RTSP/1.0 401 Unauthorized\r\nCSeq: %d\r\n" % len(heard)
                    secure.sendall(head + b'WWW-Authenticate: Basic realm="x"\r\n\r\n')

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        url, login = f"rtsps://127.0.0.1:{server.server_address[1]}/door", {"username": "me", "password": "a#b"}
        assert failure(url, UnknownCertificate, certificate=certificates[1][1], **login) and heard == []
        assert failure(url, LoginRefused, certificate=certificates[0][1], **login)
        assert b"Authorization: Basic bWU6YSNi\r\n" in heard[-1]
        assert "longer than 127 bytes" in failure(url, username="me", password="#" * 42)
        server.shutdown()


@pytest.mark.parametrize(
    ("path", "rate", "slow"), [("/video", FPS, False), ("/still", 5, False), ("/still", 1, False), ("/still", 1, True)]
)
def test_someone_who_stands_for_two_seconds_is_named(start, closing, path, rate, slow):
    camera = closing(WebCamera(rate=rate, slow=slow))
    daemon = start(camera.url(path))
    until(lambda: daemon.status().get("camera_online"))
    camera.play(doorway([walk_up(FAMILY["Ben"], 0.3, 2)], 6))
    assert until(daemon.announced) == ["Ben"]
    assert "WARNING" not in daemon.log


def test_a_still_may_be_a_png_and_a_damaged_one_is_passed_over(closing):
    camera, (picture,) = closing(WebCamera()), doorway([], 1 / FPS)
    camera.files = {"/a": cv2.imencode(".png", picture)[1].tobytes()}
    source = closing(open_camera(CameraSettings(source=parse_source(camera.url("/a")))))
    assert cv2.absdiff(until(lambda: source.take(-math.inf)).colour, picture).mean() < 2
    camera.files, asked = {"/a": b""}, camera.requests
    until(lambda: (source.take(-math.inf), camera.requests > asked + 1)[1])
    camera.files = {"/a": cv2.imencode(".png", picture * 0)[1].tobytes()}
    until(lambda: (frame := source.take(-math.inf)) and frame.grey.max() == 0)


@pytest.mark.parametrize(("status", "tries", "cause"), [(503, 4, "too many viewers"), (403, 1, "may not watch")])
def test_a_busy_camera_may_fail_a_few_polls_and_a_refused_login_is_not_tried_again(closing, status, tries, cause):
    camera = closing(WebCamera())
    source = closing(Demuxer(CameraSettings(source=parse_source(camera.url("/still"))), {}))
    source.next_packet()
    for _ in range(2):
        camera.errors = [503] * 3
        assert source.next_packet().size > 1000
    camera.errors = [status] * 9
    with pytest.raises(BadInput, match=cause):
        source.next_packet()
    assert len(camera.errors) == 9 - tries


def test_a_playlist_is_followed_with_the_login(closing, tmp_path):
    with av.open(str(tmp_path / "a.m3u8"), "w", options={"hls_time": "1"}) as playlist:
        stream = playlist.add_stream("libx264", FPS, {"preset": "ultrafast", "g": str(FPS)})
        for picture in doorway([], 2):
            playlist.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))
    camera = closing(WebCamera(tuple(LOGIN.values())))
    camera.files = {f"/{path.name}": path.read_bytes() for path in tmp_path.iterdir()}
    assert frames(camera.url("/a.m3u8"), **LOGIN)[0].size == (640, 480)


@pytest.mark.parametrize("path", ["/video", "/still"])
def test_frames_too_large_for_the_board_are_refused_with_the_reason(closing, monkeypatch, path):
    monkeypatch.setattr(board, "memory_mb", lambda: 430)  # a Zero 2 W
    camera, (picture,) = closing(WebCamera()), doorway([], 1 / FPS)
    camera.play([cv2.resize(picture, (1920, 1080))])
    assert frames(camera.url(path))
    camera.play([cv2.resize(picture, (3840, 2160))])
    said = failure(camera.url(path))
    assert "has 300 MB" in said and "sub-stream" in said
