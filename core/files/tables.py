"""The one reader of users' tables: delimited text or XLSX, as people really save them."""

import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .cells import Expected, as_text, match_columns, not_a_number, parse_numbers
from .readings import Reading, readings
from .units import is_unit

if TYPE_CHECKING:  # Loading it takes longer than many a job that reads no table.
    import pandas as pd

ROWS_BEFORE_HEADER = 100
TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def _units(rows: Sequence[Sequence[Any]], header: int) -> list[str]:
    """The row under the header, if it holds only units, and some of them stand over numbers."""
    units, below = ([as_text(cell) for row in rows[at : at + 1] for cell in row] for at in (header + 1, header + 2))
    over_numbers = any(unit and re.match(r"[-+\u2212]?\d", cell) for unit, cell in zip(units, below, strict=False))
    return units if over_numbers and all(map(is_unit, filter(None, units))) else []


def _is_total(row: Iterable[Any]) -> bool:
    return bool(TOTAL.fullmatch(next(filter(None, map(as_text, row)), "")))


def _without_total(cells: "pd.DataFrame") -> "pd.DataFrame":
    """Without the last row that is not empty, if it is a total."""
    filled = cells.index[(cells.notna() & (cells != "")).any(axis=1)]
    return cells.drop(filled[-1]) if len(filled) and _is_total(cells.loc[filled[-1]]) else cells


def _caption(headings: Sequence[str], units: Sequence[str], place: int) -> str:
    """A heading, with any unit from the row below it in brackets."""
    return headings[place] + "".join(f" ({unit})" for unit in units[place : place + 1] if unit)


@dataclass(frozen=True)
class Sheet:
    """A table in memory. The index of `cells` says where each row is in the file, such as 'row 7'."""

    path: Path
    headings: Sequence[str]
    cells: "pd.DataFrame"
    decimal: str
    units: Sequence[str] = ()  # From a row of them under the headings

    @classmethod
    def under(cls, reading: Reading, rows: Sequence[Sequence[Any]], header: int, word: str = "row") -> "Sheet":
        """The rows below the one with this index, without units, a total at the end, empty rows or the header again.

        A header of -1 is the last row, and heads all the others.
        """
        import pandas as pd

        headings, units = [as_text(cell) for cell in rows[header]], _units(rows, header)
        top = header + 1 + bool(units)
        headings[0] = headings[0].lstrip("# ") or headings[0]
        body = [at for at in range(top, len(rows)) if any(map(as_text, rows[at])) and rows[at] != rows[header]]
        if body and _is_total(rows[body[-1]]):
            body.pop()
        cells = np.full((len(body), len(headings)), "", object)
        for padded, at in zip(cells, body, strict=True):
            if any(map(as_text, rows[at][len(headings) :])):
                raise InputError(
                    reading.path,
                    f"{word} {at + 1} has more cells than the header. Put quotes round any cell that holds "
                    f"'{reading.separator}'.",
                )
            padded[: len(rows[at])] = rows[at][: len(headings)]
        frame = pd.DataFrame(cells, [f"{word} {at + 1}" for at in body], dtype=object, copy=False)
        return cls(reading.path, headings, frame, reading.decimal(rows[top:]), units)

    def caption(self, place: int) -> str:
        return _caption(self.headings, self.units, place)

    def refuse(self, wrong: NDArray, problem: str) -> None:
        """An error that names the first of the wrong rows, if there is one."""
        if wrong.any():
            raise InputError(self.path, f"{self.cells.index[wrong.argmax()]} {problem}")

    def texts(self, place: int) -> NDArray:
        return np.array([as_text(cell) for cell in self.cells[place].tolist()], object)

    def numbers(self, place: int) -> NDArray:
        numbers, wrong = parse_numbers(self.cells[place], self.decimal)
        if (wrong := wrong | np.isinf(numbers)).any():
            row = int(wrong.argmax())
            raise InputError(
                self.path, not_a_number(self.cells.index[row], self.cells[place].iloc[row], self.headings[place])
            )
        return numbers

    def values(self, place: int) -> NDArray:
        """A column as whole numbers, numbers or text, whichever loses nothing: 007 stays text."""
        texts, (numbers, wrong) = self.texts(place), parse_numbers(self.cells[place], self.decimal)
        coded = any(
            len(text) > 1 and text.isalnum() and (text[0] == "0" or not text.isdigit() or len(text) > 15)
            for text in texts[~np.isnan(numbers)]
        )
        if wrong.any() or coded or not np.isfinite(numbers).any() or np.isinf(numbers).any():
            return np.where(texts == "", np.array(None), texts)
        return numbers.astype(np.int64) if all(text.lstrip("-").isdigit() for text in texts) else numbers


