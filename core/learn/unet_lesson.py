"""From samples to what a U-Net learns from and is tested on."""

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.typing import NDArray

from ..rasters.aligned import cell_size
from ..rasters.features import FeatureGrid
from ..rasters.grid import Grid
from ..work import Work
from .patch_samples import Sampler
from .places import Places
from .stations import Stations
from .training import Lesson
from .unet import REACH, UNet
from .unet_ground import Ground, ground_round
from .unet_training import Crops, trained, untrained
from .validation import Design, HeldOut

MOST_PLACES = 3000
_FARTHEST = 6  # Cells between a place in a polygon and one that takes its label


@dataclass(frozen=True)
class Labelling:
    """Which cells the samples label. Lengths are in the network's cells."""

    grid: Grid
    stations: Stations
    radius: float  # Round a point or a line

    @property
    def reach(self) -> float:
        """The farthest that a labelled cell lies from its place."""
        return max(self.radius + 1, _FARTHEST * shapely.area(self.stations.shapes).any())

    @property
    def buffer(self) -> float:
        """In metres. No labelled cell is so near to a held-out place that the network sees one from the other."""
        return (REACH + self.reach) * cell_size(self.grid)

    def area_of(self, label: str, positions: NDArray) -> shapely.Geometry:
        """As far as it lies within reach of these."""
        shapes = self.stations.shapes[self.stations.values == label]
        margin = (self.reach + self.radius + 1) * max(self.grid.cell, self.grid.cell_height)
        boxes = shapely.box(*(positions - margin).T, *(positions + margin).T)
        shapes = shapes[np.unique(shapely.STRtree(shapes).query(boxes)[1])]
        radius = self.radius * math.sqrt(self.grid.cell * self.grid.cell_height)
        return shapely.union_all(shapely.buffer(shapes, np.where(shapely.area(shapes) > 0, 0, radius)))

    def in_blocks(self) -> tuple[Stations, str] | None:
        """Polygons that are too wide to hold out whole, as evenly spaced points that are grouped in blocks."""
        shapes = shapely.intersection(self.stations.shapes, shapely.box(*self.grid.bounds))
        if self.stations.groups is not None or not (area := shapely.area(shapes).sum()):
            return None
        corner, end = shapely.total_bounds(shapes).reshape(2, 2)
        side = min(4 * REACH * self.grid.cell, math.sqrt((end - corner).prod()) / 2)
        counts = np.clip(np.rint((end - corner) / side), 1, 6)
        bounds, sides = shapely.bounds(shapes), (end - corner) / counts
        if area < 0.25 * (end - corner).prod() and not (bounds[:, 2:] - bounds[:, :2] > sides).any():
            return None
        shapes = np.where(shapely.is_empty(shapes), shapely.centroid(self.stations.shapes), shapes)  # To be reported
        spacing = max(math.sqrt(area / MOST_PLACES), 2 * self.grid.cell)
        places = Places.of(shapes, 1, spacing, MOST_PLACES)
        blocks = np.clip((places.positions - corner) // sides, 0, counts - 1).astype(int) @ (6, 1)
        points = replace(self.stations[places.stations], shapes=shapely.points(places.positions), groups=blocks)
        return points, "blocks of the area, whose polygons were sampled evenly"


@dataclass(frozen=True)
class Course:
    """A lesson, and the ground round its places."""

    lesson: Lesson
    positions: NDArray  # Of the places, in the rasters' CRS
    ground: Ground
    epochs: int

    @classmethod
    def of(
        cls, lesson: Lesson, sampler: Sampler, labelling: Labelling, scene: FeatureGrid, epochs: int, work: Work
    ) -> "Course":
        positions = sampler.positions(lesson.places)
        areas = [labelling.area_of(name, positions[lesson.examples.y == y]) for y, name in enumerate(lesson.classes)]
        ground = ground_round(scene, positions, lesson.examples.y, areas, labelling.reach, work)
        return cls(lesson, positions, ground, epochs)

    def network(self, start: UNet, rows: NDArray) -> UNet:
        """Trained on some places. Without weights to start from, its scaling comes from them too."""
        examples = self.lesson.examples
        present, y = np.unique(examples.y[rows], return_inverse=True)
        own = replace(examples[rows], x=rows, y=y, classes=len(present))
        fitting, tuning, every = (
            Crops(self.ground, part.x, present[part.y], part.balanced()) for part in (*own.split(), own)
        )
        start = start if start.weights else untrained(start, every)
        return trained(start, fitting, tuning, every, self.epochs, examples.seed)

    def held_out(self, start: UNet, design: Design, work: Work) -> HeldOut:
        def fold(pair: tuple[NDArray, NDArray]) -> tuple[NDArray, NDArray]:
            rest, rows = pair
            return rows, self.ground.probabilities(self.network(start, rest), rows)

        alone = work.at_most(1)  # Networks take turns anyway, and each thread would keep its memory.
        return HeldOut.of(self.lesson.examples, design, alone.map(fold, design.pairs()))
