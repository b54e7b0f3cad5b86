"""From a species list to densities at each station."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError
from ..files.cells import EMPTY, parse_numbers, plain_name
from ..files.tables import TOTAL, Sheet, Table, find_table
from ..work import Work
from .labels import label_of, unify

_IDS = ("id", "", "code", "name", "number", "no", "nr")
_GEAR = ("grab", "core", "haul", "drop", "cast", "deployment")
_COUNTS = (
    "count", "counts", "abundance", "individualcount", "individuals", "number", "numberofindividuals", "nind", "n",
)  # fmt: skip
_AREAS = (
    "samplearea", "sampledarea", "samplingarea", "grabarea", "corearea", "grabsize", "samplesize", "area", "surface",
)  # fmt: skip
_HEADINGS = {
    "station": [name + end for name in ("station", "stn", "site", "location") for end in _IDS],
    "site": [name + end for name in ("site", "location", "region") for end in _IDS],
    "sample": [*(name + end for name in ("sample", *_GEAR, "event") for end in _IDS), "id"],
    "gear": [name + end for name in _GEAR for end in _IDS],
    "replicate": [name + end for name in ("replicate", "rep", "subsample") for end in _IDS],
    "date": ["date", "sampledate", "samplingdate", "eventdate", "year"],
    "taxon": [name + end for name in ("taxon", "species", "scientific", "taxa") for end in ("", "name")],
    "genus": ["genus"],
    "count": _COUNTS,
    "area": [name + unit for name in _AREAS for unit in ("", "m2", "m²", "cm2", "cm²")],
}
_GAPS = set(EMPTY) - {"none"}  # Which may be a value, as under 'trawling'
MOST_TAXA = 1900  # A GeoPackage holds 2,000 columns.


@dataclass(frozen=True)
class Densities:
    stations: Sheet  # Each station's first value in each column
    id_column: int
    shared: list[int]  # The other columns that have one value at each station
    samples: NDArray  # How many were pooled
    area: NDArray  # Their total, in m²
    taxa: list[str]
    per_square_metre: NDArray  # Shape (stations, taxa)


def densities(path: Path, station_column: str | None, default_area: float | None, work: Work) -> Densities:
    table = _find_list(path, station_column)
    sheet, columns = _without_totals(table, work), table.columns
    id_column = columns.get("station", columns.get("sample", 0))
    labels = {name: [label_of(text) for text in sheet.texts(place)] for name, place in columns.items()}
    station = _stations(sheet, id_column, labels, work)
    sample = _samples(labels, station)
    station_of_sample = station[np.unique(sample, return_index=True)[1]]

    per_area = re.search(r"(/|per)\s*m(2|²)|m\^?[-⁻](2|²)", sheet.caption(columns["count"]), re.IGNORECASE)
    areas = _areas(sheet, columns.get("area"), sample, default_area or (1 if per_area else None))
    names = unify(_taxon_names(labels), (), work)
    counts = sheet.numbers(columns["count"]) * (areas[sample] if per_area else 1)
    taxa = sorted(set(names) - {""})
    _check_counts(sheet, names, counts, len(taxa))
    _warn_of_pooling(labels, names, station, sample, work)
    found = pd.Series(counts).groupby([station, np.array(names, object)]).sum().unstack(fill_value=0)[taxa].to_numpy()
    samples, area = np.bincount(station_of_sample), np.bincount(station_of_sample, areas)

    own = (id_column, *(columns.get(name) for name in ("taxon", "genus", "count", "area", "replicate")))
    stations, constant = _first_values(sheet, station)
    shared = [place for place in constant if place not in own]
    return Densities(stations, id_column, shared, samples, area, taxa, found / area[:, None])


def _find_list(path: Path, station_column: str | None) -> Table:
    chosen = {"station": [plain_name(station_column, brackets=True)]} if station_column else {}
    table = find_table(path, {**_HEADINGS, **chosen})
    columns = table.columns if table else {}
    needs = {
        "taxon": {"taxon"},
        "count": {"count"},
        station_column or "sample": {"station"} if chosen else {"station", "sample"},
    }
    if table is None or (missing := [name for name, options in needs.items() if not options & set(columns)]):
        lacking = ", ".join(missing if table else needs)
        raise InputError(
            path, f"it has no column for {lacking}. A species list needs the headings sample, taxon, count and area."
        )
    return table


def _without_totals(table: Table, work: Work) -> Sheet:
    sheet = table.whole()
    totals = np.array([bool(TOTAL.fullmatch(name)) for name in sheet.texts(table.columns["taxon"])])
    if totals.any():
        work.log(f"{totals.sum():,} rows are totals, and were skipped.")
    return replace(sheet, cells=sheet.cells[~totals].copy())


def _stations(sheet: Sheet, id_column: int, labels: dict[str, list[str]], work: Work) -> NDArray:
    """A number for each row's station. Where ids repeat from site to site, the sheet's get their site before them."""
    ids = unify(labels.get("station") or labels["sample"], (), work)
    sheet.refuse(
        np.array(ids, object) == "", f"has nothing under '{sheet.headings[id_column]}'. Fill it in on every row."
    )
    if "site" in labels and len(set(zip(labels["site"], ids, strict=True))) > len(set(ids)) and all(labels["site"]):
        sheet.cells[id_column] = ids = [f"{site} {name}" for site, name in zip(labels["site"], ids, strict=True)]
    return np.asarray(pd.factorize(np.array(ids, object))[0])


def _samples(labels: dict[str, list[str]], station: NDArray) -> NDArray:
    """A number for each row's sample. A cell left empty means the same as above."""
    parts = [
        pd.Series(labels[name]).replace("", None).groupby(station).ffill().fillna("")
        for name in ("sample", "gear", "replicate", "date")
        if name in labels
    ]
    return np.asarray(pd.factorize(pd.Series(list(zip(station, *parts, strict=True))))[0])


