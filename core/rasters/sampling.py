"""What a raster holds under points, lines and polygons."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from ..columns import Columns, rows_by_key
from ..compiled import kernel
from ..work import Work, checkpoint
from .aligned import Raster, Reader, cell_metres
from .bands import Band, every_band
from .class_maps import ClassMap
from .grid import TILE, Grid, Tile

_OVERLAP = 128  # Cells by which tiles reach into the next, so that a small shape lies within one
_MOST_POINTS, _MOST_CELLS = 1000, 250_000  # That are covered at a time


@dataclass(frozen=True)
class _Shapes(Columns):
    """In a grid's rows and columns, of which `sizes` gives the metres."""

    shapes: NDArray
    middles: NDArray
    sizes: NDArray
    starts: NDArray  # Of the cells that each may reach
    stops: NDArray


class _Cover(NamedTuple):
    """A window of one tile for each of some shapes."""

    owners: NDArray  # The shapes' places
    tile: Tile
    corners: NDArray  # Of the windows, within the tile
    inside: NDArray  # Which of their cells are covered, shape (owners, rows, columns)
    distances: NDArray  # Squared, from the shapes' middles


def majority_classes(classes: ClassMap, shapes: NDArray, radius: float, work: Work) -> tuple[list[int | None], NDArray]:
    """The most frequent class under each shape or within `radius` metres of it, and its share there.

    A tie goes to the class that lies nearest the shape's middle. A shape without a class gets None.
    """
    codes, shares = _for_each(partial(_majority, classes), 2, classes.raster, shapes, radius, work).T
    return [int(code) if share > 0 else None for code, share in zip(codes, shares, strict=True)], shares


def band_means(raster: Raster, shapes: NDArray, radius: float, work: Work) -> NDArray:
    """Shape (shapes, bands), with NaN where there are no data."""
    bands = every_band(raster, work.part(0, 0.1))
    return _for_each(partial(_means, bands), len(bands), raster, shapes, radius, work.part(0.1, 1))


def _majority(classes: ClassMap, reader: Reader, count: int, covers: Iterator[_Cover]) -> NDArray:
    read, tallies = lru_cache(16)(lambda tile: classes.read(classes.grid, tile, reader)), [np.empty((4, 0))]
    for owners, tile, *windows in covers:
        counts, least = _tally(read(tile).cells, len(read(tile).codes) + 1, *windows)[..., 1:]
        own, number = seen = counts.nonzero()
        tallies.append(np.array([owners[own], np.take(read(tile).codes, number), counts[seen], least[seen]]))
    *keys, counts, least = np.hstack(tallies)
    (places, codes), key = np.unique(keys, axis=1, return_inverse=True)
    owners, votes, nearest = places.astype(int), np.bincount(key.ravel(), counts), np.full(len(codes), np.inf)
    np.minimum.at(nearest, key.ravel(), least)
    order = np.lexsort((codes, nearest, -votes, owners))
    best, found = order[np.diff(owners[order], prepend=-1) > 0], np.full((count, 2), np.nan)
    found[owners[best]] = np.column_stack([codes, votes / np.bincount(owners, votes)[owners]])[best]
    return found


@kernel
def _tally(numbers: NDArray, count: int, corners: NDArray, inside: NDArray, distances: NDArray) -> NDArray:
    """For each window, how many of the cells inside have each number, and the least of their distances."""
    found = np.zeros((2, len(inside), count))
    for own, row, column in np.ndindex(inside.shape):
        if inside[own, row, column]:
            number = numbers[corners[own, 0] + row, corners[own, 1] + column]
            found[0, own, number] += 1
            if found[0, own, number] == 1 or distances[own, row, column] < found[1, own, number]:
                found[1, own, number] = distances[own, row, column]
    return found


def _means(bands: list[Band], reader: Reader, count: int, covers: Iterator[_Cover]) -> NDArray:
    read = lru_cache(16)(lambda tile: np.array([band.read(reader, tile) for band in bands]))
    sums, counts = np.zeros((2, count, len(bands)))
    for owners, tile, corners, inside, _ in covers:
        _add(sums, counts, read(tile), owners, corners, inside)
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


@kernel
def _add(sums: NDArray, counts: NDArray, values: NDArray, owners: NDArray, corners: NDArray, inside: NDArray) -> None:
    for own, row, column in np.ndindex(inside.shape):
        for band in range(len(values) if inside[own, row, column] else 0):
            value = values[band, corners[own, 0] + row, corners[own, 1] + column]
            if not np.isnan(value):
                sums[owners[own], band] += value
                counts[owners[own], band] += 1


