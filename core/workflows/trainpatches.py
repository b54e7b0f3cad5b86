from dataclasses import replace
from functools import partial
from itertools import product

from ..errors import BenthoscopeError
from ..files.staging import Staging
from ..learn.cnn import Cnn
from ..learn.examples import Learner
from ..learn.german_bight import reduced
from ..learn.learners import LEARNERS, standardised
from ..learn.networks import pytorch
from ..learn.patch_samples import Lattice, Sampler
from ..learn.recipes import RasterRecipe
from ..learn.stations import MOST_ROWS
from ..learn.training import Lesson, Trained
from ..learn.validation import cross_validate
from ..reports.training import add_comparison, training_report
from ..tools.features import PATCH_FEATURES
from ..tools.supervised import ClassScores, TrainPatches
from ..work import Work
from .raster_models import Stack, raster_model

COMPARED_SIZES = (32, 16, 8)
COMPARED_FEATURES = {"all": PATCH_FEATURES, **{group: (group,) for group in PATCH_FEATURES}}


def run(tool: TrainPatches, work: Work) -> ClassScores:
    work, cautions = work.noting()
    paper, network = tool.recipe == "paper", tool.classifier == "cnn"
    if network:
        pytorch()
    stack = Stack.open(tool, work.part(0, 0.03))
    stations = stack.stations(tool, tool.class_field, True, work).merged(tool.merge)
    size = tool.patch_size or (32 if paper else None)
    groups = ("statistics", "cells") if network else tool.features or (PATCH_FEATURES if paper else ("scales",))
    recipe, lattice = stack.recipe(groups, size, tool.levels), stack.lattice(tool)
    if paper and size:
        patch, area = size * stack.metres, 64 if tool.area is None else tool.area
        lattice = Lattice(max(int(area / patch + 1e-6), 1), patch, MOST_ROWS, min(patch, area))
    learner = _learner(tool, tool.classifier, recipe)
    lesson = stack.lesson(tool, recipe, stations, lattice, work.part(0.03, 0.1))

    end, folds = 0.3 if tool.compare else 0.95, 5 if network else 10
    families = {name: columns for name, columns in recipe.families().items() if not network or name.endswith("cells")}
    trained = Trained.of(
        lesson, learner, families, work.part(0.1, end), folds=folds, voting=paper, chessboard=tool.chessboard
    )
    settings = f"Classifier '{tool.classifier}' with the recipe '{tool.recipe}'"
    work.log(trained.summary())
    with Staging() as staging:
        raster_model(trained, "classifyrasters", recipe).save(staging.path(tool.model))
        if tool.report or tool.tables:
            page = training_report(trained, cautions, settings, recipe.description())
            if tool.compare:
                add_comparison(page, COMPARED_SIZES, _compare(tool, stack, lesson, work.part(end, 0.98)))
            page.write(staging, tool.report, tool.tables)
        work.advance(1)
    return ClassScores(**trained.scores())


def _learner(tool: TrainPatches, classifier: str, recipe: RasterRecipe) -> Learner:
    if classifier == "cnn":
        size = recipe.inputs[0].measures[0].size
        if tool.patch_weyl and size & (size - 1):
            raise BenthoscopeError(f"The patch-Weyl channels need a patch width such as 16 or 32, not {size}.")
        return Cnn(recipe.columns("cell").reshape(-1, size, size), tool.patch_weyl).trained
    if tool.recipe == "paper":
        return partial(standardised, partial(reduced, "rf" if classifier == "auto" else classifier))
    return partial(standardised, LEARNERS[classifier])


def _compare(tool: TrainPatches, stack: Stack, lesson: Lesson, work: Work) -> dict[tuple[str, str], list[float]]:
    """The held-out MCC of each classifier and group of features at each patch size, on the same places and folds."""
    classifiers = [name for name in LEARNERS if name != "auto"]
    trials = [*product(classifiers, COMPARED_FEATURES), *[("cnn", "cells")] * (tool.classifier == "cnn")]
    found: dict[tuple[str, str], list[float]] = {trial: [] for trial in trials}
    parts, design = iter(work.parts(len(trials) * len(COMPARED_SIZES))), lesson.design(5)
    for size, (classifier, features) in product(COMPARED_SIZES, trials):
        part = next(parts)
        recipe = stack.recipe(COMPARED_FEATURES.get(features, (features,)), size, tool.levels)
        _, x = Sampler(stack.grid).features(recipe.sources(stack.bands), lesson.places, part.part(0, 0.1))
        learner, examples = _learner(tool, classifier, recipe), replace(lesson.examples, x=x)
        held, *_ = cross_validate(learner, examples, design, part.part(0.1, 1))
        found[classifier, features].append(float(held.scores()[1]))
    return found
