"""The container's start and health check, and the app's files. `make test-container` builds and runs the image."""

import os
import re
import signal
import subprocess
import sys

import pytest
import yaml

from edge_app import VERSION
from edge_app.cli import main
from edge_app.commands import container
from edge_app.commands.home_assistant_app import write_config
from edge_app.config import read_config
from edge_app.errors import BadInput
from edge_app.settings import SECTIONS
from edge_app.shipped import FIRMWARE_CONFIG
from eigendoor_bench.harness.processes import until
from support.cli import FAMILY, run
from support.supervisor import APP, Supervisor
from support.web_camera import ODD_PASSWORD, WebCamera

ROOT = FIRMWARE_CONFIG.parent


@pytest.fixture
def configured(tmp_path, closing, monkeypatch):
    def config(cameras, broker, **mqtt):
        supervisor = closing(Supervisor(tmp_path, cameras, broker, **mqtt))
        monkeypatch.setenv("SUPERVISOR_API", supervisor.environment["SUPERVISOR_API"])
        write_config(tmp_path / "options.json", tmp_path / "door.toml", "t0ken")
        return read_config(tmp_path / "door.toml")

    return config


def test_the_apps_options_are_settings_and_each_has_its_words():
    words = yaml.safe_load((ROOT / "translations" / "en.yaml").read_text())["configuration"]
    assert (APP["version"], set(words), set(APP["options"])) == (VERSION, set(APP["schema"]), set(APP["schema"]))
    for name, schema in APP["schema"].items():
        (schema,), (defaults,) = ([each] if isinstance(each, dict) else each for each in (schema, APP["options"][name]))
        assert set(words[name]["fields"]) == set(schema) <= set(SECTIONS[name].__dataclass_fields__)
        assert all(re.fullmatch(r"(str|password|bool|int|port)\??", kind) for kind in schema.values())
        assert {key for key, kind in schema.items() if not kind.endswith("?")} == set(defaults)
    assert not any(APP["options"]["mqtt"].values()), "no consent is given by default"
    assert f"useradd --uid {container.USER_ID} " in (ROOT / "Dockerfile").read_text()


def test_the_app_takes_the_supervisors_broker_unless_it_is_given_one(configured, broker, tmp_path):
    cameras = [{"id": "door", "source": "rtsp://cam/a", "username": "me", "password": ODD_PASSWORD, "aspect": ""}]
    config = configured([*cameras, {"id": "Tür", "source": "http://cam/b", "rotation": 90}], broker, snapshot=True)
    assert [(c.id, c.password, c.rotation) for c in config.cameras] == [("door", ODD_PASSWORD, 0), ("Tür", "", 90)]
    assert (config.mqtt.port, config.mqtt.password, config.mqtt.snapshot) == (broker.guarded_port, "hunter2", True)
    assert (tmp_path / "door.toml").stat().st_mode & 0o777 == 0o600
    assert configured(cameras, None, host="nas").mqtt.host == "nas"


def test_what_the_app_lacks_is_named(configured, broker):
    camera = {"id": "door", "source": "rtsp://cam/a"}
    for cameras, known, words in (
        (None, broker, "no address yet"),
        ([camera], None, "Mosquitto broker app"),
        ([camera | {"aspect": "wide"}], broker, "Configuration tab: camera.aspect must be"),
    ):
        with pytest.raises(BadInput, match=words):
            configured(cameras, known)


def test_with_no_networks_to_be_had_it_says_so_and_names_a_face(start, stream, closing):
    mirror = closing(WebCamera())
    command = [sys.executable, "-m", "edge_app", "container"]
    daemon = start(stream.url, command=command, environment={"EIGENDOOR_NETWORKS_URL": mirror.url("")})
    until(lambda: daemon.status().get("camera_online"))
    assert "cannot be downloaded" in daemon.log and "Going on with the built-in network" in daemon.log
    assert run("health", "--config", daemon.config, main=main).code == 0
    stream.visit(FAMILY["Ben"])
    assert (until(daemon.announced), daemon.close(), mirror.requests) == (["Ben"], 0, 1)
    assert "does not answer" in run("health", "--config", daemon.config, main=main).err


HANGING = """
import threading
from edge_app.service.camera_supervisor import CameraSupervisor
CameraSupervisor.take = lambda *_: threading.Event().wait()
import edge_app.__main__
"""


def test_a_frame_loop_that_hangs_is_unhealthy(start, stream, monkeypatch):
    daemon = start(stream.url, command=[sys.executable, "-c", HANGING])
    monkeypatch.setattr(container, "MAX_UNRESPONSIVE_S", 1)
    until(lambda: "hangs" in run("health", "--config", daemon.config, main=main).err)
    daemon.close(signal.SIGKILL)


def test_an_archive_made_on_windows_keeps_the_scripts_line_ends(program, tmp_path):
    names = [".gitattributes", "install.sh", "Dockerfile", "systemd/eigendoor.service", "container/eigendoord.sh"]
    subprocess.run(["cp", "--parents", *names, tmp_path], cwd=ROOT, check=True)

    def git(*arguments):
        command = [program("git"), "-c", "core.autocrlf=true", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env={"PATH": os.environ["PATH"]})

    git("init", "--quiet")
    git("add", ".")
    archive = git("archive", git("write-tree").strip())
    assert b"set -euo pipefail\n" in archive and b"\r" not in archive
