from functools import partial

from ..files.staging import Staging
from ..learn.learners import regularised_ensemble, standardised
from ..learn.training import Trained
from ..reports.training import training_report
from ..tools.supervised import QuantityScores, TrainQuantity
from ..work import Work
from .raster_models import Stack, raster_model


def run(tool: TrainQuantity, work: Work) -> QuantityScores:
    work, cautions = work.noting()
    stack = Stack.open(tool, work.part(0, 0.03))
    stations = stack.stations(tool, tool.field, False, work)
    recipe = stack.recipe(tool.features or ("scales",), tool.patch_size, tool.levels)
    lesson = stack.lesson(tool, recipe, stations, stack.lattice(tool), work.part(0.03, 0.1))
    trained = Trained.of(lesson, partial(standardised, regularised_ensemble), recipe.families(), work.part(0.1, 0.95))
    work.log(trained.summary())
    with Staging() as staging:
        raster_model(trained, "predictquantity", recipe).save(staging.path(tool.model))
        if tool.report or tool.tables:
            settings = "The mean of a random forest, extra trees and ridge regression"
            training_report(trained, cautions, settings, recipe.description()).write(staging, tool.report, tool.tables)
        work.advance(1)
    return QuantityScores(**trained.scores())
