from numpy.typing import NDArray

from ..learn.model import Model
from ..rasters.features import scattered
from ..rasters.styles import QUANTITY
from ..tools.supervised import PredictQuantity
from ..work import Work
from .raster_models import Output, predict, prediction_grid


def run(tool: PredictQuantity, work: Work) -> None:
    model = Model.load(tool.model, tool.id())
    grid = prediction_grid(tool, model, work.part(0, 0.05))
    outputs: list[Output] = [
        (tool.output, [model.field], QUANTITY),
        (tool.uncertainty, [f"standard error of {model.field}"], QUANTITY),
    ]
    predict(model, grid, _paint, outputs, tool.applicability, work.part(0.05, 1))


def _paint(model: Model, predictions: NDArray, covered: NDArray) -> list[NDArray]:
    return list(scattered(predictions, covered))
