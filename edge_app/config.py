"""The daemon's configuration file."""

import dataclasses
import difflib
import os
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

from edge_app.adapters.cameras import is_file
from edge_app.core.strictness import DEFAULT_STRICTNESS, STRANGER_RATES
from edge_app.errors import BadInput

MOST_BYTES = 1 << 20
MODEL_FILE = "model.eigen"  # in the state folder

_LEVEL = r"[^/+#$\x00-\x1f\x7f-\x9f][^/+#\x00-\x1f\x7f-\x9f]{0,63}"
Settings = TypeVar("Settings")


def _setting(default: Any = dataclasses.MISSING, *, like: str, fits: str = ".+", secret: bool = False) -> Any:
    """`fits` is a pattern for the value as text, and `like` says in words what fits."""
    return field(default=default, repr=not secret, metadata={"like": like, "fits": fits})


@dataclass(frozen=True, kw_only=True)
class CameraSettings:
    source: str = _setting(like='a device, URL or video file in quotes, such as "/dev/video0"', fits="[^\x00]+")


@dataclass(frozen=True, kw_only=True)
class MqttSettings:
    host: str = _setting(
        like='a name or address in quotes, with no scheme or port, such as "homeassistant.local"',
        fits=r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-fA-F]*(:[0-9a-fA-F.]*){2,7}",
    )
    port: int = _setting(1883, like="a number from 1 to 65535, without quotes")
    username: str = _setting("", like="text in quotes", fits=".{0,1000}")
    password: str = _setting("", like="text in quotes", fits=".{0,1000}", secret=True)
    prefix: str = _setting("eigendoor", like="a topic in quotes, without + or #", fits=f"{_LEVEL}(/{_LEVEL}){{0,7}}")


@dataclass(frozen=True, kw_only=True)
class Config:
    camera_id: str = _setting("door", like="up to 64 characters in quotes, without /, + or #", fits=_LEVEL)
    state_dir: str = _setting("/var/lib/eigendoor", like="a folder's path in quotes", fits="[^\x00]+")
    strictness: str = _setting(
        DEFAULT_STRICTNESS, like=" or ".join(f'"{name}"' for name in STRANGER_RATES), fits="|".join(STRANGER_RATES)
    )
    camera: CameraSettings
    mqtt: MqttSettings | None = None


def read_config(path: Path) -> Config:
    """Relative paths in the file count from the file's own folder."""
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise BadInput("larger than 1 MB, so not a configuration; check the path")
        config = _build(Config, {"camera": {}} | tomllib.loads(content.decode("utf-8-sig")), "")
        _check_mqtt(config.mqtt)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}; check the path given to --config") from error
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(f'{path}: not valid TOML: {error}; write each setting as key = "value"') from error
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error

    def located(name: str) -> str:
        return str(path.parent / os.path.expanduser(name))

    source = config.camera.source
    camera = CameraSettings(source=located(source) if is_file(source) else source)
    return dataclasses.replace(config, state_dir=located(config.state_dir), camera=camera)


def _check_mqtt(mqtt: MqttSettings | None) -> None:
    if mqtt and not 0 < mqtt.port < 65536:
        raise BadInput("mqtt.port must be a number from 1 to 65535")
    if mqtt and mqtt.password and not mqtt.username:
        raise BadInput("mqtt.password is set but mqtt.username is not; add the user name")


def _build(kind: type[Settings], table: dict[str, Any], section: str) -> Settings:
    hints, values = get_type_hints(kind), {}
    for key in table.keys() - hints.keys():
        raise BadInput(f"{section + key!r} is not a setting; {_suggestion(key)}")
    for setting in dataclasses.fields(kind):  # type: ignore[arg-type]
        name, like = section + setting.name, setting.metadata.get("like")
        if setting.name not in table:
            if setting.default is dataclasses.MISSING:
                raise BadInput(f"{name} is missing; set it to {like}")
            continue
        value, wanted = table[setting.name], (*get_args(hints[setting.name]), hints[setting.name])[0]
        if like is None:
            if not isinstance(value, dict):
                raise BadInput(f"{name} must be a section; write [{name}] on a line, with its settings below")
            value = _build(wanted, value, f"{name}.")
        elif type(value) is not wanted or not re.fullmatch(setting.metadata["fits"], str(value)):
            raise BadInput(f"{name} must be {like}")
        values[setting.name] = value
    return kind(**values)


def _suggestion(key: str) -> str:
    sections = (("above the first section", Config), ("under [camera]", CameraSettings), ("under [mqtt]", MqttSettings))
    places = {name: place for place, kind in sections for name in get_type_hints(kind)}
    for name in difflib.get_close_matches(key.lower(), places, n=1):
        return f"did you mean [{name}]?" if name in ("camera", "mqtt") else f"did you mean {name}, {places[name]}?"
    return "remove it"
