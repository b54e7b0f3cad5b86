"""K-means from the deterministic start of the South China Sea sediment paper, and how good each K is."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

from ..work import checkpoint

CANDIDATES = 2000  # Rows among which the first centres are chosen, at a cost that grows with its square


def first_centres(x: NDArray, count: int) -> NDArray:
    """The row nearest to all the others, and then each time the one that lowers the squared error most.

    There are fewer if the rows have fewer different values.
    """
    squares = cdist(x, x, "sqeuclidean")
    chosen = [int(squares.sum(axis=1).argmin())]
    errors = squares[chosen[0]]
    while len(chosen) < count and errors.any():
        chosen.append(int(np.maximum(errors - squares, 0).sum(axis=1).argmax()))
        errors = np.minimum(errors, squares[chosen[-1]])
    return x[chosen]


def nearest_centres(x: NDArray, centres: NDArray) -> NDArray:
    return np.asarray(cdist(x, centres, "sqeuclidean").argmin(axis=1))


def lloyd(x: NDArray, centres: NDArray) -> NDArray:
    """The centres once they have stopped moving. One that loses all its rows stays where it is.

    scikit-learn's sums depend on how its threads happen to finish, and this map is to be the same every time.
    """
    for _ in range(300):
        checkpoint()
        labels = nearest_centres(x, centres)
        sizes, *sums = (np.bincount(labels, column, len(centres)) for column in (None, *x.T))
        moved = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres.T).T
        centres, shift = moved, abs(moved - centres).max()
        if shift < 1e-4:
            break
    return centres


@dataclass(frozen=True)
class Partition:
    centres: NDArray  # In order of their first feature
    shares: NDArray
    explained: float  # Of the variance
    silhouette: float
    coherence: float  # How much more often than by chance neighbouring cells share a cluster, from 0 to 1

    @classmethod
    def of(cls, x: NDArray, beside: NDArray, start: NDArray) -> "Partition":
        """Rows are in random order. `beside` has the cell next to each, or NaN."""
        centres = lloyd(x, start)
        centres = centres[np.lexsort(centres.T[::-1])]
        labels, paired = nearest_centres(x, centres), ~np.isnan(beside).any(axis=1)
        shares, some = np.bincount(labels, minlength=len(centres)) / len(x), slice(CANDIDATES)
        explained = 1 - ((x - centres[labels]) ** 2).sum() / ((x - x.mean(axis=0)) ** 2).sum()
        same = np.mean(labels[paired] == nearest_centres(beside[paired], centres)) if paired.any() else np.nan
        silhouette = silhouette_score(x[some], labels[some]) if 1 < len(set(labels[some])) < len(x[some]) else 0.0
        chance = float(shares @ shares)
        return cls(centres, shares, explained, silhouette, (same - chance) / (1 - chance))


def elbow(partitions: Mapping[int, Partition]) -> int:
    """Of 2, 3, 4... clusters: the number that removes the most of the error, against what one more would."""
    left = np.array([1, *(1 - own.explained for own in partitions.values())]).clip(1e-9)
    if left[-1] == 1e-9 or len(left) < 3:
        return int(left.argmin()) + 1
    gains = np.maximum(-np.diff(np.log(left)), 0.03)
    return int(np.argmax(gains[:-1] / gains[1:])) + 2
