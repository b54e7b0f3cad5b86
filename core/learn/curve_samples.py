"""Which half-swaths the samples lie on, and the labels that those take."""

from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import NDArray

from ..survey.half_swaths import HalfSwaths
from .places import Places

_BATCH = 500  # Half-swaths. Their boxes hold several times as many positions as they do.


def near(curves: HalfSwaths, positions: NDArray, radius: float) -> tuple[NDArray, NDArray]:
    """Pairs of a half-swath and a position that lies in it or within the radius, in the CRS's units."""
    reach = np.hypot(abs(curves.across), curves.along) + radius
    boxes = shapely.box(*(curves.positions - reach[:, None]).T, *(curves.positions + reach[:, None]).T)
    tree, pairs = shapely.STRtree(shapely.points(positions)), []
    for some in np.array_split(np.arange(len(curves)), 1 + len(curves) // _BATCH):
        found, places = tree.query(boxes[some])
        rows = some[found]
        offsets = (positions[places] @ (1, 1j) - curves.middles[rows]) * np.exp(-1j * np.angle(curves.across[rows]))
        beyond = np.maximum([abs(offsets.real) - abs(curves.across[rows]), abs(offsets.imag) - curves.along[rows]], 0)
        pairs.append(np.array([rows, places], np.int32)[:, np.hypot(*beyond) <= radius])
    rows, places = np.hstack(pairs)
    return rows, places


def labelled(
    curves: HalfSwaths, truth: Places, labels: NDArray, rows: NDArray, places: NDArray
) -> tuple[NDArray, Places]:
    """Of the pairs that `near` gave: the curves with a commonest label, and each one's nearest place with it."""
    kinds = np.unique(labels, return_inverse=True)[1].astype(np.int32)[truth.stations][places]
    order = np.lexsort((abs((truth.positions @ (1, 1j))[places] - curves.middles[rows]), kinds, rows))
    firsts = np.flatnonzero(np.diff(rows[order], prepend=-1) | np.diff(kinds[order], prepend=-1))
    nearest, votes = order[firsts], np.diff(firsts, append=len(order))  # Of each label on each curve
    own, most = rows[nearest], np.zeros(len(curves), int)
    np.maximum.at(most, own, votes)
    leading = votes == most[own]
    chosen = nearest[leading & (np.bincount(own, leading)[own] == 1)]
    return rows[chosen], replace(truth[places[chosen]], white=rows[chosen] % 2)
