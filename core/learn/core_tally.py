"""From a map of expected animals to a head count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

_BACKGROUND = 0.02  # Animals in a square of the map
_THRESHOLDS = np.linspace(0.15, 0.6, 31)  # Mostly under a half, as the network understates the animals it doubts


@dataclass(frozen=True)
class Tally:
    """Each patch of the map holds a whole number of animals, so faint doubts add up to nothing."""

    unit: float  # What the patch of one animal adds up to
    threshold: float  # The share of that under which a patch is empty

    def __call__(self, squares: NDArray) -> int:
        return self._count(_patches(squares, squares))

    def _count(self, sums: NDArray) -> int:
        animals = sums / self.unit
        return int(np.maximum(animals[animals > self.threshold].round(), 1).sum())

    @classmethod
    def fitted(cls, maps: Sequence[NDArray], known: Sequence[NDArray]) -> "Tally":
        """`known` are the true animals in each square. The threshold lies amid those that miscount fewest."""
        sums = [_patches(squares, squares) for squares in maps]
        held = np.concatenate([_patches(*pair) for pair in zip(maps, known, strict=True)]).round()
        units = np.concatenate(sums)[held > 0] / held[held > 0]
        unit = float(np.clip(np.median(units), 0.5, 1.5)) if len(units) else 1.0
        counts = [[cls(unit, threshold)._count(patches) for patches in sums] for threshold in _THRESHOLDS]
        errors = np.subtract(counts, [round(float(animals.sum())) for animals in known])
        wrong = abs(errors).sum(axis=1) + abs(errors.sum(axis=1))  # A bias spoils densities, so it counts twice.
        return cls(unit, float(np.average(_THRESHOLDS, weights=np.exp((wrong.min() - wrong) / 3))))


def _patches(squares: NDArray, values: NDArray) -> NDArray:
    """The sum of the values in each patch that stands above the background."""
    return np.bincount(ndimage.label(squares > _BACKGROUND)[0].ravel(), values.ravel())[1:]
