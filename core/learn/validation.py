"""Scores on samples that played no part in the fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from ..assess.matrices import Matrix, ratio, wilson
from ..work import Work, checkpoint
from .examples import Examples, Learner, Predictor
from .folds import apart, deal
from .learners import fit


@dataclass(frozen=True)
class Design:
    """Which rows are held out together, and which of them count. Each array has a value for every row."""

    positions: NDArray  # In metres
    folds: NDArray
    votes: NDArray  # Each row's weight in the scores. A station's add up to 1, or to 0 if it cannot be tested.
    buffer: float  # Rows this near to held-out ones are not trained on.

    @classmethod
    def of(cls, examples: Examples, positions: NDArray, votes: NDArray, buffer: float, count: int) -> "Design":
        folds = deal(examples.groups, examples.y if examples.classes else None, count, examples.seed)
        return cls(positions, folds, votes * testable(examples)[examples.y] if examples.classes else votes, buffer)

    def pairs(self) -> list[tuple[NDArray, NDArray]]:
        """For each fold, the rows to train on and the rows to score."""
        held = [self.folds == fold for fold in np.unique(self.folds)]
        pairs = [(apart(self.positions, rows, self.buffer), rows & (self.votes > 0)) for rows in held]
        return [(np.flatnonzero(rest), np.flatnonzero(rows)) for rest, rows in pairs if rest.any() and rows.any()]


def groups_of_classes(examples: Examples) -> NDArray:
    return np.bincount(np.unique([examples.y, examples.groups], axis=1)[0], minlength=examples.classes)


def testable(examples: Examples) -> NDArray:
    """A class in one group alone is never both learnt and tested."""
    return groups_of_classes(examples) > 1


@dataclass(frozen=True)
class HeldOut:
    rows: NDArray  # Among all the examples
    examples: Examples  # Those rows, weighted by their votes
    predictions: NDArray

    @classmethod
    def of(cls, examples: Examples, design: Design, found: list[tuple[NDArray, NDArray]]) -> "HeldOut":
        nothing = (np.empty(0, int), np.empty((0, examples.classes or 2)))
        rows, predictions = (np.concatenate(parts) for parts in zip(nothing, *found, strict=True))
        return cls(rows, replace(examples[rows], weights=design.votes[rows]), predictions)

    def matrix(self) -> Matrix:
        return self.examples.matrix(self.predictions)

    def scores(self, weights: NDArray | None = None) -> NDArray:
        """Accuracy and MCC; or for a quantity, R² and the RMSE. NaN is undefined."""
        rows = self.examples if weights is None else replace(self.examples, weights=weights)
        if not len(rows):
            return np.full(2, np.nan)
        if rows.classes:
            matrix = rows.matrix(self.predictions)
            return np.array([matrix.overall, matrix.mcc() if self.can_compare() else np.nan])
        mean = partial(np.average, weights=rows.weights)
        error, spread = mean((self.predictions[:, 0] - rows.y) ** 2), mean((rows.y - mean(rows.y)) ** 2)
        return np.array([1 - error / spread if spread else np.nan, np.sqrt(error)])

    def overlaps(self) -> NDArray:
        """The mean IoU and F1 of the classes that were tested."""
        if not len(self.rows):
            return np.full(2, np.nan)
        matrix, tested = self.matrix(), np.unique(self.examples.y)
        return np.array([matrix.iou()[tested].mean(), matrix.f1()[tested].mean()])

    def can_compare(self) -> bool:
        return bool(len(self.rows) and self.examples.y.min() < self.examples.y.max())

    def intervals(self) -> NDArray:
        """95% intervals of the scores, shape (2 scores, 2), from drawing whole groups at random."""
        names, groups = np.unique(self.examples.groups, return_inverse=True)
        if len(names) < 3:
            return np.full((2, 2), np.nan)
        draws = np.random.default_rng(0).dirichlet(np.ones(len(names)), 400)
        trials = np.array([self.scores(self.examples.weights * draw[groups]) for draw in draws])
        limits = np.percentile(trials, (2.5, 97.5), axis=0).T
        if self.examples.classes:  # No draw can show errors of a kind that few groups happened to miss.
            lower = max(limits[0, 0] - wilson(self.scores()[0] * len(names), len(names))[0], 0)
            shares = np.bincount(self.examples.y, self.examples.weights) / self.examples.weights.sum()
            limits[:, 0] = np.maximum(limits[:, 0] - ratio(lower, np.array([1, 1 - shares @ shares])), (0, -1))
        return np.asarray(limits)


def cross_validate(
    learner: Learner, examples: Examples, design: Design, work: Work, families: Mapping[str, NDArray] | None = None,
    beside: Sequence[Callable[[], Any]] = (),
) -> tuple[HeldOut, dict[str, float], list[Any]]:  # fmt: skip
    """And for each family of features, how much the held-out squared error grows when it is shuffled.

    Jobs `beside` share the threads with the folds, and their results come last.
    """
    folds = [partial(_fold, learner, examples, design, families or {}, pair) for pair in design.pairs()]
    results = work.map(methodcaller("__call__"), [*beside, *folds])
    found = results[len(beside) :]
    errors = sum((errors for _, _, errors in found), np.zeros(1 + len(families or {})))
    growths = ratio(errors[1:] - errors[0], max(design.votes.sum(), 1) if examples.classes else errors[0])
    held = HeldOut.of(examples, design, [(rows, predictions) for rows, predictions, _ in found])
    return held, dict(zip(families or {}, growths.tolist(), strict=True)), results[: len(beside)]


def _fold(
    learner: Learner, examples: Examples, design: Design, families: Mapping[str, NDArray], pair: tuple[NDArray, NDArray]
) -> tuple[NDArray, NDArray, NDArray]:
    rest, rows = pair
    predictor = fit(learner, replace(examples[rest], seed=examples.seed + int(design.folds[rows[0]])))
    held, repeats = replace(examples[rows], weights=design.votes[rows]), 1 + 300 // len(rows)
    again = held[np.tile(np.arange(len(rows)), repeats)]
    donors = examples.x[np.random.default_rng(examples.seed).integers(len(examples), size=len(again))]
    errors = [_squared_error(predictor, held)]
    for columns in families.values():
        checkpoint()
        x = again.x.copy()
        x[:, columns] = donors[:, columns]
        errors.append(_squared_error(predictor, replace(again, x=x)) / repeats)
    return rows, predictor(held.x), np.array(errors)


def _squared_error(predictor: Predictor, rows: Examples) -> float:
    misses = (predictor(rows.x) - rows.targets())[:, : rows.classes or 1]
    return float(rows.weights @ (misses**2).sum(axis=1))


def position_alone(examples: Examples, design: Design) -> HeldOut:
    """What the nearest training stations say, by inverse squared distance, without any survey data."""
    found, targets = [], examples.targets()
    for rest, rows in design.pairs():
        rest = rest[design.votes[rest] > 0] if (design.votes[rest] > 0).any() else rest
        nearest = range(1, min(len(rest), 8) + 1)
        distances, places = cKDTree(design.positions[rest]).query(design.positions[rows], list(nearest))
        weights = 1 / (distances**2 + 1e-9)
        found.append((rows, np.einsum("ij,ijk->ik", weights / weights.sum(axis=1)[:, None], targets[rest[places]])))
    return HeldOut.of(examples, design, found)
