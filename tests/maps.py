"""Small class maps and layers, and readers for what the judging tools write."""

import json

import numpy as np
import pandas as pd
import rasterio
import shapely
from rasterio.transform import Affine
from synthetic import CRS, EAST, NORTH

from benthoscope.core.tools.declaration import Layer


def write_map(path, cells, names=None, size=10, corner=(EAST, NORTH), crs=CRS, nodata=None, dtype="int16"):
    """`corner` is the top left one."""
    cells = np.asarray(cells, dtype)
    cells = cells.reshape(-1, *cells.shape[-2:])
    shape = dict(zip(("count", "height", "width"), cells.shape, strict=True))
    transform = Affine(size, 0, corner[0], 0, -size, corner[1])
    with rasterio.open(path, "w", "GTiff", **shape, dtype=dtype, crs=crs, transform=transform, nodata=nodata) as raster:
        raster.write(cells)
        if names:
            raster.update_tags(CLASS_NAMES=json.dumps(names))
    return path


def named_cells(path):
    """Each cell's class name, or None."""
    with rasterio.open(path) as raster:
        names = json.loads(raster.tags()["CLASS_NAMES"])
        return np.vectorize(lambda code: names.get(str(code)), otypes=[object])(raster.read(1))


def centre(row, column, size=10):
    return shapely.Point(EAST + size * (column + 0.5), NORTH - size * (row + 0.5))


def layer(shapes, crs=CRS, **columns):
    return Layer("samples", None, crs, columns, list(shapely.to_wkb(shapes)))


def pairs_of(matrix):
    """The row and the column of every count in a matrix."""
    matrix = np.array(matrix)
    return np.divmod(np.repeat(np.arange(matrix.size), matrix.ravel()), len(matrix))


def features(path):
    """A GeoJSON file as a table, with the shapes under 'shape'."""
    found = json.loads(path.read_text(encoding="utf-8"))["features"]
    return pd.DataFrame(
        [{**f["properties"], "shape": f["geometry"] and shapely.geometry.shape(f["geometry"])} for f in found]
    )


def table(folder, name):
    """One of a report's tables."""
    return pd.read_csv(folder / f"{name}.csv", index_col=0, na_values="undefined")


def bands(path):
    """A raster's bands by their names."""
    with rasterio.open(path) as raster:
        return dict(zip(raster.descriptions, raster.read(), strict=True))
