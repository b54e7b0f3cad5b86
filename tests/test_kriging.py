"""Kriging, against PyKrige and fields whose variogram is known."""

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from maps import layer, write_map
from pykrige.ok import OrdinaryKriging
from running import Log
from scipy.spatial.distance import cdist
from synthetic import CRS, EAST, NORTH

from benthoscope.core.errors import BenthoscopeError
from benthoscope.core.rasters import grid
from benthoscope.core.rasters.kriging import Kriging, pooling_side
from benthoscope.core.rasters.nearest import PointTree
from benthoscope.core.rasters.variograms import Semivariances, Variogram
from benthoscope.core.tools import Krige
from benthoscope.core.workflows import run


def smooth(points):
    return np.sin(points[:, 0] / 130) + np.cos(points[:, 1] / 170)


def scattered(count, seed=0):
    return np.random.default_rng(seed).uniform(0, 1000, (count, 2))


def points_layer(points, values, crs=CRS):
    x, y = pyproj.Transformer.from_crs(CRS, crs, always_xy=True).transform(*(points + np.array([EAST, NORTH])).T)
    return layer(shapely.points(x, y), crs, z=list(np.asarray(values).tolist()))


@pytest.fixture
def krige(tmp_path):
    """Gives the cells' positions from the corner, and their values and variances."""

    def make(points, work=None, **options):
        paths = {"output": tmp_path / "k.tif", "variance": tmp_path / "v.tif"}
        run(Krige(input=points, **{"field": "z", **options}, **paths), work)
        with rasterio.open(paths["output"]) as values, rasterio.open(paths["variance"]) as variances:
            places = values.xy(*np.indices(values.shape).reshape(2, -1))
            x, y = pyproj.Transformer.from_crs(values.crs, CRS, always_xy=True).transform(*places)
            return np.column_stack([x - EAST, y - NORTH]), values.read(1).ravel(), variances.read(1).ravel()

    return make


@pytest.mark.parametrize("kind", ["spherical", "exponential", "gaussian"])
@pytest.mark.parametrize(("count", "neighbours"), [(300, 32), (300, 7), (20, 32)])
def test_it_equals_pykrige(kind, count, neighbours):
    points, places = scattered(count), 1.2 * scattered(101, 1) - 100
    values, tree = 50 + smooth(points) + np.random.default_rng(0).normal(0, 0.2, count), PointTree.of(points)
    peer = OrdinaryKriging(*points.T, values, kind, {"psill": 2, "range": 300, "nugget": 0.05})
    local = {"n_closest_points": neighbours} if neighbours < count else {}
    found = Kriging(tree, values[tree.order], Variogram(kind, 300, 2, 0.05), neighbours)(places)
    assert found == pytest.approx(np.array(peer.execute("points", *places.T, backend="loop", **local)), abs=1e-7)


