"""Keeps the few best, most different pictures of each visit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge_app.core.arrays import ImageArray
from edge_app.core.face import Face
from edge_app.core.frame import Frame
from edge_app.core.imaging.crops import surroundings_crop
from edge_app.core.look import Look

KEPT_CROPS = 6
CROP_SIZES = 2.0  # a crop's side in face sizes: the whole head, so that any later finder can align it again
MAX_CROP_PX = 224
POOR_SHARE = 0.6  # of the best look's quality: a look below this differs from the rest by being poor
BETTER = 1.1  # a kept look gives way only to one of this many times its quality


@dataclass(frozen=True, eq=False)
class Crop:
    look: Look
    picture: ImageArray  # colour, with the face in the middle
    face: Face  # in that picture
    surroundings: ImageArray | None  # for liveness; None where that cannot be checked
    time: float


def cut_crop(look: Look, frame: Frame, for_liveness: bool) -> Crop:
    """A square around a face, never enlarged. Beyond the picture's edge, the edge is repeated."""
    side, (width, height) = max(2, round(CROP_SIZES * look.face.size)), frame.size
    left = min(max(round(look.face.centre.real - side / 2), 1 - side), width - 1)
    top = min(max(round(look.face.centre.imag - side / 2), 1 - side), height - 1)
    inside = frame.colour_region(max(left, 0), max(top, 0), min(left + side, width), min(top + side, height))
    above, below, before, after = (max(px, 0) for px in (-top, top + side - height, -left, left + side - width))
    head = cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_REPLICATE)
    scale = min(1.0, MAX_CROP_PX / side)
    if scale < 1:  # INTER_AREA is slow, and is only needed below half size
        head = cv2.resize(head, (MAX_CROP_PX,) * 2, interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR)
    face = replace(look.face, points=(look.face.points - (left - 0.5, top - 0.5)) * scale - 0.5)
    return Crop(look, head, face, surroundings_crop(frame, look.face) if for_liveness else None, frame.time)


class BestCrops:
    """Of one visit. While it has no clear look, its best poor one is kept, so that there is always a picture."""

    def __init__(self) -> None:
        self.crops: list[Crop] = []  # the best first

    def offer(self, look: Look, cut: Callable[[], Crop]) -> None:
        """`cut` is called only if the look is kept."""
        clear = [crop for crop in self.crops if not crop.look.quality.reject_reason]
        if look.quality.reject_reason:
            if not clear and all(look.quality.value > BETTER * crop.look.quality.value for crop in self.crops):
                self.crops = [cut()]
            return
        if len(clear) == KEPT_CROPS:
            spare = least_useful([*(crop.look for crop in clear), look])
            if spare == KEPT_CROPS:
                return
            del clear[spare]
        self.crops = sorted([*clear, cut()], key=lambda crop: -crop.look.quality.value)


def least_useful(looks: Sequence[Look]) -> int:
    """The index of a poor look, or else of the worse of the two most alike. The last must earn its place."""
    values = np.array([look.quality.value for look in looks])
    values[-1] /= BETTER
    if values.min() < POOR_SHARE * values.max():
        return int(values.argmin())
    vectors = np.array([look.embedding for look in looks])
    pair = divmod(int((vectors @ vectors.T - 3 * np.eye(len(looks))).argmax()), len(looks))
    return min(pair, key=lambda index: values[index])
