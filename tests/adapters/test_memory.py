"""What would not fit in the board's memory is refused, and the daemon goes on."""

import math
import shutil
import subprocess
import sys
import zipfile

import cv2

from edge_app.adapters import board
from edge_app.adapters.model_loader import open_model
from edge_app.formats.envelope import Envelope, read_envelope
from eigendoor_bench.harness.processes import until
from eigendoor_trainer.synthetic.scenes import doorway
from support.web_camera import WebCamera

ZERO_2_W = [
    sys.executable,
    "-c",
    "from edge_app.adapters import board; board.memory_mb = lambda: 430; import edge_app.__main__",
]


def test_the_boards_memory_and_a_containers_limit_are_read(tmp_path, monkeypatch):
    for name in ("MEMORY", "OWN_CGROUP"):
        monkeypatch.setattr(board, name, tmp_path / name)
    monkeypatch.setattr(board, "CGROUPS", tmp_path)
    assert board.memory_mb() == board.memory_limit_mb() == math.inf
    (tmp_path / "a.service").mkdir()
    files = {"MEMORY": "MemTotal:  426000 kB\n", "OWN_CGROUP": "0::/a.service\n", "memory.max": "max\n"}
    for name, text in (files | {"a.service/memory.max": "200000000\n"}).items():
        (tmp_path / name).write_text(text)
    assert (round(board.memory_mb()), board.memory_limit_mb()) == (436, 200)


def test_a_large_model_is_refused_at_deploy_and_the_exchange_goes_on(state):
    command = [*ZERO_2_W, "exchange", "--state-dir", state]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as exchange:
        read_envelope(exchange.stdout)
        for request in (Envelope({"do": "deploy"}, [bytes(60_000_000)]), Envelope({"do": "list"})):
            exchange.stdin.write(request.encode())
        exchange.stdin.close()
        assert "a model of 60 MB" in read_envelope(exchange.stdout).fields["error"]
        assert read_envelope(exchange.stdout).fields["ids"] == []


def test_the_daemon_outlives_a_model_and_streams_that_are_too_large(start, state, closing):
    shutil.copy(state / "model.eigen", state / "previous.eigen")
    with zipfile.ZipFile(state / "model.eigen", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("network.tflite", bytes(60_000_000))
    camera = closing(WebCamera())
    camera.play([cv2.resize(next(doorway([], 1)), (2560, 1920))])  # there is room for one
    daemon = start([{"id": name, "source": camera.url("/still")} for name in "ab"], command=ZERO_2_W)

    def outcomes():
        cameras = daemon.status().get("by_camera", {}).values()
        return sorted((each["camera_online"], "2560x1920" in str(each["problems"])) for each in cameras)

    until(lambda: outcomes() == [(False, True), (True, False)])
    assert "a model of 60 MB" in daemon.log
    assert daemon.status()["model_id"] == open_model(state / "previous.eigen")[0].id
