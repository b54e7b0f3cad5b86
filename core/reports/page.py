"""The one design that every report shares."""

import base64
import gc
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..about import version
from ..files.csv_rows import csv_line
from ..files.staging import Staging
from ..files.templates import write_template
from ..tools.settings import settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_KEPT_FIGURES = 6  # Each holds up to 15 MB in cycles, which only a full collection frees.


@dataclass(frozen=True)
class Number:
    """A number in a table. The page shows it in `format`, and the CSV file in full. NaN is undefined."""

    value: float
    format: str = ",.3f"

    def __str__(self) -> str:
        return "undefined" if math.isnan(self.value) else format(self.value, self.format)

    @property
    def stored(self) -> float | str:
        return (
            "undefined"
            if math.isnan(self.value)
            else int(self.value)
            if float(self.value).is_integer()
            else float(self.value)
        )


def count(value: float) -> Number:
    return Number(value, ",.0f")


def share(value: float) -> Number:
    return Number(value, ".1%")


def hectares(square_metres: float) -> Number:
    return Number(square_metres / 1e4, ",.2f" if square_metres >= 1e3 or not square_metres else ".2g")


class Page:
    """A report under construction. Everything given to it is shown as text, never as markup."""

    def __init__(self, title: str, summary: str, cautions: Sequence[str] = ()) -> None:
        self._title = title
        self._parts: list[dict[str, Any]] = []
        self._tables: dict[str, bytes] = {}
        self.text(summary)
        for caution in cautions:
            self.warning(caution)

    def heading(self, text: str) -> None:
        self._parts.append({"kind": "heading", "text": text})

    def text(self, text: str) -> None:
        self._parts.append({"kind": "text", "text": text})

    def warning(self, text: str) -> None:
        self._parts.append({"kind": "warning", "text": text})

    def table(self, name: str, caption: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """`name` is that of its CSV file, which the page offers for saving."""
        rows = list(rows)
        stored = ([cell.stored if isinstance(cell, Number) else cell for cell in row] for row in [headings, *rows])
        self._tables[f"{name}.csv"] = content = "\ufeff".encode() + b"".join(
            map(csv_line, stored)
        )  # Excel needs the mark.
        part = {
            "text": caption,
            "headings": headings,
            "rows": rows,
            "name": name,
            "csv": base64.b64encode(content).decode(),
        }
        self._parts.append({"kind": "table", **part})

    def figure(self, caption: str, figure: "Figure") -> None:
        image = io.BytesIO()
        for axes in figure.axes:  # Otherwise each is measured over and over, to find room for its title.
            axes.set_title(axes.get_title(), size=axes.title.get_fontsize(), y=1)
        if layout := figure.get_layout_engine():  # Saving would draw it once more to lay it out.
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(image, format="png", pil_kwargs={"compress_level": 3})
        self._parts.append({"kind": "figure", "text": caption, "png": base64.b64encode(image.getvalue()).decode()})
        if sum(part["kind"] == "figure" for part in self._parts) % _KEPT_FIGURES == 0:
            gc.collect()

    def write(self, staging: Staging, report: Path | None, tables: Path | None = None) -> None:
        """The page, which ends with the running tool's settings, and a folder of its tables."""
        if given := settings():
            self.heading("Settings")
            caption = "The inputs and options of this run. Any other was left out, or was derived from the data."
            self.table("settings", caption, ("Parameter", "Key", "Value"), given)
        if report:
            write_template("report.html", staging.path(report), title=self._title, parts=self._parts, version=version())
        if tables:
            for name, content in self._tables.items():
                staging.path(tables / name).write_bytes(content)
