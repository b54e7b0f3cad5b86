"""The level and the spread of a band round each place, at one scale."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..compiled import NAN, f4, kernel
from .windows import Block, Measure, check_size, window_means


@dataclass(frozen=True)
class Value:
    """The cell itself."""

    size = 1

    def names(self) -> list[tuple[str, str]]:
        return [("value", "value")]

    def __call__(self, block: Block) -> NDArray:
        return block.values.take(block.rows * block.values.shape[1] + block.columns)[:, None]


@dataclass(frozen=True)
class Moments:
    """The mean and the standard deviation."""

    size: int

    def __post_init__(self) -> None:
        check_size(self.size)

    def names(self) -> list[tuple[str, str]]:
        return [(name, f"{name}_{self.size}") for name in ("mean", "spread")]

    def __call__(self, block: Block) -> NDArray:
        means = window_means(block.table, block.rows, block.columns, self.size)
        variance = means[1] - means[0] ** 2
        return np.column_stack(
            [means[0], np.sqrt(np.where(variance < 1e-9 * means[1], 0, variance))]
        )  # Less is rounding.


@dataclass(frozen=True)
class Typical:
    """The median of a measure over three by three places. A seam or a nadir stripe crosses too few of them to move
    it, and a boundary between seabeds stays sharp."""

    measure: Measure
    spacing: int

    def __post_init__(self) -> None:
        check_size(self.spacing)
        check_size(self.measure.size)

    @property
    def size(self) -> int:
        return self.measure.size + 2 * self.spacing

    def names(self) -> list[tuple[str, str]]:
        return [(family, f"{name}_typical") for family, name in self.measure.names()]

    def __call__(self, block: Block) -> NDArray:
        width, steps = block.values.shape[1], self.spacing * np.arange(-1, 2)
        cells = (block.rows * width + block.columns)[:, None] + (steps[:, None] * width + steps).ravel()
        wanted = np.zeros(block.values.size, bool)  # On a grid, neighbours share most of their places.
        wanted[cells] = True
        distinct = np.flatnonzero(wanted & ~np.isnan(block.values.ravel()))
        places = np.full(len(wanted), -1, np.int32)
        places[distinct] = np.arange(len(distinct))
        found = self.measure(replace(block, rows=distinct // width, columns=distinct % width))
        return _medians(np.ascontiguousarray(found, np.float32), places[cells])


@kernel
def _medians(values: NDArray, sets: NDArray) -> NDArray:
    """For each set of rows, the median of each column. Rows numbered -1 and NaNs are left out."""
    width, most = values.shape[1], 1 + 256 // values.shape[1]  # Sets are sorted side by side, a vector at a time.
    medians = np.empty((len(sets), width), np.float32)
    ordered, counts = np.empty((sets.shape[1], most * width), np.float32), np.empty(most * width, np.uint32)
    for start in range(0, len(sets), most):
        some, found = sets[start : start + most], medians[start : start + most].ravel()
        counts[:] = 0
        for taken in range(len(ordered)):
            latest = ordered[taken]
            for place in range(len(some)):
                row, first = some[place, taken], np.uint64(place * width)
                for column in range(np.uint64(width)):
                    latest[first + column] = values[np.uint64(max(row, 0)), column] if row >= 0 else NAN
            for at in range(len(found)):
                counts[at] += latest[at] == latest[at]
                latest[at] = latest[at] if latest[at] == latest[at] else f4(np.inf)
            for k in range(taken, 0, -1):
                lower, upper = ordered[k - 1], ordered[k]
                for at in range(len(found)):
                    one, other = lower[at], upper[at]
                    lower[at], upper[at] = (one, other) if one < other else (other, one)
        for at in range(len(found)):
            count = counts[at]
            found[at] = (ordered[(count - 1) // 2, at] + ordered[count // 2, at]) / 2 if count else NAN
    return medians
