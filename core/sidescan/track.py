"""Where a side-scan was and which way it pointed, ping by ping."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..errors import InputError
from ..files.crs import Projection, vessel_frames
from ..sonar.navigation import place, plausible
from ..sonar.side_scan import SideScan

_POSITION_SMOOTHING, _HEADING_SMOOTHING = 2.0, 1.0  # Seconds


def fixes(scan: SideScan) -> NDArray:
    """The pings that bring a new position. A position is often held for several."""
    pings = scan.pings
    good = np.flatnonzero(plausible(pings["time"], pings["longitude"], pings["latitude"]))
    new = good[np.diff(pings["longitude"][good] + 1j * pings["latitude"][good], prepend=np.nan) != 0]
    if len(new) < 2:
        raise InputError(scan.path, "it has no positions, or only one. Merge the navigation in, and export it again.")
    return new


def _smoothed(values: NDArray, pings: float) -> NDArray:
    """A straight line stays as it is, to its ends."""
    margin = int(4 * pings) + 1
    return np.asarray(
        ndimage.gaussian_filter1d(np.pad(values, margin, "reflect", reflect_type="odd"), pings)[margin:-margin]
    )


@dataclass(frozen=True)
class Track:
    positions: NDArray  # Complex, in the CRS's units. NaN where a ping is not to be used.
    starboard: NDArray  # A step of one metre that way
    by_course: bool

    @classmethod
    def of(cls, scan: SideScan, projection: Projection, layback: float | None, by_course: bool) -> "Track":
        pings, new = scan.pings.copy(), fixes(scan)
        pings["time"] = time = _steady_times(pings["time"])
        longitude, latitude = place(pings, *(pings[name][new] for name in ("time", "longitude", "latitude")))
        placed, numbers = np.flatnonzero(np.isfinite(longitude)), np.arange(len(pings))
        rate = float(np.clip(1 / np.median(np.diff(time)), 0.2, 100))
        known = np.flatnonzero(np.isfinite(pings["heading"]))
        by_course = by_course or len(known) < len(pings) / 2
        heading = (
            0.0 * numbers if by_course else np.interp(numbers, known, np.unwrap(pings["heading"][known], period=360))
        )
        heading = _smoothed(heading, _HEADING_SMOOTHING * rate)
        frames = vessel_frames(projection.crs, longitude[placed], latitude[placed], heading[placed])
        if not np.isfinite(frames).all():
            raise InputError(scan.path, f"it lies outside '{projection.name}'. Choose a CRS that covers it.")
        track, ahead, starboard = (np.interp(numbers, placed, step) for step in (frames @ (1, 1j)).T)
        stretches = np.split(track, np.flatnonzero(np.diff(time) > 1 + 5 / rate) + 1)  # Between pauses in logging
        track = np.concatenate([_smoothed(part, _POSITION_SMOOTHING * rate) for part in stretches])
        if by_course:
            course = np.exp(1j * np.angle(np.gradient(_smoothed(track, 2 * _POSITION_SMOOTHING * rate))))
            ahead, starboard = course * abs(ahead), course * starboard * abs(ahead) / ahead
        recorded = ndimage.median_filter(np.nan_to_num(pings["layback"]), 5, mode="nearest")
        behind = _smoothed(recorded, _POSITION_SMOOTHING * rate) if layback is None else layback
        return cls(np.where(np.isfinite(longitude), track - behind * ahead, np.nan), starboard, by_course)


def _steady_times(times: NDArray) -> NDArray:
    """Rising times. Some programs give several pings the same one, and a damaged one may be anything."""
    sound = np.flatnonzero(abs(times - ndimage.median_filter(times, 9, mode="nearest")) < 60)
    sound = sound[np.diff(np.maximum.accumulate(times[sound]), prepend=-np.inf) > 0]
    numbers = np.arange(len(times))
    if len(sound) < 2:
        return np.asarray(0.1 * numbers)
    pace = np.median(np.diff(times[sound]) / np.diff(sound))
    return np.asarray(np.interp(numbers, sound, times[sound]) + pace * (numbers - numbers.clip(sound[0], sound[-1])))
