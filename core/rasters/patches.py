"""A square patch as its five statistics, or as its cells."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..compiled import kernel
from .windows import Block, check_size


@dataclass(frozen=True)
class Patch:
    """A measure of a square of cells whose values are cut into grey levels."""

    size: int
    levels: int

    def __post_init__(self) -> None:
        check_size(self.size, 2)
        check_size(self.levels + 1, 3)

    def corners(self, block: Block) -> tuple[NDArray, NDArray]:
        return block.rows - self.size // 2, block.columns - self.size // 2


class Statistics(Patch):
    """In the band's own units. The mode is the middle of the commonest grey level, or of the lowest such."""

    def names(self) -> list[tuple[str, str]]:
        return [("statistics", name) for name in ("minimum", "maximum", "mode", "mean", "variance")]

    def __call__(self, block: Block) -> NDArray:
        found = _statistics(block.values, block.levels(self.levels), *self.corners(block), self.size, self.levels)
        low, high = block.span
        found[:, 2] = low + (found[:, 2] + 0.5) * (high - low) / self.levels
        return found


class Cells(Patch):
    """The grey levels row by row, from 0 to 1, for a network. Gaps take the patch's mean."""

    def names(self) -> list[tuple[str, str]]:
        return [("cells", f"cell_{index}") for index in range(self.size**2)]

    def __call__(self, block: Block) -> NDArray:
        windows = sliding_window_view(block.levels(self.levels), (self.size, self.size))
        cells = windows[self.corners(block)].reshape(len(block.rows), -1).astype(np.float32)
        return np.where(cells < 0, cells.mean(axis=1, keepdims=True, where=cells >= 0), cells) / (self.levels - 1)


@kernel
def _statistics(values: NDArray, levels: NDArray, tops: NDArray, lefts: NDArray, size: int, count: int) -> NDArray:
    found, counts = np.empty((len(tops), 5)), np.empty(count + 1, np.int32)
    for place in range(len(tops)):
        top, left = tops[place], lefts[place]
        middle = values[top + size // 2, left + size // 2]  # Sums of differences from it lose no precision.
        low, high, total, squares = middle, middle, 0.0, 0.0
        counts[:] = 0
        for row in range(top, top + size):
            cells, greys = values[row, left : left + size], levels[row, left : left + size]
            for column in range(size):
                value = middle if np.isnan(cells[column]) else cells[column]
                low, high = (value if value < low else low), (value if value > high else high)
                total += np.float64(value - middle)
                squares += np.float64(value - middle) ** 2
                counts[np.uint16(greys[column] + 1)] += 1
        filled = size * size - counts[0]
        found[place, 0], found[place, 1], found[place, 2] = low, high, counts[1:].argmax()
        found[place, 3], found[place, 4] = middle + total / filled, squares / filled - (total / filled) ** 2
    return found
