"""From a volume to what the networks see: its sediment, levelled and on cells of one size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..work import Work
from .surface import Sediment, find_sediment, following
from .volumes import read_envelopes
from .windows import Windows

MOST_LAYERS = 96
CELLS_ALONG_AN_ANIMAL = 15


@dataclass(frozen=True)
class Scan:
    """A volume whose sediment has been found. The echoes stay in the file."""

    path: Path
    holds: str
    spacing: float  # mm
    sediment: Sediment

    @property
    def shape(self) -> tuple[int, ...]:
        return self.sediment.top.shape

    @property
    def square_metres(self) -> float:
        return math.prod(self.shape) * (self.spacing / 1000) ** 2


def find_scans(paths: Sequence[Path], holds: str, spacing: float, to_multiple: bool, work: Work) -> list[Scan]:
    def scan(path: Path) -> Scan:
        envelopes, content = read_envelopes(path, holds)
        return Scan(path, content, spacing, find_sediment(envelopes, to_multiple))

    scans = work.map(scan, paths)
    work.log(f"The volumes were read as {' and '.join(sorted({scan.holds for scan in scans}))}.")
    for lacking, echo, extent in (
        ([scan for scan in scans if not scan.sediment.top.any()], "sediment surface", "from the start"),
        ([scan for scan in scans if to_multiple and not scan.sediment.multiple], "surface multiple", "to the end"),
    ):
        if lacking:
            work.warn(
                f"No {echo} was found in {len(lacking)} of the volumes, such as {lacking[0].path.name}, so they were "
                f"searched {extent} of the record. That is right if they were cropped already."
            )
    return scans


@dataclass(frozen=True)
class Core:
    scan: Scan
    echoes: NDArray  # Logarithms of the ratio to the usual level at that depth, shape (x, y, layers)
    windows: Windows
    intensities: NDArray  # Each window's mean and maximum amplitude, as recorded

    @property
    def name(self) -> str:
        return self.scan.path.stem


@dataclass(frozen=True)
class CoreRecipe:
    spacing: float  # Of the training scans, mm
    cell: float  # mm
    window: float  # mm
    margin: float  # mm
    to_multiple: bool
    thinnest: int  # Of the training volumes' sediments, in samples
    thickest: int

    @property
    def step(self) -> float:
        """The samples in a layer."""
        return max(self.thickest / MOST_LAYERS, 1)

    def windows(self, spacing: float) -> Windows:
        return Windows(max(round(self.window / spacing), 1), self.margin / spacing)

    def core(self, scan: Scan) -> Core:
        sediment, (envelopes, _) = scan.sediment, read_envelopes(scan.path, scan.holds)
        thickness, samples = sediment.bottom - sediment.top, np.arange(sediment.thickness)
        layers = np.arange(self.step / 2, max(self.thickest, len(samples)), self.step).astype(int)
        means, maxima = np.empty((2, *scan.shape))
        levels = np.empty((*scan.shape, len(layers)), np.float32)
        for x in range(len(envelopes)):
            row = following(envelopes[x : x + 1], sediment.top[x : x + 1], samples)[0]
            inside = samples < thickness[x, :, None]
            means[x], maxima[x] = row.mean(axis=1, where=inside), row.max(axis=1, where=inside, initial=0)
            levels[x] = ndimage.uniform_filter1d(row, round(self.step)).take(layers, 1, mode="clip")
        echoes = _relative(levels, layers < thickness[..., None])
        cells = [max(round(side * scan.spacing / self.cell), 1) for side in scan.shape]
        windows = self.windows(scan.spacing)
        return Core(scan, resized(echoes, cells).astype(np.float16), windows, windows.intensities(means, maxima))


def _relative(levels: NDArray, inside: NDArray) -> NDArray:
    """Dividing each layer by its median undoes the instrument's gain and the sediment's attenuation."""
    echoes = np.zeros_like(levels)
    for layer in np.flatnonzero((inside & (levels > 0)).any(axis=(0, 1))):
        values = levels[..., layer][inside[..., layer]]
        usual = max(np.median(values), 0.3 * values.mean())  # Coarse whole numbers may have a median of 0.
        echoes[..., layer][inside[..., layer]] = np.log((values / usual + 0.5) / 1.5)
    return echoes


def resized(values: NDArray, shape: Sequence[int]) -> NDArray:
    """Onto another grid over the same area. Each new cell is the mean of what it covers, so totals are kept."""
    for axis, count in enumerate(shape):
        if count != (old := values.shape[axis]):
            edges = np.linspace(0, old, count + 1)
            covered = np.diff(np.clip(edges[:, None] - np.arange(old), 0, 1), axis=0) * count / old
            values = np.moveaxis(np.tensordot(covered.astype(np.float32), values, (1, axis)), 0, axis)
    return values
