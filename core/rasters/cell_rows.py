"""The cells of a stack of rasters as rows of numbers that can be compared by distance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..compiled import kernel
from ..errors import InputError
from ..work import Work
from .bands import MOST_BANDS, Band
from .class_maps import ClassMap
from .features import READ, FeatureGrid, Source, features_at, scattered
from .grid import Grid, Tile
from .neighbourhoods import Moments, Value
from .windows import Block, summed, window_means


@dataclass(frozen=True)
class Level(Moments):
    """The mean of a window."""

    def names(self) -> list[tuple[str, str]]:
        return [("mean", "")]

    def __call__(self, block: Block) -> NDArray:
        return super().__call__(block)[:, :1] if self.size > 1 else Value()(block)


@dataclass(frozen=True)
class Shares:
    """The share of each class in a window. A class's code is no quantity."""

    size: int
    classes: dict[int, str]

    def names(self) -> list[tuple[str, str]]:
        return [("share", f": {name}") for name in self.classes.values()]

    def __call__(self, block: Block) -> NDArray:
        members = (np.where(np.isnan(block.values), np.nan, block.values == code) for code in self.classes)
        tables = (summed(member[..., None], False) for member in members)
        return np.column_stack([window_means(table, block.rows, block.columns, self.size)[0] for table in tables])


@dataclass(frozen=True)
class CellRows:
    cells: FeatureGrid

    @classmethod
    def of(cls, bands: Sequence[Band], grid: Grid, window: int) -> "CellRows":
        sources = []
        for band in bands:
            names = _class_names(band)
            sources.append(Source(band, [Shares(window, names) if names else Level(window)], (0, 1)))
        return cls(FeatureGrid.over(sources, grid, 1))

    def names(self) -> list[str]:
        return [source.band.title + name for source in self.cells.sources for _, name in source.measures[0].names()]

    def scales(self, x: NDArray) -> NDArray:
        """Each column's standard deviation. Shares or probabilities of classes have one scale, and together count as
        one band: each by itself, a rare class would outweigh the others."""
        variances = x.var(axis=0)
        files = np.array([str(source.band.raster.path) for source in self.cells.sources for _ in range(source.width)])
        for own in (files == file for file in set(files)):
            if x[:, own].min() > -1e-6 and np.allclose(x[:, own].sum(axis=1), 1, atol=0.02):
                variances[own] = variances[own].sum()
        return np.where(variances > 1e-12 * x.mean(axis=0) ** 2, np.sqrt(variances), np.inf)

    def sample(self, most: int, work: Work) -> tuple[NDArray, NDArray]:
        """Cells from all over, and the one east of each, in an order that looks random but depends only on place.

        Only a share of the cells is looked at, and then a larger one if too few of those had data.
        """
        share = 4 * most / (self.cells.grid.height * self.cells.grid.width)
        while True:
            tiles = self.cells.grid.cut(*READ) if share < 0.1 else self.cells.tiles()  # Few cells need little memory.
            found = work.map(partial(self._pairs, share), tiles)
            luck, pairs = map(np.concatenate, zip(*found, strict=True))
            if len(luck) >= most or share >= 1:
                cells, beside = pairs[np.argsort(luck)[:most]].astype(float).swapaxes(0, 1)
                return cells, beside
            share *= 2 * most / (len(luck) + 3)

    def _pairs(self, share: float, tile: Tile) -> tuple[NDArray, NDArray]:
        grid = self.cells.grid
        luck, rows, columns = _lucky(tile.row, tile.column, tile.height, tile.width, grid.width, share)
        positions = grid.positions(rows.repeat(2) + 0.5, (columns[:, None] + (0.5, 1.5)).ravel())
        covered, x = features_at(self.cells.sources, grid.crs, *positions)
        return luck[covered[::2]], scattered(x, covered).T.reshape(len(luck), 2, x.shape[1])[covered[::2]]


def _class_names(band: Band) -> dict[int, str]:
    """Those of a class map. Any other raster has none."""
    try:
        names = dict(ClassMap.open(band.raster.path).names)
    except InputError:
        return {}
    if len(names) > MOST_BANDS:
        raise InputError(band.raster.path, f"it has over {MOST_BANDS} classes. Merge some, or leave it out.")
    return names


@kernel
def _lucky(top: int, left: int, height: int, width: int, whole_width: int, share: float) -> tuple[NDArray, ...]:
    """A share of a tile's cells: their luck, from the mixing step of SplitMix64, and their rows and columns."""
    found, count = np.empty((3, height * width), np.uint64), 0
    for row in range(top, top + height):
        for column in range(left, left + width):
            bits = np.uint64(row * whole_width + column)
            bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            bits ^= bits >> np.uint64(31)
            if bits >> np.uint64(11) < share * 2**53:
                found[0, count], found[1, count], found[2, count] = bits, row, column
                count += 1
    return found[0, :count].copy(), found[1, :count], found[2, :count]
