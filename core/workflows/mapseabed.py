from dataclasses import replace
from functools import partial

import numpy as np
import shapely
from numpy.typing import NDArray

from ..assess.matrices import defined
from ..errors import BenthoscopeError, InputError
from ..files.features import read_layer
from ..files.staging import Staging
from ..learn import training
from ..learn.examples import Examples
from ..learn.places import Places
from ..learn.stations import MOST_ROWS, Stations, class_codes
from ..learn.training import Lesson, Tested
from ..phrases import counted
from ..rasters.grid import Tile
from ..rasters.styles import BACKSCATTER, PROBABILITY, UNSAMPLED, Classes, class_colours
from ..rasters.writing import RasterOutputs
from ..reports.seabed import seabed_report
from ..seabed.learning import Learnt
from ..seabed.mapping import Mapper, Scales
from ..seabed.naming import Naming, held_out
from ..survey.frequencies import frequency_name
from ..survey.index import Survey
from ..tools.seabed import MapSeabed, SeabedScores
from ..work import Work

_FEW_CELLS = 600


def run(tool: MapSeabed, work: Work) -> SeabedScores:
    work, cautions = work.noting()
    survey = Survey.open(tool.input)
    survey = survey if tool.frequency is None else survey.at(tool.frequency)
    stations, places = _ground_truth(tool, survey, work)
    learnt = Learnt.of(survey, tool.classes, places.positions if places else np.empty((0, 2)), work.part(0, 0.55))
    if caution := _caution(learnt, tool.classes):
        work.warn(caution)
    fit, naming, tested = learnt.in_order(learnt.fit), None, None
    if stations and places:
        labels, naming, tested = _named(tool, learnt, stations, places, work.part(0.55, 0.6))
        fit = naming.fit
    acoustic = Classes.numbered("Class", len(fit))
    if naming:
        legend, table = _legend(labels, naming), naming.table()
    else:
        legend, table = acoustic, np.vstack([np.eye(len(fit)), np.full(len(fit), 1 / len(fit))]).astype(np.float32)

    scales, frequencies = Scales.of(learnt, tool.cell_size), list(map(frequency_name, survey.frequencies))
    mapper = Mapper.of(learnt, fit, scales, table, bool(tool.mosaic))
    pieces = list(scales.labelled.runs_by_tile(survey, mapper.halo, mapper.side).items())
    cells = [np.zeros(len(legend.names)), np.zeros(len(fit))]
    with Staging() as staging, RasterOutputs(staging, scales.grid, work.workers) as outputs:
        outputs.add(tool.output, ["class"], legend)
        outputs.add(tool.confidence, ["confidence"], PROBABILITY)
        outputs.add(tool.probabilities, list(legend.names.values()), PROBABILITY)
        outputs.add(tool.acoustic, ["class"], acoustic)
        outputs.add(tool.mosaic, frequencies, BACKSCATTER)

        def take(result: tuple[Tile, list[NDArray], list[NDArray]]) -> None:
            outputs.write(result[:2])
            for total, counts in zip(cells, result[2], strict=True):
                total += counts

        work.part(0.6, 0.97).reduce(partial(_tile, mapper, legend, acoustic), pieces, take)
        count = int(np.count_nonzero(cells[0])) if naming else len(fit)
        summary = f"{counted(count, 'class')} at {', '.join(frequencies)}, in cells of {scales.metres:g} m."
        if naming and (unsampled := cells[0][-1] / cells[0].sum()) >= 0.005:
            summary += f" {unsampled:.0%} of the seabed is unlike any sample."
        summary += f" {tested.summary()}" if tested else ""
        work.log(summary)
        if tool.report or tool.tables:
            areas = [total * scales.metres**2 for total in cells]
            page = seabed_report(summary, cautions, learnt, fit, legend, areas, naming, tested)
            page.write(staging, tool.report, tool.tables)
        work.advance(1)
    return SeabedScores(count, *(map(defined, tested.held.scores()) if tested else (None, None)))


def _tile(
    mapper: Mapper, legend: Classes, acoustic: Classes, piece: tuple
) -> tuple[Tile, list[NDArray], list[NDArray]]:
    """The rasters, and the number of cells of each class on the two class maps."""
    tile, (chances, own, mosaic) = mapper.tile(piece)
    mapped, maps, counts = np.isfinite(chances[0]), [], []
    for classes, layers in ((legend, chances), (acoustic, own)):
        best = np.full(mapped.shape, classes.nodata, classes.dtype)
        found = layers[:, mapped].argmax(axis=0)
        best[mapped] = np.array(list(classes.names), classes.dtype)[found]
        maps.append(best)
        counts.append(np.bincount(found, minlength=len(layers)))
    # Rounding makes the files several times smaller, and quicker to write.
    return tile, [maps[0], np.rint(256 * chances.max(axis=0)) / 256, chances, maps[1], mosaic], counts


