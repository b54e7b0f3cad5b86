"""The seabed backscatter model of the APL-UW handbook (TR 9407, 1994)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfc, expit, gamma

FREQUENCIES = (10, 100)  # kHz
GRAIN_SIZES = (-1, 9)  # Phi
_SOUND_SPEED = 152_800  # cm/s
_SPECTRAL_EXPONENT = 3.25
_ALPHA = _SPECTRAL_EXPONENT / 2 - 1


@dataclass(frozen=True)
class Bottom:
    density: float  # Over the water's
    speed: float  # Likewise
    loss: float
    volume: float  # The strength of volume scattering
    roughness: float  # Spectral strength, cm⁴

    @classmethod
    def of_grain_size(cls, phi: float) -> "Bottom":
        def piecewise(*pieces: tuple[float, tuple[float, ...]]) -> float:
            return float(np.polyval(next(terms for limit, terms in pieces if phi < limit), phi))

        density = piecewise(
            (1, (0.007797, -0.17057, 2.3139)),
            (5.3, (-0.0165406, 0.2290201, -1.1069031, 3.0455)),
            (math.inf, (-0.0012973, 1.1565)),
        )
        speed = piecewise(
            (1, (0.002709, -0.056452, 1.2778)),
            (5.3, (-0.0014881, 0.0213937, -0.1382798, 1.3425)),
            (math.inf, (-0.0024324, 1.0019)),
        )
        attenuation = piecewise(
            (0, (0.4556,)),
            (2.6, (0.0245, 0.4556)),
            (4.5, (0.1245, 0.1978)),
            (6, (0.20098, -2.5228, 8.0399)),
            (math.inf, (0.0117, -0.2041, 0.9431)),
        )
        relief = (2.03846 - 0.26923 * phi) / (1 + 0.076923 * phi) if phi < 5 else 0.5
        loss = 1.528 * attenuation * speed * math.log(10) / (40 * math.pi)
        return cls(density, speed, loss, 0.002 if phi < 5.5 else 0.001, 0.00207 * relief**2)

    def backscatter(self, incidence: NDArray, frequency: float) -> NDArray:
        """In dB, at degrees of incidence and a frequency in kHz."""
        grazing, k, a = np.radians(np.maximum(90 - incidence, 0.001)), 2e3 * math.pi * frequency / _SOUND_SPEED, _ALPHA
        slope = math.sqrt((2 * math.pi * self.roughness) ** (1 / a) * (k * k / a) ** ((1 - a) / a) / (2 * (1 - a)))
        t = np.minimum(np.tan(grazing) / slope, 3)
        hidden = (np.exp(-t * t) / math.sqrt(math.pi) - t * erfc(t)) / (2 * t)
        shadowing = np.where(t > 2, 1, -np.expm1(-hidden) / hidden)
        tilted = np.clip(grazing + 1.224745 * slope * np.array([[-1], [0], [1]]), 0, math.pi / 2)
        composite, volume = (shadowing * (np.array([1, 4, 1]) @ term) / 6 for term in self._small_scale(tilted, k))
        kirchhoff, steep = self._kirchhoff(grazing, k)
        smooth = expit((7 - math.degrees(math.atan(slope))) / 0.5)
        surface = smooth * (steep * kirchhoff + (1 - steep) * composite) + (1 - smooth) * self._rough(grazing, slope)
        return np.asarray(10 * np.log10(surface + volume))

    def _transmitted(self, grazing: NDArray) -> tuple[NDArray, NDArray]:
        """The vertical part of the wave number in the sediment, and the reflection coefficient."""
        vertical = np.sqrt(((1 + 1j * self.loss) / self.speed) ** 2 - np.cos(grazing) ** 2)
        above = self.density * np.sin(grazing)
        return vertical, (above - vertical) / (above + vertical)

    def _reflectivity(self) -> float:
        return float(abs(self._transmitted(np.array(math.pi / 2))[1]) ** 2)

    def _small_scale(self, grazing: NDArray, k: float) -> tuple[NDArray, NDArray]:
        """Scattering by roughness, and from within the sediment."""
        (vertical, reflected), sin, cos = self._transmitted(grazing), np.sin(grazing), np.cos(grazing)
        contrast = (self.density - 1) ** 2 * cos**2 + self.density**2 - ((1 + 1j * self.loss) / self.speed) ** 2
        contrast = abs(contrast / (self.density * sin + vertical) ** 2) ** 2
        spectrum = self.roughness * (k * k * (4 * cos**2 + 0.01)) ** (-_SPECTRAL_EXPONENT / 2)
        volume = 5 * self.loss * self.volume * abs(1 - reflected**2) ** 2 * sin**2
        volume /= self.speed * math.log(10) * abs(vertical) ** 2 * vertical.imag
        return 4 * (k * sin) ** 4 * contrast * spectrum, volume

    def _kirchhoff(self, grazing: NDArray, k: float) -> tuple[NDArray, NDArray]:
        """The glint, and its share in the blend with small-scale scattering."""
        p, sin, cos = _ALPHA, np.sin(grazing), abs(np.cos(grazing))
        q = 2 * math.pi * self.roughness * gamma(2 - p) * 2 ** (1 - 4 * p) * k ** (2 - 2 * p)
        q /= p * (1 - p) * gamma(1 + p)
        a = (8 * p * p * gamma(0.5 + 0.5 / p) / (gamma(0.5) * gamma(1 / p) * gamma(0.5 / p))) ** (2 * p)
        b = a ** (0.5 + 0.5 / p) * gamma(1 / p) / (2 * p)
        glint = (
            b * q * self._reflectivity() / (8 * math.pi * (cos ** (4 * p) + a * q * q * sin**4) ** ((1 + p) / (2 * p)))
        )
        edge = (4 + 1 / (1000 ** (1 / (1 + p)) * (a * q * q) ** (1 / p))) ** -0.25
        return np.where(grazing < math.radians(40), 0, glint), expit((edge - cos) / 0.0125)

    def _rough(self, grazing: NDArray, slope: float) -> NDArray:
        """The empirical form for gravel and rock."""
        degrees, tilt = np.degrees(grazing), math.degrees(slope)
        critical = math.degrees(math.acos(1 / self.speed)) if self.speed >= 1.001 else 2.5613
        low = 1 + 0.81 * (critical / degrees) ** 2
        level = 0.04682 * slope**1.25 * self.speed**3.25 * ((1 - 2 / self.density) / self.speed**2 + 1) ** 2
        diffuse = level / (1 + 3.54 * tilt / critical) * np.sin(math.pi / low) ** (0.7263 * slope ** (-1 / 3))
        peak = 0.026 * self._reflectivity() / (slope**2 * low * (1 + (degrees - 90) ** 2 / (2.6 * tilt**2)) ** 1.9)
        return np.asarray(diffuse + peak)


HARD_BOTTOMS = {
    "cobble": Bottom(2.5, 1.8, 0.01374, 0.002, 0.016),
    "rock": Bottom(2.5, 2.5, 0.01374, 0.002, 0.01862),
    "rough rock": Bottom(2.5, 2.5, 0.01374, 0.002, 0.20693),
}
