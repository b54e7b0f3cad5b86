"""Acoustic cores of sand with clams, mussels and stones, as a focused 500 kHz probe would scan them at 2 mm."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

SPACING = 2.0  # mm between scan points
SAMPLE = 0.5  # mm of range
_HEIGHT = 75.0  # mm from the probe to the sand
_ATTENUATION = 0.102  # dB per mm, each way
_BEAM, _PULSE = 1.4, 0.9  # mm, as standard deviations of amplitude
_SURFACE, _MULTIPLE, _NOISE = 16.0, 4.0, 0.06  # Amplitudes, where the top of the sand's speckle has 1


@dataclass(frozen=True)
class Body:
    """A kind of buried ellipsoid. Each pair is a range."""

    length: tuple[float, float]  # mm
    width: tuple[float, float]  # Of the length
    height: tuple[float, float]
    cover: tuple[float, float]  # mm of sand above it
    echo: tuple[float, float]  # Amplitude of its upper side
    passes: float  # The share of the amplitude that gets through it and back
    roughness: float  # mm


CLAM = Body((24, 38), (0.68, 0.82), (0.42, 0.55), (6, 40), (3.5, 7), 0.55, 0.05)
MUSSEL = Body((30, 48), (0.36, 0.48), (0.25, 0.35), (1, 20), (3.5, 8), 0.55, 0.05)
STONE = Body((12, 38), (0.6, 1.0), (0.4, 0.8), (3, 45), (3.5, 9), 0.25, 0.6)


@dataclass(frozen=True)
class SimulatedCore:
    envelopes: NDArray  # Indexed (x, y, depth)
    clams: NDArray  # Their scan points, shape (clams, 2)
    surface: NDArray  # The sample of the sand's echo at each scan point. Its multiple lies at twice that.


def demo_core(seed: int, number: int, shape: tuple[int, int] = (125, 100)) -> SimulatedCore:
    """Clams, clams with mussels, neither, and mussels, by turns, as in the clam study. All have stones."""
    rng = np.random.default_rng([seed, number])
    usual = np.array([(7, 0, 4), (6, 4, 3), (0, 0, 6), (0, 6, 4)][number % 4]) * np.prod(shape) / 12_500
    clams, mussels, stones = np.ceil(usual * rng.uniform(0.5, 1.5, 3)).astype(int)
    return simulate_core(rng, shape, [CLAM] * clams + [MUSSEL] * mussels + [STONE] * stones)


def simulate_core(rng: np.random.Generator, shape: tuple[int, int], bodies: list[Body]) -> SimulatedCore:
    """Every scatterer's echo is summed with its phase over the beam and the pulse, which makes the speckle."""
    ranges = np.arange(0, 2.4 * _HEIGHT, SAMPLE, dtype=np.float32)
    x, y = (np.indices(shape) * SPACING).astype(np.float32)
    slope = rng.normal(0, 0.012, 2)
    surface = _HEIGHT + rng.uniform(-5, 5) + slope[0] * (x - x.mean()) + slope[1] * (y - y.mean())
    surface = (surface + 0.7 * _smooth_noise(rng, shape, 8)).astype(np.float32)
    buried = ranges - surface[..., None]

    patchy = np.exp(0.25 * ndimage.zoom(_smooth_noise(rng, (*shape, 12), (5, 5, 1)), (1, 1, len(ranges) / 12), order=0))
    sand = ((buried > 0) * patchy).astype(np.float32)
    reaching = 10 ** (-2 * _ATTENUATION * rng.uniform(0.85, 1.15) * np.maximum(buried, 0) / 20)
    echoes = _SURFACE * _sheet(buried, 0)
    centres = _scattered(rng, shape, bodies)
    for body, centre in zip(bodies, centres, strict=True):
        if not np.isnan(centre).any():
            _bury(rng, body, x - centre[0] * SPACING, y - centre[1] * SPACING, buried, sand, reaching, echoes)

    blur = (_BEAM / SPACING, _BEAM / SPACING, _PULSE / SAMPLE)
    speckle, noise = (_smooth_noise(rng, buried.shape, width, 2) for width in (blur, (0, 0, blur[2])))
    field = ndimage.gaussian_filter(echoes * reaching + _MULTIPLE * _sheet(buried, surface[..., None]), (*blur[:2], 0))
    field = field + speckle * sand * reaching + _NOISE * noise
    envelopes = (abs(field) * 1000 * 10 ** (rng.normal(0, 1) / 20)).astype(np.uint16)
    clams = centres[[body is CLAM for body in bodies]].reshape(-1, 2)
    return SimulatedCore(envelopes, clams[~np.isnan(clams[:, 0])].astype(int), surface / SAMPLE)


def _smooth_noise(
    rng: np.random.Generator, shape: tuple[int, ...], width: float | tuple[float, ...], parts: int = 1
) -> NDArray:
    """With a mean square of 1. In two parts it is complex."""
    real = [ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), width, truncate=3) for _ in range(parts)]
    noise = real[0] + 1j * real[1] if parts == 2 else real[0]
    return np.asarray(noise / np.sqrt((abs(noise) ** 2).mean()))


def _sheet(depths: NDArray, at: NDArray | float) -> NDArray:
    """The echo of a reflector."""
    return np.asarray(np.exp(-0.5 * np.minimum(((depths - at) / _PULSE) ** 2, 60)))


def _scattered(rng: np.random.Generator, shape: tuple[int, int], bodies: list[Body]) -> NDArray:
    """Scan points at least 24 mm apart, so that bodies may touch and overlap a little. NaN where there was no room."""
    centres = np.full((len(bodies), 2), np.nan)
    for index in range(len(bodies)):
        tries = rng.integers(2, np.subtract(shape, 2), (50, 2))
        free = ~(np.linalg.norm(tries[:, None] - centres, axis=2) * SPACING < 24).any(axis=1)
        if free.any():
            centres[index] = tries[free.argmax()]
    return centres


def _bury(
    rng: np.random.Generator, body: Body, x: NDArray, y: NDArray,
    buried: NDArray, sand: NDArray, reaching: NDArray, echoes: NDArray,
) -> None:  # fmt: skip
    """Adds the echoes of a body's two sides, which fade as they turn away, and takes out its sand and its shadow."""
    length = rng.uniform(*body.length)
    turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, np.pi))
    out = (2 * turned.real / length) ** 2 + (2 * turned.imag / (length * rng.uniform(*body.width))) ** 2
    under = out < 1
    facing, half = np.sqrt(1 - out[under])[:, None], length * rng.uniform(*body.height) / 2
    middle = rng.uniform(*body.cover) + half + rng.normal(0, 0.2) * turned.real[under][:, None]
    middle = middle + body.roughness * _smooth_noise(rng, x.shape, 1)[under][:, None]
    depths, upper, lower = buried[under], middle - half * facing, middle + half * facing
    sides = _sheet(depths, upper) + body.passes**2 * 2 * _sheet(depths, lower)
    echoes[under] += rng.uniform(*body.echo) * facing * sides * (depths > 0)
    sand[under] *= np.where((depths > upper) & (depths < lower), 0.5, 1)
    reaching[under] *= np.where(depths > lower + 3 * _PULSE, body.passes, 1)
