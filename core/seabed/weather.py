"""Spells of pings that bubbles darkened, and that were too faint or too long to be dropped in the correction."""

import numpy as np
from numpy.typing import NDArray

from ..compiled import ZERO, f4, span, summing
from ..survey.line import Line

LONGEST = 40  # Pings
_LEAST = 2.0  # dB


def dark_spells(line: Line) -> NDArray:
    """Shape (pings, port and starboard). A whole side darkens from one ping to the next, and soon recovers as
    suddenly. A patch of seabed enters the swath gradually."""
    levels = np.concatenate([_side_means(*run.read("angle", "backscatter")) for run in line.runs()])
    heads, spoilt = line.table("pings")["head"], np.zeros(levels.shape, bool)
    for head in np.unique(heads)[:8]:
        for side in range(2):
            pings = np.flatnonzero((heads == head) & np.isfinite(levels[:, side]))
            spoilt[pings, side] = _spells(levels[pings, side])
    return spoilt


def _spells(levels: NDArray) -> NDArray:
    spoilt, steps = np.zeros(len(levels), bool), np.diff(levels)
    limit = max(_LEAST, 5 * np.median(abs(steps))) if len(steps) else 0
    for start in np.flatnonzero(steps < -limit):
        near = slice(start + 1, start + 1 + LONGEST)
        back = levels[1:][near] > levels[start] + steps[start] / 3
        if not spoilt[start] and back.any() and steps[near][back.argmax()] > 0.75 * limit:
            spoilt[start + 1 : start + 2 + back.argmax()] = True
    reach = min(LONGEST, len(levels)) // 4
    for rises, marks in ((steps, spoilt), (-steps[::-1], spoilt[::-1])):  # A line may start or end in a spell.
        if (rises[:reach] > limit).any():
            marks[: np.flatnonzero(rises[:reach] > limit)[-1] + 1] = True
    return spoilt


@summing
def _side_means(first: NDArray, angle: NDArray, level: NDArray) -> NDArray:
    means = np.empty((len(first) - 1, 2), np.float32)
    for ping in range(len(means)):
        count = total = starboard = ZERO
        for beam in span(first, ping):
            right = f4(angle[beam] >= 0)
            count, total, starboard = count + right, total + level[beam], starboard + right * level[beam]
        port = f4(first[ping + 1] - first[ping]) - count
        means[ping, 0] = (total - starboard) / port if port else np.nan
        means[ping, 1] = starboard / count if count else np.nan
    return means
