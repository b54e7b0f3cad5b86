from numpy.typing import NDArray

from ..learn.model import Model
from ..rasters.features import scattered
from ..rasters.styles import PROBABILITY
from ..tools.supervised import ClassifyRasters
from ..work import Work
from .raster_models import Output, predict, prediction_grid


def run(tool: ClassifyRasters, work: Work) -> None:
    model = Model.load(tool.model, tool.id())
    grid = prediction_grid(tool, model, work.part(0, 0.05))
    outputs: list[Output] = [
        (tool.output, ["class"], model.legend()),
        (tool.confidence, ["confidence"], PROBABILITY),
        (tool.probabilities, list(model.classes), PROBABILITY),
    ]
    predict(model, grid, _paint, outputs, tool.applicability, work.part(0.05, 1))


def _paint(model: Model, probabilities: NDArray, covered: NDArray) -> list[NDArray]:
    codes = scattered(model.codes(probabilities), covered, model.legend().nodata)
    return [codes, scattered(probabilities.max(axis=1), covered), scattered(probabilities, covered)]
