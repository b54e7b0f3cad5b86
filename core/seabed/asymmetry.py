"""How much brighter a sonar is to starboard than to port at each angle, from its beam pattern or an error of roll."""

import numpy as np
from numpy.typing import NDArray

from ..survey.response import DEGREES
from .sample import Sample

_BIN = 3  # Degrees
_PATCH = 30  # Looks in a bin that count as one, since they lie on one patch of seabed
_MOST = 50_000  # Looks
_SHARED = 4  # Bins that see the same patches
_GROUPS = 16  # Of lines
_ANGLES = np.arange(DEGREES).clip(0, 70)
# The difference is a sum of these, each as large as it may be expected to be.
_SHAPES = np.column_stack(
    [np.ones(DEGREES), _ANGLES / 60, *(0.5 * np.exp(-0.5 * ((_ANGLES - at) / 7) ** 2) for at in range(8, 70, 12))]
)


def asymmetry(sample: Sample, levels: NDArray, shares: NDArray) -> NDArray:
    """Half the difference at each frequency and degree, as far as it stands out from the seabed's own variety.

    A step at one angle is left out. That is a boundary along the track, or a sector's edge for levelling to find.
    """
    some = np.random.default_rng(0).integers(len(levels), size=_MOST) if len(levels) > _MOST else np.arange(len(levels))
    looks, levels, shares, bins = sample.looks[some], levels[some], shares[some], DEGREES // _BIN
    places, shape = looks.place // _BIN * 2 + (looks.half & 1), (sample.bands, bins, 2)

    def mean(values: NDArray) -> NDArray:
        return np.asarray(np.bincount(places, weights * values, np.prod(shape)) / totals)

    base = weights = shares / (1 + 1 / looks.weight)
    for _ in range(3):
        totals = np.bincount(places, weights, np.prod(shape)) + 1e-9
        centres = mean(levels)
        squares = (levels - centres.astype(np.float32)[places]) ** 2
        variances = np.maximum(mean(squares - 1 / looks.weight), 0.1) * (1 + 5 / totals)
        weights = base / (1 + squares / (4 * (variances[places] + 1 / looks.weight)))
    errors = (variances / (1 + totals / _PATCH) + 1 / totals).reshape(shape).sum(axis=-1)
    differences = np.diff(centres.reshape(shape))[..., 0]
    # Large patches of seabed pass for asymmetry too, but the lines then disagree about it.
    pulls = weights * (levels - centres[places]) / totals[places]
    by_line = np.bincount(places * _GROUPS + (looks.half >> 1) % _GROUPS, pulls, np.prod(shape) * _GROUPS)
    scatter = np.diff(by_line.reshape(*shape, _GROUPS), axis=2)[:, :, 0]
    return np.concatenate([_smoothed(*own) for own in zip(differences, errors, scatter, strict=True)]) / 2


def _smoothed(differences: NDArray, errors: NDArray, scatter: NDArray) -> NDArray:
    seen = np.flatnonzero(errors < 25)
    differences, errors, shapes = differences[seen], errors[seen], _SHAPES[_BIN * seen + _BIN // 2]
    changes = np.diff(differences, prepend=differences[:1])
    sharp = (abs(changes) > np.maximum(1.2, 3 * np.sqrt(2 * errors))) & (_BIN * seen > 15)
    between = scatter[seen] @ scatter[seen].T
    weighted = np.linalg.solve(np.diag(_SHARED * (errors + 2 * between.diagonal())) + 4 * between, shapes).T
    terms = np.linalg.solve(
        weighted @ shapes + np.eye(len(weighted)), weighted @ (differences - np.cumsum(changes * sharp))
    )
    return np.asarray(_SHAPES @ terms)
