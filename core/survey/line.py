"""One stored line: the corrected soundings of one sonar file at one frequency. See docs/formats.md."""

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..acoustics.sonar_equation import TERMS
from ..compiled import f4, i4, kernel, span
from ..errors import InputError
from ..files.crs import Projection
from ..sonar.records import bytes_in
from ..work import checkpoint

FORMAT, FORMAT_VERSION = "benthoscope line", 1
DESCRIPTION = "line.json"

# `x` and `y` count from the line's origin, which keeps them to millimetres in single precision.
SOUNDING_COLUMNS: dict[str, np.dtype] = {
    **dict.fromkeys(("x", "y", "depth", "angle", "incidence", "backscatter", "recorded"), np.dtype("<f4")),
    "beam": np.dtype("<i2"),
    "sector": np.dtype("u1"),
}
STORED_PING = np.dtype([("first", "<i8"), ("number", "<i8"), ("time", "<f8"), ("head", "<u2"), ("mode", "u1")])
BLOCK = np.dtype([("ping", "<i8"), ("bounds", "<f8", 4), ("altitude", "<f8")])
TABLES: dict[str, np.dtype] = {
    **SOUNDING_COLUMNS,
    "pings": STORED_PING,
    "blocks": BLOCK,
    "terms": np.dtype([("values", "<f4", len(TERMS))]),
}  # A line has the last only if that was asked for.

RUN = 1 << 20  # Soundings read at a time
_FARTHEST = 1e10  # From the origin of any CRS
_BOUNDED = {"x", "y", "angle", "backscatter"}  # Columns that sizes and shapes are worked out from


@dataclass(frozen=True)
class Spacing:
    """A line's typical distances, in metres."""

    along: float  # Between pings of one head
    per_ping: float  # Track for each stored ping, whichever head made it
    across: float  # Between beams
    swath: float
    altitude: float


@dataclass(frozen=True)
class Run:
    """Consecutive pings of a line."""

    line: "Line"
    start: int
    stop: int

    def pings(self) -> NDArray:
        return self.line.table("pings", [(self.start, self.stop)])

    def read(self, *columns: str) -> list[NDArray]:
        """The index of each ping's first sounding, then the total; and then these columns.

        `backscatter` has the line's levelling in it.
        """
        checkpoint()
        first = self.line.first(self.start, self.stop)
        found = {name: self.line.table(name, [(int(first[0]), int(first[-1]))]) for name in columns}
        for name in found.keys() & _BOUNDED:
            if _count_wild(found[name]):
                raise _damaged(self.line.folder / f"{name}.npy")
        if "backscatter" in found and (self.line.offset or self.line.steps):
            found["backscatter"] = found["backscatter"] + self.levelling()
        return [first - first[0], *found.values()]

    def levelling(self) -> NDArray | np.float32:
        """The dB that levelling adds to each sounding, or to them all."""
        if not self.line.steps:
            return np.float32(self.line.offset)
        first, sector = self.read("sector")
        groups, group = np.unique(setting_keys(self.pings()), return_inverse=True)
        table = np.full((len(groups), 256), self.line.offset, np.float32)
        for key, value in self.line.steps:
            table[groups == key - key % 256, key % 256] += value
        return _looked_up(table, group, first, sector)


