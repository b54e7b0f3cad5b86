from functools import partial

from ..learn.model import Model
from ..tools.supervised import PredictQuantity
from ..work import Work
from .model_maps import ModelMap
from .raster_models import predicted, prediction_grid


def run(tool: PredictQuantity, work: Work) -> None:
    model = Model.load(tool.model, tool.id())
    grid = prediction_grid(tool, model, work.part(0, 0.05))
    predict = partial(predicted, model, grid)
    ModelMap.of_quantity(model, tool).write(grid.grid, grid.tiles(), predict, grid.files(), work.part(0.05, 1))
