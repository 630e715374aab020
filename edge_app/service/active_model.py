"""The model, strictness, and taught and auto-enrolled people that the cameras match faces against."""

from dataclasses import dataclass

from edge_app.adapters.model_loader import make_matcher, shared_analyser
from edge_app.core.analyser import FaceAnalyser
from edge_app.core.matching.matcher import Matcher, Person
from edge_app.enrolment.lessons import Taught
from edge_app.formats.model import Model


@dataclass(frozen=True, eq=False)
class ActiveModel:
    """It never changes, so threads can share it."""

    model: Model  # as it was deployed
    strictness: str
    auto_enrolled: Matcher | None = None
    liveness: bytes | None = None  # the model's own or the device's, unless it is turned off
    lessons: Taught | None = None

    @property
    def taught(self) -> Taught:
        return self.lessons or Taught(self.model)

    @property
    def people(self) -> tuple[Person, ...]:
        return (*self.taught.model.people, *(self.auto_enrolled.people if self.auto_enrolled else ()))

    def analyser(self) -> FaceAnalyser:
        return shared_analyser(self.model)

    def matcher(self) -> Matcher:
        """A new one for each thread that matches."""
        matcher = make_matcher(self.taught.model, self.strictness)
        matcher.auto_enrolled = self.auto_enrolled
        return matcher