@given(st.integers(1, 300), st.integers(1, 40), st.integers(0, 99))
def test_the_nearest_points_with_ties_and_in_any_order(count, wanted, seed):
    tree, places = PointTree.of(scattered(count, seed) // 80), scattered(30, seed + 1) // 70
    nearest = np.argsort(cdist(places, tree.points, "sqeuclidean"), axis=1, kind="stable")[:, :wanted]
    assert (tree.nearest(places, wanted) == np.sort(nearest)).all()


def test_a_known_variogram_is_recovered_and_the_variance_is_true(krige):
    places = np.indices((20, 20)).reshape(2, -1).T * 50.0 + 25
    points = np.vstack([scattered(1800), places])
    covariance = 4 * np.exp(-3 * cdist(points, points) / 150) + np.eye(len(points))
    values = np.linalg.cholesky(covariance) @ np.random.default_rng(0).standard_normal(len(points))
    lags, fitted = np.array([15.0, 50, 150]), Semivariances.of(points[:1800], values[:1800]).fitted("exponential")
    assert fitted(lags) == pytest.approx(5 - 4 * np.exp(-3 * lags / 150), rel=0.15)
    cells, estimates, variances = krige(points_layer(points[:1800], values[:1800]), cell_size=50)
    assert len(cells) == 400
    errors = estimates - values[1800:][cdist(cells, places).argmin(axis=1)]
    assert np.mean(errors**2 / variances) == pytest.approx(1, abs=0.2)


def test_survey_lines_are_bridged(krige):
    """Unpooled, each cell has neighbours on one line only, and the raster steps half way to the next."""
    points = np.stack(np.meshgrid(np.arange(0, 1000, 0.5), np.arange(0, 1001, 125.0)), -1).reshape(-1, 2)
    lines = points_layer(points, smooth(points) + np.random.default_rng(0).normal(0, 0.3, len(points)))
    errors = {}
    for pooling in (None, 0):
        cells, values, variances = krige(lines, cell_size=10, pooling=pooling)
        errors[pooling] = np.std(values - smooth(cells))
        between = abs(cells[:, 1] % 125 - 62.5) < 20
        assert variances[between].mean() > variances[~between].mean()
    assert errors[None] < 0.06 < 0.1 < errors[0]
    assert pooling_side(scattered(3000), 32) == pooling_side(points[:2000], 32) == 0


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "+proj=utm +zone=31 +datum=WGS84 +units=ft"])
def test_metres_whatever_the_crs(krige, crs):
    cells, values, _ = krige(points_layer(points := scattered(400), smooth(points), crs), cell_size=20)
    assert np.linalg.norm(cells[1] - cells[0]) == pytest.approx(20, rel=0.01)
    assert np.median(abs(values - smooth(cells))) < 0.01


def test_tiles_workers_and_order_change_nothing(krige, monkeypatch):
    points = scattered(900) // 25 * 25  # With ties, and repeats
    values = (smooth(points) * 64).round() + np.arange(900) % 8
    whole = krige(points_layer(points, values), Log().work(workers=1), cell_size=10)
    monkeypatch.setattr(grid, "TILE", 37)
    parts = krige(points_layer(points[::-1], values[::-1]), Log().work(workers=3), cell_size=10)
    assert np.array_equal(whole[1:], parts[1:])


def test_covering_a_raster_gaps_and_noise(krige, tmp_path):
    cover, log = write_map(tmp_path / "c.tif", np.ones((130, 150)), corner=(EAST - 200, NORTH + 1100)), Log()
    values = [None, -9999, *np.random.default_rng(0).normal(size=198)]
    cells, found, _ = krige(points_layer(scattered(200), values), log.work(), cover=cover, report=tmp_path / "r.html")
    assert [*cells.min(axis=0), *cells.max(axis=0)] == pytest.approx([-200, -200, 1300, 1100], abs=10)
    assert found.std() < 0.5
    assert log.warned("2 of 200 points")
    assert "mostly noise" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_bad_input(krige, tmp_path):
    points, far = scattered(30), write_map(tmp_path / "far.tif", np.ones((3, 3)), corner=(EAST + 9000, NORTH))
    good = points_layer(points, smooth(points))
    for source, options, message in (
        (good, {"field": "depth"}, "no field 'depth'"),
        (good, {"cell_size": 0.01}, "limit is 200,000,000 cells"),
        (good, {"cover": far}, r"far\.tif: none of the points"),
        (points_layer(points, ["sand"] * 30), {}, "not a number"),
        (points_layer(points, [3] * 30), {}, "is 3 everywhere"),
        (points_layer(points[:3].repeat(10, 0), range(30)), {}, "at 3 separate places"),
        (layer(shapely.buffer(shapely.points(points), 5), z=[1] * 30), {}, "lines or polygons"),
        (layer(shapely.points(points + 500), "EPSG:4326", z=[1] * 30), {}, "Check its CRS"),
    ):
        with pytest.raises(BenthoscopeError, match=message):
            krige(source, **options)
    assert not (tmp_path / "k.tif").exists()
