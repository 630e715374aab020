"""Turns finished visits into spool entries."""

import os
import re
import time
from dataclasses import dataclass, replace

from edge_app.adapters.jpeg import jpeg, single_centred_look
from edge_app.core.analyser import FaceAnalyser
from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.matching.matcher import MatchResult
from edge_app.formats.event import EARLIEST_TIME
from edge_app.formats.spool_entry import AUTO_ENROLLED_ID, Entry

NAMED_CROPS = 3  # of a visit by an enrolled person


@dataclass(frozen=True, eq=False)
class FinishedVisit:
    visit_id: str
    camera_id: str
    space_id: str
    result: MatchResult
    embedding: FloatArray  # the one that the result rests on
    crops: list[ImageArray]  # the best first


def make_entry(visit: FinishedVisit, analyser: FaceAnalyser, whole: bool = False) -> Entry | None:
    """Keeps only the crops in which training will find the face again, so that each can be enrolled.

    With `whole`, all of those are kept of a named visit too.
    """
    result, crops = visit.result, visit.crops
    person_id = result.person.id if result.person else ""
    if person_id and not (whole or re.fullmatch(AUTO_ENROLLED_ID, person_id)):
        crops = crops[:NAMED_CROPS]
    first_stage = replace(analyser, verifier=None)  # it alone decides which looks are clear
    good = [content for content in map(jpeg, crops) if single_centred_look(first_stage, content)]
    if not good:
        return None
    date = int(time.time())
    return Entry(
        visit.visit_id + os.urandom(4).hex(),
        visit.camera_id,
        date if date >= EARLIEST_TIME else 0,
        person_id,
        round(float(result.score), 3),
        visit.space_id,
        visit.embedding,
        good,
    )
