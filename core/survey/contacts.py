"""Places where one patch of seabed was seen by two sectors, heads, modes or lines, and how their levels differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..columns import Columns
from ..compiled import formula, kernel, span
from ..sonar.recording import first_indices
from .line import Line, setting_keys
from .response import DEGREES, Response, Sums, degree

_BURST = 4  # Pings sampled together, so that both heads and both swaths are among them
_POOLED = 30  # Cells that the survey's scatter counts for, beside a contact's own
_GLINT = 20  # Degrees
_TURN = np.exp(0.47j)  # Of the cells, so that no usual heading runs along their edges


@dataclass(frozen=True)
class Sample:
    """The soundings of some of a line's pings."""

    line: Line
    first: NDArray
    keys: NDArray  # The settings that occur, as `setting_keys` gives them
    setting: NDArray  # Each sounding's place among them
    x: NDArray
    y: NDArray
    angle: NDArray
    incidence: NDArray
    level: NDArray

    @classmethod
    def of(cls, wanted: int, line: Line) -> "Sample":
        """About `wanted` pings at random, and those at changes of mode."""
        pings, bursts = line.table("pings"), -(-line.pings // _BURST)
        chosen = np.repeat(np.random.default_rng(line.soundings).random(bursts) * line.pings < wanted, _BURST)[
            : line.pings
        ]
        for change in np.flatnonzero(pings["mode"][_BURST:] != pings["mode"][:-_BURST])[:100]:
            chosen[max(change - 30, 0) : change + 34] = True
        chosen[len(chosen) // 2] = True
        first = line.first(0, line.pings)
        counts = np.diff(first)[chosen]
        stretches = first[np.diff(chosen, prepend=False, append=False)].reshape(-1, 2).tolist()
        names = ("sector", "x", "y", "angle", "incidence", "backscatter")
        sector, *columns = (line.table(name, stretches) for name in names)
        groups, group = np.unique(setting_keys(pings[chosen]), return_inverse=True)
        slots = np.repeat(256 * group.astype(np.int32), counts) + sector
        used = np.flatnonzero(np.bincount(slots))
        places = np.zeros(used[-1] + 1, np.int32)
        places[used] = np.arange(len(used))
        return cls(line, first_indices(counts), groups[used // 256] + used % 256, places[slots], *columns)

    def sums(self) -> tuple[NDArray, NDArray]:
        """Its keys; and counts and sums of levels, shape (settings, sides, degrees, 2)."""
        return self.keys, _by_degree(len(self.keys), self.setting, self.angle, self.incidence, self.level)


def smooth_response(sums: Sequence[NDArray]) -> NDArray:
    """The survey's curve from slopes within each setting, so that it holds none of the steps between them."""
    rows = np.concatenate(sums)
    rows = rows[np.argsort(-rows[..., 0].sum(axis=(1, 2)), kind="stable")[:120]]
    typical = np.array([[np.median(side[side > 0]) if side.any() else 0 for side in row] for row in rows[..., 0]])
    rows = rows * (rows[..., :1] > 0.3 * typical[..., None, None])  # A degree at a sector's edge is only partly in it.
    curve = Response.of([Sums(0, 0, row[None, ..., 0], row[None, ..., 1]) for row in rows]).curve

    # Beyond the glint, slopes are regressed over several degrees, or a step would rest on the two at its edge.
    degrees = np.arange(DEGREES, dtype=float)
    counts = rows[..., 0].reshape(-1, DEGREES) * (degrees >= _GLINT)
    terms = (1, degrees, curve, degrees * curve, degrees**2)
    n, x, y, xy, xx = (ndimage.gaussian_filter1d(counts * term, 4, mode="constant") for term in terms)
    products, squares = ((both - x * one / np.maximum(n, 1e-9)).sum(axis=0) for both, one in ((xy, y), (xx, x)))
    slopes = np.where((degrees >= _GLINT + 4) & (squares > 1), products / np.maximum(squares, 1), np.gradient(curve))
    slopes = np.where(degrees[1:] > _GLINT + 4, (slopes[1:] + slopes[:-1]) / 2, np.diff(curve))
    return np.asarray(curve[0] + np.append(0, np.cumsum(slopes)), np.float32)


@dataclass(frozen=True)
class Patches(Columns):
    """The mean of one setting's soundings of one line in each cell."""

    cells: NDArray
    settings: NDArray
    values: (
        NDArray  # Shape (patches, 6): the count; the level less the curve; incidence; side; and the place in the cell
    )

    @classmethod
    def of(cls, sample: Sample, curve: NDArray, size: float) -> "Patches":
        origin = complex(*sample.line.origin) * _TURN / size
        columns = (sample.setting, sample.x, sample.y, sample.angle, sample.incidence, sample.level)
        cells, settings, sums = _runs(sample.first, *columns, curve, origin, _TURN / size)
        order = np.lexsort((settings, cells))
        cells, settings = cells[order], settings[order]
        starts = np.flatnonzero(np.diff(cells, prepend=cells[:1] - 1) | np.diff(settings, prepend=settings[:1]))
        sums = np.add.reduceat(sums[order], starts)
        sums[:, 1:] /= sums[:, :1]
        return cls(cells[starts], sample.keys[settings[starts]], sums)


@dataclass(frozen=True)
class Contacts:
    """For each pair of a line and a setting that meet, the first's level less the second's."""

    lines: NDArray  # Shape (pairs, 2)
    settings: NDArray
    sides: NDArray  # The first's side less the second's, where starboard is 1 and port 0
    differences: NDArray
    errors: NDArray

    @classmethod
    def of(cls, lines: Sequence[Patches]) -> "Contacts":
        line = np.repeat(np.arange(len(lines)), [len(patches) for patches in lines])
        cells, settings, values = vars(Patches.joined(lines)).values()
        order = np.argsort(cells, kind="stable")
        cells = cells[order]
        shared = [(np.flatnonzero(cells[lag:] == cells[:-lag]), lag) for lag in range(1, 7)]
        one, other = (order[np.concatenate([at + lag * side for at, lag in shared])] for side in (0, 1))
        change = values[one] - values[other]
        # Between lines, only where both really lie on the same spot, and see it at nearly the same incidence.
        fair = (line[one] == line[other]) | ((np.hypot(*change[:, 4:].T) < 0.35) & (abs(change[:, 2]) < 8))
        one, other, change = one[fair], other[fair], change[fair]
        sides = np.where(line[one] == line[other], 0, np.rint(change[:, 3])).astype(int)
        table = np.array([line[one], line[other], settings[one], settings[other], sides])
        order = np.lexsort((change[:, 1], *table))
        weights = 1 / (1 / values[one, 0] + 1 / values[other, 0] + 0.1)
        starts = np.flatnonzero(np.append(True, np.diff(table[:, order]).any(axis=0)))[: len(order)]
        found = _robust_means(
            np.append(starts, len(order)), change[order, 1].astype(float), weights[order].astype(float)
        )
        pairs = table[:, order[starts]].T[enough := np.isfinite(found[1])]
        return cls(pairs[:, :2], pairs[:, 2:4], pairs[:, 4], *found[:, enough])

    def step_error(self) -> float:
        """How well the differences between settings are typically known, over all the lines."""
        within = self.lines[:, 0] == self.lines[:, 1]
        if not within.any():
            return 0.0
        links = np.unique(self.settings[within], axis=0, return_inverse=True)[1].ravel()
        return float(np.percentile(np.bincount(links, self.errors[within] ** -2.0) ** -0.5, 70))

    def with_steps_of(self, other: "Contacts") -> "Contacts":
        """With the other's contacts within lines."""
        own, theirs = self.lines[:, 0] != self.lines[:, 1], other.lines[:, 0] == other.lines[:, 1]
        parts = zip(vars(self).values(), vars(other).values(), strict=True)
        return Contacts(*(np.concatenate([mine[own], new[theirs]]) for mine, new in parts))


@kernel
def _by_degree(count: int, setting: NDArray, angle: NDArray, incidence: NDArray, level: NDArray) -> NDArray:
    sums = np.zeros((count, 2, DEGREES, 2))
    for beam in range(len(level)):
        own, side, place = np.uint32(setting[beam]), np.uint32(angle[beam] >= 0), degree(incidence[beam])
        sums[own, side, place, 0] += 1
        sums[own, side, place, 1] += level[beam]
    return sums


@formula
def _squared(step: complex) -> float:
    return step.real**2 + step.imag**2


@kernel
def _runs(
    first: NDArray, setting: NDArray, x: NDArray, y: NDArray, angle: NDArray, incidence: NDArray, level: NDArray,
    curve: NDArray, origin: complex, turn: complex,
) -> tuple[NDArray, NDArray, NDArray]:  # fmt: skip
    """Sums over each run of neighbouring beams with one cell and one setting."""
    cells, settings, sums = np.empty(len(x), np.int64), np.empty(len(x), np.int32), np.empty((len(x), 6), np.float32)
    count = -1
    for ping in range(len(first) - 1):
        one = origin + turn * complex(x[first[ping]], y[first[ping]])
        other = origin + turn * complex(x[first[ping + 1] - 1], y[first[ping + 1] - 1])
        for beam in span(first, ping):
            place = origin + turn * complex(x[beam], y[beam])
            if abs(angle[beam]) > 20 and min(_squared(place - one), _squared(place - other)) < 0.25**2:
                continue  # Lines that only touch would seem to overlap.
            column, row = np.floor(place.real), np.floor(place.imag)
            cell = (np.int64(column) << 32) + np.int64(row)
            if count < 0 or cell != cells[count] or setting[beam] != settings[count]:
                count += 1
                cells[count], settings[count] = cell, setting[beam]
                for k in range(6):
                    sums[count, k] = 0
            below = min(int(max(incidence[beam] - 0.5, 0.0)), DEGREES - 2)
            usual = curve[below] + (incidence[beam] - 0.5 - below) * (curve[below + 1] - curve[below])
            terms = (
                1.0,
                level[beam] - usual,
                1.0 * incidence[beam],
                1.0 * (angle[beam] >= 0),
                place.real - column,
                place.imag - row,
            )
            for k in range(6):
                sums[count, k] += terms[k]
    return cells[: count + 1], settings[: count + 1], sums[: count + 1]


def _robust_means(first: NDArray, values: NDArray, weights: NDArray) -> NDArray:
    """Of each run of sorted values: Tukey's biweight mean from the median, and its standard error; or NaN."""
    counts, middles = np.diff(first), (first[:-1] + first[1:]) // 2
    run, mean = np.repeat(np.arange(len(counts)), counts), values[middles]
    scaled = abs(values - mean[run]) * np.sqrt(weights)
    own, enough = scaled[np.lexsort((scaled, run))[middles]], counts >= 4
    # A few values may agree by chance, so the scatter of all the runs counts as some more.
    pooled = np.median(scaled[enough[run]]) if enough.any() else 0
    noise = 1.48 * np.sqrt((counts * own**2 + _POOLED * pooled**2) / (counts + _POOLED)) + 0.05
    closeness = weights / (4.7 * noise[run]) ** 2
    for _ in range(6):
        trust = weights * np.maximum(1 - closeness * (values - mean[run]) ** 2, 0) ** 2
        trusted = np.bincount(run, trust)
        mean = np.bincount(run, trust * values) / trusted
    return np.where(enough, [mean, noise / np.sqrt(trusted) * (1 + 3 / counts)], np.nan)
