"""Which samples to hold out together, so that a score says how the map does away from its samples."""

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import cKDTree

LARGEST_BLOCK = 0.2  # Of the stations


def clusters(positions: NDArray, stations: NDArray, labels: NDArray | None, least: float) -> tuple[NDArray, NDArray]:
    """Each station's cluster, and its block if the clusters are cut. `stations` says whose each position is.

    Stations are joined while they lie closer to each other than the sampled area typically lies to a station, or
    than `least`. So scattered stations stay nearly alone, and a transect becomes one cluster. A block takes its
    nearest stations first, and a fifth of them all at most, unless they have one label.
    """
    count = int(stations.max()) + 1
    pairs = stations[_neighbours(positions, max(_typical_distance(cKDTree(positions)), least))].tolist()
    return _joined(pairs, count, count, None), _joined(pairs, count, LARGEST_BLOCK * count, labels)


def _joined(pairs: list[list[int]], count: int, largest: float, labels: NDArray | None) -> NDArray:
    leaders, sizes = list(range(count)), [1] * count
    kinds: list[object] = [None] * count if labels is None else labels.tolist()

    def leader(station: int) -> int:
        while leaders[station] != station:
            leaders[station] = station = leaders[leaders[station]]
        return station

    for pair in pairs:
        one, other = map(leader, pair)
        pure = kinds[one] is not None and kinds[one] == kinds[other]
        if one != other and (pure or sizes[one] + sizes[other] <= largest):
            leaders[other], sizes[one], kinds[one] = one, sizes[one] + sizes[other], kinds[one] if pure else None
    return np.unique([leader(station) for station in range(count)], return_inverse=True)[1]


def _typical_distance(tree: cKDTree) -> float:
    """The median distance to the nearest sample, within the smallest circle that holds them all."""
    cloud = shapely.multipoints(tree.data)
    radius, middle = shapely.minimum_bounding_radius(cloud), shapely.minimum_bounding_circle(cloud).centroid
    if not radius:
        return 0.0
    steps = np.arange(2000) + 0.5
    probes = radius * np.sqrt(steps / len(steps)) * np.exp(2.39996j * steps) + complex(middle.x, middle.y)
    return float(np.median(tree.query(np.column_stack([probes.real, probes.imag]))[0]))


def _neighbours(positions: NDArray, reach: float) -> NDArray:
    """Pairs within reach, nearest first, among those at one place and the sides of the Delaunay triangles."""
    places, first, which = np.unique(positions @ (1, 1j), return_index=True, return_inverse=True)
    sides = shapely.delaunay_triangles(shapely.multipoints(positions[first]), only_edges=True)
    ends = first[np.searchsorted(places, shapely.get_coordinates(sides) @ (1, 1j))].reshape(-1, 2)
    pairs = np.concatenate([np.column_stack([first[which], np.arange(len(which))]), ends])
    lengths = np.linalg.norm(positions[pairs[:, 0]] - positions[pairs[:, 1]], axis=1)
    return np.asarray(pairs[np.argsort(lengths, kind="stable")[: (lengths <= reach).sum()]])


def deal(groups: NDArray, labels: NDArray | None, count: int, seed: int) -> NDArray:
    """A fold for each row. Whole groups are dealt out, largest first, to where their classes are scarcest."""
    groups = np.unique(groups, return_inverse=True)[1]
    if groups.max() < count:
        return groups
    labels = np.zeros(len(groups), int) if labels is None else labels
    holds = np.zeros((groups.max() + 1, labels.max() + 1))
    np.add.at(holds, (groups, labels), 1)
    shares, dealt, folds = holds / np.maximum(holds.sum(axis=0), 1), np.zeros((count, holds.shape[1])), groups.copy()
    shuffled, sizes = np.random.default_rng(seed).permutation(len(holds)), np.zeros(count)
    for group in shuffled[np.argsort(-holds.sum(axis=1)[shuffled], kind="stable")]:
        folds[group] = fold = np.lexsort((sizes, (dealt @ shares[group]).round(9)))[0]
        dealt[fold] += shares[group]
        sizes[fold] += holds[group].sum()
    return folds[groups]


def apart(positions: NDArray, held: NDArray, distance: float) -> NDArray:
    """The rows that are not held out, and lie farther than `distance` from all that are."""
    return np.asarray(~held & (cKDTree(positions[held]).query(positions)[0] > distance))
