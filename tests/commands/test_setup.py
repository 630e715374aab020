"""`eigendoord setup` and `doctor`, and the files that the installer puts in place."""

import io
import re
import subprocess
import sys
import tomllib

import pytest

from edge_app.adapters import board
from edge_app.cli import main
from edge_app.config import make_config, read_config
from edge_app.settings import CAMERA_PASSWORDS_FILE, PASSWORD_FILE
from edge_app.shipped import FIRMWARE_CONFIG
from eigendoor_bench.harness.processes import free_port, until
from support.cli import run

ROOT = FIRMWARE_CONFIG.parent


def eigendoord(*arguments):
    return run(*arguments, main=main)


def findings(config):
    result = eigendoord("doctor", "--config", config)
    return result.code, {
        name: (verdict, text) for verdict, name, text in (line.split(None, 2) for line in result.out.splitlines())
    }


def test_answers_are_tried_and_written_and_the_password_is_kept_apart(tmp_path, clip, broker, monkeypatch):
    path, password = tmp_path / "etc" / "door.toml", tmp_path / "etc" / "mqtt-password"
    monkeypatch.setattr(
        sys, "stdin", io.StringIO(f'{clip}\nTür "1"\n127.0.0.1\n{broker.guarded_port}\ndoor\nhunter2\n')
    )
    result = eigendoord("setup", "--config", path)
    assert result.code == 0 and "640x480" in result.out and "accepts the connection" in result.out
    config = read_config(path)
    assert (config.camera_id, config.cameras[0].source.location, config.mqtt.password) == (
        'Tür "1"',
        str(clip),
        "hunter2",
    )
    assert "hunter2" not in path.read_text() + result.out
    assert path.stat().st_mode & 0o777 == password.stat().st_mode & 0o777 == 0o600
    assert broker.retained() == {}


def test_flags_change_only_what_they_name(tmp_path):
    path = tmp_path / "door.toml"
    path.write_bytes(
        '\ufeffstrictness = "strict" # mine\r\n[camera]\r\nsource = "rtsp://me:hunter2@cam/a"\r\n'.encode()
    )
    assert eigendoord("setup", "--config", path, "--yes", "--no-check", "--host", "broker").code == 0
    assert (read_config(path).cameras[0].source.location, read_config(path).mqtt.host) == (
        "rtsp://me:hunter2@cam/a",
        "broker",
    )
    assert (
        eigendoord(
            "--config", path, "setup", "-y", "--no-check", "--source", "picamera", "--profile", "module-2-noir"
        ).code
        == 0
    )
    assert (read_config(path).cameras[0].tuning, read_config(path).mqtt.host) == ("imx219_noir.json", "broker")
    assert 'strictness = "strict" # mine' in path.read_text()


