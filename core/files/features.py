"""Vector features in batches, and the two formats that core handles by itself: CSV and GeoJSON."""

import json
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from ..errors import InputError
from ..tools.declaration import FeatureWriter, Layer
from .crs import WGS84
from .csv_rows import csv_line, csv_rows
from .staging import Staging
from .templates import write_template

_SYMBOLS = {"Point": "marker", "LineString": "line", "Polygon": "fill"}
_BATCH = 50_000  # Cells of a table that become Python's own values at a time


@dataclass(frozen=True)
class Column:
    name: str
    kind: type[str | int | float]
    decimals: int | None = None  # To round a float to


@dataclass(frozen=True)
class Legend:
    """A colour for each value of a column."""

    column: str
    colours: Mapping[str, str]


@dataclass(frozen=True)
class Layout:
    """What all the features of a layer share."""

    geometry: str  # As GeoJSON names it, or empty for a table
    crs: str
    columns: Sequence[Column]
    legend: Legend | None = None

    def write_style(self, path: Path) -> None:
        if self.legend:
            symbol = _SYMBOLS[self.geometry.removeprefix("Multi")]
            write_template("categories.qml", path, legend=self.legend, symbol=symbol)


@dataclass(frozen=True)
class Features:
    """A batch of features. A column's value may be one scalar for them all.

    Points need no `shapes`: they lie at their columns `x` and `y`.
    """

    values: Mapping[str, Any]
    shapes: NDArray | None = None

    def geometries(self) -> NDArray:
        return shapely.points(self.values["x"], self.values["y"]) if self.shapes is None else self.shapes

    def wkb(self) -> NDArray:
        return np.asarray(shapely.to_wkb(self.geometries()))

    def rows(self, layout: Layout) -> Iterable[tuple[Any, ...]]:
        """Plain Python values, with None where one is missing."""
        count = len(self.values["x"] if self.shapes is None else self.shapes)
        columns = []
        for column in layout.columns:
            values = np.broadcast_to(
                np.asarray(self.values[column.name], float if column.kind is float else object), count
            )
            if column.kind is float:
                rounded = values if column.decimals is None else values.round(column.decimals)
                values = np.where(np.isfinite(values), rounded, np.array(None))
            columns.append(values.tolist())
        return zip(*columns, strict=True)


def layer_of(
    columns: Sequence[tuple[str, Any]], shapes: NDArray, crs: str, legend: Legend | None = None
) -> tuple[Layout, list[Features]]:
    """A whole layer from named columns and shapes, some or all of which may be None.

    Names are made distinct in any letter case, as most formats need: the later of two gets a number.
    """
    values: dict[str, Any] = {}
    taken, described = {"fid", "geom"}, []  # A GeoPackage has those two already.
    for wanted, column in columns:
        name = next(
            n
            for number in range(1, len(columns) + 3)
            if (n := f"{wanted}_{number}" if number > 1 else wanted).casefold() not in taken
        )
        taken.add(name.casefold())
        cells = np.asarray(column, object).tolist()
        kinds = set(map(type, cells)) - {type(None)}
        kind = int if kinds == {int} else float if kinds and kinds <= {int, float} else str
        values[name] = [cell if cell is None else str(cell) for cell in cells] if kind is str else column
        described.append(Column(name, kind))
    types = sorted({shape.geom_type for shape in shapes if shape is not None}, key=len)
    step = 1 + _BATCH // (1 + len(columns))
    batches = [
        Features({name: column[at : at + step] for name, column in values.items()}, shapes[at : at + step])
        for at in range(0, max(len(shapes), 1), step)
    ]
    return Layout(types[-1] if types else "", crs, described, legend), batches


def write_features(staging: Staging, target: Path | FeatureWriter, layout: Layout, batches: Iterable[Features]) -> None:
    if not isinstance(target, Path):
        target(staging, layout, batches)
    elif target.suffix.lower() == ".csv":
        write_csv(staging.path(target), layout, batches)
    else:
        write_geojson(staging.path(target), layout, batches)


def write_csv(path: Path, layout: Layout, batches: Iterable[Features]) -> None:
    """Shapes go into a last column, WKT, which QGIS reads as the geometry."""
    with path.open("wb") as file:
        for index, batch in enumerate(batches):
            shapes = (
                [shapely.to_wkt(batch.shapes, rounding_precision=8)]
                if layout.geometry and batch.shapes is not None
                else []
            )
            if index == 0:
                file.write(csv_line([*(column.name for column in layout.columns), *["WKT"] * len(shapes)]))
            if batch.shapes is None:
                columns = [batch.values[column.name] for column in layout.columns]
                file.write(csv_rows(columns, [column.decimals or 0 for column in layout.columns]))
            else:
                file.writelines(
                    csv_line([*row, *shape]) for row, *shape in zip(batch.rows(layout), *shapes, strict=True)
                )


def write_geojson(path: Path, layout: Layout, batches: Iterable[Features]) -> None:
    """Coordinates stay in their CRS, named in the `crs` member that GDAL reads."""
    names = [column.name for column in layout.columns]
    crs = json.dumps({"type": "name", "properties": {"name": layout.crs}} if layout.crs else None)
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"type": "FeatureCollection", "crs": {crs}, "features": [')
        separator = "\n"
        for batch in batches:
            for row, shape in zip(batch.rows(layout), shapely.to_geojson(batch.geometries()), strict=True):
                properties = json.dumps(dict(zip(names, row, strict=True)))
                file.write(
                    f'{separator}{{"type": "Feature", "properties": {properties}, "geometry": {shape or "null"}}}'
                )
                separator = ",\n"
        file.write("\n]}\n")
    layout.write_style(path.with_suffix(".qml"))


def _wkb(geometry: Any) -> bytes:
    if geometry["type"] == "Point" and len(geometry["coordinates"]) == 2:  # Shapely is slow to make one point.
        return struct.pack("<BI2d", 1, 1, *geometry["coordinates"])
    return bytes(shapely.geometry.shape(geometry).wkb)


def read_layer(source: Path | Layer) -> Layer:
    """A layer as QGIS gave it, or from a GeoJSON file."""
    if isinstance(source, Layer):
        return source
    fields: dict[tuple[str, ...], tuple[str, ...]] = {}

    def packed(item: dict[str, Any]) -> Any:
        """Each feature is packed as soon as it is parsed, so that its dictionaries can be freed."""
        if item.get("type") != "Feature" or "geometry" not in item:
            return item
        row, shape = item["properties"] or {}, item["geometry"] and _wkb(item["geometry"])
        return shape, fields.setdefault(tuple(row), tuple(row)), *row.values()

    try:
        content = json.loads(source.read_text(encoding="utf-8-sig"), object_hook=packed)
        named = content.get("crs", {"properties": {"name": WGS84}})
        crs = str(named["properties"]["name"]) if named else ""
        shapes = [feature[0] for feature in content["features"]]
        columns = {name: [None] * len(shapes) for names in fields for name in names}
        for place, (_, names, *row) in enumerate(content["features"]):
            for name, value in zip(names, row, strict=True):
                columns[name][place] = value
    except (
        ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error, shapely.errors.ShapelyError
    ) as error:  # fmt: skip
        raise InputError(
            source, "it is not a GeoJSON layer, the one kind that is read without QGIS. Save it as one."
        ) from error
    return Layer(source.name, source, crs, columns, shapes)
