import numpy as np
import pytest
import shapely
from maps import centre, features, layer, table, write_map
from scipy import stats
from sklearn.decomposition import PCA
from statsmodels.stats.outliers_influence import variance_inflation_factor

from benthoscope.core.errors import BenthoscopeError
from benthoscope.core.rasters.aligned import Raster
from benthoscope.core.rasters.class_maps import ClassMap
from benthoscope.core.rasters.sampling import band_means, majority_classes
from benthoscope.core.samples.ordination import classes_differ
from benthoscope.core.tools import RelateSamples
from benthoscope.core.work import Work
from benthoscope.core.workflows import run

RNG = np.random.default_rng(5)
COLUMNS = np.arange(6, 354, 12)
D50, SHELL, NOISE = RNG.random((3, len(COLUMNS))) + np.outer([1, 0, 0], COLUMNS >= 180)
PROPERTIES = {"d50": D50, "shell": SHELL, "worms": 2 * NOISE + D50, "sand": 2 * D50 + 0.05 * RNG.random(len(D50))}


@pytest.fixture
def relate(tmp_path):
    def make(fields=tuple(PROPERTIES), **options):
        cells = np.indices((11, 360))[1] >= 180
        cells[5, COLUMNS[0]] = True
        samples = layer(
            [centre(5, n) for n in COLUMNS], name=["A"] * len(D50), **{k: v.tolist() for k, v in PROPERTIES.items()}
        )
        path, outputs = (
            write_map(tmp_path / "m.tif", cells, {0: "Mud", 1: "Sand"}),
            {"output": tmp_path / "o.geojson", "report": tmp_path / "r.html"},
        )
        run(RelateSamples(input=path, samples=samples, fields=fields, tables=tmp_path, **outputs, **options))
        return features(tmp_path / "o.geojson")

    return make


def test_stations_take_the_most_frequent_class_within_50_m(relate, tmp_path):
    found = relate()
    assert list(found["map_class"]) == ["Sand" if column >= 180 else "Mud" for column in COLUMNS]
    assert found["map_share"][0] == pytest.approx(80 / 81, abs=0.002)
    assert table(tmp_path, "by_class").loc["d50", "Mud"] == pytest.approx(np.median(D50[COLUMNS < 180]))


def test_inflation_and_components_agree_with_statsmodels_and_scikit_learn(relate, tmp_path):
    found, properties = relate(), table(tmp_path, "properties")
    values = stats.zscore(np.column_stack(list(PROPERTIES.values())), ddof=1)
    inflation = [variance_inflation_factor(values, n) for n in range(4)]
    removed = np.argmax(inflation)
    assert list(properties["Kept"] == "no") == [n == removed for n in range(4)]
    assert properties["VIF"].iloc[removed] == pytest.approx(max(inflation))
    pca = PCA().fit(kept := np.delete(values, removed, axis=1))
    np.testing.assert_allclose(table(tmp_path, "components")["Share"], pca.explained_variance_ratio_)
    np.testing.assert_allclose(abs(found[["pc1", "pc2"]]), abs(pca.transform(kept)[:, :2]), atol=1e-6)


def test_correlation_with_bands_and_with_their_difference(relate, tmp_path):
    low, high = -30 + SHELL, -30 + SHELL + 3 * PROPERTIES["worms"]
    bands = np.array([np.tile(np.append(band, 0).repeat(12), (11, 1)) for band in (low, high)])
    relate(["worms"], raster=write_map(tmp_path / "b.tif", bands, dtype="float64"))
    found = table(tmp_path, "correlations")
    assert found[["r", "p"]].iloc[0].tolist() == pytest.approx(stats.pearsonr(PROPERTIES["worms"], low), rel=1e-3)
    assert found["r"].iloc[2] == pytest.approx(1)


@pytest.mark.parametrize(("field", "message"), [("name", "'A'"), ("depth", "no field 'depth'. Choose from: name, d50")])
def test_a_property_must_be_a_numeric_field(relate, field, message):
    with pytest.raises(BenthoscopeError, match=message):
        relate([field])


def test_the_test_between_classes_is_scipys_kruskal_wallis():
    groups = [np.random.default_rng(mean).poisson(mean, 5 * mean).astype(float) for mean in (2, 3, 4)]  # With ties
    assert classes_differ(groups) == pytest.approx(stats.kruskal(*groups).pvalue)


@pytest.mark.parametrize("radius", [35, 1500])
def test_means_round_points_do_not_depend_on_where_tiles_meet(tmp_path, radius):
    cells = np.random.default_rng(0).random((700, 1100), np.float32)
    raster = Raster.open(write_map(tmp_path / "r.tif", cells, dtype="float32"))
    places = np.array([(511.3, 512.6), (514.2, 1023.9), (3.5, 639.5), (698.1, 508.2), (380.7, 400.1)])
    rows, columns = np.indices(cells.shape) + 0.5
    expected = [cells[np.hypot(rows - r, columns - c) * raster.grid.cell <= radius].mean() for r, c in places]
    points = shapely.points(*raster.grid.positions(*places.T))
    assert band_means(raster, points, radius, Work())[:, 0] == pytest.approx(expected, rel=1e-5)


def test_many_points_each_take_their_commonest_class_and_the_nearest_on_a_tie(tmp_path):
    rng = np.random.default_rng(1)
    cells = rng.integers(1, 5, (30, 600))
    classes = ClassMap.open(write_map(tmp_path / "c.tif", cells))
    places, expected = rng.uniform(-4, (34, 604), (2500, 2)), []
    rows, columns = np.indices(cells.shape) + 0.5
    for row, column in places:
        distances = np.hypot(rows - row, columns - column)
        near = cells[distances <= 2][np.argsort(distances[distances <= 2])].tolist()
        best = max(near, key=near.count, default=None)
        expected.append((best, near.count(best) / len(near) if near else np.nan))
    points = shapely.points(*classes.grid.positions(*places.T))
    codes, shares = majority_classes(classes, points, 2 * classes.grid.cell, Work())
    assert codes == [code for code, _ in expected]
    np.testing.assert_allclose(shares, [share for _, share in expected])
