"""Filling small gaps in a grid without growing its edges."""

import numpy as np
from numpy.typing import NDArray

from ..compiled import kernel


def spread(mask: NDArray, radius: int) -> NDArray:
    """True within `radius` rows and columns of a true cell."""
    for _ in range(2):
        wider = mask.copy(order="K")
        for step in range(1, radius + 1):
            wider[step:] |= mask[:-step]
            wider[:-step] |= mask[step:]
        mask = wider.T
    return mask


def small_gaps(covered: NDArray, radius: int, wider: NDArray) -> NDArray:
    """For each empty cell in a gap up to twice some radius wide, that radius; else 0. It needs a halo as wide.

    `radius` applies between all covered cells, and `wider` gives a larger one for some, or 0.
    """
    gaps = np.zeros(covered.shape, np.uint8)
    for reach in [*(np.unique(wider[wider > 0])[::-1]), radius]:
        among = covered if reach == radius else covered & (wider >= reach)
        gaps[~spread(~spread(among, reach), reach) & ~covered] = reach
    return gaps


@kernel
def fill_gaps(values: NDArray, gaps: NDArray) -> NDArray:
    """The values, with each gap filled from the cells within its radius, by inverse squared distance."""
    filled = values.copy()
    height, width = values.shape
    for row in range(height):
        for column in range(width):
            radius = gaps[row, column]
            if radius:
                total = weights = 0.0
                for r in range(max(row - radius, 0), min(row + radius + 1, height)):
                    for c in range(max(column - radius, 0), min(column + radius + 1, width)):
                        if not np.isnan(values[r, c]):
                            weight = 1 / ((r - row) ** 2 + (c - column) ** 2)
                            total += weight * values[r, c]
                            weights += weight
                filled[row, column] = total / weights
    return filled
