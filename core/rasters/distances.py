"""How far each cell is from the nearest cell of a class, out to a limit."""

import numpy as np
from numpy.typing import NDArray

from ..compiled import kernel, u2

FARTHEST = 160  # Cells. Twice its square still fits in 16 bits.
_RUN = 128  # Columns that are passed over together, if no cell of the class is near


@kernel
def squared_distances(cells: NDArray, value: int, reach: int, found: NDArray) -> None:
    """Fill `found`, for the cells within a halo of `reach`. Any distance past that gives its square plus one."""
    far, beyond, wanted = u2(reach + 1), u2(reach * reach + 1), u2(value)
    down = np.empty(cells.shape, np.uint16)  # To the nearest in the same column
    steps = np.full(cells.shape[1], far, np.uint16)
    for row in range(len(cells)):
        own, here = cells[row], down[row]
        for column in range(len(steps)):
            onward = min(u2(steps[column] + 1), far)
            steps[column] = here[column] = u2(0) if own[column] == wanted else onward
    squares = np.full(len(steps) + 6, beyond, np.uint16)
    for row in range(len(cells) - 1, reach - 1, -1):
        here, own = down[row], squares[3:]
        for column in range(len(steps)):
            steps[column] = min(u2(steps[column] + 1), here[column])
            own[column] = min(u2(steps[column] * steps[column]), beyond)
        if row - reach < len(found):
            _across(squares, reach, found[row - reach])


@kernel
def _across(squares: NDArray, reach: int, found: NDArray) -> None:
    """From the squared distances within each column, which have a margin of three more than `reach`."""
    margin = reach + 3
    for start in range(0, len(found), _RUN):
        best = found[start : start + _RUN]
        around, own, nearest = squares[start : start + len(best) + 2 * margin], squares[start + margin :], u2(65535)
        for column in range(len(around)):
            nearest = min(nearest, around[column])
        for column in range(len(best)):
            best[column] = own[column]
        for step in range(1, reach + 1, 4):  # Four steps each way, for each store
            if nearest + step * step > reach * reach:
                break
            left, right = around[margin - step - 3 :], around[margin + step :]
            for column in range(len(best)):
                least = best[column]
                for more in range(4):
                    least = min(least, u2(min(left[column + 3 - more], right[column + more]) + u2((step + more) ** 2)))
                best[column] = least
