"""Aim: a door's view, what to change about it, and the zones that the user draws on it."""

import base64
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from edge_app.adapters.model_loader import make_analyser
from edge_app.core.analyser import FaceAnalyser
from edge_app.core.embedding.quality import FULL_PX, MIN_RECOGNISE_PX
from edge_app.core.look import REASONS
from edge_app.errors import BadInput, Fault
from edge_app.formats.exchange import Answer, GetFrame, Request, SetZones, View
from edge_app.formats.model import Model
from eigendoor_trainer.device.client import Device, connect
from eigendoor_trainer.device.history import Door
from eigendoor_trainer.photos.rotation import looks_at_any_rotation

BLACK_LEVEL, WHITE_LEVEL = 24, 235  # that 19 in 20 pixels stay below, or above
EDGE_SHARE = 0.12  # of the picture: a face this near an edge leaves it with one step, or is cut off if a head taller

_LARGER = "Move the camera nearer to where people stop, or raise camera.width, or use a larger stream"
_REMEDIES = {
    REASONS["dark"]: "Light the face from the front, and turn the camera away from the sky or a lamp",
    REASONS["blurred"]: "Wipe the lens and hold still. If that does not help, set camera.focus_m, or add light",
    REASONS["covered"]: "Take off any hat, sunglasses or mask while you aim",
    REASONS["turned"]: "Turn the camera to face the way that people come, and mount it at eye height",
}


class Aiming:
    def __init__(self, prior: Model) -> None:
        self._prior = prior
        self._devices: dict[str, Device] = {}  # kept open, so that ssh logs in once
        self._locks = defaultdict[str, threading.Lock](threading.Lock)
        self._analysers: dict[str, FaceAnalyser] = {}

    def frame(self, door: Door, camera: str) -> dict[str, Any]:
        with self._locks[door.target]:
            view = self._ask(door, GetFrame(camera=camera))
            if door.target not in self._analysers:
                self._analysers[door.target] = replace(make_analyser(self._prior), verifier=None)
            faces = [face | {"kind": _kind(face, view)} for face in view.faces]
            is_good, text = advice(view, self._analysers[door.target])
        picture = "".join(base64.b64encode(part).decode() for part in view.parts[:1])
        return view.envelope().fields | {"picture": picture, "faces": faces, "advice": text, "is_good": is_good}

    def set_zones(self, door: Door, camera: str, zones: list[list[float]]) -> None:
        with self._locks[door.target]:
            self._ask(door, SetZones(camera=camera, zones=zones))

    def _ask(self, door: Door, request: Request[Answer]) -> Answer:
        device = self._devices.pop(door.target, None) or connect(door)
        try:
            answer = device.ask(request)
        except (BadInput, Fault):
            device.close()
            raise
        self._devices[door.target] = device
        return answer


def advice(view: View, analyser: FaceAnalyser) -> tuple[bool, str]:
    """Whether the camera is well aimed, and the one thing to change first if it is not."""
    picture = cv2.imdecode(np.frombuffer(view.parts[0], np.uint8), cv2.IMREAD_GRAYSCALE) if view.parts else None
    if not view.enabled:
        return False, "The privacy switch is off. Turn Camera on in Home Assistant."
    if picture is None:
        return False, f"The camera gives no picture. {'. '.join(view.problems) or 'Wait a moment for it to start'}."
    if all(face["flaw"] for face in view.faces) and (degrees := looks_at_any_rotation(analyser, picture)[1]):
        how = "upside down" if degrees == 180 else "on its side"
        return False, f"The picture is {how}. Add {degrees} to camera.rotation in the door's configuration."
    if watched := [face for face in view.faces if _kind(face, view) != "ignored"]:
        return _advice_on(max(watched, key=lambda face: face["size"]), view.size)
    if view.faces:
        return False, "The face is in an ignored zone, so it gives no event. Remove the zone, or turn the camera."
    if np.percentile(picture, 95) < BLACK_LEVEL:
        return False, "The picture is black. Take off any lens cap or film, and turn on a light."
    if np.percentile(picture, 5) > WHITE_LEVEL:
        return False, "The picture is white. Turn the camera away from the sun or the lamp."
    return False, "No face is in view. Stand where visitors do; if you are there, turn the camera or move it nearer."


def _advice_on(face: dict[str, Any], size: Sequence[int]) -> tuple[bool, str]:
    (across, down), px = _middle(face, size), face["size"]
    if px < MIN_RECOGNISE_PX:
        return False, f"The face is too small: {px} px, and it needs {MIN_RECOGNISE_PX:.0f}. {_LARGER}."
    if face["flaw"]:
        return False, f"The face is {face['flaw']}. {_REMEDIES.get(face['flaw'], 'Face the camera, and add light')}."
    edges = {"top": down, "bottom": 1 - down, "left": across, "right": 1 - across}
    if edges[edge := min(edges, key=edges.__getitem__)] < EDGE_SHARE:
        return False, f"The face is at the {edge} edge. Turn the camera towards it, so that people stay in view."
    if px < FULL_PX:
        return False, f"This will do, at {px} px, but {FULL_PX:.0f} px names more visits. {_LARGER}."
    return True, f"Well aimed: the face is clear, at {px} px."


def _kind(face: dict[str, Any], view: View) -> str:
    x, y = (100 * share for share in _middle(face, view.size))
    if any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in view.zones + view.drawn_zones):
        return "ignored"
    return "poor" if face["flaw"] else "good" if face["size"] >= FULL_PX else "fair"


def _middle(face: dict[str, Any], size: Sequence[int]) -> tuple[float, float]:
    x, y, width, height = face["box"]
    return (x + width / 2) / size[0], (y + height / 2) / size[1]
