"""Writing a line, a block of pings at a time."""

import io
import json
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from ..compiled import span, summing
from ..files.crs import Projection
from ..sonar.recording import first_indices
from ..work import checkpoint
from .line import BLOCK, DESCRIPTION, FORMAT, FORMAT_VERSION, RUN, STORED_PING, TABLES, Spacing, setting_keys
from .screening import Screened, Screening, missing_sectors

_BLOCK_PINGS = 32
_MOST_STRETCHES = 200


@dataclass(frozen=True)
class WrittenLine:
    """What the survey's index needs to know of a new line."""

    folder: Path
    name: str
    source: str
    band: tuple[float, float]  # Lowest and highest frequency, kHz
    tolerance: float  # The share by which another line's band may miss it and still be the same frequency
    pings: int
    soundings: int
    outline: shapely.MultiPolygon
    screened: Screened
    warnings: list[str]


@dataclass(frozen=True)
class Edges:
    """The two ends of each ping, as complex positions, and its altitude in the same units."""

    one: NDArray
    other: NDArray
    altitude: NDArray
    across: NDArray  # From one end to the other, to starboard
    track: NDArray  # Under the sonar

    @classmethod
    def of(cls, first: NDArray, soundings: Mapping[str, NDArray], unit: float) -> "Edges":
        ends = np.stack([first[:-1], first[1:] - 1])
        one, other = soundings["x"][ends] + 1j * soundings["y"][ends]
        tangents = np.tan(np.radians(soundings["angle"][ends]))
        spread, across = abs(tangents[1] - tangents[0]), (other - one) * np.sign(tangents[1] - tangents[0])
        by_swath = abs(other - one) / np.maximum(spread, 0.1)
        altitude = np.where(spread > 0.1, by_swath, abs(soundings["depth"][ends[0]]) * unit)
        return cls(one, other, altitude, across, one - np.exp(1j * np.angle(across)) * tangents[0] * altitude)


