"""Part of a band, and sums over windows of it that cost the same whatever their size."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..compiled import formula, kernel

WIDEST = 257  # Cells in a window or a patch


@dataclass
class Block:
    """Cells with a halo, and the places in them to describe. Each place has data, and all its windows fit."""

    values: NDArray  # NaN for no data
    rows: NDArray
    columns: NDArray
    metres: NDArray  # The width and height of each row's cells, shape (2, rows)
    span: tuple[float, float]  # Of the grey levels
    _kept: dict[object, NDArray] = field(default_factory=dict)

    def kept(self, key: object, make: Callable[[], NDArray]) -> NDArray:
        """Something that several measures need, made once."""
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def levels(self, count: int) -> NDArray:
        """Grey levels from 0, with -1 for no data."""
        return self.kept(count, lambda: _quantised(self.values, *self.span, count))

    @property
    def table(self) -> NDArray:
        """The summed table of the values and their squares."""
        return self.kept("table", lambda: summed(self.values[..., None], True))


class Measure(Protocol):
    """Some features of the cells round a place."""

    @property
    def size(self) -> int:
        """The width in cells of the square that it looks at."""

    def names(self) -> list[tuple[str, str]]:
        """For each feature, its family and its own name."""

    def __call__(self, block: Block) -> NDArray:
        """Shape (places, features)."""


def check_size(size: int, smallest: int = 1) -> None:
    """Measures also come from model files, and kernels trust their sizes."""
    if not (isinstance(size, int) and smallest <= size <= WIDEST):
        raise ValueError(f"a window of {size} cells")


@kernel
def _quantised(values: NDArray, low: float, high: float, count: int) -> NDArray:
    levels, scale = np.empty(values.shape, np.int16), count / (high - low)
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            value = values[row, column]
            levels[row, column] = np.int32(-1.0 if np.isnan(value) else min(max((value - low) * scale, 0), count - 1))
    return levels


@kernel
def summed(layers: NDArray, squares: bool) -> NDArray:
    """Totals above and left of each corner: the count of cells with data, each layer, and the first's square."""
    height, width, depth = layers.shape
    table = np.zeros((height + 1, width + 1, 1 + depth + squares))
    running = np.empty(table.shape[2])
    for row in range(height):
        running[:] = 0
        for column in range(width):
            first = np.float64(layers[row, column, 0])
            if not np.isnan(first):
                running[0] += 1
                for layer in range(depth):
                    running[1 + layer] += layers[row, column, layer]
                if squares:
                    running[1 + depth] += first * first
            for k in range(len(running)):
                table[row + 1, column + 1, k] = table[row, column + 1, k] + running[k]
    return table


@formula
def box(table: NDArray, top: Any, left: Any, bottom: Any, right: Any, k: Any) -> Any:
    """The total of one of a table's quantities between four edges."""
    return table[bottom, right, k] - table[top, right, k] - table[bottom, left, k] + table[top, left, k]


@formula
def square(table: NDArray, row: int, column: int, size: int, k: int) -> float:
    """The total of one of a table's quantities in a square round a cell."""
    top, left = np.uint64(row - size // 2), np.uint64(column - size // 2)
    return float(box(table, top, left, top + np.uint64(size), left + np.uint64(size), k))


@kernel
def window_means(table: NDArray, rows: NDArray, columns: NDArray, size: int) -> NDArray:
    """The mean of each of a table's quantities in squares round places, or NaN. Shape (quantities, places)."""
    means = np.empty((table.shape[2] - 1, len(rows)))
    for place in range(len(rows)):
        row, column = rows[place], columns[place]
        count = square(table, row, column, size, 0)
        for k in range(1, table.shape[2]):
            means[k - 1, place] = square(table, row, column, size, k) / count if count else np.nan
    return means
