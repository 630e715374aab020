"""The daemon's loop: read, step, publish."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from edge_app.adapters.cameras import Camera
from edge_app.adapters.models import make_household, open_model
from edge_app.command import stop_on_signal
from edge_app.config import MODEL_FILE, Config
from edge_app.core.pipeline import Pipeline
from edge_app.formats.event import EventWriter
from edge_app.prior import PRIOR_PATH

log = logging.getLogger(__name__)


def serve(config: Config) -> None:
    """Run until a video file ends, or SIGTERM or SIGINT arrives."""
    model, observer = open_model(_deployed(Path(config.state_dir)))
    pipeline = Pipeline(observer, make_household(model, config.strictness))
    writer = EventWriter(config.camera_id, model.id)
    with ExitStack() as stack:
        stop = stack.enter_context(stop_on_signal())
        camera = stack.enter_context(Camera(config.camera.source))
        publish: Callable[[str], None] = print
        if config.mqtt:
            from edge_app.adapters.mqtt import Publisher  # paho and ssl take memory that only a broker earns

            publish = stack.enter_context(Publisher(config.mqtt, config.camera_id)).publish
        log.info("watching %s with model %s, %d people", camera.name, model.id, len(model.people))
        start = time.monotonic()
        for frame in camera.frames(stop):
            if pipeline.wants(frame.time):
                if camera.is_file:
                    time.sleep(max(0.0, start + frame.time - time.monotonic()))
                for event in pipeline.step(frame.grey(), frame.time):
                    publish(writer.json(event, time.time()))
        for event in pipeline.finish():
            publish(writer.json(event, time.time()))
    camera.check()


def _deployed(state_dir: Path) -> Path:
    path = state_dir / MODEL_FILE
    if path.exists():
        return path
    log.warning("no model in %s, so everybody is unrecognised; run: eigendoor deploy MODEL %s", state_dir, state_dir)
    return PRIOR_PATH
