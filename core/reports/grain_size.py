"""The report of `grainsize`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..samples.sediment import FOLK, FOLK_GRAVEL, FOLK_SAND, Sieving
from ..samples.shares import Shares
from .figures import FAINT, INK, new_figure
from .page import Number, Page, count

FOLK_COLOURS = {
    "mud": "#2b3a7a", "sandy mud": "#2a8c9b", "muddy sand": "#9ccb6e", "sand": "#f0cf5a", "mixed": "#b0669f",
    "coarse": "#d9642c",
}  # fmt: skip
_MOST_ROWS, _MOST_DOTS = 2000, 5000
_SHEPARD = {
    "sand": (86, 7, 7), "silt": (7, 86, 7), "clay": (7, 7, 86), "silty\nsand": (60, 32, 8), "sandy\nsilt": (32, 60, 8),
    "clayey\nsand": (58, 9, 33), "sandy\nclay": (33, 9, 58), "clayey\nsilt": (9, 58, 33), "silty\nclay": (9, 33, 58),
    "sand-\nsilt-clay": (1, 1, 1),
}  # fmt: skip


def grain_size_report(
    source: str,
    cautions: Sequence[str],
    names: Sequence[str],
    results: Mapping[str, Any],
    shares: Shares,
    sieving: Sieving | None,
) -> Page:
    page = Page("Grain size", f"{len(names):,} samples from {source}.", cautions)
    step = 1 + (len(names) - 1) // _MOST_DOTS
    colours = np.array([FOLK_COLOURS.get(name, FAINT) for name in results["folk7"]])
    drawn = Shares(*(values[::step] for values in vars(shares).values()))
    figure, (folk, shepard) = new_figure(1, 2, height=4.8)
    _folk(folk, drawn, colours[::step])
    _shepard(shepard, drawn, colours[::step])
    for name in (name for name in FOLK_COLOURS if name in results["folk7"]):
        folk.scatter([], [], color=FOLK_COLOURS[name], label=name)
    if set(results["folk7"]) != {None}:
        figure.legend(loc="outside lower center", ncols=6, frameon=False)
    page.figure(
        "Each dot is a sample, nearer the corner that it has most of, and coloured by its EMODnet class. As is usual, "
        "Folk's gravel axis is stretched near 0. Shepard's triangle ignores gravel, and shows only samples whose mud "
        "was split into silt and clay." + f" One sample in {step} is drawn." * (step > 1),
        figure,
    )
    if sieving:
        figure, (axes,) = new_figure()
        for curve, colour in zip(sieving.retained[:500], colours, strict=False):
            axes.semilogx(2**-sieving.phi, 100 - curve, color=colour, linewidth=0.9)
        axes.set(xlabel="Grain size (mm)", ylabel="Finer than this (%)", ylim=(0, 100))
        axes.xaxis.set_major_formatter("{x:g}")
        page.figure(
            "Each curve is a sample. It crosses 50% at its median size, d50; a steep one is well sorted.", figure
        )
    schemes = {
        "folk5": "EMODnet Folk 5",
        "folk7": "EMODnet Folk 7",
        "folk": "Folk",
        "shepard": "Shepard",
        "wentworth": "Wentworth, by d50",
    }
    page.table(
        "names",
        "How many samples have each name. Grain size cannot show EMODnet's class of rock and boulders.",
        ("Scheme", "Name", "Samples"),
        [
            (title, name or "undefined", count(n))
            for key, title in schemes.items()
            for name, n in Counter(results.get(key, ())).most_common()
        ],
    )
    rows = [
        (name, *(Number(value, ".3g") if isinstance(value, float) else value or "undefined" for value in values))
        for name, *values in zip(names[:_MOST_ROWS], *results.values(), strict=False)
    ]
    page.table(
        "samples",
        f"{'Each sample' if len(names) <= _MOST_ROWS else f'The first {_MOST_ROWS:,} samples'}. "
        "Folk and Ward's sorting is "
        "their spread in phi, and their skewness is positive for a tail of fine grains.",
        ("sample", *results),
        rows,
    )
    return page


def _ternary(left: ArrayLike, right: ArrayLike, top: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    parts = np.array(np.broadcast_arrays(left, right, top), float)
    parts /= np.where(parts.sum(axis=0) > 0, parts.sum(axis=0), np.nan)
    return parts[1] + parts[2] / 2, parts[2] * np.sqrt(0.75)


def _triangle(axes: Any, title: str, corners: Sequence[str]) -> None:
    axes.plot(*_ternary([1, 0, 0, 1], [0, 1, 0, 0], [0, 0, 1, 0]), color=INK, linewidth=1)
    for name, x, y in zip(corners, (0, 1, 0.5), (-0.05, -0.05, 0.89), strict=True):
        axes.text(x, y, name, ha="center")
    axes.set(title=title, aspect="equal", ylim=(-0.08, 0.96))
    axes.set_axis_off()


def _folk(axes: Any, shares: Shares, colours: np.ndarray) -> None:
    def place(gravel: ArrayLike, sandiness: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        height = np.interp(np.asarray(gravel, float), (0, 5, 30, 80, 100), (0, 0.14, 0.38, 0.8, 1))
        return _ternary((1 - height) * (1 - np.asarray(sandiness)), (1 - height) * np.asarray(sandiness), height)

    _triangle(axes, "Folk", ("Mud", "Sand", "Gravel"))
    for limit in FOLK_GRAVEL:
        axes.plot(*place(limit, [0, 1]), color=INK, linewidth=0.5)
        axes.text(*place(limit, 0), f"{limit}%  ", ha="right", size="small")
    for sandiness, top in zip(FOLK_SAND, (5, 80, 80), strict=True):
        axes.plot(*place([0, top], sandiness), color=INK, linewidth=0.5)
    for codes, gravel in zip((FOLK[0], *FOLK[2:]), (2.5, 17, 50, 86), strict=True):
        for code in dict.fromkeys(codes):
            middle = np.mean([at for own, at in zip(codes, (0.05, 0.35, 0.7, 0.95), strict=True) if own == code])
            axes.text(*place(gravel, middle), code, ha="center", va="center", color="#55656f", size="small", zorder=4)
    fine = np.where(shares.sand + shares.mud > 0, shares.sand + shares.mud, 1)
    axes.scatter(*place(shares.gravel, shares.sand / fine), c=colours, s=18, edgecolors=INK, linewidths=0.3, zorder=3)


def _shepard(axes: Any, shares: Shares, colours: np.ndarray) -> None:
    _triangle(axes, "Shepard", ("Sand", "Silt", "Clay"))
    lines = (
        [(75, 25, 0), (75, 0, 25)],
        [(60, 20, 20), (20, 60, 20)],
        [(75, 12.5, 12.5), (60, 20, 20)],
        [(50, 50, 0), (40, 40, 20)],
    )
    for line in lines:
        for turn in range(3):
            axes.plot(*_ternary(*np.roll(line, turn, axis=1).T), color=INK, linewidth=0.5)
    for name, middle in _SHEPARD.items():
        axes.text(*_ternary(*middle), name, ha="center", va="center", color="#55656f", size="small", zorder=4)
    axes.scatter(
        *_ternary(shares.sand, shares.mud - shares.clay, shares.clay),
        c=colours,
        s=18,
        edgecolors=INK,
        linewidths=0.3,
        zorder=3,
    )
