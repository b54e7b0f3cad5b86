"""Where a survey's files lie, and so which CRS it gets."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files.crs import ELLIPSOID, WGS84, parse_crs, transformer
from ..sonar.beam_table import BeamTable
from ..sonar.formats import Hints, open_sonar
from .correction import placed_pings

FARTHEST = 1500e3  # Metres from the survey's centre, beyond which one UTM zone distorts too much
_GLANCE = 1 << 20  # Bytes

Place = tuple[float, float]


def locate(path: Path, table_crs: str | None) -> Place:
    """A longitude and latitude in the file, from its first bytes if they hold one."""
    try:
        return _locate(path, table_crs, _GLANCE)
    except InputError:
        return _locate(path, table_crs, None)


def _locate(path: Path, table_crs: str | None, limit: int | None) -> Place:
    source = open_sonar(path, limit, Hints(table_crs))
    if not isinstance(source, BeamTable):
        pings = source.pings[placed_pings(source)]
        return float(pings["longitude"][len(pings) // 2]), float(pings["latitude"][len(pings) // 2])
    crs = source.crs(table_crs)
    x, y = source.sample()[["x", "y"]].quantile(0.5, interpolation="nearest")
    longitude, latitude = transformer(crs, WGS84).transform(x, y)
    if not (abs(longitude) <= 360 and abs(latitude) <= 90):
        raise InputError(
            path,
            f"x = {x:.0f} and y = {y:.0f} are not a place in '{parse_crs(crs).name}'. Give the table's CRS.",
        )
    return longitude, latitude


def central_place(places: Mapping[Path, Place]) -> Place:
    """The place of the file that is nearest to most of the data."""
    longitude, latitude = np.radians(list(places.values())).T
    points = np.column_stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )
    sizes = np.array([path.stat().st_size for path in places])
    candidates = range(0, len(points), 1 + len(points) // 200)
    best = min(candidates, key=lambda index: sizes @ np.sqrt(np.linalg.norm(points - points[index], axis=1)))
    return list(places.values())[best]


def distance(one: Place, other: Place) -> float:
    return float(ELLIPSOID.inv(*one, *other)[2])
