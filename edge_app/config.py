"""Reads the daemon's configuration file."""

import dataclasses
import difflib
import os
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge_app.errors import BadInput
from edge_app.settings import (
    CAMERA_PASSWORDS_FILE,
    CONFIG_PATH,
    MAX_CAMERAS,
    PASSWORD_FILE,
    SECTIONS,
    CameraSettings,
    Config,
    MqttSettings,
)
from edge_app.source import parse_source

MAX_BYTES = 1 << 20
PLAIN_PORT, TLS_PORT = 1883, 8883
TLS_FILES = ("ca_file", "cert_file", "key_file")


def read_config(path: Path) -> Config:
    config = make_config(read_table(path), path)
    return dataclasses.replace(config, cameras=tuple(with_stored_password(each, path) for each in config.cameras))


def read_state_dir(path: Path) -> str:
    if path == CONFIG_PATH and not os.path.lexists(path):
        return Config.state_dir
    return read_without_broker(path).state_dir


def read_without_broker(path: Path) -> Config:
    """For commands that do not connect: only root may read the stored passwords, so none is read."""
    return make_config({key: value for key, value in read_table(path).items() if key != "mqtt"}, path)


def read_table(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except PermissionError as error:
        raise BadInput(f"{path}: {error.strerror}; use sudo") from error
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}; check --config, or run: sudo eigendoord setup") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(f'{path}: not valid TOML: {error}; write each setting as key = "value"') from error


def make_config(table: dict[str, Any], path: Path) -> Config:
    """Check what a file holds. Relative paths count from its folder. Cameras' stored passwords are not read."""

    def absolute(name: str) -> str:
        return name and str(path.parent.absolute() / os.path.expanduser(name))

    try:
        config: Config = _build(Config, {key: value for key, value in table.items() if key != "camera"}, "")
        cameras = _cameras(table, path)
        mqtt = config.mqtt
        if mqtt:
            files: dict[str, Any] = {key: absolute(getattr(mqtt, key)) for key in TLS_FILES}
            mqtt = _complete_mqtt(dataclasses.replace(mqtt, **files), "tls" in table["mqtt"], path)
        if config.spool.unsupervised and not config.spool.enabled:
            raise BadInput("spool.unsupervised learns from the spool; set spool.enabled = true, or remove it")
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error
    state_dir = absolute(config.state_dir)
    return dataclasses.replace(config, camera_id=cameras[0].id, state_dir=state_dir, cameras=cameras, mqtt=mqtt)


def with_stored_password(camera: CameraSettings, config_path: Path) -> CameraSettings:
    """Only the line with its own id: another camera's password is not for this one's host."""
    if camera.password or not camera.username:
        return camera
    return dataclasses.replace(camera, password=stored_camera_passwords(config_path).get(camera.id, ""))


def stored_camera_passwords(config_path: Path) -> dict[str, str]:
    with suppress(ValueError, RecursionError):
        passwords = tomllib.loads(_stored(config_path, CAMERA_PASSWORDS_FILE))
        if all(isinstance(password, str) for password in passwords.values()):
            return passwords
    path = config_path.with_name(CAMERA_PASSWORDS_FILE)
    raise BadInput(f"{path}: not a list of passwords; write one line for each camera, as \"ID\" = 'PASSWORD'")


def password_hint(password: str) -> str:
    """For the end of a message about a refused login."""
    return ", which begins or ends with a space" if password != password.strip() else ""


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise BadInput(f"{path}: larger than 1 MB, so not a configuration; check the path")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: not UTF-8 text; save it as UTF-8") from error


def _cameras(table: dict[str, Any], path: Path) -> tuple[CameraSettings, ...]:
    sections = table.get("camera", {})
    sections = sections if isinstance(sections, list) else [sections]
    if not 0 < len(sections) <= MAX_CAMERAS:
        raise BadInput(f"it has {len(sections)} cameras; give 1 to {MAX_CAMERAS}, or share them among more daemons")
    cameras: list[CameraSettings] = []
    for section in sections:
        try:
            cameras.append(_camera(section, table.get("camera_id"), cameras, path))
        except BadInput as error:
            raise (
                BadInput(f"in [[camera]] number {len(cameras) + 1}, {error}") if len(sections) > 1 else error
            ) from None
    return tuple(cameras)


