"""Trees as flat arrays, and stepping many rows through them at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiled import formula, kernel

_BLOCK = 256  # Rows that go through a tree together
_FEW = 6  # Outputs. More are added a vector at a time.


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
    def of(cls, children: NDArray, features: NDArray, exact: NDArray, values: NDArray) -> "Forest":
        """One tree. Rounded down, a threshold parts single-precision values as the exact one does."""
        rounded = exact.astype(np.float32)
        rounded = np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded)
        rounded[children == np.arange(len(children))] = np.inf
        return cls(np.zeros(1, "u4"), children.astype("u4"), features.astype("u4"), rounded, values.astype("f4"))

    @classmethod
    def joined(cls, parts: Sequence["Forest"]) -> "Forest":
        starts = np.cumsum([0, *(len(part.children) for part in parts[:-1])]).astype(np.uint32)
        moved = (
            (part.roots + start, part.children + start, part.features, part.thresholds, part.values)
            for part, start in zip(parts, starts, strict=True)
        )
        return cls(*map(np.concatenate, zip(*moved, strict=True)))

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
        totals = np.empty((len(x), self.values.shape[1]))
        _predict(np.ascontiguousarray(x, np.float32), self.roots, *self._packed, totals)
        return totals

    @cached_property
    def _packed(self) -> tuple[tuple[NDArray, ...], NDArray]:
        """The nodes, with their features as places in a block. Many values are padded to whole vectors."""
        outputs = self.values.shape[1]
        nodes = tuple(np.array(part) for part in (self.children, _BLOCK * self.features, self.thresholds))
        return nodes, np.pad(self.values, ((0, 0), (0, -outputs % 8 * (outputs > _FEW))))


@formula
def _step(node: Any, x: NDArray, row: int, nodes: tuple[NDArray, ...]) -> Any:
    children, features, thresholds = nodes
    return children[node] + np.uint64(x[features[node] + np.uint64(row)] > thresholds[node])


@kernel
def _predict(x: NDArray, roots: NDArray, nodes: tuple[NDArray, ...], values: NDArray, totals: NDArray) -> None:
    """Eight rows descend side by side, without a branch, until none of them moves."""
    block, leaves = np.zeros(x.shape[1] * _BLOCK, np.float32), np.empty(_BLOCK, np.uint32)
    sums = np.empty((_BLOCK, values.shape[1]), np.float32)
    for start in range(0, len(x), _BLOCK):
        count = min(len(x) - start, _BLOCK)
        for row in range(count):
            for column in range(x.shape[1]):
                block[column * _BLOCK + row] = x[start + row, column]
            for output in range(values.shape[1]):
                sums[row, output] = 0
        for root in roots:
            for row in range(0, count, 8):
                eight, before = block[row:], np.uint64(0)
                a = b = c = d = e = f = g = h = np.uint64(root)
                while True:
                    a, b = _step(a, eight, 0, nodes), _step(b, eight, 1, nodes)
                    c, d = _step(c, eight, 2, nodes), _step(d, eight, 3, nodes)
                    e, f = _step(e, eight, 4, nodes), _step(f, eight, 5, nodes)
                    g, h = _step(g, eight, 6, nodes), _step(h, eight, 7, nodes)
                    if a + b + c + d + e + f + g + h == before:
                        break
                    before = a + b + c + d + e + f + g + h
                leaves[row], leaves[row + 1], leaves[row + 2], leaves[row + 3] = a, b, c, d
                leaves[row + 4], leaves[row + 5], leaves[row + 6], leaves[row + 7] = e, f, g, h
            for output in range(values.shape[1] if values.shape[1] <= _FEW else 0):
                for row in range(count):
                    sums[row, output] += values[leaves[row], output]
            for row in range(count if values.shape[1] > _FEW else 0):
                leaf = leaves[row]
                for output in range(values.shape[1]):
                    sums[row, output] += values[leaf, output]
        for row in range(count):
            for output in range(totals.shape[1]):
                totals[start + row, output] = sums[row, output] / len(roots)
