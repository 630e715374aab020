"""`eigendoord doctor`: checks everything that the daemon needs. Each check returns what it found, or raises."""

import os
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_app.adapters import board, memory
from edge_app.config import read_config, read_table, read_without_broker
from edge_app.console import printable
from edge_app.errors import BadInput, Fault
from edge_app.settings import CAMERA_PASSWORDS_FILE, PASSWORD_FILE, CameraSettings, Config
from edge_app.storage.control_socket import ask_daemon
from edge_app.storage.layout import MODEL_FILE, NETWORKS_FILE

if TYPE_CHECKING:
    from edge_app.formats.model import Model

MIN_FREE_MB = 20  # beside the spool: two models and room to swap them
HOT_C = 80.0  # a Pi slows itself from here
MAX_STEP_MS = 300.0  # beyond this, someone who walks past gets fewer than three looks


def doctor(config_path: Path) -> int:
    checks = _Checks(read_config(config_path), config_path)
    failures = 0
    for name, prefix, check in checks.all():
        try:
            outcome, finding = "ok", check()
        except (BadInput, Fault) as error:
            outcome, finding = "FAIL", str(error)
        except OSError as error:
            outcome, finding = "FAIL", f"{error}; run this with sudo"
        except (ImportError, AttributeError) as error:  # the second is what a module built for another numpy raises
            outcome, finding = "FAIL", f"a library cannot be loaded ({error}); run the installer again"
        failures += outcome != "ok"
        print(printable(f"{outcome:<4}  {name:<11}  {prefix}{finding}"))
    return int(failures > 0)


