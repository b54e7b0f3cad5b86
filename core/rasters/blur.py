"""Gaussian smoothing of only some cells of a grid, in single precision."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..compiled import kernel, span


def radius_of(sigma: float) -> int:
    return math.floor(2.3 * sigma + 0.3)


@dataclass(frozen=True)
class Patchwork:
    """The true cells of a mask. Values are held for these alone, row by row, so that empty space costs nothing."""

    mask: NDArray
    first: NDArray  # Each row's first run of cells, then the number of runs
    runs: NDArray  # For each: its first column, its length, and the cells before it

    @classmethod
    def of(cls, mask: NDArray) -> "Patchwork":
        rows, columns = np.divmod(np.flatnonzero(np.diff(mask, prepend=False, append=False)), mask.shape[1] + 1)
        lengths = columns[1::2] - columns[::2]
        runs = np.column_stack([columns[::2], lengths, np.cumsum(lengths) - lengths])
        return cls(mask, np.searchsorted(rows[::2], np.arange(len(mask) + 1)), runs)

    def blurred(self, layers: NDArray, sigma: float) -> NDArray:
        """Of shape (..., cells), with 0 in every other cell. `sigma` is in cells."""
        weights = np.exp(-0.5 * (np.arange(radius_of(sigma) + 1) / sigma) ** 2)
        weights = (weights / (2 * weights.sum() - 1)).astype(np.float32)
        stack = np.ascontiguousarray(np.atleast_2d(layers), np.float32)
        return _blurred(stack, weights, self.first, self.runs, self.mask.shape[1]).reshape(layers.shape)


@kernel
def _blurred(layers: NDArray, weights: NDArray, first: NDArray, runs: NDArray, width: int) -> NDArray:
    height, radius, found = len(first) - 1, len(weights) - 1, np.empty_like(layers)
    kept = 2 * radius + 1
    recent, middle = np.empty((kept, width + 2 * radius), np.float32), np.empty(width + 2 * radius, np.float32)
    for index in range(len(layers)):
        for row in range(-2 * radius, height):
            latest = recent[(row + radius) % kept]
            for column in range(len(latest)):
                latest[column] = 0
            if 0 <= row + radius < height:
                for run in span(first, row + radius):
                    given, placed = layers[index, runs[run, 2] :], latest[radius + runs[run, 0] :]
                    for column in range(runs[run, 1]):
                        placed[column] = given[column]
            for run in range(first[max(row, 0)], first[max(row + 1, 0)]):
                start, length = runs[run, 0], runs[run, 1]
                own, centre, out = recent[row % kept, start:], middle[radius:], found[index, runs[run, 2] :]
                for column in range(length + 2 * radius):
                    middle[column] = weights[0] * own[column]
                for step in range(1, radius + 1):
                    above, below = recent[(row - step) % kept, start:], recent[(row + step) % kept, start:]
                    weight = weights[step]
                    for column in range(length + 2 * radius):
                        middle[column] += weight * (above[column] + below[column])
                for column in range(length):
                    out[column] = weights[0] * centre[column]
                for step in range(1, radius + 1):
                    left, right, weight = middle[radius - step :], middle[radius + step :], weights[step]
                    for column in range(length):
                        out[column] += weight * (left[column] + right[column])
    return found
