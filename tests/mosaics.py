"""Simulated side-scan mosaics whose classes are known."""

from dataclasses import dataclass

import numpy as np
from maps import centre, layer, write_map
from scipy import ndimage

NAMES = np.array(["mud", "fine sand", "rippled sand", "gravel"])


def smooth(rng, shape, width):
    """Noise with a unit variance, correlated over about `width` cells."""
    zoom = max(int(width / 4), 1)
    coarse = ndimage.gaussian_filter(rng.standard_normal([side // zoom + 2 for side in shape], "f4"), width / zoom)
    field = (ndimage.zoom(coarse, zoom, order=1) if zoom > 1 else coarse)[: shape[0], : shape[1]]
    return (field - field.mean()) / field.std()


@dataclass
class SideScan:
    grey: np.ndarray
    classes: np.ndarray
    artefacts: np.ndarray  # Within 4 m of a seam or a nadir
    cell: float

    @classmethod
    def simulated(cls, seed, side=600, cell=0.5, heading=20):
        """Lines 75 m apart lie on top of each other. Each has its own gain, a dark nadir and a ragged, dark edge, and
        fades across the track. The two sands have the same level, and differ only in texture."""
        rng, shape = np.random.default_rng(seed), (round(side / cell),) * 2
        south, east = np.indices(shape, "f4") * cell
        field = smooth(rng, shape, 50 / cell)
        classes = np.digitize(field, np.quantile(field, (0.25, 0.5, 0.75)))
        ripples = np.sin((east + 0.4 * south) * 2 * np.pi / 3 + 2 * smooth(rng, shape, 6 / cell))
        textures = [0, 0, 9 * ripples, 9 * smooth(rng, shape, 0.7 / cell)]
        grey = np.choose(
            classes, [level + texture for level, texture in zip((80, 110, 110, 140), textures, strict=True)]
        )
        grey = grey + 8 * rng.standard_normal(shape, "f4") + 3 * smooth(rng, shape, 15 / cell)
        turn = np.radians(heading)
        line, across = np.divmod(east * np.cos(turn) + south * np.sin(turn) + 2 * np.sin(south / 40) + 75, 75)
        grey += rng.normal(0, 5, int(line.max()) + 1)[line.astype(int)] + 14 * (0.5 - across / 75)
        grey -= 35 * (abs(across - 30) < 1.2) + 30 * (across > 73.5) * rng.random(shape, "f4") * 2
        artefacts = (abs(across - 30) < 4) | (across < 4) | (across > 71)
        return cls(grey.round().clip(1, 255).astype("u1"), classes, artefacts, cell)

    def write(self, path):
        return write_map(path, self.grey, size=self.cell, nodata=0, dtype="uint8")

    def stations(self, count, seed=0, margin=12):
        """As a surveyor would choose them: equally many in each class, and away from its edges."""
        rng, places = np.random.default_rng(seed), []
        for kind in range(len(NAMES)):
            inside = ndimage.minimum_filter(self.classes == kind, 2 * round(margin / self.cell) + 1)
            places += list(rng.choice(np.argwhere(inside), count // len(NAMES), replace=False))
        labels = [str(NAMES[self.classes[tuple(place)]]) for place in places]
        return layer([centre(*place, self.cell) for place in places], kind=labels)

    def errors(self, named):
        """The share of a map that is wrong at the artefacts, and elsewhere."""
        step = round(len(self.classes) / len(named))
        at = (slice(step // 2, None, step),) * 2
        wrong = named != NAMES[self.classes[at]]
        return wrong[self.artefacts[at]].mean(), wrong[~self.artefacts[at]].mean()
