"""A camera's web server on loopback, with a login, TLS and still pictures."""

import base64
import contextlib
import hashlib
import http.server
import ssl
import subprocess
import threading
import time
from urllib.request import parse_http_list, parse_keqv_list

from eigendoor_trainer.synthetic import scenes
from support.mjpeg_server import encoded

ODD_PASSWORD = "p#/?@:%41+ é\"'\\&="


def certificate(folder, name, subject="/CN=IPC", *options):
    """Self-signed, and for no address, as a camera's is. Returns a file with its key too, and its fingerprint."""
    path = folder / f"{name}.pem"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", path]
    subprocess.run(["openssl", "req", "-x509", *key, "-subj", subject, *options, "-out", path], check=True)
    shown = subprocess.check_output(["openssl", "x509", "-in", path, "-noout", "-fingerprint", "-sha256"], text=True)
    return path, shown.partition("=")[2].strip()


class WebCamera(http.server.ThreadingHTTPServer):
    """/video is motion JPEG, /still one picture, and `files` are served as they are.

    `scheme` is Basic, or a Digest's algorithm. A still is `rate` times a second fresh; with `slow`, a request waits for
    the next one.
    """

    def __init__(self, login=None, scheme="Basic", tls=None, rate=scenes.FPS, slow=False):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.login, self.scheme, self.tls, self.rate, self.slow = login, scheme, tls, rate, slow
        self.files, self.redirects, self.logins, self.requests, self.closed = {}, {}, [], 0, False
        self.errors = []  # the statuses that the next requests get
        self.play(scenes.doorway([], 1 / scenes.FPS))
        threading.Thread(target=self.serve_forever, args=[0.05]).start()

    def url(self, path="/video"):
        return f"http{'s' * bool(self.tls)}://127.0.0.1:{self.server_port}{path}"

    def play(self, pictures):
        """In real time. The last one stays."""
        self.scene = encoded(pictures), time.monotonic()

    def picture(self):
        pictures, began = self.scene
        if self.slow:
            time.sleep(1 / self.rate - (time.monotonic() - began) % (1 / self.rate))
        taken = int((time.monotonic() - began) * self.rate) / self.rate
        return pictures[min(round(taken * scenes.FPS), len(pictures) - 1)]

    def finish_request(self, request, address):
        with contextlib.suppress(OSError):
            if not self.tls:
                return super().finish_request(request, address)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.tls)
            with context.wrap_socket(request, server_side=True) as secure:
                return super().finish_request(secure, address)

    def close(self):
        self.closed = True
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        camera, path = self.server, self.path.partition("?")[0]
        camera.requests, camera.last_path = camera.requests + 1, self.path
        camera.logins += self.headers.get_all("Authorization", [])
        self.close_connection = camera.closed
        if camera.login and not self._logged_in():
            digest = (
                f'Digest realm="IP Camera, C1", qop="auth,auth-int", nonce="n0=", opaque="", algorithm={camera.scheme}'
            )
            self._answer(401, b"no", ("WWW-Authenticate", 'Basic realm="x"' if camera.scheme == "Basic" else digest))
        elif camera.errors:
            self._answer(camera.errors.pop(0), b"")
        elif path in camera.redirects:
            self._answer(302, b"", ("Location", camera.redirects[path]))
        elif path == "/still":
            self._answer(200, camera.picture(), ("Content-Type", "image/jpeg"))
        elif path != "/video":
            self._answer(200 if path in camera.files else 404, camera.files.get(path, b""))
        else:  # in chunks, as an ESP32 sends it
            kind = "multipart/x-mixed-replace;boundary=123"
            self.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nTransfer-Encoding: chunked\r\n\r\n".encode())
            while not camera.closed:
                picture = camera.picture()
                head = b"\r\n--123\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(picture)
                self.wfile.write(b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (head, picture)))
                time.sleep(1 / scenes.FPS)

    def _logged_in(self):
        scheme, _, rest = self.headers.get("Authorization", "").partition(" ")
        if self.server.scheme == "Basic":
            return scheme == "Basic" and base64.b64decode(rest).decode() == ":".join(self.server.login)
        if scheme != "Digest":
            return False
        given, (name, password) = parse_keqv_list(parse_http_list(rest)), self.server.login

        def digest(text):
            return hashlib.new(self.server.scheme.replace("-", ""), text.encode()).hexdigest()

        secret, request = digest(f"{name}:IP Camera, C1:{password}"), digest(f"GET:{self.path}")
        return given["response"] == digest(f"{secret}:n0=:{given['nc']}:{given['cnonce']}:auth:{request}")

    def _answer(self, status, body, *headers):
        self.send_response(status)
        for header in (*headers, ("Content-Length", len(body))):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
