"""Giving the acoustic classes the names of the samples on them, and testing those names on held-out samples."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, xlogy

from ..learn.examples import Examples
from ..learn.validation import Design, HeldOut
from ..survey.response import DEGREES
from ..tools.classification import MOST_CLASSES
from ..work import Work
from .fitting import Fit
from .model import Model, smooth_curves

_TO_SPLIT = 3  # Stations with each of two labels
_SIGNIFICANT = 11  # The G statistic that chance reaches one time in a thousand


@dataclass(frozen=True)
class Naming:
    """The examples' one feature is the number of their cell in the fit's sample."""

    fit: Fit
    counts: NDArray  # Of stations, shape (acoustic classes, labels)

    @classmethod
    def of(cls, fit: Fit, examples: Examples, may_split: bool) -> "Naming":
        naming = cls(fit, _counts(fit, examples))
        for index in range(MOST_CLASSES if may_split else 0):
            while index < len(naming.fit) < MOST_CLASSES and (more := naming._anchored(index, examples)):
                naming = cls(more, _counts(more, examples))
        return naming

    def _anchored(self, index: int, examples: Examples) -> Fit | None:
        """A class cut in two by the curves of the stations of its commonest labels, if that parts those stations."""
        labels, fit = np.argsort(-self.counts[index])[:2], self.fit
        if len(labels) < 2 or self.counts[index, labels[1]] < _TO_SPLIT - 0.5:
            return None
        own = fit.labels == index
        rows = examples[own[examples.x[:, 0]] & np.isin(examples.y, labels)]
        sample, cells, second = fit.sample[own], (np.cumsum(own) - 1)[rows.x[:, 0]], rows.y == labels[1]
        looks, parent = sample.looks, fit.model.curves[index]
        pulls = [sample.around(np.bincount(cells, rows.weights * (second == k), len(sample))) for k in (0, 1)]
        weights = [pull[looks.cell] * looks.weight for pull in pulls]
        totals, sums = (
            np.array([np.bincount(looks.place, weight * values, sample.bands * DEGREES) for weight in weights])
            for values in (1, looks.level - parent[looks.place])
        )
        model = Model(parent + smooth_curves(totals, sums, straight=True), np.repeat(fit.model.spreads[index] / 2, 2))
        sides = Fit.labels_by(model, sample)
        table = np.bincount(2 * sides[cells] + second, rows.weights, 4).reshape(2, 2) + 1e-9
        statistic = 2 * xlogy(table, table * table.sum() / np.outer(table.sum(axis=1), table.sum(axis=0))).sum()
        if statistic < _SIGNIFICANT or table.argmax(axis=1).tolist() != [0, 1]:
            return None
        return fit.with_part(own, np.array([index, len(fit)])[sides])

    @property
    def sampled(self) -> NDArray:
        return np.asarray(self.counts.sum(axis=1) >= 0.5)

    def table(self) -> NDArray:
        """The chance of each label and then of being unsampled, for each acoustic class and then for none of them.

        A few stations leave doubt of a class's name, the more so the less pure the other classes prove.
        """
        counts, labels = self.counts[self.sampled], self.counts.shape[1]
        priors = np.geomspace(0.05, 20, 20)[:, None, None] / labels
        fits = (gammaln(counts + priors) - gammaln(priors)).sum(axis=(1, 2))
        fits += (gammaln(labels * priors[:, 0]) - gammaln(counts.sum(axis=1) + labels * priors[:, 0])).sum(axis=1)
        prior = np.exp(np.average(np.log(priors.ravel()), weights=np.exp(fits - fits.max())))
        table = np.zeros((len(self.counts) + 1, labels + 1), np.float32)
        table[:-1][self.sampled, :-1] = (counts + prior) / (counts + prior).sum(axis=1, keepdims=True)
        table[np.append(~self.sampled, True), -1] = 1
        return table

    def __call__(self, x: NDArray) -> NDArray:
        return np.asarray(self.table()[self.fit.labels[x[:, 0]]])


def _counts(fit: Fit, examples: Examples) -> NDArray:
    """A station near a boundary goes to whichever class there its label best suits, as positions are uncertain."""
    cells, labels = examples.x[:, 0], np.append(fit.labels, len(fit))
    near = np.column_stack([np.repeat(labels[cells, None], 4, axis=1), labels[fit.sample.neighbours[cells]]])
    shares = (near[..., None] == np.arange(len(fit))).sum(axis=1).astype(float)
    targets, suits = examples.targets() * examples.weights[:, None], np.ones((len(fit), examples.classes))
    for _ in range(8):
        belongs = shares * suits.T[examples.y]
        counts = (belongs / belongs.sum(axis=1, keepdims=True)).T @ targets
        suits = (counts + 0.02) / (counts.sum(axis=1, keepdims=True) + 1)
    return np.asarray(counts)


def held_out(fit: Fit, examples: Examples, design: Design, may_split: bool, work: Work) -> HeldOut:
    """The acoustic classes owe nothing to any label. Splitting and naming are done afresh in each fold, and a station
    on seabed that the rest leave unsampled counts as wrong."""

    def fold(pair: tuple[NDArray, NDArray]) -> tuple[NDArray, NDArray]:
        return pair[1], Naming.of(fit, examples[pair[0]], may_split)(examples.x[pair[1]])

    return HeldOut.of(replace(examples, classes=examples.classes + 1), design, work.map(fold, design.pairs()))
