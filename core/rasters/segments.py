"""Segments of a mosaic. Tiles are filtered and labelled alone, and their regions are merged over the whole map.

Regions are known by their first cell, and their sums are whole numbers, so nothing depends on the tiles.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..compiled import formula, kernel
from ..errors import BenthoscopeError
from ..work import Work, checkpoint
from .bands import Band
from .grid import Grid, Tile
from .mean_shift import GREY_LEVELS, halo, mean_shift
from .regions import root

MOST_REGIONS = 12_000_000  # Before merging
_SIDE = 256
_UNIT = 4096  # Steps of the whole-number sums in the range radius


def cell_noise(bands: Sequence[Band]) -> float:
    """The standard deviation of a cell, from the differences between cells three apart, without the largest."""
    spreads = []
    for band in bands:
        changes: list[NDArray] = []
        for strip in band.raster.grid.scattered_bands():
            with band.raster.reader() as reader:
                values = band.read(reader, strip)
            change = abs(np.append(values[::3, 3:] - values[::3, :-3], values[3:, ::3] - values[:-3, ::3]))
            changes += [change[np.isfinite(change)]] if np.isfinite(change).any() else []
            if len(changes) == 4:
                break
        every = np.concatenate([[0], *changes], dtype=np.float32)
        every.partition(last := len(every) * 4 // 5)
        spreads.append(max(every[: 1 + last].mean(dtype=float) / 0.791, np.ptp(band.span()) / 500))
    return float(np.sqrt(np.mean(np.square(spreads))))


@dataclass(frozen=True)
class _Regions:
    """Those of one tile, with a rim of one cell that belongs to its neighbours."""

    firsts: NDArray  # The first cell of each, numbered over the whole grid
    sums: NDArray  # Its cells in the tile itself, and their values in each band
    pairs: NDArray  # Those that touch
    rim: NDArray  # The cells on both sides of the tile's edges, and their regions


@dataclass(frozen=True)
class Segments:
    grid: Grid
    folder: Path
    numbers: dict[Tile, NDArray]  # For each tile's own regions, after a 0 for no data
    count: int

    @classmethod
    def of(
        cls, bands: Sequence[Band], radius: int, reach: float, smallest: int, folder: Path, work: Work
    ) -> "Segments":
        """The tiles' labels wait in `folder`."""
        grid, found = bands[0].raster.grid, list[_Regions]()
        tiles, starts = grid.cut(_SIDE, _SIDE), [0]

        def take(regions: _Regions) -> None:
            found.append(regions)
            starts.append(starts[-1] + len(regions.firsts))
            if starts[-1] > MOST_REGIONS:
                raise BenthoscopeError(
                    f"The mosaic breaks into over {MOST_REGIONS:,} pieces. Give a larger RANGE, larger cells, "
                    "or a part of it."
                )

        work.part(0, 0.9).reduce(partial(_regions, bands, radius, reach, folder), tiles, take)
        (numbers,) = work.part(0.9, 1).map(partial(_merged, starts, smallest), [found])
        parts = {
            tile: np.append(0, numbers[a:b]) for tile, a, b in zip(tiles, starts, starts[1:], strict=False) if b > a
        }
        return cls(grid, folder, parts, int(numbers.max(initial=0)))

    def tile(self, tile: Tile) -> tuple[Tile, list[NDArray]]:
        return tile, [self.numbers[tile].astype(np.uint32)[np.load(_file(self.folder, tile))["labels"]]]


def _file(folder: Path, tile: Tile) -> Path:
    return folder / f"{tile.row}_{tile.column}.npz"


def _regions(bands: Sequence[Band], radius: int, reach: float, folder: Path, tile: Tile) -> _Regions:
    area = tile.grown(1)
    with bands[0].raster.reader() as reader:
        values = np.array([band.read(reader, area.grown(halo(radius))) for band in bands])
    if np.isnan(values).all():
        return _Regions(
            np.empty(0, int), np.empty((0, 1 + len(bands)), int), np.empty((0, 2), np.int32), np.empty((2, 0), int)
        )
    modes = mean_shift(values, radius, reach) / np.float32(reach)
    labels, pairs = _label(modes, len(bands) / GREY_LEVELS**2)
    count, inner = int(labels.max()), labels[1:-1, 1:-1]
    rows, columns = area.row + np.arange(area.height), area.column + np.arange(area.width)
    cells = rows[:, None] * bands[0].raster.grid.width + columns
    steps = np.rint(np.nan_to_num(modes[:, 1:-1, 1:-1]) * _UNIT).reshape(len(bands), -1)
    sums = np.array([np.bincount(inner.ravel(), weights, count + 1)[1:] for weights in (None, *steps)], np.int64).T
    numbers, first = np.unique(labels, return_index=True)
    rim = labels > 0
    rim[2:-2, 2:-2] = False
    np.savez_compressed(_file(folder, tile), labels=inner)
    pairs = _distinct(pairs - 1, count)
    return _Regions(cells.ravel()[first[numbers > 0]], sums, pairs, np.array([cells[rim], labels[rim] - 1]))


