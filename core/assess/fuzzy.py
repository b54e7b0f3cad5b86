"""Fuzzy kappa (Hagen-Zanker 2009): agreement with credit for a class nearby, or for a similar class."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..compiled import kernel
from ..rasters.distances import squared_distances
from ..rasters.grid import Tile
from ..work import Work, checkpoint
from .cross_table import CrossTable
from .matrices import Matrix, ratio

MOST_CLASSES = 40
MOST_CELLS = 4_000_000  # Of a map with more, windows spread evenly over it give the credit for near misses.
_HALVINGS = 16  # The credit from farther away is under 0.002%, and is left out.
_WINDOW = 256


@dataclass(frozen=True)
class Fuzzy:
    observed: float
    expected: float
    cells: int  # That were looked at

    @property
    def kappa(self) -> float:
        return float(ratio(self.observed - self.expected, 1 - self.expected))


def fuzzy_kappa(table: CrossTable, halving: float, similarity: NDArray, work: Work) -> Fuzzy:
    """`similarity` is the credit for each pair of classes, and `halving` the cells within which credit halves."""
    reach = math.ceil(_HALVINGS * halving)
    decay = np.append(2 ** (-np.sqrt(np.arange(reach**2 + 1)) / max(halving, 1e-9)), 0)
    # Every membership that can occur, in rising order. Cells are counted by their place in this list.
    credits = np.unique(similarity)
    levels, places = np.unique(np.append(np.outer(credits, decay), 0), return_inverse=True)
    places = places[:-1].reshape(len(credits), -1).astype(np.int32)
    windows = _windows(table)
    totals: list[NDArray] = []

    def take(sums: tuple[NDArray, ...]) -> None:
        totals[:] = [total + part for total, part in zip(totals, sums, strict=True)] if totals else sums

    work.reduce(
        partial(_window_sums, table, reach, places, np.searchsorted(credits, similarity), len(levels)), windows, take
    )
    memberships, agreement, counts = totals
    cells = max(int(counts.sum()), 1)
    # Of all pairs of a cell in one map and one in the other, how many are at least this similar.
    at_least = memberships[..., ::-1].cumsum(axis=-1)[..., ::-1]
    pairs = np.einsum("ijl,jil->l", at_least[0] / cells, at_least[1] / cells)
    observed, expected = agreement @ levels / cells, pairs @ np.diff(levels, prepend=0)

    # The windows may differ from the whole map in plain agreement, which is known exactly.
    whole, seen = Matrix(table.cells).shares, counts / cells
    observed += np.trace(whole) - np.trace(seen)
    expected += whole.sum(axis=0) @ whole.sum(axis=1) - seen.sum(axis=0) @ seen.sum(axis=1)
    return Fuzzy(min(float(observed), 1), float(expected), cells)


def _windows(table: CrossTable) -> list[Tile]:
    share = MOST_CELLS / table.cells.sum()
    filled = [band for band, cells in table.filled.items() if cells]
    if share >= 1:
        return filled
    windows = [window for band in filled for window in band.cut(_WINDOW, _WINDOW)]
    golden = np.arange(len(windows)) * (math.sqrt(5) - 1) / 2 % 1  # Even, and in step with no row of windows
    return [window for window, turn in zip(windows, golden, strict=True) if turn < share]


def _window_sums(
    table: CrossTable, reach: int, places: NDArray, credit: NDArray, levels: int, window: Tile
) -> tuple[NDArray, NDArray, NDArray]:
    """Counts of cells: by map, other class, class and membership; by agreement; and by pair of classes."""
    one, other = table.read(window.grown(reach))
    one, other, size = one * (other > 0), other * (one > 0), len(table.names)
    memberships, agreement = np.zeros((2, size, size, levels), np.int64), np.zeros(levels, np.int64)
    counts = np.zeros((size + 1, size + 1), np.int64)
    for part in Tile(reach, reach, window.height, window.width).cut(_WINDOW, _WINDOW):
        checkpoint()
        inner = [np.ascontiguousarray(cells[part.slices]) for cells in (one, other)]
        distances, toward = np.empty((size, *inner[0].shape), np.uint16), np.zeros((2, *inner[0].shape), np.int32)
        for side, (cells, credits) in enumerate(((one, credit), (other, credit.T))):
            around = np.ascontiguousarray(cells[part.grown(reach).slices])
            for index, found in enumerate(distances):
                squared_distances(around, index + 1, reach, found)
            _tally(memberships[side], toward[side], distances, places, credits.copy(), inner[side], inner[1 - side])
        agreement += np.bincount(np.minimum(*toward).ravel(), minlength=levels)
        counts += Matrix.of(inner[0].ravel(), inner[1].ravel(), size + 1).counts
    return memberships, agreement, counts[1:, 1:]


@kernel
def _tally(
    counts: NDArray,
    toward: NDArray,
    distances: NDArray,
    places: NDArray,
    credit: NDArray,
    own: NDArray,
    theirs: NDArray,
) -> None:
    """Count the cells by their membership of each class, and note it where the other map has that class.

    Memberships of nothing, which most are, add nothing and are not counted.
    """
    beyond, best = np.uint16(places.shape[1] - 1), np.empty(own.shape[1], np.int32)
    for index in range(len(counts)):
        sources, tally = [source for source in range(len(counts)) if places[credit[source, index], 0]], counts[index]
        for row in range(len(own)):
            reached = False
            for source in sources:
                near, table, least = distances[source, row], places[credit[source, index]], beyond
                for cell in range(len(best)):
                    least = min(least, near[cell])
                if least < beyond:
                    for cell in range(len(best)):
                        best[cell] = max(table[near[cell]], best[cell] if reached else np.int32(0))
                    reached = True
            for cell in range(len(best) if reached else 0):
                if best[cell] and own[row, cell]:
                    tally[np.uint64(own[row, cell] - 1), np.uint64(best[cell])] += 1
                    if theirs[row, cell] == index + 1:
                        toward[row, cell] = best[cell]