class _Checks:
    """Each imports its own libraries, so that a broken one fails only the checks that need it."""

    ORDER = (
        "runtime",
        "model",
        "networks",
        "service",
        "camera",
        "broker",
        "permissions",
        "clock",
        "disk",
        "temperature",
        "power",
        "speed",
    )

    def __init__(self, config: Config, config_path: Path) -> None:
        self._config, self._config_path, self._state = config, config_path, Path(config.state_dir)

    def all(self) -> Iterator[tuple[str, str, Callable[[], str]]]:
        """Each check's name, what goes before its finding, and the check."""
        cameras = self._config.cameras
        for name in self.ORDER:
            if name == "camera":
                yield from ((name, f"{each.id}: " * (len(cameras) > 1), partial(self.camera, each)) for each in cameras)
            else:
                yield name, "", getattr(self, name)

    def runtime(self) -> str:
        import av
        import cv2
        import numpy

        from edge_app.adapters.tflite import RUNTIME

        return f"{RUNTIME}, numpy {numpy.__version__}, OpenCV {cv2.__version__}, PyAV {av.__version__}"

    def model(self) -> str:
        if not (self._state / MODEL_FILE).exists():
            return "none yet; name visitors from Home Assistant, or send one with eigendoor deploy or eigendoor review"
        model = self._deployed()
        return f"{model.id}, with {len(model.people)} people"

    def networks(self) -> str:
        from edge_app.adapters.model_loader import open_networks

        installed, deployed = open_networks(self._state / NETWORKS_FILE), None
        with suppress(BadInput):
            deployed = self._deployed()
        verifier = deployed.recipe.has_verifier if deployed else bool(installed)
        liveness = (
            "on" if installed or (deployed and deployed.liveness) else "off, until: sudo eigendoord install-networks"
        )
        naming = "the verifier names faces" if verifier else "no verifier is in use"
        return f"{naming}, and liveness is {liveness if self._config.liveness else 'turned off'}"

    def service(self) -> str:
        if self._status is None:
            return "not running; where it is installed, start it with: sudo systemctl start eigendoor"
        if self._shared_problems:
            raise Fault(". ".join(self._shared_problems))
        return f"running, at {self._status['cpu_percent']}% of a core"

    def camera(self, settings: CameraSettings) -> str:
        from edge_app.commands.checks import stored_pins, try_camera

        if self._status is None:
            return try_camera(settings, stored_pins(self._state))
        if not (own := self._status.get("by_camera", {}).get(settings.id)):
            raise Fault("the service does not know it yet; run: sudo systemctl restart eigendoor")
        if not own["enabled"]:
            return "not tried, because the privacy switch is off"
        if problems := [problem for problem in own["problems"] if problem not in self._shared_problems]:
            raise Fault(". ".join(problems))
        if not own["camera_online"]:
            raise Fault("the service gets no frames; see above, and: journalctl -u eigendoor")
        widened = ", and widens them to 16:9, since faces in them are squeezed" * own["widened"]
        return f"the service takes {own['fps']} frames a second from it{widened}"

    def broker(self) -> str:
        from edge_app.commands.checks import try_broker

        mqtt, ids = self._config.mqtt, [camera.id for camera in self._config.cameras]
        return try_broker(mqtt, ids) if mqtt else "none is set, so events are printed"

    def permissions(self) -> str:
        if not self._state.is_dir():
            if not os.access(self._nearest_existing_folder, os.W_OK):
                raise Fault(f"{self._state} cannot be made; run the installer, or set another state_dir")
            return f"{self._state} will be made at the first start"
        folder, mqtt = self._state.stat(), self._config.mqtt
        if folder.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            raise Fault(f"others can look into {self._state}; run: sudo chmod 700 {self._state}")
        if foreign := [path for path in self._state.rglob("*") if path.lstat().st_uid != folder.st_uid]:
            raise Fault(f"{foreign[0]} belongs to another user; run: sudo chown -R {folder.st_uid} {self._state}")
        if not os.access(self._state, os.W_OK):
            raise Fault(f"{self._state} cannot be written; use sudo, or check that its disk is not read-only")
        names = (PASSWORD_FILE, CAMERA_PASSWORDS_FILE)
        secrets = [*map(self._config_path.with_name, names), *([Path(mqtt.key_file)] if mqtt and mqtt.key_file else [])]
        written = any(c.password or c.source.may_hold_password for c in read_without_broker(self._config_path).cameras)
        if written or "password" in read_table(self._config_path).get("mqtt", {}):
            secrets.append(self._config_path)
        for path in secrets:
            if path.exists() and path.stat().st_mode & stat.S_IROTH:
                raise Fault(f"everybody can read the secret in {path}; run: sudo chmod o-r {path}")
        return "faces and passwords are private"

    def clock(self) -> str:
        from edge_app.formats.event import EARLIEST_TIME

        now = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
        if time.time() < EARLIEST_TIME:
            raise Fault(
                f"it says {now}, so events have no time; join a network, and run: sudo timedatectl set-ntp true"
            )
        return now

    def disk(self) -> str:
        free_mb = shutil.disk_usage(self._nearest_existing_folder).free / 1e6
        if free_mb < MIN_FREE_MB + self._config.spool.max_mb * self._config.spool.enabled:
            raise Fault(f"only {free_mb:.0f} MB are free; delete something, or lower spool.max_mb")
        return f"{free_mb:,.0f} MB free"

    def temperature(self) -> str:
        degrees = board.temperature_c()
        if degrees is not None and degrees >= HOT_C:
            raise Fault(f"{degrees} °C, which slows the board; give it shade, air or a heat sink")
        return "this board does not say" if degrees is None else f"{degrees} °C"

    def power(self) -> str:
        low = board.under_voltage()
        if low:
            raise Fault("the voltage is too low; use the official supply and a short, thick cable")
        return "this board does not say" if low is None else "the voltage is good"

    def speed(self) -> str:
        from edge_app.adapters.model_loader import open_networks, shipped_prior
        from edge_app.commands.checks import time_pipeline, time_verifier

        deployed = (self._state / MODEL_FILE).exists()
        model = self._deployed() if deployed else shipped_prior(open_networks(self._state / NETWORKS_FILE))
        (still_ms, busy_ms), verifier_ms = time_pipeline(model), time_verifier(model)
        finding = f"{still_ms:.2f} ms for a still frame, {busy_ms:.1f} ms with a face in view"
        finding += f", {verifier_ms:.0f} ms for the verifier's look" if verifier_ms else ""
        if busy_ms > MAX_STEP_MS:
            raise Fault(f"{finding}; stop other programs, or train without --network")
        return finding

    def _deployed(self) -> "Model":
        from edge_app.adapters.model_loader import open_model

        memory.claim_for_model(self, self._state / MODEL_FILE)
        return open_model(self._state / MODEL_FILE)[0]

    @cached_property
    def _status(self) -> dict[str, Any] | None:
        answer = ask_daemon(self._state, "status")
        return answer.fields if answer else None

    @cached_property
    def _shared_problems(self) -> list[str]:
        """Those that every camera has."""
        status = self._status or {}
        cameras = status.get("by_camera", {}).values()
        return [problem for problem in status.get("problems", []) if all(problem in own["problems"] for own in cameras)]

    @property
    def _nearest_existing_folder(self) -> Path:
        return next(folder for folder in (self._state, *self._state.parents) if folder.exists())
