"""The daemon's main loop: signals, the watchdog and housekeeping. Frames have a loop of their own."""

import logging
import math
import signal
import time
from contextlib import closing
from pathlib import Path

from edge_app.adapters.systemd import notify
from edge_app.config import read_config
from edge_app.console import on_signal, printable
from edge_app.errors import BadInput
from edge_app.service.app import App

log = logging.getLogger(__name__)


def serve(config_path: Path) -> None:
    """Run until every video file has ended, or SIGTERM or SIGINT arrives."""
    with (
        on_signal(signal.SIGTERM, signal.SIGINT) as stop,
        on_signal(signal.SIGHUP) as reload,
        closing(_open(config_path)) as app,
    ):
        signal.set_wakeup_fd(app.waker.fileno(), warn_on_full_buffer=False)
        notify("READY=1")
        fed = -math.inf
        try:
            while not (stop.is_set() or app.ended):
                app.wait()
                app.run_pending()
                if app.oldest_step > fed:  # only while this thread and every camera's make progress
                    fed = time.monotonic()
                    notify("WATCHDOG=1")
                if reload.is_set():
                    reload.clear()
                    _reload(app, config_path)
        finally:
            signal.set_wakeup_fd(-1)
        notify("STOPPING=1")
        app.finish()


def _open(config_path: Path) -> App:
    config = read_config(config_path)
    try:
        return App(config)
    except BadInput as error:  # a certificate that it names
        raise BadInput(f"{config_path}: {error}") from error


def _reload(app: App, config_path: Path) -> None:
    try:
        app.reconfigure(read_config(config_path))
        log.info("read %s again", config_path)
    except BadInput as error:
        log.error("%s. The old configuration stays", printable(str(error)))
