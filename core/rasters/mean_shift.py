"""The mean-shift filter (Comaniciu and Meer 2002), with the stopping rule of their program EDISON."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..compiled import ONE, ZERO, f4, summing

GREY_LEVELS = 6.5  # In the range radius. EDISON's thresholds are in grey levels.
_TRAVEL = 3  # Spatial radii. A point stops once it is this far from its cell, which bounds the halo.
_NOWHERE = f4(1e15)


def halo(radius: int) -> int:
    return (_TRAVEL + 1) * radius


def mean_shift(values: NDArray, radius: int, reach: float) -> NDArray:
    """Each cell's mode, for values of shape (bands, rows, columns) less their halo. NaN is no data.

    Cells within `radius` whose values differ by under `reach`, as a root mean square over the bands, are neighbours.
    """
    scale = f4(reach * math.sqrt(len(values)))
    scaled = np.where(np.isnan(values).any(axis=0), _NOWHERE, values / scale).astype(np.float32)
    # Each column's window of each row is stored apart, so that any square of cells is one run of memory.
    stripes = np.ascontiguousarray(sliding_window_view(scaled, 2 * radius, axis=2).transpose(0, 2, 1, 3))
    modes = np.empty((len(values), *(side - 2 * halo(radius) for side in values.shape[1:])), np.float32)
    down, across = np.indices((2 * radius, 2 * radius), np.float32).reshape(2, -1) - (radius - 1)
    _filter(modes, stripes.reshape(len(values), -1), values.shape[1], radius, down, across)
    return modes * scale


@summing
def _filter(modes: NDArray, stripes: NDArray, height: int, radius: int, down: NDArray, across: NDArray) -> None:
    bands, size, margin, width = len(modes), np.uint64(len(down)), (_TRAVEL + 1) * radius, 2 * radius
    mode, weights, others = np.empty(bands, np.float32), np.empty(size, np.float32), np.zeros(size, np.float32)
    limit, grey = f4(radius * radius), f4(GREY_LEVELS**2)
    for column in range(modes.shape[2]):
        for row in range(modes.shape[1]):
            origin = ((column + margin - radius + 1) * height + row + margin - radius + 1) * width
            for band in range(bands):
                mode[band] = stripes[band, origin + (radius - 1) * (width + 1)]
            x = y = ZERO
            for turn in range(100 if mode[0] < _NOWHERE else 0):
                left, top = np.floor(x), np.floor(y)
                start, u, v = np.uint64(origin + (int(left) * height + int(top)) * width), x - left, y - top
                for band in range(1, bands):
                    level = mode[band]
                    for k in range(size):
                        others[k] = (others[k] if band > 1 else ZERO) + (stripes[band, start + k] - level) ** 2
                level = mode[0]
                count = east = south = change = ZERO
                for k in range(size):
                    dx, dy, dz = across[k] - u, down[k] - v, stripes[0, start + k] - level
                    weight = ONE if (dx * dx + dy * dy < limit) & (dz * dz + others[k] < ONE) else ZERO
                    weights[k] = weight
                    count, change = count + weight, change + weight * dz
                    east, south = east + weight * dx, south + weight * dy
                if count == 0:
                    break
                x, y, mode[0] = x + east / count, y + south / count, level + change / count
                moved, changed = (east * east + south * south) / count**2, (change / count) ** 2
                for band in range(1, bands):
                    level, change = mode[band], ZERO
                    for k in range(size):
                        change += weights[k] * (stripes[band, start + k] - level)
                    mode[band], changed = level + change / count, changed + (change / count) ** 2
                still = moved + grey * changed if turn else moved / limit + changed
                if still < f4(0.01) or max(abs(x), abs(y)) >= _TRAVEL * radius:
                    break
            for band in range(bands):
                modes[band, row, column] = mode[band] if mode[0] < _NOWHERE else np.nan
