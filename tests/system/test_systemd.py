"""`make test-systemd`: the installer and the service, under a real systemd in a container that shares this network."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from eigendoor_bench.harness.processes import free_port, listening, until
from eigendoor_bench.harness.rootfs import REPOSITORY, sh, system
from eigendoor_trainer.synthetic.scenes import doorway, walk_up
from support.cli import FAMILY, STRANGER, contents, run, write_clip
from support.teaching import command

BOOT = "# the user's own\ndtparam=audio=on\n[pi5]\ndtoverlay=nospi10\n"


def copy_checkout(destination):
    names = sh("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=REPOSITORY).split("\0")
    for name in names:
        if (REPOSITORY / name).is_file():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, destination / name)


@pytest.fixture(params=["trixie", "bookworm"])
def pi(request, program, tmp_path):
    """Runs a shell command in a booted container, which has the checkout in /home/pi."""
    root, port = tmp_path / "root", free_port()
    sh(
        "cp",
        "-a",
        system(request.param, "amd64", "systemd-sysv,dbus,ca-certificates,python3,openssh-server,sudo"),
        root,
    )
    sh("chroot", root, "useradd", "--create-home", "--password", "*", "pi")
    copy_checkout(root / "home/pi/eigendoor")
    sh(program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key")
    files = {
        "boot/firmware/config.txt": BOOT,
        "etc/ssh/sshd_config.d/test.conf": f"ListenAddress 127.0.0.1:{port}\n",
        "home/pi/.ssh/authorized_keys": (tmp_path / "key.pub").read_text(),
    }
    files |= {name: Path("/", name).read_text() for name in ("etc/hosts", "etc/ssl/certs/ca-certificates.crt")}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    boot = [program("systemd-nspawn"), "--boot", "--quiet", "--register=no", "--keep-unit", "--link-journal=no"]
    with subprocess.Popen(
        [*boot, "--directory", root], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as container:
        try:
            until(lambda: listening(port) or container.poll(), 90)
            assert container.poll() is None
            init = Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text().split()[0]
            passed = {name: value for name, value in os.environ.items() if name in ("PIP_CERT", "PIP_INDEX_URL")}
            environment = {"PATH": "/usr/local/bin:/usr/bin:/usr/sbin", "SUDO_USER": "pi", "LANG": "C.UTF-8", **passed}

            def inside(command):
                return sh(
                    "nsenter", "--all", "--target", init, "sh", "-c", command, env=environment, stdin=subprocess.DEVNULL
                )

            inside.root, inside.port = root, port
            yield inside
            print(inside("journalctl --no-pager --unit eigendoor"))
        finally:
            container.terminate()
    shutil.rmtree(root)


def test_install_run_freeze_upgrade_and_uninstall(
    pi, stream, broker, listener, model_path, published_networks, program, tmp_path, monkeypatch
):
    write_clip(pi.root / "srv/porch.mp4", [walk_up(FAMILY["Ben"], 5, 1)], 150).chmod(0o644)
    shutil.copytree(published_networks, pi.root / "home/pi/networks")
    install, boot = "/home/pi/eigendoor/install.sh --yes --board zero-2-w", pi.root / "boot/firmware/config.txt"
    login = f"--host 127.0.0.1 --port {broker.guarded_port} --username door --password-file /dev/stdin"

    def service(name):
        return pi(f"systemctl show --value --property {name} eigendoor").strip()

    def announced():
        return [(event["camera"], event["name"]) for event in listener.events()]

    said = pi(f"echo hunter2 | {install} --networks /home/pi/networks --source {stream.url} {login} --teach 2>&1")
    assert "+dtparam=watchdog=on" in said and boot.with_name("config.txt.before-eigendoor").read_text() == BOOT
    assert (service("ActiveState"), service("UnitFileState")) == ("active", "enabled")
    assert pi("systemd-analyze verify eigendoor.service 2>&1") == ""
    print(pi("systemd-analyze security eigendoor | tail -1"))
    assert "/usr/lib/python3/dist-packages" in pi("/opt/eigendoor/venv/bin/python -c 'import numpy; print(numpy)'")
    assert pi(f"stat -c %U /proc/{service('MainPID')}") == "eigendoor\n"
    until(lambda: listener.latest("camera") == "online")
    assert "the verifier names faces, and liveness is on" in pi("eigendoord doctor")

    options = f"-F none -i {tmp_path}/key -o UserKnownHostsFile={tmp_path}/known -o StrictHostKeyChecking=accept-new"
    (tmp_path / "ssh").write_text(f'#!/bin/sh\nexec {program("ssh")} {options} "$@"\n')
    (tmp_path / "ssh").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    target = f"ssh://pi@127.0.0.1:{pi.port}"
    deployed = run("deploy", model_path, target)
    assert "The daemon is using it" in deployed.out, deployed.err
    pi("eigendoord setup --yes --add-camera --camera-id porch --source /srv/porch.mp4")
    until(lambda: announced() == [("porch", "Ben")])
    stream.visit(FAMILY["Anna"])
    stream.play(doorway([], 6))
    stream.visit(STRANGER, 3)
    until(lambda: listener.status()["faces_waiting"] == 1)
    assert announced()[1:] == [("door", "Anna"), ("door", None)]
    assert command(listener, "cmd/name", {"visit_id": listener.events()[-1]["visit_id"], "name": "Pat"})["ok"]
    assert run("sync", target, "--photos", tmp_path / "photos").code == 0 and contents(tmp_path / "photos" / "Pat")
    print(pi("eigendoord doctor"))

    first = service("MainPID")
    pi("systemctl reload eigendoor")
    until(lambda: "eigendoor.toml again" in pi("journalctl --unit eigendoor"))
    time.sleep(32)
    assert service("MainPID") == first, "a healthy service outlives its watchdog's time"
    pi(f"kill -STOP {first}")
    until(lambda: service("MainPID") not in (first, "0") and service("ActiveState") == "active", 120)
    assert "Watchdog timeout" in pi("journalctl --unit eigendoor")
    until(lambda: announced().count(("porch", "Ben")) == 2)
    stream.visit(STRANGER)
    until(lambda: announced()[-1] == ("door", "Pat"))

    kept = "cd /var/lib/eigendoor && cat /etc/eigendoor/* model.eigen networks taught/*.lesson | sha256sum"
    before, changed = pi(kept), boot.read_text()
    assert "A change to" not in pi(f"{install} --networks none 2>&1")
    assert (service("ActiveState"), boot.read_text(), len(list(pi.root.glob("opt/eigendoor/venv-*")))) == (
        "active",
        changed,
        1,
    )
    pi("systemctl stop eigendoor")
    assert (service("Result"), listener.latest("availability")) == ("success", "offline")
    assert "hunter2" not in pi("journalctl")
    pi(f"{install} --uninstall")
    assert (pi(kept), boot.read_text(), service("LoadState")) == (before, BOOT, "not-found")
    assert not (pi.root / "opt/eigendoor").exists()
