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

from ..compiled import ONE, ZERO, f4, formula, i4, kernel
from .patches import Patch
from .windows import Block, check_size

MEASURES = ("asm", "contrast", "correlation", "dissimilarity", "entropy", "homogeneity", "mean", "variance")
_ONE = 2**32  # Of the sums that are not whole by nature
_CHUNK = 2**15  # Pairs whose sums fit in 32 bits, of which a vector holds twice as many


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
                _add_direction(totals, block.levels(self.levels), tops, lefts, self.size, self.levels, down, across)
            found[order, place] = totals[:, :8] / np.where(totals[:, 8:] > 0, totals[:, 8:], np.nan)
        return found.reshape(len(order), -1)


def _add_direction(
    totals: NDArray, levels: NDArray, tops: NDArray, lefts: NDArray, size: int, count: int, down: int, across: int
) -> None:
    """Add one offset's eight measures for each patch, and 1 after them, unless it has no pair with data."""
    firsts, shift = tops * levels.shape[1] + lefts + max(-across, 0), down * levels.shape[1] + across
    shape = (size - down, size - abs(across))
    _slide(totals, levels.ravel(), firsts, levels.shape[1], shift, shape, count, _gains(size))


@cache
def _gains(size: int) -> NDArray:
    """What n ln n gains as a count grows by one."""
    counts = np.arange(size * size + 1.0)
    return np.rint(np.diff(xlogy(counts, counts)) * _ONE).astype(np.int64)


@formula
def _sum(sums: NDArray, sign: int, ones: NDArray, others: NDArray, places: NDArray) -> None:
    """Add some pairs to the sums, and note each one's place among the counts."""
    pairs = total = products = apart = squared = coarse = fine = equal = i4(0)
    for k in range(len(ones)):  # In floats, which are exact here. numba would widen whole numbers to 64 bits.
        one, other = f4(ones[k]), f4(others[k])
        known = ONE if min(one, other) >= ZERO else ZERO
        low, high = known * min(one, other), known * max(one, other)
        gap = high - low
        same, closeness = known if gap == ZERO else ZERO, known * f4(2**15) / (ONE + gap * gap)
        places[k] = i4(high * (high + ONE) + f4(2) * (low + known) + same)
        pairs, total, products = i4(pairs + i4(known)), i4(total + i4(low + high)), i4(products + i4(low * high))
        apart, squared, equal = i4(apart + i4(gap)), i4(squared + i4(gap * gap)), i4(equal + i4(same))
        coarse, fine = i4(coarse + i4(closeness)), i4(fine + i4((closeness - np.floor(closeness)) * f4(2**15)))
    for k, value in enumerate((pairs, total, products, apart, squared, fine, equal)):
        sums[k] += sign * value
    sums[5] += sign * (coarse << 15)


@formula
def _count(sums: NDArray, sign: int, cells: NDArray, rows: range, width: int, shift: int, tables: Any) -> None:
    """Add the pairs that begin in some rows to the counts and the sums, or take them away.

    Gathering, summing and counting are separate loops, so that the second uses vector instructions.
    """
    ones, others, places, counts, gains = tables
    length = np.uint64(0)
    for start in rows:
        for k in range(np.uint64(width)):
            ones[length + k], others[length + k] = cells[np.uint64(start) + k], cells[np.uint64(start + shift) + k]
        length += np.uint64(width)
    for begin in range(0, i4(length), _CHUNK):
        _sum(sums, sign, ones[begin : min(i4(length), begin + _CHUNK)], others[begin:], places[begin:])
    information = repeats = 0
    for k in range(length):
        place = places[k]
        if place > 1:
            before = np.uint32(counts[place] - (sign < 0))
            counts[place] = before + (sign > 0)
            repeats += np.int64(before) << (place & 1)
            information += gains[before]
    sums[7] += sign * repeats
    sums[8] += sign * information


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
) -> None:
    counts, sums, most = np.zeros(count * (count + 1) + 2, np.uint16), np.zeros(9, np.int64), shape[0] * shape[1]
    tables = (np.empty(most, np.int16), np.empty(most, np.int16), np.empty(most, np.uint32), counts, gains)
    length, width = shape[0] * stride, shape[1]
    for place in range(len(firsts)):
        first, previous = firsts[place], firsts[max(place - 1, 0)]
        if 0 < 2 * (first - previous) < length and (first - previous) % stride == 0:
            _count(sums, -1, cells, range(previous, first, stride), width, shift, tables)
            start = previous + length
        else:
            counts[:], sums[:], start = 0, 0, first
        _count(sums, 1, cells, range(start, first + length, stride), width, shift, tables)

        pairs, total, products, apart, squared, near, equal, repeats, information = sums
        if pairs:
            scatter = 2 * pairs * (squared + 2 * products) - total * total  # The variance times (2 pairs)²
            found = totals[place]
            found[0] += (2 * repeats + pairs + equal) / (2 * pairs * pairs)
            found[1] += squared / pairs
            found[2] += (4 * pairs * products - total * total) / scatter if scatter else 1.0
            found[3] += apart / pairs
            found[4] += math.log(2 * pairs) - (information / _ONE + equal * math.log(2)) / pairs
            found[5] += near / 2**30 / pairs
            found[6] += total / (2 * pairs)
            found[7] += scatter / (4 * pairs * pairs)
            found[8] += 1
