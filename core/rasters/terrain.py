"""The shape of the seabed at one scale, from depths."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..compiled import formula, kernel
from .windows import Block, box, check_size, summed, window_means


@dataclass(frozen=True)
class Bpi:
    """Bathymetric position index: how far a cell stands above a ring of cells, both radii included."""

    inner: int
    outer: int

    def __post_init__(self) -> None:
        check_size(self.size, 3)
        check_size(self.outer - self.inner + 1)

    @property
    def size(self) -> int:
        return 2 * self.outer + 1

    def names(self) -> list[tuple[str, str]]:
        return [("bpi", f"bpi_{self.inner}_{self.outer}")]

    def __call__(self, block: Block) -> NDArray:
        rings = _ring_means(block.table, block.rows, block.columns, self.inner, self.outer)
        return (rings - block.values[block.rows, block.columns])[:, None]


@dataclass(frozen=True)
class Terrain:
    """In a window of an odd width: slope in degrees, eastness and northness of the way down, curvature in 1/m
    (positive on a mound), BPI in metres against the window's outer half, and vector ruggedness (Sappington 2007).

    Slope and curvature come from the mean depths of the window's nine parts, so at 3 cells slope is Horn's.
    """

    window: int

    def __post_init__(self) -> None:
        check_size(self.window, 3)

    @property
    def size(self) -> int:
        return self.window + 2  # The normals at its rim need their neighbours.

    def names(self) -> list[tuple[str, str]]:
        kinds = ("slope", "eastness", "northness", "curvature", "bpi", "ruggedness")
        return [(kind, f"{kind}_{self.window}") for kind in kinds]

    def __call__(self, block: Block) -> NDArray:
        part = self.window // 3 | 1
        step = (self.window - part) // 2
        shifts = (-step, 0, step)
        means = [
            [window_means(block.table, block.rows + r, block.columns + c, part)[0] for c in shifts] for r in shifts
        ]
        east, north, curvature = _surfaces(np.array(means), step * block.metres[:, block.rows])
        gradient, outer = np.hypot(east, north), self.window // 2
        length = np.where(gradient > 1e-7, gradient, np.inf)  # A level seabed faces no way.
        normals = block.kept("normals", lambda: summed(_normals(block.values, block.metres), False))
        resultant = np.linalg.norm(window_means(normals, block.rows, block.columns, self.window), axis=0)
        bpi = Bpi((outer + 1) // 2, outer)(block)
        slope, ruggedness = np.degrees(np.arctan(gradient)), np.maximum(1 - resultant, 0)
        return np.column_stack([slope, east / length, north / length, curvature, bpi, ruggedness])


@formula
def _difference(before: float, middle: float, after: float) -> float:
    """The change across two steps. Where one end has no data, the other half stands for the whole."""
    if np.isnan(before):
        return 2 * (after - middle)
    return 2 * (middle - before) if np.isnan(after) else after - before


@formula
def _horn(first: float, second: float, third: float) -> float:
    """The change for each step, from those across three parallel lines, of which the middle one counts twice."""
    total = weights = 0.0
    for change, weight in ((first, 1.0), (second, 2.0), (third, 1.0)):
        if not np.isnan(change):
            total, weights = total + weight * change, weights + weight
    return total / (2 * weights) if weights else 0.0


@formula
def _gradient(z: NDArray, width: float, height: float) -> tuple[float, float]:
    """Of three by three depths, to the east and the north."""
    east = _horn(
        _difference(z[0, 0], z[0, 1], z[0, 2]),
        _difference(z[1, 0], z[1, 1], z[1, 2]),
        _difference(z[2, 0], z[2, 1], z[2, 2]),
    )
    north = _horn(
        _difference(z[2, 0], z[1, 0], z[0, 0]),
        _difference(z[2, 1], z[1, 1], z[0, 1]),
        _difference(z[2, 2], z[1, 2], z[0, 2]),
    )
    return east / width, north / height


@kernel
def _surfaces(depths: NDArray, spacing: NDArray) -> NDArray:
    """For depths of shape (3, 3, places): the gradient to the east and north, and the Laplacian."""
    found = np.empty((3, depths.shape[2]))
    for place in range(depths.shape[2]):
        z, width, height = depths[:, :, place], spacing[0, place], spacing[1, place]
        found[0, place], found[1, place] = _gradient(z, width, height)
        across, along = (z[1, 0] + z[1, 2] - 2 * z[1, 1]) / width**2, (z[0, 1] + z[2, 1] - 2 * z[1, 1]) / height**2
        found[2, place] = (0 if np.isnan(across) else across) + (0 if np.isnan(along) else along)
    return found


@kernel
def _normals(depths: NDArray, metres: NDArray) -> NDArray:
    normals = np.full((depths.shape[0], depths.shape[1], 3), np.nan)
    for row in range(1, depths.shape[0] - 1):
        for column in range(1, depths.shape[1] - 1):
            if not np.isnan(depths[row, column]):
                around = depths[row - 1 : row + 2, column - 1 : column + 2]
                east, north = _gradient(around, metres[0, row], metres[1, row])
                up = 1 / math.sqrt(1 + east * east + north * north)
                normals[row, column, 0], normals[row, column, 1], normals[row, column, 2] = east * up, north * up, up
    return normals


@kernel
def _ring_means(table: NDArray, rows: NDArray, columns: NDArray, inner: int, outer: int) -> NDArray:
    """Each row of a disc is one run of cells. The ring is the outer disc less the cells nearer than `inner`."""
    counts, totals = np.zeros(len(rows)), np.zeros(len(rows))
    for sign, squared in ((1, outer * outer), (-1, inner * inner - 1)):
        for down in range(-outer, outer + 1):
            if down * down <= squared:
                half = int(math.sqrt(squared - down * down + 0.5))
                for place in range(len(rows)):
                    top, bottom = np.uint64(rows[place] + down), np.uint64(rows[place] + down + 1)
                    left, right = np.uint64(columns[place] - half), np.uint64(columns[place] + half + 1)
                    counts[place] += sign * box(table, top, left, bottom, right, 0)
                    totals[place] += sign * box(table, top, left, bottom, right, 1)
    return np.where(counts > 0, totals / counts, np.nan)
