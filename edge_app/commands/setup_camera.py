"""The part of `eigendoord setup` that asks for one camera, its login and its certificate, and tries them."""

import argparse
import dataclasses
import os
from collections import Counter
from pathlib import Path
from typing import Any

import tomlkit

from edge_app.adapters import memory
from edge_app.adapters.cameras.failures import LoginRefused, UnknownCertificate
from edge_app.adapters.cameras.picamera import OnlyUsbCamera
from edge_app.commands.checks import running_cameras, stored_pins, try_camera
from edge_app.commands.questions import Questions, password_in
from edge_app.config import make_config, read_table, stored_camera_passwords
from edge_app.console import printable
from edge_app.errors import BadInput
from edge_app.settings import Config
from edge_app.shipped import FIRMWARE_CONFIG
from edge_app.source import parse_address, parse_source
from edge_app.storage.layout import MODEL_FILE

PROFILE_KEYS = ("width", "focus_m", "tuning")
LOGIN_KEYS = ("username", "password", "certificate")
LOGIN_TRIES = 3
UNSEEN = "unseen"  # in place of a pin, so that a first certificate is shown before any password goes to it


class _NothingUnseen(dict[str, str]):
    def get(self, place: str, _: Any = None) -> Any:
        return super().get(place, UNSEEN)


