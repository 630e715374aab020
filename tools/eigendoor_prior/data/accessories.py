"""Draws masks, scarves, sunglasses, caps, hoods, hands and thick frames on a face, each different every time.

Points are complex numbers in the face's own frame: 0 is between the eyes, and 1j between the mouth's corners.
"""

import cmath
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np

from edge_app.core.arrays import FloatArray, ImageArray, IndexArray

COVER_ABOVE, COVER_BELOW = ("sunglasses", "low cap"), ("mask", "scarf")
HIDE_LITTLE = ("cap", "hood", "frames", "hand")
KINDS = (*COVER_ABOVE, *COVER_BELOW, *HIDE_LITTLE)

_SUBPIXEL_BITS = 3
_CIRCLE = np.exp(2j * np.pi * np.arange(20) / 20)


def draw_accessory(picture: ImageArray, points: FloatArray, kind: str, rng: np.random.Generator) -> ImageArray:
    """A copy of a grey or colour picture. `points` are the face's (7, 2) landmarks and box."""
    canvas = _Canvas(picture, points, rng)
    _DRAWINGS[kind](canvas, rng)
    return canvas.picture.clip(0, 255).astype(np.uint8).reshape(picture.shape)


def any_kind(rng: np.random.Generator) -> str:
    """Masks and sunglasses are the commonest."""
    kinds = (*KINDS, "mask", "mask", "mask", "sunglasses", "sunglasses")
    return kinds[rng.integers(len(kinds))]


