"""Surveys of seabeds with known classes and the faults of real data, made without any of the product's code."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize
from synthetic import EAST, NORTH, beam_table, patches, smooth_field

# For each class: its level at 45 degrees, its glint over its level at nadir, the glint's width, and its cosine's power
CURVES = {
    "levels": [(-33, 10, 6, 2.0), (-30, 8, 7, 2.0), (-27, 5, 8, 2.0), (-24, 3, 9, 2.0)],
    "shapes": [(-32, 10, 6, 2.0), (-28, 9, 10, 3.2), (-28, 0, 8, 0.8), (-24, 3, 9, 1.6)],
}


def response(curve, incidence):
    level, glint, width, power = curve
    shape = np.cos(np.radians(incidence)) ** power + 10 ** (glint / 10) * np.exp(-0.5 * (incidence / width) ** 2)
    return level + 10 * np.log10(shape / np.cos(np.radians(45)) ** power)


@dataclass(frozen=True)
class Scene:
    seed: int = 0
    kind: str = "levels"
    classes: int = 4
    size: float = 45  # Of the patches, in metres
    layout: str = "patches"  # Or 'bands', in which a class touches only the next, or 'rare'
    blur: float = 0  # The width of the transitions between bands, as a share of the field's spread
    variation: float = 0.5  # dB within each class
    grain: float = 20  # Metres across which that varies
    noise: float = 2.5
    looks: int = 0  # If not 0, the noise is the speckle of so many samples
    lines: int = 5
    pings: int = 600
    spacing: float = 70  # The swath is 107 m wide.
    offsets: float = 0  # The spread of the lines' offsets, and twice that of the sides'
    bad_pings: float = 0
    outliers: float = 0
    relief: float = 0  # Metres

    def membership(self, x, y):
        """The class from 0, with fractions in a gradual transition."""
        if self.layout == "patches":
            return patches(self.seed, self.classes, self.size)(x, y)
        if self.layout == "rare":
            spot = np.hypot(x - 100, y - 120) < 20
            return np.where(spot, self.classes - 1, patches(self.seed, self.classes - 1, self.size)(x, y))
        field = smooth_field([self.seed, 9], 1.5 * self.size)(x, y)
        cuts = {2: [0], 3: [-0.43, 0.43], 4: [-0.67, 0, 0.67]}[self.classes]
        return sum(np.clip(0.5 + (field - cut) / max(self.blur, 1e-9), 0, 1) for cut in cuts)

    def truth(self, x, y):
        return np.rint(self.membership(x, y)).astype(int)

    def level(self, x, y, incidence):
        place = self.membership(x, y)
        curves = CURVES[self.kind][:: 2 if self.classes == 2 else 1][: self.classes]
        mixed = sum(np.clip(1 - abs(place - k), 0, 1) * response(curve, incidence) for k, curve in enumerate(curves))
        return mixed + self.variation * smooth_field([self.seed, 7], self.grain)(x, y)

    def table(self):
        rng = np.random.default_rng([self.seed, 1])
        rows = beam_table(lambda x, y, angle: 0, lines=self.lines, spacing=self.spacing, pings=self.pings, noise=0)
        line, x, y = rows.line.str[1:].astype(int).to_numpy(), rows.x.to_numpy() - EAST, rows.y.to_numpy() - NORTH
        angle, bed = np.radians(rows.angle.to_numpy()) * (1 - 2 * (line % 2)), smooth_field([self.seed, 8], 90)
        east, north = (self.relief * (bed(x + a, y + b) - bed(x - a, y - b)) / 4 for a, b in ((2, 0), (0, 2)))
        cosine = (np.cos(angle) - np.sin(angle) * east) / np.sqrt(1 + east**2 + north**2)
        rows["depth"], rows["incidence"] = 25 + self.relief * bed(x, y), np.degrees(np.arccos(cosine.clip(0.05, 1)))
        noise = rng.normal(0, self.noise, len(x))
        level = self.level(x, y, rows.incidence.to_numpy())
        level += 10 * np.log10(rng.gamma(self.looks, 1 / self.looks, len(x))) if self.looks else noise
        sides = rng.normal(0, self.offsets, (self.lines, 1)) + rng.normal(0, self.offsets / 2, (self.lines, 2))
        level += (sides + self.offsets * np.array([0.5, -0.5]))[line, (rows.angle >= 0).to_numpy(int)]
        bursts = (rng.random(self.lines * self.pings // 4) < self.bad_pings) * rng.uniform(
            3, 12, self.lines * self.pings // 4
        )
        level -= np.repeat(bursts, 4)[line * self.pings + rows.ping]
        level += (rng.random(len(x)) < self.outliers) * rng.uniform(-25, 25, len(x))
        return rows.assign(backscatter=level).round(2)


def wrong(cells, truth):
    """The share of a map that is wrong, when its classes are paired one to one with the true ones."""
    mapped = np.isfinite(cells.values)
    table = pd.crosstab(cells.values[mapped], truth(cells.x[mapped], cells.y[mapped]))
    return 1 - table.to_numpy()[optimize.linear_sum_assignment(table, maximize=True)].sum() / mapped.sum()
