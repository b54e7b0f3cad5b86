"""Trained learners as plain arrays, and ways of joining them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ..compiled import exponential, kernel
from .examples import Predictor


def softmax(scores: NDArray) -> NDArray:
    shares = np.ascontiguousarray(scores.T)  # NumPy is slow along short rows.
    shares = np.exp((shares - shares.max(axis=0)).astype(np.float32))
    return np.asarray((shares / shares.sum(axis=0)).T)


@dataclass(frozen=True)
class Linear:
    """Scores that are linear in the features: log-odds of classes, or a quantity."""

    weights: NDArray  # Shape (features, outputs)
    offsets: NDArray
    variance: float | None = None  # Of a quantity

    def __call__(self, x: NDArray) -> NDArray:
        scores = x @ self.weights + self.offsets
        return softmax(scores) if self.variance is None else np.column_stack([scores, scores**2 + self.variance])


@dataclass(frozen=True)
class Gaussians:
    """Maximum likelihood: a normal distribution for each class, all equally likely beforehand."""

    means: NDArray  # Shape (classes, features)
    whiteners: NDArray  # Triangular matrices that give each class a unit covariance

    def __call__(self, x: NDArray) -> NDArray:
        scores = [
            np.log(abs(np.diag(whitener))).sum() - (((x - mean) @ whitener) ** 2).sum(axis=1) / 2
            for mean, whitener in zip(self.means, self.whiteners, strict=True)
        ]
        return softmax(np.column_stack(scores))


@dataclass(frozen=True)
class Radial:
    """Sums of Gaussian kernels round support vectors. Each block's exponents are one matrix product."""

    vectors: NDArray  # Shape (vectors, features)
    gamma: float
    weights: NDArray  # Shape (vectors, outputs)

    def __call__(self, x: NDArray) -> NDArray:
        vectors, ones = self.vectors, np.ones(len(self.vectors))
        right = (self.gamma * np.vstack([2 * vectors.T, -(vectors**2).sum(axis=1), -ones])).astype(np.float32)
        left = np.column_stack([x, np.ones(len(x), np.float32), np.einsum("ij,ij->i", x, x)]).astype(np.float32)
        weights, sums = self.weights.astype(np.float32), np.empty((len(x), self.weights.shape[1]), np.float32)
        kernels = np.empty((max(2**17 // len(vectors), 32), len(vectors)), np.float32)
        for start in range(0, len(x), len(kernels)):
            rows = left[start : start + len(kernels)]
            block = np.matmul(rows, right, out=kernels[: len(rows)])
            _exponentiate(block.ravel())
            np.matmul(block, weights, out=sums[start : start + len(rows)])
        return sums


@kernel
def _exponentiate(powers: NDArray) -> None:
    for index in range(len(powers)):
        powers[index] = exponential(powers[index])


@dataclass(frozen=True)
class Duels:
    """A support vector machine for each pair of classes. The class with most wins is given the highest probability."""

    margins: "Radial | Projected"
    offsets: NDArray

    def __call__(self, x: NDArray) -> NDArray:
        count = round((1 + np.sqrt(1 + 8 * len(self.offsets))) / 2)
        margins = np.ascontiguousarray((self.margins(x) + self.offsets).T, np.float32)
        odds, (wins, against) = np.exp(2 * margins.clip(-20, 20)), np.zeros((2, count, len(x)), np.float32)
        for margin, ratio, (one, other) in zip(margins, odds, combinations(range(count), 2), strict=True):
            wins[one] += margin > 0
            wins[other] += margin <= 0
            against[one] += 1 / ratio
            against[other] += ratio
        shares = 1 / (1 + against)
        shares[wins.argmax(axis=0), np.arange(len(x))] = shares.max(axis=0) * 1.001
        return np.asarray((shares / shares.sum(axis=0)).T)


@dataclass(frozen=True)
class Projected:
    """The features times a matrix, given to another predictor if there is one."""

    matrix: NDArray
    then: Predictor | None = None

    def __call__(self, x: NDArray) -> NDArray:
        projected = x @ self.matrix
        return self.then(projected) if self.then else projected


@dataclass(frozen=True)
class Scaled:
    """Some of the features, shifted and scaled, with 0 where one is missing."""

    columns: NDArray
    centres: NDArray
    scales: NDArray
    then: Predictor | None = None

    @classmethod
    def standard(cls, x: NDArray) -> "Scaled":
        """Zero mean and unit variance, for the features that vary in these rows."""
        known = np.isfinite(x)
        counts = known.sum(axis=0).clip(1)
        centres = x.sum(axis=0, dtype=float, where=known) / counts
        rests = x - centres
        scales = np.sqrt(np.square(rests, out=rests).sum(axis=0, where=known) / counts)
        columns = np.flatnonzero(scales > 1e-6 * abs(centres))
        return cls(columns, centres[columns].astype(np.float32), scales[columns].astype(np.float32))

    def __call__(self, x: NDArray) -> NDArray:
        scaled = np.take(x, self.columns, axis=1)
        scaled -= self.centres
        scaled /= self.scales
        scaled[np.isnan(scaled)] = 0
        return self.then(scaled) if self.then else scaled


@dataclass(frozen=True)
class Mean:
    """The mean of its members, or with `vote` the share of them that choose each class."""

    members: tuple[Predictor, ...]
    vote: bool = False

    def __call__(self, x: NDArray) -> NDArray:
        total = np.zeros(())
        for found in (member(x) for member in self.members):
            if self.vote:  # Probabilities settle a tied vote.
                found = 0.99 * (np.arange(found.shape[1]) == found.argmax(axis=1)[:, None]) + 0.01 * found
            total = total + found
        return total / len(self.members)


@dataclass(frozen=True)
class Constant:
    values: NDArray

    def __call__(self, x: NDArray) -> NDArray:
        return np.tile(self.values, (len(x), 1))


@dataclass(frozen=True)
class Decoded:
    """A predictor that knows only some of the classes, or that works on a standardised quantity."""

    inner: Predictor
    matrix: NDArray
    offsets: NDArray

    def __call__(self, x: NDArray) -> NDArray:
        return np.asarray(self.inner(x) @ self.matrix + self.offsets)
