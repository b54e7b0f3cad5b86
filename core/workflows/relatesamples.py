import re
from itertools import combinations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..assess.ground_truth import classes_at
from ..errors import BenthoscopeError, InputError
from ..files.features import Legend, layer_of, read_layer, write_features
from ..files.staging import Staging
from ..rasters.aligned import Raster
from ..rasters.class_maps import ClassMap
from ..rasters.sampling import band_means
from ..reports.relations import Stations, relations_report
from ..samples.layers import numeric_field, shapes_in, shapes_of
from ..samples.ordination import Ordination
from ..tools.declaration import Layer
from ..tools.judging import RelateSamples
from ..work import Work

MOST_FIELDS, MOST_BANDS = 100, 50
_MOST_PAIRED_BANDS = 6


def run(tool: RelateSamples, work: Work) -> None:
    work, cautions = work.noting()
    if not 0 < len(tool.fields) <= MOST_FIELDS:
        raise BenthoscopeError(
            f"{len(tool.fields)} properties were chosen. Give 1 to {MOST_FIELDS} numeric fields as FIELDS."
        )
    classes, layer = ClassMap.open(tool.input), read_layer(tool.samples)
    properties = {name: numeric_field(layer, name) for name in tool.fields}
    found, shares = classes_at(
        classes, shapes_in(layer, classes.grid.crs, work), layer.name, tool.radius, work.part(0, 0.4)
    )
    codes = sorted({code for code in found if code is not None})
    colours = dict(zip(map(classes.name, codes), classes.palette(codes), strict=True))
    names = np.array([None if code is None else classes.name(code) for code in found])
    if len(colours) == 1:
        work.warn(f"Every station lies in a single class, {classes.name(codes[0])}, so classes cannot be compared.")
    varied, complete, ordination = _ordinate(properties, tool.max_vif, work)
    levels = _levels(tool, layer, work.part(0.4, 0.8))

    components = np.full((len(found), 2), np.nan)
    if ordination:
        components[complete, : ordination.scores.shape[1]] = ordination.scores[:, :2]
    added = [
        ("map_class", names),
        ("map_code", found),
        ("map_share", shares),
        ("pc1", components[:, 0]),
        ("pc2", components[:, 1]),
    ]
    summary = (
        f"{np.isfinite(shares).sum():,} stations of {layer.name} took the most frequent class of {classes.title} "
        f"within {tool.radius:g} m."
    )
    work.log(summary)
    with Staging() as staging:
        if tool.report or tool.tables:
            page = relations_report(
                summary, cautions, Stations(names, colours, properties, levels), varied, complete, ordination
            )
            page.write(staging, tool.report, tool.tables)
        columns = [
            *((name, values) for name, values in layer.columns.items() if name != "fid"),
            *added,
            *levels.items(),
        ]
        write_features(
            staging,
            tool.output,
            *layer_of(columns, shapes_of(layer), layer.crs, Legend("map_class", {**colours, "": "#ffffff"})),
        )
        work.advance(1)


def _ordinate(
    properties: dict[str, NDArray], max_vif: float, work: Work
) -> tuple[list[str], NDArray, Ordination | None]:
    """The properties that vary, the stations that have them all, and their ordination if there are enough."""
    usable = [name for name, values in properties.items() if len(np.unique(values[np.isfinite(values)])) > 1]
    complete = np.all([np.isfinite(properties[name]) for name in usable or properties], axis=0)
    varied = [name for name in usable if len(np.unique(properties[name][complete])) > 1]
    if flat := [name for name in properties if name not in varied]:
        work.warn(f"Left out of the principal components, as they are empty or do not vary: {', '.join(flat)}.")
    if len(varied) < 2 or complete.sum() < 4:
        work.log("Principal components need two properties and four stations that have them all, so there are none.")
        return varied, complete, None
    if not complete.all():
        work.warn(f"{(~complete).sum():,} stations lack a property, and are left out of the principal components.")
    return varied, complete, Ordination.of(np.column_stack([properties[name][complete] for name in varied]), max_vif)


def _levels(tool: RelateSamples, layer: Layer, work: Work) -> dict[str, NDArray]:
    """The raster's bands at each station, and their differences: from each other, or from a second raster's."""
    if tool.raster is None:
        if tool.subtract:
            raise BenthoscopeError("There is a raster to subtract, but none to subtract it from. Give RASTER too.")
        return {}
    levels = _band_means(tool.raster, layer, tool.radius, work.part(0, 0.5))
    if tool.subtract:
        others = _band_means(tool.subtract, layer, tool.radius, work.part(0.5, 1))
        if len(others) != len(levels):
            raise InputError(
                tool.subtract, f"it has {len(others)} bands, and {tool.raster.name} has {len(levels)}. Give two alike."
            )
        pairs = zip(levels.items(), others.values(), strict=True)
        return {**levels, **{f"{name} less {tool.subtract.stem}": values - other for (name, values), other in pairs}}
    kinds = {name: re.sub(r"[\d.]+ kHz$", "", name) for name in levels}  # Such as each range at several frequencies
    paired = [pair for pair in combinations(levels, 2) if kinds[pair[0]] == kinds[pair[1]]]
    paired = paired or list(combinations(levels, 2) if len(levels) <= _MOST_PAIRED_BANDS else ())
    return {**levels, **{f"{later} less {earlier}": levels[later] - levels[earlier] for earlier, later in paired}}


def _band_means(path: Path, layer: Layer, radius: float, work: Work) -> dict[str, NDArray]:
    raster = Raster.open(path)
    if len(raster.bands) > MOST_BANDS:
        raise InputError(
            path, f"it has over {MOST_BANDS} bands. Keep the ones that matter with Raster > Rearrange Bands."
        )
    means = band_means(raster, shapes_in(layer, raster.grid.crs, work), radius, work)
    if np.isnan(means).all():
        raise InputError(path, f"it has no data at any sample of {layer.name}. Give a raster of the same area.")
    repeated = len(set(raster.bands)) < len(raster.bands)
    return {
        f"{name} {n}" if repeated else name: values
        for n, (name, values) in enumerate(zip(raster.bands, means.T, strict=True), 1)
    }