class _Canvas:
    def __init__(self, picture: ImageArray, points: FloatArray, rng: np.random.Generator) -> None:
        self.picture, self._rng = np.atleast_3d(picture).astype(np.float32), rng
        eye, other_eye, nose, mouth, other_mouth, first, last = (complex(x, y) for x, y in points.tolist())
        self._origin = (eye + other_eye) / 2
        self._unit = ((mouth + other_mouth) / 2 - self._origin or 1j) / 1j
        self.eyes = [(point - self._origin) / self._unit for point in (eye, other_eye)]
        self.nose = (nose - self._origin) / self._unit
        self.middle = ((first + last) / 2 - self._origin) / self._unit
        self.half_width, half_height = (
            (last - first).real / 2 / abs(self._unit),
            (last - first).imag / 2 / abs(self._unit),
        )
        self.chin = max(self.middle.imag + half_height, 1.4)

    def across(self, share: Any) -> Any:
        """From -1 at the box's left edge to 1 at its right."""
        return self.middle.real + share * self.half_width

    def cloth(self, darkest: float = 10, lightest: float = 250) -> FloatArray:
        """One colour, which is flat, shaded or patterned."""
        rng, (height, width, channels) = self._rng, self.picture.shape
        level = rng.choice([darkest, lightest, *rng.uniform(darkest, lightest, 3)])
        colour = (level * np.exp(rng.normal(0, 0.18, channels) * (channels > 1))).astype(np.float32)
        if rng.random() < 0.3:
            return colour
        faces_across = max(width, height) / (2.5 * abs(self._unit))
        shade = self._noise(3 * faces_across) * rng.uniform(0.03, 0.25)
        if rng.random() < 0.35:
            shade += self._noise(rng.uniform(7, 24) * faces_across) * rng.uniform(0.05, 0.4)
        return colour * (1 + shade[..., None]) + 25 * shade[..., None]

    def skin(self) -> FloatArray:
        at = self._origin + self._unit * self.nose
        patch = cv2.getRectSubPix(self.picture.astype(np.uint8), (5, 5), (at.real, at.imag))
        return np.atleast_3d(patch).mean(axis=(0, 1)) * self._rng.uniform(0.7, 1.25)

    def fill(self, outlines: Sequence[Any], paint: Any, opacity: float = 1, blur: float = 0) -> None:
        layer = np.zeros(self.picture.shape[:2], np.uint8)
        for outline in outlines:
            cv2.fillPoly(layer, [self._pixels(outline)], [255], cv2.LINE_AA, _SUBPIXEL_BITS)
        self._blend(layer, paint, opacity, blur)

    def stroke(self, lines: Sequence[Any], width: float, paint: Any, opacity: float = 1) -> None:
        layer, px = np.zeros(self.picture.shape[:2], np.uint8), width * abs(self._unit)
        drawn = list(map(self._pixels, lines))
        cv2.polylines(layer, drawn, False, [255], max(1, int(px)), cv2.LINE_AA, _SUBPIXEL_BITS)
        self._blend(layer, paint, opacity * min(px, 1), 0)

    def _blend(self, layer: ImageArray, paint: Any, opacity: float, blur: float) -> None:
        if blur:
            layer = cv2.blur(layer, (1 + 2 * round(blur * abs(self._unit)),) * 2)
        self.picture += layer[..., None] * np.float32(opacity / 255) * (paint - self.picture)

    def _pixels(self, outline: Any) -> IndexArray:
        at = (self._origin + self._unit * np.asarray(outline, complex)) * 2**_SUBPIXEL_BITS
        return at.view(float).reshape(-1, 2).round().astype(np.int32)

    def _noise(self, cells: float) -> FloatArray:
        values = self._rng.standard_normal((int(cells) + 2,) * 2, np.float32)
        return cv2.resize(values, self.picture.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _mask(face: _Canvas, rng: np.random.Generator) -> None:
    bridge = complex(0.7 * face.nose.real, rng.uniform(0.12, 0.5))
    edge, chin = bridge.imag + rng.uniform(0, 0.3), face.chin + rng.uniform(-0.15, 0.2)
    reach, squareness = rng.uniform(0.72, 1.08), rng.uniform(0.45, 1)
    arc = np.linspace(0, np.pi, 11)
    jaw = face.across(reach * np.sign(np.cos(arc)) * np.abs(np.cos(arc)) ** squareness)
    jaw = jaw + 0.25 * face.nose.real * np.sin(arc) + 1j * (edge + (chin - edge) * np.sin(arc) ** squareness)
    outline = np.array([bridge - 0.15, bridge + 0.15, *jaw])
    beak = face.nose + (0.3 * _CIRCLE.real + 0.2j * _CIRCLE.imag) + 0.1j  # covers the nose of a profile
    cloth = face.cloth()
    if rng.random() < 0.6:
        straps = [[at, face.across(1.15 * side) + 0.1j] for side, at in ((1, jaw[0]), (-1, jaw[-1]))]
        face.stroke(straps, 0.04, cloth)
    face.fill([outline, beak], cloth)
    if rng.random() < 0.5:
        folds = [
            [jaw[-2].real + 1j * y, face.nose.real + 1j * (y + rng.normal(0, 0.1)), jaw[1].real + 1j * y]
            for y in edge + rng.uniform(0.15, 0.7, 3)
        ]
        face.stroke(
            folds if rng.random() < 0.7 else [[bridge, face.nose + 0.2j, jaw[5]]],
            0.05,
            cloth * 0.6,
            rng.uniform(0.2, 0.7),
        )
    if rng.random() < 0.12:  # a valve or a logo
        face.fill([face.across(rng.uniform(-0.5, 0.5)) + 1j + 0.17 * _CIRCLE], face.cloth())


def _scarf(face: _Canvas, rng: np.random.Generator) -> None:
    top = face.across(np.linspace(-1, 1, 5) * rng.uniform(0.95, 1.35)) + 1j * (
        rng.uniform(0.3, 0.7) + rng.normal(0, 0.05, 5)
    )
    bottom, cloth = face.chin + rng.uniform(0, 1.2), face.cloth()
    face.fill([[*top, top[-1].real + 1j * bottom, top[0].real + 1j * bottom]], cloth)
    face.stroke([top + 1j * rng.uniform(0.2, 1, 5) for _ in range(2)], 0.07, cloth * 0.5, rng.uniform(0, 0.6))


def _lenses(face: _Canvas, rng: np.random.Generator, paint: FloatArray, rim: float) -> list[Any]:
    """Draws the frame's bridge and arms, and returns each lens's outline."""
    apart, squareness = abs(face.eyes[1] - face.eyes[0]), rng.uniform(0.3, 1)
    width, height = max(apart * rng.uniform(0.34, 0.52), 0.2), rng.uniform(0.19, 0.44)
    x, y = (np.sign(part) * np.abs(part) ** squareness for part in (_CIRCLE.real, _CIRCLE.imag))
    shift = complex(0.2 * face.nose.real, rng.uniform(-0.03, 0.1))
    centres = [eye * rng.uniform(1, 1.08) + shift for eye in face.eyes]
    bars = [[centres[0] + 0.9 * width - 0.08j, centres[1] - 0.9 * width - 0.08j]]
    bars += [
        [centre + side * width - 0.08j, face.across(side) - 0.1j] for centre, side in zip(centres, (-1, 1), strict=True)
    ]
    face.stroke(bars, rim, paint)
    return [centre + width * x + 1j * height * y for centre in centres]


def _sunglasses(face: _Canvas, rng: np.random.Generator) -> None:
    frame, rim = face.cloth(5, 60 if rng.random() < 0.75 else 240), rng.uniform(0.03, 0.12)
    lenses = _lenses(face, rng, frame, rim)
    if rng.random() < 0.08:  # one visor
        lenses = [[lenses[0][13], lenses[1][17], lenses[1][3], lenses[0][7]], *lenses]
    face.fill(lenses, face.cloth(5, 45 if rng.random() < 0.8 else 150), min(1, rng.uniform(0.8, 1.3)))
    if rng.random() < 0.5:
        face.stroke([[*lens, lens[0]] for lens in lenses], rim, frame)
    if rng.random() < 0.35:
        glint = complex(*rng.normal(0, 0.08, 2)) + rng.uniform(0.03, 0.12) * _CIRCLE
        face.fill([np.mean(lens) + glint for lens in lenses], 230, rng.uniform(0.15, 0.8))


def _frames(face: _Canvas, rng: np.random.Generator) -> None:
    frame, rim = face.cloth(5, 60 if rng.random() < 0.85 else 200), rng.uniform(0.05, 0.14)
    face.stroke([[*lens, lens[0]] for lens in _lenses(face, rng, frame, rim)], rim, frame)


def _cap(face: _Canvas, rng: np.random.Generator, low: bool) -> None:
    brim, reach = rng.uniform(-0.25, 0.05) if low else rng.uniform(-0.75, -0.42), rng.uniform(0.95, 1.35)
    x, cloth = np.linspace(-1, 1, 7), face.cloth(10, 200)
    edge = face.across(x * reach) + 1j * (brim + rng.uniform(-0.2, 0.2) * (rng.random() < 0.7) * x * x)
    crown = face.across(-x * min(reach, 1.1)) + 1j * (brim - 0.2 - rng.uniform(0.8, 1.3) * np.sqrt(1 - x * x))
    if rng.random() < 0.6:
        shadow = [*edge, *(edge[::-1] + 1j * rng.uniform(0.15, 0.6))]
        face.fill([shadow], 0, rng.uniform(0.1, 0.65 if low else 0.4), blur=0.08)
    face.fill([[*edge, *crown]], cloth)
    face.stroke([edge - 1j * rng.uniform(0.1, 0.4)], 0.06, cloth * 0.5, rng.uniform(0, 0.7))


def _hood(face: _Canvas, rng: np.random.Generator) -> None:
    top, bottom, ring = rng.uniform(-0.95, -0.45), face.chin + rng.uniform(-0.1, 0.3), np.append(_CIRCLE, 1)
    inner = face.across(ring.real * rng.uniform(0.85, 1.1)) + 1j * (top + bottom + ring.imag * (bottom - top)) / 2
    outer = inner + ring * rng.uniform(0.35, 0.9) + 0.8j * ring.imag.clip(0)
    face.fill([[*inner, *outer[::-1]]], face.cloth(10, 200))


def _hand(face: _Canvas, rng: np.random.Generator) -> None:
    palm, skin = face.across(rng.uniform(-1.1, 1.1)) + 1j * rng.uniform(1.1, 1.9), face.skin()
    pointing = cmath.rect(1, cmath.phase(0.6j - palm) + rng.normal(0, 0.4))
    roots = palm + pointing * (0.3 + 0.22j * np.linspace(-1.5, 1.5, 4))
    fingers = [[root, root + pointing * rng.uniform(0.3, 0.8) * cmath.rect(1, rng.normal(0, 0.1))] for root in roots]
    face.stroke(fingers, 0.25, skin * 0.6)
    face.fill([palm + 0.48 * _CIRCLE, palm + pointing * np.array([0.35j, -0.35j, -1.5 - 0.3j, -1.5 + 0.3j])], skin)
    face.stroke(fingers, 0.17, skin)


_DRAWINGS: dict[str, Callable[[_Canvas, np.random.Generator], None]] = {
    "sunglasses": _sunglasses,
    "low cap": partial(_cap, low=True),
    "mask": _mask,
    "scarf": _scarf,
    "cap": partial(_cap, low=False),
    "hood": _hood,
    "frames": _frames,
    "hand": _hand,
}
