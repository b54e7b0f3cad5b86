"""Layers of samples: their fields and shapes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from ..errors import InputError
from ..files.cells import decimal_mark, not_a_number, parse_numbers
from ..files.crs import parse_crs, transformer
from ..tools.declaration import Layer
from ..work import Work
from .labels import label_of


def field(layer: Layer, name: str) -> Sequence[Any]:
    """A field by its name, in any letter case."""
    if not layer.shapes:
        raise InputError(layer.name, "it has no features, or none is selected. Select some, or use the whole layer.")
    for own in sorted(layer.columns, key=lambda own: own != name):
        if own.casefold() == name.casefold():
            return layer.columns[own]
    raise InputError(layer.name, f"it has no field '{name}'. Choose from: {', '.join(list(layer.columns)[:30])}.")


def numeric_field(layer: Layer, name: str) -> NDArray:
    cells = field(layer, name)
    numbers, wrong = parse_numbers(np.fromiter(cells, object), decimal_mark(cells))
    if wrong.any():
        first = int(wrong.argmax())
        raise InputError(layer.name, not_a_number(f"feature {first + 1}", cells[first], name))
    return np.where(np.isinf(numbers), np.nan, numbers)


def class_labels(layer: Layer, name: str, work: Work) -> NDArray:
    """Empty where a sample has no class."""
    labels = np.array([label_of(value) for value in field(layer, name)], object)
    labels[[label.casefold() in ("na", "n/a", "#n/a", "nan", "null") for label in labels]] = ""
    if not any(labels):
        raise InputError(layer.name, f"its field '{name}' is empty. Choose the field that holds the classes.")
    if unlabelled := int((labels == "").sum()):
        work.warn(f"{unlabelled:,} of {len(labels):,} samples have no class in '{name}', and were left out.")
    return labels


def shapes_of(layer: Layer) -> NDArray:
    """None where a feature has no usable shape."""
    shapes = shapely.from_wkb(np.array(layer.shapes, object), on_invalid="ignore")
    return np.where(shapely.is_empty(shapes), np.array(None), shapes)


def shapes_in(layer: Layer, crs: str, work: Work) -> NDArray:
    """The layer's shapes in a map's CRS, repaired."""
    shapes = shapes_of(layer)
    if layer.crs and crs:
        project = transformer(layer.crs, crs).transform
        shapes = shapely.transform(shapes, lambda points: np.column_stack(project(*points.T)))
        shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
    elif layer.crs or crs:
        work.warn(f"{layer.name if crs else 'The map'} has no CRS, so both are taken to have the same one.")
    if crs and parse_crs(crs).is_geographic:
        west, _, east, _ = shapely.bounds(shapes).T
        astride = (east - west > 180) & (east - west < 360)  # The antimeridian
        shapes[astride] = shapely.transform(shapes[astride], lambda points: points + (points[:, :1] < 0) * (360, 0))
    if (broken := ~shapely.is_valid(shapes) & ~shapely.is_missing(shapes)).any():
        work.warn(f"{layer.name}: {broken.sum():,} shapes were invalid, and were repaired.")
        shapes[broken] = shapely.make_valid(shapes[broken])
    return shapes
