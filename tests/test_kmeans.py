"""K-means on rasters."""

import numpy as np
import pytest
from maps import bands, table, write_map
from running import Log
from scipy.spatial.distance import cdist
from sklearn import cluster, metrics

from benthoscope.core.classify.kmeans import first_centres, lloyd, silhouette
from benthoscope.core.errors import BenthoscopeError
from benthoscope.core.rasters.bands import measured_bands
from benthoscope.core.rasters.cell_rows import CellRows
from benthoscope.core.rasters.features import FeatureGrid
from benthoscope.core.tools import KMeans
from benthoscope.core.work import Work
from benthoscope.core.workflows import kmeans, run

TRUTH = np.add.outer(np.arange(60) // 30 * 2, np.arange(80) // 55)


def noisy(levels, spread, seed=0):
    return np.array(levels)[TRUTH] + np.random.default_rng(seed).normal(0, spread, TRUTH.shape)


@pytest.fixture
def clusters(tmp_path):
    def make(*rasters, work=None, **options):
        paths = [
            write_map(tmp_path / f"{k}.tif", own, dtype="float32") if isinstance(own, np.ndarray) else own
            for k, own in enumerate(rasters)
        ]
        run(KMeans(input=paths, output=tmp_path / "k.tif", **options), work)
        return bands(tmp_path / "k.tif")["cluster"]

    return make


def test_the_first_centres(reference):
    case = reference["kmeans_init"]
    assert first_centres(np.array(case["x"])[:, None], case["k"]).ravel().tolist() == case["centres_in_order"]


def test_from_those_centres_it_ends_where_scikit_learn_does():
    x = np.random.default_rng(0).normal(size=(900, 3))
    start = first_centres(x, 5)
    assert lloyd(x, start) == pytest.approx(cluster.KMeans(5, init=start, n_init=1, tol=0).fit(x).cluster_centers_)


def test_bands_count_alike_and_the_number_is_found(clusters, tmp_path):
    depth, reflection = noisy([200, 200, 900, 900], 40), noisy([0.1, 0.3, 0.1, 0.3], 0.01, 1)
    reflection[:5, :5] = np.nan
    found = clusters(depth, reflection, classes=0, report=tmp_path / "r.html", tables=tmp_path)
    assert (found[:5, :5] == 0).all()
    assert len(np.unique([found[5:].ravel(), TRUTH[5:].ravel()], axis=1).T) == found.max() == 4
    means = table(tmp_path, "clusters")
    assert means["0"].tolist() == pytest.approx([200, 200, 900, 900], abs=5)
    coherence = table(tmp_path, "choices").Coherence
    assert coherence[4] > 0.95 > 0.7 > coherence[8]


def test_smoothing_cures_speckle(clusters):
    speckled, log = noisy([0, 1, 2, 3], 1), Log()
    assert (clusters(speckled, classes=4, work=log.work()) == TRUTH + 1).mean() < 0.6
    assert log.warned("WINDOW")
    assert (clusters(speckled, classes=4, window=7) == TRUTH + 1).mean() > 0.85


def test_a_class_maps_codes_are_no_quantity(clusters, tmp_path):
    """As numbers, 1 and 2 would be one seabed beside 100, and the second raster's noise would be split."""
    codes = np.array([1, 2, 100, 100])[TRUTH]
    path = write_map(tmp_path / "c.tif", codes, {1: "mud", 2: "rock", 100: "sand"})
    found = clusters(path, noisy([0, 0, 9, 9], 1), classes=3)
    assert len(np.unique([found.ravel(), codes.ravel()], axis=1).T) == 3


def test_a_class_that_is_never_likely_does_not_decide(clusters):
    rare, sand = np.random.default_rng(0).choice([0.001, 0.003], TRUTH.shape), noisy([0.4, 0.4, 0.6, 0.6], 0.01)
    pair = noisy([0.01] * 4, 1e-4, 2) + rare
    found = clusters(np.array([sand, 1 - sand - 2 * rare - pair, rare, rare + 1e-5, pair]), classes=2)
    assert (found == TRUTH // 2 + 1).all()


def test_a_rare_value_still_gets_its_cluster(clusters):
    values = np.zeros((200, 200)) + np.arange(200) // 100 + 0.5
    values[7, 7] = 9
    assert np.bincount(clusters(values, classes=3).ravel()).tolist() == [0, 19_999, 20_000, 1]


def test_tiles_and_workers_change_nothing(clusters, monkeypatch):
    monkeypatch.setattr(kmeans, "SAMPLE", 700)
    whole = clusters(raster := noisy([0, 1, 2, 3], 1), classes=5, work=Log().work(workers=1))
    monkeypatch.setattr(FeatureGrid, "tiles", lambda self, outputs=0: self.grid.cut(17, 23))
    assert (clusters(raster, classes=5, work=Log().work(workers=3)) == whole).all()


def test_bad_input(clusters, tmp_path):
    north, south = (np.where(half == TRUTH // 2, noisy([0] * 4, 1), np.nan) for half in (0, 1))
    for rasters, classes, message in (
        ([north], 1, "One cluster"),
        ([north, south], 2, "No cell has data in all"),
        ([TRUTH + 0.5], 5, "only 4 different values"),
        ([np.full((9, 9), 2.5)], 0, "only 1 different value,"),
    ):
        with pytest.raises(BenthoscopeError, match=message):
            clusters(*rasters, classes=classes)
    assert not (tmp_path / "k.tif").exists()


def test_the_silhouette_is_scikit_learns():
    x = np.random.default_rng(0).normal(size=(200, 3))
    labels = np.append(7, np.digitize(x[1:, 0], (-0.5, 0.5)))  # With a cluster of one
    assert silhouette(cdist(x, x), labels) == pytest.approx(metrics.silhouette_score(x, labels))


@pytest.mark.parametrize("width", [2, 30, 600])
def test_the_sample_is_full_however_little_of_the_raster_has_data(tmp_path, width):
    rows, columns = np.indices((600, 600))
    numbers = np.where(abs(rows - columns) < width, 1000 * rows + columns + 1, -9999)
    (band,) = measured_bands([write_map(tmp_path / "a.tif", numbers, dtype="float32", nodata=-9999)], Work())
    cells, beside = CellRows.of([band], band.raster.grid, 1).sample(3000, Work())
    assert len(np.unique(cells)) == len(cells) == min((numbers > 0).sum(), 3000)
    assert np.nanmin(beside - cells) == np.nanmax(beside - cells) == 1
    assert np.histogram(cells, 3)[0] == pytest.approx([len(cells) / 3] * 3, rel=0.15)
