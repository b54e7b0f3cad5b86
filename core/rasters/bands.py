"""The bands of users' rasters that hold measurements, and the values that each spans."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..work import Work
from .aligned import Raster, Reader, cell_size
from .grid import Grid, Tile

MOST_BANDS = 200


@dataclass(frozen=True, eq=False)
class Band:
    raster: Raster
    number: int
    sample: NDArray  # Some of its values, from all over it
    eight_bit: bool
    flag: bool = False  # Whether it seems to hold processing flags
    blank: float = math.nan  # The value of a border that the file does not declare as no data
    sign: int = 1  # -1 turns elevations into depths

    @property
    def name(self) -> str:
        """The band's own name, or nothing."""
        name = self.raster.bands[self.number - 1]
        return "" if name == f"band {self.number}" else name

    @property
    def title(self) -> str:
        several = len(self.raster.bands) > 1
        return self.raster.path.stem + f" ({self.raster.bands[self.number - 1]})" * several

    @property
    def metres(self) -> float:
        return cell_size(self.raster.grid)

    def span(self) -> tuple[float, float]:
        """The values to spread grey levels over: all 256 of an 8-bit band, or else all but the wildest."""
        low, high = (-0.5, 255.5) if self.eight_bit else np.percentile(self.sample, (0.1, 99.9))
        return float(low), float(high if high > low else low + 1)

    def read(self, reader: Reader, tile: Tile, grid: Grid | None = None) -> NDArray:
        """A tile of its own grid or of another, in single precision, with NaN for no data."""
        values = _measurements(reader, tile, self.number, grid)
        if not math.isnan(self.blank):
            values[values == self.blank] = np.nan
        return values if self.sign > 0 else -values


def _measurements(reader: Reader, tile: Tile, number: int, grid: Grid | None = None) -> NDArray:
    """Many files do not declare that -9999 and the largest floats mean no data."""
    stored, nodata = reader.stored(grid or reader.raster.grid, tile, number)
    missing = stored == nodata if np.isfinite(nodata) else np.zeros(stored.shape, bool)
    if stored.dtype.itemsize > 1:
        missing |= (stored == -9999) | (stored > 1e30) | (stored < -1e30)
    with np.errstate(over="ignore"):
        values = stored.astype(np.float32, order="C")
    values[missing] = np.nan
    scale, offset = reader.source.scales[number - 1], reader.source.offsets[number - 1]
    return values if (scale, offset) == (1, 0) else values * np.float32(scale) + np.float32(offset)


def measured_bands(paths: Sequence[Path], work: Work, known: Collection[tuple[int, str]] = ()) -> list[Band]:
    """The bands of these rasters, without alpha, processing flags, and the copies in a grey picture.

    Those whose number and name are `known` are kept however much they look like flags.
    """
    rasters = [Raster.open(path) for path in dict.fromkeys(paths)]
    if sum(len(raster.bands) for raster in rasters) > MOST_BANDS:
        raise InputError(paths[-1], f"with it there are over {MOST_BANDS} bands. Keep those that matter most.")
    bands = []
    for raster, every in zip(rasters, work.map(_measured, rasters), strict=True):
        found = [band for band in every if not band.flag or (band.number, band.name) in known] or every[:1]
        if len(found) < len(raster.bands):
            used = ", ".join(raster.bands[band.number - 1] for band in found)
            work.log(
                f"{raster.path.name}: using {used}. Its other bands are flags, copies or empty. To use one, give it as "
                "a file of its own."
            )
        _tell_of_border(found[0], work)
        bands += found
    return bands


def depth_band(path: Path, holds: str, work: Work) -> Band:
    """A raster's first band as depth. `holds` is 'depths', 'elevations', or 'auto' to tell by the sign."""
    band = work.map(_measured, [Raster.open(path)])[0][0]
    _tell_of_border(band, work)
    sign = -1 if holds_elevations(band.sample, holds) else 1
    reading = f"{path.name}: {band.raster.bands[band.number - 1]} is read as {'depths' if sign > 0 else 'elevations'}."
    if holds == "auto" and (sign * band.sample < 0).mean() > 0.1:
        work.warn(f"{reading} It has many values of each sign, so that is a guess: choose BATHYMETRY_HOLDS.")
    else:
        work.log(reading)
    return replace(band, sign=sign, sample=sign * band.sample, eight_bit=False)


def _tell_of_border(band: Band, work: Work) -> None:
    if not math.isnan(band.blank):
        work.warn(f"{band.raster.path.name} has a border of {band.blank:g}, so that value is taken as no data.")


def holds_elevations(sample: NDArray, holds: str) -> bool:
    return bool(np.median(sample) < 0) if holds == "auto" else holds == "elevations"


def _measured(raster: Raster) -> list[Band]:
    with raster.reader() as reader:
        source = reader.source
        numbers = [n for n, kind in enumerate(source.colorinterp, 1) if kind.name != "alpha"]
        plain = [source.dtypes[n - 1] == "uint8" and source.scales[n - 1] == 1 for n in numbers]
    bands: list[Band] = []
    for number, sample, eight_bit in zip(numbers, _samples(raster, numbers), plain, strict=True):
        if len(sample) and not any(np.array_equal(sample, band.sample) for band in bands):
            bands.append(Band(raster, number, sample, eight_bit, _is_flag(sample)))
    if not bands:
        raise InputError(raster.path, "all its cells are empty. Choose a raster that holds data.")
    return [_without_border(band) for band in bands]


def _without_border(band: Band) -> Band:
    """Exports often fill the space round a survey with black or white. It shows as a corner of exactly that value."""
    grid, values = band.raster.grid, np.unique(band.sample)
    with band.raster.reader() as reader:
        places = product((0, grid.height - 4), (0, grid.width - 4))
        corners = [band.read(reader, Tile(row, column, 4, 4)) for row, column in places]
    for blank in (0, 255) if len(values) > 16 else ():
        if any((corner == blank).all() for corner in corners) and (band.sample == blank).mean() > 0.01:
            sample = band.sample[band.sample != blank]
            return replace(band, blank=blank, sample=sample, flag=_is_flag(sample))
    return band


def _is_flag(sample: NDArray) -> bool:
    """Whole numbers, nearly all the same."""
    return bool((sample == np.median(sample)).mean() > 0.9 and not (sample % 1).any())


def _samples(raster: Raster, numbers: list[int]) -> list[NDArray]:
    """From all of a small raster, and from strips all over a large one, until enough have held data."""
    strips, found, filled = raster.grid.bands(), [[np.empty(0, np.float32)] for _ in numbers], 0
    stride = 2 * (min(raster.grid.height * raster.grid.width, 30_000_000) // 2_000_000) + 1
    for place in np.argsort(np.arange(len(strips)) * 0.618034 % 1):
        with raster.reader() as reader:
            for number, parts in zip(numbers, found, strict=True):
                some = _measurements(reader, strips[place], number).ravel()[::stride]
                parts.append(some[~np.isnan(some)])
        filled += len(found[0][-1]) > 0
        if filled == 12:
            break
    whole = [np.concatenate(parts) for parts in found]
    return [values[:: 1 + len(values) // 100_000] for values in whole]
