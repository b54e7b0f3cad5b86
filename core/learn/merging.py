"""Which classes the data cannot tell apart."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..assess.matrices import Matrix


def suggested_merges(names: Sequence[str], counts: NDArray) -> list[tuple[str, Matrix]]:
    """Merge the most confused pair while a third or more of their samples go to each other, up to five times.

    Each step gives the text for MERGE, and the error matrix with all the merges so far.
    """
    members, steps = [[name] for name in names], list[tuple[str, Matrix]]()
    while (counts.sum(axis=0) > 0).sum() > 2 and len(steps) < 5:
        right = np.diag(counts)
        lost = counts / np.maximum(counts + right, 1e-9)  # Of a column's samples that went to it or to this row
        confusion = np.triu(lost + lost.T, 1) / 2 * np.outer(*[counts.sum(axis=0) > 0] * 2)
        one, other = np.unravel_index(confusion.argmax(), confusion.shape)
        if confusion[one, other] < 1 / 3:
            break
        join = np.delete(np.eye(len(counts)), other, axis=0)
        join[one, other] = 1
        counts = join @ counts @ join.T
        members[one] += members.pop(other)
        steps.append(("; ".join(" + ".join(group) for group in members if len(group) > 1), Matrix(counts)))
    return steps
