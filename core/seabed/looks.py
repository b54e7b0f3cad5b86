"""Soundings reduced to looks: all that one side of one line saw of one cell, at about one incidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..columns import Columns
from ..compiled import ONE, kernel, span
from ..rasters.grid import Tile
from ..survey.gridding import Gridding, cells_of
from ..survey.index import Survey
from ..survey.line import Line, Run
from ..survey.medians import median
from ..survey.response import DEGREES, Response, Sums, degree
from ..work import Work
from .weather import dark_spells

OUTLIER = 3.5  # Standard deviations from the median of three neighbouring beams
_FLOOR = 0.2  # dB. No number of soundings makes a look surer than this.
_ZONES = np.minimum(np.arange(DEGREES) // 5, 4).astype(np.uint8)  # Of incidence, as the glint changes within a cell


@dataclass(frozen=True)
class Looks(Columns):
    cell: NDArray
    half: NDArray  # Twice the line's place in the survey, and one more to starboard
    place: NDArray  # In a table of frequencies and degrees of incidence, flattened
    level: NDArray  # The mean, less the survey's angular response
    weight: NDArray  # Its inverse variance
    count: NDArray
    scatter: NDArray  # The variance of its soundings

    @property
    def band(self) -> NDArray:
        """The place of its frequency among the survey's."""
        return self.place // DEGREES

    @property
    def degree(self) -> NDArray:
        return self.place % DEGREES


class LineEntry(NamedTuple):
    place: int  # In the survey
    band: int
    dark_spells: NDArray


@dataclass(frozen=True)
class Baseline:
    """What all of a survey's seabed shares."""

    responses: list[Response]  # For each frequency
    noise: NDArray  # The standard deviation of one sounding, shape (frequencies, degrees)
    lines: dict[Line, LineEntry]

    @classmethod
    def of(cls, survey: Survey, work: Work) -> "Baseline":
        sums = dict(zip(survey.lines, work.part(0, 0.5).map(Sums.of, survey.lines), strict=True))
        groups = [survey.at(frequency).lines for frequency in survey.frequencies]
        responses = [Response.of([sums[line] for line in lines]) for lines in groups]
        bands = {frequency: band for band, frequency in enumerate(survey.frequencies)}
        spells = work.part(0.5, 0.8).map(dark_spells, survey.lines)
        entries = {line: LineEntry(k, bands[line.frequency], spells[k]) for k, line in enumerate(survey.lines)}
        return cls(responses, np.array(work.part(0.8, 1).map(_noise, groups), np.float32), entries)

    def cell_for(self, survey: Survey, error: float) -> float:
        """The metres across a cell whose mean level is typically good to `error` dB, from one pass."""
        at = (survey.at(frequency) for frequency in survey.frequencies)
        densities = np.array([1 / (own.typical("per_ping") * own.typical("across")) for own in at])
        return float((densities / np.median(self.noise[:, 25:60], axis=1) ** 2).sum() ** -0.5 / error)

    def looks(
        self, gridding: Gridding, area: Tile, runs: Sequence[Run], cover: tuple[NDArray, NDArray] | None = None
    ) -> Iterator[Looks]:
        """Those of each run, without outliers. `cover` takes the cells that were sounded, and the gaps between them."""
        slots, made = np.full(4 * area.height * area.width, -1, np.int32), 0
        for run in runs:
            index, band, spells = self.lines[run.line]
            first, x, y, *columns = run.read("x", "y", "angle", "incidence", "backscatter")
            cells, noise = cells_of(gridding.grid, area, run, x, y), self.noise[band]
            if cover:
                _mark(cover[0], cells)
                gridding.widen_gaps(cover[1], run, first, cells)
            curve, spoilt = self.responses[band].curve, spells[run.start : run.stop]
            keys, sums = _gather(slots, made, curve, OUTLIER * noise, spoilt, first, cells, *columns)
            made += len(keys)
            yield Looks(*_finish(keys, sums, 2 * index, DEGREES * band, noise))


