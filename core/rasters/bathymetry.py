"""The seabed's slope from a bathymetry raster in any CRS."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import Resampling
from rasterio.transform import Affine
from rasterio.vrt import WarpedVRT
from scipy import ndimage

from ..errors import InputError
from ..files.crs import Projection, parse_crs, transformer
from .bands import holds_elevations
from .library import open_raster

_PATCH = 256  # Cells read at a time


@dataclass(frozen=True)
class Bathymetry:
    path: Path
    projection: Projection
    cell: float  # In the projection's units
    elevations: bool
    stamp: tuple[tuple[int, int], ...]  # The size and time of its files, so that a changed raster is another

    @classmethod
    def open(cls, path: Path, projection: Projection, holds: str = "auto") -> "Bathymetry":
        """`holds` is 'depths', 'elevations', or 'auto' to tell by the sign of the values."""
        with open_raster(path) as raster:
            column, row = raster.width / 2, raster.height / 2
            corners = raster.xy([row, row, row + 1], [column, column + 1, column])
            x, y = transformer(raster.crs.to_wkt(), projection.crs).transform(*corners)
            cell = math.sqrt(abs((x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])))
            shape = (min(raster.height, 512), min(raster.width, 512))
            sample = np.ma.masked_invalid(raster.read(1, out_shape=shape, masked=True)).compressed()
            sample = sample * raster.scales[0] + raster.offsets[0]
            stamp = tuple(
                (own.stat().st_size, own.stat().st_mtime_ns) for own in map(Path, raster.files) if own.exists()
            )
        if not (len(sample) and 0 < cell < math.inf):
            raise InputError(path, "it has no depths near the survey. Choose a raster that covers it.")
        return cls(path, projection, cell, holds_elevations(sample, holds), stamp)

    def gradients(self, x: NDArray, y: NDArray) -> NDArray:
        """The gradient of depth to the east and north at each position, shape (2, n). NaN off the raster."""
        gradients = np.full((2, len(x)), np.nan, np.float32)
        placed = np.flatnonzero(np.isfinite(x + y))
        columns, rows = x[placed] / self.cell, -y[placed] / self.cell
        patches = np.floor(columns / _PATCH) + 1j * np.floor(rows / _PATCH)
        changes = np.flatnonzero(np.diff(patches, prepend=np.nan) != 0)
        with open_raster(self.path) as raster:
            scale = (-1 if self.elevations else 1) * raster.scales[0] * self.projection.unit / self.cell
            for patch in np.unique(patches[changes]):
                left, top, size = patch.real * _PATCH - 2, patch.imag * _PATCH - 2, _PATCH + 4
                with WarpedVRT(
                    raster, crs=parse_crs(self.projection.crs).to_wkt(), width=size, height=size,
                    transform=Affine(self.cell, 0, left * self.cell, 0, -self.cell, -top * self.cell),
                    resampling=Resampling.bilinear, dtype="float32", nodata=np.nan,
                ) as warped:  # fmt: skip
                    south, east = np.gradient(warped.read(1) * scale)
                here = patches == patch
                places = (rows[here] - top - 0.5, columns[here] - left - 0.5)
                for axis, gradient in enumerate((east, -south)):
                    gradients[axis, placed[here]] = ndimage.map_coordinates(gradient, places, order=1)
        return gradients
