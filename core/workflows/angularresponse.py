from collections.abc import Iterator
from functools import partial

import numpy as np

from ..acoustics.gsab_fit import PARAMETERS, fit_gsab
from ..files.features import Column, Features, Layout, write_features
from ..files.staging import Staging
from ..rasters.styles import BACKSCATTER
from ..rasters.writing import RasterOutputs
from ..survey.frequencies import frequency_name
from ..survey.gridding import Gridding
from ..survey.half_swaths import ANGLES, IDENTITY, RANGES, Stacking, range_means, range_slopes
from ..survey.index import Survey
from ..survey.line import Run
from ..survey.painting import Painting
from ..tools.angular import AngularResponse
from ..work import Work

_MEASURED = (
    *(Column(f"{name}_mean", float, 2) for name in RANGES),
    *(Column(f"{name}_slope", float, 4) for name in RANGES),
    *(Column(f"gsab_{name}", float, 2) for name in (*PARAMETERS, "rms")),
    *(Column(f"bs_{angle:02}", float, 2) for angle in ANGLES),
)


def run(tool: AngularResponse, work: Work) -> None:
    stacking = Stacking.of(Survey.open(tool.input), tool.pings, work)
    survey, frequencies = stacking.survey, stacking.survey.frequencies
    curves = stacking.gather(work.part(0, 0.1), lambda curves: range_means(curves.levels))
    work.log(f"There are {len(curves):,} half-swaths.")
    if unseen := [name for name, means in zip(RANGES, curves.levels.T, strict=True) if np.isnan(means).all()]:
        work.warn(f"No half-swath has three angles in these ranges, so they are empty: {', '.join(unseen)}.")
    with Staging() as staging:
        if tool.ranges:
            gridding = Gridding.of(survey, tool.cell_size, at_least=0.1 * survey.typical("altitude"))
            names = [f"{name} {frequency_name(frequency)}" for frequency in frequencies for name in RANGES]
            painting = Painting(stacking, gridding, len(names))
            pieces = painting.pieces(
                curves, len(RANGES) * np.searchsorted(frequencies, curves.frequencies), curves.levels
            )
            with RasterOutputs(staging, gridding.grid, work.workers) as outputs:
                outputs.add(tool.ranges, names, BACKSCATTER)
                work.part(0.1, 0.3).reduce(painting.means, pieces, outputs.write)
        layout = Layout("Polygon", survey.projection.crs, [*IDENTITY, *_MEASURED])
        write_features(staging, tool.output, layout, _batches(stacking, work.part(0.3, 1)))


def _batches(stacking: Stacking, work: Work) -> Iterator[Features]:
    pieces = stacking.pieces()
    starts = range(0, len(pieces), work.workers)
    for start, part in zip(starts, work.parts(len(starts)), strict=True):
        yield from part.map(partial(_features, stacking), pieces[start : start + work.workers])


def _features(stacking: Stacking, piece: tuple[int, Run]) -> Features:
    curves = stacking.curves(piece)
    values = np.column_stack(
        [*(measure(curves.levels) for measure in (range_means, range_slopes, fit_gsab)), curves.levels]
    )
    measured = {column.name: own for column, own in zip(_MEASURED, values.T, strict=True)}
    return Features(stacking.identity(curves) | measured, curves.polygons())
