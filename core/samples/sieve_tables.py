"""Finding the sieves in a table, which may run either way and be in any of three units."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..files.cells import as_text
from ..files.readings import Reading, readings
from ..files.tables import ROWS_BEFORE_HEADER, Sheet
from ..work import Work
from .sediment import Sieving
from .sieve_sizes import MESH_NUMBERS, NO_SAMPLE, PAN, SCALE, UNITS, Sizes, sizes_in, without_sizes

_UNSPLIT = re.compile(r"\d[;\t|] *-?\d")
_COARSEST = re.compile(r"^$|^#|\b\d|gravel|pebble|stone|shell|over ?size|\btop\b")


@dataclass(frozen=True)
class SieveTable:
    sheet: Sheet  # With a row for each sample
    places: list[int]  # Of the weights, from the coarsest
    sieving: Sieving
    unit: str  # Of the sizes, as they were typed


@dataclass(frozen=True)
class _Candidate:
    """A row, or with `down` a column, with three or more cells that read as sizes."""

    reading: Reading
    down: bool
    line: int
    sizes: Sizes
    words: str  # Its own text, and then that above it
    last: bool = False  # Whether the samples come before it

    @property
    def numbers(self) -> list[float]:
        return [min(size) for size in self.sizes.values() if size]

    def is_named(self) -> bool:
        """Whether its own text speaks of sieves or of their units."""
        return bool(re.search(r"size|sieve|aperture|mesh|" + "|".join(UNITS.values()), self.words.partition("\n")[0]))

    def in_order(self) -> bool:
        middles = [sum(size) / len(size) for size in self.sizes.values() if size]
        steps = np.diff([middle for middle in middles if middle or min(middles) < 0] or [0])
        return bool(len(self.numbers) >= 3 and len(steps) and ((steps > 0).all() or (steps < 0).all()))

    def merit(self) -> int:
        """Higher for what looks like a stack of sieves, and lower for a count of samples."""
        numbers = np.array(self.numbers)
        counting = numbers.min() >= 1 and (numbers % 1 == 0).all() and np.median(np.diff(numbers)) == 1
        named = self.is_named()
        return (
            3 * bool(named)
            + 2 * bool(_plausible_units(numbers))
            - 3 * bool(counting and not named)
            + (len(numbers) > 4)
        )


def _plausible_units(numbers: NDArray) -> list[str]:
    """The units in which these sizes would be a stack of sieves, the most evenly spaced first."""
    options = {}
    for unit in UNITS:
        phi = _to_phi(numbers if unit == "phi" else numbers[numbers != 0], unit)
        steps = abs(np.diff(phi))
        if (
            len(steps)
            and np.isfinite(phi).all()
            and -9 <= phi.min() <= 4.1
            and 1 <= phi.max() <= 15
            and steps.max() < 6.1
        ):
            options[unit] = steps.std() / steps.mean()
    return sorted(options, key=lambda unit: round(options[unit], 6))


def _to_phi(sizes: NDArray, unit: str) -> NDArray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return sizes if unit == "phi" else -np.log2(sizes / (1000 if unit == "um" else 1))


def _candidates(reading: Reading) -> list[_Candidate]:
    """The sizes are the first row or column of numbers, or the last column if only that is headed as sizes."""
    rows = [[as_text(cell).casefold() for cell in row] for row in reading.rows(5 * ROWS_BEFORE_HEADER)]
    if 2 * sum(any(map(_UNSPLIT.search, row)) for row in rows) >= sum(map(any, rows)):
        return []  # Its commas are decimal ones, and something else separates the cells.
    columns = list(enumerate(_turned(rows)))
    across = _first_numbers(reading, rows, False, enumerate(rows[:ROWS_BEFORE_HEADER]))
    down = _first_numbers(reading, rows, True, columns[:10])
    if down and (last := _first_numbers(reading, rows, True, reversed(columns))) and last.in_order():
        first_heading, last_heading = (columns[c.line][1][max(min(last.sizes) - 1, 0)] for c in (down, last))
        if first_heading and not down.is_named() and SCALE.fullmatch(last_heading):
            down = replace(last, last=last.line > down.line)
    return [candidate for candidate in (across, down) if candidate and candidate.in_order()]


def _first_numbers(
    reading: Reading, rows: list[list[str]], down: bool, lines: Iterable[tuple[int, list[str]]]
) -> _Candidate | None:
    for index, line in lines:
        if down:  # The pan may be named in an earlier column, beside an empty size.
            line = [
                text or ("pan" if any(map(PAN.fullmatch, row[:index])) else "")
                for text, row in zip(line, rows, strict=True)
            ]
        sizes, words = sizes_in(line)
        if len(sizes) >= 3 and not (down and MESH_NUMBERS.search(line[max(min(sizes) - 1, 0)])):
            above = " ".join(" ".join(row) for row in rows[: min(sizes) if down else index])
            return _Candidate(reading, down, index, sizes, words + "\n" + without_sizes(above))
    return None


def _turned(rows: Sequence[Sequence[Any]]) -> list[list[Any]]:
    return [list(column) for column in itertools.zip_longest(*rows, fillvalue="")]


def find_sieves(path: Path, sizes_run: str, unit: str, above: int | None, work: Work) -> SieveTable | None:
    """`above` is the header of a table of shares, if the file has one. Numbers below that are its data."""
    if (best := _likeliest(path, sizes_run, above)) is None:
        return None
    unit = _unit(best) if unit == "auto" else unit
    sheet = _samples(best, work)
    phi = {place: _aperture(size, unit) for place, size in best.sizes.items()}
    if any(map(math.isnan, phi.values())):
        raise InputError(path, f"a sieve size is negative, which it cannot be in {unit}. Choose UNIT.")
    places = sorted(phi, key=lambda place: phi[place])
    weights = np.column_stack([sheet.numbers(place) for place in places])
    kept = np.isfinite(weights).any(axis=1)
    kept[~kept] = (sheet.cells[~kept].map(as_text) != "").sum(axis=1) > 1
    if not kept.all():
        sheet, weights = replace(sheet, cells=sheet.cells[kept]), weights[kept]
    _check(sheet, weights)
    _warn_of_neighbours(sheet, places, math.isinf(phi[places[-1]]), work)
    weights = np.nan_to_num(weights, copy=False)
    total = np.where(weights.any(axis=1), weights.sum(axis=1), np.nan)
    apertures = np.array([phi[place] for place in places if math.isfinite(phi[place])])
    retained = 100 * weights.cumsum(axis=1)[:, : len(apertures)] / total[:, None]
    return SieveTable(sheet, places, Sieving(apertures, retained), unit)


def _likeliest(path: Path, sizes_run: str, above: int | None) -> _Candidate | None:
    found = [candidate for reading in readings(path) for candidate in _candidates(reading)]
    if sizes_run == "auto":
        found = [c for c in found if c.merit() >= 0 and (above is None or (not c.down and c.line <= above))]
    else:
        found = [c for c in found if c.down == (sizes_run == "down")]
    best = max(found, key=_Candidate.merit, default=None)
    if best and sum(c.merit() == best.merit() and c.reading == best.reading for c in found) > 1:
        raise InputError(path, "both its first row and its first column could be sieve sizes. Choose SIZES_RUN.")
    return best


def _samples(found: _Candidate, work: Work) -> Sheet:
    """The table with the sizes for its headings, and a row for each sample."""
    rows, top = found.reading.rows(), min(found.sizes)
    if found.down:  # Rows above the sizes that are empty but for a title say nothing about the samples.
        beyond = found.line + (not found.last)
        rows = _turned([row if at >= top or any(map(as_text, row[beyond:])) else [] for at, row in enumerate(rows)])
    rows, header = (rows[: found.line + 1], -1) if found.last else (rows, found.line)
    for number, row in enumerate(rows[header + 1 : -1 if found.last else None], header + 1):
        label = " ".join(map(as_text, row[:top])).strip()
        remarks = found.down and not re.search(r"\d", " ".join(map(as_text, row[top:])))
        if found.down and not found.is_named() and SCALE.fullmatch(label.casefold()):
            raise InputError(
                found.reading.path, f"'{label}' is headed as sizes, but lies among the weights. Move it to the left."
            )
        if NO_SAMPLE.search(label.casefold()) or (label and remarks):
            work.log(f"'{label}' is not a sample, and was skipped.")
            rows[number] = []
    return Sheet.under(found.reading, rows, header, "column" if found.down else "row")


def _aperture(size: tuple[float, ...], unit: str) -> float:
    """In phi: the fine end of a range, and infinity for the pan."""
    return float(_to_phi(np.array(size), unit).max()) if size else math.inf


def _unit(candidate: _Candidate) -> str:
    for words in candidate.words.split("\n", 1):
        if len(stated := [unit for unit, pattern in UNITS.items() if re.search(pattern, words.replace("_", " "))]) == 1:
            return stated[0]
    options = _plausible_units(np.array(candidate.numbers))
    if not options or set(options[:2]) == {"mm", "um"}:
        sizes = f"{candidate.numbers[0]:g} to {candidate.numbers[-1]:g}"
        raise InputError(candidate.reading.path, f"its sieve sizes, {sizes}, do not show their unit. Choose UNIT.")
    return options[0]


def _check(sheet: Sheet, weights: NDArray) -> None:
    if not (abs(weights) > 0).any():
        raise InputError(sheet.path, "it has sieve sizes but no weights. Choose the table that holds the data.")
    sheet.refuse((weights < 0).any(axis=1), "has a negative weight. Correct it, or leave the cell empty.")
    falls, rises = (way(weights[:, 1:], weights[:, :-1]).any(axis=1) for way in (np.less, np.greater))
    one_way = min(falls.mean(), rises.mean()) < 0.5  # Some may be mistyped.
    if one_way and np.nanmax(weights) < 101 and (np.nansum(weights, axis=1) > 150).any():
        raise InputError(sheet.path, "its values look cumulative. Give the weight or share retained on each sieve.")


def _warn_of_neighbours(sheet: Sheet, places: list[int], has_pan: bool, work: Work) -> None:
    """Numbers among the sieves, or at either end of them, may be a fraction under a heading that we do not know."""
    way = 1 if places[-1] > places[0] else -1
    beside = [] if has_pan else [places[-1] + way]
    if (before := places[0] - way) in sheet.cells and _COARSEST.search(sheet.headings[before].casefold()):
        beside.append(before)
    for place in sorted({*range(min(places), max(places)), *beside} - {0, *places}):
        if (
            place in sheet.cells
            and sheet.values(place).dtype != object
            and not NO_SAMPLE.search(sheet.headings[place].casefold())
        ):
            work.warn(
                f"'{sheet.headings[place]}' was not counted as part of the samples. If it is, head it with its size "
                "or with 'pan'."
            )
