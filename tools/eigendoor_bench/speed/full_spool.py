"""What a spool of up to the default size costs: the door that holds it, `sync`, and the page that shows it."""

import json
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from edge_app.formats.spool_entry import visit_id_of
from edge_app.service.mqtt_commands import PER_S
from edge_app.settings import SpoolSettings
from eigendoor_bench.context import Context
from eigendoor_bench.harness.processes import LOOPBACK, Daemon, Listener, Mosquitto, program, until
from eigendoor_bench.speed import inputs
from eigendoor_bench.speed.costs import Rows, of_eigendoor, of_eigendoord, of_request
from eigendoor_bench.speed.pages import pages

USUAL_MB, A_DAYS_MB = SpoolSettings().max_mb / 10, 0.3
NAMINGS = 5


def with_a_spool(context: Context, scale: int, photos: Path, state: Path) -> Rows:
    """The state folder has the photos' model."""
    if not (program("mosquitto") and (browser := program("chromium"))):
        print("\nSkipped the spool and the page: they need mosquitto and chromium.")
        return
    visits, folder = inputs.visits(context.data), state.parent
    ids = inputs.fill_spool(state, visits, scale * USUAL_MB)
    yield "visits in the spool", f"{len(ids):,}"
    yield "eigendoord exchange, asked nothing", of_eigendoord("exchange", "--state-dir", state)
    with closing(Mosquitto(folder)) as broker, closing(Listener(broker.port)) as listener:
        inputs.write_repeated(context.data / "video" / "doorway.mp4", folder / "camera.mp4", 40)
        mqtt = {"host": LOOPBACK, "port": broker.port, "teach": True, "snapshot": True}
        settings = {"state_dir": state.name, "camera": {"source": str(folder / "camera.mp4")}, "mqtt": mqtt}
        with closing(Daemon(folder, settings)) as daemon:
            yield from _door(daemon, listener, ids)
            yield "sync", of_eigendoor("sync", state, "--photos", photos)
            yield from pages(browser, photos)
    inputs.fill_spool(state, visits, A_DAYS_MB)
    yield "sync of a day's visits, into that inbox", of_eigendoor("sync", state, "--photos", photos)


def _door(daemon: Daemon, listener: Listener, ids: list[str]) -> Rows:
    """People walk past meanwhile, and the daemon's CPU includes them."""

    def name(count: int, entry_id: str) -> None:
        fields = {"visit_id": visit_id_of(entry_id), "name": f"Guest {count}"}
        listener.send("eigendoor/door/cmd/name", json.dumps(fields))
        until(lambda: len(listener.heard("result")) > count)

    online = partial(until, lambda: listener.latest("camera") == "online")
    yield "eigendoord, until it is online", of_request(daemon.process, online)
    until(lambda: listener.status().get("fps"))
    yield "eigendoord health", of_eigendoord("health", "--config", daemon.config)
    yield "eigendoord doctor", of_eigendoord("doctor", "--config", daemon.config)
    costs = []
    for count, entry_id in enumerate(ids[:NAMINGS]):
        time.sleep(1 / PER_S)
        costs.append(of_request(daemon.process, partial(name, count, entry_id)))
    accepted = [cost for cost, result in zip(costs, listener.heard("result"), strict=True) if json.loads(result)["ok"]]
    yield f"cmd/name, the slowest of {NAMINGS}", max(accepted, key=lambda cost: cost.seconds)
