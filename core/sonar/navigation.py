"""Placing pings from position fixes."""

import numpy as np
from numpy.typing import NDArray

LONGEST_EXTRAPOLATION = 60.0  # Seconds from a ping to its nearest fix
_TOP_SPEED = 15.0  # m/s
_SLACK = 10.0  # Metres that a fix may be off
_METRES_PER_DEGREE = 111_195.0


def _plane(longitude: NDArray, latitude: NDArray) -> NDArray:
    """The shortest steps east and north between successive positions, in metres, as complex numbers."""
    east = (np.diff(longitude) + 180) % 360 - 180
    return _METRES_PER_DEGREE * (east * np.cos(np.radians(latitude[1:])) + 1j * np.diff(latitude))


def plausible(time: NDArray, longitude: NDArray, latitude: NDArray) -> NDArray:
    """Which fixes lie on the vessel's track.

    The track is cut wherever no vessel could have made the step. The longest
    piece is trusted, and so is each piece before or after it that the vessel could have reached.
    """
    keep = (abs(latitude) <= 90) & (abs(longitude) <= 180) & ((latitude != 0) | (longitude != 0))
    fixes = np.flatnonzero(keep)
    if len(fixes) < 2:
        return keep
    steps = abs(_plane(longitude[fixes], latitude[fixes]))
    if steps.max() <= _SLACK:
        return keep
    slack = _SLACK + 5 * float(np.median(steps))

    def jumps(fixes: NDArray) -> NDArray:
        reach = slack + _TOP_SPEED * np.minimum(abs(np.diff(time[fixes])), 3600)
        return abs(_plane(longitude[fixes], latitude[fixes])) > reach

    pieces = np.split(fixes, np.flatnonzero(jumps(fixes)) + 1)
    longest = int(np.argmax([len(piece) for piece in pieces]))
    for way, others in ((1, pieces[longest + 1 :]), (-1, pieces[:longest][::-1])):
        end = pieces[longest][::way][-1]
        for piece in others:
            if jumps(np.array([end, piece[::way][0]]))[0]:
                keep[piece] = False
            else:
                end = piece[::way][-1]
    return keep


def place(
    pings: NDArray, time: NDArray, longitude: NDArray, latitude: NDArray, speed: float = np.nan
) -> tuple[NDArray, NDArray]:
    """Longitude and latitude of pings between, before and after the fixes; NaN where too far from any.

    Outside the fixes the vessel keeps its velocity, measured over as long a time as it is carried on for.
    Where the fixes span too short a time for that, it follows its heading, at `speed` in m/s if known.
    """
    time, unique = np.unique(time, return_index=True)
    if len(time) == 0:
        return np.full(len(pings), np.nan), np.full(len(pings), np.nan)
    track = longitude[0] + (longitude[unique] - longitude[0] + 180) % 360 - 180 + 1j * latitude[unique]
    when = pings["time"]
    inside = when.clip(time[0], time[-1])
    beyond = when - inside
    position = np.interp(inside, time, track)
    mirror = (inside - beyond).clip(time[0], time[-1])
    measured = (beyond != 0) & (4 * abs(mirror - inside) >= abs(beyond))
    position[measured] += (beyond * (position - np.interp(mirror, time, track)))[measured] / (inside - mirror)[measured]
    if (reckoned := (beyond != 0) & ~measured).any():
        if np.isnan(speed) and len(time) > 1:
            speed = abs(_plane(track.real, track.imag).sum()) / (time[-1] - time[0])
        run, heading = beyond * speed / _METRES_PER_DEGREE, np.radians(pings["heading"])
        step = run * (np.sin(heading) / np.cos(np.radians(position.imag)) + 1j * np.cos(heading))
        position[reckoned] += step[reckoned]

    after = np.searchsorted(time, inside)
    gap = np.minimum(abs(time[after] - when), abs(when - time[np.maximum(after - 1, 0)]))
    position[~(gap <= LONGEST_EXTRAPOLATION)] = complex(np.nan, np.nan)
    return (position.real + 180) % 360 - 180, position.imag


def mend_positions(pings: NDArray) -> list[str]:
    """Where each ping has its own position, replace the wild ones from the others. Gives any warning."""
    good = plausible(pings["time"], pings["longitude"], pings["latitude"])
    fixes = (pings[name][good] for name in ("time", "longitude", "latitude"))
    pings["longitude"][~good], pings["latitude"][~good] = place(pings[~good], *fixes)
    return wild_fixes((~good).sum())


def wild_fixes(count: int) -> list[str]:
    return [f"{count:,} positions were missing or off the track, and were not used."] if count else []
