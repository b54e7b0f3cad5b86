"""The bands of users' rasters that hold measurements, and the values that each spans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..work import Work
from .aligned import Raster, Reader, cell_size
from .grid import Tile

MOST_BANDS = 200


@dataclass(frozen=True, eq=False)
class Band:
    raster: Raster
    number: int
    sample: NDArray  # Some of its values, from all over it
    eight_bit: bool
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

    def read(self, reader: Reader, tile: Tile) -> NDArray:
        """In single precision, with NaN for no data."""
        values = _measurements(reader, tile, self.number)
        return values if self.sign > 0 else -values


def _measurements(reader: Reader, tile: Tile, number: int) -> NDArray:
    """Many files do not declare that -9999 and the largest floats mean no data."""
    stored, nodata = reader.stored(reader.raster.grid, tile, number)
    missing = stored == nodata if np.isfinite(nodata) else np.zeros(stored.shape, bool)
    if stored.dtype.itemsize > 1:
        missing |= (stored == -9999) | (stored > 1e30) | (stored < -1e30)
    with np.errstate(over="ignore"):
        values = stored.astype(np.float32, order="C")
    values[missing] = np.nan
    scale, offset = reader.source.scales[number - 1], reader.source.offsets[number - 1]
    return values if (scale, offset) == (1, 0) else values * np.float32(scale) + np.float32(offset)


def measured_bands(paths: Sequence[Path], work: Work) -> list[Band]:
    """The bands of these rasters, without alpha, processing flags, and the copies in a grey picture."""
    rasters = [Raster.open(path) for path in dict.fromkeys(paths)]
    if sum(len(raster.bands) for raster in rasters) > MOST_BANDS:
        raise InputError(paths[-1], f"with it there are over {MOST_BANDS} bands. Keep those that matter most.")
    bands = []
    for raster, found in zip(rasters, work.map(_measured, rasters), strict=True):
        if len(found) < len(raster.bands):
            used = ", ".join(raster.bands[band.number - 1] for band in found)
            work.log(f"{raster.path.name}: using {used}. Its other bands are flags, copies or empty.")
        bands += found
    return bands


def depth_band(path: Path, holds: str, work: Work) -> Band:
    """A raster's first band as depth. `holds` is 'depths', 'elevations', or 'auto' to tell by the sign."""
    band = work.map(_measured, [Raster.open(path)])[0][0]
    sign = -1 if holds_elevations(band.sample, holds) else 1
    work.log(f"{path.name}: {band.raster.bands[band.number - 1]} is read as {'depths' if sign > 0 else 'elevations'}.")
    return replace(band, sign=sign, sample=sign * band.sample, eight_bit=False)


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
            bands.append(Band(raster, number, sample, eight_bit))
    if not bands:
        raise InputError(raster.path, "all its cells are empty. Choose a raster that holds data.")
    return [band for band in bands if not _is_flag(band.sample)] or bands[:1]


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
