"""From a picture to looks: locate, align and describe. Each recipe has its own locator and descriptor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from edge_app.core.arrays import ImageArray
from edge_app.core.detection.motion import Motion
from edge_app.core.embedding.verifier import Verifier
from edge_app.core.face import Face
from edge_app.core.imaging.geometry import LOOK_PX, TEMPLATE, estimate_transform
from edge_app.core.imaging.pyramid import Pyramid, as_grey
from edge_app.core.look import Look


class Locator(Protocol):
    def find(self, pyramid: Pyramid, motion: Motion | None = None, besides: Sequence[Face] = ()) -> list[Face]:
        """The faces in a photo, or with `motion` those where a frame moves, that do not overlap `besides`."""

    def refine(self, pyramid: Pyramid, face: Face, shift: complex = 0) -> Face | None:
        """The face again, looked for at its old place plus `shift`. None if it is not there."""

    def refine_landmarks(self, pyramid: Pyramid, face: Face) -> Face | None:
        """The face with its landmarks as exact as they can be."""


class Descriptor(Protocol):
    def describe(self, face: Face, crop: ImageArray, pyramid: Pyramid, quick: bool = False) -> Look | None:
        """None if this is not a face after all. With `quick`, the embedding may be a little less exact."""


@dataclass(frozen=True)
class FaceAnalyser:
    """Not to be shared between threads."""

    locator: Locator
    descriptor: Descriptor
    verifier: Verifier | None = None

    def looks(self, photo: ImageArray) -> list[Look]:
        """Every face in a photo, the largest first, through every stage. A verifier does best on a colour photo."""
        looks = self.first_stage_looks(photo)
        return [self.verifier.verify(look, photo, look.face) for look in looks] if self.verifier else looks

    def first_stage_looks(self, photo: ImageArray) -> list[Look]:
        pyramid = Pyramid(as_grey(photo))
        faces = self.locator.find(pyramid)
        looks = (self.look(pyramid, face) for face in faces if not any(map(face.is_worn_by, faces)))
        return sorted(filter(None, looks), key=lambda look: -look.face.size)

    def look(self, pyramid: Pyramid, face: Face) -> Look | None:
        """Through the first stage. None if this turns out not to be a face."""
        aligned = align(self.locator, pyramid, face)
        return aligned and self.descriptor.describe(*aligned, pyramid)

    def quick_look(self, pyramid: Pyramid, face: Face) -> Look | None:
        """At a third of the cost, with the landmarks that following the face has given."""
        return self.descriptor.describe(face, look_crop(pyramid, face), pyramid, quick=True)


def align(locator: Locator, pyramid: Pyramid, face: Face) -> tuple[Face, ImageArray] | None:
    """The face with its landmarks settled, and its (64, 64) crop."""
    refined = locator.refine_landmarks(pyramid, face)
    return (refined, look_crop(pyramid, refined)) if refined else None


def look_crop(pyramid: Pyramid, face: Face) -> ImageArray:
    return pyramid.crop(estimate_transform(face.landmarks, TEMPLATE), LOOK_PX, LOOK_PX)
