"""How high impostors score, which is what turns a similarity into an error rate."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from edge_app.core.arrays import FloatArray


@dataclass(frozen=True)
class ImpostorDistribution:
    """Similarities between different people, as a normal curve that is fitted to their upper tail alone."""

    mean: float
    std: float

    def false_match_rate(self, similarity: float) -> float:
        """The share of impostors who reach this similarity."""
        return math.erfc((similarity - self.mean) / (self.std * math.sqrt(2))) / 2

    def threshold_at(self, false_match_rate: float) -> float:
        """The similarity that this share of impostors reach."""
        return self.mean - self.std * NormalDist().inv_cdf(false_match_rate)


@dataclass(frozen=True)
class Calibration:
    pairs: ImpostorDistribution  # one look against one look, over all kinds of photo
    classes: ImpostorDistribution  # normalised scores of one look against a class vector, in the hardest set
    offset_slope: float  # a class vector's score offset, for each unit of texture similarity among its own photos
    single_photo_similarity: float  # stands in for that similarity when there is one photo
    near_miss: float | None = None  # from this normalised score on, a member cannot be ruled out; format 1 has none
    kin_similarity: float = 0.0  # the similarity to one photo of a person that few of their relatives reach
    kin_mean_similarity: float = 0.0  # the same, for the mean of the similarities to several photos
    shared_allowance_penalty: float = 0.0  # two poor looks are alike in being poor; times the smaller allowance

    def kin_thresholds(self, lengths: FloatArray) -> FloatArray:
        """For class vectors whose means had these lengths. A short one, at unit length, is nearer to relatives too."""
        return np.maximum(self.kin_similarity, self.kin_mean_similarity / lengths)
