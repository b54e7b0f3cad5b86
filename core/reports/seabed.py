"""The report of `mapseabed`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..learn.training import Tested
from ..rasters.styles import Classes, class_colours
from ..seabed.fitting import Fit
from ..seabed.learning import Learnt
from ..seabed.naming import Naming
from ..survey.frequencies import frequency_name
from ..survey.response import DEGREES
from .curves import spread_curves
from .page import Number, Page, hectares, share
from .training import add_class_scores, add_scores, add_validation


def seabed_report(
    summary: str, cautions: Sequence[str], learnt: Learnt, fit: Fit, legend: Classes, areas: Sequence[NDArray],
    naming: Naming | None, tested: Tested | None,
) -> Page:  # fmt: skip
    """`areas` are the square metres of the map's classes, and of the acoustic ones."""
    page, labels = Page("Seabed map", summary, cautions), list(legend.names.values())
    names = [f"Class {index + 1}" for index in range(len(fit))]
    if naming:
        rows = [
            (label, code, hectares(a), share(a / areas[0].sum()))
            for (code, label), a in zip(legend.names.items(), areas[0], strict=True)
        ]
        page.table("areas", "The map's classes.", ("Class", "Code", "Area (ha)", "Share"), rows)
    if tested:
        page.heading("Accuracy")
        add_scores(page, tested)
        if len(tested.held.rows):
            add_class_scores(page, tested, labels[-1:])
            add_validation(page, tested, "The classes were split and named")
    page.heading("Acoustic classes")
    frequencies, levels = list(map(frequency_name, learnt.survey.frequencies)), learnt.levels(fit)
    page.table(
        "acoustic_classes",
        "Levels are in dB at oblique angles. The variation is that of the level from place to place, "
        "without the noise.",
        ("Class", "Area (ha)", "Share", *frequencies, "Variation (dB)"),
        [
            (name, hectares(area), share(area / areas[1].sum()), *(Number(v, ".1f") for v in (*own, spread)))
            for name, area, own, spread in zip(names, areas[1], levels, fit.model.spreads, strict=True)
        ],
    )
    if naming:
        given = [labels[index] for index in naming.table()[:-1].argmax(axis=1)]
        counts = [
            (n, label, *(Number(c, ".1f") for c in row))
            for n, label, row in zip(names, given, naming.counts, strict=True)
        ]
        caption = "The samples of each label on each acoustic class. One near a boundary may count in part."
        page.table("naming", caption, ("Class", "Named", *labels[:-1]), counts)
        names = [f"{index + 1}: {label}" for index, label in enumerate(given)]
    _curves(page, learnt, fit, names)
    _offsets(page, learnt)
    return page


def _curves(page: Page, learnt: Learnt, fit: Fit, names: Sequence[str]) -> None:
    looks, frequencies = fit.sample.looks, learnt.survey.frequencies
    places = fit.labels[looks.cell].astype(int) * fit.model.curves.shape[1] + looks.place
    weights = looks.count * (fit.inner[looks.cell] > 0.4)
    counts, squares = (
        ndimage.uniform_filter1d(np.bincount(places, v, fit.model.curves.size).reshape(len(fit), -1, DEGREES), 5)
        for v in (weights, weights * (looks.scatter + fit.residuals() ** 2))
    )
    spreads = np.sqrt(abs(squares) / np.where(counts >= 4, counts, np.nan))
    curves = learnt.curves(fit) + 0 * spreads
    angles = np.arange(DEGREES) + 0.5
    drawn = list(zip(names, class_colours(len(fit)), curves, spreads, strict=True))
    page.figure(
        "Each class's angular response where it was seen, with one standard deviation of its soundings each way.",
        spread_curves(frequencies, angles, drawn, shade=0.15),
    )
    paired = np.stack([curves, spreads], axis=1).reshape(-1, *curves.shape[1:])
    rows = [
        (frequency, float(angles[angle]), *(Number(value, ".1f") for value in paired[:, band, angle]))
        for band, frequency in enumerate(frequencies)
        for angle in range(2, DEGREES, 5)
        if np.isfinite(spreads[:, band, angle]).any()
    ]
    headings = (heading for index in range(len(fit)) for heading in (f"Class {index + 1}", f"Spread {index + 1}"))
    page.table("curves", "The same curves and spreads, in dB.", ("kHz", "Incidence", *headings), rows)


def _offsets(page: Page, learnt: Learnt) -> None:
    page.heading("Lines")
    page.table(
        "offsets",
        "The dB that were added to each side of each line, beyond the survey's own levelling. Over 2 dB suggests a "
        "fault in that line, or a real boundary along its track or its edge.",
        ("Line", "kHz", "Port", "Starboard"),
        [
            (line.name, line.frequency, *(Number(round(-offset, 1) + 0, ".1f") for offset in sides))
            for line, sides in zip(learnt.survey.lines, learnt.offsets.sides.reshape(-1, 2), strict=True)
        ],
    )
