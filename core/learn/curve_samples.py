"""Which half-swaths the samples lie on, and the labels that those take."""

from dataclasses import replace

import numpy as np
import pandas as pd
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
    pairs = pd.DataFrame({"row": rows, "place": places, "label": labels[truth.stations[places]]})
    pairs["distance"] = abs(truth.positions[places] @ (1, 1j) - curves.middles[rows])
    pairs["votes"] = pairs.groupby(["row", "label"])["place"].transform("size")
    pairs = pairs[pairs["votes"] == pairs.groupby("row")["votes"].transform("max")]
    pairs = pairs[pairs.groupby("row")["label"].transform("nunique") == 1]
    chosen = pairs.sort_values(["row", "distance"], kind="stable").drop_duplicates("row")
    return chosen["row"].to_numpy(), replace(truth[chosen["place"].to_numpy()], white=chosen["row"].to_numpy() % 2)
