"""The ways in which a file might be read as rows of cells: its sheets, or its encoding and separator."""

import csv
import itertools
import math
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from ..errors import InputError
from .cells import decimal_mark

if TYPE_CHECKING:  # Loading it takes longer than many a job that reads no table.
    import pandas as pd

LARGEST_WHOLE = 200e6  # Bytes, of a table that is read all at once
# What spreadsheets write, the surest first. The library's own choice turns short UTF-8 tables into gibberish.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = (",", ";", "\t", "|", " ")


@dataclass(frozen=True)
class Reading:
    """One way to read a file: a sheet of a workbook, or text with one separator."""

    path: Path
    sheet: int = 0
    encoding: str = ""  # Empty for a workbook
    separator: str = ""

    def rows(self, limit: int | None = None) -> list[list[Any]]:
        """Every row, empty ones too, so that they are numbered as in a spreadsheet."""
        if limit is None and self.path.stat().st_size > LARGEST_WHOLE:
            raise InputError(self.path, f"it is over {LARGEST_WHOLE / 1e6:.0f} MB. Split it into smaller tables.")
        if not self.encoding:
            import pandas as pd

            with _workbook(self.path) as book:
                cells = pd.read_excel(book, self.sheet, header=None, nrows=limit, dtype=object, keep_default_na=False)
            return [list(row) for row in cells.itertuples(index=False)]
        with self.path.open(encoding=self.encoding, errors="replace", newline="") as file:
            try:
                once = dict[str, str]().setdefault  # Most cells repeat another, and can share its memory.
                return [list(map(once, row, row)) for row in itertools.islice(self.split(file), limit)]
            except csv.Error as error:
                if limit:
                    return []
                raise InputError(self.path, f"a quotation mark is never closed ({error}). Remove it.") from error

    def split(self, file: TextIO) -> Iterator[list[str]]:
        lines = (line.replace("\0", "").removeprefix("\ufeff") for line in iter(lambda: file.readline(1 << 20), ""))
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True)

    def decimal(self, rows: Sequence[Sequence[Any]]) -> str:
        return decimal_mark((cell for row in rows[:200] for cell in row), self.separator)


@contextmanager
def _workbook(path: Path) -> Iterator["pd.ExcelFile"]:
    import pandas as pd

    try:
        with path.open("rb") as file, pd.ExcelFile(file, engine="openpyxl") as workbook:
            yield workbook
    except ImportError:
        raise
    except Exception as error:  # Damage surfaces from the ZIP, zlib and XML readers, which share no kind of error.
        raise InputError(
            path, "it is damaged, or is a ZIP file but no XLSX workbook. Save it again as XLSX or CSV."
        ) from error


def readings(path: Path) -> list[Reading]:
    """Every way in which the file might be a table."""
    if not path.is_file():
        raise InputError(path, "there is no such file. Check its name and folder.")
    if zipfile.is_zipfile(path):
        with _workbook(path) as workbook:
            return [Reading(path, sheet) for sheet in range(len(workbook.sheet_names))]
    text, encoding = opening_text(path)
    marks = [mark for mark in _SEPARATORS if mark == "," or mark in text]  # One column has no separator.
    return [Reading(path, 0, encoding, mark) for mark in marks] if text else []


def opening_text(path: Path, size: int = 1 << 20) -> tuple[str, str]:
    """The lines in about so many bytes of a file, and its encoding. Both are empty if it is not text."""
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        head = file.read(size) + file.readline(size)
        head += file.read(file.peek(1)[:1] == b"\0")  # The rest of a line break in UTF-16
    matches = from_bytes(head, cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    return (str(match), match.encoding) if match else ("", "")
