"""The 1991 recipe: the face map finds faces, and one graph holds the eigenfaces and the class vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

from edge_app.core.analyser import FaceAnalyser
from edge_app.core.eigenfaces_1991.face_map import FaceMap
from edge_app.core.eigenfaces_1991.pixel_space import WINDOW_LENGTH, PixelDescriptor, PixelSpace
from edge_app.core.matching.calibration import Calibration
from edge_app.core.matching.matcher import ClassVectors, Matcher, Person
from edge_app.core.recipe import GraphLoader, require_fit

MAX_EIGENFACES = 200


@dataclass(frozen=True, eq=False)
class Recipe1991:
    graph: bytes
    space: PixelSpace
    calibration: Calibration

    has_verifier = False
    independent_of_people = False  # the eigenfaces are made from the household's own photos

    @property
    def first_stage_calibration(self) -> Calibration:
        return self.calibration

    def analyser(
        self, load: GraphLoader, load_large: GraphLoader, classes: ClassVectors, proposer: bytes
    ) -> FaceAnalyser:
        return FaceAnalyser(FaceMap(self.space), self.descriptor(load, classes))

    def matcher(self, load: GraphLoader, people: Sequence[Person], classes: ClassVectors, strictness: str) -> Matcher:
        return Matcher(people, classes, self.calibration, strictness, self.descriptor(load, classes).similarities)

    def descriptor(self, load: GraphLoader, classes: ClassVectors) -> PixelDescriptor:
        graph, outputs = load(self.graph), len(self.space.eigenfaces) + WINDOW_LENGTH + 1 + len(classes.owners)
        require_fit((graph.input_shape, graph.output_shape) == ((WINDOW_LENGTH,), (outputs,)))
        return PixelDescriptor(graph, self.space)
