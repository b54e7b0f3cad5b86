"""From a survey to its acoustic classes, without any samples of the seabed."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..survey.gridding import Gridding
from ..survey.index import Survey
from ..survey.response import DEGREES
from ..work import Work, checkpoint
from .fitting import Fit
from .looks import Baseline
from .offsets import Meetings, Offsets
from .sample import Sample
from .search import enlarged, improved, sliced, split, with_count

_ERROR = 0.55  # dB of noise in a coarse cell
_GLINT = 22  # Degrees. Curves cross most under the ship, so that strip joins once the classes are known.
_SEARCHED = (50_000, 250_000)  # Looks: at least, and at most


@dataclass(frozen=True)
class Learnt:
    survey: Survey
    baseline: Baseline
    coarse: Gridding
    noise_cell: float  # Metres across a cell with the usual noise, which the coarse cells are at least
    offsets: Offsets
    fit: Fit
    suggested: int  # The number of classes that the data show

    @classmethod
    def of(cls, survey: Survey, classes: int, stations: NDArray, work: Work) -> "Learnt":
        """`stations` are positions at which the classes will be wanted."""
        baseline = Baseline.of(survey, work.part(0, 0.3))
        noise_cell = baseline.cell_for(survey, _ERROR)
        size = max(
            noise_cell, 0.07 * survey.typical("altitude"), 3 * survey.typical("across"), 2 * survey.typical("along")
        )
        coarse = Gridding.of(survey, size)
        sample = Sample.of(survey, baseline, coarse, stations, work.part(0.3, 0.5))
        searched = float(np.clip(sum(line.soundings for line in survey.lines) / 200, *_SEARCHED))
        ((offsets, fit, suggested),) = work.part(0.5, 1).map(
            partial(_classes, halves=2 * len(survey.lines), count=classes, searched=searched), [sample]
        )
        return cls(survey, baseline, coarse, noise_cell, offsets, fit, suggested)

    def curves(self, fit: Fit) -> NDArray:
        """In dB, shape (classes, frequencies, degrees)."""
        return np.asarray(fit.model.curves.reshape(len(fit), -1, DEGREES) + [r.curve for r in self.baseline.responses])

    def levels(self, fit: Fit) -> NDArray:
        """Each class's mean over the reference angles, shape (classes, frequencies)."""
        curves, responses = self.curves(fit), self.baseline.responses
        return np.column_stack([curves[:, band, own.reference].mean(axis=1) for band, own in enumerate(responses)])

    def in_order(self, fit: Fit) -> Fit:
        """With the classes numbered by rising backscatter."""
        return Fit.of(fit.sample, np.argsort(np.argsort(self.levels(fit).mean(axis=1)))[fit.labels])


def _classes(sample: Sample, halves: int, count: int, searched: float) -> tuple[Offsets, Fit, int]:
    """The offsets, the fit, and the number of classes that it had before `count` was imposed."""
    meetings = Meetings.of(sample, halves)
    offsets = meetings.first_guess(sample)
    chosen = sample.thinned(searched / len(sample.looks))
    fit = _from_outside(offsets(sample)[chosen])
    for turn in range(3):
        checkpoint(0.3 + 0.2 * turn)
        whole = fit.extended(offsets(sample), chosen)
        offsets = meetings.refined(whole, offsets)
        before = Fit.of(offsets(sample)[chosen], whole.labels[chosen])
        fit = improved(before) if turn else enlarged(improved(before))
        if len(fit) == len(before) and np.mean(fit.labels != before.labels) < 0.05:
            break
    fit = fit.extended(offsets(sample), chosen)
    if not chosen.all() and len(more := split(fit, rare=True)) > len(fit):
        fit = improved(more)
    suggested, fit = len(fit), with_count(fit, count) if count else fit
    offsets = meetings.refined(fit, offsets)
    return offsets, Fit.of(offsets(sample), fit.labels), suggested


def _from_outside(sample: Sample) -> Fit:
    kept, oblique = sample.beyond(_GLINT)
    if kept.mean() < 0.4:
        return improved(sliced(sample))
    return Fit.of(sample, sample.filled(kept, enlarged(improved(sliced(oblique))).labels)).settled(3)
