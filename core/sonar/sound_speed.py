"""Sound-speed profiles in Kongsberg's .asvp and CARIS's .svp, and tracing rays through them."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

import charset_normalizer
import numpy as np
from numpy.typing import NDArray

from ..compiled import kernel, span
from ..errors import InputError

_LARGEST = 20_000_000  # Bytes
_NUMBER = r"([-+]?\d+(?:[.,]\d*)?)"


@dataclass(frozen=True)
class Cast:
    time: float  # Seconds since 1970; 0 if the file has only this one
    depths: tuple[float, ...]
    speeds: tuple[float, ...]

    def layers(self) -> tuple[NDArray, NDArray]:
        """The bottoms and the speeds of layers within which the speed changes by under 0.5 m/s. The last has no end."""
        change = np.append(0, np.cumsum(abs(np.diff(self.speeds)) + 1e-6))
        steps = np.interp(np.arange(0, change[-1], 0.5), change, self.depths)
        edges = np.unique([self.depths[0], *steps, *self.depths[:: 1 + len(self.depths) // 50], self.depths[-1]])
        middles = np.concatenate([edges[:1], (edges[1:] + edges[:-1]) / 2, edges[-1:]])
        return np.append(edges, np.inf), np.interp(middles, self.depths, self.speeds)


def read_casts(path: Path) -> tuple[Cast, ...]:
    if path.stat().st_size > _LARGEST:
        raise InputError(path, "it is too large for a sound-speed profile. Give an .asvp or .svp file.")
    parts = re.split(
        r"(?im)^\s*section\s+(\d{4})-(\d+)\s+(\d+):(\d+).*$", str(charset_normalizer.from_path(path).best())
    )
    casts = []
    for start in range(5, len(parts), 5) if len(parts) > 1 else [0]:
        rows = re.findall(rf"(?m)^\s*{_NUMBER}[ \t;]+{_NUMBER}\s*$", parts[start])
        depths, speeds = np.array([[float(cell.replace(",", ".")) for cell in row] for row in rows]).reshape(-1, 2).T
        if not len(rows) or not ((speeds > 1300) & (speeds < 1800) & (abs(depths) < 13_000)).all():
            raise InputError(
                path, "it has no rows of depth and a speed from 1,300 to 1,800 m/s. Give an .asvp or .svp file."
            )
        time = 0.0
        if start:
            year, day, hour, minute = (min(int(part), 9000) for part in parts[start - 4 : start])
            time = (
                datetime(max(year, 1970), 1, 1, tzinfo=timezone.utc) + timedelta(day - 1, 60 * (60 * hour + minute))
            ).timestamp()
        depths, first = np.unique(depths, return_index=True)
        casts.append(Cast(time, tuple(depths.tolist()), tuple(speeds[first].tolist())))
    return tuple(casts)


@kernel
def trace(
    first: NDArray, start: NDArray, speed: NDArray, sine: NDArray, time: NDArray, bottoms: NDArray, speeds: NDArray
) -> NDArray:
    """How far down and out each ray gets in a time, and the sine of its angle from the vertical there.

    Each ping has a starting depth, and the speed at which its rays' sines were measured.
    """
    found = np.full((3, len(sine)), np.nan, np.float32)
    for ping in range(len(start)):
        top = np.searchsorted(bottoms, start[ping], "right")
        for beam in span(first, ping):
            constant, depth, out, left = sine[beam] / speed[ping], np.float64(start[ping]), 0.0, np.float64(time[beam])
            for layer in range(top, len(bottoms)):
                sin = constant * speeds[layer]
                if not (sin < 1 and left > 0):
                    break
                cos = math.sqrt(1 - sin * sin)
                taken = min(left, (bottoms[layer] - depth) / (cos * speeds[layer]))
                depth, out, left = depth + taken * speeds[layer] * cos, out + taken * speeds[layer] * sin, left - taken
                if left == 0:
                    found[0, beam], found[1, beam], found[2, beam] = depth - start[ping], out, sin
    return found
