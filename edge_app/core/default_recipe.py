"""The default recipe: a neural finder, eigenfaces of gradients beside a small network, and optionally a verifier."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from edge_app.core.analyser import FaceAnalyser
from edge_app.core.detection import finder_io
from edge_app.core.detection.finder import Finder, FinderThresholds
from edge_app.core.embedding import gradients
from edge_app.core.embedding.descriptor import Fusion, GradientDescriptor
from edge_app.core.embedding.face_space import FaceSpace
from edge_app.core.embedding.quality import QualityLimits
from edge_app.core.embedding.verifier import Allowances, Verifier
from edge_app.core.imaging.crops import ARCFACE_PX
from edge_app.core.imaging.geometry import LOOK_PX
from edge_app.core.matching.calibration import Calibration
from edge_app.core.matching.matcher import ClassVectors, Matcher, Person
from edge_app.core.recipe import GraphLoader, require_fit


@dataclass(frozen=True, eq=False)
class VerifierStage:
    graph: bytes
    calibration: Calibration
    allowances: Allowances
    limits: QualityLimits


@dataclass(frozen=True, eq=False)
class DefaultRecipe:
    """Each `bytes` is a TFLite graph."""

    finder: bytes
    finder_thresholds: FinderThresholds
    projection: bytes
    space: FaceSpace
    network: bytes | None
    custom_network: bool
    fusion: Fusion
    limits: QualityLimits
    first_stage_calibration: Calibration
    verifier: VerifierStage | None = None

    independent_of_people = True

    @property
    def calibration(self) -> Calibration:
        return self.verifier.calibration if self.verifier else self.first_stage_calibration

    @property
    def has_verifier(self) -> bool:
        return self.verifier is not None

    def analyser(
        self, load: GraphLoader, load_large: GraphLoader, classes: ClassVectors, proposer: bytes
    ) -> FaceAnalyser:
        finder, descriptor = load(self.finder), self.descriptor(load)
        require_fit(finder.output_shape[-1] == 1 + 2 * finder_io.POINTS)
        verifier, length = None, descriptor.length
        if self.verifier:
            graph = load_large(self.verifier.graph)
            require_fit(graph.input_shape == (ARCFACE_PX, ARCFACE_PX, 3) and len(graph.output_shape) == 1)
            verifier, length = Verifier(graph, self.verifier.allowances), graph.output_shape[0]
        require_fit(not len(classes.vectors) or classes.vectors.shape[1] == length)
        return FaceAnalyser(Finder(finder, self.finder_thresholds, load(proposer)), descriptor, verifier)

    def matcher(self, load: GraphLoader, people: Sequence[Person], classes: ClassVectors, strictness: str) -> Matcher:
        return Matcher(people, classes, self.calibration, strictness)

    def descriptor(self, load: GraphLoader) -> GradientDescriptor:
        projection, network = load(self.projection), None if self.network is None else load(self.network)
        # A large network of the user's can tell profiles apart.
        limits = replace(self.limits, min_eye_mouth_ratio=0) if self.custom_network else self.limits
        verifier_limits = self.verifier.limits if self.verifier else None
        descriptor = GradientDescriptor(
            projection, self.space, network, self.custom_network, self.fusion, limits, verifier_limits
        )
        require_fit(
            projection.input_shape == (gradients.LENGTH,) and projection.output_shape[-1] > self.space.stds.size
        )
        require_fit(not network or self.custom_network or network.input_shape == (LOOK_PX, LOOK_PX, 1))
        require_fit(not len(self.fusion.cohorts) or self.fusion.cohorts.shape[1] == descriptor.length)
        return descriptor
