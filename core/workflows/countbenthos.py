from pathlib import Path
from typing import cast

import numpy as np

from ..cores.recipe import Core, CoreRecipe, Scan, find_scans
from ..cores.volumes import scan_shapes
from ..errors import BenthoscopeError
from ..files.features import Column, Features, Layout, layer_of, write_csv, write_features
from ..files.staging import Staging
from ..learn.core_networks import Counter, Finding
from ..learn.model import Model
from ..learn.networks import pytorch
from ..reports.core_counts import MOST_DRAWN, Portrait, counts_report
from ..tools.cores import CountBenthos, Counted
from ..work import Work


def run(tool: CountBenthos, work: Work) -> Counted:
    work, cautions = work.noting()
    pytorch()
    model = Model.load(tool.model, "countbenthos")
    model.tell_scores(work)
    recipe, counter = model.recipe, cast(Counter, model.predictor)
    scan_shapes(tool.input)
    scans = find_scans(tool.input, tool.holds, _spacing(tool, recipe, work), recipe.to_multiple, work.part(0, 0.1))
    _compare_depths(scans, recipe, work)

    with Staging() as staging:
        maps = [tool.maps and staging.path(tool.maps / f"{scan.path.stem}_map.csv") for scan in scans]

        def count(index: int) -> tuple[int, Portrait | None]:
            core = recipe.core(scans[index])
            finding = counter(core)
            if path := maps[index]:
                _write_map(path, core, finding)
            drawn = tool.report and index < MOST_DRAWN
            return finding.count, Portrait.of(core, finding, counter.attention(core)) if drawn else None

        counts, portraits = zip(*work.part(0.1, 0.8).at_most(1).map(count, range(len(scans))), strict=True)
        areas = np.array([scan.square_metres for scan in scans])
        names = [scan.path.stem for scan in scans]
        columns = [
            ("volume", names),
            ("count", counts),
            ("area_m2", areas.round(8)),
            ("per_m2", (counts / areas).round(2)),
        ]
        write_features(staging, tool.output, *layer_of(columns, np.full(len(scans), None), ""))
        if tool.report:
            shown, error = [portrait for portrait in portraits if portrait], cast(float, model.scores["count_error"])
            counts_report(scans, counts, shown, error, cautions, work.part(0.8, 1)).write(staging, tool.report)
        work.advance(1)
    result = Counted(sum(counts), float(sum(counts) / areas.sum()))
    work.log(f"Counted {result.total:,} animals in {len(scans):,} volumes: {result.density:,.0f} per m².")
    return result


def _spacing(tool: CountBenthos, recipe: CoreRecipe, work: Work) -> float:
    spacing = tool.spacing or recipe.spacing
    if spacing > 1.5 * recipe.cell:
        raise BenthoscopeError(
            f"{tool.model.name} looks at cells of {recipe.cell:g} mm, and a scan spacing of {spacing:g} mm is too "
            "coarse for it. Train a model on such scans."
        )
    if spacing != recipe.spacing:
        work.warn(
            f"The model was trained on scans at {recipe.spacing:g} mm, so its scores may not hold at {spacing:g}."
        )
    return spacing


def _compare_depths(scans: list[Scan], recipe: CoreRecipe, work: Work) -> None:
    unlike = [scan for scan in scans if not recipe.thinnest / 1.5 <= scan.sediment.thickness <= recipe.thickest * 1.5]
    if unlike:
        work.warn(
            f"{len(unlike)} of the volumes differ from the training ones: the sediment spans "
            f"{unlike[0].sediment.thickness} samples in {unlike[0].path.name}, against {recipe.thinnest} to "
            f"{recipe.thickest}. If the sampling rate differs, their counts are not to be trusted."
        )


def _write_map(path: Path, core: Core, finding: Finding) -> None:
    """A row for each window, at the scan indices of its centre."""
    x, y = np.meshgrid(*core.windows.centres(core.scan.shape), indexing="ij")
    chances = dict(zip(("p_0", "p_1", "p_2_or_more"), np.moveaxis(finding.classes, -1, 0), strict=True))
    values = {"x": x, "y": y, "presence": finding.presence, "animals": finding.classes.argmax(axis=-1), **chances}
    columns = [Column(name, float, {"x": 1, "y": 1, "animals": 0}.get(name, 3)) for name in values]
    write_csv(path, Layout("", "", columns), [Features({name: cells.ravel() for name, cells in values.items()})])
