"""Measures of the grey-level co-occurrence matrix (Haralick 1973), without building a matrix for each patch.

Six of the eight are sums over pairs of cells. The other two need each pair's count so far. All sums are whole
numbers, so a patch that is slid along gives exactly what a fresh one would.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from ..compiled import formula, kernel
from .patches import Patch
from .windows import Block, check_size

MEASURES = ("asm", "contrast", "correlation", "dissimilarity", "entropy", "homogeneity", "mean", "variance")
_ONE = 2**32  # Of the sums that are not whole by nature


@dataclass(frozen=True)
class Glcm(Patch):
    """At each distance, the mean over four directions of each measure of the symmetric, normalised matrix."""

    distances: tuple[int, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        for distance in self.distances:
            check_size(distance)
            check_size(self.size - distance)

    def names(self) -> list[tuple[str, str]]:
        return [(f"glcm {name}", f"glcm_{name}_{distance}") for distance in self.distances for name in MEASURES]

    def __call__(self, block: Block) -> NDArray:
        order = np.lexsort((block.rows, block.columns))  # Down each column, so that patches can slide
        tops, lefts = (corner[order] for corner in self.corners(block))
        found = np.empty((len(order), len(self.distances), 8), np.float32)
        for place, distance in enumerate(self.distances):
            slant, totals = round(distance / math.sqrt(2)), np.zeros((len(order), 9))
            for down, across in ((0, distance), (slant, slant), (distance, 0), (slant, -slant)):
                add_direction(totals, block.levels(self.levels), tops, lefts, self.size, self.levels, down, across)
            found[order, place] = totals[:, :8] / np.where(totals[:, 8:] > 0, totals[:, 8:], np.nan)
        return found.reshape(len(order), -1)


def add_direction(
    totals: NDArray, levels: NDArray, tops: NDArray, lefts: NDArray, size: int, count: int, down: int, across: int
) -> None:
    """Add one offset's eight measures for each patch, and 1 after them, unless it has no pair with data."""
    firsts, shift = tops * levels.shape[1] + lefts + max(-across, 0), down * levels.shape[1] + across
    shape = (size - down, size - abs(across))
    _slide(totals, levels.ravel(), firsts, levels.shape[1], shift, shape, count, *_tables(size))


@cache
def _tables(size: int) -> tuple[NDArray, NDArray]:
    """What n ln n gains as each count grows by one, and 1 / (1 + d²) for each difference of levels."""
    counts = np.arange(size * size + 1.0)
    gains, nearness = np.diff(xlogy(counts, counts)), 1 / (1 + np.arange(256.0) ** 2)
    return np.rint(gains * _ONE).astype(np.int64), np.rint(nearness * _ONE).astype(np.int64)


@formula
def _count(
    sums: Any, sign: int, cells: NDArray, rows: range, width: int, shift: int, counts: NDArray, tables: Any
) -> Any:
    """Add the pairs that begin in some rows to the counts and the sums, or take them away."""
    pairs, total, products, apart, squared, near, equal, repeats, information = sums
    gains, nearness = tables
    for start in rows:
        for first in range(np.uint64(start), np.uint64(start + width)):
            i, j = np.int64(cells[first]), np.int64(cells[first + np.uint64(shift)])
            low, difference = min(i, j), abs(i - j)
            if low >= 0:
                cell = (np.uint64(difference), np.uint64(low))
                before = np.int64(counts[cell]) - (sign < 0)
                counts[cell] = before + (sign > 0)
                pairs += sign
                total += sign * (i + j)
                products += sign * i * j
                apart += sign * difference
                squared += sign * difference * difference
                near += sign * nearness[np.uint64(difference)]
                equal += sign * (difference == 0)
                repeats += sign * (before << (difference == 0))
                information += sign * gains[np.uint64(before)]
    return pairs, total, products, apart, squared, near, equal, repeats, information


@kernel
def _slide(
    totals: NDArray,
    cells: NDArray,
    firsts: NDArray,
    stride: int,
    shift: int,
    shape: tuple[int, int],
    count: int,
    gains: NDArray,
    nearness: NDArray,
) -> None:
    counts, tables = np.zeros((count, count), np.int32), (gains, nearness)
    length, width = shape[0] * stride, shape[1]
    sums = empty = (0, 0, 0, 0, 0, 0, 0, 0, 0)
    for place in range(len(firsts)):
        first, previous = firsts[place], firsts[max(place - 1, 0)]
        if 0 < 2 * (first - previous) < length and (first - previous) % stride == 0:
            sums = _count(sums, -1, cells, range(previous, first, stride), width, shift, counts, tables)
            start = previous + length
        else:
            counts[:] = 0
            sums, start = empty, first
        sums = _count(sums, 1, cells, range(start, first + length, stride), width, shift, counts, tables)

        pairs, total, products, apart, squared, near, equal, repeats, information = sums
        if pairs:
            scatter = 2 * pairs * (squared + 2 * products) - total * total  # The variance times (2 pairs)²
            found = totals[place]
            found[0] += (2 * repeats + pairs + equal) / (2 * pairs * pairs)
            found[1] += squared / pairs
            found[2] += (4 * pairs * products - total * total) / scatter if scatter else 1.0
            found[3] += apart / pairs
            found[4] += math.log(2 * pairs) - (information / _ONE + equal * math.log(2)) / pairs
            found[5] += near / _ONE / pairs
            found[6] += total / (2 * pairs)
            found[7] += scatter / (4 * pairs * pairs)
            found[8] += 1
