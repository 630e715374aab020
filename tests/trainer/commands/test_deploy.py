"""`deploy`, and what it asks first."""

import os
import pty
import shutil
import subprocess
import sys

import pytest

from edge_app.adapters.model_loader import open_model
from edge_app.prior import PRIOR_PATH
from eigendoor_bench.harness.processes import until
from support.cli import Result, run
from support.house import ids_in, succeeded


def on_a_terminal(typed, *arguments):
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    command = [sys.executable, "-m", "eigendoor_trainer", *arguments]
    result = subprocess.run(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, text=True, timeout=120)
    os.write(theirs, b"<end>")
    shown = b""
    while not shown.endswith(b"<end>"):
        shown += os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    return Result(result.returncode, result.stdout, shown.decode())


def test_deploy_and_rollback_are_confirmed_by_the_running_daemon(ssh, state, start, stream, model_path, prior):
    daemon, family = start(stream.url), open_model(model_path)[0]
    until(daemon.status)
    assert run("deploy", "--rollback", ssh).refused("no earlier model")
    for _ in range(2):  # the second time changes nothing, so there is still a way back
        assert f"model {prior.id} to {ssh}. The daemon is using it" in run("deploy", PRIOR_PATH, ssh).out
    assert f"back on model {family.id}. The daemon is using it" in run("deploy", ssh, "--rollback").out
    assert (daemon.status()["model_id"], (state / "model.eigen").read_bytes()) == (family.id, model_path.read_bytes())


def test_deploy_checks_the_model_first_and_makes_a_private_folder(model_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "No daemon is running" in run("deploy", model_path, "./state").out
    (tmp_path / "cut.eigen").write_bytes(model_path.read_bytes()[:-100])
    assert run("deploy", "cut.eigen", "state").refused("damaged")
    assert (tmp_path / "state" / "model.eigen").read_bytes() == model_path.read_bytes()
    assert (tmp_path / "state").stat().st_mode & 0o777 == 0o700
    assert run("deploy", "state").refused("MODEL or --rollback")


def test_on_a_terminal_it_asks_before_a_person_is_dropped_and_only_then(house):
    assert "[y/N]" not in on_a_terminal("", "deploy", house.model, house.door).err
    shutil.rmtree(house.photos / "Ben")
    house.train()
    refused = on_a_terminal("\n", "deploy", house.model, house.door)
    assert (refused.code, "Ben will no longer be known" in refused.err) == (2, True)
    assert "Ben" in ids_in(house.door / "model.eigen")
    assert on_a_terminal("y\n", "deploy", house.model, house.door).code == 0
    assert "Ben" not in ids_in(house.door / "model.eigen")


@pytest.mark.parametrize(
    ("options", "change"), [(["--recipe", "1991"], "to the 1991 recipe"), ([], "to the installed networks")]
)
def test_in_a_script_it_deploys_warns_and_points_to_rollback(house, install_networks, options, change):
    if not options:
        install_networks()
    house.train(*options)
    warning = house.deploy().err
    assert f"from the built-in network {change}" in warning and f"deploy --rollback {house.door}" in warning
    assert (house.door / "model.eigen").read_bytes() == house.model.read_bytes()
    assert "to the built-in network" in succeeded("deploy", "--rollback", house.door).err
