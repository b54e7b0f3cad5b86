"""The grain sizes that samples hold beside their classes."""

import re

import numpy as np
from numpy.typing import NDArray

from ..assess.matrices import ratio
from ..errors import InputError
from ..tools.declaration import Layer
from .stations import Stations

_UNITS = {"phi": "phi|φ", "mm": "mm", "um": "um|µm|μm|microns?"}


def _units(field: str) -> list[str]:
    return [unit for unit, words in _UNITS.items() if re.search(rf"(?<![a-z])({words})(?![a-z])", field.lower())]


def size_field(layer: Layer) -> str | None:
    """A field with values whose name says that it is a mean or else a median size, and in what unit."""
    names = (
        name
        for kind in ("mean|mz", "d50|median")
        for name, values in layer.columns.items()
        if re.fullmatch(rf"({kind})(\W|_|grain|size)*({'|'.join(_UNITS.values())})\W*", name.lower())
        and any(isinstance(value, int | float) for value in values)
    )
    return next(names, None)


def in_phi(stations: Stations, unit: str) -> NDArray:
    """`unit` may be 'auto', to read it from the field's name."""
    units = _units(stations.field) if unit == "auto" else [unit]
    if len(units) != 1:
        raise InputError(
            stations.layer, f"the name '{stations.field}' does not say its unit. Choose UNIT: phi, mm or um."
        )
    if units != ["phi"] and (stations.values <= 0).any():
        raise InputError(
            stations.layer, f"'{stations.field}' has sizes of 0 or less. If they are in phi, choose that UNIT."
        )
    return stations.values if units == ["phi"] else -np.log2(stations.values / (1000 if units == ["um"] else 1))


def mean_size(probabilities: NDArray, sizes: NDArray) -> NDArray:
    """The classes' sizes, weighted by their probabilities. NaN where the likeliest class has none, as rock has not."""
    known = np.isfinite(sizes)
    means = ratio(probabilities[:, known] @ sizes[known], probabilities[:, known].sum(axis=1))
    return np.where(known[probabilities.argmax(axis=1)], means, np.nan).astype(np.float32)
