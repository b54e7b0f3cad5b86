"""Writing the rasters that a model's predictions make."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import BenthoscopeError
from ..files.staging import Staging
from ..learn.grain_sizes import mean_size
from ..learn.model import Model
from ..rasters.aligned import cell_size
from ..rasters.features import scattered
from ..rasters.grid import Grid, Tile
from ..rasters.styles import APPLICABILITY, PROBABILITY, QUANTITY, Classes, Ramp
from ..rasters.writing import RasterOutputs
from ..work import Work

# Which of a tile's cells have a prediction, and those, as `Model.predict` gives them.
Predict = Callable[[Tile], tuple[NDArray, NDArray]]
_GRAIN_SIZE = replace(QUANTITY, colours=QUANTITY.colours[::-1], unit="phi")


@dataclass(frozen=True)
class ModelMap:
    model: Model
    outputs: Sequence[tuple[Path | None, Sequence[str], Ramp | Classes]]
    applicability: Path | None
    sizes: NDArray | None = None  # Each class's grain size, in phi

    @classmethod
    def of_classes(cls, model: Model, tool: Any) -> "ModelMap":
        outputs: Any = [
            (tool.output, ["class"], model.legend()),
            (tool.confidence, ["confidence"], PROBABILITY),
            (tool.probabilities, list(model.classes), PROBABILITY),
        ]
        return cls(model, outputs, tool.applicability)

    @classmethod
    def of_quantity(cls, model: Model, tool: Any) -> "ModelMap":
        outputs = [
            (tool.output, [model.field], QUANTITY),
            (tool.uncertainty, [f"standard error of {model.field}"], QUANTITY),
        ]
        return cls(model, outputs, tool.applicability)

    def with_sizes(self, target: Path | None, sizes: NDArray) -> "ModelMap":
        return replace(self, outputs=[*self.outputs, (target, ["mean_phi"], _GRAIN_SIZE)], sizes=sizes)

    def write(self, grid: Grid, tiles: Sequence[Tile], predict: Predict, sources: str, work: Work) -> None:
        counts = np.zeros(2, int)  # Of cells unlike the samples, and like them
        with Staging() as staging, RasterOutputs(staging, grid, work.workers) as rasters:
            for output in (*self.outputs, (self.applicability, ["applicability"], APPLICABILITY)):
                rasters.add(*output)

            def take(result: tuple[Tile, list[NDArray]]) -> None:
                rasters.write(result)
                if result[1]:
                    counts[:] += np.bincount(result[1][-1], minlength=2)[:2]

            work.reduce(partial(self._tile, predict), tiles, take)
            if not counts.any():
                raise BenthoscopeError(f"No cell has data in all of {sources}. Check that they show the same area.")
        unlike = counts[0] / counts.sum()
        work.log(f"Mapped {counts.sum():,} cells of {cell_size(grid):.3g} m.")
        tell = work.warn if unlike > 0.2 else work.log
        caveat = " The model's scores do not hold there: see APPLICABILITY." * bool(unlike >= 0.005)
        tell(f"{unlike:.0%} of the map is unlike any sample.{caveat}")

    def _tile(self, predict: Predict, tile: Tile) -> tuple[Tile, list[NDArray]]:
        covered, found = predict(tile)
        if not len(found):
            return tile, []
        values, like = found[:, :-1].astype(np.float32, copy=False), (found[:, -1] >= 0.5).astype(np.uint8)
        if self.model.classes:
            codes = scattered(self.model.codes(values), covered, self.model.legend().nodata)
            chances = values if self.outputs[2][0] else values[:, :0]  # They are large, and seldom wanted.
            layers = [codes, scattered(values.max(axis=1), covered), scattered(chances, covered)]
        else:
            layers = list(scattered(values, covered))
        if self.sizes is not None:
            layers.append(scattered(mean_size(values, self.sizes), covered))
        return tile, [*layers, scattered(like, covered, APPLICABILITY.nodata)]