def _distinct(pairs: NDArray, count: int) -> NDArray:
    """Of different regions, each once and in order."""
    low, high = np.minimum(*pairs.T), np.maximum(*pairs.T)
    keys = np.sort((low.astype(np.int64) * count + high)[low < high])
    return np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], count)).astype(np.int32)


def _merged(starts: list[int], smallest: int, found: list[_Regions]) -> NDArray:
    """Each region's segment, from 1 in the order of their first cells."""
    order = np.argsort(np.concatenate([part.firsts for part in found]), kind="stable")
    ranks, count = np.argsort(order).astype(np.int32), len(order)
    sums, parents = np.concatenate([part.sums for part in found])[order], np.arange(count, dtype=np.int32)
    pairs = np.concatenate([ranks[part.pairs + start] for part, start in zip(found, starts, strict=False)])
    cells, owners = np.concatenate([part.rim + np.array([[0], [s]]) for part, s in zip(found, starts, strict=False)], 1)
    found.clear()
    owners = ranks[owners[np.argsort(cells)]]
    shared = np.flatnonzero(np.diff(np.sort(cells)) == 0)
    _merge(parents, sums, np.column_stack([owners[shared], owners[shared + 1]]), math.inf, 0)

    # Fuse regions that are alike, and then absorb small ones, by rising size so that they cannot creep together.
    sizes = [size for size in (2, 4, 8, 16, 32, 64, 256, 1024, 4096) if size < smallest]
    fuse = ((sums.shape[1] - 1) * (_UNIT / 2) ** 2, 0)
    for limit, size in (fuse, *((0.0, size) for size in (*sizes, smallest)), fuse):
        while True:
            checkpoint()
            pairs = _distinct(parents[pairs], count)
            nearest_first = np.argsort(_differences(sums, pairs), kind="stable")
            if not _merge(parents, sums, pairs[nearest_first], limit, size):
                break
    is_first = (parents == np.arange(count)) & (sums[:, 0] > 0)
    return np.asarray(np.cumsum(is_first, dtype=np.uint32)[parents[ranks]])


@formula
def _difference(sums: NDArray, one: int, other: int) -> float:
    total = 0.0
    for band in range(1, sums.shape[1]):
        total += (sums[one, band] / max(sums[one, 0], 1) - sums[other, band] / max(sums[other, 0], 1)) ** 2
    return total


@kernel
def _differences(sums: NDArray, pairs: NDArray) -> NDArray:
    return np.array([np.float32(_difference(sums, pairs[k, 0], pairs[k, 1])) for k in range(len(pairs))])


@kernel
def _merge(parents: NDArray, sums: NDArray, pairs: NDArray, limit: float, size: int) -> int:
    """Merge pairs in turn that differ by under `limit` as they are by then, or of which one is under `size`."""
    merges = 0
    for pair in range(len(pairs)):
        one, other = root(parents, pairs[pair, 0]), root(parents, pairs[pair, 1])
        smaller = min(sums[one, 0], sums[other, 0])
        allowed = limit * (0.25 + 0.75 * 100 / (100 + smaller))  # The means of large regions are known better.
        if one != other and (smaller < size or _difference(sums, one, other) < allowed):
            one, other = min(one, other), max(one, other)
            parents[other], merges = one, merges + 1
            for k in range(sums.shape[1]):
                sums[one, k] += sums[other, k]
    for region in range(len(parents)):
        parents[region] = parents[parents[region]]
    return merges


@kernel
def _label(modes: NDArray, limit: float) -> tuple[NDArray, NDArray]:
    """Join cells that touch, also at a corner, and differ by little. Gives labels from 1, and those that touch.

    Small differences add up along a gradient, so no region may cross a multiple of half the range.
    """
    height, width = modes.shape[1:]
    parents, touching, count = (
        np.arange(height * width).astype(np.int32),
        np.empty((4 * height * width, 2), np.int32),
        0,
    )
    for row in range(height):
        for column in range(width):
            for r, c in ((row, column - 1), (row - 1, column - 1), (row - 1, column), (row - 1, column + 1)):
                if r >= 0 and 0 <= c < width:
                    difference, alike = 0.0, True
                    for band in range(len(modes)):
                        difference += (modes[band, row, column] - modes[band, r, c]) ** 2
                        alike &= np.floor(2 * modes[band, row, column]) == np.floor(2 * modes[band, r, c])
                    if difference < limit and alike:
                        one, other = root(parents, row * width + column), root(parents, r * width + c)
                        parents[max(one, other)] = min(one, other)
                    elif difference >= 0:
                        touching[count, 0], touching[count, 1], count = row * width + column, r * width + c, count + 1
    labels, regions, first = np.zeros(height * width, np.int32), 0, modes[0].ravel()
    for cell in range(len(labels)):
        if not np.isnan(first[cell]):
            regions += parents[cell] == cell
            labels[cell] = regions if parents[cell] == cell else labels[parents[cell]]
    for pair in range(count):
        touching[pair, 0], touching[pair, 1] = labels[touching[pair, 0]], labels[touching[pair, 1]]
    return labels.reshape(height, width), touching[:count]