def _camera(section: Any, camera_id: str | None, earlier: list[CameraSettings], path: Path) -> CameraSettings:
    camera: CameraSettings = _section("camera", section)
    camera = dataclasses.replace(camera, source=parse_source(section["source"], path.parent))
    if camera_id and not earlier:
        if section.get("id", camera_id) != camera_id:
            raise BadInput("camera.id and camera_id give the first camera two names; remove camera_id")
        camera = dataclasses.replace(camera, id=camera_id)
    if earlier and ("id" not in section or camera.id in (other.id for other in earlier)):
        raise BadInput('camera.id is missing or taken; give each camera its own, such as id = "porch"')
    if camera.source.kind in ("picamera", "device") and camera.source in (other.source for other in earlier):
        raise BadInput(f"camera.source is {camera.source} again, which can be opened only once; remove one")
    if camera.password and not camera.username:
        raise BadInput("camera.password is set but camera.username is not; add the user name")
    return camera


def _complete_mqtt(mqtt: MqttSettings, tls_is_given: bool, path: Path) -> MqttSettings:
    files = [key for key in TLS_FILES if getattr(mqtt, key)]
    tls = mqtt.tls if tls_is_given else bool(files) or mqtt.port == TLS_PORT
    if mqtt.password and not mqtt.username:
        raise BadInput("mqtt.password is set but mqtt.username is not; add the user name")
    if files and not tls:
        raise BadInput(f"mqtt.{files[0]} is set but mqtt.tls is false; remove one of them")
    if mqtt.key_file and not mqtt.cert_file:
        raise BadInput("mqtt.key_file is set but mqtt.cert_file is not; add the certificate")
    password = mqtt.password or (_stored(path, PASSWORD_FILE) if mqtt.username else "")
    return dataclasses.replace(mqtt, tls=tls, port=mqtt.port or (TLS_PORT if tls else PLAIN_PORT), password=password)


def _stored(config_path: Path, name: str) -> str:
    path = Path(os.environ.get("CREDENTIALS_DIRECTORY", config_path.parent)) / name
    try:
        return read_text(path).rstrip("\r\n")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise BadInput(f"the password in {path} cannot be read ({error.strerror}); use sudo") from error


def _section(name: str, table: Any) -> Any:
    if not isinstance(table, dict):
        raise BadInput(f"{name} must be a section; write [{name}] on a line, with its settings below")
    return _build(SECTIONS[name], table, f"{name}.")


def _build(kind: Any, table: dict[str, Any], section: str) -> Any:
    settings, values = _settings(kind), {}
    for key in table.keys() - settings.keys():
        raise BadInput(f"{section + key!r} is not a setting; {_suggestion(key)}")
    for key, setting in settings.items():
        name, value = section + key, table.get(key)
        if value is None:
            if setting.default is setting.default_factory:  # both are MISSING, so the setting is required
                raise BadInput(f"{name} is missing; set it to {setting.metadata['expected']}")
        elif name in SECTIONS:
            values[key] = _section(name, value)
        elif setting.metadata["is_valid"](value):
            values[key] = value
        else:
            raise BadInput(f"{name} must be {setting.metadata['expected']}")
    return kind(**values)


def _settings(kind: Any) -> dict[str, dataclasses.Field[Any]]:
    """By their keys in the file."""
    return {"camera" if each.name == "cameras" else each.name: each for each in dataclasses.fields(kind)}


def _suggestion(key: str) -> str:
    sections = {"above the first section": Config} | {f"under [{name}]": kind for name, kind in SECTIONS.items()}
    places: dict[str, list[str]] = {}
    for place, kind in sections.items():
        for name in _settings(kind):
            places.setdefault(name, []).append(place)
    for name in difflib.get_close_matches(key.lower()[:100], places, n=1):
        return f"did you mean [{name}]?" if name in SECTIONS else f"did you mean {name}, {' or '.join(places[name])}?"
    return "remove it"
