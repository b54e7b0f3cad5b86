"""Cross-validation of the core networks, in which a whole volume is always held out."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from ..assess.matrices import Matrix, defined, ratio
from ..cores.windows import CLASSES
from ..work import Work
from .core_fitting import Labelled, fit
from .core_networks import Counter, Finding
from .core_tally import Tally
from .folds import deal

FOLDS = 5
_ENOUGH_TO_TUNE = 8  # Volumes with animals. Fewer are all needed to learn from.
NETWORK, BASELINES = "Presence network", ("Mean intensity", "Maximum intensity")


def stratified_folds(counts: NDArray, seed: int) -> NDArray:
    """A fold for each volume. Those with animals are dealt out evenly, and so are the empty ones."""
    return deal(np.arange(len(counts)), (counts > 0).astype(int), FOLDS, seed)


def auc(truth: NDArray, scores: NDArray) -> float:
    return float(roc_auc_score(truth, scores)) if 0 < truth.sum() < len(truth) else np.nan


@dataclass(frozen=True)
class Validation:
    volumes: Sequence[Labelled]
    folds: NDArray
    findings: Sequence[Finding]  # Of each volume, by the networks that never saw it
    counter: Counter  # All the folds' networks

    @classmethod
    def of(cls, volumes: Sequence[Labelled], epochs: int, seed: int, work: Work) -> "Validation":
        counts = np.array([volume.count for volume in volumes])
        folds = stratified_folds(counts, seed)

        def one_fold(fold: int) -> tuple[Counter, dict[int, Finding]]:
            rest, tunes = folds != fold, np.zeros(len(folds), bool)
            if np.count_nonzero(counts[rest]) >= _ENOUGH_TO_TUNE:
                tunes[rest] = stratified_folds(counts[rest], seed + fold) == FOLDS - 1
            counter = fit([*compress(volumes, rest & ~tunes)], [*compress(volumes, tunes)], epochs, seed + fold)
            return counter, {index: counter(volume.core) for index, volume in compress(enumerate(volumes), ~rest)}

        counters, held = zip(*work.at_most(1).map(one_fold, np.unique(folds).tolist()), strict=True)
        findings = ChainMap(*held)
        found = [findings[index] for index in range(len(volumes))]
        members = tuple(weights for counter in counters for weights in counter.members)
        # This tally is for new volumes. The held-out counts keep those of their own folds.
        tally = Tally.fitted([finding.squares for finding in found], [volume.squares for volume in volumes])
        return cls(volumes, folds, found, Counter(members, tally))

    @cached_property
    def labels(self) -> NDArray:
        return np.concatenate([volume.labels.ravel() for volume in self.volumes])

    @cached_property
    def presence(self) -> dict[str, NDArray]:
        """Every window's score, from the network and from each baseline."""
        intensities = np.concatenate([volume.core.intensities.reshape(2, -1) for volume in self.volumes], axis=1)
        found = np.concatenate([finding.presence.ravel() for finding in self.findings])
        return {NETWORK: found, **dict(zip(BASELINES, intensities, strict=True))}

    @cached_property
    def classes(self) -> NDArray:
        return np.concatenate([finding.classes.reshape(-1, len(CLASSES)) for finding in self.findings])

    @cached_property
    def presence_aucs(self) -> dict[str, float]:
        return {name: auc(self.labels > 0, scores) for name, scores in self.presence.items()}

    @cached_property
    def class_aucs(self) -> list[float]:
        """Each class against the others."""
        return [auc(self.labels == label, scores) for label, scores in enumerate(self.classes.T)]

    def presence_matrix(self) -> Matrix:
        return Matrix.of(self.presence[NETWORK] > 0.5, self.labels > 0, 2)

    def class_matrix(self) -> Matrix:
        return Matrix.of(self.classes.argmax(axis=1), self.labels, len(CLASSES))

    def counts(self) -> NDArray:
        """The true and the predicted, shape (2, volumes)."""
        return np.array([[part.count for part in parts] for parts in (self.volumes, self.findings)])

    def count_errors(self) -> tuple[float, float]:
        """The mean absolute error, and the mean relative error of the volumes that hold animals."""
        true, predicted = self.counts()
        return float(abs(predicted - true).mean()), float(np.nanmean(ratio(abs(predicted - true), true)))

    def scores(self) -> dict[str, float | None]:
        baseline = max(self.presence_aucs[name] for name in BASELINES)
        found = {"auc": self.presence_aucs[NETWORK], "baseline_auc": baseline, "count_error": self.count_errors()[1]}
        return {name: defined(value) for name, value in found.items()}
