"""What the tools that train and apply models on rasters share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import BenthoscopeError
from ..files.features import read_layer
from ..files.staging import Staging
from ..learn.model import Model
from ..learn.patch_samples import Lattice, Sampler
from ..learn.recipes import (
    FINE,
    Input,
    RasterRecipe,
    patch_measures,
    scale_measures,
    terrain_measures,
    usual_patch,
    usual_step,
)
from ..learn.stations import MOST_ROWS, Stations
from ..learn.training import Lesson, Trained
from ..rasters.aligned import cell_size, common_grid
from ..rasters.bands import Band, depth_band, measured_bands
from ..rasters.features import FeatureGrid, scattered
from ..rasters.grid import Grid, Tile
from ..rasters.styles import APPLICABILITY, Classes, Ramp
from ..rasters.writing import RasterOutputs
from ..tools.supervised import RasterPrediction, RasterTraining
from ..work import Work

MOST_FEATURES = 20_000


@dataclass(frozen=True)
class Stack:
    """The bands that a tool was given."""

    mosaics: list[Band]
    depth: Band | None
    grid: Grid  # The finest mosaic's, where they all lie

    @classmethod
    def open(cls, tool: RasterTraining | RasterPrediction, work: Work, known: Sequence[Input] = ()) -> "Stack":
        if not tool.input:
            raise BenthoscopeError("No mosaic was chosen. Give INPUT.")
        mosaics = measured_bands(tool.input, work.part(0, 0.7), {(band.number, band.name) for band in known})
        depth = depth_band(tool.bathymetry, tool.bathymetry_holds, work.part(0.7, 1)) if tool.bathymetry else None
        return cls(mosaics, depth, common_grid(list({band.raster: 0 for band in mosaics})))

    @property
    def bands(self) -> list[Band]:
        return [*self.mosaics, *filter(None, [self.depth])]

    @property
    def metres(self) -> float:
        return cell_size(self.grid)

    def recipe(self, groups: Sequence[str], size: int | None, levels: int) -> RasterRecipe:
        inputs = []
        for band in self.bands:
            patch = size or usual_patch(self.metres if "cells" in groups else band.metres)
            measures = patch_measures([group for group in groups if group != "scales"], patch, levels)
            if band is self.depth and "cells" not in groups:
                measures = terrain_measures()
            elif "scales" in groups:
                measures = scale_measures(band.metres, size, levels) + measures
            inputs.append(Input.of(band, measures, band is self.depth))
        recipe = RasterRecipe(tuple(inputs), usual_step(self.metres))
        if (count := len(recipe.names())) > MOST_FEATURES:
            raise BenthoscopeError(
                f"That makes {count:,} features, and the limit is {MOST_FEATURES:,}. "
                "Use fewer bands or smaller patches."
            )
        return recipe

    def lesson(
        self, tool: RasterTraining, recipe: RasterRecipe, stations: Stations, lattice: Lattice, work: Work
    ) -> Lesson:
        return Sampler(self.grid).lesson(recipe.sources(self.bands), stations, lattice, tool.seed, work)

    def stations(self, tool: RasterTraining, field: str, labelled: bool, work: Work) -> Stations:
        return Stations.read(read_layer(tool.samples), field, tool.group_field, self.grid.crs, labelled, work)

    def lattice(self, tool: RasterTraining) -> Lattice:
        """Fine cells are read round each point too, over about the error of its position."""
        fine, patch = self.metres <= FINE, (tool.patch_size or usual_patch(self.metres)) * self.metres
        area = 8.0 * fine if tool.area is None else tool.area
        across = int(np.clip(area // (2 * self.metres), 1, 5))
        return Lattice(across, max(area / across, self.metres), MOST_ROWS // 4, patch * fine)


def raster_model(trained: Trained, tool: str, recipe: RasterRecipe) -> Model:
    """The many Weyl coefficients or cells of a patch would drown the other features in a distance."""
    described = recipe.columns("(?!weyl|cell)") if len(recipe.columns("mean")) else recipe.columns("")
    return trained.model(tool, recipe, described, recipe.columns("value|mean"))


# Gives a tile's values for each output, from the predictions at the cells that have data.
Painter = Callable[[Model, NDArray, NDArray], list[NDArray]]
Output = tuple[Path | None, Sequence[str], Ramp | Classes]


def prediction_grid(tool: RasterPrediction, model: Model, work: Work) -> FeatureGrid:
    stack = Stack.open(tool, work, model.recipe.inputs)
    model.tell_scores(work)
    sources = model.recipe.matched(stack.mosaics, stack.depth, tool.extrapolate, work)
    step = tool.cell_size / stack.metres if tool.cell_size else model.recipe.step
    return FeatureGrid.over(sources, stack.grid, round(step) if abs(step - round(step)) < 1e-3 * step else step)


def predict(
    model: Model, grid: FeatureGrid, paint: Painter, outputs: Sequence[Output], applicability: Path | None, work: Work
) -> None:
    counts = np.zeros(2, int)  # Of cells unlike the samples, and like them
    with Staging() as staging, RasterOutputs(staging, grid.grid, work.workers) as rasters:
        for output in (*outputs, (applicability, ["applicability"], APPLICABILITY)):
            rasters.add(*output)

        def take(result: tuple[Tile, list[NDArray]]) -> None:
            rasters.write(result)
            if result[1]:
                counts[:] += np.bincount(result[1][-1], minlength=2)[:2]

        work.reduce(partial(_tile, model, grid, paint), grid.tiles(len(model.classes)), take)
        check_coverage(grid, counts, work)


def check_coverage(grid: FeatureGrid, counts: NDArray, work: Work) -> None:
    if not counts.any():
        rasters = " and ".join(dict.fromkeys(source.band.raster.path.name for source in grid.sources))
        raise BenthoscopeError(f"No cell has data in all of {rasters}. Check that they show the same area.")
    unlike = counts[0] / counts.sum()
    work.log(f"Mapped {counts.sum():,} cells of {cell_size(grid.grid):.3g} m.")
    tell = work.warn if unlike > 0.2 else work.log
    tell(f"{unlike:.0%} of the map is unlike any sample. The model's scores do not hold there: see APPLICABILITY.")


def _tile(model: Model, grid: FeatureGrid, paint: Painter, tile: Tile) -> tuple[Tile, list[NDArray]]:
    covered, x = grid.features(tile)
    if not len(x):
        return tile, []
    like = scattered(model.domain(x).astype(np.uint8), covered, APPLICABILITY.nodata)
    return tile, [*paint(model, model.predictor(x).astype(np.float32), covered), like]
