"""Serves the page.

Every address starts with a secret, which only the user's own tab is given, so no other page or user can read or drive
it. Checking the host stops a site that points its own name at loopback.
"""

import logging
import mimetypes
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from flask import Flask, Response, abort, request
from werkzeug.serving import make_server

from edge_app.adapters.files import check_writable
from edge_app.errors import BadInput, Fault
from eigendoor_trainer.photos.gallery import check_level, check_not_inside
from eigendoor_trainer.priors import default_prior
from eigendoor_trainer.review.doors import Doors
from eigendoor_trainer.review.routes import acting_routes, reading_routes
from eigendoor_trainer.review.session import Session

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 8 << 20
# While another request computes, an action waits this long after each of its many system calls. Python's own is 5 ms.
SWITCH_S = 0.0002
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # a face must not outlive `forget` in the browser's cache
}


def review(
    root: Path, model: Path | None, targets: Sequence[str] | None, strangers: Path | None, port: int, browser: bool
) -> None:
    check_level(root)
    check_not_inside(root)
    if model:
        check_writable(model)
    session = Session(Doors(root.resolve(), model, targets, strangers), default_prior())
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise BadInput(f"port {port} cannot be used; choose another, or leave --port out") from error
    secret, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)  # its lines would hold the secret
    app = make_app(session, secret, port)
    server, address = (
        make_server(LOOPBACK, port, app, threaded=True, fd=listener.fileno()),
        f"http://{LOOPBACK}:{port}/{secret}/",
    )
    print(f"Open {address}\nCtrl-C ends it.")
    if browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    sys.setswitchinterval(SWITCH_S)
    with suppress(KeyboardInterrupt):
        server.serve_forever()


def make_app(session: Session, secret: str, port: int) -> Flask:
    app, hosts = Flask(__name__, static_folder=None), {f"{LOOPBACK}:{port}", f"localhost:{port}"}
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain, which no browser will run
    for routes in (reading_routes(session), acting_routes(session)):
        app.register_blueprint(routes, url_prefix=f"/{secret}")
    app.log_exception = lambda failure: app.logger.error("a request failed", exc_info=failure[1])  # type: ignore[method-assign,assignment]

    @app.before_request
    def guard() -> None:
        foreign = request.method != "GET" and request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin"
        if (
            request.host not in hosts
            or foreign
            or not secrets.compare_digest(request.path.encode()[1:][: len(secret)], secret.encode())
        ):
            abort(403, "Open the whole address that eigendoor review printed.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    for kind in (BadInput, Fault, OSError):
        app.register_error_handler(kind, lambda error: ({"error": str(error)}, 409))
    return app
