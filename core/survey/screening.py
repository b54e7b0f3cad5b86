"""Pings to drop: those in turns, and those that bubbles or interference spoilt."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .medians import running_median

TURN = 30  # Degrees, within half a swath's width of track
_RADIUS = 15  # Pings each way that a ping's level is compared with
_LEAST = 4.5  # dB. A narrow band of the next sediment differs by less.


def in_turns(track: NDArray, heading: NDArray, reach: float) -> NDArray:
    """`track` has complex positions in metres, `heading` is in radians, and `reach` is half the swath's width.

    Yawing changes the heading fast, but not far. A wide turn counts if it comes nearly about.
    """
    marks = np.unique([*range(0, len(track), 8), len(track) - 1])  # Positions jitter from one ping to the next.
    run = np.interp(np.arange(len(track)), marks, np.append(0, np.cumsum(abs(np.diff(track[marks])))))
    run += 1e-6 * np.arange(len(run))
    heading, reach = np.degrees(np.unwrap(heading)), max(reach, 20)

    def change(length: float) -> NDArray:
        return np.asarray(abs(np.interp(run + length / 2, run, heading) - np.interp(run - length / 2, run, heading)))

    sharp = (change(reach) > TURN) & (change(reach / 4) > TURN / 8)
    return np.asarray(sharp | (change(10 * reach) > 4 * TURN) & (change(reach) > TURN / 2))


def spoilt(levels: NDArray) -> NDArray:
    """Pings whose mean level is far from that of those round them. A step or a broad band of seabed is not."""
    if len(levels) < _RADIUS:
        return np.zeros(len(levels), bool)
    ends = [np.full(_RADIUS, np.median(end)) for end in (levels[:5], levels[-5:])]
    usual = running_median(np.concatenate([ends[0], levels, ends[1]]).astype(np.float32)[:, None], _RADIUS, 1)
    departures = levels - usual[_RADIUS:-_RADIUS, 0]
    limit = max(_LEAST, 8 * np.median(abs(departures)))
    bands = ndimage.binary_opening(
        departures > limit / 2, np.ones(3)
    )  # Bubbles only darken, and interference is brief.
    return np.asarray((abs(departures) > limit) & ~bands)


@dataclass(frozen=True)
class Screened:
    """Each ping of a line, before any was dropped."""

    track: NDArray
    levels: NDArray
    turning: NDArray
    bad: NDArray
    winding: bool  # Whether it is mostly turns, which are then kept

    @property
    def kept(self) -> NDArray:
        return np.asarray(~(self.turning | self.bad))

    def warnings(self) -> list[str]:
        counts = {"in turns": self.turning.sum(), "much darker or brighter than those round them": self.bad.sum()}
        found = [f"{count:,} pings were {what}, and were dropped." for what, count in counts.items() if count]
        return found + ["it turns for most of its length, so its turns were kept."] * self.winding


@dataclass(frozen=True)
class Screening:
    turns: bool = True
    bad_pings: bool = True

    def __call__(self, track: NDArray, across: NDArray, levels: NDArray, heads: NDArray, reach: float) -> Screened:
        """`across` is each ping's step from port to starboard. Each head is judged alone."""
        turning, bad = np.zeros((2, len(track)), bool)
        for own in (heads == head for head in np.unique(heads)[:8]):
            wide = own & (abs(across) > 0.2 * np.median(abs(across[own])))
            if self.turns and wide.sum() > 8:
                found = in_turns(track[wide], np.angle(across[wide]), reach)
                turning[own] = np.interp(np.flatnonzero(own), np.flatnonzero(wide), found) > 0.5
            bad[own] = self.bad_pings & spoilt(levels[own])
        winding = bool(turning.mean() > 0.6)
        turning &= not winding
        return Screened(track.astype(np.complex64), levels, turning, bad & ~turning, winding)


def missing_sectors(present: NDArray, groups: NDArray) -> list[str]:
    """`present` has a bit for each sector of each ping, and `groups` tells heads and modes apart."""
    counts, lacking = np.unpackbits(present.astype("<u4").view(np.uint8)).reshape(-1, 32).sum(axis=1), 0
    for own in (groups == group for group in np.unique(groups)[:32]):
        lacking += int((counts[own] < np.percentile(counts[own], 85, method="lower")).sum())
    return [f"{lacking:,} of {len(counts):,} pings lack a transmit sector that others have."] * (
        lacking > 0.1 * len(counts)
    )
