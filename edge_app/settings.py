"""Every setting of the daemon, with its default and what it may be. Paths are absolute once read."""

import dataclasses
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edge_app.core.matching.rates import DEFAULT_STRICTNESS, TARGET_FPIR
from edge_app.source import Address, Source, parse_address

CONFIG_PATH = Path("/etc/eigendoor/eigendoor.toml")
# Each is a systemd credential, or a file beside the configuration. The last is TOML, with a line for each camera's id.
PASSWORD_FILE, CAMERA_PASSWORDS_FILE = "mqtt-password", "camera-passwords"
MAX_CAMERAS, MAX_ZONES = 16, 32
MAX_ASPECT = 4  # of either side to the other
ZONES_IN_WORDS = f"up to {MAX_ZONES} of [left, top, right, bottom] in per cent, such as [[0, 0, 30, 100]]"

_NOT_IN_TOPIC = r"/+#\x00-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff"
_TOPIC_LEVEL = f"[^${_NOT_IN_TOPIC}][^{_NOT_IN_TOPIC}]{{0,63}}"
_TOPIC = f"{_TOPIC_LEVEL}(/{_TOPIC_LEVEL}){{0,7}}"


def _text(default: Any = dataclasses.MISSING, *, expected: str, pattern: str, secret: bool = False) -> Any:
    """`pattern` is what the value must match, and `expected` says that in words, for the error message."""
    metadata = {"expected": expected, "is_valid": lambda value: type(value) is str and re.fullmatch(pattern, value)}
    return field(default=default, repr=not secret, metadata=metadata)


def _file() -> Any:
    return _text("", expected="a file's path in quotes", pattern="[^\x00]*")


def _number(default: float, minimum: float, maximum: float) -> Any:
    kinds = {int, type(default)}
    expected = f"a {'whole ' * (kinds == {int})}number from {minimum} to {maximum}, without quotes"
    return field(
        default=default,
        metadata={"expected": expected, "is_valid": lambda v: type(v) in kinds and minimum <= v <= maximum},
    )


def _choice(default: Any, *choices: Any) -> Any:
    expected = " or ".join(f'"{choice}"' if isinstance(choice, str) else str(choice).lower() for choice in choices)
    return field(
        default=default,
        metadata={"expected": expected, "is_valid": lambda v: type(v) is type(default) and v in choices},
    )


def _switch(default: bool) -> Any:
    return _choice(default, True, False)


def are_zones(value: Any) -> bool:
    return type(value) is list and len(value) <= MAX_ZONES and all(map(_is_zone, value))


def _is_zone(zone: Any) -> bool:
    if type(zone) is not list or len(zone) != 4 or not all(type(edge) in (int, float) for edge in zone):
        return False
    left, top, right, bottom = zone
    return 0 <= left < right <= 100 and 0 <= top < bottom <= 100 and max(right, bottom) > 1  # 1 would be a fraction


def _aspect_ratio(text: str) -> float | None:
    sides = re.fullmatch(r"([1-9][0-9]{0,3}):([1-9][0-9]{0,3})", text)
    ratio = int(sides[1]) / int(sides[2]) if sides else 0
    return ratio if 1 / MAX_ASPECT <= ratio <= MAX_ASPECT else None


def _camera_id() -> Any:
    return _text("door", expected="up to 64 characters in quotes, without /, + or #", pattern=_TOPIC_LEVEL)


@dataclass(frozen=True, kw_only=True)
class CameraSettings:
    id: str = _camera_id()
    source: Source = _text(  # noqa: RUF009  (text until it has been read)
        expected='"picamera", or a device, URL or video file in quotes, such as "/dev/video0"', pattern="[^\x00]+"
    )
    username: str = _text("", expected="text in quotes", pattern=".{0,1000}")
    password: str = _text("", expected="text in quotes", pattern=".{0,1000}", secret=True)
    certificate: str = _text(
        "",
        expected="a SHA-256 fingerprint in quotes, as `eigendoord setup` shows it",
        pattern="|([0-9a-fA-F]{2}:?){31}[0-9a-fA-F]{2}",
    )
    aspect: str = field(
        default="auto",
        metadata={
            "expected": 'the true shape of the picture in quotes, such as "16:9" or "4:3"; or "auto"',
            "is_valid": lambda value: type(value) is str and (value == "auto" or _aspect_ratio(value)),
        },
    )
    width: int = _number(800, 320, 1920)
    rotation: int = _choice(0, 0, 90, 180, 270)
    flip_horizontal: bool = _switch(False)
    flip_vertical: bool = _switch(False)
    ignore: list[tuple[float, float, float, float]] = field(
        default_factory=list, metadata={"expected": ZONES_IN_WORDS, "is_valid": are_zones}
    )
    focus_m: float = _number(1.2, 0.1, 100)
    tuning: str = _text("", expected='a tuning file in quotes, such as "imx219_noir.json"', pattern="[^\x00]*")

    @property
    def address(self) -> Address:
        return parse_address(self.source.location, self.username, self.password)

    @property
    def aspect_ratio(self) -> float | None:
        """Width over height, before any rotation. None if it is left to the stream and the faces."""
        return _aspect_ratio(self.aspect)


@dataclass(frozen=True, kw_only=True)
class MqttSettings:
    host: str = _text(
        expected='a name or address in quotes, with no scheme or port, such as "homeassistant.local"',
        pattern=r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-fA-F]*(:[0-9a-fA-F.]*){2,7}",
    )
    port: int = _number(0, 1, 65535)  # if not given, 1883 or with `tls` 8883
    username: str = _text("", expected="text in quotes", pattern=".{0,1000}")
    password: str = _text("", expected="text in quotes", pattern=".{0,1000}", secret=True)
    tls: bool = _switch(False)  # if not given, on when a certificate or port 8883 is set
    ca_file: str = _file()
    cert_file: str = _file()
    key_file: str = _file()
    protocol: str = _choice("5", "5", "3.1.1")
    prefix: str = _text("eigendoor", expected="a topic in quotes, without + or #", pattern=_TOPIC)
    discovery: bool = _switch(True)
    discovery_prefix: str = _text("homeassistant", expected="a topic in quotes, without + or #", pattern=_TOPIC)
    snapshot: bool = _switch(False)
    scene: bool = _switch(False)
    teach: bool = _switch(False)


@dataclass(frozen=True, kw_only=True)
class SpoolSettings:
    enabled: bool = _switch(True)
    max_mb: float = _number(50.0, 0.1, 500)
    max_days: float = _number(30.0, 0.01, 3650)
    unsupervised: bool = _switch(False)


@dataclass(frozen=True, kw_only=True)
class Config:
    camera_id: str = _camera_id()  # the first camera's
    state_dir: str = _text("/var/lib/eigendoor", expected="a folder's path in quotes", pattern="[^\x00]+")
    strictness: str = _choice(DEFAULT_STRICTNESS, *TARGET_FPIR)
    liveness: bool = _switch(True)
    cameras: tuple[CameraSettings, ...] = ()  # from [camera], or from each [[camera]]
    mqtt: MqttSettings | None = None
    spool: SpoolSettings = SpoolSettings()


SECTIONS: dict[str, Any] = {"camera": CameraSettings, "mqtt": MqttSettings, "spool": SpoolSettings}
