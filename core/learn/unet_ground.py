"""The rasters round a U-Net's samples, and which of their cells have labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from ..errors import BenthoscopeError
from ..rasters.features import FeatureGrid
from ..work import Work, checkpoint
from .scenes import BLOCK, cells_at, middles_of, pixels_of
from .unet import HALO, UNet

CROP = 32  # Cells a side
BATCH = 16
MOST_BYTES = 2e9
_USUAL_BYTES, _MOST_STATIONS = 250e6, 4000
_AROUND = np.indices((3, 3)).reshape(2, -1).T - 1


@dataclass(frozen=True)
class Ground:
    """The rasters round some places, in square blocks that are one halo wide."""

    blocks: NDArray  # Shape (blocks, HALO, HALO, features)
    owners: NDArray  # For each of their cells, the place whose label it takes, or -1
    around: NDArray  # For each place, its block and the eight round it, shape (places, 3, 3)
    cells: NDArray  # Each place's row and column within those nine

    def _joined(self, blocks: NDArray, place: int) -> NDArray:
        return blocks[self.around[place]].swapaxes(1, 2).reshape(3 * HALO, 3 * HALO, *blocks.shape[3:])

    def features(self) -> NDArray:
        """Those of each place's own cell."""
        return self.blocks[(self.around[:, 1, 1], *(self.cells - HALO).T)]

    def crop(self, place: int, at: NDArray) -> tuple[NDArray, NDArray]:
        """The features and owners of a square that has the place at this row and column."""
        top, left = self.cells[place] - at
        image, owners = (
            self._joined(blocks, place)[top : top + CROP, left : left + CROP] for blocks in (self.blocks, self.owners)
        )
        owners[tuple(at)] = place  # Several may lie in one cell.
        return image, owners

    def probabilities(self, network: UNet, places: NDArray) -> NDArray:
        """At some places, just as the map will have them."""
        _, first, which = np.unique(self.around[places, 1, 1], return_index=True, return_inverse=True)
        found = np.empty((len(places), network.classes), np.float32)
        for start in range(0, len(first), BATCH):
            checkpoint()
            images = np.array([self._joined(self.blocks, place) for place in places[first[start : start + BATCH]]])
            shares, here = network(images).reshape(*images.shape[:3], -1), which // BATCH == start // BATCH
            found[here] = shares[(which[here] - start, *self.cells[places[here]].T)]
        return found


def most_stations(scene: FeatureGrid) -> int:
    """As many as may be drawn from a larger set, if the ground round each is to be held in memory."""
    blocks = _USUAL_BYTES / _block_bytes(scene)
    if scene.grid.height * scene.grid.width < blocks * HALO**2:
        return _MOST_STATIONS
    return int(np.clip(round(blocks / len(_AROUND), -2), 300, _MOST_STATIONS))


def _block_bytes(scene: FeatureGrid) -> int:
    return 4 * HALO**2 * (sum(source.width for source in scene.sources) + 1)


def ground_round(
    scene: FeatureGrid, positions: NDArray, labels: NDArray, areas: Sequence[shapely.Geometry], reach: float, work: Work
) -> Ground:
    """A cell in a class's area takes its label from the nearest place of the class, if that is within `reach` cells."""
    cells = cells_at(scene.grid, positions)
    keys, around = np.unique((cells[:, None] // HALO + _AROUND).reshape(-1, 2), axis=0, return_inverse=True)
    features = sum(source.width for source in scene.sources)
    if (size := len(keys) * _block_bytes(scene)) > MOST_BYTES:
        raise BenthoscopeError(
            f"The ground round the samples would take {size / 1e9:.1f} GB, and the limit is {MOST_BYTES / 1e9:g}. Use "
            "fewer bands or samples, or a larger CELL_SIZE."
        )
    members = [np.flatnonzero(labels == number) for number in range(len(areas))]
    trees, within, around = [cKDTree(cells[own]) for own in members], cells % HALO + HALO, around.reshape(-1, 3, 3)
    blocks = np.empty((len(keys), HALO, HALO, features), np.float32)
    owners, close = np.empty(blocks.shape[:3], np.min_scalar_type(-len(cells))), np.zeros(blocks.shape[:3], bool)
    for step in product(range(-int(reach), int(reach) + 1), repeat=2):
        (down, across), (rows, columns) = np.divmod((within + step).T, HALO)
        close[around[np.arange(len(cells)), down, across], rows, columns] = True

    def read(some: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        wanted = keys[some, None, None] * HALO + np.indices((HALO, HALO)).transpose(1, 2, 0)
        pixels, wanted = pixels_of(scene, wanted), wanted.reshape(-1, 2)
        found, least = np.full(len(wanted), -1), np.where(np.isnan(pixels[..., 0].ravel()), 0, np.inf)
        reached = np.flatnonzero(close[some].ravel() & (least > 0))
        for own, tree, area in zip(members, trees, areas, strict=True):
            shapely.prepare(area)
            distances, nearest = tree.query(wanted[reached], distance_upper_bound=reach)
            near = np.flatnonzero(distances < least[reached])
            near = near[shapely.contains_xy(area, *middles_of(scene.grid, wanted[reached[near]]).T)]
            found[reached[near]], least[reached[near]] = own[nearest[near]], distances[near]
        return some, pixels, found.reshape(-1, HALO, HALO)

    def take(result: tuple[NDArray, NDArray, NDArray]) -> None:
        some, pixels, found = result
        blocks[some], owners[some] = pixels, found

    regions = np.unique(keys * HALO // BLOCK, axis=0, return_inverse=True)[1].ravel()
    pieces = [np.flatnonzero(regions == region) for region in range(regions.max() + 1)]
    work.at_most(1).reduce(read, pieces, take)  # Threads may not share a prepared shape.
    return Ground(blocks, owners, around, within)
