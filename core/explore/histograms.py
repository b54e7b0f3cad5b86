"""The Bayesian method's histogram and Gaussians at each angle."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..classify.bayes_survey import Analysis
from ..rasters.styles import class_colours
from ..survey.averages import SECTORS, limits
from ..tools.classification import BayesClassify

_FEWEST = 20  # Values at an angle


@dataclass(frozen=True)
class AngleHistogram:
    """In dB."""

    title: str
    edges: NDArray
    counts: NDArray
    levels: NDArray
    gaussians: NDArray  # Each class's expected count at the levels. None if the classes are not peaks.
    boundaries: NDArray


@dataclass(frozen=True)
class Histograms:
    angles: list[AngleHistogram]  # From port to starboard
    reference: int  # The one to show first
    colours: list[str]
    summary: str

    @classmethod
    def of(cls, analysis: Analysis, classes: int) -> "Histograms":
        """Fitted as `bayesclassify` would with this number of classes."""
        analysis = analysis.with_classes(classes or len(analysis.model.mixture), BayesClassify.transfer)
        model, samples = analysis.model, analysis.samples()
        columns = [column for column, values in enumerate(samples) if len(values) >= _FEWEST]
        summary = (
            f"The data suggest {model.suggested}." if model.enough else "The data are too few to suggest a number."
        )
        summary += "" if model.peaked else " These classes are slices of a range, not peaks."
        first = int(np.argmin(abs(np.array(columns) - model.reference[0]))) if columns else 0
        return cls([_at(analysis, column) for column in columns], first, class_colours(len(model.mixture)), summary)


def _at(analysis: Analysis, column: int) -> AngleHistogram:
    histogram, mixture, boundaries = analysis.at(column)
    low, high = limits(np.array(column))
    levels = np.linspace(histogram.edges[0], histogram.edges[-1], 200)
    gaussians = histogram.expected(mixture, levels).T[: None if analysis.model.transfer == "peaks" else 0]
    title = f"{'Port' if column < SECTORS else 'Starboard'} {low} to {high}°"
    return AngleHistogram(title, histogram.edges, histogram.counts, levels, gaussians, boundaries)