def _taxon_names(labels: dict[str, list[str]]) -> list[str]:
    """Beside a genus, the species may be only the second word of the name."""
    if "genus" not in labels:
        return labels["taxon"]
    pairs = zip(labels["genus"], labels["taxon"], strict=True)
    return [name if name[:1].isupper() else f"{genus} {name}".strip() for genus, name in pairs]


def _areas(sheet: Sheet, place: int | None, sample: NDArray, default: float | None) -> NDArray:
    """Of each sample, in m². It may be stated on any of the sample's rows."""
    if place is not None and default and plain_name(sheet.headings[place], brackets=True) == "area":
        numbers, wrong = parse_numbers(sheet.cells[place], sheet.decimal)
        place = None if wrong.any() or (numbers > 1).any() else place  # It names a part of the survey.
    stated = np.full(len(sample), np.nan) if place is None else sheet.numbers(place)
    if place is not None and re.search("cm", sheet.caption(place), re.IGNORECASE):
        stated = stated / 1e4
    by_sample = pd.Series(stated).groupby(sample)
    areas = by_sample.max().fillna(default or np.nan).to_numpy()
    problems = {
        "has no area. Add it under the heading 'area', or give AREA.": np.isnan(areas),
        "has an area that is not above 0. Correct it.": areas <= 0,
        "has two areas. Correct one, or tell the replicates apart in a column 'replicate'.": by_sample.nunique() > 1,
    }
    for problem, wrong in problems.items():
        if wrong.any():
            raise InputError(
                sheet.path, f"the sample in {sheet.cells.index[np.asarray(wrong)[sample].argmax()]} {problem}"
            )
    return np.asarray(areas)


def _check_counts(sheet: Sheet, names: list[str], counts: NDArray, taxa: int) -> None:
    named = np.array([bool(name) for name in names])
    sheet.refuse(named & np.isnan(counts), "has a taxon but no count. Fill it in, or delete the row.")
    sheet.refuse(~named & (counts > 0), "has a count but no taxon. Name it, if only as 'unidentified'.")
    sheet.refuse(counts < 0, "has a negative count. Correct it.")
    if taxa > MOST_TAXA:
        raise InputError(sheet.path, f"it has {taxa:,} taxa, and the limit is {MOST_TAXA:,}. Split it by group.")


def _warn_of_pooling(
    labels: dict[str, list[str]], names: list[str], station: NDArray, sample: NDArray, work: Work
) -> None:
    if repeats := sum(n > 1 for (_, name), n in Counter(zip(sample, names, strict=True)).items() if name):
        work.warn(
            f"{repeats:,} taxa are listed twice in a sample, and were added up. "
            "If they are replicates, add a column 'replicate'."
        )
    if "date" in labels and pd.Series(labels["date"]).replace("", None).groupby(station).nunique().max() > 1:
        work.warn("Samples from different dates were pooled at some stations. Split the table to keep them apart.")


def _first_values(sheet: Sheet, station: NDArray) -> tuple[Sheet, list[int]]:
    """A row for each station, and the columns in which no station has a second value."""
    texts = sheet.cells.map(label_of)
    gaps = texts.map(str.casefold).isin(_GAPS)
    filled = sheet.cells.mask(texts == "").groupby(station).first()
    known = sheet.cells.mask(gaps).groupby(station)
    cells = known.first().astype(object).where(known.count() > 0, filled)
    cells.index = sheet.cells.index[np.unique(station, return_index=True)[1]]
    constant = (known.nunique().max() <= 1) & filled.notna().any()
    return replace(sheet, cells=cells), list(constant.index[constant])
