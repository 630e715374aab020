"""Drives the visits with looks made of plain vectors, at ten steps a second."""

import math
from dataclasses import dataclass, field

import numpy as np

from edge_app.core.tracking.best_crops import Crop
from edge_app.core.tracking.evidence import Judges, run_now
from edge_app.core.tracking.visits import Sighting, Visits
from support.embeddings import ANNA, BEN, CALIBRATION, matcher

REAL, PRINT = 5.0, -8.0  # log odds


@dataclass
class Networks:
    """A verifier that agrees with the first stage, and a liveness network that reads the truth from its input."""

    verified: list = field(default_factory=list)
    checked: list = field(default_factory=list)

    def verify(self, look, picture, face):
        self.verified.append(look)
        return look

    def log_odds(self, surroundings):
        self.checked.append(surroundings)
        return float(surroundings)


@dataclass
class Flat:
    look: object


class Timeline:
    """A scene is (seconds, looks in view). A track is a place, and breaks when a scene has no look there."""

    def __init__(self, networks=None, run=run_now, in_colour=True, sees_jumps=False):
        self.visits = Visits(Judges(matcher(Anna=ANNA, Ben=BEN), networks, networks, run), CALIBRATION.pairs)
        self.events, self.handed_over, self.presence = [], [], []
        self._in_colour, self._sees_jumps, self._tracks, self._step = in_colour, sees_jumps, {}, 0

    def play(self, *scenes):
        for seconds, *looks in scenes:
            for _ in range(round(seconds * 10)):
                self._advance([each() if callable(each) else each for each in looks])
        return self

    def finish(self):
        self.events += self.visits.events(self._step / 10, ending=True)
        self.handed_over += self.visits.finished(math.inf)
        return self.events

    @property
    def told(self):
        return [event.result.name or event.result.reason or event.result.verdict for event in self.events]

    def _advance(self, in_view):
        time, self._step, before, self._tracks, looks = self._step / 10, self._step + 1, self._tracks, {}, {}
        for seen in in_view:
            look, odds = (seen.look, PRINT) if isinstance(seen, Flat) else (seen, REAL)
            crop = Crop(look, look.crop, look.face, np.array(odds) if self._in_colour else None, time)
            sighting, place = Sighting(time, look.face), look.face.centre
            visit = before.get(place)
            jumped = self._sees_jumps and visit and visit.latest[-1].embedding @ look.embedding < 0.5
            if not (visit and self.visits.add(visit, look, lambda crop=crop: crop, time, jumped)):
                visit = self.visits.begin(sighting)
                self.visits.add(visit, look, lambda crop=crop: crop, time, False)
            visit.last, self._tracks[place], looks[place] = sighting, visit, look
        self.events += self.visits.events(time)
        self._tracks = {place: self.visits.joined.get(visit, visit) for place, visit in self._tracks.items()}
        self.handed_over += self.visits.finished(time)
        self.presence += [(looks[place], v.present.name) for place, v in self._tracks.items() if v.present]