class LineWriter(ExitStack):
    def __init__(self, folder: Path, projection: Projection, origin: tuple[float, float], terms: bool = False) -> None:
        super().__init__()
        self.folder, self.projection, self.origin = folder, projection, origin
        self._begin([name for name in TABLES if terms or name != "terms"])

    def _begin(self, tables: Sequence[str]) -> None:
        self.folder.mkdir(parents=True)
        self.lengths = dict.fromkeys(tables, 0)
        self._files = {name: self.enter_context((self.folder / f"{name}.npy").open("wb")) for name in tables}
        for name, file in self._files.items():
            file.seek(len(_header(TABLES[name], 0)))
        self._shapes: list[tuple[NDArray, ...]] = []

    def append(self, pings: Mapping[str, Any], counts: NDArray, soundings: Mapping[str, NDArray]) -> None:
        """Add pings, each with `counts` soundings. Those with none are left out."""
        kept = counts > 0
        if not kept.any():
            return
        first = first_indices(counts[kept])
        stored = np.zeros(kept.sum(), STORED_PING)
        stored["first"] = first[:-1] + self.lengths["x"]
        for name, values in pings.items():
            stored[name] = np.broadcast_to(values, kept.shape)[kept]
        starts = first[:-1:_BLOCK_PINGS]
        blocks = np.zeros(len(starts), BLOCK)
        blocks["ping"] = self.lengths["pings"] + _BLOCK_PINGS * np.arange(len(starts))
        limits = [extreme.reduceat(soundings[axis], starts) for extreme in (np.minimum, np.maximum) for axis in "xy"]
        blocks["bounds"] = np.column_stack(limits) + np.tile(self.origin, 2)
        edges = Edges.of(first, soundings, self.projection.unit)
        groups = np.arange(len(stored)) // _BLOCK_PINGS
        blocks["altitude"] = np.bincount(groups, edges.altitude) / np.bincount(groups) / self.projection.unit
        tables = {**soundings, "pings": stored, "blocks": blocks}
        for name, file in self._files.items():
            file.write(np.ascontiguousarray(tables[name], TABLES[name]).data)
            self.lengths[name] += len(tables[name])
        summary = _summaries(first, *(np.asarray(soundings[name], TABLES[name]) for name in ("backscatter", "sector")))
        self._shapes.append((*vars(edges).values(), counts[kept], stored, *summary))

    def _keep(self, kept: NDArray, pings: NDArray, counts: NDArray) -> None:
        """Write the line again, with only some of its pings."""
        self.close()
        old, tables = self.folder.rename(self.folder.with_suffix(".all")), list(self.lengths)
        self._begin(tables)
        for some in np.array_split(np.arange(len(pings)), min(1 + counts.sum() // RUN, len(pings))):
            checkpoint()
            wanted, soundings = np.repeat(kept[some], counts[some]), {}
            for name in set(tables) - {"pings", "blocks"}:
                start = len(_header(TABLES[name], 0)) + TABLES[name].itemsize * int(pings["first"][some[0]])
                soundings[name] = np.fromfile(old / f"{name}.npy", TABLES[name], len(wanted), offset=start)[wanted]
            fields = {name: pings[name][some] for name in STORED_PING.names or () if name != "first"}
            self.append(fields, counts[some] * kept[some], soundings)
        shutil.rmtree(old)

    def _columns(self) -> list[NDArray]:
        return list(map(np.concatenate, zip(*self._shapes, strict=True)))

    def finish(
        self,
        name: str,
        source: Path,
        band: tuple[float, float],
        tolerance: float,
        history: Mapping[str, Any],
        screening: Screening,
    ) -> WrittenLine | None:
        """Complete the line without the pings that are rejected, unless it is empty. `history` says how it was made."""
        if not self._shapes:
            return None
        *_, across, track, counts, stored, levels, sectors = self._columns()
        metres = 1 / self.projection.unit
        reach = float(np.median(abs(across))) * metres / (2 if stored["head"].min() == stored["head"].max() else 1)
        screened = screening(track * metres, across * metres, levels, stored["head"], reach)
        warnings = [*screened.warnings(), *missing_sectors(sectors, setting_keys(stored))]
        if not screened.kept.all():
            self._keep(screened.kept, stored, counts)
        for table, file in self._files.items():
            file.seek(0)
            file.write(_header(TABLES[table], self.lengths[table]))
        one, other, altitude, _, _, counts, stored, *_ = self._columns()
        spacing = _spacing(one * metres, other * metres, altitude * metres, counts, stored["head"])
        pings, soundings = self.lengths["pings"], self.lengths["x"]
        description = {
            "format": FORMAT, "version": FORMAT_VERSION, "name": name, "source": source.name, "band": band,
            "projection": asdict(self.projection), "origin": self.origin, "pings": pings, "soundings": soundings,
            "spacing": asdict(spacing), **history,
        }  # fmt: skip
        (self.folder / DESCRIPTION).write_text(json.dumps(description, indent=1), encoding="utf-8")
        outline = _outline(np.column_stack([one, other]).astype(complex) + complex(*self.origin), spacing, 1 / metres)
        return WrittenLine(
            self.folder, name, source.name, band, tolerance, pings, soundings, outline, screened, warnings
        )


@summing
def _summaries(first: NDArray, level: NDArray, sector: NDArray) -> tuple[NDArray, NDArray]:
    """Each ping's mean level, and a bit for each of its sectors."""
    means, sectors = np.empty(len(first) - 1, np.float32), np.empty(len(first) - 1, np.uint32)
    for ping in range(len(means)):
        total, bits = 0.0, 0
        for beam in span(first, ping):
            total, bits = total + level[beam], bits | 1 << (sector[beam] & 31)
        means[ping], sectors[ping] = total / (first[ping + 1] - first[ping]), bits
    return means, sectors


@lru_cache
def _header(dtype: np.dtype, length: int) -> bytes:
    """The start of an .npy file. NumPy pads it so that its size does not depend on the length."""
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": (length,)}
    )
    return header.getvalue()


def _spacing(one: NDArray, other: NDArray, altitude: NDArray, counts: NDArray, heads: NDArray) -> Spacing:
    """Medians over the line. Pings are compared several apart, as positions may be held or swaths paired."""
    names, sizes = np.unique(heads, return_counts=True)
    head = heads == names[sizes.argmax()]
    centres, widths = (one + other)[head] / 2, abs(other - one)
    lag = min(16, len(centres) - 1)
    ahead = 1j * np.exp(1j * np.angle(other - one))[head]
    along = np.median(abs(((centres[lag:] - centres[:-lag]) / ahead[lag:]).real)) / lag if lag else 0.0
    height = max(float(np.median(altitude)), 0.01)
    along, across = (
        max(float(value), height / 2000) for value in (along, np.median(widths / np.maximum(counts - 1, 1)))
    )
    swath = max(float(np.median(widths)) * min(len(names), 2), across)
    return Spacing(along, along * float(head.mean()), across, swath, height)


def _outline(ends: NDArray, spacing: Spacing, unit: float) -> shapely.MultiPolygon:
    """The union of the convex hulls of stretches of the line, each about as long as the swath is wide."""
    step = max(len(ends) // _MOST_STRETCHES, round(spacing.swath / spacing.per_ping), 4)
    # About ten pings of each stretch, with the two that it shares with the next, as heads may take turns.
    some = np.unique([0, 1, *range(0, step, 1 + 2 * (step // 16)), step, step + 1])
    points = ends[np.minimum(np.arange(0, len(ends), step)[:, None] + some, len(ends) - 1)].reshape(-1, 2 * len(some))
    hulls = shapely.convex_hull(shapely.linestrings(points.real, points.imag))
    margin = unit * max(spacing.across, spacing.swath / 200)
    outline = shapely.simplify(shapely.union_all(hulls), margin / 2).buffer(margin, quad_segs=1)
    return shapely.multipolygons(shapely.get_parts(outline))
