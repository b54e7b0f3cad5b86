"""`mapseabed` on seabeds whose classes are known, and on recorded files."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import shapely
from maps import bands, layer, named_cells, table
from pyproj import Transformer
from running import Log, contents, correct, survey_of
from scipy import ndimage
from seabeds import CURVES, Scene, response, wrong
from synthetic import EAST, NORTH, Cells, beam_table, lambert

from benthoscope.core.errors import BenthoscopeError
from benthoscope.core.rasters import grid
from benthoscope.core.rasters.blur import Patchwork, radius_of
from benthoscope.core.seabed import sample
from benthoscope.core.tools import MapSeabed, Mosaic
from benthoscope.core.workflows import run

FAULTS = {"offsets": 1, "bad_pings": 0.04, "outliers": 0.02, "spacing": 107}
LEVELS, SHAPES = Scene(seed=31), Scene(seed=32, kind="shapes")
NAMES = np.array(["mud", "sand", "shell", "gravel"])


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    return cache(lambda scene: survey_of(scene.table(), tmp_path_factory.mktemp("scene")))


@pytest.fixture
def mapped(surveyed, tmp_path):
    def make(source, workers=2, **options):
        survey, log = surveyed(source) if isinstance(source, Scene) else source, Log()
        paths = {"output": tmp_path / "c.tif", "confidence": tmp_path / "f.tif"}
        result = run(MapSeabed(input=survey, **paths, **options), log.work(workers=workers))
        cells, confidence = map(Cells.read, paths.values())
        return SimpleNamespace(**vars(result), cells=cells, confidence=confidence.values, log=log, path=paths["output"])

    return make


def stations(scene, count, names=NAMES, seed=0):
    x, y = np.random.default_rng(seed).uniform((-45, 5), (325, 295), (count, 2)).T
    labels = np.array(names, object)[scene.truth(x, y)]
    x, y, labels = (values[pd.notna(labels)] for values in (x, y, labels))
    return {"samples": layer(shapely.points(EAST + x, NORTH + y), kind=list(labels)), "class_field": "kind"}


def named_rightly(made, scene, names=NAMES):
    expected = np.array(names)[scene.truth(made.cells.x, made.cells.y)]
    return (named_cells(made.path) == expected)[np.isfinite(made.cells.values)].mean()


@pytest.mark.parametrize(
    "scene",
    [LEVELS, SHAPES, replace(LEVELS, **FAULTS), replace(SHAPES, **FAULTS), replace(SHAPES, relief=3)],
    ids=["levels", "shapes", "levels with faults", "shapes with faults", "slopes"],
)
def test_it_finds_the_classes(mapped, scene):
    made = mapped(scene)
    assert made.class_count == 4
    assert wrong(made.cells, scene.truth) < 0.045
    assert (made.accuracy, made.mcc, made.log.warnings) == (None, None, [])


def test_classes_rise_with_backscatter_and_their_curves_are_reported(mapped, tmp_path):
    made = mapped(LEVELS, tables=tmp_path / "t", report=tmp_path / "r.html")
    assert made.cells.share_equal_to(LEVELS.truth) > 0.97
    curves = table(tmp_path / "t", "curves").query("Incidence < 63")
    for number, curve in enumerate(CURVES["levels"], 1):
        np.testing.assert_allclose(curves[f"Class {number}"], response(curve, curves.Incidence), atol=0.8)
        np.testing.assert_allclose(curves[f"Spread {number}"], np.hypot(LEVELS.noise, LEVELS.variation), atol=0.4)


@pytest.mark.parametrize("scene", [LEVELS, replace(SHAPES, **FAULTS)], ids=["levels", "shapes with faults"])
def test_confidence_is_calibrated(mapped, scene):
    made = mapped(scene)
    truth = scene.truth(made.cells.x, made.cells.y)
    pairing = pd.crosstab(made.cells.values.ravel(), truth.ravel()).idxmax(axis=1)
    for low, high, modesty in ((0.5, 0.7, 0.12), (0.7, 0.85, 0.06), (0.85, 0.95, 0.06), (0.95, 1.01, 0.02)):
        own = (made.confidence >= low) & (made.confidence < high)
        right = np.mean(pairing[made.cells.values[own]] == truth[own])
        assert -0.06 < right - made.confidence[own].mean() < modesty


@pytest.mark.parametrize("faults", [{}, FAULTS, {"offsets": 2, "variation": 0.8}])
def test_a_uniform_seabed_is_one_class(mapped, faults):
    assert mapped(Scene(seed=33, classes=1, **faults)).class_count == 1


def test_a_large_step_between_lines_that_only_touch_is_no_boundary(mapped):
    scene = Scene(seed=304, **FAULTS)  # Its third and fourth lines differ by 3.9 dB.
    assert wrong(mapped(scene).cells, scene.truth) < 0.03


def test_a_rare_class_is_found(mapped):
    scene = Scene(seed=34, layout="rare")
    cells = mapped(scene).cells
    assert wrong(cells, scene.truth) < 0.03
    assert (cells.values[np.hypot(cells.x - 100, cells.y - 120) < 18] == 4).mean() > 0.95


@pytest.mark.parametrize("shape", [{"seed": 35, "blur": 0.8}, {"seed": 6, "blur": 1.2, "size": 70}])
def test_a_gradual_transition_has_low_confidence(mapped, shape):
    """The second seabed happens to be brighter to port of most lines."""
    scene = Scene(classes=2, layout="bands", **shape)
    made = mapped(scene)
    between = abs(scene.membership(made.cells.x, made.cells.y) - 0.5)
    assert made.class_count == 2
    assert np.nanmean(made.confidence[between < 0.1]) < 0.8 < 0.97 < np.nanmean(made.confidence[between == 0.5])


def test_a_real_boundary_along_the_track_is_kept(mapped, tmp_path):
    rows = beam_table(lambda x, y, angle: lambert(angle) - 30 + 5 * (x > 160), lines=5, pings=400)
    assert mapped(survey_of(rows, tmp_path)).cells.share_equal_to(lambda x, y: x > 160) > 0.99


def test_the_mosaic_by_class_has_no_stripes(mapped, surveyed, tmp_path):
    def stripe(path):
        """The most that any class differs under the ship from its level further out."""
        cells = Cells.read(path)
        truth, off = SHAPES.truth(cells.x, cells.y), abs((cells.x + 35) % 70 - 35)
        return max(abs(cells.mean((truth == k) & (off < 4)) - cells.mean((truth == k) & (off > 20))) for k in range(4))

    mapped(SHAPES, mosaic=tmp_path / "own.tif")
    run(Mosaic(input=surveyed(SHAPES), output=tmp_path / "common.tif"))
    assert stripe(tmp_path / "own.tif") < 0.5 < 2 < stripe(tmp_path / "common.tif")


@pytest.mark.parametrize("count", [1, 2, 6])
def test_a_given_number_of_classes(mapped, count):
    made = mapped(LEVELS, classes=count)
    assert made.class_count == len(np.unique(made.cells.values[np.isfinite(made.cells.values)])) == count
    assert made.log.warned(f"4 distinct classes, not {count}")


@pytest.mark.parametrize(("size", "most"), [(0.2, 0.03), (2, 0.03), (3, 0.04), (10, 0.12)])
def test_any_cell_size(mapped, tmp_path, size, most):
    made = mapped(LEVELS, cell_size=size, probabilities=tmp_path / "p.tif")
    assert np.diff(made.cells.x[0, :2]) == pytest.approx(size)
    assert wrong(made.cells, LEVELS.truth) < most
    assert np.isfinite(made.cells.values).sum() * size**2 == pytest.approx(387 * 300, rel=0.01 + size / 100)
    chances = np.array(list(bands(tmp_path / "p.tif").values()))[:, np.isfinite(made.cells.values)]
    np.testing.assert_allclose(chances.sum(axis=0), 1, atol=1e-3)


def test_tiles_and_workers_change_nothing(mapped, monkeypatch):
    whole = mapped(SHAPES, workers=1)
    monkeypatch.setattr(grid, "TILE", 128)
    tiled = mapped(SHAPES, workers=3)
    np.testing.assert_array_equal(tiled.cells.values, whole.cells.values)
    np.testing.assert_allclose(tiled.confidence, whole.confidence, atol=1 / 256)


def test_a_survey_larger_than_the_sample(mapped, monkeypatch):
    scene = Scene(seed=36, kind="shapes", pings=1600, offsets=1)
    monkeypatch.setattr(sample, "MOST_CELLS", 20_000)
    made = mapped(scene, **stations(scene, 40))
    assert named_rightly(made, scene) > 0.96
    assert not made.log.warned("outside")


def test_reading_windows_together_changes_nothing(mapped, monkeypatch):
    monkeypatch.setattr(sample, "MOST_CELLS", 10_000)
    together = mapped(SHAPES, **stations(SHAPES, 40))
    monkeypatch.setattr(sample, "_joined", lambda chosen, _: chosen)
    np.testing.assert_array_equal(mapped(SHAPES, **stations(SHAPES, 40)).confidence, together.confidence)


def test_samples_name_the_classes(mapped, tmp_path):
    made = mapped(SHAPES, **stations(SHAPES, 60), report=tmp_path / "r.html")
    assert (made.class_count, made.log.warnings) == (4, [])
    assert named_rightly(made, SHAPES) > 0.97
    assert made.accuracy > 0.88
    assert "gravel" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_acoustic_classes_may_share_a_label(mapped, tmp_path):
    names = ["soft", "soft", "hard", "hard"]
    made = mapped(LEVELS, **stations(LEVELS, 40, names), acoustic=tmp_path / "a.tif")
    assert (made.class_count, named_rightly(made, LEVELS, names) > 0.98) == (2, True)
    assert wrong(Cells.read(tmp_path / "a.tif"), LEVELS.truth) < 0.03


@pytest.mark.parametrize("names", [["mud", "sand", None, "gravel"], [None, "sand", None, None]])
def test_seabed_without_samples_is_unsampled(mapped, names):
    made = mapped(LEVELS, **stations(LEVELS, 60, names))
    assert named_rightly(made, LEVELS, [name or "Unsampled" for name in names]) > 0.96
    assert "unlike any sample" in made.log.notes[-1]


def test_samples_part_classes_that_are_too_alike_to_be_found(mapped, tmp_path):
    scene = Scene(seed=37, classes=2, size=90)
    rows = beam_table(lambda x, y, angle: lambert(angle) - 30 + 0.8 * scene.truth(x, y), lines=5)
    survey = survey_of(rows, tmp_path)
    assert mapped(survey).class_count == 1
    assert named_rightly(mapped(survey, **stations(scene, 60)), scene) > 0.85


def test_random_labels_score_no_better_than_chance(mapped):
    given = stations(LEVELS, 120)
    np.random.default_rng(1).shuffle(given["samples"].columns["kind"])
    made = mapped(LEVELS, **given)
    assert made.mcc < 0.15
    assert np.nanmedian(made.confidence) < 0.45


def test_polygons_and_lines_in_degrees_with_numbers_for_labels(mapped):
    x, y = np.random.default_rng(2).uniform((-30, 15), (310, 285), (40, 2)).T
    shapes = [
        shapely.box(a - 2, b - 2, a + 2, b + 2) if index % 2 else shapely.LineString([(a - 3, b), (a + 3, b)])
        for index, (a, b) in enumerate(zip(EAST + x, NORTH + y, strict=True))
    ]
    move = Transformer.from_crs(32631, 4326, always_xy=True).transform
    samples = layer(
        shapely.transform(shapes, lambda p: np.column_stack(move(*p.T))),
        "EPSG:4326",
        code=(10 * LEVELS.truth(x, y) + 10).tolist(),
    )
    cells = mapped(LEVELS, samples=samples, class_field="code").cells
    assert cells.share_equal_to(lambda x, y: 10 * LEVELS.truth(x, y) + 9) > 0.97


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"samples": layer([shapely.Point(0, 0)], kind=["mud"])}, "Give CLASS_FIELD"),
        ({"samples": layer([shapely.Point(0, 0)], kind=["mud"]), "class_field": "kind"}, "positions and CRS"),
        ({"frequency": 12}, "300"),
    ],
)
def test_bad_input_leaves_the_earlier_map(mapped, tmp_path, options, message):
    mapped(LEVELS)
    before = contents(tmp_path)
    with pytest.raises(BenthoscopeError, match=message):
        mapped(LEVELS, **options)
    assert contents(tmp_path) == before


def test_the_demo_with_its_samples(mapped, demo, tmp_path):
    made = mapped(demo.survey, samples=demo.samples, class_field="class", cell_size=1, tables=tmp_path)
    truth = Cells.read(demo.truth)
    rows, columns = (truth.y[0, 0] - made.cells.y).astype(int), (made.cells.x - truth.x[0, 0]).astype(int)
    own = np.isfinite(made.cells.values)
    assert (named_cells(made.path)[own] == named_cells(demo.truth)[rows[own], columns[own]]).mean() > 0.97
    assert made.accuracy > 0.85
    least = table(tmp_path, "scores").loc["Held-out samples", "Accuracy from"]
    assert least < 0.05 ** (1 / 40), "Even 40 right out of 40 prove no more than this."


def test_yolla_is_one_class(mapped, yolla, tmp_path):
    assert mapped(correct(tmp_path, yolla)).class_count == 1


def test_the_r2sonic_classes_follow_its_dark_patches(mapped, sonar, tmp_path):
    survey = correct(tmp_path, next(sonar.glob("xtf/*R2Testing*")))
    made = mapped(survey, cell_size=0.5)
    run(Mosaic(input=survey, cell_size=0.5, output=tmp_path / "m.tif"))
    mosaic = Cells.read(tmp_path / "m.tif")
    dark = made.cells.values == 1
    assert made.class_count > 1
    assert mosaic.mean(dark) < mosaic.mean(made.cells.values > 1) - 2
    assert ndimage.label(dark)[1] > 2


@pytest.mark.parametrize("sigma", [0.3, 1, 4.5])
def test_blurring_agrees_with_scipy(sigma):
    layers = np.random.default_rng(0).random((2, 17, 9), np.float32)
    for mask in (layers[0] >= 0, (layers[0] > 0.3) & (np.arange(17) % 5 > 0)[:, None], layers[0] < 0):
        expected = ndimage.gaussian_filter(layers * mask, sigma, mode="constant", radius=radius_of(sigma), axes=(1, 2))
        np.testing.assert_allclose(Patchwork.of(mask).blurred(layers[:, mask], sigma), expected[:, mask], atol=1e-6)
