"""From a beam table to stored lines. Its rows may come in any order, and it need not fit in memory."""

import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..about import version
from ..acoustics.sonar_equation import beam_geometry
from ..errors import InputError
from ..files.crs import transformer
from ..sonar.beam_table import BeamTable
from ..sonar.recording import first_indices
from ..work import checkpoint
from .frequencies import EXACT
from .index import line_name
from .intake import FileOutcome, Intake, NewLine, Profile, blocks
from .line_writer import Edges, LineWriter
from .medians import running_median
from .provenance import describe_calibration, describe_incidence
from .slopes import depth_gradients

if TYPE_CHECKING:
    import pandas as pd

MOST_LINES = 10_000
_SORTED_AT_ONCE = 2_000_000
_ROW = np.dtype(
    [("ping", "f8"), ("x", "f8"), ("y", "f8")]
    + [(name, "f4") for name in ("beam", "depth", "angle", "incidence", "backscatter", "recorded", "sector")]
)


def import_table(table: BeamTable, intake: Intake) -> FileOutcome:
    """Store one line for each of the table's lines and frequencies."""
    path = table.table.path
    with tempfile.TemporaryDirectory(dir=intake.folder) as scratch:
        spools, rows = _spool(table, intake, Path(scratch))
        lines = []
        for done, (key, spool) in enumerate(sorted(spools.items())):
            checkpoint(0.8 + 0.2 * done / len(spools))
            for number, part in enumerate(_stretches(spool), 1):
                name = key[0] if number == 1 else f"{key[0]} ({number})"
                if line := _store(spool, part, name, key[1], table, intake):
                    lines.append(line)
    if not lines:
        raise InputError(path, "no row has a position, depth, angle and backscatter. Export it with all four.")
    dropped = rows - sum(line.written.soundings for line in lines)
    warnings = (f"{dropped:,} rows had an empty or impossible value, and were dropped.",) if dropped else ()
    return FileOutcome(path, "Beam table", tuple(lines), warnings)


