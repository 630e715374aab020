"""What the page may ask for. An action answers with what was done, and with the state after it, or the change."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, request

from edge_app.core.face import Face
from edge_app.formats.envelope import Envelope
from edge_app.formats.file_names import file_of, is_crop
from eigendoor_trainer.photos.image_io import Unreadable
from eigendoor_trainer.photos.locks import check_still_there
from eigendoor_trainer.photos.thumbnails import thumbnail
from eigendoor_trainer.review.forgetting import forget
from eigendoor_trainer.review.labelling import Done
from eigendoor_trainer.review.retraining import Order, Retraining
from eigendoor_trainer.review.session import Session
from eigendoor_trainer.review.timeline import timeline
from eigendoor_trainer.training.forgetting import Wish

KEPT_THUMBNAILS = 500
_TASK_DEFAULTS: dict[str, Any] = {
    "also": [],
    "keep": [],
    "targets": [],
    "agreed": [],
    "upgrade": False,
    "laptop_only": False,
}


def reading_routes(session: Session) -> Blueprint:
    routes = Blueprint("reading", __name__, static_folder="page", static_url_path="/page")

    @routes.get("/")
    def page() -> Response:
        return routes.send_static_file("index.html")

    @routes.get("/state")
    def state() -> dict[str, Any]:
        current = session.state()
        return {} if current["version"] == request.args.get("unless") else current

    @routes.get("/suggestions")
    def suggestions() -> dict[str, Any]:
        return session.suggestions()

    @routes.get("/people")
    def people() -> dict[str, Any]:
        return session.insights.people(session.contents.read(), session.doors.model())

    @routes.get("/timeline")
    def visits() -> dict[str, Any]:
        return timeline(session.contents.read(), request.args.get("count", 0, int))

    @routes.get("/picture/<token>")
    def picture(token: str) -> Response:
        path = session.contents.picture(token) or abort(404)
        try:
            content = path.read_bytes() if is_crop(path) else _thumbnail(path, session.insights.face_in(path))
        except (Unreadable, OSError):
            abort(404)
        return Response(content, mimetype="image/jpeg")

    @routes.get("/frame")
    def frame() -> dict[str, Any]:
        return session.aiming.frame(session.doors.find(request.args["target"]), request.args.get("camera", ""))

    return routes


def acting_routes(session: Session) -> Blueprint:
    routes = Blueprint("acting", __name__)

    def answer(done: Done | None = None) -> dict[str, Any]:
        return {"said": done.said if done else "", "folder": done.folder if done else "", "state": session.state()}

    @routes.post("/assign")
    def assign() -> dict[str, Any]:
        body = _body()
        folder, action, name = (body.get(key, str) for key in ("folder", "action", "name"))
        done = session.labelling.assign(folder, body.texts("visits"), action, name)
        return {"said": done.said, "folder": done.folder, "change": session.change(folder, done.folder)}

    @routes.post("/rename")
    def rename() -> dict[str, Any]:
        return answer(session.labelling.rename(_body().get("id", str), _body().get("name", str)))

    @routes.post("/undo")
    def undo() -> dict[str, Any]:
        return answer(session.labelling.undo(_body().get("id", int)))

    @routes.post("/zones")
    def zones() -> dict[str, Any]:
        body = _body()
        door = session.doors.find(body.get("target", str))
        session.aiming.set_zones(door, body.get("camera", str), body.get("zones", list))
        return answer()

    @routes.post("/task")
    def task() -> dict[str, Any]:
        _start_task(session, Envelope(_TASK_DEFAULTS | _body().fields))
        return answer()

    @routes.post("/dismiss")
    def dismiss() -> dict[str, Any]:
        session.jobs.dismiss(_body().get("id", int))
        return answer()

    return routes


def _start_task(session: Session, body: Envelope) -> None:
    check_still_there(session.root)  # or a sync would make it anew, and put the visits there
    start, doors, agreed = session.jobs.start, session.doors, body.texts("agreed")
    match body.get("task", str):
        case "retrain":
            order = Order(body.get("upgrade", bool), body.texts("targets"), agreed)
            start("Not deployed" if order.targets else "Not retrained", lambda say: Retraining(doors, order, say).run())
        case "forget":
            model = Path(doors.model_file().path)
            names = body.get("name", str), body.texts("also"), body.texts("keep")
            wish = Wish(*names, [model] * model.exists(), laptop_only=body.get("laptop_only", bool))
            start("Not forgotten", partial(forget, session.root, wish, agreed))
        case "sync":
            start("Nothing was fetched", doors.sync)
        case "add":
            start("No door was added", partial(doors.add, body.get("target", str)))
        case "retire":
            target = body.get("target", str)
            start("Not retired", lambda _: doors.retire(target, bool(agreed)))
        case _:
            abort(400)


def _body() -> Envelope:
    """An envelope checks the type of each field that is taken from it."""
    return Envelope(request.json) if isinstance(request.json, dict) else abort(400)


@lru_cache(KEPT_THUMBNAILS)
def _cached_thumbnail(path: Path, face: Face | None, _changed: int) -> bytes:
    return thumbnail(path, face)


def _thumbnail(path: Path, face: Face | None) -> bytes:
    return _cached_thumbnail(path, face, file_of(path).stat().st_mtime_ns)
