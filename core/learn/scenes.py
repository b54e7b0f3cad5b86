"""Rasters as the images that a U-Net sees, and its map of them block by block."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..memory import give_back
from ..rasters.bands import Band
from ..rasters.features import FeatureGrid, features_at
from ..rasters.grid import Grid, Tile
from ..rasters.neighbourhoods import Moments, Value
from ..rasters.terrain import Terrain
from ..rasters.windows import WIDEST, Block, Measure
from .examples import Predictor
from .recipes import Input, RasterRecipe
from .unet import HALO

BLOCK = 384  # Cells a side that go through the network at once
_BETWEEN_TIDYING = 8  # Blocks. The network scatters freed memory, but taking it again each time costs a fifth more.


@dataclass(frozen=True)
class Slope(Terrain):
    """The one measure of terrain that the paper uses. Unlike aspect, it stays true when an image is turned."""

    def names(self) -> list[tuple[str, str]]:
        return super().names()[:1]

    def __call__(self, block: Block) -> NDArray:
        return super().__call__(block)[:, :1]


def channels(band: Band, metres: float, depth: bool) -> Input:
    """What a network with cells of this size is shown of a band. Finer cells give their mean and spread."""
    across = min(round(metres / band.metres) | 1, WIDEST - 2)
    measures: list[Measure] = (
        [Value(), Slope(max(across, 3))] if depth else [Moments(across) if across > 1 else Value()]
    )
    return Input.of(band, measures, depth)


@dataclass(frozen=True)
class SceneRecipe(RasterRecipe):
    """That of a U-Net, whose predictor takes whole images. `step` gives the network's cells."""

    sizes: NDArray | None = None  # Each class's mean grain size, in phi
    crs: str = ""
    taught: NDArray | None = None  # Where it learnt, so that a model that starts from it is not tested there


def _image(scene: FeatureGrid, tile: Tile) -> NDArray:
    """Shape (rows, columns, features), with NaN wherever any band has no data."""
    return pixels_of(
        scene, np.indices((tile.height, tile.width)).transpose(1, 2, 0) + np.array([tile.row, tile.column])
    )


def pixels_of(scene: FeatureGrid, cells: NDArray) -> NDArray:
    covered, x = features_at(scene.sources, scene.grid.crs, *middles_of(scene.grid, cells).T)
    pixels = np.full((len(covered), x.shape[1]), np.nan, np.float32)
    pixels[covered] = x
    return pixels.reshape(*cells.shape[:-1], -1)


def middles_of(grid: Grid, cells: NDArray) -> NDArray:
    return np.column_stack(grid.positions(*(cells.reshape(-1, 2) + 0.5).T))


def cells_at(grid: Grid, positions: NDArray) -> NDArray:
    return np.floor(np.column_stack(grid.places(*positions.T)) + 1e-6).astype(int)


def scene_under(cells: FeatureGrid, recipe: SceneRecipe) -> FeatureGrid:
    """The network's own cells, under a map's of any size."""
    grid, ratio = cells.grid, cells.step / recipe.step
    height, width = (math.ceil(side * ratio - 1e-6) for side in (grid.height, grid.width))
    return FeatureGrid(cells.sources, replace(grid, cell=grid.cell / ratio, height=height, width=width), recipe.step)


def scene_tiles(cells: FeatureGrid, recipe: SceneRecipe) -> list[Tile]:
    """Those of a map, each over about one block."""
    side = int(np.clip(BLOCK * recipe.step / cells.step, 1, 2 * BLOCK))
    return cells.grid.cut(side, side)


def classified(network: Predictor, scene: FeatureGrid, positions: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Which positions have data, and their features and probabilities.

    The blocks are fixed on the network's grid and have a halo as wide as it sees, so they join without a seam.
    """
    grid, covered = scene.grid, np.zeros(len(positions), bool)
    cells = cells_at(grid, positions)
    keys, parts = cells // BLOCK @ (grid.width, 1), []
    for key in np.unique(keys):
        here, tile = np.flatnonzero(keys == key), grid.tile(*divmod(int(key), grid.width), BLOCK).grown(HALO)
        pixels = _image(scene, tile)
        places = (cells[here] - (tile.row, tile.column)) @ (tile.width, 1)
        x = pixels.reshape(-1, pixels.shape[-1])[places]
        covered[here] = known = ~np.isnan(x[:, 0])
        if known.any():
            parts.append((here[known], x[known], network(pixels)[places[known]]))
        if key % _BETWEEN_TIDYING == 0:
            give_back()
    if not parts:
        return covered, np.empty((0, 0)), np.empty((0, 0))
    if len(parts) == 1:
        return covered, *parts[0][1:]
    rows, x, shares = (np.concatenate(part) for part in zip(*parts, strict=True))
    order = np.argsort(rows, kind="stable")
    return covered, x[order], shares[order]
