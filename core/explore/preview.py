"""A quick map of part of a mosaic from the labels so far, and the places where more samples would help most."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from ..errors import BenthoscopeError
from ..files.staging import Staging
from ..learn.learners import LEARNERS, standardised
from ..learn.model import Model
from ..learn.training import Trained
from ..rasters.features import FeatureGrid, scattered
from ..rasters.grid import Grid, Tile
from ..rasters.styles import Classes
from ..rasters.writing import RasterOutputs
from ..samples.layers import shapes_in
from ..tools.declaration import Layer
from ..tools.supervised import TrainPatches
from ..work import Work
from ..workflows.raster_models import Stack, predicted, raster_model

MOST_CELLS = 100_000
SUGGESTIONS = 10


@dataclass(frozen=True)
class Suggestion:
    x: float
    y: float
    reason: str


@dataclass(frozen=True)
class Preview:
    path: Path
    crs: str
    summary: str
    suggestions: list[Suggestion]  # The best first


def preview(tool: TrainPatches, view: Layer, colours: Mapping[str, str], path: Path, work: Work) -> Preview:
    """Trains as the tool does by default, with three folds, and maps the one shape of `view`."""
    stack = Stack.open(tool, work.part(0, 0.05))
    area = _seen(stack.grid, view, work)
    stations, recipe = stack.stations(tool, tool.class_field, True, work), stack.recipe(("scales",), None, tool.levels)
    lesson = stack.lesson(tool, recipe, stations, stack.lattice(tool), work.part(0.05, 0.1))
    trained = Trained.of(lesson, partial(standardised, LEARNERS["auto"]), {}, work.part(0.1, 0.6), folds=3)
    model = raster_model(trained, "classifyrasters", recipe)
    step = min(math.ceil(math.sqrt(area.height * area.width / MOST_CELLS)), area.height, area.width)
    features = FeatureGrid.over(recipe.sources(stack.bands), area, step)
    *chances, like = _predictions(model, features, work.part(0.6, 1))
    confidence, plain = np.max(chances, axis=0), model.legend()
    if np.isnan(confidence).all():
        raise BenthoscopeError(f"{features.files()} has no data in view. Move the map onto it.")
    legend = Classes(plain.names, [colours.get(name, colour) for name, colour in plain.by_name().items()])
    codes = np.where(np.isfinite(confidence), model.codes(np.moveaxis(np.array(chances), 0, 1)), legend.nodata)
    with Staging() as staging, RasterOutputs(staging, features.grid) as outputs:
        outputs.add(path, ["class"], legend)
        outputs.write((Tile(0, 0, *codes.shape), [codes.astype(legend.dtype)]))
    sampled = shapely.get_coordinates(shapely.centroid(stations.shapes))
    return Preview(path, area.crs, trained.summary(), suggestions(features.grid, confidence, like, sampled))


def _seen(grid: Grid, view: Layer, work: Work) -> Grid:
    (shape,) = shapes_in(view, grid.crs, work)
    west, south, east, north = grid.bounds if shape is None else shape.bounds  # A view of the globe has no bounds.
    (top, left), (bottom, right) = np.rint([grid.places(west, north), grid.places(east, south)]).clip(
        0, (grid.height, grid.width)
    ).astype(int).tolist()  # fmt: skip
    if top == bottom or left == right:
        raise BenthoscopeError("The mosaic is not in view. Zoom to it, and try again.")
    return grid.part(Tile(top, left, bottom - top, right - left))


def _predictions(model: Model, features: FeatureGrid, work: Work) -> NDArray:
    found = np.empty((len(model.classes) + 1, features.grid.height, features.grid.width), np.float32)
    tiles = features.tiles(len(model.classes))
    for tile, (covered, values) in zip(tiles, work.map(partial(predicted, model, features), tiles), strict=True):
        place = found[:, tile.row : tile.row + tile.height, tile.column : tile.column + tile.width]
        place[:] = scattered(values, covered).reshape(place.shape)
    return found


def suggestions(grid: Grid, confidence: NDArray, like: NDArray, sampled: NDArray) -> list[Suggestion]:
    """The middles of wide areas that are doubtful or unlike the samples, away from edges, samples and each other.

    A boundary is doubtful too, but is thin, and a sample on it would teach little.
    """
    mapped = np.isfinite(confidence)
    reach = math.sqrt(mapped.sum()) / 10
    doubt, unlike = (
        ndimage.gaussian_filter(np.nan_to_num(1 - v), reach / 4, mode="constant") for v in (confidence, like)
    )
    inland = np.minimum(
        ndimage.distance_transform_edt(np.pad(ndimage.binary_fill_holes(mapped), 1))[1:-1, 1:-1] / reach, 1
    )
    taken = np.zeros(mapped.shape, bool)
    places = np.floor(grid.places(*sampled.T)).astype(int)
    taken[tuple(places[:, ((places.T >= 0) & (mapped.shape > places.T)).all(axis=1)])] = True
    found: list[Suggestion] = []
    while len(found) < SUGGESTIONS:
        room = np.minimum(ndimage.distance_transform_edt(~taken) / (1.5 * reach), 1) if taken.any() else 1
        worth = np.maximum(doubt, unlike) * room * inland * mapped
        row, column = best = np.unravel_index(worth.argmax(), worth.shape)
        if worth[best] < 0.02:
            break
        reason = "Unlike any sample" if unlike[best] > doubt[best] else "Low confidence"
        x, y = map(float, grid.positions(row + 0.5, column + 0.5))
        found.append(Suggestion(x, y, reason))
        taken[best] = True
    return found
