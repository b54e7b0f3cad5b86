"""Where a model applies: seabed that is like some that was sampled (after Meyer and Pebesma 2021)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .predictors import Scaled

_MOST_ROWS = 500  # Every cell of a map is compared with each.
_MARGIN = 0.05  # Of a sampled range


@dataclass(frozen=True)
class Domain:
    scaled: Scaled
    rows: NDArray  # Scaled features of the samples
    reach: float  # The squared distance from the nearest of them at which seabed becomes unlike
    ranged: NDArray  # Features that must also lie within their sampled ranges
    ranges: NDArray  # Shape (2, ranged)

    @classmethod
    def of(cls, x: NDArray, folds: NDArray, used: NDArray, ranged: NDArray) -> "Domain":
        """The reach is the upper fence of the distances from held-out rows to those that trained without them."""
        scaled = Scaled.standard(x[:, used])
        scaled = replace(scaled, columns=used[scaled.columns])
        rows, folds = scaled(x), folds if np.ptp(folds) else np.arange(len(folds)) % 2
        kept = _spread_out(rows)
        distances = [_nearest(rows[folds == fold], rows[kept[folds[kept] != fold]]) for fold in np.unique(folds)]
        lower, upper = np.percentile(np.sqrt(np.concatenate(distances)), (25, 75), method="nearest")
        low, high = np.nanmin(x[:, ranged], axis=0), np.nanmax(x[:, ranged], axis=0)
        ranges = np.array([low - _MARGIN * (high - low), high + _MARGIN * (high - low)])
        return cls(scaled, rows[kept], float(upper + 1.5 * (upper - lower)) ** 2, ranged, ranges)

    def __call__(self, x: NDArray) -> NDArray:
        ranged = x[:, self.ranged]
        like = ~((ranged < self.ranges[0]) | (ranged > self.ranges[1])).any(axis=1)
        far = np.flatnonzero(like)
        scaled = self.scaled(x[far])
        for rows in np.split(self.rows, [32, 128]):  # The first rows are far apart, and settle most cells.
            beyond = _nearest(scaled, rows) > self.reach + 1e-3 if len(rows) else slice(None)
            far, scaled = far[beyond], scaled[beyond]
        like[far] = False
        return np.asarray(like)


def _spread_out(rows: NDArray) -> NDArray:
    """A bounded number of the rows, each as far as possible from those before it."""
    kept, distances, rows = [0], np.full(len(rows), np.inf), rows.astype(float)
    lengths = (rows**2).sum(axis=1)
    while len(kept) < min(len(rows), _MOST_ROWS):
        distances = np.minimum(distances, lengths + lengths[kept[-1]] - 2 * (rows @ rows[kept[-1]]))
        kept.append(int(distances.argmax()))
    return np.array(kept)


def _nearest(x: NDArray, rows: NDArray) -> NDArray:
    """The squared distance from each of `x` to the nearest row. It is 0 if there is no row to compare with."""
    found, lengths = np.zeros(len(x), np.float32), (rows**2).sum(axis=1)[:, None] / 2
    for start in range(0, len(x) if len(rows) else 0, 512):
        part = x[start : start + 512]
        found[start : start + 512] = (part**2).sum(axis=1) + 2 * (lengths - rows @ part.T).min(axis=0)
    return np.maximum(found, 0)
