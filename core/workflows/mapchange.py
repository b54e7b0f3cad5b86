import numpy as np
from numpy.typing import NDArray

from ..assess.change import FIRST_CHANGE, SAME, SHIFTED, SMALL, ChangeTest
from ..assess.cross_table import CrossTable
from ..errors import BenthoscopeError
from ..files.features import Column, Features, Layout, Legend, write_features
from ..files.staging import Staging
from ..rasters.aligned import Raster, cell_metres, cell_size, common_grid
from ..rasters.class_maps import ClassMap
from ..rasters.outlines import outlines
from ..rasters.regions import Runs, strips
from ..rasters.styles import UNCHANGED, Classes, distinct_colours
from ..rasters.writing import RasterOutputs
from ..reports.change import change_report
from ..tools.judging import ChangedArea, MapChange
from ..work import Work

WIDEST_TOLERANCE = 50  # Cells
_COLUMNS = (
    Column("change", str),
    Column("before", str),
    Column("after", str),
    Column("area_m2", float, 2),
    Column("area_ha", float, 6),
)


def run(tool: MapChange, work: Work) -> ChangedArea:
    work, cautions = work.noting()
    table = CrossTable.of(ClassMap.open(tool.input), ClassMap.open(tool.reference), tool.match, work.part(0, 0.2))
    table.warn_of_single_class(work)
    coarser = max(cell_size(classes.grid) for classes in table.maps)
    tolerance = 2 * coarser if tool.tolerance is None else tool.tolerance
    least = 25 * coarser**2 if tool.min_area is None else tool.min_area
    runs = Runs.of(table.grid, _test(tool, table, tolerance).states, work.part(0.2, 0.6))
    sizes, states = runs.region_areas(), runs.region_values()
    states[(states >= FIRST_CHANGE) & (sizes < least * (1 - 1e-9))] = SMALL
    changes = [(table.names[earlier], table.names[later]) for later, earlier in table.differences()]
    areas = np.bincount(states, sizes, FIRST_CHANGE + len(changes))
    result = ChangedArea(
        *(float(part.sum()) / 1e4 for part in (areas[FIRST_CHANGE:], areas[SHIFTED:FIRST_CHANGE], areas[SAME]))
    )

    found = np.flatnonzero(areas[FIRST_CHANGE:])
    names = ["No change", "Cannot tell", *(" to ".join(changes[kind]) for kind in found)]
    legend = Classes(dict(enumerate(names)), [UNCHANGED, "#a9b1b7", *distinct_colours(len(found))])
    codes = np.ones(len(areas), legend.dtype)
    codes[[0, SAME]], codes[FIRST_CHANGE + found] = (legend.nodata, 0), 2 + np.arange(len(found))
    settings = f"The positional tolerance is {tolerance:.3g} m, and the least area {least:,.4g} m²."
    summary = (
        f"{result.changed:,.2f} ha changed, {result.unchanged:,.2f} ha did not, "
        f"and for {result.uncertain:,.2f} ha the maps cannot tell."
    )
    work.log(f"{summary} {settings} Classes were matched by {table.matched_by}.")

    with Staging() as staging, RasterOutputs(staging, table.grid, work.workers) as outputs:
        outputs.add(tool.output, ["change"], legend)
        of_runs = codes[states][runs.regions]
        for strip in strips(table.grid):
            work.advance(0.6 + 0.15 * strip.row / table.grid.height)
            outputs.write((strip, [runs.paint(of_runs, strip)]))
        if tool.report or tool.tables:
            page = change_report(f"{summary} {settings}", cautions, table, changes, areas)
            page.write(staging, tool.report, tool.tables)
        if tool.polygons:
            features = (
                _features([changes[state - FIRST_CHANGE] for state in states[some]], sizes[some], shapes)
                for some, shapes in outlines(runs, np.flatnonzero(states >= FIRST_CHANGE), work.part(0.75, 1))
            )
            colours = Legend("change", dict(list(legend.by_name().items())[2:]))
            write_features(staging, tool.polygons, Layout("Polygon", table.grid.crs, _COLUMNS, colours), features)
        work.advance(1)
    return result


def _test(tool: MapChange, table: CrossTable, tolerance: float) -> ChangeTest:
    across, down = tolerance / cell_metres(table.grid, table.grid.height / 2)[:, 0]
    if max(across, down) > WIDEST_TOLERANCE:
        raise BenthoscopeError(
            f"A tolerance of {tolerance:g} m is over {WIDEST_TOLERANCE} cells of the finer map. Give a smaller "
            "TOLERANCE, or resample that map to larger cells."
        )
    confidences = tuple(Raster.open(path) for path in (tool.confidence, tool.reference_confidence) if path)
    for confidence in confidences:
        common_grid([table.maps[0].raster, confidence])
    return ChangeTest(table, (down, across), confidences, tool.min_confidence)


def _features(changes: list[tuple[str, str]], areas: NDArray, shapes: NDArray) -> Features:
    names = {
        "change": [" to ".join(pair) for pair in changes],
        "before": [pair[0] for pair in changes],
        "after": [pair[1] for pair in changes],
    }
    return Features({**names, "area_m2": areas, "area_ha": areas / 1e4}, shapes)
