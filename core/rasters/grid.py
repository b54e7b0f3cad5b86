"""North-up grids and their tiles."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import BenthoscopeError
from ..files.crs import Projection, parse_crs

TILE = 512
LONGEST_SIDE = 500_000  # Cells


@dataclass(frozen=True, order=True)
class Tile:
    """A rectangle of a grid's cells. With a halo it may reach outside the grid."""

    row: int
    column: int
    height: int
    width: int

    def grown(self, halo: int) -> "Tile":
        return Tile(self.row - halo, self.column - halo, self.height + 2 * halo, self.width + 2 * halo)

    def inside(self, halo: int) -> tuple[slice, slice]:
        """This tile's rows and columns within itself grown by `halo`."""
        return slice(halo, halo + self.height), slice(halo, halo + self.width)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.height), slice(self.column, self.column + self.width)

    def cut(self, height: int, width: int) -> list["Tile"]:
        bottom, right = self.row + self.height, self.column + self.width
        return [
            Tile(row, column, min(height, bottom - row), min(width, right - column))
            for row in range(self.row, bottom, height)
            for column in range(self.column, right, width)
        ]

    def halves(self) -> tuple["Tile", "Tile"]:
        """Cut across its longer side."""
        if self.height > self.width:
            half = self.height // 2
            return replace(self, height=half), replace(self, row=self.row + half, height=self.height - half)
        half = self.width // 2
        return replace(self, width=half), replace(self, column=self.column + half, width=self.width - half)


@dataclass(frozen=True)
class Grid:
    crs: str
    west: float
    north: float
    cell: float  # Its width, in the CRS's units
    height: int
    width: int
    aspect: float = 1.0  # A cell's height over its width

    @classmethod
    def covering(cls, bounds: tuple[float, ...], metres: float, projection: Projection) -> "Grid":
        """Cells lie at whole multiples of their size, so that maps of one cell size line up."""
        cell = metres * projection.unit
        west, south, east, north = (math.floor(edge / cell) for edge in bounds)
        height, width = north - south + 1, east - west + 1
        if max(height, width) > LONGEST_SIDE:
            raise BenthoscopeError(
                f"Cells of {metres:g} m make a grid of {width:,} by {height:,}, and the limit is "
                f"{LONGEST_SIDE:,} a side. Choose larger cells, or select lines that lie closer together."
            )
        return cls(projection.crs, west * cell, (north + 1) * cell, cell, height, width)

    @property
    def cell_height(self) -> float:
        return self.cell * self.aspect

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return self.west, self.north - self.height * self.cell_height, self.west + self.width * self.cell, self.north

    def tile(self, down: int, across: int, side: int = 0) -> Tile:
        side = side or TILE
        row, column = down * side, across * side
        return Tile(row, column, min(side, self.height - row), min(side, self.width - column))

    def tiles(self) -> list[Tile]:
        downs, acrosses = range(math.ceil(self.height / TILE)), range(math.ceil(self.width / TILE))
        return [self.tile(down, across) for down in downs for across in acrosses]

    def bands(self) -> list[Tile]:
        """Tiles as wide as is practical. A file stored in strips is then decoded once, not once for each tile."""
        width = min(self.width, 32 * TILE)
        return self.cut(TILE // 2 * max(16 * TILE // width, 1), width)

    def scattered_bands(self) -> list[Tile]:
        """The bands in an order that soon reaches all over the grid."""
        bands = self.bands()
        return [bands[place] for place in np.argsort(np.arange(len(bands)) * 0.618034 % 1)]

    def cut(self, height: int, width: int) -> list[Tile]:
        return Tile(0, 0, self.height, self.width).cut(height, width)

    def part(self, tile: Tile) -> "Grid":
        west, north = self.west + tile.column * self.cell, self.north - tile.row * self.cell_height
        return replace(self, west=west, north=north, height=tile.height, width=tile.width)

    def near(self, x: Any) -> Any:
        """Longitudes as this grid counts them, which may be past 180. Any other x stays as it is."""
        if not (self.crs and parse_crs(self.crs).is_geographic):
            return x
        return x - 360 * np.rint(np.nan_to_num(x - self.west - self.width * self.cell / 2) / 360)

    def places(self, x: Any, y: Any) -> tuple[Any, Any]:
        """The row and column of positions, with fractions."""
        return (self.north - y) / self.cell_height, (self.near(x) - self.west) / self.cell

    def positions(self, rows: Any, columns: Any) -> tuple[Any, Any]:
        return self.west + columns * self.cell, self.north - rows * self.cell_height

    def middles(self, tile: Tile) -> NDArray:
        """The x and y of a tile's cells, row by row, shape (cells, 2)."""
        rows, columns = np.ogrid[tile.slices]
        return np.array(np.broadcast_arrays(*self.positions(rows + 0.5, columns + 0.5))).reshape(2, -1).T


def round_size(metres: float) -> float:
    """The smallest of 1, 2, 2.5, 5, 10, 20... that is nearly as large as this."""
    power = 10.0 ** math.floor(math.log10(metres))
    return next(round(step * power, 6) for step in (1, 2, 2.5, 5, 10) if step * power >= 0.9 * metres)
