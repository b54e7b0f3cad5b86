"""Offsets that level a survey's sectors, heads, pulse modes and lines. See docs/artefacts.md.

Only differences on one patch of seabed count, so a real change of seabed cannot be levelled away.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve

from ..work import Work
from .contacts import Contacts, Patches, Sample, smooth_response
from .index import Survey
from .line import Line

LEAST = 0.3  # dB. A kind of offset is applied only if some contact shows this much, beyond doubt.
_PRIOR, _SIDE_PRIOR = 3.0, 0.7  # dB: how large an offset may be expected to be, and an imbalance of the sides
_STEP_ERROR = 0.08  # dB. Where steps are known less well, they are measured again in wider cells.
_PINGS, _MOST_SOUNDINGS = 2000, 12_000_000  # To sample at each frequency


@dataclass(frozen=True)
class Levelling:
    """One frequency."""

    lines: list[Line]  # With their offsets
    # If anything changed: counts and sums of the level less the curve by degree of beam angle, before and after,
    # shape (3, 180); and each line's mean, before and after.
    profiles: NDArray = field(default_factory=lambda: np.empty(0))
    means: NDArray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, survey: Survey, steps: bool, lines: bool, work: Work) -> "Levelling":
        if not (steps or lines):
            return cls(list(survey.lines))
        total = sum(line.pings for line in survey.lines)
        most = _MOST_SOUNDINGS * total / sum(line.soundings for line in survey.lines)
        wanted = min(max(_PINGS, total / 10), most) / len(survey.lines)
        sample = partial(Sample.of, max(round(wanted), 100))  # Drawn afresh for each use, as there may be thousands.
        settings, sums = zip(*work.part(0, 0.3).map(lambda line: sample(line).sums(), survey.lines), strict=True)
        curve = smooth_response(sums)
        size = max(0.15 * survey.typical("altitude"), 3 * survey.typical("across"), 2 * survey.typical("along"))

        def contacts(cell: float, part: Work) -> Contacts:
            cell *= survey.projection.unit
            return Contacts.of(part.map(lambda line: Patches.of(sample(line), curve, cell), survey.lines))

        met = contacts(size, work.part(0.3, 0.6))
        if (wider := min(round(met.step_error() / _STEP_ERROR), 3)) > 1:
            met = met.with_steps_of(contacts(wider * size, work.part(0.6, 0.9)))
        offsets, keys, by_key = _solve(met, len(survey.lines), steps, lines)
        levelled = [
            replace(
                line, offset=offset, steps=tuple((k, v) for k, v in zip(keys, by_key, strict=True) if v and k in own)
            )
            for line, own, offset in zip(survey.lines, settings, offsets, strict=True)
        ]
        if not any(line.offset or line.steps for line in levelled):
            return cls(levelled)
        found = work.part(0.9, 1).map(lambda line: _profile(sample(line), line, curve), levelled)
        return cls(levelled, np.sum(found, axis=0), np.array([own[1:].sum(axis=1) / own[0].sum() for own in found]))


def _solve(contacts: Contacts, count: int, steps: bool, lines: bool) -> tuple[list[float], list[int], list[float]]:
    """What to add to each line, and to each of some settings. Robust least squares outvotes a contact that lies along
    a real boundary."""
    keys, settings = np.unique(contacts.settings, return_inverse=True)
    nodes = np.hstack([contacts.lines, count + settings.reshape(-1, 2)])
    pairs, size = len(nodes), count + len(keys) + 1
    if not (abs(contacts.differences) > np.maximum(LEAST, 2 * contacts.errors)).any():
        return [0.0] * count, [], []
    columns = np.column_stack([nodes, np.full(pairs, size - 1)]).ravel()
    signs = np.column_stack([np.tile([1.0, -1, 1, -1], (pairs, 1)), contacts.sides]).ravel()
    design = sparse.csr_matrix((signs, (np.repeat(np.arange(pairs), 5), columns)), (pairs, size))
    expected = np.append(np.full(size - 1, _PRIOR**2), _SIDE_PRIOR**2)
    variances, trust = contacts.errors**2 + 0.05**2, np.ones(pairs)
    for turn in range(12):
        weighted = design.T @ sparse.diags(trust / variances)
        found = spsolve((weighted @ design + sparse.diags(1 / expected)).tocsc(), weighted @ contacts.differences)
        expected[:count] = 0.1 + 4 * found[:count] ** 2  # Most lines need little, so a ramp is put down to the sides.
        misfit = (design @ found - contacts.differences) ** 2 / variances
        trust = 1 / np.sqrt(1 + misfit) if turn < 6 else 1 / (1 + misfit / 5)

    added = np.zeros(size - 1)
    for ends, wanted in ((nodes[:, :2], lines), (nodes[:, 2:], steps)):
        links, inverse = np.unique(np.sort(ends), axis=0, return_inverse=True)
        shown, doubts = (
            abs(found[links[:, 0]] - found[links[:, 1]]),
            np.bincount(inverse.ravel(), trust / variances) ** -0.5,
        )
        beyond_doubt = max(3.5, np.sqrt(2 * np.log(50 * len(links))))  # Of very many, some differ by chance.
        if wanted and (shown > np.maximum(LEAST, beyond_doubt * doubts)).any():
            graph = sparse.coo_matrix((np.ones(len(links)), tuple(links.T)), (size - 1, size - 1))
            parts = connected_components(graph, directed=False)[1]
            for part in (parts == number for number in np.unique(parts[links])):
                added[part] = np.median(found[:-1][part]) - found[:-1][part]
    return (added[:count].round(2) + 0).tolist(), keys.tolist(), added[count:].round(2).tolist()


def _profile(sample: Sample, line: Line, curve: NDArray) -> NDArray:
    some, steps = slice(None, None, 1 + 2 * (len(sample.level) // 60_000)), dict(line.steps)
    added = line.offset + np.array([steps.get(key, 0) for key in sample.keys.tolist()])[sample.setting[some]]
    before = sample.level[some] - np.interp(sample.incidence[some], np.arange(len(curve)) + 0.5, curve)
    places = (sample.angle[some] + 90).astype(int).clip(0, 179)
    return np.array([np.bincount(places, weights, 180) for weights in (None, before, before + added)])


def levelled(lines: Sequence[Line], steps: bool, between: bool, work: Work) -> dict[float, Levelling]:
    survey = Survey(lines)
    parts = work.parts(len(survey.frequencies))
    return {
        f: Levelling.of(survey.at(f), steps, between, part) for f, part in zip(survey.frequencies, parts, strict=True)
    }