def _noise(lines: Sequence[Line]) -> NDArray:
    """From the roughness across the swath. It is raised as far as neighbouring beams share their speckle."""
    runs = [
        next(line.runs(max(line.pings // 2 - 20, 0), soundings=60_000 // min(len(lines), 6)))
        for line in lines[:: 1 + len(lines) // 6]
    ]
    level, incidence = map(
        np.concatenate, zip(*(run.read("backscatter", "incidence")[1:] for run in runs), strict=True)
    )
    if len(level) < 100:
        return np.full(DEGREES, 3.0)

    def roughness(values: NDArray) -> NDArray:
        return np.asarray(abs(values[1:-1] - (values[2:] + values[:-2]) / 2) / (0.6745 * np.sqrt(1.5)))

    rough, middles = roughness(level), np.arange(0, DEGREES, 10)
    usual = max(np.median(rough), 0.3)
    shared = np.median(roughness(level[: len(level) // 3 * 3].reshape(-1, 3).sum(axis=1))) / np.sqrt(3) / usual
    found = np.array([median(np.append(rough[abs(incidence[1:-1] - at) < 8], np.nan), 60) for at in middles])
    known = np.isfinite(found)
    by_degree = np.interp(np.arange(DEGREES), middles[known], found[known]) if known.any() else np.full(DEGREES, usual)
    return np.asarray(np.maximum(by_degree, 0.7 * usual) * max(shared - 0.1, 1))


@kernel
def _mark(sounded: NDArray, cells: NDArray) -> None:
    for cell in cells:
        if cell >= 0:
            sounded[np.uint64(cell)] = True


@kernel
def _gather(
    slots: NDArray, made: int, curve: NDArray, limits: NDArray, spoilt: NDArray, first: NDArray, cells: NDArray,
    angle: NDArray, incidence: NDArray, level: NDArray,
) -> tuple[NDArray, NDArray]:  # fmt: skip
    """Each look's cell, side and zone; and its count, and sums of incidence, level and squared level.

    `slots` remembers the latest looks of each cell, counting the `made` of earlier runs.
    """
    keys, sums, count = np.empty(len(cells), np.int64), np.empty((len(cells), 4), np.float32), 0
    for ping in range(len(first) - 1):
        start, last = np.uint64(first[ping]), np.uint64(max(first[ping + 1] - 1, 0))
        for beam in span(first, ping):
            side = np.uint64(angle[beam] >= 0)
            if cells[beam] < 0 or spoilt[ping, side]:
                continue
            one = np.uint64(1)
            before, after = level[beam - one if beam > start else last], level[beam + one if beam < last else start]
            place, own = degree(incidence[beam]), level[beam]
            if max(own - max(before, after), min(before, after) - own) > limits[place]:
                continue
            zone = np.int64(_ZONES[place])
            slot = 4 * np.int64(cells[beam]) + 2 * np.int64(side) + (zone & 1)
            key, look = slot << 3 | zone, slots[np.uint64(slot)] - made
            if look < 0 or keys[np.uint64(look)] != key:
                look, slots[slot], keys[count] = count, made + count, key
                sums[count, 0] = sums[count, 1] = sums[count, 2] = sums[count, 3] = 0
                count += 1
            rest = own - curve[place]
            terms = (ONE, incidence[beam], rest, rest * rest)
            for term in range(4):
                sums[np.uint64(look), term] += terms[term]
    return keys[:count], sums[:count]


@kernel
def _finish(keys: NDArray, sums: NDArray, half: int, place: int, noise: NDArray) -> tuple[NDArray, ...]:
    cells, halves, places = np.empty((3, len(keys)), np.uint32)
    levels, weights, counts, scatters = np.empty((4, len(keys)), np.float32)
    for look in range(len(keys)):
        count = counts[look] = sums[look, 0]
        own, levels[look] = degree(sums[look, 1] / count), sums[look, 2] / count
        cells[look], halves[look], places[look] = keys[look] >> 5, half + (keys[look] >> 4 & 1), place + own
        weights[look] = count / (noise[own] ** 2 + np.float32(_FLOOR**2) * count)
        scatters[look] = sums[look, 3] / count - levels[look] ** 2
    return cells, halves, places, levels, weights, counts, scatters
