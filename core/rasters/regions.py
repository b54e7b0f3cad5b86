"""A map held as runs of equal cells, and its regions: cells of one value that touch along a side.

Runs take far less memory than cells, and let regions be found and merged over the whole map at once, so that
no result depends on a tile's edge.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from ..compiled import formula, kernel
from ..errors import BenthoscopeError
from ..work import Work
from .aligned import cell_areas
from .grid import Grid, Tile

MOST_RUNS = 30_000_000


@dataclass(frozen=True)
class Runs:
    """Each row is split into runs, in order. Value 0 is no data."""

    grid: Grid
    first: NDArray  # Each row's first run, then the number of runs
    stops: NDArray  # The column after each run's last
    values: NDArray

    @classmethod
    def of(cls, grid: Grid, read: Callable[[Tile], NDArray], work: Work) -> "Runs":
        """`read` gives the values of a tile."""
        parts: list[tuple[NDArray, NDArray, NDArray]] = []

        def take(part: tuple[NDArray, NDArray, NDArray]) -> None:
            parts.append(part)
            if sum(len(stops) for _, stops, _ in parts) > MOST_RUNS:
                raise BenthoscopeError(
                    f"The map changes class over {MOST_RUNS:,} times along its rows. Clip it, or make its cells larger."
                )

        work.reduce(partial(_encoded, read), strips(grid), take)
        counts, stops, values = map(np.concatenate, zip(*parts, strict=True))
        return cls(grid, np.concatenate([[0], np.cumsum(counts)]), stops, values)

    @cached_property
    def regions(self) -> NDArray:
        """Each run's region, numbered in order of first appearance."""
        return _label(self.first, self.stops, self.values)

    @cached_property
    def areas(self) -> NDArray:
        """Of each run, in m²."""
        lengths = np.diff(self.stops, prepend=0)
        lengths[self.first[:-1]] = self.stops[self.first[:-1]]
        return np.asarray(lengths * np.repeat(cell_areas(self.grid), np.diff(self.first)))

    def region_areas(self) -> NDArray:
        return np.bincount(self.regions, self.areas)

    def region_values(self) -> NDArray:
        values = np.empty(self.regions.max() + 1, self.values.dtype)
        values[self.regions] = self.values
        return values

    def with_values(self, of_regions: NDArray) -> "Runs":
        return replace(self, values=of_regions[self.regions].astype(self.values.dtype))

    def starts(self, strip: Tile) -> NDArray:
        """Where each of a strip's runs starts among its cells."""
        first = self.first[strip.row : strip.row + strip.height + 1]
        ends = self.stops[first[0] : first[-1]] + strip.width * np.repeat(np.arange(strip.height), np.diff(first))
        return np.append(0, ends[:-1])

    def paint(self, of_runs: NDArray, strip: Tile) -> NDArray:
        """The cells of a strip, given something for each run."""
        lengths = np.diff(self.starts(strip), append=strip.height * strip.width)
        return np.repeat(of_runs[self.first[strip.row] :][: len(lengths)], lengths).reshape(strip.height, strip.width)

    def without_small_regions(self, least: float, work: Work) -> "Runs":
        """Regions under `least` m² join the larger neighbour with which they share most border, until none can."""
        runs = self
        while True:
            work.advance(0)
            areas, values = runs.region_areas(), runs.region_values()
            small = (areas < least * (1 - 1e-9)) & (values > 0)
            pairs, borders = _borders(runs.first, runs.stops, runs.regions, areas, small, values > 0)
            if len(pairs) == 0:
                return runs
            pairs, inverse = np.unique(pairs, return_inverse=True)
            own, other = np.divmod(pairs, len(areas))
            best = np.lexsort((-areas[other], -np.bincount(inverse, borders), own))
            best = best[np.diff(own[best], prepend=-1) > 0]
            target = np.arange(len(areas))
            target[own[best]] = other[best]
            while (target[target] != target).any():
                target = target[target]
            runs = runs.with_values(values[target])


def strips(grid: Grid) -> list[Tile]:
    """Whole rows, a few million cells at a time."""
    height = min(grid.bands()[0].height, max(4_200_000 // grid.width, 1))
    return [Tile(row, 0, min(height, grid.height - row), grid.width) for row in range(0, grid.height, height)]


def _encoded(read: Callable[[Tile], NDArray], strip: Tile) -> tuple[NDArray, NDArray, NDArray]:
    cells = read(strip)
    last = np.ones(cells.shape, bool)
    np.not_equal(cells[:, 1:], cells[:, :-1], out=last[:, :-1])
    places = np.flatnonzero(last)
    rows, columns = np.divmod(places, strip.width)
    return np.bincount(rows), (columns + 1).astype(np.int32), cells.ravel()[places].astype(np.int32)


@kernel
def _touching(first: NDArray, stops: NDArray, row: int, out: NDArray) -> int:
    """Fill `out` with the pairs of runs that touch in a row or across to the one above, and their border's length."""
    count = 0
    for run in range(first[row] + 1, first[row + 1]):
        out[count, 0], out[count, 1], out[count, 2] = run - 1, run, 1
        count += 1
    above, run, column = first[max(row - 1, 0)], first[row], 0
    while row and run < first[row + 1]:
        end = min(stops[above], stops[run])
        out[count, 0], out[count, 1], out[count, 2] = above, run, end - column
        count, column = count + 1, end
        above, run = above + (stops[above] == end), run + (stops[run] == end)
    return count


@formula
def root(parents: NDArray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel
def _label(first: NDArray, stops: NDArray, values: NDArray) -> NDArray:
    parents, pairs = np.arange(len(stops)).astype(np.int32), np.empty((3 * stops[-1], 3), np.int64)
    for row in range(len(first) - 1):
        for pair in range(_touching(first, stops, row, pairs)):
            if values[pairs[pair, 0]] == values[pairs[pair, 1]]:
                one, other = root(parents, pairs[pair, 0]), root(parents, pairs[pair, 1])
                parents[max(one, other)] = min(one, other)
    count = 0
    for run in range(len(parents)):  # A parent comes before its children, so it has its number already.
        is_root = parents[run] == run
        parents[run] = count if is_root else parents[parents[run]]
        count += is_root
    return parents


@kernel
def _borders(
    first: NDArray, stops: NDArray, regions: NDArray, areas: NDArray, small: NDArray, mapped: NDArray
) -> tuple[NDArray, NDArray]:
    """Each stretch of border between a small region and a larger one: the pair as one number, and its length."""
    pairs, keys, lengths = np.empty((3 * stops[-1], 3), np.int64), np.empty(0, np.int64), np.empty(0, np.int32)
    for filling in (False, True):
        count = 0
        for row in range(len(first) - 1):
            for pair in range(_touching(first, stops, row, pairs)):
                own, other = regions[pairs[pair, 0]], regions[pairs[pair, 1]]
                if (areas[own], own) > (areas[other], other):
                    own, other = other, own
                if own != other and small[own] and mapped[other]:
                    if filling:
                        keys[count], lengths[count] = np.int64(own) * len(areas) + other, pairs[pair, 2]
                    count += 1
        if not filling:
            keys, lengths = np.empty(count, np.int64), np.empty(count, np.int32)
    return keys, lengths
