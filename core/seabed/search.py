"""Moves that change which classes there are: merging, splitting, uncrossing and dropping."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from ..survey.response import DEGREES
from ..tools.classification import MOST_CLASSES
from ..work import side_by_side
from .distinctness import CURVE_COST, FEWEST_INNER, LEAST_APART, SURELY_APART, cost, distinct
from .fitting import Fit
from .model import Model
from .sample import Sample

_SLICES = 7


def sliced(sample: Sample) -> Fit:
    """More classes than there are likely to be, by level alone."""
    levels = _levels(Fit.single(sample))
    low, high = np.percentile(levels, (2, 98))
    cuts = np.linspace(low, high, int(np.clip((high - low) / 1.5, 1, _SLICES)) + 1)[1:-1]
    return Fit.of(sample, np.searchsorted(cuts, levels), straight=True).settled(3, straight=True)


def improved(fit: Fit) -> Fit:
    """One round of all the moves."""
    fit = _merged(_uncrossed(fit.settled(3)))
    more = split(fit)
    return _pruned(fit if more is fit else _merged(_uncrossed(more)))


def enlarged(fit: Fit) -> Fit:
    """Try new curves on the whole sample, since the cells of a missed class may lie with several others."""
    for _ in range(3 if len(fit) < MOST_CLASSES else 0):
        trials = side_by_side(partial(_tried, fit.sample), _proposals(fit))
        starts = [labels for _, labels in sorted(trials, key=lambda trial: trial[0])[:2]]
        best = min(side_by_side(partial(_settled, fit.sample), starts), key=cost)
        to_beat = cost(fit) - CURVE_COST
        if cost(best) > to_beat - 0.004 * len(fit.sample):
            break
        best = _pruned(_merged(best.settled(4)))
        if cost(best) > to_beat:
            break
        fit = best
    return fit


def _tried(sample: Sample, model: Model) -> tuple[float, NDArray]:
    """The cost and the labels that some curves lead to. A whole fit is too large to keep for every trial."""
    trial = Fit.of(sample, Fit.labels_by(model, sample)).settled(1)
    return cost(trial), trial.labels


def _settled(sample: Sample, labels: NDArray) -> Fit:
    return Fit.of(sample, labels).settled(4)


def _proposals(fit: Fit) -> Iterator[Model]:
    """A steeper or flatter twin of each class; and for each two in a row, one between them or two that cross."""
    curves, spread = fit.model.curves, fit.model.spreads.mean()
    tilt = np.tile(0.08 * (np.arange(DEGREES, dtype=np.float32) - 45), fit.sample.bands)
    sets = [[*curves, curve + way * tilt] for curve in curves for way in (-2, 2)]
    for pair in pairwise(np.argsort(curves @ fit.weights.sum(axis=0))):
        middle = curves[list(pair)].mean(axis=0)
        if fit.distances[pair] < 2.7:
            sets.append([*np.delete(curves, pair, axis=0), middle - tilt, middle + tilt])
        elif fit.distances[pair] > 3.4:
            sets.append([*curves, middle])
    return (Model(np.array(own), np.full(len(own), spread)) for own in sets)


def with_count(fit: Fit, count: int) -> Fit:
    """Just so many classes, unless the cells are too few or too alike."""
    while len(fit) > count:
        fit = min((_without(fit, index) for index in range(len(fit))), key=cost)
    while len(fit) < count:
        levels = _levels(fit)
        widest = fit.labels == np.argmax(np.bincount(fit.labels, levels**2))
        more = Fit.of(fit.sample, np.where(widest & (levels > np.median(levels[widest])), len(fit), fit.labels))
        if len(more) <= len(fit):
            break
        fit = settled if len(settled := more.settled(4)) == len(more) else more
    return fit


def split(fit: Fit, rare: bool = False) -> Fit:
    """Halve each class that holds two. With `rare`, only look round cells that are far from their class."""
    for index in _with_strangers(fit) if rare else range(len(fit)):
        if index < len(fit) < MOST_CLASSES:
            kept, sample = fit.part(index)
            if len(sample) > 4 * FEWEST_INNER:
                whole = Fit.single(sample)
                starts = (_odd(whole), *(() if rare else _cuts(whole)))
                trials = (Fit.of(sample, start, straight=True).settled(2, straight=True) for start in starts)
                pairs = [trial for trial in trials if len(trial) > 1 and trial.inner_cells().min() >= FEWEST_INNER / 2]
                if pairs:
                    pair = Fit.of(sample, min(pairs, key=cost).labels).settled(5)
                    if distinct(pair, whole):
                        fit = fit.with_part(kept, np.array([index, len(fit)])[pair.labels]).settled(3)
    return fit


def _with_strangers(fit: Fit) -> list[int]:
    around, weights = fit.sample.around, fit.sample.weights
    misfits, totals = (around(around(values * fit.inner)) for values in (fit.misfits[0], weights))
    levels = abs(misfits) / (totals + 20 * np.median(weights))
    strangers = np.bincount(fit.labels, levels > max(LEAST_APART, 6 * np.median(levels)))
    return np.flatnonzero(strangers >= FEWEST_INNER).tolist()


def _levels(fit: Fit) -> NDArray:
    """How far the seabed round each cell lies above its class."""
    return np.asarray(fit.sample.around(fit.misfits[0]) / fit.sample.around(fit.sample.weights))


def _cuts(whole: Fit) -> Iterator[NDArray]:
    """By level, by tilt, and by the contrast between frequencies."""
    sample, residuals = whole.sample, whole.residuals() * whole.sample.looks.weight
    band, angle = np.divmod(sample.looks.place.astype(np.float32), DEGREES)
    for shape in [1, angle - 45] + [band - band.mean()] * (sample.bands > 1):
        yield sample.around(sample.total(residuals * shape)) > 0


def _odd(whole: Fit) -> NDArray:
    around = whole.sample.around
    odd = around(around(whole.misfits[0])) / np.sqrt(around(around(whole.sample.weights)))
    odd *= np.sign(odd[abs(odd).argmax()])
    return np.asarray(odd > 0.6 * odd.max())


def _without(fit: Fit, index: int) -> Fit:
    return Fit.of(fit.sample, fit.relabelled(without=index)).settled(3)


def _merged(fit: Fit) -> Fit:
    """Until all classes are distinct. The nearest are tried first."""
    while len(fit) > 1:
        if (inner := fit.inner_cells()).min() < FEWEST_INNER:
            fit = _without(fit, int(inner.argmin()))
            continue
        pairs = sorted(combinations(range(len(fit)), 2), key=lambda pair: fit.distances[pair])
        for one, other in (pair for pair in pairs if fit.distances[pair] < SURELY_APART and not _apart(fit, *pair)):
            fewer = Fit.of(fit.sample, np.where(fit.labels == other, one, fit.labels)).settled(2)
            # Curves of different shape may each be needed at angles where the other's cells go to a third class.
            if _parallel(fit, one, other) or cost(fewer, 0.8) < cost(fit, 0.8) + 4 * CURVE_COST:
                fit = fewer
                break
        else:
            break
    return fit


def _parallel(fit: Fit, one: int, other: int) -> bool:
    gaps = fit.model.curves[one] - fit.model.curves[other]
    mean = np.average(gaps, weights=fit.weights[one] + fit.weights[other])
    return bool(fit.distances[one, other] < max(LEAST_APART, 1.05 * abs(mean)))


def _apart(fit: Fit, one: int, other: int) -> bool:
    if fit.distances[one, other] < LEAST_APART:
        return False
    kept, sample = fit.part(one, other)
    return len(sample) > FEWEST_INNER and distinct(Fit.of(sample, fit.labels[kept] == other), Fit.single(sample))


def _pruned(fit: Fit) -> Fit:
    """Without any class that is a mere rim, or that copies one class at some angles and another at the rest."""
    while len(fit) > 2:
        gaps, sizes = abs(fit.evidence.misfits - fit.misfits[0]) / fit.sample.weights, np.bincount(fit.labels)
        gaps[fit.labels, np.arange(len(fit.labels))] = np.inf
        nearest, inner = np.bincount(fit.labels, gaps.min(axis=0)) / sizes, fit.inner_cells() / sizes
        suspects = [
            i for i in np.argsort(nearest * inner)[:3] if nearest[i] < 2 * LEAST_APART or inner[i] < 0.4 * inner.max()
        ]
        trials = side_by_side(partial(_without, fit), suspects)
        costs = [
            cost(fewer) - sizes[index] * max(0.7 - 1.5 * inner[index] / inner.max(), 0)
            for fewer, index in zip(trials, suspects, strict=True)
        ]
        if not trials or min(costs) > cost(fit) + CURVE_COST * fit.sample.bands:
            break
        fit = trials[np.argmin(costs)]
    return fit


def _uncrossed(fit: Fit) -> Fit:
    """Where two curves meet, each may have gone on along the other's. The patches that span that angle tell."""
    for pair in combinations(range(len(fit)), 2):
        if pair[1] < len(fit) and (angle := _meeting(fit, list(pair))):
            sample = fit.sample
            past = sample.total(sample.looks.weight * (sample.looks.degree - np.float32(angle))) / sample.weights
            own, labels = (fit.labels == pair[0]) | (fit.labels == pair[1]), fit.labels.copy()
            labels[own & (past > 0)] ^= pair[0] ^ pair[1]
            clear = ~own | (abs(past) > 6)
            swapped = Fit.of(sample, sample.filled(clear, labels[clear])).settled(3)
            if cost(swapped) < cost(fit) - CURVE_COST:
                fit = swapped
    return fit


def _meeting(fit: Fit, pair: list[int]) -> int:
    """The degree at which two curves come close and part again, or 0."""
    curves, weights = (values[pair].reshape(2, -1, DEGREES) for values in (fit.model.curves, fit.weights))
    gaps, shares = np.sqrt(((curves[0] - curves[1]) ** 2).mean(axis=0)), weights.sum(axis=(0, 1)).cumsum()
    seen = np.flatnonzero((shares > 0.01 * shares[-1]) & (shares < 0.99 * shares[-1]))
    gaps = gaps[seen]
    dips = np.minimum(np.maximum.accumulate(gaps), np.maximum.accumulate(gaps[::-1])[::-1]) - gaps
    dips *= gaps < 2.5 * LEAST_APART
    return int(seen[dips.argmax()]) if dips.max(initial=0) > 0.4 else 0
