"""The bands of users' rasters that hold measurements, and the values that each spans."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..work import Work
from .aligned import SAMPLED_STRIPS, Raster, Reader, cell_size
from .depth_units import depth_unit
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
    factor: float = 1  # Turns feet into metres, and is negative for elevations
    greys: NDArray | None = None  # The shade of each stored number, where a palette gives them
    linear: bool = False  # Whether to blend its cells on another grid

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
        return reader.onto(grid or self.raster.grid, tile, partial(self._window, reader), self.linear)

    def _window(self, reader: Reader, window: Tile) -> NDArray:
        values = reader.window_values(window, self.number, np.float32)
        if self.greys is not None:
            values = self.greys[np.nan_to_num(values, nan=-1).astype(np.int16)]
        if not math.isnan(self.blank):
            values[values == self.blank] = np.nan
        return values if self.factor == 1 else values * np.float32(self.factor)


def measured_bands(paths: Sequence[Path], work: Work, known: Collection[tuple[int, str]] = ()) -> list[Band]:
    """The bands of these rasters, without those that are empty, copies or processing flags.

    Those whose number and name are `known` are kept however much they look like flags.
    """
    rasters = [Raster.open(path) for path in dict.fromkeys(paths)]
    if sum(len(raster.bands) for raster in rasters) > MOST_BANDS:
        raise InputError(paths[-1], f"with it there are over {MOST_BANDS} bands. Keep those that matter most.")
    bands = []
    for raster, part in zip(rasters, work.parts(len(rasters)), strict=True):
        every = _distinct(raster, part)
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
    """A raster's first band as depth in metres. `holds` is 'depths', 'elevations', or 'auto' to tell by the sign."""
    raster = Raster.open(path)
    band = _distinct(raster, work, shaded=False)[0]
    _tell_of_border(band, work)
    with raster.reader() as reader:
        unit, metres = depth_unit(path, reader.source, band.number, work)
        rotated = not reader.source.transform.is_rectilinear  # Its nearest cells would make steps of a slope.
    elevations = np.median(band.sample) < 0 if holds == "auto" else holds == "elevations"
    factor = -metres if elevations else metres
    reading = f"{path.name}: {raster.bands[band.number - 1]} is read as {'elevations' if elevations else 'depths'}"
    reading += "." if metres == 1 else f", in the unit '{unit}'."
    if holds == "auto" and (factor * band.sample < 0).mean() > 0.1:
        work.warn(f"{reading} It has many values of each sign, so that is a guess: choose BATHYMETRY_HOLDS.")
    else:
        work.log(reading)
    return replace(band, factor=factor, sample=factor * band.sample, eight_bit=False, linear=rotated)


def _tell_of_border(band: Band, work: Work) -> None:
    if not math.isnan(band.blank):
        work.warn(f"{band.raster.path.name} has a border of {band.blank:g}, so that value is taken as no data.")


def every_band(raster: Raster, work: Work, shaded: bool = True) -> list[Band]:
    """With `shaded`, a picture with a grey palette holds its shades, and not their numbers in the palette."""
    bands, nothing = [], np.empty(0, np.float32)
    with raster.reader() as reader:
        for number in range(1, len(raster.bands) + 1):
            plain = (
                reader.source.dtypes[number - 1] == "uint8" and (reader.scaled(np.arange(2), number) == (0, 1)).all()
            )
            greys = _greys(reader, number) if plain and shaded else None
            bands.append(Band(raster, number, nothing, bool(plain), greys=greys))
    return [
        _without_border(replace(band, sample=sample, flag=_is_flag(sample))) if len(sample) else band
        for band, sample in zip(bands, _samples(raster, bands, work), strict=True)
    ]


def _distinct(raster: Raster, work: Work, shaded: bool = True) -> list[Band]:
    bands: list[Band] = []
    for band in every_band(raster, work, shaded):
        if len(band.sample) and not any(np.array_equal(band.sample, other.sample) for other in bands):
            bands.append(band)
    if not bands:
        raise InputError(raster.path, "all its cells are empty. Choose a raster that holds data.")
    return bands


def _greys(reader: Reader, number: int) -> NDArray | None:
    """Those of a palette that is grey but for a colour or two, which mark no data. The last is for no data too."""
    if reader.source.colorinterp[number - 1].name != "palette":
        return None
    greys, colours = np.full(257, np.nan, np.float32), 0
    for place, (red, green, blue, alpha) in list(reader.source.colormap(number).items())[:256]:
        if red != green or red != blue:
            colours += 1
        elif alpha:
            greys[place] = red
    return greys if colours <= 2 and len(np.unique(greys)) > 16 else None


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


def _samples(raster: Raster, bands: list[Band], work: Work) -> list[NDArray]:
    """From all of a small raster, and from strips all over a large one, until enough have held data."""
    found, strips = list[list[NDArray]](), raster.grid.scattered_bands()
    stride = 2 * (min(raster.grid.height * raster.grid.width, 30_000_000) // 2_000_000) + 1
    while len(found) < len(strips) and (filled := sum(len(own[0]) > 0 for own in found)) < SAMPLED_STRIPS:
        part = work.part(filled / SAMPLED_STRIPS, filled / SAMPLED_STRIPS).at_most(4)
        found += part.map(partial(_strip_samples, bands, stride), strips[len(found) :][: SAMPLED_STRIPS - filled])
    whole = [np.concatenate(parts) for parts in zip(*found, strict=True)]
    return [values[:: 1 + len(values) // 100_000].copy() for values in whole]


def _strip_samples(bands: list[Band], stride: int, strip: Tile) -> list[NDArray]:
    with bands[0].raster.reader() as reader:
        taken = (band.read(reader, strip).ravel()[::stride] for band in bands)
        return [some[~np.isnan(some)] for some in taken]
