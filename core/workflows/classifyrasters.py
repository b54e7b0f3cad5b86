from functools import partial

from numpy.typing import NDArray

from ..learn.model import Model
from ..rasters.aligned import Raster
from ..rasters.features import FeatureGrid
from ..rasters.grid import Tile
from ..rasters.segment_means import SegmentMeans, segment_ids
from ..tools.supervised import ClassifyRasters
from ..work import Work
from .model_maps import ModelMap
from .raster_models import predicted, prediction_grid


def run(tool: ClassifyRasters, work: Work) -> None:
    model = Model.load(tool.model, tool.id())
    grid = prediction_grid(tool, model, work.part(0, 0.05))
    tiles, predict, start = grid.tiles(len(model.classes)), partial(predicted, model, grid), 0.05
    if tool.segments:
        segments, start = Raster.open(tool.segments), 0.9
        parts = work.part(0.05, start).map(partial(_means, model, grid, segments), tiles)
        predict = partial(_of_segments, SegmentMeans.joined(parts, segments), grid, segments)
    ModelMap.of_classes(model, tool).write(grid.grid, tiles, predict, grid.files(), work.part(start, 1))


def _means(model: Model, grid: FeatureGrid, segments: Raster, tile: Tile) -> SegmentMeans:
    ids = segment_ids(segments, grid.grid, tile)
    covered, found = predicted(model, grid, tile)
    return SegmentMeans.of(ids[covered], found)


def _of_segments(means: SegmentMeans, grid: FeatureGrid, segments: Raster, tile: Tile) -> tuple[NDArray, NDArray]:
    known, places = means.places(segment_ids(segments, grid.grid, tile))
    return known, means.means[places]
