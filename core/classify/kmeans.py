"""K-means from the deterministic start of the South China Sea sediment paper, and how good each K is."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ..compiled import kernel, summing
from ..work import checkpoint

CANDIDATES = 2000  # Rows among which the first centres are chosen, at a cost that grows with its square
_BLOCK = 512


def first_centres(x: NDArray, count: int) -> NDArray:
    """The row nearest to all the others, and then each time the one that lowers the squared error most.

    There are fewer if the rows have fewer different values.
    """
    squares = cdist(x, x, "sqeuclidean")
    chosen = [int(squares.sum(axis=1).argmin())]
    errors = squares[chosen[0]]
    while len(chosen) < count and errors.any():
        chosen.append(int(_capped_sums(squares, errors).argmin()))
        errors = np.minimum(errors, squares[chosen[-1]])
    return x[chosen]


@summing
def _capped_sums(squares: NDArray, caps: NDArray) -> NDArray:
    sums = np.zeros(len(squares))
    for row in range(len(squares)):
        total = 0.0
        for column in range(len(caps)):
            total += squares[row, column] if squares[row, column] < caps[column] else caps[column]
        sums[row] = total
    return sums


def nearest_centres(x: NDArray, centres: NDArray) -> NDArray:
    return _nearest(np.ascontiguousarray(x.T, float), np.ascontiguousarray(centres, float))


@kernel
def _nearest(columns: NDArray, centres: NDArray) -> NDArray:
    """A block of rows at a time, so that the loops over them use vector instructions."""
    labels, least, squares = np.zeros(columns.shape[1], np.int64), np.empty(_BLOCK), np.empty(_BLOCK)
    for start in range(0, len(labels), _BLOCK):
        own = labels[start : start + _BLOCK]
        least[:] = np.inf
        for label in range(len(centres)):
            squares[:] = 0
            for feature in range(len(columns)):
                values, centre = columns[feature, start:], centres[label, feature]
                for row in range(len(own)):
                    squares[row] += (values[row] - centre) * (values[row] - centre)
            for row in range(len(own)):
                own[row] = label if squares[row] < least[row] else own[row]
                least[row] = squares[row] if squares[row] < least[row] else least[row]
    return labels


def silhouette(distances: NDArray, labels: NDArray) -> float:
    """Rousseeuw's (1987) mean, from the distances between rows. A row that is alone in its cluster scores 0."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return 0.0
    members = np.eye(len(sizes), dtype=bool)[labels]
    sums = distances @ members
    within, nearest = sums[members] / np.maximum(sizes[labels] - 1, 1), np.where(members, np.inf, sums / sizes).min(1)
    return float(np.mean((sizes[labels] > 1) * (nearest - within) / np.maximum(np.maximum(nearest, within), 1e-300)))


def lloyd(x: NDArray, centres: NDArray) -> NDArray:
    """The centres once they have stopped moving. One that loses all its rows stays where it is.

    scikit-learn's sums depend on how its threads happen to finish, and this map is to be the same every time.
    """
    x = np.asfortranarray(x, float)
    for _ in range(300):
        checkpoint()
        moved = _means(x.T, nearest_centres(x, centres), centres)
        centres, shift = moved, abs(moved - centres).max()
        if shift < 1e-4:
            break
    return centres


@kernel
def _means(columns: NDArray, labels: NDArray, centres: NDArray) -> NDArray:
    sums, sizes = np.zeros(centres.shape), np.zeros(len(centres))
    for row in range(len(labels)):
        label = np.uint64(labels[row])
        sizes[label] += 1
        for feature in range(len(columns)):
            sums[label, feature] += columns[feature, row]
    for own in range(len(centres)):
        for feature in range(len(columns)):
            sums[own, feature] = sums[own, feature] / sizes[own] if sizes[own] else centres[own, feature]
    return sums


@dataclass(frozen=True)
class Partition:
    centres: NDArray  # In order of their first feature
    shares: NDArray
    explained: float  # Of the variance
    silhouette: float
    coherence: float  # How much more often than by chance neighbouring cells share a cluster, from 0 to 1

    @classmethod
    def of(cls, x: NDArray, beside: NDArray, distances: NDArray, start: NDArray) -> "Partition":
        """Rows are in random order. `beside` has the cell next to each, or NaN. `distances` are among the first."""
        centres = lloyd(x, start)
        centres = centres[np.lexsort(centres.T[::-1])]
        labels, paired = nearest_centres(x, centres), ~np.isnan(beside).any(axis=1)
        shares = np.bincount(labels, minlength=len(centres)) / len(x)
        explained = 1 - ((x - centres[labels]) ** 2).sum() / ((x - x.mean(axis=0)) ** 2).sum()
        same = np.mean(labels[paired] == nearest_centres(beside[paired], centres)) if paired.any() else np.nan
        apart, chance = silhouette(distances, labels[: len(distances)]), float(shares @ shares)
        return cls(centres, shares, explained, apart, (same - chance) / (1 - chance))


def elbow(partitions: Mapping[int, Partition]) -> int:
    """Of 2, 3, 4... clusters: the number that removes the most of the error, against what one more would."""
    left = np.array([1, *(1 - own.explained for own in partitions.values())]).clip(1e-9)
    if left[-1] == 1e-9 or len(left) < 3:
        return int(left.argmin()) + 1
    gains = np.maximum(-np.diff(np.log(left)), 0.03)
    return int(np.argmax(gains[:-1] / gains[1:])) + 2
