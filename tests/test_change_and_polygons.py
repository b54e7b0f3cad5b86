import numpy as np
import pytest
import rasterio
import rasterio.features
import shapely
from maps import features, named_cells, table, write_map
from running import Log
from scipy import ndimage
from synthetic import EAST, NORTH

from benthoscope.core.errors import BenthoscopeError, Cancelled
from benthoscope.core.rasters import grid, outlines
from benthoscope.core.tools import CompareMaps, HabitatPolygons, MapChange
from benthoscope.core.work import Work
from benthoscope.core.workflows import run

NAMES = {0: "Mud", 1: "Sand", 300: "Reef"}
HECTARES = 0.01  # Of a cell
ROWS, COLUMNS = np.indices((40, 40))
BEFORE = (COLUMNS >= 20).astype(int)


@pytest.fixture
def change(tmp_path):
    def make(after, before=BEFORE, **options):
        maps = {
            name: write_map(tmp_path / f"{name}.tif", cells, NAMES, nodata=-9)
            for name, cells in (("input", after), ("reference", before))
        }
        outputs = {"output": tmp_path / "c.tif", "polygons": tmp_path / "p.geojson", "report": tmp_path / "r.html"}
        return run(MapChange(**maps, **outputs, tables=tmp_path, **options))

    return make


@pytest.fixture
def polygons(tmp_path):
    def make(cells, log=None, **options):
        path = write_map(tmp_path / "map.tif", cells, NAMES, nodata=-9)
        run(HabitatPolygons(input=path, output=tmp_path / "p.geojson", **options), log and log.work())
        return features(tmp_path / "p.geojson")

    return make


def speckled(seed, size=60):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.standard_normal((size, size)), 3) + 0.04 * rng.standard_normal((size, size))
    return np.where(rng.random((size, size)) < 0.01, -9, np.array([0, 1, 300])[np.digitize(field, (-0.04, 0.04))])


def test_change_is_told_from_a_shift_and_from_a_speck(change, tmp_path):
    after = (COLUMNS >= 18).astype(int)
    after[5:15, 25:35], after[30:32, 5:7], after[39] = 300, 1, -9
    found = change(after)
    assert (found.changed, found.uncertain) == pytest.approx((100 * HECTARES, (2 * 39 + 4) * HECTARES), rel=1e-3)
    cells = named_cells(tmp_path / "c.tif")
    places = {
        (10, 30): "Sand to Reef",
        (0, 19): "Cannot tell",
        (30, 5): "Cannot tell",
        (0, 0): "No change",
        (39, 0): None,
    }
    assert {place: cells[place] for place in places} == places
    (patch,) = features(tmp_path / "p.geojson").itertuples()
    assert (patch.before, patch.after) == ("Sand", "Reef")
    assert patch.shape.equals(shapely.box(EAST + 250, NORTH - 150, EAST + 350, NORTH - 50))
    assert table(tmp_path, "classes").loc["Sand", "Lost"] == pytest.approx(1, rel=1e-3)


def test_without_tolerances_every_difference_is_change(change):
    after, before = speckled(1), speckled(2)
    found = change(after, before, tolerance=0, min_area=0)
    differing = ((after != before) & (after >= 0) & (before >= 0)).sum()
    assert (found.changed, found.uncertain) == pytest.approx((differing * HECTARES, 0), rel=1e-3)


def test_a_boundary_that_moves_beyond_the_tolerance_is_change_all_through(change):
    assert change((COLUMNS >= 12).astype(int)).changed == pytest.approx(8 * 40 * HECTARES, rel=1e-3)


def test_an_unsure_map_cannot_tell(change, tmp_path):
    confidence = write_map(tmp_path / "sure.tif", np.where(ROWS < 10, 0.9, 0.5), dtype="float32")
    found = change(np.where(COLUMNS >= 30, 300, BEFORE), reference_confidence=confidence)
    assert (found.changed, found.uncertain) == pytest.approx((1, 3), rel=1e-3)
    with pytest.raises(BenthoscopeError, match=r"^sure\.tif: .* from 0 to 1"):
        change(1 - BEFORE, confidence=write_map(tmp_path / "sure.tif", ROWS + 50))


def test_maps_without_a_difference(change, tmp_path):
    assert change(BEFORE).changed == 0
    assert features(tmp_path / "p.geojson").empty


def test_most_differences_in_the_bedford_pair_are_not_called_change(published, tmp_path):
    """Each year is levelled by cutting it at its own quartiles, over the seabed that both cover."""
    with (
        rasterio.open(published / "bedford/bb2016.tif") as one,
        rasterio.open(published / "bedford/bb2017.tif") as other,
    ):
        years = np.array(
            [one.read(1), other.read(1, window=other.window(*one.bounds), boundless=True, out_shape=one.shape)]
        )
    both = np.isfinite(years).all(axis=0)
    before, after = (
        write_map(
            tmp_path / f"{n}.tif",
            np.where(both, np.digitize(year, np.quantile(year[both], (0.25, 0.5, 0.75))), -9),
            nodata=-9,
        )
        for n, year in enumerate(years)
    )
    found = run(MapChange(input=after, reference=before, output=tmp_path / "c.tif"))
    assert found.changed + found.uncertain > 0.25 * found.unchanged
    assert found.changed < found.uncertain