def _ground_truth(tool: MapSeabed, survey: Survey, work: Work) -> tuple[Stations | None, Places | None]:
    if tool.samples is None:
        return None, None
    layer = read_layer(tool.samples)
    if not tool.class_field:
        raise InputError(layer.name, "its class field was not chosen. Give CLASS_FIELD, or leave the samples out.")
    crs = survey.projection.crs
    stations = Stations.read(layer, tool.class_field, tool.group_field, crs, True, work).merged(tool.merge)
    if len(stations) > MOST_ROWS:  # Only those on the survey take part in the draw.
        boxes = shapely.box(*np.concatenate([line.blocks["bounds"] for line in survey.lines]).T)
        on = np.unique(shapely.STRtree(boxes).query_nearest(stations.shapes, 1e-6, all_matches=False)[0])
        if 0 < len(on) < len(stations):
            work.warn(f"{len(stations) - len(on):,} of {len(stations):,} samples lie far from the survey.")
        stations = (stations[on] if len(on) else stations).bounded(MOST_ROWS, 0, work)
    spacing = 0.1 * survey.typical("altitude") * survey.projection.unit
    return stations, Places.of(stations.shapes, 1, spacing, MOST_ROWS // len(stations) + 1)


def _named(
    tool: MapSeabed, learnt: Learnt, stations: Stations, places: Places, work: Work
) -> tuple[dict[str, int], Naming, Tested | None]:
    """The labels with their codes, the naming from all stations, and its test."""
    fit = learnt.fit
    cells = fit.sample.find(*learnt.coarse.grid.places(*places.positions.T))
    places, x = places[cells < len(fit.sample)], cells[cells < len(fit.sample), None]
    if not len(x):
        raise BenthoscopeError(
            f"None of the samples of {stations.layer} lies in the survey. Check their positions and CRS."
        )
    if missed := len(stations) - len(np.unique(places.stations)):
        work.warn(f"{missed:,} of {len(stations):,} samples lie outside the survey, and were left out.")
    tested, may_split = None, not tool.classes
    if len(set(stations.values[places.stations])) == 1:
        work.warn("All the samples have one label, so the map's accuracy cannot be tested.")
        labels, nothing = class_codes(stations.values[places.stations[:1]].tolist()), np.zeros(len(x), int)
        examples = Examples(x, nothing, 1 / np.bincount(places.stations)[places.stations], nothing, nothing, 1)
    else:
        places = replace(places, positions=places.positions / learnt.survey.projection.unit)
        lesson = Lesson.of(stations, places, x, 3 * learnt.coarse.metres, 0, work)
        labels, examples, design = lesson.classes, lesson.examples, lesson.design(10)
        tested = training.tested(lesson, design, held_out(fit, examples, design, may_split, work), work)
    return labels, Naming.of(learnt.in_order(Naming.of(fit, examples, may_split).fit), examples, False), tested


def _legend(labels: dict[str, int], naming: Naming) -> Classes:
    """Colours rise with the labels' backscatter."""
    ranks = np.argsort(np.argsort(np.arange(len(naming.counts)) @ naming.counts / naming.counts.sum(axis=0)))
    name = "Unsampled" + " seabed" * ("unsampled" in map(str.casefold, labels))
    names = {code: label for label, code in labels.items()} | {max(labels.values()) + 1: name}
    return Classes(names, [*np.array(class_colours(len(labels)))[ranks].tolist(), UNSAMPLED])


def _caution(learnt: Learnt, asked: int) -> str:
    if len(learnt.fit) < asked:
        return f"The data are too few or too alike for {asked} classes. The map has {len(learnt.fit)}."
    if len(learnt.fit.sample) < _FEW_CELLS:
        return (
            f"The data are too few to be sure of the number of classes: {len(learnt.fit.sample):,} independent patches "
            f"of seabed, where about {_FEW_CELLS:,} are needed. Add lines, or set CLASSES from what you know of the "
            "area."
        )
    return (
        f"The data show {learnt.suggested} distinct classes, not {asked}." if asked not in (0, learnt.suggested) else ""
    )