def _for_each(
    summary: Callable[..., NDArray], width: int, raster: Raster, shapes: NDArray, radius: float, work: Work
) -> NDArray:
    """So many numbers for each shape, or NaN. Shapes are taken tile by tile, so that each tile is read about once."""
    grid, found = raster.grid, np.full((len(shapes), width), np.nan)
    in_cells = shapely.transform(shapes, lambda points: np.column_stack(grid.places(*points.T)))
    bounds = np.nan_to_num(shapely.bounds(in_cells), nan=-1e12).reshape(-1, 2, 2)
    middles, sides = bounds.mean(axis=1), (grid.height, grid.width)
    sizes = cell_metres(grid, middles[:, 0].clip(0, grid.height))[::-1].T
    starts, stops = (
        edge.clip(0, sides).astype(int) for edge in (bounds[:, 0] - radius / sizes, bounds[:, 1] + radius / sizes + 1)
    )
    reaching = np.flatnonzero((starts < stops).all(axis=1))
    groups = [reaching[rows] for rows in rows_by_key(starts[reaching] // TILE @ (grid.width, 1))]
    pieces = [_Shapes(in_cells, middles, sizes, starts, stops)[group] for group in groups]
    for group, own in zip(groups, work.map(partial(_summarise, summary, raster, radius), pieces), strict=True):
        found[group] = own
    return found


def _summarise(summary: Callable[..., NDArray], raster: Raster, radius: float, piece: _Shapes) -> NDArray:
    with raster.reader() as reader:
        return summary(reader, len(piece), _covers(raster.grid, piece, radius))


def _covers(grid: Grid, piece: _Shapes, radius: float) -> Iterator[_Cover]:
    """Points of a small radius share a tile, and are covered many at a time."""
    extents, points = piece.stops - piece.starts, shapely.get_type_id(piece.shapes) == 0
    small = points & (extents <= _OVERLAP).all(axis=1)
    extent, together = extents[small].max(axis=0, initial=1), np.flatnonzero(small)
    step = min(_MOST_CELLS // extent.prod(), _MOST_POINTS)
    for owners in (together[at : at + step] for at in range(0, len(together), step)):
        checkpoint(owners[0] / len(piece) * small.mean())
        yield _cover(grid, piece, owners, piece.starts[owners], extent, partial(_near, piece.middles[owners], radius))
    for done, own in enumerate(np.flatnonzero(~small), len(together)):
        shape, size = piece.shapes[own], piece.sizes[own]
        test = partial(_near, piece.middles[[own]], radius) if points[own] else _within(grid, shape, size, radius)
        for rows, columns in product(*map(_spans, piece.starts[own].tolist(), piece.stops[own].tolist())):
            checkpoint(done / len(piece))
            corner = np.array([[rows.start, columns.start]])
            if (cover := _cover(grid, piece, np.array([own]), corner, (len(rows), len(columns)), test)).inside.any():
                yield cover


def _cover(
    grid: Grid, piece: _Shapes, owners: NDArray, corners: NDArray, extent: Any, test: Callable[..., NDArray]
) -> _Cover:
    """`test` takes the rows and columns of the windows' cells, and their distances."""
    (down, across), (height, width) = piece.middles[owners].T[..., None, None], piece.sizes[owners].T[..., None, None]
    rows = corners[:, 0, None, None] + np.arange(extent[0])[:, None]
    columns = corners[:, 1, None, None] + np.arange(extent[1])
    distances = ((rows + 0.5 - down) * height) ** 2 + ((columns + 0.5 - across) * width) ** 2
    inside = test(rows, columns, distances) & (rows < grid.height) & (columns < grid.width)
    top, left = (corners[0] // TILE * TILE).tolist()
    tile = Tile(top, left, min(TILE + _OVERLAP, grid.height - top), min(TILE + _OVERLAP, grid.width - left))
    return _Cover(owners, tile, corners - (top, left), inside, distances)


def _near(points: NDArray, radius: float, rows: NDArray, columns: NDArray, distances: NDArray) -> NDArray:
    """Each point's own cell, and those whose centres are within the radius."""
    row, column = np.floor(points).T[..., None, None]
    return np.asarray((distances <= radius**2) | (rows == row) & (columns == column))


def _within(grid: Grid, shape: shapely.Geometry, size: NDArray, radius: float) -> Callable[..., NDArray]:
    """A test for cells whose centres are in the shape or within the radius, and those that a line touches."""
    on_ground = shapely.transform(shape, lambda points: points * size)
    reached = on_ground.buffer(radius) if radius else on_ground
    shapely.prepare(reached)
    nearby = shapely.clip_by_rect(shape, -1, -1, grid.height + 1, grid.width + 1) if shape.length else shape
    path = shapely.point_on_surface(shape) if shape.area else shapely.segmentize(nearby, 0.25)
    touched = np.floor(shapely.get_coordinates(path))

    def test(rows: NDArray, columns: NDArray, _: NDArray) -> NDArray:
        inside = shapely.contains_xy(reached, (rows + 0.5) * size[0], (columns + 0.5) * size[1])
        _mark(inside[0], touched, rows.flat[0], columns.flat[0])
        return np.asarray(inside)

    return test


@kernel
def _mark(inside: NDArray, cells: NDArray, top: int, left: int) -> None:
    """Set those of the cells that lie in this part of the grid."""
    for row, column in cells:
        if 0 <= row - top < inside.shape[0] and 0 <= column - left < inside.shape[1]:
            inside[int(row - top), int(column - left)] = True


def _spans(start: int, stop: int) -> list[range]:
    """The cells of one axis, cut where tiles meet."""
    if stop <= start - start % TILE + TILE + _OVERLAP:
        return [range(start, stop)]
    return [range(max(at, start), min(at + TILE, stop)) for at in range(start - start % TILE, stop, TILE)]
