"""Gaussian smoothing of stacks of small grids, several times as fast as SciPy's in single precision."""

import math

import numpy as np
from numpy.typing import NDArray

from ..compiled import kernel


def radius_of(sigma: float) -> int:
    return math.floor(2.3 * sigma + 0.3)


def blurred(layers: NDArray, sigma: float) -> NDArray:
    """Along the last two axes, with 0 beyond the edges. `sigma` is in cells."""
    weights = np.exp(-0.5 * (np.arange(radius_of(sigma) + 1) / sigma) ** 2)
    weights = (weights / (2 * weights.sum() - 1)).astype(np.float32)
    return _blurred(np.ascontiguousarray(layers, np.float32).reshape(-1, *layers.shape[-2:]), weights).reshape(
        layers.shape
    )


@kernel
def _blurred(layers: NDArray, weights: NDArray) -> NDArray:
    (count, height, width), radius = layers.shape, len(weights) - 1
    found, padded = np.empty_like(layers), np.zeros(width + 2 * radius, np.float32)
    middle, nothing = padded[radius : radius + width], np.zeros(width, np.float32)
    for index in range(count):
        for row in range(height):
            own, out = layers[index, row], found[index, row]
            for column in range(width):
                middle[column] = weights[0] * own[column]
            for step in range(1, radius + 1):
                above = layers[index, row - step] if row >= step else nothing
                below, weight = layers[index, row + step] if row + step < height else nothing, weights[step]
                for column in range(width):
                    middle[column] += weight * (above[column] + below[column])
            for column in range(width):
                out[column] = weights[0] * middle[column]
            for step in range(1, radius + 1):
                left, right, weight = padded[radius - step :], padded[radius + step :], weights[step]
                for column in range(width):
                    out[column] += weight * (left[column] + right[column])
    return found