class CameraAnswers:
    """They change the document."""

    def __init__(self, args: argparse.Namespace, questions: Questions) -> None:
        self._args, self._ask = args, questions
        self._given_password = password_in(args.camera_password_file, "--camera-password-file")  # a pipe reads once
        self.password: str | None = None  # None leaves the stored one
        self.id = self._old_id = ""
        self._is_same_camera = True  # as the one that had `_old_id`, for which a password may be stored

    def ask(self, document: Any) -> None:
        args, self.password = self._args, self._given_password
        index, camera = self._choose(document)
        before, self._is_same_camera = camera.unwrap(), True
        self.id = self._old_id = str(camera.get("id", document.get("camera_id", Config.camera_id)))
        self._ask_source(camera)
        if camera["source"] == "picamera":
            self._ask_profile(camera)
        if not isinstance(document["camera"], list):
            holder, key = (camera, "id") if "id" in camera else (document, "camera_id")
            holder[key] = self._ask.text(args.camera_id, "A name for this camera", holder.get(key, Config.camera_id))
        camera.update({"username": args.camera_username} if args.camera_username is not None else {})
        camera.update({"certificate": args.certificate} if args.certificate is not None else {})
        if self.password is not None:
            camera.pop("password", None)
        if args.state_dir:
            document["state_dir"] = os.path.abspath(args.state_dir)
        config = self._config(document)
        self.id = config.cameras[index].id
        if self.password and not config.cameras[index].username:
            raise BadInput("the camera's password needs a user name; add --camera-username")
        if args.no_check:
            return
        unchanged = camera.unwrap() == before and self.password is None
        if unchanged and running_cameras(Path(config.state_dir)).get(self.id, {}).get("camera_online"):
            print("Camera: the running service gets frames from it")
        else:
            print(printable(f"Camera: {self._try(document, index, camera)}"))

    def password_changes(self) -> dict[str, str]:
        """By camera id. A stored password follows its camera to a new name, and never to another host."""
        if self.password is None and self._is_same_camera and self.id == self._old_id:
            return {}
        return {self._old_id: "", self.id: self._password()}

    def _password(self) -> str:
        if self.password is None and self._is_same_camera:
            return stored_camera_passwords(self._args.config).get(self._old_id, "")
        return self.password or ""

    def _choose(self, document: Any) -> tuple[int, Any]:
        """The section to work on, and its place among the cameras."""
        args, cameras = self._args, document.setdefault("camera", tomlkit.table())
        if not (args.add_camera or isinstance(cameras, list)):
            return 0, cameras
        ids = [camera.id for camera in self._config(document).cameras]
        if not args.add_camera:
            name = self._ask.text(args.camera_id, f"Which camera: {', '.join(ids)}", ids[0])
            if name not in ids:
                raise BadInput(f"{name}: no such camera; choose from {', '.join(ids)}, or use --add-camera")
            return ids.index(name), cameras[ids.index(name)]
        name = self._ask.text(args.camera_id, "A name for the new camera", "")
        if name in ("", *ids):
            raise BadInput(f"the new camera needs a name of its own, besides {', '.join(ids)}; --camera-id gives one")
        if not isinstance(cameras, list):
            first, cameras = cameras, tomlkit.aot()
            cameras.append(first)
            document["camera"] = cameras
        added = tomlkit.table().add("id", name)
        cameras.append(added)
        return len(ids), added

    def _ask_source(self, camera: Any) -> None:
        old = str(camera.get("source", "" if self._args.add_camera else "picamera"))
        shown = old and parse_source(old, self._args.config.parent).shown
        question = "Camera: picamera, a device such as /dev/video0, or an rtsp:// or http:// URL"
        answer = self._ask.text(self._args.source, question, shown)
        if answer == shown and "source" in camera:
            return
        source = parse_source(answer, Path())
        camera["source"] = answer and source.location
        if source.shown != shown or shown.endswith("://"):  # the old camera's login is not for another host
            self._is_same_camera = False
            for key in LOGIN_KEYS:
                camera.pop(key, None)
        if source.kind == "stream" and (address := parse_address(source.location)).username:
            # Kept apart, the password can be read only by root.
            camera["source"], camera["username"] = address.url, address.username
            self.password = self.password or address.password or None

    def _ask_profile(self, camera: Any) -> None:
        profiles = {file.stem: file for file in sorted((FIRMWARE_CONFIG / "cameras").glob("*.toml"))}
        if name := self._ask.text(self._args.profile, f"Module: {', '.join(profiles)}; or nothing, to leave it", ""):
            if name not in profiles:
                raise BadInput(f"{name}: no such profile; choose from {', '.join(profiles)}")
            for key in PROFILE_KEYS:
                camera.pop(key, None)
            camera.update(read_table(profiles[name])["camera"])

    def _try(self, document: Any, index: int, camera: Any) -> str:
        """Mends what it can: the kind of camera, the certificate, and the login, which may be mistyped."""
        met = Counter[type]()
        while True:
            config = self._config(document)
            settings, state = config.cameras[index], Path(config.state_dir)
            if settings.username and not settings.password:
                settings = dataclasses.replace(settings, password=self._password())
            memory.claim_for_model(self, state / MODEL_FILE)
            try:
                return try_camera(settings, _NothingUnseen(stored_pins(state)))
            except (OnlyUsbCamera, UnknownCertificate, LoginRefused) as error:
                met[type(error)] += 1
                again = isinstance(error, LoginRefused) and self._ask.at_terminal
                if met[type(error)] > (LOGIN_TRIES if again else 1) or not self._mend(error, camera):
                    raise

    def _mend(self, error: BadInput, camera: Any) -> bool:
        if isinstance(error, OnlyUsbCamera):
            print(printable(f"There is no camera module, so the USB camera is used: {error.device}"))
            camera["source"] = error.device
            return True
        if isinstance(error, UnknownCertificate):
            first = error.expected == UNSEEN
            what = "has a certificate of its own" if first else "shows another certificate than before"
            print(f"The camera {what}. Its SHA-256 fingerprint is\n  {error.fingerprint}")
            if accepted := self._ask.yes("Accept it, and no other?", default=first):
                print("From now on no other is accepted.")
                camera["certificate"] = error.fingerprint
            return accepted
        if not self._ask.interactive:
            return False
        print(printable(str(error).partition(";")[0]))
        if name := self._ask.text(None, "The camera's user name", camera.get("username", "")):
            camera["username"], self.password = name, self._ask.password() or self.password
            if self.password is not None:
                camera.pop("password", None)
        return bool(name)

    def _config(self, document: Any) -> Config:
        return make_config({k: v for k, v in document.unwrap().items() if k != "mqtt"}, self._args.config)
