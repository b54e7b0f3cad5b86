"""A beam's level from its seabed-image samples or snippets."""

import math

import numpy as np
from numpy.typing import NDArray

from ..compiled import decibels, exponential, f4, kernel


@kernel
def image_levels(samples: NDArray, counts: NDArray, scale: float) -> NDArray:
    """The mean intensity of each run of samples in dB, or NaN. Samples beyond 200 dB either way mark gaps."""
    levels, at = np.empty(len(counts), np.float32), 0
    for beam in range(len(counts)):
        total, used = 0.0, 0
        for sample in samples[at : at + counts[beam]]:
            if abs(sample * scale) < 200:
                total, used = total + exponential(f4(sample * scale * math.log(10) / 10)), used + 1
        levels[beam], at = decibels(f4(total / used)) if used else np.nan, at + counts[beam]
    return levels
