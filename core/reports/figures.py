"""The colours and layouts that the reports' figures share."""

import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, FAINT = "#1d2b36", "#c9d3da"
NAVY, TEAL, ORANGE = "#2b3a7a", "#2a8c9b", "#d9642c"


def new_figure(rows: int = 1, columns: int = 1, height: float = 3.2, **options: Any) -> tuple["Figure", list[Any]]:
    """A figure as wide as the page, and its axes. `height` is in inches for each row."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg  # Slow to load, and a report may be unwanted.
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9.6, height * rows), dpi=100, layout="constrained")
    FigureCanvasAgg(figure)  # Its text is then measured once, for both the layout and the picture.
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color=FAINT, linewidth=0.5)
        panel.set_axisbelow(True)
    return figure, axes


def literal(text: str, longest: int = 30) -> str:
    """A user's text for a figure, where dollar signs start mathematics and a leading underscore hides a label."""
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return re.sub("^_", " _", text.replace("$", r"\$"))


def wrapped_panels(count: int, height: float, **options: Any) -> tuple[Any, list[Any]]:
    """A figure with so many panels, in rows of at most three."""
    columns = min(count, 3)
    figure, panels = new_figure(-(-count // columns), columns, height, **options)
    for axes in panels[count:]:
        axes.set_visible(False)
    return figure, panels[:count]


def legend_beside(figure: Any) -> None:
    figure.legend(frameon=False, loc="outside right upper")
