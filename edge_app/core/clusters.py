"""Groups visits by the same unknown person: the paper's "Learning to Recognize New Faces"."""

from collections.abc import Sequence

import numpy as np

from edge_app.core.arrays import Floats, unit
from edge_app.core.calibration import Tail

# Shares of strangers who pass each test, chosen on held-out people so that 99 in 100 pairs in a group are one person.
LINK_RATE = 1e-5  # the average likeness between two groups' visits
MEMBER_RATE = 1e-5  # each visit against the mean of the rest
NEIGHBOURS = 12  # of each visit, the nearest that are tried as a way into a group
BLOCK_ROWS = 512  # bounds the memory for a large inbox


def cluster(vectors: Floats, settled: Sequence[Sequence[int]], pairs: Tail) -> list[list[int]]:
    """Group (visits, n) embeddings. The settled groups come first in the result; they may grow, but never merge."""
    groups = [list(group) for group in settled]
    taken = {row for group in groups for row in group}
    new = [row for row in range(len(vectors)) if row not in taken]
    groups += [[row] for row in new]
    group_of = {row: index for index, group in enumerate(groups) for row in group}
    refused = set()
    for one, other in _links(vectors, new, pairs.similarity(LINK_RATE)):
        first, second = sorted((group_of[one], group_of[other]))
        attempt = (first, second, len(groups[first]), len(groups[second]))
        if first == second or second < len(settled) or attempt in refused:
            continue
        if _belong(vectors[groups[first]], vectors[groups[second]], first < len(settled), pairs):
            group_of |= dict.fromkeys(groups[second], first)
            groups[first], groups[second] = groups[first] + groups[second], []
        else:
            refused.add(attempt)
    return groups[: len(settled)] + [group for group in groups[len(settled) :] if group]


def _links(vectors: Floats, rows: Sequence[int], least: float) -> list[tuple[int, int]]:
    """Pairs of one of the rows and a near neighbour, the most alike first."""
    links = []
    for start in range(0, len(rows), BLOCK_ROWS):
        block = rows[start : start + BLOCK_ROWS]
        for row, similarities in zip(block, vectors[block] @ vectors.T, strict=True):
            near = np.flatnonzero(similarities >= least)
            near = near[np.argsort(-similarities[near])[: NEIGHBOURS + 1]]
            links += [(-similarities[other], row, other) for other in near.tolist() if other != row]
    return [(row, other) for _, row, other in sorted(links)]


def _belong(first: Floats, second: Floats, first_is_settled: bool, pairs: Tail) -> bool:
    """The paper's test that every member lies near the mean. What the user has put together is not questioned."""
    if first.mean(axis=0) @ second.mean(axis=0) < pairs.similarity(LINK_RATE):
        return False
    members = second if first_is_settled else np.concatenate([first, second])
    rest = unit(first.sum(axis=0) + second.sum(axis=0) - members)
    return bool((members * rest).sum(axis=1).min() >= pairs.similarity(MEMBER_RATE))
