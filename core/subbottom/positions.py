"""Where each trace of a profile lies."""

import numpy as np
from numpy.typing import NDArray

from ..sonar.navigation import plausible
from .segy import Profile

_LONGEST_GAP = 100  # Traces without a position that are placed between their neighbours


def track(profile: Profile) -> tuple[NDArray, int]:
    """Longitude and latitude, and the number of traces whose own were missing or wild.

    A recorder repeats the last fix until the next comes, so those traces are spread between the two.
    """
    numbers, places = np.arange(len(profile)), np.array([profile.longitude, profile.latitude])
    good = np.flatnonzero(plausible(numbers.astype(float), *places))
    if not len(good):
        return np.full(places.shape, np.nan), len(profile)
    fresh = good[np.append(True, np.diff(places[:, good]).any(axis=0))]
    longitude = np.interp(numbers, fresh, np.unwrap(places[0, fresh], period=360))
    after = np.searchsorted(good, numbers)
    inside = (numbers >= good[0]) & (numbers <= good[-1])
    gaps = good[np.minimum(after, len(good) - 1)] - good[np.maximum(after - 1, 0)]
    placed = np.isin(numbers, good) | inside & (gaps <= _LONGEST_GAP)
    found = [(longitude + 180) % 360 - 180, np.interp(numbers, fresh, places[1, fresh])]
    return np.where(placed, found, np.nan), len(profile) - len(good)
