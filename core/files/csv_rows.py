"""Columns of numbers as CSV text, at millions of rows a second."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiled import kernel

_TO_QUOTE = re.compile('[,;"\r\n]')
_WIDEST_NUMBER = 21
_COMMA, _NEWLINE, _MINUS, _POINT, _ZERO = b",\n-.0"


def text_cell(text: str) -> str:
    """A cell that a spreadsheet shows as this text, and never runs as a formula."""
    if text.startswith(("=", "+", "-", "@", "\t", "\r")):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _TO_QUOTE.search(text) else text


def csv_line(cells: Iterable[Any]) -> bytes:
    """Text and numbers. None is an empty cell."""
    return (
        ",".join(text_cell(c) if isinstance(c, str) else "" if c is None else str(c) for c in cells) + "\n"
    ).encode()


def csv_rows(columns: Sequence[Any], decimals: Sequence[int]) -> memoryview:
    """Each column is numbers, or one text for every row. NaN becomes an empty cell."""
    texts = [text_cell(column).encode() if isinstance(column, str) else b"" for column in columns]
    numbers = np.array(np.broadcast_arrays(*(np.nan if isinstance(c, str) else c for c in columns)), float)
    ends = np.cumsum([0, *map(len, texts)])
    out = np.empty(numbers.shape[1] * (len(columns) * (_WIDEST_NUMBER + 1) + ends[-1]), np.uint8)
    length = _format(numbers, np.array(decimals), np.frombuffer(b"".join(texts), np.uint8), ends, out)
    return out[:length].data


@kernel
def _format(numbers: NDArray, decimals: NDArray, texts: NDArray, ends: NDArray, out: NDArray) -> int:
    ten = np.uint64(10)
    scales = 10.0**decimals
    digits = np.empty(_WIDEST_NUMBER, np.uint8)
    at = 0
    for row in range(numbers.shape[1]):
        for column in range(numbers.shape[0]):
            for index in range(ends[column], ends[column + 1]):
                out[at] = texts[index]
                at += 1
            value = np.rint(numbers[column, row] * scales[column])
            if abs(value) < 1e18:
                if value < 0:
                    out[at] = _MINUS
                    at += 1
                rest, count = np.uint64(abs(value)), 0
                while rest or count <= decimals[column]:
                    digits[count] = _ZERO + np.uint8(rest % ten)
                    rest //= ten
                    count += 1
                for place in range(count - 1, -1, -1):
                    if place == decimals[column] - 1:
                        out[at] = _POINT
                        at += 1
                    out[at] = digits[place]
                    at += 1
            out[at] = _COMMA
            at += 1
        out[at - 1] = _NEWLINE
    return at
