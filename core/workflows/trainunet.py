from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from ..assess.matrices import defined, ratio
from ..errors import InputError
from ..files.crs import transformer
from ..files.features import read_layer
from ..files.staging import Staging
from ..learn.calibration import calibrated
from ..learn.domain import Domain
from ..learn.grain_sizes import in_phi, size_field
from ..learn.learners import random_forest, standardised
from ..learn.model import Model
from ..learn.networks import pytorch
from ..learn.patch_samples import Lattice, Sampler
from ..learn.recipes import Input, usual_step
from ..learn.scenes import SceneRecipe, channels
from ..learn.stations import Stations
from ..learn.training import Lesson, tested
from ..learn.unet import UNet
from ..learn.unet_ground import most_stations
from ..learn.unet_lesson import MOST_PLACES, Course, Labelling
from ..learn.validation import Design, cross_validate
from ..phrases import listed
from ..rasters.aligned import cell_size, same_crs
from ..rasters.features import FeatureGrid
from ..reports.unet import NAMES, unet_report
from ..samples.layers import numeric_field
from ..tools.declaration import Layer
from ..tools.unet import TrainUNet, UNetScores
from ..work import Work
from .raster_models import Stack, whole_step

FOLDS = 5
MOST_CLASSES = 50


def run(tool: TrainUNet, work: Work) -> UNetScores:
    pytorch()
    work, cautions = work.at_most(2).noting()  # The network uses every core, and needs the memory.
    earlier, layer = _earlier(tool), read_layer(tool.samples)
    stack = Stack.open(tool, work.part(0, 0.01), earlier.recipe.inputs if earlier else ()).for_images()
    recipe, scene = _scene(tool, stack, earlier, work)
    stations = Stations.read(layer, tool.class_field, tool.group_field, stack.grid.crs, True, work).merged(tool.merge)
    metres, sampler = cell_size(scene.grid), Sampler(scene.grid)
    labelling = Labelling(scene.grid, stations, 3 if tool.radius is None else min(tool.radius / metres, 20))
    lesson = _lesson(tool, stack, sampler, labelling, most_stations(scene), work.part(0.01, 0.02))
    sizes = _class_sizes(tool, layer, stations, lesson, work)
    course = Course.of(lesson, sampler, labelling, scene, tool.epochs, work.part(0.02, 0.03))
    taught = _taught(earlier, stack.grid.crs)
    design = _unseen(lesson.design(FOLDS), sampler.in_metres(taught), work)

    start = _start(tool, earlier, lesson)
    rivals = [replace(start, improved=not start.improved, weights={})] * tool.compare
    parts = work.part(0.05, 0.85).parts(1 + len(rivals))
    forest, *_ = cross_validate(partial(standardised, random_forest), lesson.examples, design, work.part(0.03, 0.05))
    test = tested(lesson, design, course.held_out(start, design, parts[0]), work)
    rows = {NAMES[start.improved]: test.held}
    if len(test.held.rows):
        rows |= {NAMES[rival.improved]: course.held_out(rival, design, parts[1]) for rival in rivals}
        rows |= {"Random forest": forest, "Position alone": test.position}
    (network,) = work.part(0.85, 0.99).map(partial(course.network, start), [np.arange(len(lesson.examples))])

    iou, f1 = test.held.overlaps()
    baseline = defined(forest.scores()[1])
    work.log(test.summary())
    if baseline is not None and baseline > np.nan_to_num(test.held.scores()[1]):
        work.warn(
            f"A random forest does better on the same samples, with an MCC of {baseline:.2f}. Consider 'Train a "
            "classifier on mosaics'."
        )
    x = course.ground.features()
    domain = Domain.of(x, design.folds, np.arange(x.shape[1]), recipe.columns("value|mean"))
    taught = np.unique(np.vstack([taught, course.positions]), axis=0)
    recipe = replace(recipe, sizes=sizes, crs=stack.grid.crs, taught=taught)
    predictor = calibrated(network, lesson.examples, test.held)
    model = Model("classifyrasters", recipe, stations.field, lesson.classes, predictor, domain, test.scores())
    with Staging() as staging:
        model.save(staging.path(tool.model))
        if tool.report or tool.tables:
            unet_report(test, rows, cautions, recipe, network, metres).write(staging, tool.report, tool.tables)
        work.advance(1)
    return UNetScores(**test.scores(), iou=defined(iou), f1=defined(f1), forest_mcc=baseline)


