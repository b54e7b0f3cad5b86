from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..files.cells import match_columns
from ..files.features import Legend, layer_of, write_features
from ..files.staging import Staging
from ..files.tables import Sheet, find_table
from ..reports.grain_size import FOLK_COLOURS, grain_size_report
from ..samples import sediment
from ..samples.placing import kept_columns, place_rows
from ..samples.positions import POSITION_HEADINGS
from ..samples.sediment import Sieving
from ..samples.shares import SHARE_HEADINGS, Shares
from ..samples.sieve_tables import find_sieves
from ..tools.samples import GrainSize, SampleCount
from ..work import Work


def run(tool: GrainSize, work: Work) -> SampleCount:
    work, cautions = work.noting()
    sheet, used, sieving, shares = _read(tool, work)
    work.advance(0.3)
    results = _results(sieving, shares, tool.trace)
    causes = {"folk": "their gravel, sand or mud is unknown", "sorting": "over 5% lies in the pan or on the top sieve"}
    for name, cause in causes.items():
        if unknown := pd.isna(results.get(name, [0])).sum():
            work.warn(f"'{name}' is undefined for {unknown:,} of {len(sheet.cells):,} samples, as {cause}.")

    own = kept_columns(sheet, without=used)
    measured = [*match_columns(sheet.headings, {**SHARE_HEADINGS, **POSITION_HEADINGS}).values(), *used]
    ids = [(name, values) for name, values in kept_columns(sheet, without=measured) if values.dtype != float]
    shapes, crs, joined = place_rows(sheet, ids, tool.stations, tool.station_field, tool.crs, work)
    with Staging() as staging:
        if tool.report or tool.tables:
            names = [str(name) for name in ids[0][1]] if ids else list(sheet.cells.index)
            grain_size_report(tool.input.name, cautions, names, results, shares, sieving).write(
                staging, tool.report, tool.tables
            )
        # The results keep their names: a column of the table that has one of them gives way.
        own = [(f"{name}_given" if name.casefold() in results else name, values) for name, values in [*own, *joined]]
        legend = Legend("folk7", FOLK_COLOURS) if crs else None
        write_features(staging, tool.output, *layer_of([*own, *results.items()], shapes, crs, legend))
        work.advance(1)
    return SampleCount(len(sheet.cells))


def _read(tool: GrainSize, work: Work) -> tuple[Sheet, list[int], Sieving | None, Shares]:
    """The table, the places of its sieves, and what they or its shares say."""
    table = find_table(tool.input, SHARE_HEADINGS)
    if found := find_sieves(tool.input, tool.sizes_run, tool.unit, table.header if table else None, work):
        sheet, sieving = found.sheet, found.sieving
        work.log(f"Read {len(sheet.cells):,} samples and {len(sieving.phi)} sieves, with sizes in {found.unit}.")
        return sheet, found.places, sieving, Shares.sieved(sieving)
    if table is None:
        raise InputError(
            tool.input,
            "it has neither sieve sizes in order above or beside the weights, nor columns headed gravel, sand and "
            "mud. Add those.",
        )
    sheet = table.whole()
    work.log(
        f"Read the shares of {', '.join(table.columns)} in {len(sheet.cells):,} samples. They give names, but no d50."
    )
    return sheet, [], None, Shares.stated(sheet, table.columns, work)


def _results(sieving: Sieving | None, shares: Shares, trace: float) -> dict[str, Any]:
    results: dict[str, Any] = {}
    if sieving:
        median = sieving.percentile(50)
        results = {"d50_mm": 2**-median, "d50_phi": median, **sieving.folk_and_ward()}
    percentages = {
        "gravel": shares.gravel,
        "sand": shares.sand,
        "mud": shares.mud,
        "silt": shares.mud - shares.clay,
        "clay": shares.clay,
    }
    results |= {f"{name}_pct": values for name, values in percentages.items()}
    results = {name: np.round(values, 6) for name, values in results.items()}
    if sieving:
        results["wentworth"] = [sediment.wentworth(phi) for phi in median.tolist()]
    samples = np.column_stack([shares.gravel, shares.sand, shares.mud, shares.clay]).tolist()
    results["folk"] = [sediment.folk(gravel, sand, mud, trace) for gravel, sand, mud, _ in samples]
    results["folk7"] = [sediment.FOLK_7.get(code) for code in results["folk"]]
    results["folk5"] = [sediment.FOLK_5.get(code) for code in results["folk"]]
    results["shepard"] = [sediment.shepard(*sample[1:]) for sample in samples]
    return results
