"""The bounded sample of coarse cells from which the classes are learnt."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ..compiled import kernel
from ..rasters.grid import TILE, Tile
from ..survey.gridding import Gridding
from ..survey.index import Survey
from ..survey.line import Run
from ..work import Work
from .looks import Baseline, Looks

MOST_CELLS = 100_000  # Beside which every line and every station is in the sample
WINDOW, _STRIP, _SQUARE = 48, 4, 192  # Cells
# Rows and columns to each neighbour. The first four come before a cell, and the last four are opposite them.
_STEPS = np.array([(0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1)])
_ROW = 1 << 20

Piece = tuple[Tile, Sequence[Run], NDArray]  # A window, and the keys of the cells to keep


@dataclass(frozen=True)
class Sample:
    """Cells with soundings, row by row, and their looks in the same order."""

    keys: NDArray  # Each cell's row and column in one number
    neighbours: NDArray  # Shape (cells, 8). A missing one has the number after the last cell's.
    looks: Looks
    bands: int
    oblique: bool = False  # Whether it lacks the looks under the ship, so that curves are nearly straight

    @classmethod
    def of(cls, survey: Survey, baseline: Baseline, gridding: Gridding, stations: NDArray, work: Work) -> "Sample":
        """`stations` are positions that must be in it."""
        grid = gridding.grid
        pieces: list[Piece]
        if grid.height * grid.width <= MOST_CELLS:
            pieces = [(tile, runs, _keys_in(tile)) for tile, runs in gridding.runs_by_tile(survey, 0, TILE).items()]
        else:
            windows, squares = (gridding.runs_by_tile(survey, 0, side) for side in (WINDOW, _SQUARE))
            pieces = _joined(_chosen(windows, *grid.places(*stations.T)), squares)
        looks = Looks.joined([*chain.from_iterable(work.map(partial(_window, baseline, gridding), pieces))])
        looks = looks[np.argsort(looks.cell, kind="stable")]
        new = np.diff(looks.cell, prepend=-1) > 0
        keys = looks.cell[new]
        looks = replace(looks, cell=(np.cumsum(new) - 1).astype(np.uint32))
        return cls(keys, _neighbours(keys, _STEPS @ (_ROW, 1)), looks, len(survey.frequencies))

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, kept: NDArray) -> "Sample":
        """The cells where a mask is true."""
        return self._keeping(kept, kept[self.looks.cell])

    def beyond(self, incidence: int) -> tuple[NDArray, "Sample"]:
        """Only the looks at so many degrees or more: a mask of the cells that have some, and those cells."""
        wanted = self.looks.degree >= incidence
        kept = self.total(wanted) > 0
        return kept, replace(self._keeping(kept, wanted), oblique=True)

    def _keeping(self, cells: NDArray, wanted: NDArray) -> "Sample":
        numbers = np.append(np.where(cells, np.cumsum(cells) - 1, cells.sum()), cells.sum()).astype(np.uint32)
        looks = self.looks[np.flatnonzero(wanted)]
        looks = replace(looks, cell=numbers[looks.cell])
        return Sample(self.keys[cells], numbers[self.neighbours[cells]], looks, self.bands, self.oblique)

    def filled(self, known: NDArray, labels: NDArray) -> NDArray:
        """Labels for all cells, spread from those that a mask picks."""
        found = np.full(len(self) + 1, -1)
        found[:-1][known], wanted = labels, np.flatnonzero(~known)
        while len(wanted):
            near = found[self.neighbours[wanted][:, [0, 2, 4, 6, 1, 3, 5, 7]]]
            found[wanted] = taken = near[np.arange(len(near)), (near >= 0).argmax(axis=1)]
            wanted = wanted[(taken < 0) & (taken >= 0).any()]
        return found[:-1].clip(0).astype(np.uint8)

    @cached_property
    def weights(self) -> NDArray:
        return self.total(self.looks.weight)

    def total(self, values: NDArray) -> NDArray:
        """For each cell, the sum of its looks' values."""
        return np.bincount(self.looks.cell, values, len(self)).astype(np.float32)

    def around(self, values: NDArray) -> NDArray:
        """The sum of each cell's value and its neighbours'."""
        return _around(np.append(values, 0).astype(np.float32), self.neighbours)

    def find(self, rows: NDArray, columns: NDArray) -> NDArray:
        """The cells at these places, or the number after the last."""
        keys = _keys(rows, columns)
        found = np.searchsorted(self.keys, keys).clip(0, len(self) - 1)
        return np.where(self.keys[found] == keys, found, len(self))

    def thinned(self, share: float) -> NDArray:
        """A mask of about this share of the cells, in whole windows that are spread over the sample.

        The share is of windows. Where very short lines bring every window into the sample, this picks the full ones
        first, and so more cells. The search needs them, to tell classes from those lines' many offsets.
        """
        windows = np.unique(self.keys // _ROW // WINDOW * _ROW + self.keys % _ROW // WINDOW, return_inverse=True)[1]
        return np.asarray(_spread(int(windows.max()) + 1)[windows] < share)


def _keys(rows: NDArray, columns: NDArray) -> NDArray:
    rows, columns = (np.floor(np.nan_to_num(v, nan=-9).clip(-9, _ROW - 9)).astype(np.int64) for v in (rows, columns))
    return np.asarray(rows * _ROW + columns)


def _keys_in(tile: Tile) -> NDArray:
    return _keys(*np.ogrid[tile.slices]).ravel()


def _spread(count: int) -> NDArray:
    """Numbers from 0 to 1, of which those below any limit are evenly spaced, yet without a period."""
    return np.arange(count) * (5**0.5 - 1) / 2 % 1


def _chosen(windows: dict[Tile, list[Run]], rows: NDArray, columns: NDArray) -> list[Piece]:
    """Whole windows all over the survey, some on every line, and elsewhere the cells round the stations.

    Where the lines are very many, their own windows are thinned to a lattice of strips.
    """
    around = np.unique(_keys(rows, columns)[:, None] + np.indices((5, 5)).reshape(2, -1).T @ (_ROW, 1) - 2 * _ROW - 2)
    homes = around // _ROW // WINDOW * WINDOW * _ROW + around % _ROW // WINDOW * WINDOW
    pieces, whole = list(windows.items()), -(-MOST_CELLS // WINDOW**2)
    pieces = [pieces[index] for index in np.argsort(_spread(len(pieces)))]
    seen, for_lines = Counter[object](), set()
    for rank, (tile, runs) in enumerate(pieces):
        lines = {run.line.folder for run in runs}
        if rank < whole or min(seen[line] for line in lines) < 3:
            for_lines.add(tile)
            seen.update(lines)
    period = min(_STRIP * (len(for_lines) - whole) // whole * 2, WINDOW)
    cells = np.indices((WINDOW,) * 2).reshape(2, -1)
    lattice = cells.T[(cells % max(period, 1) < _STRIP).any(axis=0)] @ (_ROW, 1)
    chosen: list[Piece] = [(tile, runs, _keys_in(tile)) for tile, runs in pieces[:whole]]
    for tile, runs in pieces[whole:]:
        corner = tile.row * _ROW + tile.column
        if len(wanted := np.append(around[homes == corner], corner + lattice[: len(lattice) * (tile in for_lines)])):
            chosen.append((tile, runs, wanted))
    return chosen


def _joined(chosen: list[Piece], squares: dict[Tile, list[Run]]) -> list[Piece]:
    """A ping crosses many windows, so those of one square are read as one where that takes fewer pings."""

    def pings(runs: Sequence[Run]) -> int:
        return sum(run.stop - run.start for run in runs)

    within, pieces = defaultdict(list), list[Piece]()
    for piece in chosen:
        within[piece[0].row // _SQUARE, piece[0].column // _SQUARE].append(piece)
    for square, runs in squares.items():
        own = within[square.row // _SQUARE, square.column // _SQUARE]
        if pings(runs) < sum(pings(piece[1]) for piece in own):
            own = [(square, runs, np.concatenate([piece[2] for piece in own]))]
        pieces += own
    return pieces


def _window(baseline: Baseline, gridding: Gridding, piece: Piece) -> list[Looks]:
    tile, runs, wanted = piece
    kept = np.isin(keys := _keys_in(tile), wanted)
    found = (looks[np.flatnonzero(kept[looks.cell])] for looks in baseline.looks(gridding, tile, runs))
    return [replace(looks, cell=keys[looks.cell]) for looks in found]


@kernel
def _neighbours(keys: NDArray, steps: NDArray) -> NDArray:
    found = np.full((len(keys), len(steps)), len(keys), np.uint32)
    for way in range(len(steps)):
        other = 0
        for cell in range(len(keys)):
            while other < len(keys) - 1 and keys[other] < keys[cell] + steps[way]:
                other += 1
            if keys[other] == keys[cell] + steps[way]:
                found[cell, way] = other
    return found


@kernel
def _around(values: NDArray, neighbours: NDArray) -> NDArray:
    sums = values[:-1].copy()
    for cell in range(len(sums)):
        for way in range(8):
            sums[cell] += values[neighbours[cell, way]]
    return sums
