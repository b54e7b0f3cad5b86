"""Making confidence and uncertainty mean what they say, from the held-out predictions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .examples import Examples, Predictor
from .predictors import softmax
from .validation import HeldOut


def _tempered(probabilities: NDArray, power: float) -> NDArray:
    return softmax(power * np.log(probabilities + 0.01 / probabilities.shape[1]))


@dataclass(frozen=True)
class Tempered:
    """Probabilities raised to a power, which keeps their order."""

    inner: Predictor
    power: float

    def __call__(self, x: NDArray) -> NDArray:
        return _tempered(self.inner(x), self.power)


def _variance(moments: NDArray) -> NDArray:
    return np.maximum(moments[:, 1] - moments[:, 0] ** 2, 0)


@dataclass(frozen=True)
class Bounded:
    """A quantity, kept within the values that were sampled, and its standard error."""

    inner: Predictor
    limits: tuple[float, float]
    floor: float  # The variance is this, and `gain` times the learner's own.
    gain: float

    def __call__(self, x: NDArray) -> NDArray:
        moments = self.inner(x)
        return np.column_stack([moments[:, 0].clip(*self.limits), np.sqrt(self.floor + self.gain * _variance(moments))])


def calibrated(predictor: Predictor, examples: Examples, held: HeldOut) -> Predictor:
    """With the settings under which the held-out samples are likeliest."""
    rows = held.examples
    if examples.classes:
        powers = np.geomspace(0.05, 3, 40)
        prior = -2 * np.log(powers) ** 2  # A few samples say little.
        fits = [rows.weights @ np.log(_tempered(held.predictions, p)[np.arange(len(rows)), rows.y]) for p in powers]
        return Tempered(predictor, float(powers[np.argmax(prior + fits)]))
    limits = (float(examples.y.min()), float(examples.y.max()))
    if not len(rows):
        return Bounded(predictor, limits, float(examples.y.var()), 1.0)
    errors, own, trials = (held.predictions[:, 0] - rows.y) ** 2, _variance(held.predictions), []
    usual = own.mean() or 1.0
    for share in np.linspace(0, 0.9, 10):
        shape = (1 - share) + share * own / usual
        scale = max(np.average(errors / shape, weights=rows.weights), 1e-300)
        trials.append((rows.weights @ np.log(scale * shape), scale * (1 - share), scale * share / usual))
    return Bounded(predictor, limits, *map(float, min(trials)[1:]))