def _earlier(tool: TrainUNet) -> Model | None:
    if not tool.start_model:
        return None
    model = Model.load(tool.start_model, "classifyrasters")
    if not isinstance(model.recipe, SceneRecipe):
        raise InputError(tool.start_model, "it is not a U-Net. Choose one from 'Train a U-Net', or leave it out.")
    return model


def _scene(tool: TrainUNet, stack: Stack, earlier: Model | None, work: Work) -> tuple[SceneRecipe, FeatureGrid]:
    if earlier:
        recipe = earlier.recipe
        sources = recipe.matched(stack.mosaics, stack.depth, tool.extrapolate, work)
        inputs = (Input.of(s.band, own.measures, own.depth) for s, own in zip(sources, recipe.inputs, strict=True))
        recipe = replace(recipe, inputs=tuple(inputs))
    else:
        step = whole_step(tool.cell_size / stack.metres) if tool.cell_size else usual_step(stack.metres)
        recipe = SceneRecipe(tuple(channels(b, step * stack.metres, b is stack.depth) for b in stack.bands), step)
        sources = recipe.sources(stack.bands)
    return recipe, FeatureGrid.over(sources, stack.grid, recipe.step)


def _lesson(tool: TrainUNet, stack: Stack, sampler: Sampler, labelling: Labelling, most: int, work: Work) -> Lesson:
    """Its features are those of the forest that the network is compared with."""
    stations, method = labelling.in_blocks() or (labelling.stations, "")
    lattice = Lattice(1, 2 * cell_size(sampler.grid), MOST_PLACES, labelling.buffer, most)
    sources = stack.recipe(("scales",), None, 64).sources(stack.bands)
    lesson = sampler.lesson(sources, stations, lattice, tool.seed, work)
    if len(lesson.classes) > MOST_CLASSES:
        raise InputError(
            stations.layer,
            f"'{stations.field}' has {len(lesson.classes)} classes, and a U-Net takes {MOST_CLASSES}. Merge some.",
        )
    return replace(lesson, method=f"{len(set(lesson.examples.groups))} {method}") if method else lesson


def _class_sizes(tool: TrainUNet, layer: Layer, stations: Stations, lesson: Lesson, work: Work) -> NDArray | None:
    """Each class's mean, in phi, or NaN if none of its samples has a size."""
    if not (name := tool.size_field or size_field(layer)):
        return None
    values = numeric_field(layer, name)[stations.features]
    known = np.isfinite(values)
    phi = in_phi(replace(stations[known], field=name, values=values[known]), tool.unit)
    members = np.array([stations.values[known] == label for label in lesson.classes])
    if not members.any():
        raise InputError(layer.name, f"its field '{name}' is empty. Choose the field that holds the grain sizes.")
    work.log(f"Grain sizes are from the field '{name}'.")
    if lacking := [label for label, own in zip(lesson.classes, members, strict=True) if not own.any()]:
        work.warn(f"No sample of {listed(lacking, 10)} has a '{name}', so the map will give no grain size there.")
    return ratio(members @ phi, members.sum(axis=1))


def _taught(earlier: Model | None, crs: str) -> NDArray:
    if not earlier:
        return np.empty((0, 2))
    places, own = earlier.recipe.taught, earlier.recipe.crs
    places = places if same_crs(own, crs) else np.column_stack(transformer(own, crs).transform(*places.T))
    return np.asarray(places[np.isfinite(places).all(axis=1)])


def _unseen(design: Design, taught: NDArray, work: Work) -> Design:
    """Samples near those that the starting model learnt from still train, but cannot test."""
    seen = cKDTree(taught).query(design.positions)[0] <= design.buffer
    if seen.any():
        work.warn(
            f"The starting model learnt from the ground at {seen.mean():.0%} of the samples, so those are not used as "
            "tests."
        )
    return replace(design, votes=design.votes * ~seen)


def _start(tool: TrainUNet, earlier: Model | None, lesson: Lesson) -> UNet:
    """An earlier network keeps its last layer only if the classes are the same."""
    if not earlier:
        return UNet(tool.architecture == "improved", tool.width, len(lesson.classes), np.empty((2, 0)), {})
    network, same = earlier.predictor.inner, list(earlier.classes) == list(lesson.classes)  # type: ignore[attr-defined]
    weights = {name: value for name, value in network.weights.items() if same or not name.startswith("head")}
    return replace(network, classes=len(lesson.classes), weights=weights)
