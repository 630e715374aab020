"""`install-networks` at both ends, against a server on loopback. tests/system has the published files themselves."""

import errno
import hashlib
import http.server
import os
import pty
import stat
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from edge_app import cli as device_cli
from edge_app.adapters.model_loader import open_model
from edge_app.conversion import published
from edge_app.storage.layout import NETWORKS_FILE
from edge_app.storage.network_installer import MIRROR_VARIABLE
from eigendoor_bench.harness.processes import free_port
from eigendoor_trainer.networks import networks_path
from support.cli import run
from support.stand_in_networks import stand_in_networks

FILES = {published.MBF.name: b"verifier" * 20_000, published.MINIFASNET.name: b"liveness" * 100}


class Publisher(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path.rpartition("/")[2])
        self.send_response(200 if content else 404)
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """Serves FILES, which are pinned in the published files' place, and convert to the stand-ins."""
    pinned = [
        replace(each, sha256=hashlib.sha256(FILES[each.name]).hexdigest(), size=len(FILES[each.name]))
        for each in published.PUBLISHED
    ]
    monkeypatch.setattr(published, "PUBLISHED", pinned)
    monkeypatch.setattr(published, "convert", lambda *_: stand_in_networks())
    with http.server.HTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.files, server.asked = dict(FILES), []
        monkeypatch.setenv(MIRROR_VARIABLE, f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["laptop", "device"])
def end(request, tmp_path):
    """The command, and the file that it writes."""
    if request.param == "laptop":
        return lambda *more: run("install-networks", *more), networks_path()
    state = tmp_path / "state"
    return lambda *more: run(
        "install-networks", *more, "--state-dir", state, main=device_cli.main
    ), state / NETWORKS_FILE


def test_the_pinned_commits_are_downloaded_and_stored_for_the_owner_alone(server, end):
    install, path = end
    assert install().code == 0
    assert server.asked == [f"/{each.repository}/{each.commit}/{each.path}" for each in published.PUBLISHED]
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (stand_in_networks().encode(), 0o600)


def test_from_a_folder_nothing_is_downloaded_and_a_wrong_file_is_refused(server, end, tmp_path):
    install, path = end
    assert install(tmp_path).refused(published.MBF.name, "No such file", published.MBF.commit)
    for name in FILES:
        (tmp_path / name).write_bytes(b"<!DOCTYPE html>")
    assert install(tmp_path).refused("not the published file") and not path.exists()
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    assert install(tmp_path).code == 0 and path.exists() and not server.asked


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("offline", "cannot be downloaded"),
        ("gone", "Not Found"),
        ("cut short", "cut short"),
        ("tampered with", "not the published file"),
        ("too long", "not the published file"),
        ("full disk", "No space left"),
    ],
)
def test_a_failure_is_one_line_and_changes_nothing(server, end, monkeypatch, fault, words):
    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (install, path), (name, content) = end, list(FILES.items())[1]
    path.parent.mkdir(parents=True)
    path.write_bytes(b"installed before")
    served = {"gone": None, "cut short": content[:-1], "tampered with": content.upper(), "too long": content * 9}
    server.files[name] = served.get(fault, content)
    if fault == "offline":
        monkeypatch.setenv(MIRROR_VARIABLE, f"http://127.0.0.1:{free_port()}")
    if fault == "full disk":
        monkeypatch.setattr(os, "fsync", no_space)
    result = install()
    (line,) = result.err.splitlines()
    assert result.code == 1 and words in line
    assert [(each.name, each.read_bytes()) for each in path.parent.iterdir()] == [(path.name, b"installed before")]


def test_in_a_script_train_says_one_line_and_asks_nobody(server, photos, tmp_path):
    result = run("train", photos, "-o", tmp_path / "home.eigen")
    assert (result.out + result.err).count("install-networks") == 1 and not server.asked
    assert not open_model(tmp_path / "home.eigen")[0].recipe.has_verifier


def train_on_a_terminal(photos, answer):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    command = [sys.executable, "-m", "eigendoor_trainer", "train", photos, "-o", photos.with_name("home.eigen")]
    subprocess.run(command, stdin=terminal, stdout=subprocess.DEVNULL, stderr=terminal, check=True, timeout=120)
    shown = os.read(keyboard, 1 << 16).decode()
    os.close(keyboard), os.close(terminal)
    return shown


def test_on_a_terminal_train_offers_them_goes_on_after_a_failure_and_remembers_a_no(server, photos):
    assert "cut short" in train_on_a_terminal(photos, b"\n") and len(server.asked) == 1  # the real pins apply there
    assert "Download them now?" in train_on_a_terminal(photos, b"n\n")
    assert "Download them now?" not in train_on_a_terminal(photos, b"") and len(server.asked) == 1


def test_a_damaged_installation_says_how_to_mend_it(installed, photos, tmp_path):
    networks_path().write_bytes(networks_path().read_bytes()[:-99])
    assert run("train", photos, "-o", tmp_path / "home.eigen").refused("install-networks again")
