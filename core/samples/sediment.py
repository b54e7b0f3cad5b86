"""Grain-size statistics and the names of sediments. Sizes are in phi, the negative of log2 of millimetres.

A sample that lies exactly on a limit goes to the class that has more gravel, or else more sand.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

GRAVEL, MUD, CLAY = -1.0, 4.0, 8.0
FOLK_GRAVEL, FOLK_SAND = (5, 30, 80), (0.1, 0.5, 0.9)
# By rising share of gravel, and then of sand in the rest.
FOLK = (
    ("M", "sM", "mS", "S"),
    ("(g)M", "(g)sM", "(g)mS", "(g)S"),
    ("gM", "gM", "gmS", "gS"),
    ("mG", "mG", "msG", "sG"),
    ("G", "G", "G", "G"),
)
FOLK_7 = {
    **{
        f"{trace}{code}": name
        for trace in ("", "(g)")
        for code, name in zip(FOLK[0], ("mud", "sandy mud", "muddy sand", "sand"), strict=True)
    },
    **dict.fromkeys(("gS", "sG", "G"), "coarse"),
    **dict.fromkeys(("gM", "gmS", "mG", "msG"), "mixed"),
}
FOLK_5 = {code: "mud to muddy sand" if "mud" in name else name for code, name in FOLK_7.items()}
WENTWORTH = {
    -8: "boulder", -6: "cobble", -2: "pebble", -1: "granule", 0: "very coarse sand", 1: "coarse sand",
    2: "medium sand", 3: "fine sand", 4: "very fine sand", 5: "coarse silt", 6: "medium silt", 7: "fine silt",
    8: "very fine silt", np.inf: "clay",
}  # fmt: skip
SHEPARD = (
    "clay", "silty clay", "sandy clay", "clayey silt", "silt", "sandy silt", "sand-silt-clay", "clayey sand",
    "silty sand", "sand",
)  # fmt: skip
_TINY = 1e-9


@dataclass(frozen=True)
class Sieving:
    phi: NDArray  # The apertures, from the coarsest
    retained: NDArray  # Per cent on each and on all coarser ones, shape (samples, sieves). The rest is in the pan.

    def percentile(self, percent: float) -> NDArray:
        """Interpolated in phi. NaN where it falls in the pan, or among the grains on the top sieve."""
        after = (self.retained < percent - _TINY).sum(axis=1)
        inside, rows = np.clip(after, 1, len(self.phi) - 1), np.arange(len(after))
        low, high = self.retained[rows, inside - 1], self.retained[rows, inside]
        phi = self.phi[inside - 1] + (percent - low) / np.maximum(high - low, _TINY) * np.diff(self.phi)[inside - 1]
        return np.where((after < len(self.phi)) & (self.retained[:, 0] <= percent + _TINY), phi, np.nan)

    def coarser_than(self, phi: float) -> NDArray:
        """Per cent. A sieve of 62 or 63 µm stands for 62.5. NaN if grains beyond the sieves might be either side."""
        sieves = np.where(abs(self.phi - phi) < 0.04, phi, self.phi)
        between, below = math.modf(np.interp(phi, sieves, np.arange(len(sieves))))
        low, high = self.retained[:, int(below)], self.retained[:, int(below) + (between > 0)]
        share = low + between * (high - low)
        unknown = ((phi < sieves[0]) & (share > _TINY)) | ((phi > sieves[-1]) & (share < 100 - _TINY))
        return np.where(unknown, np.nan, share)

    def folk_and_ward(self) -> dict[str, NDArray]:
        """The graphic statistics of Folk and Ward (1957)."""
        p5, p16, p25, p50, p75, p84, p95 = map(self.percentile, (5, 16, 25, 50, 75, 84, 95))
        return {
            "mean_phi": (p16 + p50 + p84) / 3,
            "sorting": (p84 - p16) / 4 + (p95 - p5) / 6.6,
            "skewness": (p16 + p84 - 2 * p50) / (2 * (p84 - p16)) + (p5 + p95 - 2 * p50) / (2 * (p95 - p5)),
            "kurtosis": (p95 - p5) / (2.44 * (p75 - p25)),
        }


def wentworth(phi: float) -> str | None:
    return next((name for finest, name in WENTWORTH.items() if phi <= finest + _TINY), None)


def folk(gravel: float, sand: float, mud: float, trace: float = 0.01) -> str | None:
    """Folk's (1954) code, from percentages."""
    if math.isnan(gravel + sand + mud):
        return None
    row = sum(gravel >= limit - _TINY for limit in (trace, *FOLK_GRAVEL))
    return FOLK[row][sum(sand >= (limit - _TINY) * (sand + mud) for limit in FOLK_SAND)]


def shepard(sand: float, mud: float, clay: float) -> str | None:
    """Shepard's (1954) name, which ignores gravel. Sand needs no split of the mud into silt and clay."""
    total = sand + mud
    if not total > 0:
        return None
    if sand / total >= 0.75 - _TINY:
        return "sand"
    if math.isnan(clay):
        return None
    shares = {"sand": sand / total, "silt": (mud - clay) / total, "clay": clay / total}
    first, second, last = sorted(shares, key=lambda name: -shares[name])
    if shares[first] >= 0.75 - _TINY:
        return first
    return "sand-silt-clay" if shares[last] >= 0.2 - _TINY else f"{second}{'ey' if second == 'clay' else 'y'} {first}"
