"""How well each class explains the looks in each cell."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..compiled import ONE, ZERO, decibels, f4, kernel
from .looks import Looks
from .model import Model

_FREEDOM = 6  # Of Student's t, which forgives a wild cell


@dataclass(frozen=True)
class Evidence:
    """For each cell: the count and weight of its looks, and their weighted misfit to each class and its square."""

    counts: NDArray
    weights: NDArray
    misfits: NDArray  # Shape (classes, cells)
    squares: NDArray

    @classmethod
    def none(cls, classes: int, cells: int) -> "Evidence":
        return cls(*np.zeros((2, cells), np.float32), *np.zeros((2, classes, cells), np.float32))

    @classmethod
    def of(cls, model: Model, looks: Looks, cells: int) -> "Evidence":
        evidence = cls.none(len(model), cells)
        evidence.add(model, looks)
        return evidence

    def at(self, cells: NDArray) -> "Evidence":
        return Evidence(*(sums.take(cells, -1) for sums in vars(self).values()))

    def add(self, model: Model, looks: Looks) -> None:
        sums = (self.counts, self.weights, self.misfits, self.squares)
        _add(*sums, model.curves, looks.cell, looks.place, looks.level, looks.weight)

    def likelihoods(self, spreads: NDArray, shift: NDArray | None = None) -> NDArray:
        """Their logarithms, shape (classes, cells). All looks at a cell share its departure from the class's level,
        of which `shift` is known."""
        shift = np.zeros_like(self.weights) if shift is None else shift
        return _likelihoods(
            self.counts, self.weights, self.misfits, self.squares, spreads.astype(np.float32) ** 2, shift
        )


@kernel
def _add(
    counts: NDArray, weights: NDArray, misfits: NDArray, squares: NDArray, curves: NDArray, cell: NDArray,
    place: NDArray, level: NDArray, weight: NDArray,
) -> None:  # fmt: skip
    for look in range(len(cell)):
        at, own, value, where = cell[look], weight[look], level[look], place[look]
        counts[at] += ONE
        weights[at] += own
        for index in range(len(curves)):
            misfit = value - curves[index, where]
            misfits[index, at] += own * misfit
            squares[index, at] += own * misfit * misfit


@kernel
def _likelihoods(
    counts: NDArray, weights: NDArray, misfits: NDArray, squares: NDArray, variances: NDArray, shift: NDArray
) -> NDArray:
    found = np.empty_like(misfits)
    for index in range(len(variances)):
        variance = variances[index]
        for cell in range(len(weights)):
            misfit, widening = misfits[index, cell] - shift[cell] * weights[cell], ONE + variance * weights[cell]
            square = squares[index, cell] - shift[cell] * (misfit + misfits[index, cell])
            distance = max(square - variance * misfit * misfit / widening, ZERO)
            logarithms = (f4(_FREEDOM) + counts[cell]) * decibels(ONE + distance / f4(_FREEDOM)) + decibels(widening)
            found[index, cell] = f4(-0.5 * np.log(10) / 10) * logarithms
    return found
