from functools import partial
from itertools import starmap

import numpy as np
from numpy.typing import NDArray

from ..assess.change import confidence_on
from ..assess.cross_table import class_areas
from ..assess.matrices import ratio
from ..errors import InputError
from ..files.features import Column, Features, Layout, Legend, write_features
from ..files.staging import Staging
from ..rasters.aligned import Raster, cell_areas, common_grid
from ..rasters.class_maps import ClassMap
from ..rasters.grid import Tile
from ..rasters.outlines import outlines
from ..rasters.regions import Runs, strips
from ..tools.judging import HabitatPolygons
from ..work import Work

_COLUMNS = (
    Column("class", str), Column("code", int), Column("area_m2", float, 2), Column("area_ha", float, 6),
    Column("confidence", float, 4), Column("purity", float, 4),
)  # fmt: skip


def run(tool: HabitatPolygons, work: Work) -> None:
    classes = ClassMap.open(tool.input)
    confidence = Raster.open(tool.confidence) if tool.confidence else None
    if confidence:
        common_grid([classes.raster, confidence])
    grid, codes = classes.grid, list(class_areas(classes, work.part(0, 0.1)))
    if not codes:
        raise InputError(tool.input, "none of its cells has a class. Give a map that is not empty.")
    if len(codes) == 1:
        work.warn(f"{classes.title} has a single class, {classes.name(codes[0])}.")
    least = 9 * cell_areas(grid).min() if tool.min_area is None else tool.min_area
    numbers = {code: number for number, code in enumerate(codes, 1)}
    mapped = Runs.of(grid, partial(_numbered, classes, numbers), work.part(0.1, 0.25))
    runs = mapped.without_small_regions(least, work.part(0.25, 0.4))

    areas, values, own = runs.region_areas(), runs.region_values(), runs.values == mapped.values
    wanted, sure = np.flatnonzero(values), np.full(len(values), np.nan)
    if confidence:  # Over the cells that had the polygon's class: the others' confidence is in another class.
        sums = np.concatenate(
            work.part(0.4, 0.5).map(partial(_confidence_sums, runs, confidence), strips(grid)), axis=1
        )
        sure = ratio(*(np.bincount(runs.regions, part * own) for part in sums))
    purity = np.bincount(runs.regions, runs.areas * own) / areas

    def batch(some: NDArray, shapes: NDArray) -> Features:
        kinds = [codes[value - 1] for value in values[some]]
        measures = {
            "area_m2": areas[some],
            "area_ha": areas[some] / 1e4,
            "confidence": sure[some],
            "purity": purity[some],
        }
        return Features({"class": list(map(classes.name, kinds)), "code": kinds, **measures}, shapes)

    legend = Legend("class", dict(zip(map(classes.name, codes), classes.palette(codes), strict=True)))
    with Staging() as staging:
        write_features(
            staging,
            tool.output,
            Layout("Polygon", grid.crs, _COLUMNS, legend),
            starmap(batch, outlines(runs, wanted, work.part(0.5, 1))),
        )
        work.advance(1)
    moved = runs.areas[~own].sum() / areas[wanted].sum()
    work.log(
        f"{len(wanted):,} polygons. A minimum mapping unit of {least:,.4g} m² gave {moved:.1%} of the area to a "
        "neighbour."
    )
    if islands := int((areas[wanted] < least * (1 - 1e-9)).sum()):
        work.warn(f"{islands:,} polygons are smaller than that, and were kept, as they touch no other.")


def _numbered(classes: ClassMap, numbers: dict[int, int], tile: Tile) -> NDArray:
    return classes.read(classes.grid, tile).numbered(numbers)


def _confidence_sums(runs: Runs, confidence: Raster, strip: Tile) -> NDArray:
    """For each run in the strip, the sum of its confidences and how many it has."""
    values, starts = confidence_on(confidence, runs.grid, strip).ravel(), runs.starts(strip)
    return np.array(
        [np.add.reduceat(part, starts, dtype=float) for part in (np.nan_to_num(values), np.isfinite(values))]
    )