def _spool(table: BeamTable, intake: Intake, scratch: Path) -> tuple[dict[tuple[str, float], Path], int]:
    """Deal the usable rows into a file for each line and frequency. Gives those, and the number of rows."""
    path, total = table.table.path, 0
    spools: dict[tuple[str, float], Path] = {}
    sectors = None
    project = transformer(table.crs(intake.hints.crs), intake.projection.crs).transform
    for rows, done in table.chunks():
        checkpoint(0.8 * done)
        total += len(rows)
        records = np.empty(len(rows), _ROW)
        with np.errstate(over="ignore"):
            for name in _ROW.names or ():
                records[name] = rows.get(name, np.nan)
        records["x"], records["y"] = project(rows["x"].to_numpy(), rows["y"].to_numpy())
        usable = (
            (abs(records["x"]) < 1e9) & (abs(records["y"]) < 1e9) & ((rows["x"] != 0) | (rows["y"] != 0)).to_numpy()
        )
        usable &= (abs(records["ping"]) < 1e18) & ~(abs(records["beam"]) > 32767) & ~(abs(records["incidence"]) >= 90)
        usable &= (
            (abs(records["depth"]) < 12_000) & (abs(records["angle"]) < 89.9) & (abs(records["backscatter"]) < 300)
        )
        names, name_codes = _codes(rows.get("line"), len(rows))
        if "frequency" in rows:
            sectors = _sector_frequencies(rows[usable]) if sectors is None else sectors
            rows["frequency"] = rows["frequency"].replace(sectors)
        frequencies, frequency_codes = _codes(rows.get("frequency"), len(rows))
        codes = np.where(usable, name_codes * len(frequencies) + frequency_codes, np.nan)
        for code, members in rows.groupby(codes).indices.items():
            name, frequency = names[int(code) // len(frequencies)], frequencies[int(code) % len(frequencies)]
            key = (
                name or path.stem,
                round(frequency if frequency and frequency > 0 else intake.frequency or 0.0, 3),
            )
            if key not in spools and len(spools) == MOST_LINES:
                raise InputError(path, f"it has over {MOST_LINES:,} lines and frequencies. Check those columns.")
            with spools.setdefault(key, scratch / str(len(spools))).open("ab") as spool:
                spool.write(records[members].data)
    return spools, total


def _codes(column: "pd.Series | None", rows: int) -> tuple[list, NDArray]:
    """The distinct values after None, which stands for empty cells, and each row's index among them."""
    codes, values = (np.full(rows, -1), np.empty(0)) if column is None else column.factorize()
    return [None, *values.tolist()], codes + 1


def _sector_frequencies(rows: "pd.DataFrame") -> dict[float, float]:
    """One frequency for all, if they are close and each covers only a part of the swath, as a sonar's sectors do."""
    angles = rows.groupby("frequency")["angle"].agg(["min", "max"])
    partial = (angles["max"] - angles["min"] < 0.75 * (angles["max"].max() - angles["min"].min())).all()
    low, high = angles.index.min(), angles.index.max()
    return dict.fromkeys(angles.index, round((low + high) / 2)) if partial and high < 1.5 * low else {}


def _read(spool: Path, rows: range) -> NDArray:
    checkpoint()
    return np.fromfile(spool, _ROW, len(rows), offset=rows.start * _ROW.itemsize)


def _chunks(rows: range) -> list[range]:
    return [rows[start : start + _SORTED_AT_ONCE] for start in range(0, len(rows), _SORTED_AT_ONCE)]


def _stretches(spool: Path) -> list[range]:
    """The rows of each line. In a table that goes ping by ping, a new one starts where the numbers start again."""
    rows = range(spool.stat().st_size // _ROW.itemsize)
    rises, falls = [], []
    for chunk in _chunks(rows):
        steps = np.diff(_read(spool, rows[chunk.start : chunk.stop + 1])["ping"])
        if np.count_nonzero(steps) > 1 + len(steps) / 2:
            return [rows]
        rises += (chunk.start + 1 + np.flatnonzero(steps > 0)).tolist()
        falls += (chunk.start + 1 + np.flatnonzero(steps < 0)).tolist()
    restarts, others = sorted((falls, rises), key=len)
    return (
        [range(*ends) for ends in pairwise([0, *restarts, len(rows)])] if 5 * len(restarts) <= len(others) else [rows]
    )


def _sorted_parts(spool: Path, stretch: range) -> Iterator[tuple[NDArray, NDArray]]:
    """Rows in order of ping and beam, in parts that hold whole pings, with each ping's first row."""
    chunks = {chunk: np.unique(_read(spool, chunk)["ping"], return_counts=True) for chunk in _chunks(stretch)}
    pings, counts = map(np.concatenate, zip(*chunks.values(), strict=True))
    order = np.argsort(pings, kind="stable")
    cuts = np.unique(pings[order][np.unique(np.cumsum(counts[order]) // _SORTED_AT_ONCE, return_index=True)[1]])
    for low, high in pairwise([*cuts, np.inf]):
        parts = (_read(spool, chunk) for chunk, (own, _) in chunks.items() if own[-1] >= low and own[0] < high)
        rows = np.concatenate([part[(part["ping"] >= low) & (part["ping"] < high)] for part in parts])
        rows = rows[np.lexsort((np.where(np.isnan(rows["beam"]), rows["angle"], rows["beam"]), rows["ping"]))]
        yield rows, np.flatnonzero(np.diff(rows["ping"], prepend=np.nan, append=np.nan) != 0)


def _on_track(rows: NDArray, first: NDArray, intake: Intake) -> NDArray:
    """Which rows lie within reach of the track, which is a median over some beams and then over some pings."""
    counts = np.diff(first)
    some = (first[:-1, None] + counts[:, None] * np.linspace(0.1, 0.9, 5)).astype(int)
    middles = np.column_stack([np.median(rows[name][some], axis=1) for name in ("x", "y", "depth")])
    x, y, depth = np.repeat(running_median(middles.astype("f4"), 3, 1), counts, axis=0).T
    return np.asarray(np.hypot(rows["x"] - x, rows["y"] - y) < (1000 + 20 * abs(depth)) * intake.projection.unit)


def _store(spool: Path, part: range, name: str, frequency: float, table: BeamTable, intake: Intake) -> NewLine | None:
    path, profile, on_raster = table.table.path, Profile(), 0
    head = _read(spool, part[:1000])
    origin = (float(np.median(head["x"]).round()), float(np.median(head["y"]).round()))
    folder = intake.folder / line_name(path, intake, name, frequency, version())
    with LineWriter(folder, intake.projection, origin) as writer:
        for rows, first in _sorted_parts(spool, part):
            keep = _on_track(rows, first, intake)
            rows, counts = rows[keep], np.add.reduceat(keep, first[:-1], dtype=int)
            first = first_indices(counts[counts > 0])
            for window, core in blocks(len(first) - 1, len(rows)) if len(rows) else ():
                starts = first[window.start : window.stop + 1]
                soundings = _columns(rows[starts[0] : starts[-1]], starts - starts[0], origin)
                on_raster += _complete_incidence(soundings, starts - starts[0], origin, intake)
                own = starts[core.start : core.stop + 1]
                soundings = {key: values[own[0] - starts[0] : own[-1] - starts[0]] for key, values in soundings.items()}
                intake.calibrate(soundings, frequency)
                profile.add_levels(soundings["incidence"], soundings["backscatter"])
                lit = soundings["incidence"] < 90
                writer.append(
                    {"number": rows["ping"][own[:-1]], "time": np.nan},
                    np.add.reduceat(lit, own[:-1] - own[0], dtype=int),
                    {key: values[lit] for key, values in soundings.items()},
                )
        stated = "incidence" in table.table.columns or table.angle_is_incidence
        corrections = {
            "all terms": "Left as recorded: a beam table holds corrected levels.",
            "incidence": "As in the table." if stated else describe_incidence(intake, on_raster > 0),
            **describe_calibration(intake, frequency),
        }
        history = {"sonar": "Beam table", "corrections": corrections}
        written = writer.finish(name, path, (frequency, frequency), EXACT, history, intake.screening)
    return NewLine(written, corrections, profile) if written else None


def _columns(rows: NDArray, first: NDArray, origin: tuple[float, float]) -> dict[str, NDArray]:
    rank = np.arange(len(rows)) - np.repeat(first[:-1], np.diff(first))
    return {
        **{name: np.ascontiguousarray(rows[name]) for name in ("depth", "angle", "backscatter", "recorded")},
        "x": (rows["x"] - origin[0]).astype("f4"),
        "y": (rows["y"] - origin[1]).astype("f4"),
        "incidence": abs(rows["incidence"]),
        "beam": np.where(np.isnan(rows["beam"]), rank, rows["beam"]),
        "sector": np.nan_to_num(rows["sector"]).clip(0, 255).astype("u1"),
    }


def _complete_incidence(
    soundings: dict[str, NDArray], first: NDArray, origin: tuple[float, float], intake: Intake
) -> int:
    """Work out the incidences that the table lacks. Gives how many slopes came from the raster."""
    x, y, angle, missing = (
        soundings["x"],
        soundings["y"],
        soundings["angle"],
        np.isnan(soundings["incidence"]),
    )
    if not missing.any():
        return 0
    unit, tangent = intake.projection.unit, np.tan(np.radians(angle))
    edges = Edges.of(first, soundings, unit)
    starboard, track = np.exp(1j * np.angle(edges.across)).astype(complex), edges.track.astype(complex)
    gradients = depth_gradients(first, track, edges.altitude.astype(float), x, y, soundings["depth"], tangent, unit)
    on_raster = intake.prefer_raster(gradients, origin, x, y)
    direction = np.column_stack([starboard.real, starboard.imag])
    soundings["incidence"][missing] = beam_geometry(first, direction, tangent, np.zeros_like(x), *gradients)[1][missing]
    return on_raster
