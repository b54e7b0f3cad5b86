import numpy as np
import pyproj
import pytest
import rasterio
import rasterio.shutil
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import integers
from maps import named_cells, pairs_of, table, write_map
from running import Log
from scipy import ndimage
from sklearn import metrics
from statsmodels.stats.inter_rater import cohens_kappa
from synthetic import CRS, EAST, NORTH

from benthoscope.core.assess import fuzzy
from benthoscope.core.assess.matrices import Matrix
from benthoscope.core.errors import BenthoscopeError
from benthoscope.core.rasters import grid
from benthoscope.core.tools import CompareMaps
from benthoscope.core.workflows import run

HALVES = np.repeat([[1, 2]], 4, axis=0).repeat(2, axis=1)


@pytest.fixture
def compare(tmp_path):
    def make(one, other, log=None, **options):
        one, other = (
            cells if hasattr(cells, "suffix") else write_map(tmp_path / name, cells)
            for cells, name in ((one, "one.tif"), (other, "other.tif"))
        )
        return run(CompareMaps(input=one, reference=other, tables=tmp_path, **options), log and log.work())

    return make


def blobs(seed, size, classes=4):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal((size, size)), 6)
    return np.digitize(field, np.quantile(field, np.arange(1, classes) / classes))


@pytest.mark.parametrize("number", [0, 1])
def test_the_kappas_of_congalton_and_green(reference, compare, tmp_path, number):
    case = reference["kappa"]["cases"][number]
    found = compare(*(side[None] for side in pairs_of(case["matrix"])))
    assert (found.agreement, found.kappa, found.kloc, found.khisto) == pytest.approx(
        [case[name] for name in ("overall", "kappa", "KLoc", "KHisto")], abs=1e-6
    )
    for heading, name in {"Kappa": "class_kappa", "KLoc": "class_KLoc", "KHisto": "class_KHisto"}.items():
        assert list(table(tmp_path, "classes")[heading]) == pytest.approx(case[name], abs=1e-6)
    if number == 0:
        counts = reference["kappa"]["matrix1_counts"]
        assert (434 * found.quantity, 434 * found.allocation) == pytest.approx(
            [counts["quantity"], counts["allocation"]]
        )


@pytest.mark.parametrize(("number", "halving", "similar"), [(0, 2, False), (1, 2, True), (2, 0, False)])
def test_fuzzy_kappa_is_hagen_zankers(reference, compare, tmp_path, number, halving, similar):
    (tmp_path / "alike.csv").write_text("Class;Other;Similarity\n0;1;0,5\n")
    known = reference["fuzzy_kappa"]
    found = compare(known["A"], known["B"], halving=halving, similarity=tmp_path / "alike.csv" if similar else None)
    assert found.fuzzy_kappa == pytest.approx(known["cases"][number]["kappa"], abs=1e-7)


@pytest.mark.parametrize(("halving", "credit"), [(2, 0), (0.7, 0.4)])
def test_fuzzy_kappa_of_a_wider_map_follows_its_definition(compare, tmp_path, halving, credit):
    maps, alike = [blobs(seed, 300, 6) for seed in (3, 4)], np.eye(6)
    alike[1, 4] = alike[4, 1] = credit
    (tmp_path / "alike.csv").write_text(f"class,other,similarity\n1,4,{credit}\n")
    near = [np.array([2 ** (-ndimage.distance_transform_edt(own != k) / halving) for k in range(6)]) for own in maps]
    one, other = (np.array([(row[:, None, None] * own).max(axis=0) for row in alike]) for own in near)
    observed = np.minimum(np.choose(maps[1], one), np.choose(maps[0], other)).mean()
    expected = 0
    for i, j in np.ndindex(6, 6):  # The smaller of the two memberships, over all pairs of cells
        ours, theirs = np.sort(one[j][maps[0] == i]), np.sort(other[i][maps[1] == j])
        expected += ours @ (len(theirs) - np.searchsorted(theirs, ours, "left")) / 300**4
        expected += theirs @ (len(ours) - np.searchsorted(ours, theirs, "right")) / 300**4
    found = compare(*maps, halving=halving, similarity=tmp_path / "alike.csv").fuzzy_kappa
    assert found == pytest.approx((observed - expected) / (1 - expected), abs=2e-5)


def test_fuzzy_kappa_from_windows_is_close_to_the_whole(compare, monkeypatch):
    one = blobs(1, 1500)
    whole = compare(one, np.roll(one, 3, axis=0))
    monkeypatch.setattr(fuzzy, "MOST_CELLS", 500_000)
    assert compare(one, np.roll(one, 3, axis=0)).fuzzy_kappa == pytest.approx(whole.fuzzy_kappa, abs=0.01)
    assert whole.fuzzy_kappa > whole.kappa + 0.05