@pytest.mark.parametrize("seed", range(3))
def test_polygons_cover_the_map_once(polygons, seed):
    cells = speckled(seed)
    found = polygons(cells, min_area=2000)
    shapes = found["shape"].to_numpy()
    assert shapely.is_valid(shapes).all()
    assert shapely.area(shapes).sum() == shapely.union_all(shapes).area == 100 * (cells >= 0).sum()
    np.testing.assert_allclose(found["area_m2"], shapely.area(shapes), rtol=1e-3)
    for one, other in shapely.STRtree(shapes).query(shapes, "touches").T:
        if shapes[one].intersection(shapes[other]).length:
            assert found["class"][one] != found["class"][other]
            assert found["area_m2"][one] >= 2000


@pytest.mark.parametrize(("seed", "shape"), [(0, (1, 9)), (1, (9, 1)), (2, (2, 2)), (3, (30, 40)), (4, (60, 25))])
def test_without_a_least_area_the_polygons_are_gdals(polygons, tmp_path, monkeypatch, seed, shape):
    """One class is common enough to enclose the others, and to touch itself at corners."""
    monkeypatch.setattr(outlines, "_BATCH", 50)
    cells = np.random.default_rng(seed).choice([0, 1, -9], shape, p=(0.62, 0.25, 0.13))
    found = polygons(cells, min_area=0)
    with rasterio.open(write_map(tmp_path / "peer.tif", cells, nodata=-9)) as raster:
        theirs = list(rasterio.features.shapes(cells.astype("int16"), cells >= 0, transform=raster.transform))
    assert len(found) == len(theirs)
    assert shapely.is_valid(found["shape"]).all()
    for outline, code in theirs:
        same = shapely.equals(found["shape"], shapely.geometry.shape(outline).buffer(0))
        assert found["code"][same].tolist() == [code]


def test_neighbours_have_the_same_points_along_their_border(polygons):
    """Otherwise slivers open between them in another CRS."""
    shapes = polygons(speckled(5), min_area=500)["shape"].to_numpy()
    corners = [set(map(tuple, shapely.get_coordinates(shape))) for shape in shapes]
    points = shapely.points(list(set().union(*corners)))
    touching = shapely.STRtree(points).query(shapely.boundary(shapes), "intersects").T
    assert len(touching) > len(points)
    assert all(points[point].coords[0] in corners[shape] for shape, point in touching)


def test_a_small_patch_joins_the_neighbour_with_most_border(polygons, tmp_path):
    cells = BEFORE.copy()
    cells[10:12, 17:21] = 300
    sure = write_map(tmp_path / "sure.tif", np.select([cells == 0, cells == 1], [0.8, 0.6], 0.1), dtype="float32")
    found = polygons(cells, confidence=sure).set_index("class")
    assert found["area_ha"].to_dict() == pytest.approx({"Mud": 8.02, "Sand": 7.98}, rel=1e-3)
    assert found["confidence"].to_dict() == {"Mud": 0.8, "Sand": 0.6}
    assert found["purity"].to_dict() == pytest.approx({"Mud": 794 / 802, "Sand": 1}, abs=1e-4)


def test_a_small_island_is_kept(polygons):
    log = Log()
    assert list(polygons([[1, -9, 0]], log)["class"]) == ["Sand", "Mud"]
    assert log.warned("2 polygons are smaller")


def test_tiles_change_nothing(polygons, change, tmp_path, monkeypatch):
    def results():
        change(speckled(1), speckled(2))
        return named_cells(tmp_path / "c.tif"), polygons(speckled(1))

    cells, whole = results()
    monkeypatch.setattr(grid, "TILE", 4)
    tiled_cells, tiled = results()
    np.testing.assert_array_equal(tiled_cells, cells)
    assert list(tiled["class"]) == list(whole["class"])
    assert shapely.equals(tiled["shape"], whole["shape"]).all()


@pytest.mark.parametrize("tool", [CompareMaps, MapChange, HabitatPolygons])
def test_cancel_leaves_nothing(tmp_path, tool):
    path, done = write_map(tmp_path / "map.tif", speckled(1), nodata=-9), [0]
    options = {"output": tmp_path / "o.geojson"}
    if tool is not HabitatPolygons:
        options = {"reference": path, "output": tmp_path / "o.tif", "report": tmp_path / "r.html"}
    with pytest.raises(Cancelled):
        run(tool(input=path, **options), Work(progress=done.append, cancelled=lambda: done[-1] > 0.6))
    assert list(tmp_path.iterdir()) == [path]
