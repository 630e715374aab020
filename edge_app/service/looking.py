"""Who is in view just now, moving or not: the answer to a doorbell."""

from collections.abc import Sequence
from dataclasses import dataclass

from edge_app.adapters.model_loader import make_liveness
from edge_app.core.analyser import FaceAnalyser
from edge_app.core.detection.motion import Motion
from edge_app.core.embedding.liveness import is_live, is_monochrome
from edge_app.core.face import Face
from edge_app.core.frame import Frame
from edge_app.core.imaging.crops import surroundings_crop
from edge_app.core.matching.matcher import MatchResult
from edge_app.core.pipeline import FaceInView
from edge_app.core.tracking.evidence import ATTEMPTS
from edge_app.service.active_model import ActiveModel

MAX_FACES = 8  # the largest, since each takes a look of the verifier


@dataclass(frozen=True, eq=False)
class View:
    frame: Frame  # a copy, which outlasts the step
    followed: Sequence[FaceInView]
    motion: Motion


def who_is_there(view: View, analyser: FaceAnalyser, active: ActiveModel) -> list[MatchResult]:
    """From left to right. A visit's verdict stands, so that ringing again buys nobody another try at a name."""
    found = [(each.face, each.result) for each in view.followed if each.result]
    looks = (
        look
        for look in analyser.first_stage_looks(view.frame.grey)[:MAX_FACES]
        if not (view.motion.ignores(look.face.centre) or any(look.face.overlaps(face) for face, _ in found))
    )
    for look in looks:
        verified = analyser.verifier.verify(look, view.frame.colour, look.face) if analyser.verifier else look
        result = active.matcher().match_looks([verified], ATTEMPTS)
        if result.person and not _is_live(view.frame, look.face, active):
            result = MatchResult("unclear", reason="flat")
        if look.face.confident:
            found.append((look.face, result))
    return [result for _, result in sorted(found, key=lambda each: each[0].centre.real)]


def _is_live(frame: Frame, face: Face, active: ActiveModel) -> bool:
    if not active.liveness or is_monochrome(frame):
        return True
    log_odds = make_liveness(active.liveness).log_odds(surroundings_crop(frame, face))
    return bool(is_live([log_odds] * 2))  # there is no second look
