"""Trees as flat arrays, and stepping many rows through them at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiled import formula, kernel

_BLOCK = 256  # Rows that go through a tree together


@dataclass(frozen=True)
class Forest:
    """The mean of its trees. A row goes to a node's child if its feature is at most the threshold, and otherwise
    to the node after that child. A leaf is its own child, and its threshold is infinite."""

    roots: NDArray
    children: NDArray
    features: NDArray
    thresholds: NDArray
    values: NDArray  # Shape (nodes, outputs)

    def __post_init__(self) -> None:
        """The kernel checks no index, and a model file may hold anything."""
        nodes = np.arange(len(self.values))
        kinds = [(part.dtype.name, part.ndim) for part in vars(self).values()]
        leaves = (self.children == nodes) & (self.thresholds == np.inf)
        if not (
            kinds == [("uint32", 1)] * 3 + [("float32", 1), ("float32", 2)]
            and len(self.features) == len(self.children) == len(self.thresholds) == len(nodes) > self.roots.max()
            and (leaves | (self.children > nodes) & (self.children < len(nodes) - 1)).all()
        ):
            raise ValueError("a broken tree")

    @classmethod
    def of(cls, trees: Sequence[Sequence[NDArray]]) -> "Forest":
        """Each tree has its nodes' left and right children (-1 in a leaf), features, thresholds and values."""
        roots = np.cumsum([0, *(len(tree[0]) for tree in trees)])
        left, right, features, exact, values = (np.concatenate(parts) for parts in zip(*trees, strict=True))
        inner, starts = left >= 0, np.repeat(roots[:-1], np.diff(roots))
        order = _breadth_first(roots, np.where(inner, left + starts, -1), right + starts)
        children = np.argsort(order)[np.where(inner, left + starts, np.arange(len(left)))]
        thresholds = exact.astype(np.float32)  # Rounded down, it parts single-precision values as the exact one does.
        thresholds = np.where(thresholds > exact, np.nextafter(thresholds, np.float32(-np.inf)), thresholds)
        return cls(
            *(part.astype(np.uint32) for part in (roots[:-1], children[order], (features * inner)[order])),
            *(part[order].astype(np.float32) for part in (np.where(inner, thresholds, np.inf), values)),
        )

    @classmethod
    def fitted(cls, forest: Any) -> "Forest":
        """From scikit-learn. For a quantity, a node holds the mean of the values and of their squares."""
        trees = []
        for tree in (estimator.tree_ for estimator in forest.estimators_):
            values = tree.value[:, 0]
            if hasattr(forest, "classes_"):
                values = values / values.sum(axis=1, keepdims=True)
            else:
                values = np.column_stack([values, values[:, 0] ** 2 + tree.impurity])
            trees.append((tree.children_left, tree.children_right, tree.feature, tree.threshold, values))
        return cls.of(trees)

    def depths(self) -> NDArray:
        depths, nodes = np.zeros(len(self.children), int), self.roots
        while len(nodes := self.children[nodes[self.children[nodes] != nodes]]):
            nodes, depth = np.concatenate([nodes, nodes + 1]), depths.max() + 1
            depths[nodes] = depth
        return depths

    def stopped(self, leaves: NDArray) -> "Forest":
        """With these nodes made leaves."""
        children = np.where(leaves, np.arange(len(leaves), dtype=np.uint32), self.children)
        thresholds = np.where(leaves, np.float32(np.inf), self.thresholds)
        return Forest(self.roots, children, self.features, thresholds, self.values)

    def __call__(self, x: NDArray) -> NDArray:
        if self.features.max() >= x.shape[1]:
            raise ValueError("a tree for other features")
        x = np.ascontiguousarray(x, np.float32)
        return _predict(x, self.roots, (self.children, self.features, self.thresholds), self.values)


@kernel
def _breadth_first(roots: NDArray, left: NDArray, right: NDArray) -> NDArray:
    """An order in which every node's two children lie side by side."""
    order = np.empty(roots[-1], np.int64)
    for tree in range(len(roots) - 1):
        order[roots[tree]], end = roots[tree], roots[tree] + 1
        for place in range(roots[tree], roots[tree + 1]):
            if left[order[place]] >= 0:
                order[end], order[end + 1] = left[order[place]], right[order[place]]
                end += 2
    return order


@formula
def _step(node: Any, x: NDArray, row: Any, tree: tuple[NDArray, NDArray, NDArray]) -> Any:
    children, features, thresholds = tree
    return np.uint64(children[node]) + np.uint64(x[row, features[node]] > thresholds[node])


@kernel
def _predict(x: NDArray, roots: NDArray, tree: tuple[NDArray, NDArray, NDArray], values: NDArray) -> NDArray:
    """Eight rows descend side by side, without a branch, until none of them moves."""
    totals, leaves = np.zeros((len(x), values.shape[1])), np.empty(_BLOCK, np.uint32)
    rows, sums = np.zeros((_BLOCK, x.shape[1]), np.float32), np.empty((values.shape[1], _BLOCK), np.float32)
    for start in range(0, len(x), _BLOCK):
        count = min(len(x) - start, _BLOCK)
        for row in range(count):
            for column in range(x.shape[1]):
                rows[row, column] = x[start + row, column]
        sums[:] = 0
        for root in roots:
            for row in range(0, count, 8):
                eight, before = rows[row:], np.uint64(0)
                a = b = c = d = e = f = g = h = np.uint64(root)
                while True:
                    a, b = _step(a, eight, 0, tree), _step(b, eight, 1, tree)
                    c, d = _step(c, eight, 2, tree), _step(d, eight, 3, tree)
                    e, f = _step(e, eight, 4, tree), _step(f, eight, 5, tree)
                    g, h = _step(g, eight, 6, tree), _step(h, eight, 7, tree)
                    if a + b + c + d + e + f + g + h == before:
                        break
                    before = a + b + c + d + e + f + g + h
                leaves[row], leaves[row + 1], leaves[row + 2], leaves[row + 3] = a, b, c, d
                leaves[row + 4], leaves[row + 5], leaves[row + 6], leaves[row + 7] = e, f, g, h
            for output in range(len(sums)):
                for row in range(count):
                    sums[output, row] += values[leaves[row], output]
        for row in range(count):
            for output in range(len(sums)):
                totals[start + row, output] = sums[output, row] / len(roots)
    return totals
