from functools import partial

from numpy.typing import NDArray

from ..learn.model import Model
from ..learn.scenes import SceneRecipe, scene_tiles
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
    network = model.recipe if isinstance(model.recipe, SceneRecipe) else None
    tiles = scene_tiles(grid, network) if network else grid.tiles(len(model.classes))
    work = work.at_most(2) if network else work  # One reads while the other has the network, which uses every core.
    predict, start = partial(predicted, model, grid), 0.05
    if tool.segments:
        segments, start = Raster.open(tool.segments), 0.9
        parts = work.part(0.05, start).map(partial(_means, model, grid, segments), tiles)
        predict = partial(_of_segments, SegmentMeans.joined(parts, segments), grid, segments)
    maps = ModelMap.of_classes(model, tool)
    if network and network.sizes is not None:
        maps = maps.with_sizes(tool.grain_size, network.sizes)
    elif tool.grain_size:
        work.log("No grain size is mapped. That takes a U-Net whose samples had grain sizes.")
    maps.write(grid.grid, tiles, predict, grid.files(), work.part(start, 1))


def _means(model: Model, grid: FeatureGrid, segments: Raster, tile: Tile) -> SegmentMeans:
    ids = segment_ids(segments, grid.grid, tile)
    covered, found = predicted(model, grid, tile)
    return SegmentMeans.of(ids[covered], found)


def _of_segments(means: SegmentMeans, grid: FeatureGrid, segments: Raster, tile: Tile) -> tuple[NDArray, NDArray]:
    known, places = means.places(segment_ids(segments, grid.grid, tile))
    return known, means.means[places]
