"""The report of `bayesclassify` on several frequencies."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ..classify.bayes_survey import Analysis
from ..classify.multispectral import LEAST_SHARE, Matching
from .bayes import add_frequency
from .page import Number, Page, hectares, share


def multispectral_report(
    summary: str,
    cautions: Sequence[str],
    analyses: Sequence[Analysis],
    matching: Matching,
    kept: NDArray,
    areas: NDArray,
) -> Page:
    """`kept` are the places of the map's classes among the combinations, and `areas` theirs in m²."""
    page, names = Page("Bayesian classification", summary, cautions), [one.name for one in analyses]
    page.heading("Multispectral classes")
    rows = []
    for code, (own, area) in enumerate(zip(matching.combinations[kept], areas, strict=True), 1):
        levels = [Number(one.model.mixture.means[k], ".1f") for one, k in zip(analyses, own, strict=True)]
        rows.append((code, *(int(k) + 1 for k in own), *levels, hectares(area), share(area / areas.sum())))
    page.table(
        "classes",
        "Each is one class at every frequency. A combination is kept if it covers "
        f"{LEAST_SHARE:.0%} of the seabed once misclassification is allowed for.",
        ("Class", *(f"Class at {n}" for n in names), *(f"dB at {n}" for n in names), "Hectares", "Share of the map"),
        rows,
    )
    for one, other in combinations(range(len(names)), 2):
        matrix = np.zeros([len(analyses[side].model.mixture) for side in (one, other)])
        np.add.at(matrix, (matching.combinations[:, one], matching.combinations[:, other]), matching.observed)
        page.table(
            f"matching {names[one]} {names[other]}",
            "The matching matrix: the share of the cells with each pair of classes.",
            (f"{names[one]} (rows) against {names[other]} (columns)", *map(str, range(1, matrix.shape[1] + 1))),
            [(code, *map(share, row)) for code, row in enumerate(matrix, 1)],
        )
    for analysis in analyses:
        add_frequency(page, analysis, prefix=f"{analysis.name}: ")
    return page