def test_each_consent_is_explained_and_given_only_by_an_answer_or_an_option(tmp_path, clip, monkeypatch):
    flags = ["setup", "--config", tmp_path / "door.toml", "--no-check", "--source", clip, "--camera-id", "door"]
    flags += ["--host", "broker", "--port", 1883, "--username", ""]

    def consents(*more, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        sys.stdin.isatty = lambda: bool(typed)
        result = eigendoord(*flags, *more)
        assert result.code == 0 and ("can then enrol a face" in result.out) == bool(typed)
        mqtt = read_config(tmp_path / "door.toml").mqtt
        return [key for key in ("snapshot", "scene", "teach") if getattr(mqtt, key)]

    assert consents("--yes") == consents() == consents(typed="\n\n") == []
    assert consents(typed="y\nn\ny\n") == consents("--yes") == consents(typed="\n\n\n") == ["snapshot", "teach"]
    assert consents("--yes", "--no-teach", "--scene") == ["snapshot", "scene"]


def test_a_script_that_names_no_broker_gets_none(tmp_path, clip):
    assert eigendoord("setup", "--config", tmp_path / "door.toml", "--yes", "--source", clip).code == 0
    assert read_config(tmp_path / "door.toml").mqtt is None


def test_nothing_is_written_unless_both_work(tmp_path, clip, broker):
    flags = ["setup", "--config", tmp_path / "door.toml", "--yes", "--source"]
    assert eigendoord(*flags, tmp_path / "gone.mp4").refused("gone.mp4", "Nothing was written")
    assert eigendoord(*flags, "picamera", "--profile", "v9").refused("v9", "module-3")
    result = eigendoord(*flags, clip, "--host", "127.0.0.1", "--port", broker.guarded_port)
    assert result.code == 1 and "check mqtt.username" in result.err
    assert not (tmp_path / "door.toml").exists()


def test_the_doctor_passes_a_running_daemon_and_times_the_pipeline(start, stream, broker):
    daemon = start(stream.url, broker.port)
    daemon.config.chmod(0o600)
    until(lambda: daemon.status().get("camera_online"))
    code, found = findings(daemon.config)
    assert code == 0 and {verdict for verdict, _ in found.values()} == {"ok"}
    assert "3 people" in found["model"][1] and "ms with a face" in found["speed"][1]
    assert len(stream.viewers) == 1


def test_the_doctor_gives_a_remedy_for_each_failure(state, tmp_path, monkeypatch):
    config = tmp_path / "door.toml"
    config.write_text(
        f'state_dir = "state"\n[camera]\nsource = "gone.mp4"\n[mqtt]\nhost = "127.0.0.1"\nport = {free_port()}'
    )
    (state / "model.eigen").write_bytes(b"junk")
    state.chmod(0o755)
    for name, text in {"temp": "84200\n", "hwmon1/name": "rpi_volt\n", "hwmon1/in0_lcrit_alarm": "1\n"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(board, "THERMAL", tmp_path / "temp")
    monkeypatch.setattr(board, "MONITORS", tmp_path)
    monkeypatch.setattr("edge_app.commands.doctor.MIN_FREE_MB", 1e12)
    monkeypatch.setattr("edge_app.formats.event.EARLIEST_TIME", 1e12)
    code, found = findings(config)
    failed = {name: text for name, (verdict, text) in found.items() if verdict == "FAIL"}
    assert (code, set(found) - set(failed)) == (1, {"runtime", "networks", "service"})
    assert all("; " in text for text in failed.values())


@pytest.mark.parametrize("profile", sorted(FIRMWARE_CONFIG.glob("cameras/*")), ids=lambda path: path.stem)
def test_each_camera_profile_is_a_valid_part_of_a_configuration(profile):
    camera = tomllib.loads(profile.read_text())["camera"]
    assert make_config({"camera": camera | {"source": "picamera"}}, profile).cameras[0].width == camera["width"]


@pytest.mark.parametrize("fragment", sorted(FIRMWARE_CONFIG.glob("boards/*")), ids=lambda path: path.stem)
def test_each_boot_fragment_is_for_one_board_and_fits_the_firmwares_lines(fragment):
    first, *settings, last = (line for line in fragment.read_text().splitlines() if not line.startswith("#"))
    assert re.fullmatch(r"\[pi(02|3|4|5)\]", first) and last == "[all]"
    assert all(re.fullmatch(r"[a-z_]+=\S+", line) for line in settings)
    assert max(map(len, fragment.read_text().splitlines())) <= 98


def test_the_unit_is_clean_and_hardened(program, tmp_path):
    unit = tmp_path / "eigendoor.service"
    unit.write_text((ROOT / "systemd" / unit.name).read_text().replace("/opt/eigendoor/venv", sys.prefix))

    def analyze(*arguments):
        return subprocess.run([program("systemd-analyze"), *arguments, unit], capture_output=True, text=True)

    verified = analyze("verify", "--recursive-errors=no")
    assert (verified.returncode, verified.stderr) == (0, "")
    assert float(re.search(r"exposure level for .*: ([\d.]+)", analyze("security", "--offline=true").stdout)[1]) <= 2.5


def test_the_shell_scripts_are_clean(program):
    scripts = [ROOT / "install.sh", *ROOT.glob("systemd/*.sh"), *ROOT.glob("container/*.sh"), *ROOT.glob(".ci/*")]
    assert subprocess.run([program("shellcheck"), *scripts]).returncode == 0


def test_a_space_at_the_end_of_a_refused_password_is_mentioned(tmp_path, clip, broker):
    (tmp_path / "secret").write_text("hunter2 \n")
    login = ["--port", broker.guarded_port, "--username", "door", "--password-file", tmp_path / "secret"]
    result = eigendoord("setup", "--config", tmp_path / "a.toml", "-y", "--source", clip, "--host", "127.0.0.1", *login)
    assert "mqtt.password, which begins or ends with a space" in result.err


def test_the_unit_waits_for_the_cameras_driver_and_finds_each_credential():
    unit, made = ((ROOT / "systemd" / f"eigendoor.{kind}").read_text() for kind in ("service", "tmpfiles"))
    assert all(re.search(rf"^{key}=.*modprobe@videodev\.service", unit, re.M) for key in ("Wants", "After"))
    credentials = dict(re.findall(r"^LoadCredential=(.*):(.*)", unit, re.M))
    assert set(credentials) == {PASSWORD_FILE, CAMERA_PASSWORDS_FILE}
    assert all(f"f {path} 0600" in made for path in credentials.values())


@pytest.mark.parametrize(
    ("error", "yes", "answer", "upgrades", "advises"),
    [
        ("undefined symbol: _ZN9libcamera", "", "y\n", True, False),
        ("undefined symbol: _ZN9libcamera", "", "", False, True),
        ("undefined symbol: _ZN9libcamera", "1", "y\n", False, True),
        ("No module named 'picamera2'", "", "y\n", False, False),
    ],
)
def test_the_installer_mends_half_an_upgrade_of_the_camera_stack_only_if_told_to(error, yes, answer, upgrades, advises):
    """Its function runs alone, with stand-ins for Python and apt."""
    own = re.findall(r"^say\(\).*|^mend_camera_stack\(\)[\s\S]*?^}", (ROOT / "install.sh").read_text(), re.M)
    stand_ins = ['/usr/bin/python3() { echo "$error" >&2; return 1; }', 'apt-get() { echo "$@"; }']
    script = "\n".join(["set -euo pipefail", "error=$1 yes=$2", *stand_ins, *own, "mend_camera_stack"])
    result = subprocess.run(["bash", "-c", script, "-", error, yes], input=answer, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "full-upgrade\n" * upgrades)
    assert ("sudo apt full-upgrade" in result.stderr) == advises


def test_what_the_installer_imports_and_installs_by_hand_is_the_packages():
    script = (ROOT / "install.sh").read_text()
    subprocess.run([sys.executable, "-c", re.search(r"'(import edge_app.*)'", script)[1]], check=True)
    needs = [
        each.partition(";")[0]
        for each in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    ]
    left_out = {re.match(r"[\w-]+", each)[0] for each in needs if f"'{each}'" not in script}
    assert left_out == {"numpy", "opencv-python-headless", "ai-edge-litert", "platformdirs"}, "on a 32-bit system"
