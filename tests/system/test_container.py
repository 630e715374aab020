"""`make test-container`: the image, built from a clean checkout with buildah, as a container and as the app."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from edge_app.conversion.published import PUBLISHED
from eigendoor_bench.harness.processes import free_port, until
from eigendoor_bench.harness.rootfs import BUILD, REPOSITORY, sh, system
from support.cli import FAMILY, STRANGER, contents, run
from support.mjpeg_server import Stream
from support.supervisor import Supervisor
from support.web_camera import WebCamera

STORAGE = BUILD / "containers"
BUILDAH = ["buildah", "--storage-driver", "vfs", "--root", STORAGE / "root", "--runroot", STORAGE / "run"]


@pytest.fixture(scope="module")
def build(program, tmp_path_factory):
    """With no registry at hand, Debian's own bootstrap stands in for its image."""
    program("buildah")
    checkout = tmp_path_factory.mktemp("checkout")
    sh("sh", "-c", 'git archive HEAD | tar x -C "$0"', checkout, cwd=REPOSITORY)
    shutil.rmtree(STORAGE, ignore_errors=True)
    base = sh(*BUILDAH, "from", "scratch").strip()
    sh(*BUILDAH, "copy", base, system("trixie", "amd64", "ca-certificates"), "/")
    sh(*BUILDAH, "copy", base, *["/etc/ssl/certs/ca-certificates.crt"] * 2)
    passed = [f"--env={name}={os.environ[name]}" for name in ("PIP_CERT", "PIP_INDEX_URL") if name in os.environ]
    sh(*BUILDAH, "config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin", *passed, base)
    sh(*BUILDAH, "commit", "--rm", base, re.search(r"FROM (\S+)", (checkout / "Dockerfile").read_text())[1])

    def image(*arguments):
        options = ["--isolation=chroot", "--format=docker", "--pull-never", "--layers", "--tag=eigendoor"]
        sh(*BUILDAH, "build", *options, *arguments, checkout)
        settings = json.loads(sh(*BUILDAH, "inspect", "--type=image", "eigendoor"))["Docker"]["config"]
        container = sh(*BUILDAH, "from", "--pull-never", "eigendoor").strip()
        sh(*BUILDAH, "config", "--volume=/data-", container)  # or buildah mounts a volume of its own over the test's
        return container, settings

    yield image
    shutil.rmtree(STORAGE)


def inside(container, volume, **environment):
    """The start of a command. Unless it is given, nothing answers at the address of the networks."""
    environment = {"EIGENDOOR_NETWORKS_URL": f"http://127.0.0.1:{free_port()}"} | environment
    variables = [f"--env={name}={value}" for name, value in environment.items()]
    return list(map(str, [*BUILDAH, "run", "--isolation=chroot", f"--volume={volume}:/data", *variables, container]))


@pytest.fixture
def launch(request, tmp_path):
    def started(command):
        with (tmp_path / "log").open("wb") as log:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        request.addfinalizer(lambda: (stop(process), print((tmp_path / "log").read_text())))
        return process

    return started


@pytest.fixture
def mirror(published_networks, closing):
    server = closing(WebCamera())
    for each in PUBLISHED:
        server.files[f"/{each.repository}/{each.commit}/{each.path}"] = (published_networks / each.name).read_bytes()
    return server


def daemon_of(process):
    """The id of the process at the end of buildah's chain."""
    pid = process.pid
    while children := "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split():
        pid = int(children[0])
    return pid


def stop(process):
    if process.poll() is None:
        os.kill(daemon_of(process), signal.SIGTERM)
    return process.wait(30)


def test_the_container_is_set_up_names_a_face_and_is_reached_by_deploy_and_sync(
    build, launch, stream, broker, listener, model_path, program, tmp_path, monkeypatch
):
    (container, settings), volume = build(), tmp_path / "data"
    assert (settings["User"], list(settings["Volumes"])) == ("10001", ["/data"])
    volume.mkdir()
    os.chown(volume, 10001, 10001)
    command = inside(container, volume)
    start, health = [*command, *settings["Entrypoint"]], [*command, *settings["Healthcheck"]["Test"][1:]]
    assert (
        "run --rm eigendoor setup" in subprocess.run([*start, *settings["Cmd"]], capture_output=True, text=True).stderr
    )
    sh(*start, "setup", "--yes", "--source", stream.url, "--host", "127.0.0.1", "--port", broker.port)
    assert subprocess.run(health).returncode
    process = launch([*start, *settings["Cmd"]])
    until(lambda: listener.latest("camera") == "online")
    assert "Going on with the built-in network" in (tmp_path / "log").read_text()
    assert (sh(*health), Path(f"/proc/{daemon_of(process)}").stat().st_uid) == ("running\n", 10001)

    # The host's end of SSH runs the shipped script, and this stands in for the two commands of docker's that it uses.
    scripts = {
        "docker": f'[ "$1" = ps ] && echo c0ffee && exit; shift 3; exec {" ".join(command)} "$@"',
        "ssh": 'for last; do :; done; eval "exec $last"',
    }
    for name, text in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o700)
    (tmp_path / "eigendoord").symlink_to(REPOSITORY / "container" / "eigendoord.sh")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    deployed = run("deploy", model_path, "nas")
    assert "The daemon is using it" in deployed.out, deployed.err
    stream.visit(FAMILY["Ben"])
    assert until(listener.events)[0]["name"] == "Ben"
    stream.visit(STRANGER, 3)
    until(lambda: listener.status()["faces_waiting"] == 1)
    assert run("sync", "nas", "--photos", tmp_path / "photos").code == 0 and contents(tmp_path / "photos")
    print(sh(*start, "doctor"))
    assert (stop(process), until(lambda: listener.latest("availability") == "offline")) == (0, True)


def test_the_app_takes_its_options_and_the_supervisors_broker_and_leaves_root(
    build, launch, closing, mirror, stream, broker, listener, tmp_path
):
    (container, settings), volume = build("--build-arg=BUILD_ARCH=amd64"), tmp_path / "data"
    volume.mkdir(0o755)
    porch = closing(Stream())
    cameras = [{"id": "door", "source": stream.url}, {"id": "porch", "source": porch.url}]
    supervisor = closing(Supervisor(volume, cameras, broker))
    command = inside(container, volume, **supervisor.environment, EIGENDOOR_NETWORKS_URL=mirror.url(""))
    process = launch([*command, *settings["Entrypoint"], *settings["Cmd"]])
    until(lambda: listener.latest("camera") == listener.latest("camera", "eigendoor/porch/") == "online", 150)
    stream.visit(STRANGER, 3)
    porch.visit(FAMILY["Ben"], 3)
    until(lambda: listener.status()["faces_waiting"] == 2)
    assert "the verifier names faces" in sh(*command, "eigendoord", "doctor")
    assert re.search(r"Uid:(\s+10001){4}\n", Path(f"/proc/{daemon_of(process)}/status").read_text())
    assert sh(*command, *settings["Healthcheck"]["Test"][1:]) == "running\n"
    told = sorted((event["camera"], event["event_type"]) for event in listener.events())
    assert (told, listener.status()["problems"]) == ([("door", "unrecognised"), ("porch", "unrecognised")], [])
