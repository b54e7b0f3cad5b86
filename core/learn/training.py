"""From stations and their features to a validated, calibrated predictor. Every supervised tool ends here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..assess.matrices import defined
from ..errors import InputError
from ..phrases import listed
from ..work import Work
from .calibration import calibrated
from .domain import Domain
from .examples import Examples, Learner, Predictor
from .folds import clusters
from .german_bight import monte_carlo, one_run
from .learners import fit
from .model import Model
from .places import Places
from .predictors import Scaled
from .stations import Stations
from .validation import Design, HeldOut, cross_validate, position_alone, testable


@dataclass(frozen=True)
class Lesson:
    """The examples, and how they are to be held out."""

    stations: Stations
    places: Places
    classes: dict[str, int]
    examples: Examples
    buffer: float
    method: str  # In words

    @classmethod
    def of(cls, stations: Stations, places: Places, x: NDArray, buffer: float, seed: int, work: Work) -> "Lesson":
        """`places` are those with features. Stations without any are dropped."""
        used, numbers = np.unique(places.stations, return_inverse=True)
        stations, places = stations[used], replace(places, stations=numbers)
        classes, y = stations.targets()
        if not len(Scaled.standard(x).columns):
            raise InputError(stations.layer, "the survey data are the same at all its samples. Check the rasters.")
        weights = 1 / np.bincount(numbers)[numbers]
        groups, method = _groups(stations, places, y, len(classes), buffer, work)
        examples = Examples(x, y[numbers], weights, groups[numbers], places.white, len(classes), seed)
        if classes and (lone := [name for name, can in zip(classes, testable(examples), strict=True) if not can]):
            work.warn(
                f"Untestable: {listed(lone, 10)}. A class with only one station, or one group of stations, is learnt "
                "but cannot be tested, and is left out of the scores. Sample it somewhere else too."
            )
        return cls(stations, places, classes, examples, buffer, method)

    def design(self, folds: int) -> Design:
        stations, scored = self.places.stations, self.places.scored
        votes = scored / np.bincount(stations, scored)[stations]
        return Design.of(self.examples, self.places.positions, votes, self.buffer, folds)


def _groups(
    stations: Stations, places: Places, y: NDArray, classes: int, buffer: float, work: Work
) -> tuple[NDArray, str]:
    if stations.groups is not None:
        return stations.groups, f"the {len(set(stations.groups)):,} groups of the group field"
    scored = places[places.scored]
    whole, blocks = clusters(scored.positions, scored.stations, y if classes else None, buffer)
    sizes = np.bincount(whole)
    groups = np.where((sizes[whole] > len(whole) / 2) | (len(sizes) < 3), len(sizes) + blocks, whole)
    if classes and (np.bincount(np.unique([y, groups], axis=1)[0]) > 1).sum() < 2 <= (np.bincount(y) > 1).sum():
        groups = clusters(scored.positions, scored.stations, None, buffer)[1]
    groups = np.unique(groups, return_inverse=True)[1]
    if groups.max() >= len(sizes):
        work.warn(
            "The samples lie in too few separate places to hold those out whole, so they were cut into blocks. The "
            "scores hold only close to the samples: compare them with those of position alone, in the report."
        )
    if groups.max() + 1 == len(stations):
        return groups, "whole stations"
    return groups, f"{groups.max() + 1:,} groups of neighbouring stations, such as transects or spatial blocks"


@dataclass(frozen=True)
class Tested:
    lesson: Lesson
    design: Design
    held: HeldOut
    position: HeldOut  # What position alone gives on the same folds

    def scores(self) -> dict[str, float | None]:
        names = ("accuracy", "mcc") if self.lesson.classes else ("r2", "rmse")
        return dict(zip(names, map(defined, self.held.scores()), strict=True))

    def summary(self) -> str:
        lesson, (first, second) = self.lesson, self.held.scores()
        what = f"{len(lesson.classes)} classes" if lesson.classes else lesson.stations.field
        learnt = f"Learnt {what} from {len(lesson.stations):,} samples of {lesson.stations.layer}."
        if np.isnan(first + second) and len(self.held.rows):
            return f"{learnt} The model gives every held-out sample the same answer, so it has no skill."
        if np.isnan(first):
            return f"{learnt} None could be tested."
        scores = (
            f"accuracy is {first:.0%} and MCC {second:.2f}"
            if lesson.classes
            else f"R2 is {first:.2f} and RMSE {second:.3g}"
        )
        return f"{learnt} Holding out {lesson.method}, {scores}."


def tested(lesson: Lesson, design: Design, held: HeldOut, work: Work) -> Tested:
    if not held.can_compare():
        work.warn(
            "The samples are too few, or too close together, for any to test the model. Nothing is known of its "
            "accuracy. Add samples elsewhere."
        )
        held = HeldOut.of(lesson.examples, design, [])
    return Tested(lesson, design, held, position_alone(lesson.examples, design))


@dataclass(frozen=True)
class Trained(Tested):
    predictor: Predictor
    importance: dict[str, float]
    optimistic: NDArray | None  # Accuracy and MCC by the chessboard split

    @classmethod
    def of(
        cls,
        lesson: Lesson,
        learner: Learner,
        families: Mapping[str, NDArray],
        work: Work,
        *,
        folds: int = 10,
        voting: bool = False,
        chessboard: bool = False,
    ) -> "Trained":
        """With `voting`, the predictor is the vote of ten Monte-Carlo runs, and each fold has one such run."""
        examples, optimistic = lesson.examples, None
        design = lesson.design(folds if len(examples) < 5000 else min(folds, 5))
        middle = 0.5 if voting or chessboard else 1
        tried, whole = (partial(one_run, learner), []) if voting else (learner, [partial(fit, learner, examples)])
        held, importance, fitted = cross_validate(tried, examples, design, work.part(0, middle), families, whole)
        if voting or chessboard:
            vote, optimistic = monte_carlo(learner, examples, work.part(middle, 1))
        predictor = vote if voting else fitted[0]
        test = tested(lesson, design, held, work)
        held = test.held
        predictor = calibrated(predictor, examples, held)
        if not examples.classes:
            low, high = examples.y.min(), examples.y.max()
            held = replace(held, predictions=held.predictions.clip((low, -np.inf), (high, np.inf)))
        return cls(lesson, design, held, test.position, predictor, importance, optimistic)

    def model(self, tool: str, recipe: Any, described: NDArray, ranged: NDArray) -> Model:
        """`described` are the features by which seabed is like the samples, and `ranged` must be in their range."""
        lesson = self.lesson
        domain = Domain.of(lesson.examples.x, self.design.folds, described, ranged)
        return Model(tool, recipe, lesson.stations.field, lesson.classes, self.predictor, domain, self.scores())
