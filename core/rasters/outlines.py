"""The outlines of a map's regions, traced along the ends of its runs.

Edge 2n is the left end of run n and leads down, and edge 2n + 1 is its right end and leads up. Where a region
touches itself at a corner its outline crosses over, so no ring touches itself. An outline has a point wherever the
region beyond it changes, so neighbours share their edges exactly.
"""

from collections.abc import Iterator

import numpy as np
import shapely
from numpy.typing import NDArray

from ..compiled import formula, kernel
from ..work import Work
from .regions import Runs

_BATCH = 200_000  # Points


def outlines(runs: Runs, wanted: NDArray, work: Work) -> Iterator[tuple[NDArray, NDArray]]:
    """Some of the regions with these rising numbers at a time, and their polygons. There is at least one batch."""
    ends = np.diff(runs.regions, append=-1) != 0
    ends[runs.first[1:] - 1] = True
    first = np.append(0, np.cumsum(np.add.reduceat(ends, runs.first[:-1], dtype=np.int64)))
    whole = first, runs.stops[ends], runs.regions[ends]  # Without the breaks that merging has left within regions
    onward = _linked(*whole)
    rings = _rings(*whole, onward, np.isin(np.arange(runs.regions.max() + 1), wanted))
    owners, edges, rows, lengths = rings[np.argsort(rings[:, 0], kind="stable")].T.astype(int, "C")  # Shells first
    shells, starts = np.append(np.searchsorted(owners, wanted), len(owners)), np.append(0, np.cumsum(lengths))
    cuts = np.flatnonzero(np.diff(starts[shells[:-1]] // _BATCH)) + 1
    for low, high in zip([0, *cuts], [*cuts, len(wanted)], strict=True):
        work.advance(low / max(len(wanted), 1))
        own = slice(shells[low], shells[high])
        offsets = starts[own.start : own.stop + 1] - starts[own.start], shells[low : high + 1] - own.start
        points = np.column_stack(runs.grid.positions(*_points(*whole, onward, edges[own], rows[own], offsets[0]).T))
        yield wanted[low:high], shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, offsets)


@kernel
def _linked(first: NDArray, stops: NDArray, regions: NDArray) -> NDArray:
    """The edge that follows each. Along the line between two rows, a region's edges join in pairs."""
    onward, waiting = np.empty(2 * len(stops), np.int32), np.full(regions.max() + 1, -1, np.int32)
    height, width = len(first) - 1, stops[-1]
    for line in range(height + 1):
        above, below, column = first[max(line - 1, 0)] - 1, first[line] - 1, 0
        while True:
            up = line > 0 and (column == 0 or stops[above] == column)
            down = line < height and (column == 0 or stops[below] == column)
            for edge, arrives, present in (
                (2 * above + 2, True, up and column < width),
                (2 * below + 2, False, down and column < width),
                (2 * above + 1, False, up and column > 0),
                (2 * below + 1, True, down and column > 0),
            ):
                if present:
                    other = waiting[regions[edge >> 1]]
                    waiting[regions[edge >> 1]] = edge if other < 0 else -1
                    if other >= 0:
                        onward[edge if arrives else other] = other if arrives else edge
            if column == width:
                break
            above, below = above + up, below + down
            column = min(stops[above] if line > 0 else width, stops[below] if line < height else width)
    return onward


@kernel
def _rings(first: NDArray, stops: NDArray, regions: NDArray, onward: NDArray, wanted: NDArray) -> NDArray:
    """For each: its region, an edge and that edge's row, and its number of points."""
    seen, nowhere = np.zeros(len(onward), np.bool_), np.empty((0, 2), np.int32)
    found, count = np.empty((len(stops), 4), np.int32), 0
    for row in range(len(first) - 1):
        for run in range(first[row], first[row + 1]):
            if wanted[regions[run]] and not seen[2 * run]:
                edge = 2 * run
                found[count, 0], found[count, 1], found[count, 2] = regions[run], edge, row
                found[count, 3], count = _walk(first, stops, regions, onward, edge, row, nowhere), count + 1
                while not seen[edge]:
                    seen[edge], edge = True, onward[edge]
    return found[:count]


@kernel
def _points(
    first: NDArray, stops: NDArray, regions: NDArray, onward: NDArray, edges: NDArray, rows: NDArray, starts: NDArray
) -> NDArray:
    points = np.empty((starts[-1], 2), np.int32)
    for ring in range(len(edges)):
        _walk(first, stops, regions, onward, edges[ring], rows[ring], points[starts[ring] : starts[ring + 1]])
    return points


@kernel
def _walk(
    first: NDArray, stops: NDArray, regions: NDArray, onward: NDArray, start: int, row: int, points: NDArray
) -> int:
    """Count a closed ring's points, and put their rows and columns in `points` unless that is empty."""
    edge, count = start, 0
    column, beyond = _beside(first, stops, regions, edge, row)
    while True:
        line, edge = row + 1 - (edge & 1), onward[edge]
        row, was, before = line - (edge & 1), column, beyond
        column, beyond = _beside(first, stops, regions, edge, row)
        if column != was or beyond != before:
            count = _put(points, count, line, was)
        if column != was:
            outside, step = (line, 1) if column > was else (line - 1, -1)
            if 0 <= outside < len(first) - 1:
                breaks = stops[first[outside] : first[outside + 1]]
                at = np.searchsorted(breaks, was + (step > 0)) - (step < 0)
                while at >= 0 and (column - breaks[at]) * step > 0:
                    count, at = _put(points, count, line, breaks[at]), at + step
            count = _put(points, count, line, column)
        if edge == start:
            return _put(points, count, points[0, 0], points[0, 1]) if len(points) else count + 1


@formula
def _beside(first: NDArray, stops: NDArray, regions: NDArray, edge: int, row: int) -> tuple[int, int]:
    """An edge's column, and the region across it, or -1 at the map's side."""
    run = edge >> 1
    if edge & 1:
        return stops[run] + 0, regions[run + 1] if run + 1 < first[row + 1] else -1
    return stops[run - 1] if run > first[row] else 0, regions[run - 1] if run > first[row] else -1


@formula
def _put(points: NDArray, count: int, line: int, column: int) -> int:
    if len(points):
        points[count, 0], points[count, 1] = line, column
    return count + 1