@dataclass(frozen=True)
class Line:
    folder: Path
    name: str
    frequency: float  # Nominal, kHz; 0 if unknown
    projection: Projection
    origin: tuple[float, float]
    pings: int
    soundings: int
    spacing: Spacing
    offset: float = 0.0  # dB to add, which levels it with the other lines
    steps: tuple[tuple[int, float], ...] = ()  # Likewise for some of the `setting_keys`

    @classmethod
    def open(cls, folder: Path, frequency: float) -> "Line":
        try:
            stored = json.loads((folder / DESCRIPTION).read_text(encoding="utf-8"))
            if stored["version"] > FORMAT_VERSION:
                raise InputError(folder.parent, "a newer Benthoscope wrote this survey. Upgrade to open it.")
            line = cls(
                folder, stored["name"].encode(errors="replace").decode(), frequency, Projection(**stored["projection"]),
                (float(stored["origin"][0]), float(stored["origin"][1])),
                int(stored["pings"]), int(stored["soundings"]), Spacing(**stored["spacing"]),
            )  # fmt: skip
            if not line._is_possible():
                raise ValueError("impossible values")
        except (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise _damaged(folder / DESCRIPTION) from error
        line._check_tables()
        return line

    def _is_possible(self) -> bool:
        """The file may be a stranger's, and arrays are made to these sizes."""
        spacing = self.spacing
        return (
            0 < self.pings <= self.soundings
            and all(1e-9 < size < 1e7 for size in (*vars(spacing).values(), self.projection.unit))
            and spacing.per_ping <= spacing.along <= spacing.per_ping * 2**16
            and all(abs(value) < _FARTHEST for value in self.origin)
            and isinstance(self.projection.crs, str)
        )

    def _check_tables(self) -> None:
        """That they are as long as was said, and that the blocks cover the pings."""
        _, _, blocks = self.table("x", ()), self.table("pings", ()), self.blocks
        bounds, altitudes = blocks["bounds"], blocks["altitude"]
        if not (
            blocks["ping"][0] == 0
            and (np.append(blocks["ping"][1:], self.pings) > blocks["ping"]).all()
            and ((abs(bounds) < _FARTHEST).all() and (bounds[:, :2] <= bounds[:, 2:]).all())
            and ((altitudes >= 0) & (altitudes < _FARTHEST)).all()
        ):
            raise _damaged(self.folder / "blocks.npy")

    @cached_property
    def blocks(self) -> NDArray:
        return self.table("blocks").copy()  # A mapped file could not be moved on Windows.

    def table(self, name: str, stretches: Sequence[Sequence[int]] | None = None) -> NDArray:
        """A column of soundings, `pings` or `blocks`: all of it, or the rows from each start to its stop, joined."""
        path, dtype = f"{self.folder}/{name}.npy", TABLES[name]  # Making a Path takes as long as reading a run.
        try:
            with io.BufferedReader(io.FileIO(path), 16) as file:
                # The format fixes each table's type, so the header need not be parsed.
                zero = 10 + int.from_bytes(file.read(10)[8:], "little")
                count, rest = divmod(file.seek(0, io.SEEK_END) - zero, dtype.itemsize)
                if rest or count != {"pings": self.pings, "blocks": max(count, 1)}.get(name, self.soundings):
                    raise ValueError("the wrong length")
                rows = [(0, count)] if stretches is None else stretches
                found = bytes_in(file, [(zero + a * dtype.itemsize, zero + b * dtype.itemsize) for a, b in rows])
        except (OSError, ValueError) as error:
            raise _damaged(Path(path)) from error
        return np.frombuffer(found, dtype)

    def first(self, start: int, stop: int) -> NDArray:
        """The index of the first sounding of each of these pings, and of the one after them."""
        pings = self.table("pings", [(start, min(stop + 1, self.pings))])
        first = np.append(pings["first"], self.soundings)[: stop - start + 1]
        if (
            len(first) != stop - start + 1
            or first[0] < 0
            or first[-1] > self.soundings
            or (first[1:] <= first[:-1]).any()
        ):
            raise _damaged(self.folder / "pings.npy")
        return first

    def runs(self, start: int = 0, stop: int | None = None, soundings: int = RUN) -> Iterator[Run]:
        """The line, or some of its pings, in runs that are small enough to hold."""
        stop = self.pings if stop is None else stop
        step = max(soundings * self.pings // self.soundings, 1)
        return (Run(self, ping, min(ping + step, stop)) for ping in range(start, stop, step))


def setting_keys(pings: NDArray) -> NDArray:
    """A number for each ping's head and mode. Adding a sector to it gives one for all three."""
    return np.asarray(pings["head"].astype(np.int64) << 16 | pings["mode"].astype(np.int64) << 8)


def setting_name(key: int) -> str:
    return f"{key >> 16}/{key >> 8 & 255}/{key & 255}"


@kernel
def _count_wild(values: NDArray) -> int:
    count = i4(0)
    for index in range(len(values)):
        count = i4(count + (not abs(values[index]) < f4(_FARTHEST)))
    return count


@kernel
def _looked_up(table: NDArray, rows: NDArray, first: NDArray, columns: NDArray) -> NDArray:
    found = np.empty(len(columns), table.dtype)
    for ping in range(len(rows)):
        for beam in span(first, ping):
            found[beam] = table[rows[ping], columns[beam]]
    return found


def _damaged(path: Path) -> InputError:
    return InputError(
        path.parents[1],
        f"{path.name} in {path.parent.name} is missing or damaged. If the survey was being written meanwhile, "
        "run this tool again. Otherwise correct the sonar files again.",
    )
