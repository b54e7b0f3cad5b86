"""Beam tables with a known seabed, made without any of the product's code."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import rasterio
from scipy import ndimage

CRS = "EPSG:32631"
EAST, NORTH = 500_000.0, 5_800_000.0


def lambert(angle, glint=10.0):
    """An angular response that is 0 dB at 50 degrees."""
    level = 10 * np.log10(np.cos(np.radians(angle)) ** 2 + glint * np.exp(-0.5 * (angle / 7) ** 2))
    return level - 20 * np.log10(np.cos(np.radians(50)))


def beam_table(
    level,
    *,
    lines=1,
    spacing=70,
    pings=600,
    step=0.5,
    beams=131,
    widest=65,
    depth=25.0,
    noise=2.0,
    seed=0,
    frequency=300,
):
    """Lines run north and south in turn over a flat seabed. `level(x, y, incidence)` gives the mean in dB."""
    rng, tables = np.random.default_rng(seed), []
    for line in range(lines):
        ping, beam = np.divmod(np.arange(pings * beams), beams)
        angle, way = np.linspace(-widest, widest, beams)[beam], 1 - 2 * (line % 2)
        x = line * spacing + way * depth * np.tan(np.radians(angle)) + 0.01
        y = step * (ping if way > 0 else pings - 1 - ping) + 0.01
        backscatter = level(x, y, abs(angle)) + noise * rng.standard_normal(len(x))
        values = {"ping": ping, "beam": beam, "x": EAST + x, "y": NORTH + y, "depth": depth, "angle": angle}
        tables.append(pd.DataFrame({"line": f"L{line}", **values, "frequency": frequency, "backscatter": backscatter}))
    return pd.concat(tables, ignore_index=True).round(3)


def smooth_field(seed, size):
    """A random field of unit variance with features about `size` metres across, as a function of x and y."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal((500, 500)), size / 6, mode="wrap")
    field /= field.std()
    return lambda x, y: ndimage.map_coordinates(field, [x / 2, y / 2], order=1, mode="grid-wrap")


def patches(seed, classes, size):
    fields = [smooth_field([seed, index], size) for index in range(classes)]
    return lambda x, y: np.argmax([field(x, y) for field in fields], axis=0)


@dataclass
class Cells:
    """A raster band, with NaN for no data, and the centres of its cells in the tables' frame."""

    values: np.ndarray
    x: np.ndarray
    y: np.ndarray

    @classmethod
    def read(cls, path, band=1, origin=(EAST, NORTH)):
        with rasterio.open(path) as raster:
            values = raster.read(band, masked=True).astype(float).filled(np.nan)
            rows, columns = np.indices(values.shape) + 0.5
            x, y = raster.bounds.left + columns * raster.res[0], raster.bounds.top - rows * raster.res[1]
        return cls(values, x - origin[0], y - origin[1])

    def mean(self, where):
        return np.nanmean(self.values[where])

    def share_equal_to(self, truth):
        mapped = np.isfinite(self.values)
        return (self.values[mapped] == truth(self.x[mapped], self.y[mapped]) + 1).mean()

    def share_matching(self, truth):
        """With each of the map's classes taken as the true one that it overlaps most."""
        mapped = np.isfinite(self.values)
        return pd.crosstab(self.values[mapped], truth(self.x[mapped], self.y[mapped])).max(axis=1).sum() / mapped.sum()
