"""The probability of each class in the fine cells of a tile."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..compiled import ZERO, exponential, f4, kernel
from ..rasters.blur import Patchwork, radius_of
from .evidence import Evidence

# Chosen on simulated seabeds, on a plateau where a third more or less of any of them changes little.
_TURNS, _PULL, _TRUST, _SHARPNESS = 8, 6, 0.38, 1.0
_WIDER = 1.6  # The spreads were measured well inside patches, and on labels that suit them.
_ODD = 3.5  # dB from every class, at least, for seabed to be unlike them all


@dataclass(frozen=True)
class Labeller:
    spreads: NDArray
    noise: float  # Cells across a patch with the usual noise
    coarse: float  # Cells across a coarse cell

    @property
    def sigmas(self) -> tuple[float, float, float]:
        """Over which the evidence, the neighbours' classes and the variation within a class are averaged."""
        return 0.2 * self.noise, 0.72 * self.coarse, 2 * self.coarse

    @property
    def margin(self) -> int:
        """Empty cells as near as this to a sounding are labelled too, as they carry a class across a gap."""
        return 2 * radius_of(self.sigmas[1])

    @property
    def halo(self) -> int:
        """How many cells away a sounding can count."""
        near, around, wide = map(radius_of, self.sigmas)
        return _TURNS * around + _TURNS // 2 * (near + wide) + wide + 2 * near + self.margin

    def __call__(self, evidence: Evidence, cells: Patchwork) -> tuple[NDArray, NDArray]:
        """Probabilities, shape (classes, cells), and the chance that a cell is of none of the classes."""
        near, around, wide = self.sigmas
        weights, misfits, blurred = evidence.weights, evidence.misfits, cells.blurred
        shift, trust = np.zeros_like(weights), np.float32(_TRUST * max(self.noise, 1.5) ** 2)

        def own_scores() -> NDArray:
            return trust * blurred(evidence.likelihoods(_WIDER * self.spreads, shift), near)

        scores = own = own_scores()
        for turn in range(_TURNS if len(self.spreads) > 1 else 0):
            chances = softmax(scores)
            if turn % 2:  # Seabed varies smoothly within a class, so what the surroundings show is taken off.
                sure = chances.max(axis=0)
                rest = np.einsum("ki,ki->i", chances, misfits) - shift * weights
                shift += 1.5 * blurred(rest * sure, wide) / (blurred(weights * sure, wide) + np.float32(0.01))
                own = own_scores()
            scores = blurred(chances, around)
            scores *= _PULL
            scores += own
        chances = softmax(np.float32(_SHARPNESS) * blurred(scores, near))
        nearby = blurred(weights, around) + np.float32(1e-3)
        misfit = blurred(np.einsum("ki,ki->i", chances, misfits), around) / nearby
        leans = blurred(chances * misfits, around) / (blurred(chances * weights, around) + np.float32(0.01))
        means = blurred(misfits, near) / (blurred(weights, near) + np.float32(1e-6))
        _doubt(chances, means, leans, blurred(chances, wide), self.spreads)
        limit = np.float32(max(_ODD, 5 * self.spreads.max()))
        return chances, 0.5 + 0.5 * np.tanh(2 * (abs(misfit) - limit))


@kernel
def softmax(scores: NDArray) -> NDArray:
    chances, best, total = np.empty_like(scores), scores[0].copy(), np.zeros(scores.shape[1], np.float32)
    for own in scores:
        for cell in range(len(best)):
            best[cell] = max(best[cell], own[cell])
    for index in range(len(scores)):
        for cell in range(len(best)):
            chances[index, cell] = exponential(max(scores[index, cell] - best[cell], f4(-30)))
            total[cell] += chances[index, cell]
    for own in chances:
        for cell in range(len(best)):
            own[cell] /= total[cell]
    return chances


@kernel
def _doubt(chances: NDArray, means: NDArray, leans: NDArray, present: NDArray, spreads: NDArray) -> None:
    """Where the surroundings lean towards another class, as in a gradual transition, move up to half of the
    likeliest class's probability to it. The neighbours agree there, but they all lean alike."""
    for cell in range(leans.shape[1]):
        best = towards = 0
        most = gap = ZERO
        for index in range(len(spreads)):
            best = index if chances[index, cell] > chances[best, cell] else best
        for index in range(len(spreads)):
            apart = means[best, cell] - means[index, cell]
            way = 2.5 * leans[best, cell] * apart / (apart * apart + 1)
            if way > most:
                towards, most, gap = index, way, abs(apart)
        if most > 0.2:
            power = min(max(0.6 * gap / spreads[best], 2.5), 7)
            moved = 0.49 * min(most, 1) ** power * (chances[best, cell] - chances[towards, cell])
            moved *= min(0.25 * most + 10 * present[towards, cell], 1)
            chances[best, cell] -= moved
            chances[towards, cell] += moved
