"""Serves the page.

Every address starts with a secret, which only the user's own tab is given, so no other page or user can read or drive
it. Checking the host stops a site that points its own name at loopback.
"""

import base64
import logging
import secrets
import socket
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, Response, abort, request, send_file
from werkzeug.serving import make_server

from edge_app.adapters.files import check_writable
from edge_app.core.embedding.quality import FULL_PX, MIN_RECOGNISE_PX
from edge_app.errors import BadInput, Fault
from eigendoor_trainer.device.client import Device, local_folder
from eigendoor_trainer.device.history import history_of
from eigendoor_trainer.photos import inbox
from eigendoor_trainer.photos.gallery import people_folders
from eigendoor_trainer.priors import default_prior
from eigendoor_trainer.review.labelling import LabellingSession
from eigendoor_trainer.review.retraining import Retraining
from eigendoor_trainer.training.inbox_clustering import group_unsorted

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 8 << 20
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
    people_folders(root)
    root, history, prior = root.resolve(), history_of(root), default_prior()
    model = model or Path(history.models[0] if history.models else f"{root}.eigen")
    check_writable(model)
    targets = [str(local_folder(target) or target) for target in (history.targets if targets is None else targets)]
    retraining = Retraining(
        root, model.absolute(), targets, strangers or (Path(history.strangers) if history.strangers else None)
    )
    with inbox.locked(root):
        group_unsorted(root, prior)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise BadInput(f"port {port} cannot be used; choose another, or leave --port out") from error
    secret, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)  # its lines would hold the secret
    app = make_app(LabellingSession(root, prior), retraining, secret, port)
    server, address = (
        make_server(LOOPBACK, port, app, threaded=True, fd=listener.fileno()),
        f"http://{LOOPBACK}:{port}/{secret}/",
    )
    print(f"Open {address}\nCtrl-C ends it.")
    if browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.serve_forever()


def make_app(labelling: LabellingSession, retraining: Retraining, secret: str, port: int) -> Flask:
    app, hosts = Flask(__name__, static_folder=None), {f"{LOOPBACK}:{port}", f"localhost:{port}"}
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.register_blueprint(_routes(labelling, retraining), url_prefix=f"/{secret}")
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


def _routes(labelling: LabellingSession, retraining: Retraining) -> Blueprint:
    routes = Blueprint("review", __name__, static_folder="page", static_url_path="/page")
    devices: dict[str, Device] = {}  # kept open for aiming, so that ssh logs in once
    aiming, suggesting = threading.Lock(), threading.Lock()

    @routes.get("/")
    def page() -> Response:
        return routes.send_static_file("index.html")

    @routes.get("/state")
    def state() -> dict[str, Any]:
        return labelling.state() | {"targets": retraining.targets, "photos": str(labelling.root)}

    @routes.get("/suggestions")
    def suggestions() -> dict[str, str]:
        with suggesting:
            return labelling.suggestions()

    @routes.get("/crop")
    def crop() -> Response:
        return send_file(labelling.crop(request.args["name"]), "image/jpeg", download_name="crop.jpg", etag=False)

    @routes.post("/assign")
    def assign() -> dict[str, Any]:
        match request.json:
            case {"crops": [*crops], "action": str(action), "name": str(name)} if all(type(c) is str for c in crops):
                labelling.assign(crops, action, name)
                return state()
        abort(400)

    @routes.post("/undo")
    def undo() -> dict[str, Any]:
        labelling.undo()
        return state()

    @routes.route("/retraining", methods=["GET", "POST"])
    def retrain() -> dict[str, Any]:
        if request.method == "POST":
            retraining.start()
        return retraining.progress

    @routes.get("/frame")
    def frame() -> dict[str, Any]:
        target = request.args["target"]
        if target not in retraining.targets:
            abort(404)
        with aiming:
            device = devices.pop(target, None) or Device(target)
            try:
                answer = device.ask("frame")
            except (BadInput, Fault):
                device.close()
                raise
            devices[target] = device
        picture = "".join(base64.b64encode(part).decode() for part in answer.parts[:1])
        return answer.fields | {"picture": picture, "min_px": MIN_RECOGNISE_PX, "good_px": FULL_PX}

    return routes
