"""Features of bands at any positions. Each band is measured on its own grid, so none is resampled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..columns import rows_by_key
from ..compiled import kernel
from ..errors import BenthoscopeError
from ..files.crs import transformer
from ..files.staging import Staging
from ..work import Work, checkpoint
from .aligned import cell_metres, same_crs
from .bands import Band
from .grid import LONGEST_SIDE, Grid, Tile
from .styles import QUANTITY
from .windows import Block, Measure
from .writing import RasterOutputs

READ = (512, 1024)  # The most rows and columns read at once, without their halo


@dataclass(frozen=True)
class Source:
    """A band, and what to measure in it."""

    band: Band
    measures: Sequence[Measure]
    span: tuple[float, float]  # Of its grey levels

    @property
    def width(self) -> int:
        return sum(len(measure.names()) for measure in self.measures)

    def fill(self, found: NDArray, wanted: NDArray, crs: str, x: NDArray, y: NDArray) -> None:
        """Write the features of the wanted positions. Those on no data stop being wanted."""
        grid = self.band.raster.grid
        if not same_crs(crs, grid.crs):
            x, y = transformer(crs, grid.crs).transform(x, y)
        rows, columns = map(np.ascontiguousarray, grid.places(x, y))
        places, rows, columns = _cells(wanted, rows, columns, grid.height, grid.width)
        for near in _clusters(rows, columns):
            checkpoint()
            block, covered = self._block(wanted, places[near], rows[near], columns[near])
            if len(covered):
                parts = [measure(block) for measure in self.measures]
                found[slice(None) if len(covered) == len(found) else covered] = np.concatenate(
                    parts, axis=1, dtype=np.float32
                )

    def _block(self, wanted: NDArray, places: NDArray, rows: NDArray, columns: NDArray) -> tuple[Block, NDArray]:
        """With the places that have data."""
        halo, top, left = max(measure.size for measure in self.measures) // 2, int(rows.min()), int(columns.min())
        tile = Tile(top, left, int(rows.max()) + 1 - top, int(columns.max()) + 1 - left).grown(halo)
        with self.band.raster.reader() as reader:
            values = self.band.read(reader, tile)
        count = _keep_covered(values, tile.row, tile.column, wanted, places, rows, columns)
        grid = self.band.raster.grid
        metres = cell_metres(grid, np.arange(tile.row, tile.row + tile.height).clip(0, grid.height - 1))
        return Block(values, rows[:count], columns[:count], metres, self.span), places[:count]


@kernel
def _cells(wanted: NDArray, rows: NDArray, columns: NDArray, height: int, width: int) -> tuple[NDArray, ...]:
    """The wanted places that lie on a grid, and their whole rows and columns. Others stop being wanted."""
    found, count = np.empty((3, len(wanted)), np.int64), 0
    for place in range(len(wanted)):
        row, column = rows[place] + 1e-6, columns[place] + 1e-6
        if wanted[place] and 0 <= row < height and 0 <= column < width:
            found[0, count], found[1, count], found[2, count] = place, row, column
            count += 1
        else:
            wanted[place] = False
    return found[0, :count], found[1, :count], found[2, :count]


@kernel
def _keep_covered(
    values: NDArray, top: int, left: int, wanted: NDArray, places: NDArray, rows: NDArray, columns: NDArray
) -> int:
    """Move the places with data to the front, with their rows and columns among the values, and count them.

    Others stop being wanted.
    """
    count = 0
    for at in range(len(places)):
        row, column = rows[at] - top, columns[at] - left
        if np.isnan(values[np.uint64(row), np.uint64(column)]):
            wanted[places[at]] = False
        else:
            places[count], rows[count], columns[count] = places[at], row, column
            count += 1
    return count


def _clusters(rows: NDArray, columns: NDArray) -> Sequence[NDArray | slice]:
    """The places, in sets that are each read at once."""
    if not len(rows):
        return []
    if np.ptp(rows) < READ[0] and np.ptp(columns) < READ[1]:
        return [slice(None)]
    return rows_by_key((rows - rows.min()) // READ[0] * LONGEST_SIDE + (columns - columns.min()) // READ[1])


def features_at(sources: Sequence[Source], crs: str, x: NDArray, y: NDArray) -> tuple[NDArray, NDArray]:
    """Which positions have data in every band, and their features, shape (those positions, features)."""
    edges = np.cumsum([0, *(source.width for source in sources)])
    found, covered = np.empty((len(x), edges[-1]), np.float32), np.ones(len(x), bool)
    for source, start, end in zip(sources, edges, edges[1:], strict=False):
        source.fill(found[:, start:end], covered, crs, x, y)
    return covered, found if covered.all() else found.compress(covered, axis=0)


@dataclass(frozen=True)
class FeatureGrid:
    """The features at the middle of each cell of a grid."""

    sources: Sequence[Source]
    grid: Grid
    step: float  # The grid's cells, in those of the finest band

    @classmethod
    def over(cls, sources: Sequence[Source], finest: Grid, step: float) -> "FeatureGrid":
        """The grid begins at the corner of `finest`, and holds the cells whose middles lie on it."""
        height, width = (math.ceil(side / step - 0.5 - 1e-6) for side in (finest.height, finest.width))
        if not (min(height, width) > 0 and max(height, width) <= LONGEST_SIDE):
            raise BenthoscopeError(
                f"Cells of {step:g} times the raster's make a grid of {width:,} by {height:,}, and it must have from 1 "
                f"to {LONGEST_SIDE:,} a side. Choose {'smaller' if min(height, width) < 1 else 'larger'} cells, "
                "through CELL_SIZE or STEP."
            )
        return cls(sources, replace(finest, cell=finest.cell * step, height=height, width=width), step)

    def tiles(self, outputs: int = 0) -> list[Tile]:
        """Each is read at once, and its features, or so many outputs, take 32 MB at most."""
        cells = min(2**23 // max(sum(source.width for source in self.sources), 8 * outputs), 2**17)
        height = 2 ** int(math.log2(np.clip(min(READ[0] / self.step, math.sqrt(cells)), 1, 256)))
        width = 2 ** int(math.log2(max(min(READ[1] / self.step, cells / height), 1)))
        return self.grid.cut(height, width)

    def features(self, tile: Tile) -> tuple[NDArray, NDArray]:
        """As `features_at`, for the tile's cells row by row."""
        return features_at(self.sources, self.grid.crs, *self.grid.middles(tile).T)

    def files(self) -> str:
        return " and ".join(dict.fromkeys(source.band.raster.path.name for source in self.sources))

    def write(self, path: Path, work: Work) -> None:
        """The features as the named bands of one raster."""
        names = [
            name + f" ({source.band.raster.bands[source.band.number - 1]})" * (len(self.sources) > 1)
            for source in self.sources
            for measure in source.measures
            for _, name in measure.names()
        ]
        with Staging() as staging, RasterOutputs(staging, self.grid, work.workers) as outputs:
            outputs.add(path, names, QUANTITY)
            work.reduce(self._bands, self.tiles(), outputs.write)

    def _bands(self, tile: Tile) -> tuple[Tile, list[NDArray]]:
        """A gap in one source leaves the others whole."""
        found = [replace(self, sources=[source]).features(tile) for source in self.sources]
        if not any(len(features) for _, features in found):
            return tile, []
        return tile, [np.concatenate([scattered(features, covered) for covered, features in found])]


def scattered(values: NDArray, covered: NDArray, nodata: float = math.nan) -> NDArray:
    """Values of shape (covered cells, ...) as bands of all the cells."""
    if len(values) == len(covered):
        return np.ascontiguousarray(values.T)
    bands = np.full((*values.shape[1:], len(covered)), nodata, values.dtype)
    bands[..., covered] = values.T
    return bands
