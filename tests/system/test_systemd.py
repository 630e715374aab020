"""`make test-systemd`: the installer and the service, under a real systemd in a container that shares this network."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from eigendoor_bench.harness.processes import free_port, listening, until
from eigendoor_bench.harness.rootfs import REPOSITORY, sh, system
from eigendoor_trainer.synthetic.scenes import walk_up
from support.cli import FAMILY, STRANGER, contents, run, write_clip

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


def test_install_run_freeze_upgrade_and_uninstall(pi, broker, listener, model_path, program, tmp_path, monkeypatch):
    write_clip(pi.root / "srv/door.mp4", [walk_up(FAMILY["Anna"], 5, 1), walk_up(STRANGER, 10, 1)], 150).chmod(0o644)
    install, boot = (
        "/home/pi/eigendoor/install.sh --yes --board zero-2-w --networks none",
        pi.root / "boot/firmware/config.txt",
    )
    login = f"--host 127.0.0.1 --port {broker.guarded_port} --username door --password-file /dev/stdin"

    def service(name):
        return pi(f"systemctl show --value --property {name} eigendoor").strip()

    said = pi(f"echo hunter2 | {install} --source /srv/door.mp4 {login} 2>&1")
    assert "+dtparam=watchdog=on" in said and boot.with_name("config.txt.before-eigendoor").read_text() == BOOT
    assert (service("ActiveState"), service("UnitFileState")) == ("active", "enabled")
    assert pi("systemd-analyze verify eigendoor.service 2>&1") == ""
    print(pi("systemd-analyze security eigendoor | tail -1"))
    assert "/usr/lib/python3/dist-packages" in pi("/opt/eigendoor/venv/bin/python -c 'import numpy; print(numpy)'")
    assert pi(f"stat -c %U /proc/{service('MainPID')}") == "eigendoor\n"

    options = f"-F none -i {tmp_path}/key -o UserKnownHostsFile={tmp_path}/known -o StrictHostKeyChecking=accept-new"
    (tmp_path / "ssh").write_text(f'#!/bin/sh\nexec {program("ssh")} {options} "$@"\n')
    (tmp_path / "ssh").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    target = f"ssh://pi@127.0.0.1:{pi.port}"
    deployed = run("deploy", model_path, target)
    assert "The daemon is using it" in deployed.out, deployed.err
    until(lambda: listener.status()["faces_waiting"] == 1)
    assert [event["name"] for event in listener.events()] == ["Anna", None]
    assert run("sync", target, "--photos", tmp_path / "photos").code == 0 and contents(tmp_path / "photos")
    print(pi("eigendoord doctor"))

    first = service("MainPID")
    pi("systemctl reload eigendoor")
    until(lambda: "eigendoor.toml again" in pi("journalctl --unit eigendoor"))
    time.sleep(32)
    assert service("MainPID") == first, "a healthy service outlives its watchdog's time"
    pi(f"kill -STOP {first}")
    until(lambda: service("MainPID") not in (first, "0") and service("ActiveState") == "active", 120)
    assert "Watchdog timeout" in pi("journalctl --unit eigendoor")
    until(lambda: [event["name"] for event in listener.events()].count("Anna") == 2)

    kept, changed = "cat /etc/eigendoor/* /var/lib/eigendoor/model.eigen | sha256sum", boot.read_text()
    before = pi(kept)
    assert "A change to" not in pi(f"{install} 2>&1")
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