@pytest.mark.parametrize(
    "names",
    [
        ("map_compare/differ_comparison.rst", "map_compare/differ_reference.rst"),
        ("map_compare/differ_W_RECLASS_71.rst", "map_compare/differ_W_RECLASS_99.rst"),
        ("prism_maps/bedford2016_crf_map.tif", "prism_maps/bedford2016_gmm_map.tif"),
    ],
)
def test_published_pairs_agree_with_scikit_learn_and_statsmodels(published, compare, tmp_path, names):
    found, cells = compare(*(published / name for name in names)), []
    for name in names:
        with rasterio.open(published / name) as raster:
            cells.append(raster.read(1, masked=True))
    both = ~(np.ma.getmaskarray(cells[0]) | np.ma.getmaskarray(cells[1]))
    matrix = metrics.confusion_matrix(*(side.data[both].astype(int) for side in cells))
    np.testing.assert_array_equal(table(tmp_path, "cross_table_cells").iloc[:-1, :-1], matrix)
    theirs = cohens_kappa(matrix)
    assert (found.kappa, found.khisto) == pytest.approx((theirs.kappa, theirs.kappa_max), abs=1e-9)


@given(arrays(int, (4, 4), elements=integers(1, 50)))
def test_scores_of_any_matrix(counts):
    matrix, (mapped, true) = Matrix(counts), pairs_of(counts)
    assert matrix.kappa_variance() == pytest.approx(cohens_kappa(counts).var_kappa)
    assert matrix.mcc() == pytest.approx(metrics.matthews_corrcoef(true, mapped), abs=1e-12)
    assert matrix.overall + sum(matrix.disagreement()) == pytest.approx(1)
    for ours, theirs in (
        (matrix.users, metrics.precision_score),
        (matrix.producers, metrics.recall_score),
        (matrix.f1, metrics.f1_score),
        (matrix.iou, metrics.jaccard_score),
    ):
        np.testing.assert_allclose(ours(), theirs(true, mapped, average=None))


def test_cells_in_degrees_have_their_area_on_the_ellipsoid(published, compare, tmp_path):
    path = published / "prism_maps/bedford2016_gmm_map.tif"
    compare(path, path)
    with rasterio.open(path) as raster:
        (west, south, east, north), filled = raster.bounds, (raster.read(1) >= 0).mean()
    area = pyproj.Geod(ellps="WGS84").polygon_area_perimeter([west, east, east, west], [south, south, north, north])[0]
    assert table(tmp_path, "cross_table_hectares").iloc[-1, -1] == pytest.approx(filled * area / 1e4, rel=2e-4)


def test_the_raster_says_where_and_how_maps_differ(compare, tmp_path):
    one = write_map(tmp_path / "a.tif", [[0, 1, 3, 300, 300, -9]], nodata=-9)
    compare(one, [[0, 1, 300, 300, 0, 0]], output=tmp_path / "d.tif")
    kinds = ["Same", "Same", "3, but 300 in the reference", "Same", "300, but 0 in the reference", None]
    assert named_cells(tmp_path / "d.tif").tolist() == [kinds]
    assert table(tmp_path, "cross_table_hectares").loc["3", "300"] == pytest.approx(0.01, rel=1e-3)


def test_over_255_kinds_of_difference_keep_their_names(compare, tmp_path):
    rows, columns = np.indices((20, 20))
    compare(rows, columns, output=tmp_path / "d.tif")
    assert named_cells(tmp_path / "d.tif")[19, 18] == "19, but 18 in the reference"


def test_names_come_before_codes(compare, tmp_path):
    one = write_map(tmp_path / "a.tif", HALVES, {1: "Sand", 2: "Mud"})
    other = write_map(tmp_path / "b.tif", 3 - HALVES, {1: "mud", 2: "sand"})
    assert compare(one, other).kappa == 1
    assert compare(one, other, match="code").kappa == -1
    assert compare(one, HALVES).kappa == 1


def test_names_in_an_erdas_table(compare, tmp_path):
    path = write_map(tmp_path / "b.tif", 3 - HALVES, dtype="uint8")
    rows = "".join(f'<Row index="{n}"><F>{name}</F></Row>' for n, name in enumerate(["Unclassified", "Mud", "Sand"]))
    (tmp_path / "b.tif.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="1"><GDALRasterAttributeTable><FieldDefn index="0"><Name>Class_Names</Name>'
        f"<Type>2</Type><Usage>2</Usage></FieldDefn>{rows}</GDALRasterAttributeTable></PAMRasterBand></PAMDataset>"
    )
    rasterio.shutil.copy(path, tmp_path / "b.img", driver="HFA")
    assert compare(write_map(tmp_path / "a.tif", HALVES, {1: "Sand", 2: "Mud"}), tmp_path / "b.img").kappa == 1


@pytest.mark.parametrize(("background", "names"), [(0, {1: "Sand", 2: "Mud"}), (-9999, None), (-3.4e38, None)])
def test_an_undeclared_background_is_no_class(compare, tmp_path, background, names):
    one, other = (
        write_map(tmp_path / name, np.pad(1.0 * cells, 2, constant_values=background), names, dtype="float32")
        for name, cells in (("a.tif", HALVES), ("b.tif", 3 - HALVES))
    )
    assert compare(one, other).kappa == -1


