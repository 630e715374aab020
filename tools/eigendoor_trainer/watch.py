"""`eigendoor watch`: the daemon's pipeline, with its events printed."""

import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from edge_app.adapters.cameras import Camera
from edge_app.adapters.models import make_household, open_model
from edge_app.command import printable, stop_on_signal
from edge_app.core.pipeline import Pipeline
from edge_app.core.visits import Event
from edge_app.errors import BadInput
from edge_app.formats.event import EventWriter

CAMERA_ID = "door"


def watch(model_path: Path, source: str, strictness: str, as_json: bool, save: Path | None) -> None:
    model, observer = open_model(model_path)
    pipeline = Pipeline(observer, make_household(model, strictness))
    writer, start = EventWriter(CAMERA_ID, model.id), time.time()

    def show(events: Iterable[Event]) -> None:
        for event in events:
            print(writer.json(event, start + event.time) if as_json else _line(event))

    with ExitStack() as stack:
        camera = stack.enter_context(Camera(source))
        if save:
            from eigendoor_trainer.annotated import Painter, filming  # needs the laptop's libraries

            if save.exists() and any(Path(read).exists() and save.samefile(read) for read in (source, model_path)):
                raise BadInput(f"{save}: --save would overwrite an input; choose another name")
            painter, film = Painter(), stack.enter_context(filming(save, camera.fps))
        stop = stack.enter_context(stop_on_signal())
        for frame in camera.frames(stop):
            if pipeline.wants(frame.time):
                show(pipeline.step(frame.grey(), frame.time))
            if save:
                film.write(painter.paint(frame.colour(), pipeline))
        show(pipeline.finish())
    camera.check()


def _line(event: Event) -> str:
    judgement = event.judgement
    minutes, seconds = divmod(round(event.time, 1), 60)
    looks = f"{event.looks} look{'' if event.looks == 1 else 's'}"
    when = f"{minutes:02.0f}:{seconds:04.1f}"
    return printable(
        f"{when}  {judgement.verdict:<12}  {judgement.name or '-'}  (score {judgement.score:.2f}, {looks})"
    )
