"""Hierarchical clustering, as the order of a dendrogram's leaves and the height at which each two neighbours join."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from scipy.spatial import cKDTree

from ..compiled import formula, kernel

MOST_EXACT = 5000  # Points in more than one dimension. Their distances take 200 MB.


@dataclass(frozen=True)
class Dendrogram:
    order: NDArray
    heights: NDArray

    @classmethod
    def of(cls, points: NDArray, method: str = "complete") -> "Dendrogram":
        """Exact in one dimension, and up to `MOST_EXACT` points. Beyond, each joins the nearest of a sample."""
        if points.shape[1] == 1:
            order = np.argsort(points[:, 0], kind="stable")
            return cls(order, _on_a_line(points[order, 0].astype(float), method == "ward"))
        if len(points) <= MOST_EXACT:
            return cls._from_scipy(hierarchy.linkage(points, method))
        sample = points[np.random.default_rng(0).choice(len(points), MOST_EXACT, replace=False)]
        tree = cls.of(sample, method)
        leaves = cKDTree(sample[tree.order]).query(points)[1]
        order = np.argsort(leaves, kind="stable")
        firsts = np.flatnonzero(np.diff(leaves[order]))
        heights = np.zeros(len(points) - 1)
        heights[firsts] = np.maximum.reduceat(tree.heights[: leaves.max()], leaves[order][firsts])
        return cls(order, heights)

    @classmethod
    def _from_scipy(cls, merges: NDArray) -> "Dendrogram":
        order, heights = hierarchy.leaves_list(merges), np.empty(len(merges))
        lasts = np.argsort(order).tolist()  # The place of each cluster's last leaf
        for left, right, height, _ in merges.tolist():
            heights[lasts[int(left)]] = height
            lasts.append(lasts[int(right)])
        return cls(order, heights)

    def cuts(self, count: int) -> NDArray:
        """The places in the order at which clusters begin, as they arise from the top."""
        count = min(count, len(self.heights))
        highest = np.argpartition(-self.heights, count - 1)[:count] if count else np.empty(0, int)
        highest = highest[np.lexsort((highest, -self.heights[highest]))]
        return np.asarray(highest[self.heights[highest] > 0] + 1)

    def labels(self, cuts: NDArray) -> NDArray:
        labels = np.empty(len(self.order), np.int32)
        labels[self.order] = np.searchsorted(np.sort(cuts), np.arange(len(labels)), "right")
        return labels


@formula
def _distance(values: NDArray, totals: NDArray, start: int, middle: int, end: int, ward: bool) -> float:
    """Between two neighbouring runs of sorted values."""
    if not ward:
        return float(values[end - 1] - values[start])
    one, other = middle - start, end - middle
    gap = (totals[end] - totals[middle]) / other - (totals[middle] - totals[start]) / one
    return float(gap * math.sqrt(2 * one * other / (one + other)) if values[end - 1] > values[start] else 0)


@kernel
def _on_a_line(values: NDArray, ward: bool) -> NDArray:
    """Only neighbours ever merge. Walk along while the gaps shrink, merge across the least, and step back."""
    count, totals = len(values), np.zeros(len(values) + 1)
    totals[1:] = np.cumsum(values - values[count // 2])
    before, after, heights, start = np.arange(-1, count), np.arange(1, count + 2), np.empty(count - 1), 0
    while after[0] < count:
        middle = after[start]
        end = after[middle]
        gap = _distance(values, totals, start, middle, end, ward)
        if end < count and _distance(values, totals, middle, end, after[end], ward) < gap:
            start = middle
        else:
            heights[middle - 1], after[start], before[end] = gap, end, start
            start = max(before[max(before[start], 0)], 0)
    return heights
