"""The rasters of one tile: classes, confidence, probabilities and the mosaic."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..rasters import grid as grids
from ..rasters.blur import Patchwork
from ..rasters.gaps import fill_gaps, small_gaps, spread
from ..rasters.grid import Grid, Tile, round_size
from ..survey.gridding import Gridding
from ..survey.line import Run
from .evidence import Evidence
from .fitting import Fit
from .labelling import Labeller
from .learning import Learnt
from .looks import Baseline
from .model import Model
from .offsets import Offsets


@dataclass(frozen=True)
class Scales:
    """Cells are labelled at about the size that the soundings support, and then joined or divided by a power of two."""

    labelled: Gridding
    grid: Grid  # Of the outputs
    metres: float

    @classmethod
    def of(cls, learnt: Learnt, cell_size: float | None) -> "Scales":
        survey = learnt.survey
        across, along = survey.typical("across"), survey.typical("along")
        each = np.clip(sum(line.soundings for line in survey.lines) / 1e6, 0.6, 1.7)  # Soundings, as time allows
        natural = round_size(max(learnt.coarse.metres / 5, 0.6 * max(across, along), math.sqrt(each * across * along)))
        output = Gridding.of(survey, cell_size or natural)
        power = int(np.clip(math.floor(math.log2(1.25 * natural / output.metres)), -math.log2(grids.TILE), 5))
        labelled = Gridding.of(survey, output.metres * 2.0**power)
        larger, times = (labelled if power > 0 else output).grid, 1 << abs(power)
        smaller = replace(larger, cell=larger.cell / times, height=larger.height * times, width=larger.width * times)
        inner, outer = (larger, smaller) if power > 0 else (smaller, larger)
        return cls(replace(labelled, grid=inner), outer, output.metres)

    @property
    def zoom(self) -> float:
        return self.grid.width / self.labelled.grid.width

    def resized(self, layers: NDArray) -> NDArray:
        """From labelled cells to output cells. NaN is missing."""
        if self.zoom >= 1:
            return layers.repeat(int(self.zoom), -1).repeat(int(self.zoom), -2) if self.zoom > 1 else layers
        times = round(1 / self.zoom)
        blocks = layers.reshape(len(layers), layers.shape[1] // times, times, -1, times)
        counts = np.isfinite(blocks).sum(axis=(2, 4), dtype=np.float32)
        return np.asarray(np.nansum(blocks, axis=(2, 4)) / np.where(counts > 0, counts, np.float32(np.nan)))


@dataclass(frozen=True)
class Mapper:
    baseline: Baseline
    offsets: Offsets
    model: Model
    labeller: Labeller
    scales: Scales
    naming: NDArray  # The chance of each of the map's classes, for each acoustic class and then for none of them
    levels: NDArray | None  # For a mosaic: each class's reference level at each frequency

    @classmethod
    def of(cls, learnt: Learnt, fit: Fit, scales: Scales, naming: NDArray, mosaic: bool) -> "Mapper":
        metres = scales.labelled.metres
        labeller = Labeller(fit.model.spreads, learnt.noise_cell / metres, learnt.coarse.metres / metres)
        levels = learnt.levels(fit) if mosaic else None
        return cls(learnt.baseline, learnt.offsets, fit.model, labeller, scales, naming, levels)

    @property
    def halo(self) -> int:
        return max(self.labeller.halo, self.scales.labelled.halo)

    @property
    def side(self) -> int:
        return round(grids.TILE / max(self.scales.zoom, 1))

    def tile(self, piece: tuple[Tile, Sequence[Run]]) -> tuple[Tile, list[NDArray]]:
        """The output tile; its probabilities of the map's classes and of the acoustic ones; and its mosaic."""
        tile, runs = piece
        gridding, area = self.scales.labelled, self._area(tile)
        shape, cells = (area.height, area.width), area.height * area.width
        radii, evidence = np.zeros(cells, np.uint8), Evidence.none(len(self.model), cells)
        bands, seen = {}, np.zeros(shape, bool)
        for band in sorted({self.baseline.lines[run.line].band for run in runs}):
            before = None if self.levels is None else (evidence.weights.copy(), evidence.misfits.copy())
            own = [run for run in runs if self.baseline.lines[run.line].band == band]
            for looks in self.baseline.looks(gridding, area, own, (seen.ravel(), radii)):
                evidence.add(self.model, self.offsets.taken_from(looks))
            if before and self.levels is not None:
                bands[band] = (evidence.weights - before[0], evidence.misfits - before[1], self.levels[:, band])

        def gaps(seen: NDArray) -> NDArray:
            return small_gaps(seen, gridding.gap, radii.reshape(shape))

        inside = Tile(tile.row - area.row, tile.column - area.column, tile.height, tile.width).slices
        surveyed = seen | (gaps(seen) > 0)
        patchwork = Patchwork.of(surveyed | spread(seen, self.labeller.margin))
        places = np.flatnonzero(patchwork.mask)

        def on_area(values: NDArray, shown: NDArray | slice = slice(None)) -> NDArray:
            layers = np.full((len(values), cells), np.nan, np.float32)
            for layer, own in zip(layers, values, strict=True):
                layer[places[shown]] = own[shown]
            return layers.reshape(-1, *shape)

        chances, odd = self.labeller(evidence.at(places), patchwork)
        named = np.einsum("kc,ki->ci", self.naming[:-1], chances * (1 - odd)) + self.naming[-1][:, None] * odd
        mosaic = np.full((0 if self.levels is None else self.levels.shape[1], *shape), np.nan, np.float32)
        for band, (weights, misfits, reference) in bands.items():
            with np.errstate(invalid="ignore", divide="ignore"):
                levels = misfits[:, places] / np.where(weights > 1e-3, weights, np.nan)[places] + reference[:, None]
            (level,) = on_area(np.rint(64 * (levels * chances).sum(axis=0))[None] / 64)
            mosaic[band] = fill_gaps(level, gaps(np.isfinite(level)))
        shown = np.flatnonzero(surveyed.ravel()[places])
        layers = (v[(slice(None), *inside)] for v in (on_area(named, shown), on_area(chances, shown), mosaic))
        placed = Tile(*(round(self.scales.zoom * value) for value in vars(tile).values()))
        return placed, [self.scales.resized(v) if len(v) else v for v in layers]

    def _area(self, tile: Tile) -> Tile:
        """With its halo, as far as the grid goes, and a margin for the gaps beyond that."""
        gridding = self.scales.labelled
        grown, margin = tile.grown(self.halo), gridding.halo
        top, left = max(grown.row, -margin), max(grown.column, -margin)
        bottom = min(grown.row + grown.height, gridding.grid.height + margin)
        return Tile(top, left, bottom - top, min(grown.column + grown.width, gridding.grid.width + margin) - left)
