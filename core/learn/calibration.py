"""Making confidence and uncertainty mean what they say, from the held-out predictions."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from .examples import Examples, Predictor
from .validation import HeldOut


def _tempered(probabilities: NDArray, power: float) -> NDArray:
    raised = np.add(probabilities, 0.01 / probabilities.shape[1], dtype=np.float32)
    raised **= np.float32(power)
    raised /= raised.sum(axis=1, keepdims=True)
    return np.asarray(raised)


@dataclass(frozen=True)
class Tempered:
    """Probabilities raised to a power, which keeps their order."""

    inner: Predictor
    power: float

    def __call__(self, x: NDArray) -> NDArray:
        return _tempered(self.inner(x), self.power)


def _doubts(moments: NDArray, least: float) -> NDArray:
    """What the error's variance may follow: nothing, the learner's own variance, and the value, as for counts."""
    own, above = np.maximum(moments[:, 1] - moments[:, 0] ** 2, 0), np.maximum(moments[:, 0] - least, 0)
    return np.column_stack([np.ones(len(own)), own, above**2])


@dataclass(frozen=True)
class Bounded:
    """A quantity, kept within the values that were sampled, and its standard error."""

    inner: Predictor
    limits: tuple[float, float]
    gains: NDArray  # Of the three doubts in the variance

    def __call__(self, x: NDArray) -> NDArray:
        moments = self.inner(x)
        return np.column_stack(
            [moments[:, 0].clip(*self.limits), np.sqrt(_doubts(moments, self.limits[0]) @ self.gains)]
        )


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
        return Bounded(predictor, limits, np.array([examples.y.var(), 1, 0]))
    errors, doubts = (held.predictions[:, 0] - rows.y) ** 2, _doubts(held.predictions, limits[0])
    trials = []
    for mix in product((1, 0.1, 0.01, 0.001), (0, 0.1, 1, 10), (0, 0.1, 1, 10)):
        gains = mix / (doubts.mean(axis=0) + 1e-300) * doubts.any(axis=0)
        gains *= max(np.average(errors / (doubts @ gains), weights=rows.weights), 1e-30)
        trials.append((rows.weights @ np.log(doubts @ gains), gains))
    return Bounded(predictor, limits, min(trials, key=lambda trial: trial[0])[1])
