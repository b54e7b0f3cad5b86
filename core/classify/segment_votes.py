"""Giving the classes of half-swaths the resolution of a mosaic's segments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from ..rasters.segment_means import SegmentMeans


@dataclass(frozen=True)
class SegmentVotes:
    """A segment with few curves takes their vote, filled up with lesser ones from the curves nearest its centroid.

    In one with more, each cell takes the vote of the nearest of them. A mosaic does not show every boundary, so such
    a segment may hold several seabeds. The whole segment's vote then counts for half as much.
    """

    segments: SegmentMeans  # Of their cells' positions
    whole: NDArray  # Each segment's vote
    large: NDArray
    tree: cKDTree  # Of the curves, with their segments far apart in a third dimension
    votes: NDArray
    count: int

    @classmethod
    def of(cls, segments: SegmentMeans, positions: NDArray, ids: NDArray, votes: NDArray, count: int) -> "SegmentVotes":
        """Each curve has a position, the id of the segment there, and a row of votes."""
        inside, places = segments.places(ids)
        held = np.bincount(places, minlength=len(segments.ids))
        sums = np.column_stack([np.bincount(places, column, len(held)) for column in votes[inside].T])
        owners = np.full(len(ids), -1)
        owners[inside] = places
        nearest = cKDTree(positions).query(segments.means, list(range(1, min(count, len(ids)) + 1)))[1]
        outside = owners[nearest] != np.arange(len(held))[:, None]
        weights = (outside & (outside.cumsum(axis=1) <= (count - held)[:, None])) / count
        sums += sum(weights[:, [k]] * votes[nearest[:, k]] for k in range(nearest.shape[1]))
        whole = sums / (held + weights.sum(axis=1))[:, None]
        return cls(segments, whole, held > count, cKDTree(np.column_stack([positions, 1e9 * owners])), votes, count)

    def __call__(self, positions: NDArray, ids: NDArray) -> tuple[NDArray, NDArray]:
        """Which cells lie in a segment, and their votes."""
        inside, places = self.segments.places(ids)
        found, large = self.whole[places], self.large[places]
        if large.any():
            cells = np.column_stack([positions[inside][large], 1e9 * places[large]])
            nearest = self.tree.query(cells, list(range(1, self.count + 1)))[1]
            found[large] = (found[large] + 2 * sum(self.votes[column] for column in nearest.T) / self.count) / 3
        return inside, found.astype(np.float32)
