"""`eigendoor watch`: the daemon's frame loop, with its events printed."""

import dataclasses
import os
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from edge_app.adapters.cameras.threaded import DEFAULT_FPS
from edge_app.adapters.model_loader import open_model
from edge_app.config import read_without_broker, with_stored_password
from edge_app.console import on_signal, printable
from edge_app.core.frame import Frame
from edge_app.core.tracking.visits import Event
from edge_app.errors import BadInput, Fault
from edge_app.formats.event import EventWriter
from edge_app.formats.model import Model
from edge_app.service.active_model import ActiveModel
from edge_app.service.camera_worker import CameraWorker
from edge_app.service.problems import Problems
from edge_app.settings import CameraSettings, Config
from edge_app.source import parse_source
from eigendoor_trainer.console import plural
from eigendoor_trainer.drawing.video_writer import writing_video
from eigendoor_trainer.networks import installed_networks


def watch(
    model_path: Path,
    source: str | None,
    strictness: str | None,
    as_json: bool,
    save: Path | None,
    config_path: Path | None = None,
    liveness: bool = True,
) -> None:
    """A door's configuration gives whatever the other arguments leave open, from its first camera."""
    config, model = _config(config_path, source), open_model(model_path)[0]
    active = ActiveModel(
        model, strictness or config.strictness, None, _liveness(model) if liveness and config.liveness else None
    )
    settings = config.cameras[0]
    worker = CameraWorker(settings, active, Problems(), unattended=False)
    writer, start, began = EventWriter(), time.time(), worker.now
    with ExitStack() as stack:
        stop = stack.enter_context(on_signal(signal.SIGTERM, signal.SIGINT))
        stack.enter_context(closing(worker))
        save_frame = _frame_saver(save, [settings.source.location, str(model_path)], worker, stack) if save else None
        try:
            for step in worker.steps(stop, every_frame=bool(save)):
                began = camera.began if (camera := worker.supervisor.camera) else began
                for event in step.events:
                    after = round(event.time - began, 3)
                    line = writer.json(event, settings.id, model.id, start + after)
                    print(line if as_json else _line(event, after))
                if save_frame and step.frame:
                    save_frame(step.frame)
        except Fault:
            stack.close()  # what was seen until then is still saved
            raise


def _liveness(model: Model) -> bytes | None:
    """As on a device, the installed networks lend it to a model that lacks it."""
    return model.liveness or (networks.liveness if (networks := installed_networks()) else None)


def _config(path: Path | None, source: str | None) -> Config:
    if path is None:
        if source is None:
            raise BadInput("give --source, or a door's --config; see eigendoor watch --help")
        return Config(cameras=(CameraSettings(source=parse_source(source)),))
    config = read_without_broker(path)
    first = config.cameras[0]
    if source:  # the door's login and certificate are not for another address
        camera = dataclasses.replace(first, source=parse_source(source), username="", password="", certificate="")
    else:
        camera = with_stored_password(first, path)
    return dataclasses.replace(config, cameras=(camera,))


def _frame_saver(path: Path, inputs: Sequence[str], worker: CameraWorker, stack: ExitStack) -> Callable[[Frame], None]:
    from eigendoor_trainer.drawing.overlay import Painter  # needs the laptop's libraries

    if path.exists() and any(os.path.exists(read) and path.samefile(read) for read in inputs):
        raise BadInput(f"{path}: --save would overwrite an input; choose another name")
    painter, video = Painter(), stack.enter_context(writing_video(path, DEFAULT_FPS))

    def save_frame(frame: Frame) -> None:
        if camera := worker.supervisor.camera:  # a live one knows its rate only once it is open
            video.fps = camera.fps
        video.write(painter.paint(frame.colour, worker.pipeline))

    return save_frame


def _line(event: Event, after_s: float) -> str:
    result = event.result
    minutes, seconds = divmod(round(after_s, 1), 60)
    looks = plural(event.looks, "look")
    when = f"{minutes:02.0f}:{seconds:04.1f}"
    return printable(
        f"{when}  {result.verdict:<12}  {result.name or result.reason or '-'}  (score {result.score:.2f}, {looks})"
    )
