"""The nearest points to each of a run of neighbouring places, several times as fast as asking for each afresh."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from ..compiled import formula, kernel

_LEAF = 16  # Points, at most


@dataclass(frozen=True)
class PointTree:
    """Points in an order in which each half, each quarter and so on lies close together."""

    order: NDArray  # Each one's place as it was given
    points: NDArray  # Shape (points, 2)
    edges: NDArray  # Where each leaf starts
    boxes: NDArray  # The bounds of each node. Node 1 is the root, and node n has the children 2n and 2n + 1.

    @classmethod
    def of(cls, points: NDArray) -> "PointTree":
        order, edges = cKDTree(points, _LEAF // 2, compact_nodes=False).indices, np.array([0, len(points)])
        points = np.ascontiguousarray(points[order], float)
        while np.diff(edges).max() > _LEAF:
            edges = np.sort(np.concatenate([edges, (edges[:-1] + edges[1:]) // 2]))
        levels = [np.hstack([way.reduceat(points, edges[:-1]) for way in (np.minimum, np.maximum)])]
        while len(levels[0]) > 1:
            pairs = levels[0].reshape(-1, 2, 4)
            levels.insert(0, np.hstack([pairs[..., :2].min(axis=1), pairs[..., 2:].max(axis=1)]))
        return cls(order, points, edges, np.vstack([levels[0], *levels]))

    def nearest(self, places: NDArray, count: int) -> NDArray:
        """Shape (places, count), each row in the tree's order, which also settles ties."""
        return _nearest(self.points, self.edges, self.boxes, np.ascontiguousarray(places), min(count, len(self.points)))


@formula
def _gap(box: NDArray, x: float, y: float) -> float:
    return float(max(box[0] - x, x - box[2], 0.0) ** 2 + max(box[1] - y, y - box[3], 0.0) ** 2)


@kernel
def _nearest(points: NDArray, edges: NDArray, boxes: NDArray, places: NDArray, count: int) -> NDArray:
    """The last place's neighbours bound the search, so that few others are met. Each of those ousts the farthest."""
    found, stack = np.empty((len(places), count), np.int32), np.empty(64, np.int64)
    chosen, distances = np.arange(count), np.empty(count)
    taken, leaves = np.zeros(len(points), np.bool_), len(edges) - 1
    taken[:count] = True
    for place in range(len(places)):
        x, y = places[place, 0], places[place, 1]
        for k in range(count):
            distances[k] = (points[chosen[k], 0] - x) ** 2 + (points[chosen[k], 1] - y) ** 2
        worst, depth = _farthest(distances), 1
        stack[0] = 1
        while depth:
            depth -= 1
            node = stack[depth]
            if _gap(boxes[node], x, y) > distances[worst]:
                continue
            if node < leaves:
                second = _gap(boxes[2 * node], x, y) <= _gap(boxes[2 * node + 1], x, y)
                stack[depth], stack[depth + 1] = 2 * node + second, 2 * node + 1 - second
                depth += 2
                continue
            for point in range(edges[node - leaves], edges[node - leaves + 1]):
                distance = (points[point, 0] - x) ** 2 + (points[point, 1] - y) ** 2
                nearer = (distance < distances[worst]) | (distance == distances[worst]) & (point < chosen[worst])
                if nearer & ~taken[point]:
                    taken[chosen[worst]], taken[point] = False, True
                    _replace(chosen, distances, worst, point, distance)
                    worst = _farthest(distances)
        for k in range(count):
            found[place, k] = chosen[k]
    return found


@formula
def _farthest(distances: NDArray) -> int:
    """The last, if several are equal."""
    worst, most = 0, -math.inf
    for k in range(len(distances)):
        if distances[k] >= most:
            worst, most = k, distances[k]
    return worst


@formula
def _replace(chosen: NDArray, distances: NDArray, at: int, point: int, distance: float) -> None:
    """Keeping the points in order."""
    while at > 0 and chosen[at - 1] > point:
        chosen[at], distances[at] = chosen[at - 1], distances[at - 1]
        at -= 1
    while at + 1 < len(chosen) and chosen[at + 1] < point:
        chosen[at], distances[at] = chosen[at + 1], distances[at + 1]
        at += 1
    chosen[at], distances[at] = point, distance
