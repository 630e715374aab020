import contextlib
import getpass
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from edge_app.console import LIBRARY_SETTINGS

os.environ.update(LIBRARY_SETTINGS)  # before numpy is imported, as the commands do: its threads crawl on a busy machine

import jsonschema
import pytest
from hypothesis import settings

from edge_app.adapters.model_loader import open_model
from edge_app.conversion.published import PUBLISHED
from edge_app.prior import PRIOR_PATH
from eigendoor_bench.harness import processes
from eigendoor_trainer.commands.demo import write_portraits
from eigendoor_trainer.synthetic import scenes
from support.cli import FAMILY, run, write_clip
from support.mjpeg_server import Stream

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.register_profile("fuzz", max_examples=10_000, deadline=5000, database=None)
settings.load_profile("quick")

DATA = Path(__file__).parents[2] / "shared" / "data"
EVENT_SCHEMA = json.loads((Path(__file__).parents[1] / "edge_app" / "formats" / "event.schema.json").read_text())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"nothing may be skipped in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("needs real faces in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def published_networks(own_home):
    """Installs them for the rest of the run, so it is for tests/system alone. Gives the folder of their files."""
    folder = Path(os.environ.get("PEERS", Path(__file__).parents[1] / "peers"))
    if not all((folder / each.name).exists() for each in PUBLISHED):
        pytest.skip(f"needs the published networks' files in {folder}")
    assert run("install-networks", folder).code == 0
    return folder


@pytest.fixture(scope="session")
def program():
    return lambda name: processes.program(name) or pytest.skip(f"needs the program {name}")


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    """The cache, and the notes on photo folders, are kept out of the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
            patch.setenv(name, str(tmp_path_factory.mktemp("user")))
        yield


@pytest.fixture(scope="session")
def prior():
    return open_model(PRIOR_PATH)[0]


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A folder with photos/ of the synthetic family, and home.eigen trained on them."""
    folder = tmp_path_factory.mktemp("home")
    for name, person in FAMILY.items():
        write_portraits(person, folder / "photos" / name, 5)
    assert run("train", folder / "photos", "-o", folder / "home.eigen").code == 0
    return folder


@pytest.fixture(scope="session")
def model_path(home):
    return home / "home.eigen"


@pytest.fixture
def photos(home, tmp_path):
    """A copy of the family's photos that a test may change."""
    return shutil.copytree(home / "photos", tmp_path / "photos")


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Two seconds in which Zoë walks up."""
    return write_clip(tmp_path_factory.mktemp("clip") / "zoe.mp4", [scenes.walk_up(FAMILY["Zoë"], 0.1, 5)], 2)


@pytest.fixture
def closing():
    """Closes what it is given when the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


@pytest.fixture
def broker(program, closing, tmp_path):
    """Its guarded port wants the user door, with the password hunter2."""
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", tmp_path / "passwords", "door", "hunter2"], check=True)
    return closing(processes.Mosquitto(tmp_path, f"password_file {tmp_path / 'passwords'}"))


@pytest.fixture
def listener(broker, closing):
    """Every event that it hears is held to the schema."""
    listener = closing(processes.Listener(broker.port))
    yield listener
    for event in listener.events():
        jsonschema.validate(event, EVENT_SCHEMA)


@pytest.fixture
def stream(closing):
    return closing(Stream())


@pytest.fixture
def state(tmp_path, model_path):
    """A state folder with the family's model."""
    (tmp_path / "state").mkdir(0o700)
    shutil.copy(model_path, tmp_path / "state" / "model.eigen")
    return tmp_path / "state"


@pytest.fixture
def start(tmp_path, state, request):
    """Starts a daemon on that folder. `port` is the broker's; the rest are settings.

    `source` may be a list of whole [[camera]] sections.
    """

    def daemon(source, port=None, *, camera=(), mqtt=(), folder=tmp_path, command=(), environment=(), **settings):
        settings["camera"] = source if isinstance(source, list) else {"source": str(source), **dict(camera)}
        if port:
            settings["mqtt"] = {"host": "127.0.0.1", "port": port, **dict(mqtt)}
        started = processes.Daemon(folder, settings, command, **dict(environment))
        request.addfinalizer(lambda: print(started.close(signal.SIGKILL), started.log))
        return started

    return daemon


@pytest.fixture
def ssh(program, tmp_path, state, monkeypatch):
    """The TARGET of the state folder behind a real sshd, whose login chatters before it runs the command."""
    folder, port = tmp_path / "ssh", processes.free_port()
    folder.mkdir()
    for key in ("host", "user"):
        subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "server").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nPidFile none\n"
        f"StrictModes no\nUsePAM {'yes' if os.geteuid() == 0 else 'no'}\nPasswordAuthentication no\n"
        f'ForceCommand echo Welcome; export PATH={Path(sys.executable).parent}; eval "exec $SSH_ORIGINAL_COMMAND"\n'
    )
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "client").write_text(
        f"Host *\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityFile {folder}/user\n"
        f"IdentitiesOnly yes\nUserKnownHostsFile {folder}/known\nBatchMode yes\n"
    )
    (folder / "ssh").write_text(f'#!/bin/sh\nexec {program("ssh")} -F {folder}/client "$@"\n')
    (folder / "ssh").chmod(0o700)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # a root sshd will not start without it
    with subprocess.Popen([program("sshd"), "-D", "-e", "-f", folder / "server"]) as server:
        processes.until(lambda: processes.listening(port))
        yield f"door:{state}"
        server.kill()
