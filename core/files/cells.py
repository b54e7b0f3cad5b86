"""What a table's cells and headings mean, however they were typed."""

import datetime
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

EMPTY = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_ORNAMENTS = re.compile(r"\s*%$|(?<=\d)[\s'](?=\d{3}\b)")
_NUMBER = re.compile(r"[-+]?(([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[-+]?[0-9]+)?|inf(inity)?)", re.IGNORECASE | re.ASCII)
# For each column that we look for, its usual headings as `plain_name` gives them, the most specific first.
Expected = Mapping[str, Sequence[str]]


def as_text(cell: object) -> str:
    """A cell or attribute as a label: 2.0 is '2', an accent is one with its letter, and a missing value is empty."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(sep=" ").removesuffix(" 00:00:00")
    return as_text(str(cell))


def plain_name(heading: str, brackets: bool = False) -> str:
    """A heading without case or punctuation, or what is in brackets: `Easting (m)` gives `easting`."""
    return re.sub(r"[\W_]" if brackets else r"\(.*?\)|\[.*?\]|[\W_]", "", heading.casefold())


def match_columns(headings: Sequence[str], expected: Expected) -> dict[str, int]:
    """Where each expected column is. Earlier ones choose first, and no heading serves twice."""
    spellings = [[plain_name(heading, brackets) for heading in headings] for brackets in (True, False)]
    present, columns = {name for names in spellings for name in names}, dict[str, int]()
    for column, usual in expected.items():
        places = (
            place
            for name in usual if name in present
            for names in spellings
            for place, own in enumerate(names) if own == name and place not in columns.values()
        )  # fmt: skip
        if (place := next(places, None)) is not None:
            columns[column] = place
    return columns


def decimal_mark(cells: Iterable[object], separator: str = "") -> str:
    """Whichever of comma and point ends more of the numbers, by those that cannot be grouped thousands if any.

    It is empty if only such as 1,250 have a comma, unless semicolons between the cells show it to be the decimal mark.
    """
    found = [re.fullmatch(r"[-+\u2212]?([\d.,' \s]*)([.,])(\d+)", c.strip()) for c in cells if isinstance(c, str)]
    numbers = [(m[2], len(m[3]) == 3 and re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})*", m[1])) for m in found if m]
    sure = [mark for mark, doubtful in numbers if not doubtful]
    marks = sure or [mark for mark, _ in numbers if mark != separator]
    if marks.count(",") <= marks.count("."):
        return "."
    return "," if sure or separator == ";" else ""


def parse_numbers(cells: "pd.Series | NDArray", decimal: str) -> tuple[NDArray, NDArray]:
    """A column's numbers, with NaN for empty cells, and which cells hold something else.

    The other mark may group thousands. Unless the decimal mark is a point, one such group could be either,
    and is refused.
    """
    if cells.dtype.kind in "iuf":
        return np.asarray(cells, float), np.zeros(len(cells), bool)
    group, mark = ".," if decimal == "," else ",."
    plain = re.compile(rf"-?[0-9]+(\{mark}[0-9]+)?").fullmatch
    grouped = re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{group}\d{{3}})+(\{mark}\d*)?").fullmatch

    def number(cell: object) -> float | None:
        if isinstance(cell, float):
            return cell
        if not plain(text := as_text(cell)):
            text = _ORNAMENTS.sub("", text).replace("\u2212", "-")
            if isinstance(cell, str) and grouped(text):
                if decimal != "." and text.count(".") + text.count(",") == 1:
                    return None
                text = text.replace(group, "")
            if not _NUMBER.fullmatch(text):
                return math.nan if text.casefold() in EMPTY else None
        return float(text.replace(",", "."))

    numbers = [number(cell) for cell in cells.tolist()]
    return np.array(numbers, float), np.array([found is None for found in numbers], bool)


def not_a_number(where: str, cell: object, heading: str) -> str:
    cause = "is not a number"
    if re.fullmatch(r"[+-]?\d+[.,]\d{3}", as_text(cell)):
        cause = "could be thousands or decimals"
    return f"{where} holds '{as_text(cell)[:40]}' under '{heading}', which {cause}. Correct the cell or delete the row."