@dataclass(frozen=True)
class Table:
    """A table whose header row has been found."""

    reading: Reading
    header: int  # The row's index
    headings: Sequence[str]
    columns: dict[str, int]  # Where each expected column is
    decimal: str
    units: Sequence[str]

    @property
    def path(self) -> Path:
        return self.reading.path

    @property
    def _top(self) -> int:
        """The index of the first row of data."""
        return self.header + 1 + bool(self.units)

    def caption(self, place: int) -> str:
        return _caption(self.headings, self.units, place)

    def whole(self) -> Sheet:
        sheet = Sheet.under(self.reading, self.reading.rows(), self.header)
        if sheet.cells.empty:
            raise InputError(self.path, "it has no rows under its header. Choose the table that holds the data.")
        return sheet

    def chunks(self, rows: int, texts: Sequence[str] = ()) -> Iterator[tuple["pd.DataFrame", float]]:
        """The expected columns of a table of any size, a run of rows at a time, and the share read so far.

        Columns are numbers, with NaN for empty cells, except those named in `texts`. A total at the end is left out.
        """
        import pandas as pd

        for cells, done in self._cells(rows, texts):
            cells, values = _without_total(cells) if done == 1 else cells, {}
            for name, place in self.columns.items():
                if name in texts:
                    values[name] = cells[place].map(lambda cell: as_text(cell) or None, na_action="ignore")
                    continue
                values[name], wrong = parse_numbers(cells[place], self.decimal)
                if wrong.any():
                    row = cells.index[wrong.argmax()]
                    problem = not_a_number(f"row {row + self._top + 1}", cells[place][row], self.headings[place])
                    raise InputError(self.path, problem)
            yield pd.DataFrame(values, cells.index, copy=False).dropna(how="all"), done

    def _cells(self, rows: int, texts: Sequence[str]) -> Iterator[tuple["pd.DataFrame", float]]:
        import pandas as pd

        reading, wanted = self.reading, range(max(self.columns.values()) + 1)
        if not reading.encoding:
            yield pd.DataFrame(reading.rows()[self._top :], dtype=object).reindex(columns=wanted), 1.0
            return
        size = self.path.stat().st_size
        with self.path.open("rb") as raw, io.TextIOWrapper(raw, reading.encoding, errors="replace") as file:
            list(itertools.islice(reading.split(file), self._top))
            try:
                for cells in pd.read_csv(
                    file,
                    sep=r"\s+" if reading.separator == " " else reading.separator,
                    names=wanted,
                    usecols=wanted,
                    index_col=False,
                    dtype={self.columns[name]: "category" for name in texts if name in self.columns},
                    decimal="," if self.decimal == "," != reading.separator else ".",
                    keep_default_na=False,
                    na_values=[""],
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    low_memory=False,
                    chunksize=rows,
                ):
                    yield cells, raw.tell() / size
            except pd.errors.ParserError as error:
                raise InputError(
                    self.path, f"its rows do not match its header ({error}). Save it again as CSV."
                ) from error


def find_table(path: Path, expected: Expected, fewest: int = 2) -> Table | None:
    """The table whose header has most of the expected columns, if any row near the top has the `fewest`.

    Spaces separate cells only if nothing else does, as they also separate the words of a title.
    """
    best = None
    for reading in readings(path):
        rows = [] if best and reading.separator == " " else reading.rows(3 * ROWS_BEFORE_HEADER)
        for header, row in enumerate(rows[:ROWS_BEFORE_HEADER]):
            headings = [as_text(cell) for cell in row[row[:1] == ["#"] and reading.separator == " " :]]
            if reading.separator == " " and re.search(r"\S[,;|\t]", " ".join(headings)):
                continue
            columns = match_columns(headings, expected)
            if len(columns) > (len(best.columns) if best else fewest - 1):
                best = Table(
                    reading, header, headings, columns, reading.decimal(rows[header + 1 :]), _units(rows, header)
                )
    return best
