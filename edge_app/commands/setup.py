"""`eigendoord setup`: asks for the camera and the broker, tries both, and writes the configuration."""

import argparse
import copy
import dataclasses
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit import TOMLDocument

from edge_app.adapters.files import check_writable, make_folder, replacing, write_atomically
from edge_app.commands.checks import try_broker
from edge_app.commands.questions import Questions, password_in
from edge_app.commands.setup_camera import CameraAnswers
from edge_app.config import PLAIN_PORT, TLS_PORT, make_config, read_table, read_text, stored_camera_passwords
from edge_app.console import print_error, printable
from edge_app.errors import BadInput, Fault
from edge_app.settings import CAMERA_PASSWORDS_FILE, CONFIG_PATH, PASSWORD_FILE, Config
from edge_app.shipped import FIRMWARE_CONFIG

NO_BROKER = "none"
# By key of [mqtt]: what it means, and the question.
CONSENTS = {
    "snapshot": (
        "Pictures show on your phone who is at the door. Whoever can read from the broker can see them too.",
        "Send pictures of visitors' faces to the broker?",
    ),
    "scene": (
        "The whole picture also shows what is around a visitor, such as the street or a neighbour's door.",
        "Send that too, with a stranger's face and when the doorbell asks?",
    ),
    "teach": (
        "Teaching lets you name a visitor from your phone. Whoever can publish to the broker can then enrol a face.",
        "Allow teaching?",
    ),
}


def setup(args: argparse.Namespace) -> None:
    """Comments and other settings in an existing file are kept. Nothing is written unless both parts work."""
    path: Path = args.config
    try:
        make_folder(path.absolute().parent)
    except OSError as error:
        raise BadInput(f"{path.parent}: {error.strerror}; use sudo, or name another file with --config") from error
    check_writable(path)
    if path.exists():
        read_table(path)
    elif args.add_camera:
        raise BadInput(f"{path}: there is no first camera yet; run setup without --add-camera")
    answers = _Answers(args, tomlkit.parse(read_text(path if path.exists() else FIRMWARE_CONFIG / "eigendoor.toml")))
    answers.until_it_works(lambda: answers.camera.ask(answers.document), ("source", "profile", "camera_id"))
    answers.until_it_works(answers.broker, ("host", "port", "username"))
    answers.consents()
    if answers.password is not None:
        write_atomically(path.with_name(PASSWORD_FILE), answers.password.encode())
    _store_camera_passwords(path, answers.camera.password_changes())
    with replacing(path) as part:
        part.write_text(tomlkit.dumps(answers.document), "utf-8", newline="")
        # The installer's folder belongs to the service's group, which must be able to read the file.
        if path.parent.stat().st_gid != os.getegid() and os.geteuid() == 0:
            os.chown(part, -1, path.parent.stat().st_gid)
            part.chmod(0o640)
    print(printable(f"Wrote {path}."))
    if path == CONFIG_PATH and shutil.which("systemctl"):
        subprocess.run(["systemctl", "try-restart", "eigendoor.service"], check=False, stderr=subprocess.DEVNULL)


def _store_camera_passwords(config_path: Path, changes: dict[str, str]) -> None:
    """By camera id. An empty one removes its line."""
    stored = stored_camera_passwords(config_path) if changes else {}
    passwords = {camera_id: password for camera_id, password in (stored | changes).items() if password}
    if passwords != stored:
        write_atomically(
            config_path.with_name(CAMERA_PASSWORDS_FILE), tomlkit.dumps(passwords).encode(errors="replace")
        )


class _Answers:
    def __init__(self, args: argparse.Namespace, document: TOMLDocument) -> None:
        self._args, self._ask = args, Questions(interactive=not args.yes)
        self.document: Any = document
        self.camera = CameraAnswers(args, self._ask)
        self.password = password_in(args.password_file, "--password-file")  # None leaves the stored one

    def until_it_works(self, part: Callable[[], None], flags: Sequence[str]) -> None:
        """After a failure, the flags are asked for instead."""
        while True:
            before = copy.deepcopy(self.document)
            try:
                return part()
            except (BadInput, Fault) as error:
                if not self._ask.at_terminal:
                    raise (Fault if isinstance(error, Fault) else BadInput)(f"{error}. Nothing was written") from error
                print_error("eigendoord", error)
                if not self._ask.yes("Try again? Otherwise these answers are kept", default=True):
                    self._config()
                    return None
                self.document = before
                for flag in flags:
                    setattr(self._args, flag, None)

    def broker(self) -> None:
        args, old = self._args, self.document.get("mqtt", {})
        # The example file's host is only a suggestion, for someone at a terminal.
        offered = args.config.exists() or self._ask.at_terminal
        default = old.get("host", NO_BROKER) if offered else NO_BROKER
        host = self._ask.text(args.host, f"MQTT broker, or {NO_BROKER}", default)
        if host.lower() in (NO_BROKER, ""):
            self.document.pop("mqtt", None)
            return
        mqtt = self.document.setdefault("mqtt", tomlkit.table())
        mqtt["host"] = host
        if args.ca_file:
            mqtt["ca_file"] = os.path.abspath(args.ca_file)
        default_port = mqtt.get("port", TLS_PORT if "ca_file" in mqtt else PLAIN_PORT)
        port = self._ask.text(args.port, f"Its port; {TLS_PORT} is TLS", str(default_port))
        mqtt["port"] = int(port) if port.isdecimal() else port
        mqtt["username"] = self._ask.text(args.username, "Its user name, if it needs one", mqtt.get("username", ""))
        if mqtt["username"] and not args.password_file:
            self.password = self._ask.password() or self.password
        if self.password is not None:
            mqtt.pop("password", None)
        config = self._config()
        if config.mqtt and not args.no_check:
            password = config.mqtt.password if self.password is None else self.password
            ids = [camera.id for camera in config.cameras]
            print("Broker:", try_broker(dataclasses.replace(config.mqtt, password=password), ids))

    def consents(self) -> None:
        """Only an answer or an option gives one. Without either, each stays as it is."""
        for key, (meaning, question) in CONSENTS.items() if "mqtt" in self.document else ():
            mqtt, given = self.document["mqtt"], getattr(self._args, key)
            if given is None and self._ask.at_terminal and (key != "scene" or mqtt.get("snapshot") or mqtt.get(key)):
                print(meaning)
                given = self._ask.yes(question, default=mqtt.get(key, False))
            if given not in (None, mqtt.get(key, False)):
                mqtt[key] = given

    def _config(self) -> Config:
        return make_config(self.document.unwrap(), self._args.config)
