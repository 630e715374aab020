"""A look: one aligned view of a face, with its embedding and its quality."""

from dataclasses import dataclass

from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.face import Face

# The kinds of view, each with a face space of its own.
FACE_ON, TURNED, LOOKING_DOWN, COVERED_ABOVE, COVERED_BELOW = VIEWS = (
    "face on",
    "turned",
    "looking down",
    "covered above",
    "covered below",
)

# Why a face is unclear: the word that events carry, and how "the face is ..." goes on.
REASONS = {
    "small": "too small",
    "dark": "too dark or washed out",
    "blurred": "too blurred",
    "covered": "partly covered",
    "turned": "turned too far",
    "indistinct": "hard to make out",
    "near_miss": "like a member's, but not enough for a name",
    "ambiguous": "about equally like two members'",
    "flat": "a print or on a screen",
}


@dataclass(frozen=True)
class Quality:
    value: float  # above 0 and at most 1; ranks and weighs looks
    reject_reason: str  # a key of REASONS if the look is too poor to match, or else empty
    yaw: float  # how far the nose is to one side: 0 face on, about 1 from 45 degrees on
    defect: str = ""  # a key of REASONS if it is too poor for the first stage; a verifier may still match it
    allowance: float = 0.0  # how much lower a member or a relative scores in such a look than in a good one


@dataclass(frozen=True, eq=False)
class Look:
    face: Face
    crop: ImageArray  # (64, 64)
    embedding: FloatArray  # unit length; the paper's pattern vector Omega, or once verified the verifier's embedding
    gradient_embedding: FloatArray  # the gradients' part alone, at unit length; it follows camera and light the most
    quality: Quality
    view: str = FACE_ON