def test_clusters_can_be_matched_by_overlap(compare, tmp_path):
    clusters = write_map(tmp_path / "a.tif", [[7, 7, 5, 5, 9, 7]], {5: "A", 7: "B", 9: "C"})
    classes = write_map(tmp_path / "b.tif", [[1, 1, 2, 2, 2, 2]], {1: "Sand", 2: "Mud"})
    with pytest.raises(BenthoscopeError, match="Set MATCH to 'overlap'"):
        compare(clusters, classes)
    assert compare(clusters, classes, match="overlap").agreement == pytest.approx(5 / 6)
    assert table(tmp_path, "matching")["Taken as"].to_dict() == {"A": "Mud", "B": "Sand", "C": "Mud"}


def test_maps_on_other_grids_and_in_other_crss(compare, tmp_path):
    def seabed(x, y):
        return 1 + (x - EAST > 300) + 2 * (NORTH - y > 200)

    rows, columns = np.indices((60, 60)) + 0.5
    coarse = write_map(tmp_path / "a.tif", seabed(EAST + 10 * columns, NORTH - 10 * rows))
    project = pyproj.Transformer.from_crs(4326, CRS, always_xy=True).transform
    west, north = project(EAST + 100, NORTH + 100, direction="INVERSE")
    rows, columns = (np.indices((100, 200)) + 0.5) * 5e-5
    cells = seabed(*project(west + columns, north - rows))
    assert (
        compare(coarse, write_map(tmp_path / "b.tif", cells, size=5e-5, corner=(west, north), crs="EPSG:4326")).kappa
        > 0.995
    )
    assert table(tmp_path, "cross_table_hectares").iloc[-1, -1] == pytest.approx(50 * 45.6 / 100, rel=0.03)


def test_a_map_without_a_crs_takes_the_others(compare, tmp_path):
    log = Log()
    assert compare(write_map(tmp_path / "a.tif", HALVES, crs=None), HALVES, log).kappa == 1
    assert log.warned("a.tif has no CRS")


def test_every_pair_of_several_maps(compare, tmp_path):
    cells = [blobs(seed, 40) for seed in range(4)]
    compare(*cells[:2], others=[write_map(tmp_path / f"{n}.tif", cells[n]) for n in (2, 3)])
    expected = [
        metrics.cohen_kappa_score(cells[a].ravel(), cells[b].ravel()) for a in range(4) for b in range(a + 1, 4)
    ]
    assert list(table(tmp_path, "all_pairs")["Kappa"]) == pytest.approx(expected)


def test_tiles_change_nothing(compare, tmp_path, monkeypatch):
    def result():
        found = compare(blobs(1, 150), blobs(2, 150), output=tmp_path / "d.tif")
        return list(vars(found).values()), named_cells(tmp_path / "d.tif")

    scores, cells = result()
    monkeypatch.setattr(grid, "TILE", 4)
    assert result()[0] == pytest.approx(scores, abs=1e-9)
    np.testing.assert_array_equal(result()[1], cells)


def test_with_a_single_class_kappa_is_undefined_and_not_zero(compare, tmp_path):
    log = Log()
    found = compare([[1, 1]], [[1, 1]], log, report=tmp_path / "r.html")
    assert (found.agreement, found.kappa, found.kloc, found.khisto, found.fuzzy_kappa) == (1, None, None, None, None)
    assert log.warned("one.tif has a single class")
    assert "<td>Kappa</td><td>undefined</td>" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cells": HALVES, "corner": (EAST + 1000, NORTH)}, "overlap"),
        ({"cells": HALVES * 0, "nodata": 0}, "overlap"),
        ({"cells": HALVES - 20.25, "dtype": "float32"}, "^bad.tif: .* continuous raster"),
        ({"cells": np.arange(1600).reshape(40, 40), "size": 1}, "^bad.tif: .* continuous raster"),
        ({"cells": np.arange(1600).reshape(40, 40) % 251, "dtype": "uint8"}, "^bad.tif: .* continuous raster"),
        ({"cells": np.indices((40, 200)).sum(axis=0) // 5}, "^bad.tif: .* continuous raster"),
        ({"cells": [HALVES, HALVES]}, "^bad.tif: it has 2 bands"),
    ],
)
def test_unusable_maps_each_get_their_message(compare, tmp_path, options, message):
    with pytest.raises(BenthoscopeError, match=message):
        compare(write_map(tmp_path / "bad.tif", **options), HALVES, output=tmp_path / "d.tif")
    assert {path.name for path in tmp_path.iterdir()} == {"bad.tif", "other.tif"}


def test_labels_stay_text(compare, tmp_path):
    path = write_map(tmp_path / "a.tif", HALVES, {1: "<script>$x^$", 2: "=1+1"})
    compare(path, path, report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<script>" not in page
    assert "&lt;script&gt;$x^$" in page
    assert list(table(tmp_path, "classes").index) == ["<script>$x^$", "'=1+1"]
