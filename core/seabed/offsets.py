"""The level offset of each side of each line, which levelling left or could not measure."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve

from ..compiled import kernel
from .asymmetry import asymmetry
from .fitting import Fit
from .looks import Looks
from .sample import Sample

_MOST_PAIRS = 400  # For each two sides
_CROSSED = 2.0  # dB²: a covariance of two sides' levels that is more than one class's variation
_USUAL = 1.0  # dB: how large an offset may be expected to be


@dataclass(frozen=True)
class Offsets:
    """The dB to subtract from looks."""

    sides: NDArray  # For each side of each line
    asymmetry: NDArray  # To starboard at each frequency and degree, and its negative to port

    def at(self, looks: Looks) -> NDArray:
        return _offsets(self.sides, self.asymmetry, looks.half, looks.place)

    def taken_from(self, looks: Looks) -> Looks:
        return replace(looks, level=looks.level - self.at(looks))

    def __call__(self, sample: Sample) -> Sample:
        return replace(sample, looks=self.taken_from(sample.looks))


@dataclass(frozen=True)
class Meetings:
    """Pairs of looks from two sides at one frequency, in one cell or in two that touch."""

    pairs: NDArray  # Shape (2, pairs)
    link: NDArray  # Each pair's
    ends: NDArray  # The two sides of each link
    halves: int
    crossed: NDArray  # Whether patches of seabed run across each link, which is then no boundary

    @classmethod
    def of(cls, sample: Sample, halves: int) -> "Meetings":
        looks = sample.looks
        first = np.searchsorted(looks.cell, np.arange(len(sample) + 2))
        pairs = _pairs(first, sample.neighbours, looks.half, looks.band)
        link = looks.half[pairs[0]].astype(np.int64) * halves + looks.half[pairs[1]]
        link = np.searchsorted(keys := np.unique(link), link)
        kept = np.random.default_rng(0).random(len(link)) * np.bincount(link)[link] < _MOST_PAIRS
        pairs, link = pairs[:, kept], link[kept]
        counts, one, other, both = (
            np.bincount(link, values, len(keys))
            for values in (None, *looks.level[pairs], looks.level[pairs].prod(axis=0))
        )
        crossed = (both * counts - one * other > _CROSSED * counts**2) & (counts >= 20)
        return cls(pairs, link, np.array(np.divmod(keys, halves)), halves, crossed)

    def first_guess(self, sample: Sample) -> Offsets:
        """Before the classes are known. Groups of lines that never meet are aligned by their histograms."""
        uneven = Offsets(np.zeros(self.halves), asymmetry(sample, sample.looks.level, np.ones(len(sample.looks))))
        sample = uneven(sample)
        looks = sample.looks
        angles = looks.degree.astype(float)[self.pairs]
        differences, weights = self._links(sample, looks.level, (0.08 * (angles[0] - angles[1])) ** 2)
        offsets = self._solve(differences, weights, np.zeros(self.halves), np.zeros(self.halves))
        joined = weights > 4
        graph = sparse.coo_matrix((weights[joined], self.ends[:, joined]), (self.halves, self.halves))
        groups = connected_components(graph, directed=False)[1]
        return replace(uneven, sides=offsets + _aligned(sample, offsets, groups)[groups])

    def refined(self, fit: Fit, offsets: Offsets) -> Offsets:
        """From a fit to the sample less these offsets."""
        looks = fit.sample.looks
        left, inner = fit.residuals(), fit.inner[looks.cell]
        unlevelled, sides = left + offsets.at(looks), offsets.sides[looks.half]
        uneven = Offsets(np.zeros(self.halves), asymmetry(fit.sample, unlevelled - sides, inner))
        residuals = unlevelled - uneven.at(looks)
        differences, weights = self._links(fit.sample, residuals, 0.2 / inner[self.pairs].prod(axis=0) - 0.2)
        shares = inner / (1 + 1 / looks.weight) * (abs(left) < 3)
        totals = np.bincount(looks.half, shares, self.halves) + 1e-9
        means = np.bincount(looks.half, shares * residuals, self.halves) / totals
        # Seabed varies within its class at every scale, so no side's mean says much.
        return replace(uneven, sides=self._solve(differences, weights, means, 1 / (0.4**2 + 30 / totals)))

    def _links(self, sample: Sample, levels: NDArray, doubts: NDArray) -> tuple[NDArray, NDArray]:
        """The usual difference across each link, and its weight."""
        one, other = self.pairs
        differences, count = levels[one] - levels[other], self.ends.shape[1]
        variances = (1 / sample.looks.weight[self.pairs]).sum(axis=0) + 0.1 + doubts
        found, weights = np.zeros(count), 1 / variances
        for _ in range(5):
            totals = np.bincount(self.link, weights, count) + 1e-9
            found = np.bincount(self.link, weights * differences, count) / totals
            weights = 1 / (variances + (differences - found[self.link]) ** 2 / 3)
        return found, 1 / (4 / totals + 0.05**2)

    def _solve(self, differences: NDArray, weights: NDArray, means: NDArray, sureness: NDArray) -> NDArray:
        """Least squares. A link is cut if a boundary along it is far likelier than shifting all that lies beyond."""
        count, weights = len(differences), weights.copy()
        design = sparse.csr_matrix(
            (np.repeat([1.0, -1], count), (np.tile(np.arange(count), 2), self.ends.ravel())), (count, self.halves)
        )
        usual = max(_USUAL, np.median(abs(differences[weights > 4])) if (weights > 4).sum() > 3 else 0)

        def solved(weights: NDArray) -> tuple[NDArray, float]:
            normal = design.T @ design.multiply(weights[:, None]) + sparse.diags(sureness + usual**-2)
            found = spsolve(normal.tocsc(), design.T @ (weights * differences) + sureness * means)
            cost = weights @ (design @ found - differences) ** 2 + sureness @ (found - means) ** 2
            return found, cost + (found**2).sum() / usual**2

        offsets, cost = solved(weights)
        for _ in range(min(count, 20)):
            strain = weights * (differences - design @ offsets) * differences * (abs(differences) > 2) * ~self.crossed
            if strain.max() < 4:
                break
            weights[strain.argmax()] = 0
            freed, lower = solved(weights)
            if cost - lower < 10:
                break
            offsets, cost = freed, lower
        return offsets


def _aligned(sample: Sample, offsets: NDArray, groups: NDArray) -> NDArray:
    """For each group, the shift of up to 2.5 dB that best matches its histogram to those of the larger ones."""
    looks, count, step, bins = sample.looks, groups.max() + 1, 0.125, 400
    shifts, band = np.zeros(count), looks.band
    if count == sample.bands:
        return shifts
    levels, trials = looks.level - offsets[looks.half], np.arange(-20, 21)
    places = ((levels - np.median(levels)) / step + bins / 2).clip(0, bins - 1).astype(int)
    weights = np.minimum(looks.weight, 4) * (looks.degree >= 20)
    histograms = np.bincount(groups[looks.half] * bins + places, weights, count * bins).reshape(count, bins)
    bands, pooled = np.zeros(count, int), np.zeros((sample.bands, bins))
    bands[groups[looks.half]], sizes = band, histograms.sum(axis=1)
    for group in np.argsort(-sizes)[: np.count_nonzero(sizes)]:
        own, others = histograms[group], pooled[bands[group]]
        if others.any():
            density = np.log(ndimage.gaussian_filter1d(others, 2) / others.sum() + 1e-3)
            scores = np.correlate(np.pad(density, 20, "edge"), own / own.sum())[::-1] * min(sizes[group] / 100, 50)
            shifts[group] = trials[np.argmax(scores - (trials * step / _USUAL) ** 2 / 2)]
        others += np.roll(own, -int(shifts[group]))
    return (shifts - np.average(shifts, weights=sizes + 1e-9)) * step


@kernel
def _offsets(sides: NDArray, uneven: NDArray, half: NDArray, place: NDArray) -> NDArray:
    found = np.empty(len(half), np.float32)
    for look in range(len(half)):
        found[look] = sides[half[look]] + (2.0 * (half[look] & 1) - 1) * uneven[place[look]]
    return found


@kernel
def _pairs(first: NDArray, neighbours: NDArray, half: NDArray, band: NDArray) -> NDArray:
    """Each look with the next one of a later side, in its own cell or else in one beside it."""
    pairs, count = np.empty((2, 2 * len(half)), np.int32), 0
    for cell in range(len(neighbours)):
        for look in range(first[cell], first[cell + 1]):
            found = 0
            for way in range(5):
                other = np.int64(neighbours[cell, 2 * way - 2]) if way else cell
                for partner in range(first[other], first[other + 1]) if way else range(look + 1, first[cell + 1]):
                    if found < 2 and half[partner] > half[look] and band[partner] == band[look]:
                        pairs[0, count], pairs[1, count] = look, partner
                        count, found = count + 1, found + 1
                if found:
                    break
    return pairs[:, :count]
