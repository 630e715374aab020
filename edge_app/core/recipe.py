"""A recipe: a way to find, embed and match faces. A model is a recipe and the people enrolled with it."""

from collections.abc import Callable, Sequence
from typing import Protocol

from edge_app.core.analyser import FaceAnalyser
from edge_app.core.graph import Graph
from edge_app.core.matching.calibration import Calibration
from edge_app.core.matching.matcher import ClassVectors, Matcher, Person

GraphLoader = Callable[[bytes], Graph]


class Recipe(Protocol):
    @property
    def calibration(self) -> Calibration:
        """Of the embedding that gives names."""

    @property
    def first_stage_calibration(self) -> Calibration:
        """Of the embedding that holds tracks together. Without a verifier the two are the same."""

    @property
    def has_verifier(self) -> bool: ...

    @property
    def independent_of_people(self) -> bool:
        """Whether people can be added and removed with no refitting, and leave no trace in the face space."""

    def analyser(
        self, load: GraphLoader, load_large: GraphLoader, classes: ClassVectors, proposer: bytes
    ) -> FaceAnalyser:
        """Raises ValueError or RuntimeError if the graphs do not run, or do not fit each other and the classes.

        `load_large` is for a graph that may be shared between analysers, to save memory.
        `proposer` searches frames for a neural finder. It has no part in an embedding, so no model holds it.
        """

    def matcher(
        self, load: GraphLoader, people: Sequence[Person], classes: ClassVectors, strictness: str
    ) -> Matcher: ...


def require_fit(parts_fit: bool) -> None:
    if not parts_fit:
        raise ValueError("its parts do not fit one another")
