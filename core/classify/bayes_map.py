"""Gridding the Bayesian classes, and filling the strip under the ship."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..compiled import kernel, span
from ..rasters.gaps import small_gaps
from ..rasters.grid import Tile
from ..rasters.windows import box, summed
from ..survey.averages import STEEPEST, Averages, place
from ..survey.gridding import Gridding, cells_of
from ..survey.line import Run
from .bayes import BayesModel

FARTHEST_FILL = 256  # Cells
# How much of its certainty a cell keeps when one line passed straight over it, and at best when it is filled.
_UNDER_A_LINE, _FILLED = 0.9, 0.8


@dataclass(frozen=True)
class BayesMap:
    model: BayesModel
    gridding: Gridding
    altitude: float  # The greatest, in cells

    @property
    def reach(self) -> int:
        """How far a cell may look for classified neighbours: on a slope, well past the strip's half-width."""
        return int(min(max(self.altitude, self.gridding.halo), FARTHEST_FILL))

    def chances(self, tile: Tile, runs: Sequence[tuple[Run, Averages]]) -> NDArray:
        """Shape (classes, rows, columns), with NaN where nothing was seen."""
        area, count = tile.grown(self.reach), len(self.model.mixture)
        votes: NDArray = np.zeros((area.height * area.width, count), np.float32)
        steep: NDArray = np.zeros(len(votes), bool)
        radii = np.zeros(len(votes), np.uint8)
        for run, averages in runs:
            first, x, y, angle, incidence = run.read("x", "y", "angle", "incidence")
            groups = np.arange(run.start, run.stop) // averages.group_pings
            some = slice(groups[0], groups[-1] + 1)
            chances = self.model.probabilities(averages.level[some], averages.incidence[some])
            cells = cells_of(self.gridding.grid, area, run, x, y)
            self.gridding.widen_gaps(radii, run, first, cells)
            _vote(votes, steep, chances, groups - groups[0], first, cells, angle, incidence)

        shape, totals = (area.height, area.width), np.einsum("ik->i", votes)
        seen, steep, voted = totals.reshape(shape) > 0, steep.reshape(shape), np.flatnonzero(totals)
        votes[voted] /= totals[voted, None]
        surveyed = steep | (small_gaps(seen | steep, self.gridding.gap, radii.reshape(shape)) > 0)
        rows, columns = (own + self.reach for own in np.nonzero((surveyed | seen)[tile.inside(self.reach)]))
        chances, certainty = self._filled(votes.reshape(*shape, count), seen, rows, columns)
        certainty[seen[rows, columns] & steep[rows, columns]] = _UNDER_A_LINE
        found = np.full((count, tile.height, tile.width), np.nan, np.float32)
        found[:, rows - self.reach, columns - self.reach] = certainty * chances.T + (1 - certainty) / count
        return found

    def _filled(self, votes: NDArray, seen: NDArray, rows: NDArray, columns: NDArray) -> tuple[NDArray, NDArray]:
        """The probabilities of some cells, and their certainty, which is NaN if they have none.

        One that was not classified gets the mean of those that were, in the smallest square that holds some.
        """
        chances, known = votes[rows, columns], seen[rows, columns]
        certainty = np.where(known, np.float32(1), np.float32(np.nan))
        if seen.any() and not known.all():
            distances = ndimage.distance_transform_cdt(~seen)[rows, columns]
            filled = np.flatnonzero(~known & (distances <= self.reach))
            rows, columns, near = rows[filled], columns[filled], distances[filled]
            radius, table = np.minimum(near + 1 + near // 3, self.reach), summed(votes, False)
            sums = box(table, rows - radius, columns - radius, rows + radius + 1, columns + radius + 1, slice(1, None))
            chances[filled] = np.maximum(sums, 0) / sums.sum(axis=1, keepdims=True)
            certainty[filled] = _FILLED * np.exp(-0.5 * near / self.altitude)
        return chances, certainty


@kernel
def _vote(
    votes: NDArray, steep: NDArray, chances: NDArray, groups: NDArray, first: NDArray, cells: NDArray,
    angle: NDArray, incidence: NDArray,
) -> None:  # fmt: skip
    """Each sounding adds the probabilities of the average that it is part of to its cell."""
    for ping in range(len(groups)):
        for beam in span(first, ping):
            if cells[beam] >= 0:
                cell, column = np.uint64(cells[beam]), place(angle[beam])
                if incidence[beam] >= STEEPEST:
                    for index in range(votes.shape[1]):
                        votes[cell, index] += chances[groups[ping], column, index]
                else:
                    steep[cell] = True
