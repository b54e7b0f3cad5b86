"""What a raster holds under points, lines and polygons."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from ..columns import rows_by_key
from ..compiled import kernel
from ..work import Work, checkpoint
from .aligned import Raster, Reader, cell_metres
from .bands import Band, every_band
from .class_maps import ClassMap
from .grid import TILE, Grid, Tile

_OVERLAP = 128  # Cells by which tiles reach into the next, so that a small shape lies within one


def majority_classes(classes: ClassMap, shapes: NDArray, radius: float, work: Work) -> tuple[list[int | None], NDArray]:
    """The most frequent class under each shape or within `radius` metres of it, and its share there.

    A tie goes to the class that lies nearest the shape's middle. A shape without a class gets None.
    """
    found = _for_each(partial(_majority, classes), classes.raster, shapes, radius, work)
    return [pair and pair[0] for pair in found], np.array([pair[1] if pair else np.nan for pair in found])


def band_means(raster: Raster, shapes: NDArray, radius: float, work: Work) -> NDArray:
    """Shape (shapes, bands), with NaN where there are no data."""
    found = _for_each(partial(_means, every_band(raster, work.part(0, 0.1))), raster, shapes, radius, work.part(0.1, 1))
    return np.array([np.full(len(raster.bands), np.nan) if means is None else means for means in found])


# Tiles of the grid, each with a part of it, which of that part's cells one shape covers, and how far they lie from
# the shape's middle.
Cover = Iterator[tuple[Tile, tuple[slice, slice], NDArray, NDArray]]


def _majority(classes: ClassMap, reader: Reader, cover: Cover, cache: dict) -> tuple[int, float] | None:
    votes, nearest = Counter[int](), dict[int, float]()
    for tile, part, inside, distances in cover:
        if tile not in cache:
            cache[tile] = classes.read(classes.grid, tile, reader)
        counts, least = _tally(cache[tile].cells[part], inside, distances, len(cache[tile].codes) + 1)
        for number in counts[1:].nonzero()[0].tolist():
            code = cache[tile].codes[number]
            votes[code] += int(counts[number + 1])
            nearest[code] = min(nearest.get(code, math.inf), least[number + 1])
    best = max(votes, key=lambda code: (votes[code], -nearest[code], -code), default=None)
    return None if best is None else (best, votes[best] / votes.total())


@kernel
def _tally(numbers: NDArray, inside: NDArray, distances: NDArray, count: int) -> tuple[NDArray, NDArray]:
    """How many of the cells inside have each number, and the least of their distances."""
    counts, least = np.zeros(count, np.int64), np.full(count, np.inf)
    for row in range(inside.shape[0]):
        for column in range(inside.shape[1]):
            if inside[row, column]:
                counts[numbers[row, column]] += 1
                if distances[row, column] < least[numbers[row, column]]:
                    least[numbers[row, column]] = distances[row, column]
    return counts, least


def _means(bands: list[Band], reader: Reader, cover: Cover, cache: dict) -> NDArray:
    sums, counts = np.zeros((2, len(bands)))
    for tile, part, inside, _ in cover:
        if tile not in cache:
            cache[tile] = np.array([band.read(reader, tile) for band in bands])
        values = cache[tile][(slice(None), *part)][:, inside]
        sums, counts = sums + np.nansum(values, axis=1, dtype=float), counts + np.isfinite(values).sum(axis=1)
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def _for_each(summary: Callable[..., Any], raster: Raster, shapes: NDArray, radius: float, work: Work) -> list[Any]:
    """A summary for each shape, or None. Shapes are taken tile by tile, so that each tile is read about once."""
    grid = raster.grid
    in_cells = shapely.transform(shapes, lambda points: np.column_stack(grid.places(*points.T)))
    present = np.flatnonzero(~shapely.is_missing(in_cells))
    bounds = shapely.bounds(in_cells[present]).reshape(-1, 2, 2)
    middles = bounds.mean(axis=1)
    sizes = cell_metres(grid, middles[:, 0].clip(0, grid.height))[::-1].T if len(present) else middles
    groups = rows_by_key(((bounds[:, 0] - radius / sizes) // TILE).clip(-1, 1e6) @ (2e6, 1))
    results: list[Any] = [None] * len(shapes)
    pieces = [(in_cells[present[group]], sizes[group]) for group in groups]
    for group, found in zip(groups, work.map(partial(_summarise, summary, raster, radius), pieces), strict=True):
        for index, result in zip(present[group], found, strict=True):
            results[index] = result
    return results


def _summarise(summary: Callable[..., Any], raster: Raster, radius: float, piece: tuple[NDArray, NDArray]) -> list[Any]:
    results, cache = list[Any](), dict[Tile, Any]()

    def bounded(cover: Cover) -> Cover:
        for part in cover:
            if len(cache) > 16:
                cache.clear()
            yield part

    with raster.reader() as reader:
        for shape, size in zip(*piece, strict=True):
            checkpoint(len(results) / len(piece[0]))
            results.append(summary(reader, bounded(_cover(raster.grid, shape, size, radius)), cache))
    return results


def _cover(grid: Grid, shape: shapely.Geometry, size: NDArray, radius: float) -> Cover:
    """Cells whose centres are in the shape or within the radius, and those that a point or line touches.

    The shape is in rows and columns, of which `size` gives the metres.
    """
    bounds = shapely.bounds(shape).tolist()
    middle, point = ((bounds[0] + bounds[2]) / 2, (bounds[1] + bounds[3]) / 2), isinstance(shape, shapely.Point)
    if point:
        touched = np.floor([middle])
    else:
        on_ground = shapely.transform(shape, lambda points: points * size)
        reached = on_ground.buffer(radius) if radius else on_ground
        shapely.prepare(reached)
        nearby = shapely.clip_by_rect(shape, -1, -1, grid.height + 1, grid.width + 1) if shape.length else shape
        path = shapely.point_on_surface(shape) if shape.area else shapely.segmentize(nearby, 0.25)
        touched = np.floor(shapely.get_coordinates(path))
    down, across = (
        _spans(bounds[way] - radius / size[way], bounds[way + 2] + radius / size[way], side)
        for way, side in enumerate((grid.height, grid.width))
    )
    for rows, columns in product(down, across):
        checkpoint()
        x, y = np.arange(rows.start + 0.5, rows.stop)[:, None], np.arange(columns.start + 0.5, columns.stop)
        squares = ((x - middle[0]) * size[0]) ** 2 + ((y - middle[1]) * size[1]) ** 2
        inside = squares <= radius**2 if point else shapely.contains_xy(reached, x * size[0], y * size[1])
        if _mark(inside, touched, rows.start, columns.start):
            part = [slice(own.start % TILE, own.start % TILE + len(own)) for own in (rows, columns)]
            top, left = rows.start - part[0].start, columns.start - part[1].start
            tile = Tile(top, left, min(TILE + _OVERLAP, grid.height - top), min(TILE + _OVERLAP, grid.width - left))
            yield tile, (part[0], part[1]), inside, squares


@kernel
def _mark(inside: NDArray, cells: NDArray, top: int, left: int) -> bool:
    """Set those of the cells that lie in this part of the grid, and say whether any of the part is now set."""
    for row, column in cells:
        if 0 <= row - top < inside.shape[0] and 0 <= column - left < inside.shape[1]:
            inside[int(row - top), int(column - left)] = True
    return bool(inside.any())


def _spans(low: float, high: float, side: int) -> list[range]:
    """The cells of one axis from `low` to `high`, cut where tiles meet."""
    start, stop = int(min(max(low, 0), side)), int(min(max(high + 1, 0), side))
    if start < stop <= start - start % TILE + TILE + _OVERLAP:
        return [range(start, stop)]
    return [
        range(max(at, start), min(at + TILE, stop)) for at in range(start - start % TILE, stop, TILE) if start < stop
    ]
