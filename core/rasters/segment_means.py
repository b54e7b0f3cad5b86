"""Reading a raster of segments, and averaging over each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .aligned import Raster
from .grid import Grid, Tile


def segment_ids(raster: Raster, grid: Grid, tile: Tile) -> NDArray:
    """Of a tile's cells, row by row, with NaN outside every segment."""
    ids = raster.values(grid, tile).ravel()
    if len(raster.bands) > 1 or (ids[np.isfinite(ids)] % 1).any():
        raise InputError(raster.path, "it is not one band of whole numbers. Give the result of 'Segment a mosaic'.")
    return ids


@dataclass(frozen=True)
class SegmentMeans:
    ids: NDArray  # In order
    counts: NDArray
    means: NDArray  # Shape (segments, values)

    @classmethod
    def of(cls, ids: NDArray, values: NDArray, counts: NDArray | None = None) -> "SegmentMeans":
        known = np.isfinite(ids)
        counts = np.ones(known.sum()) if counts is None else counts[known]
        ids, places = np.unique(ids[known], return_inverse=True)
        totals = np.bincount(places, counts)
        return cls(ids, totals, np.column_stack([np.bincount(places, v * counts) / totals for v in values[known].T]))

    @classmethod
    def joined(cls, parts: Sequence["SegmentMeans"], raster: Raster) -> "SegmentMeans":
        if not any(len(part.ids) for part in parts):
            raise InputError(raster.path, "none of its segments lies on the data. Give segments of the same area.")
        ids, counts, means = (np.concatenate(column) for column in zip(*(vars(p).values() for p in parts), strict=True))
        return cls.of(ids, means, counts)

    def places(self, ids: NDArray) -> tuple[NDArray, NDArray]:
        """Which ids are known, and their places."""
        places = np.searchsorted(self.ids, ids).clip(0, len(self.ids) - 1)
        known = self.ids[places] == ids
        return known, places[known]
