"""What the camera sees just now, for someone who is aiming it."""

from collections.abc import Sequence

from edge_app.adapters.jpeg import jpeg
from edge_app.core.analyser import FaceAnalyser
from edge_app.core.detection.motion import Zone
from edge_app.core.frame import Frame
from edge_app.core.look import REASONS
from edge_app.formats.envelope import Envelope


def preview(frame: Frame, analyser: FaceAnalyser, zones: Sequence[Zone]) -> Envelope:
    faces = [
        {
            "box": look.face.box_within(*frame.size),
            "size": round(look.face.size),
            "flaw": REASONS.get(look.quality.reject_reason, ""),
        }
        for look in analyser.first_stage_looks(frame.grey)
    ]
    return Envelope({"size": frame.size, "faces": faces, "zones": zones}, [jpeg(frame.colour)])
