"""What correcting a sonar file and importing a beam table have in common."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..acoustics.sonar_equation import TERMS
from ..acoustics.water import Water
from ..compiled import kernel
from ..files.crs import Projection
from ..rasters.bathymetry import Bathymetry
from ..sonar.formats import Hints
from .calibration import Calibration
from .line_writer import WrittenLine
from .screening import Screening

BLOCK_SOUNDINGS = 1 << 18
HALO = 40  # Pings read on each side of a block, so that results do not depend on where blocks end

# Once it has freed something this large, glibc keeps the memory of one block's arrays for the next.
# Until then it hands every page back to the system, and correction takes half as long again.
np.empty(31 << 20, np.uint8)


@dataclass(frozen=True)
class Intake:
    """The settings of a survey that is being made."""

    folder: Path = field(repr=False)
    projection: Projection
    water: Water
    bathymetry: Bathymetry | None = None
    frequency: float | None = None  # For pings that state none
    hints: Hints = field(default_factory=Hints)
    calibration: Calibration | None = None
    screening: Screening = field(default_factory=Screening)
    keep_terms: bool = False

    def calibrate(self, soundings: dict[str, NDArray], frequency: float) -> None:
        if curve := self.calibration and self.calibration.curve(frequency):
            soundings["backscatter"] = soundings["backscatter"] + np.interp(soundings["angle"], *curve).astype("f4")

    def prefer_raster(self, gradients: NDArray, origin: tuple[float, float], x: NDArray, y: NDArray) -> int:
        """Replace gradients by the bathymetry raster's where it has them, and say how many those were."""
        if self.bathymetry is None:
            return 0
        from_raster = self.bathymetry.gradients(x.astype(float) + origin[0], y.astype(float) + origin[1])
        covered = np.isfinite(from_raster).all(axis=0)
        gradients[:, covered] = from_raster[:, covered]
        return int(covered.sum())


def blocks(pings: int, soundings: int) -> Iterator[tuple[slice, slice]]:
    """The pings of each block with its halo, and where the block itself lies among them."""
    step = max(BLOCK_SOUNDINGS * pings // soundings, 1)
    for start in range(0, pings, step):
        low = max(start - HALO, 0)
        yield slice(low, start + step + HALO), slice(start - low, min(start + step, pings) - low)


@dataclass(frozen=True)
class Profile:
    """Sums over a sample of soundings for the report: the terms by beam angle, and levels by incidence."""

    ANGLES = np.arange(-89, 90, 2)
    INCIDENCES = np.arange(90) + 0.5

    terms: NDArray = field(default_factory=lambda: np.zeros((3, len(TERMS), 90)))  # Known values, their sum, and all
    levels: NDArray = field(default_factory=lambda: np.zeros((3, 90)))  # Count, sum and sum of squares

    def add_terms(self, angle: NDArray, terms: NDArray) -> None:
        _add_terms(self.terms, np.ascontiguousarray(angle), np.ascontiguousarray(terms))

    def add_levels(self, incidence: NDArray, level: NDArray) -> None:
        _add_levels(self.levels, incidence, level, 1 if len(level) < 100_000 else 17)

    def known(self) -> NDArray:
        """For each term, the share of soundings that it was worked out for."""
        return np.asarray(self.terms[0].sum(axis=1) / np.maximum(self.terms[2].sum(axis=1), 1))

    def __add__(self, other: "Profile") -> "Profile":
        return Profile(self.terms + other.terms, self.levels + other.levels)


@kernel
def _add_terms(sums: NDArray, angle: NDArray, terms: NDArray) -> None:
    for beam in range(len(angle)):
        if abs(angle[beam]) < 90:
            place = int(angle[beam] + 90.0) // 2
            for term in range(len(terms)):
                known = np.isfinite(terms[term, beam])
                sums[0, term, place] += known
                sums[1, term, place] += terms[term, beam] if known else 0
                sums[2, term, place] += 1


@kernel
def _add_levels(sums: NDArray, incidence: NDArray, level: NDArray, step: int) -> None:
    for beam in range(0, len(level), step):
        if incidence[beam] < 90:
            place = int(incidence[beam])
            sums[0, place] += step
            sums[1, place] += step * level[beam]
            sums[2, place] += step * level[beam] * level[beam]


@dataclass(frozen=True)
class NewLine:
    written: WrittenLine
    corrections: Mapping[str, str]  # What was done about each term, in words
    profile: Profile
    changes: tuple[str, ...] = ()  # The settings that changed along it


@dataclass(frozen=True)
class FileOutcome:
    """What became of one file."""

    path: Path
    sonar: str = ""
    lines: tuple[NewLine, ...] = ()
    warnings: tuple[str, ...] = ()
    problem: str = ""  # Why it was left out
    receipt: Path | None = None  # Where this is kept
    reused: bool = False  # Whether an earlier run did the work

    def all_warnings(self) -> list[str]:
        """With those of its lines."""
        found = [*self.warnings, *(warning for line in self.lines for warning in line.written.warnings)]
        if changes := dict.fromkeys(change for line in self.lines for change in line.changes):
            found.append(
                f"the sonar's {' and '.join(changes)} changed during the line. Look for a step in the mosaic there."
            )
        return list(dict.fromkeys(found))
