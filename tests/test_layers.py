"""Layers of samples in GeoJSON, written in batches and read back."""

import json

import numpy as np
import shapely

from benthoscope.core.files.features import layer_of, read_layer, write_geojson


def test_a_long_layer_keeps_its_rows_and_types(tmp_path):
    numbers = np.arange(30_000)
    columns = [("n", numbers), ("half", numbers / 2), ("mixed", [None, 2, "x"] * 10_000)]
    layout, batches = layer_of(columns, shapely.points(numbers, -numbers), "EPSG:32631")
    write_geojson(tmp_path / "a.geojson", layout, batches)
    features = json.loads((tmp_path / "a.geojson").read_text(encoding="utf-8"))["features"]
    assert len(batches) > 1
    assert [f["geometry"]["coordinates"] for f in features] == [[n, -n] for n in range(30_000)]
    assert [repr(f["properties"]) for f in features] == [
        repr({"n": n, "half": n / 2, "mixed": [None, "2", "x"][n % 3]}) for n in range(30_000)
    ]


def test_features_may_have_different_fields_of_any_name(tmp_path):
    rows = [{"a": 1, "geometry": "flat", "properties": "soft"}, None, {"type": "Feature", "a": 3}]
    point = {"type": "Point", "coordinates": [1, 2]}
    features = [{"type": "Feature", "geometry": row and point, "properties": row} for row in rows]
    (tmp_path / "a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    layer = read_layer(tmp_path / "a.geojson")
    assert list(shapely.from_wkb(layer.shapes)) == [shapely.Point(1, 2), None, shapely.Point(1, 2)]
    assert layer.columns == {
        "a": [1, None, 3],
        "geometry": ["flat", None, None],
        "properties": ["soft", None, None],
        "type": [None, None, "Feature"],
    }
