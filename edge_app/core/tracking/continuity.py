"""Whether two runs of looks, seconds apart at one camera, show one person.

How alike one person's looks are depends on the scene: 0.95 for someone who stands still, 0.6 in a moving crowd. So the
similarity between two runs is divided by that within each, as in the correction for attenuation. The result, their
agreement, is about 1 for one person and about 0 for two, in any scene.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from edge_app.core.arrays import FloatArray
from edge_app.core.look import Look

# The agreement that is needed. Chosen on the benchmark of visits, with faces from the training sets; those for
# walkers also on the doorway clip.
SAME_TRACK = 0.5  # for a clear look to stay in its visit
AFTER_JUMP = 0.78  # for any look, after a sudden change of appearance
WALKING_SAME_TRACK, WALKING_AFTER_JUMP = 0.15, 0.4  # the same two in mid-stride, where light and pose change fast
CONFIRMS = 0.55  # for a look to confirm a name, with the looks that earned it
RESUMED = 0.55  # to join two visits if the second begins where and when the first ended
WALKING_RESUMED = WALKING_AFTER_JUMP  # the same for a walker with no name
RETURNED = 0.72  # to join any two
OBSCURED = 0.88  # to join two of which one is covered, dark or blurred: such faces are more alike
BEYOND_DOUBT = 0.85  # to join two without asking the verifier

LONE_COHERENCE = 0.85  # stands in for the similarity within a run of one look
MIN_COHERENCE = 0.6  # so that noise does not pass for agreement


def needed_to_stay(jumped: bool, walking: bool) -> float:
    if walking:
        return WALKING_AFTER_JUMP if jumped else WALKING_SAME_TRACK
    return AFTER_JUMP if jumped else SAME_TRACK


def agreement(some: Sequence[Look], others: Sequence[Look], impostor_mean: float) -> float:
    """`impostor_mean` is the similarity of two unrelated looks. An empty run agrees with nothing."""
    if not (some and others):
        return -1.0
    (a, within_a), (b, within_b) = _summary(tuple(some), impostor_mean), _summary(tuple(others), impostor_mean)
    if len(some) == 1:
        within_a = within_b
    return (float(a @ b) - impostor_mean) / (1 - impostor_mean) / math.sqrt(within_a * within_b)


@functools.lru_cache(64)  # each new look is compared with the same runs of every recent visit
def _summary(looks: tuple[Look, ...], impostor_mean: float) -> tuple[FloatArray, float]:
    """The mean embedding, and the mean similarity between two of the looks, from 0 for impostors to 1."""
    count = len(looks)
    if count == 1:
        return looks[0].embedding, LONE_COHERENCE
    mean: FloatArray = np.add.reduce([look.embedding for look in looks]) / count
    within = (count * float(mean @ mean) - 1) / (count - 1)
    return mean, max((within - impostor_mean) / (1 - impostor_mean), MIN_COHERENCE)
