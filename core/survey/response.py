"""How the level falls with incidence over a whole survey, measured so that seabed is not mistaken for it.

The angular response is smooth and the same to port and starboard, while a boundary that runs along the
track is a step on one side of one line. So steps that other half-swaths do not share are left out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..compiled import formula, kernel, span
from ..work import checkpoint
from .line import Line
from .medians import median

DEGREES = 90
REFERENCE = (40, 60)
_STEP_WIDTH = 5  # Degrees within which a change counts as a step


@formula
def degree(incidence: float) -> int:
    """The bin of an incidence."""
    return min(np.uint32(np.int32(incidence)), np.uint32(DEGREES - 1))  # type: ignore[return-value]


@dataclass(frozen=True)
class Sums:
    """Counts and sums of a line's levels, shape (chunks of pings, port and starboard, degrees)."""

    chunk_pings: int
    chunk_length: float  # In swath widths
    counts: NDArray
    levels: NDArray

    @classmethod
    def of(cls, line: Line, length: float = math.inf) -> "Sums":
        """Chunks are about `length` swath widths long, and at least 8 pings."""
        per_ping = line.spacing.per_ping / line.spacing.swath
        chunk_pings = max(round(min(length / per_ping, line.pings)), 8)
        sums = np.zeros((math.ceil(line.pings / chunk_pings), 2, DEGREES, 2))
        for run in line.runs():
            checkpoint(run.start / line.pings)
            _add(sums, run.start, chunk_pings, *run.read("angle", "incidence", "backscatter"))
        return cls(chunk_pings, chunk_pings * per_ping, sums[..., 0].astype("f4"), sums[..., 1].astype("f4"))


@kernel
def _add(
    sums: NDArray,
    start: int,
    chunk_pings: int,
    first: NDArray,
    angle: NDArray,
    incidence: NDArray,
    level: NDArray,
) -> None:
    for ping in range(len(first) - 1):
        chunk = (start + ping) // chunk_pings
        for beam in span(first, ping):
            side, place = np.uint64(angle[beam] >= 0), degree(incidence[beam])
            sums[chunk, side, place, 0] += 1
            sums[chunk, side, place, 1] += level[beam]


@dataclass(frozen=True)
class Response:
    """The survey's level at each degree less its mean over the `reference` degrees."""

    curve: NDArray
    reference: slice

    @classmethod
    def of(cls, lines: Sequence[Sums]) -> "Response":
        counts = np.concatenate([line.counts.sum(axis=0, dtype=float) for line in lines])
        levels = np.concatenate([line.levels.sum(axis=0, dtype=float) for line in lines])
        levels, counts = levels[counts.any(axis=1)], counts[counts.any(axis=1)]
        slopes, weights = _slopes(levels, counts)

        # The median of the half-swaths and of a smooth curve, which breaks the tie where there is one line.
        smooth = ndimage.median_filter(_weighted(slopes, weights), 3 * _STEP_WIDTH, mode="nearest")
        trusted = weights > 0.1 * weights.max(axis=0)
        agreed = median(np.vstack([np.where(trusted, slopes, np.nan), smooth]).T)
        scaled = abs(slopes - agreed)[weights > 0] * np.sqrt(weights[weights > 0])
        noise = 2 * np.median(scaled) / np.sqrt(np.maximum(weights, 0.5)) if len(scaled) else 0
        odd = steps(np.where(weights > 0, slopes - agreed, 0), 0.75 + 3 * noise)
        mean, seen = _weighted(np.where(odd, agreed, slopes), weights), np.flatnonzero(weights.any(axis=0))
        curve = np.append(0, np.cumsum(np.interp(np.arange(len(mean)), seen, mean[seen], 0, 0) if len(seen) else mean))

        total = counts.sum(axis=0)
        filled = np.flatnonzero(total >= 0.05 * np.median(total[total > 0]))
        within = filled[(filled >= REFERENCE[0]) & (filled < REFERENCE[1])]
        if len(within) == 0:
            within = filled[np.argsort(abs(filled - 50))[:10]]
        return cls((curve - curve[within].mean()).astype("f4"), slice(int(within.min()), int(within.max()) + 1))


def _slopes(levels: NDArray, counts: NDArray) -> tuple[NDArray, NDArray]:
    """Each half-swath's change from one degree to the next, across empty ones, and its inverse variance."""
    degrees = np.arange(DEGREES)
    slopes, weights = np.zeros((2, len(levels), DEGREES - 1))
    for index, (level, count) in enumerate(zip(levels, counts, strict=True)):
        seen = np.flatnonzero(count)
        slopes[index] = np.diff(np.interp(degrees, seen, level[seen] / count[seen]))
        variance = np.interp(degrees, seen, 1 / count[seen], left=np.inf, right=np.inf)
        weights[index] = 1 / (variance[1:] + variance[:-1])
    return slopes, weights


def _weighted(values: NDArray, weights: NDArray) -> NDArray:
    return np.asarray((values * weights).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-12))


def steps(slopes: NDArray, tolerance: NDArray | float) -> NDArray:
    """Where slopes add up to more than `tolerance` dB within a few degrees."""
    return np.asarray(abs(ndimage.uniform_filter1d(slopes, _STEP_WIDTH, axis=-1)) * _STEP_WIDTH > tolerance)
