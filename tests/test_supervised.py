"""Training on rasters, and applying the models."""

import json
import sys
import zipfile
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
import shapely
import surveys
from maps import bands, centre, layer, named_cells, table, write_map
from mosaics import SideScan, smooth
from running import Log, contents
from synthetic import EAST, NORTH

from benthoscope.core.errors import BenthoscopeError, Cancelled
from benthoscope.core.learn import learners
from benthoscope.core.learn.model import Model
from benthoscope.core.rasters import features
from benthoscope.core.tools import ClassifyRasters, PredictQuantity, TrainPatches, TrainQuantity
from benthoscope.core.work import Work
from benthoscope.core.workflows import run, trainpatches

TRUTH = np.digitize(smooth(np.random.default_rng(1), (120, 120), 12), (-0.5, 0.5))
LEVELS = -30 + 5 * TRUTH + np.random.default_rng(2).normal(0, 1, TRUTH.shape)
NAMES = np.array(["mud", "sand", "gravel"], object)
PLACES = np.random.default_rng(3).integers(0, 120, (60, 2))
POINTS, KINDS = [centre(*place) for place in PLACES], TRUTH[tuple(PLACES.T)]


@pytest.fixture
def few_trees(monkeypatch):
    monkeypatch.setattr(learners, "TREES", 15)


@pytest.fixture
def site(tmp_path, few_trees):
    """Three classes 5 dB apart in cells of 10 m, with short ways to train and to classify."""
    mosaic, log, model = write_map(tmp_path / "m.tif", LEVELS, dtype="float32"), Log(), tmp_path / "a.model"

    def train(shapes=POINTS, labels=NAMES[KINDS], columns=None, **options):
        samples = layer(shapes, kind=list(labels), **(columns or {}))
        options = {"input": [mosaic], "model": model, "tables": tmp_path / "tables", **options}
        return run(TrainPatches(samples=samples, class_field="kind", **options), log.work())

    def classify(*cells, **options):
        given = [write_map(tmp_path / f"new{k}.tif", one, dtype="float32") for k, one in enumerate(cells)] or [mosaic]
        run(ClassifyRasters(**{"input": given, "model": model, "output": tmp_path / "c.tif", **options}), log.work())
        return named_cells(tmp_path / "c.tif")

    def scores(name):
        return table(tmp_path / "tables", name)

    return SimpleNamespace(train=train, classify=classify, log=log, mosaic=mosaic, model=model, table=scores)


@pytest.mark.parametrize("classifier", learners.LEARNERS)
def test_every_classifier_maps_the_seabed(site, tmp_path, classifier):
    scores = site.train(classifier=classifier)
    mapped = site.classify(confidence=tmp_path / "conf.tif", probabilities=tmp_path / "p.tif")
    right, probabilities = mapped == NAMES[TRUTH], bands(tmp_path / "p.tif")
    assert right.mean() > 0.84
    assert scores.accuracy == pytest.approx(right.mean(), abs=0.1)
    assert (np.array(list(probabilities))[np.argmax(list(probabilities.values()), axis=0)] == mapped).all()
    assert bands(tmp_path / "conf.tif")["confidence"].mean() == pytest.approx(right.mean(), abs=0.1)
    assert site.table("scores").Accuracy["Held-out samples"] == pytest.approx(scores.accuracy)


def distinct_sites(rng, count, shape):
    """A row of blocks, each with its own level and texture."""
    blocks = [rng.uniform(70, 180) + rng.uniform(5, 25) * smooth(rng, shape, rng.uniform(0.3, 3)) for _ in range(count)]
    return np.hstack(blocks).clip(1, 255)


def test_random_labels_on_stations_fool_only_the_chessboard(site, tmp_path):
    found = []
    for rng in map(np.random.default_rng, range(3)):
        mosaic = write_map(tmp_path / "s.tif", distinct_sites(rng, 24, (80, 80)), size=0.25, dtype="uint8")
        points = [centre(40, 40 + 80 * k, 0.25) for k in range(24)]
        options = {"recipe": "paper", "patch_size": 16, "area": 16, "features": "statistics glcm"}
        held = site.train(points, rng.permutation(24) % 3, input=[mosaic], **options)
        found.append((held.mcc, site.table("scores").MCC["Chessboard split (optimistic)"]))
    honest, optimistic = np.mean(found, axis=0)
    assert abs(honest) < 0.2
    assert optimistic > 0.5


@pytest.mark.parametrize("cell", [1, 10])
def test_random_labels_on_transects_score_nothing(site, tmp_path, cell):
    found, transect = [], np.repeat(np.arange(18), 12)
    for rng in map(np.random.default_rng, range(3)):
        mosaic = write_map(tmp_path / "s.tif", distinct_sites(rng, 18, (150, 80)), size=cell, dtype="uint8")
        points = [centre(20 + 10 * (k % 12), 40 + 80 * own, cell) for k, own in enumerate(transect)]
        labels = (rng.permutation(18) % 3)[transect]
        leaky = site.train(points, labels, {"id": list(range(216))}, input=[mosaic], group_field="id")
        found.append((site.train(points, labels, input=[mosaic]).mcc, leaky.mcc))
    honest, leaky = np.mean(found, axis=0)
    assert -0.3 < honest < 0.15
    assert leaky > 0.7


def test_a_few_long_transects_are_held_out_whole(site, tmp_path):
    transect = np.repeat(np.arange(4), 30)
    points = [centre(10 + 100 * (own // 2), 5 + 90 * (own % 2) + 0.5 * (k % 30)) for k, own in enumerate(transect)]
    samples = layer(points, own=transect.tolist(), value=np.array([3.0, 9, 4, 1])[transect].tolist())
    train = partial(TrainQuantity, input=[site.mosaic], samples=samples, field="value", model=site.model)
    assert run(train()) == run(train(group_field="own"))
    site.train(points[:60], NAMES[transect[:60]])
    assert site.log.warned("cut into blocks")


def test_frequencies_are_matched_by_the_files_names(site, tmp_path):
    def pair(year):
        return [
            write_map(tmp_path / f"{year}_{khz}kHz.tif", cells, dtype="float32")
            for khz, cells in ((100, LEVELS), (400, -50 - LEVELS))
        ]

    site.train(input=pair(2019), classifier="mlc")
    assert (site.classify(input=pair(2020)[::-1]) == NAMES[TRUTH]).mean() > 0.85
    with pytest.raises(BenthoscopeError, match="at 200 kHz, and the model learnt from 400"):
        site.classify(input=[pair(2020)[0], pair(2020)[1].rename(tmp_path / "200 kHz.tif")])


@pytest.mark.parametrize("blank", [0, 255])
def test_a_border_that_is_not_declared_is_no_data(site, tmp_path, blank):
    cells = (LEVELS + 45) * 5
    cells[:, 80:] = blank
    mosaic = write_map(tmp_path / "s.tif", cells, dtype="uint8")
    site.train(input=[mosaic], classifier="mlc")
    assert set(site.classify(input=[mosaic])[:, 80:].ravel()) == {None}
    assert site.log.warned(f"border of {blank}")


def test_a_band_that_was_learnt_from_is_never_taken_for_flags(site):
    site.train(input=[write_map(site.mosaic, [LEVELS, TRUTH == 2], dtype="float32")], classifier="mlc")
    assert (site.classify([LEVELS, 0 * TRUTH])[TRUTH == 0] == "mud").mean() > 0.7


def test_a_small_shift_of_the_same_area_is_pointed_out(site):
    site.train(classifier="mlc")
    site.classify(LEVELS + 1.2)
    assert site.log.warned("differs by +1.2")


def test_the_error_of_a_density_grows_with_it(site, tmp_path):
    rng = np.random.default_rng(0)
    worms = rng.poisson(np.array([0.05, 6, 500])[TRUTH] * rng.gamma(3, 1 / 3, TRUTH.shape))
    shared = {"input": [site.mosaic], "model": site.model}
    run(TrainQuantity(**shared, samples=layer(POINTS, n=worms[tuple(PLACES.T)].tolist()), field="n"))
    run(PredictQuantity(**shared, output=tmp_path / "q.tif", uncertainty=tmp_path / "u.tif"))
    mapped, (error,) = bands(tmp_path / "q.tif")["n"], bands(tmp_path / "u.tif").values()
    assert mapped.min() >= 0
    assert np.median(error[TRUTH == 0]) < 0.2 * np.median(error[TRUTH == 2])
    assert (abs(mapped - worms) < 2 * error)[TRUTH == 2].mean() > 0.85


def test_classes_do_not_follow_the_seams(site, tmp_path):
    scan = SideScan.simulated(seed=1)
    mosaic = scan.write(tmp_path / "s.tif")
    run(TrainPatches(input=[mosaic], samples=scan.stations(28, margin=8), class_field="kind", model=site.model))
    at_artefacts, elsewhere = scan.errors(site.classify(input=[mosaic]))
    assert elsewhere < 0.08
    assert at_artefacts < elsewhere + 0.04


@pytest.mark.parametrize("weyl", [False, True])
def test_the_cnn_learns_texture(site, tmp_path, weyl):
    pytest.importorskip("torch")
    rippled = np.indices((40, 240))[1] // 40 % 2
    cells = (
        100
        + np.random.default_rng(0).normal(0, 8, (40, 240))
        + 30 * rippled * np.sin(np.arange(240) * 1.5 + np.arange(40)[:, None] * 0.4)
    )
    mosaic, points = (
        write_map(tmp_path / "s.tif", cells, size=1, dtype="uint8"),
        [centre(20, 20 + 40 * k, 1) for k in range(6)],
    )
    options = {"classifier": "cnn", "patch_size": 8, "area": 20, "patch_weyl": weyl}
    assert (
        site.train(
            points, ["flat", "rippled"] * 3, {"g": [0, 0, 1, 1, 2, 2]}, input=[mosaic], group_field="g", **options
        ).mcc
        == 1
    )
    assert (site.classify(input=[mosaic]) == np.array(["flat", "rippled"])[rippled]).mean() > 0.9


def test_without_pytorch_only_the_cnn_is_refused(site, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(BenthoscopeError, match="pip install torch"):
        site.train(classifier="cnn")
    monkeypatch.delitem(sys.modules, "torch")  # SciPy takes whatever is there for the real one.
    assert site.train(classifier="mlc").mcc > 0.7


def test_the_comparison_and_the_report(site, tmp_path, monkeypatch):
    monkeypatch.setattr(trainpatches, "LEARNERS", {name: learners.LEARNERS[name] for name in ("mlc", "svm-linear")})
    site.train(
        labels=np.array(["<b>mud</b>", "=sand", "$x^$"])[KINDS],
        classifier="mlc",
        compare=True,
        report=tmp_path / "r.html",
    )
    comparison = site.table("comparison").set_index("Features", append=True)
    assert comparison.shape == (8, 3)
    assert comparison.loc["mlc", "statistics"].is_monotonic_increasing  # Wide patches mix these small classes.
    assert site.table("importance").index[0] in ("m: mean", "m: value")
    assert "<b>mud" not in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_classes_that_cannot_be_told_apart_are_merged(site):
    labels = NAMES[KINDS].copy()
    labels[np.flatnonzero(KINDS == 0)[::2]] = "silt"
    before = site.train(labels=labels)
    assert list(site.table("merges").index) == ["mud + silt"]
    assert site.train(labels=labels, merge="Mud+silt = fines").mcc > before.mcc + 0.1
    assert set(site.classify().ravel()) == {"fines", "sand", "gravel"}
    with pytest.raises(BenthoscopeError, match="The classes are: gravel, mud, sand, silt"):
        site.train(labels=labels, merge="mud + clay")


def test_ordinary_faults_of_samples_are_counted(site, tmp_path):
    cells = LEVELS.copy()
    cells[0, 0], cells[55:60, 55:60] = np.nan, -5
    shapes = [*POINTS, centre(57, 57), centre(0, 0), centre(-5, 0), POINTS[0], POINTS[1], None]
    labels = [*NAMES[KINDS], "wreck", "mud", "mud", NAMES[KINDS[0] - 1], None, "mud"]
    mosaic = write_map(tmp_path / "s.tif", cells, dtype="float32")
    assert site.train(shapes, labels, input=[mosaic]).accuracy > 0.8
    for words in (
        "1 of 66 samples have no class",
        "no position",
        "1 of 64 samples lie outside",
        "1 of 64 samples lie on nodata",
        "1 of them with conflicting",
        "Untestable: wreck",
    ):
        assert site.log.warned(words), words
    assert site.table("classes").F1["wreck"] == "untestable"
    mapped = site.classify(input=[mosaic])
    assert (mapped[57, 57], mapped[0, 0]) == ("wreck", None)


def test_one_station_of_each_class_trains_but_has_no_score(site):
    first = np.unique(KINDS, return_index=True)[1]
    scores = site.train([POINTS[k] for k in first], NAMES, report=site.model.with_suffix(".html"))
    assert (scores.accuracy, scores.mcc) == (None, None)
    assert site.log.warned("Nothing is known of its accuracy")
    assert (site.classify() == NAMES[TRUTH]).mean() > 0.5


def test_whole_number_labels_keep_their_values(site, tmp_path):
    site.train(labels=np.array([0, "3", 300.0], object)[KINDS], classifier="mlc")
    site.classify()
    with rasterio.open(tmp_path / "c.tif") as raster:
        assert (raster.read(1) == np.array([0, 3, 300])[TRUTH]).mean() > 0.85
        assert raster.nodata == 65535


def test_lines_and_polygons(site):
    inner = [
        (r, c) for r in range(4, 116, 12) for c in range(4, 116, 12) if np.ptp(TRUTH[r - 2 : r + 3, c - 2 : c + 3]) == 0
    ]
    shapes = [
        centre(*p).buffer(20) if k % 2 else shapely.LineString([centre(p[0] - 2, p[1]), centre(p[0] + 2, p[1])])
        for k, p in enumerate(inner)
    ]
    assert site.train(shapes, [NAMES[TRUTH[p]] for p in inner]).accuracy > 0.95
    assert site.table("error_matrix").Total["Total"] == pytest.approx(len(inner), abs=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": ["sand"] * 60}, "nothing to learn"),
        ({"labels": np.arange(60) / 7}, "too many for classes"),
        ({"shapes": [centre(500, 0)] * 60}, "All 60 samples of samples lie outside m.tif"),
        ({"group_field": "dive"}, "no field 'dive'"),
        ({"columns": {"dive": [None] + [1] * 59}, "group_field": "dive"}, "1 samples have no group"),
        ({"input": []}, "No mosaic"),
    ],
)
def test_samples_that_cannot_train(site, options, message):
    with pytest.raises(BenthoscopeError, match=message):
        site.train(**options)
    assert not site.model.exists()


def test_the_map_and_the_model_do_not_depend_on_tiles_or_threads(site, tmp_path, monkeypatch):
    site.train()
    stored, whole = site.model.read_bytes(), site.classify()
    monkeypatch.setattr(features, "READ", (32, 32))
    assert (site.classify() == whole).all()
    monkeypatch.setattr(features, "READ", (512, 4096))
    samples = layer(POINTS, kind=list(NAMES[KINDS]))
    run(TrainPatches(input=[site.mosaic], samples=samples, class_field="kind", model=site.model), Work(workers=1))
    assert site.model.read_bytes() == stored


def test_part_of_a_mosaic_is_quantised_as_the_whole_was(site):
    site.train(features="glcm", patch_size=6, classifier="mlc")
    whole, cells = site.classify(), LEVELS.copy()
    cells[60:] = LEVELS[60:].clip(-31, -26)  # This would shift a range that was taken afresh.
    cells[:30] = np.nan
    assert (site.classify(cells)[34:56] == whole[34:56]).all()


def test_grids_differ_and_bands_come_in_any_order(site, tmp_path):
    other = write_map(
        tmp_path / "noise.tif",
        np.random.default_rng(0).normal(size=(140, 140)),
        size=9,
        corner=(EAST - 7, NORTH + 13),
        dtype="float32",
    )
    site.train(input=[other, site.mosaic])
    mapped = site.classify(input=[site.mosaic, other], cell_size=30)
    assert mapped.shape == (40, 40)
    assert (mapped == NAMES[TRUTH[1::3, 1::3]]).mean() > 0.85


def test_rasters_that_do_not_match_the_model(site, tmp_path):
    depths = write_map(tmp_path / "d.tif", 50 + smooth(np.random.default_rng(0), (120, 120), 9), dtype="float32")
    site.train(bathymetry=depths, classifier="mlc")
    finer = write_map(tmp_path / "f.tif", LEVELS, size=5, dtype="float32")
    for cells, options, message in [
        ([LEVELS, LEVELS + 1], {}, "needs 1 band like m, and was given 2"),
        ([], {"bathymetry": None}, "Give BATHYMETRY"),
        ([], {"input": [finer]}, "f.tif: its cell size is 5 m, and the model learnt from cells of 10 m"),
        ([LEVELS * 4 + 200], {}, "100% of its values are out of the range"),
    ]:
        with pytest.raises(BenthoscopeError, match=message):
            site.classify(*cells, **{"bathymetry": depths, **options})
    site.classify(LEVELS + 20, bathymetry=depths, extrapolate=True, applicability=tmp_path / "a.tif")
    assert not bands(tmp_path / "a.tif")["applicability"].any()


def test_applicability_marks_only_the_strange_patch(site, tmp_path):
    site.train()
    cells = LEVELS.copy()
    cells[40:55, 40:55] = -10
    site.classify(cells, applicability=tmp_path / "a.tif")
    like = bands(tmp_path / "a.tif")["applicability"]
    assert not like[40:55, 40:55].any()
    assert like[75:].mean() > 0.85


def test_a_model_of_one_year_refuses_the_other(site, published):
    years = [published / "bedford" / f"bb{year}.tif" for year in (2016, 2017)]
    for first, second in (years, years[::-1]):
        with rasterio.open(first) as raster:
            cells = raster.read(1)
            places = np.random.default_rng(0).permutation(np.argwhere(np.isfinite(cells)))[:50]
            labels = (cells[tuple(places.T)] > np.nanmedian(cells)).astype(int).tolist()
            samples = layer(shapely.points(*raster.xy(*places.T)), "EPSG:32620", kind=labels)
        run(TrainPatches(input=[first], samples=samples, class_field="kind", model=site.model, classifier="mlc"))
        with pytest.raises(BenthoscopeError, match=f"{second.name}: .* out of the range"):
            site.classify(input=[second])


def rewritten(model, change):
    with zipfile.ZipFile(model) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["model.json"] = change(members["model.json"].decode())
    with zipfile.ZipFile(model, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda model: model.write_bytes(model.read_bytes()[:-500]), "damaged"),
        (
            lambda model: model.write_bytes(bytes(byte ^ (k == 900) for k, byte in enumerate(model.read_bytes()))),
            "damaged",
        ),
        (lambda model: model.write_text("class,x,y"), "not a Benthoscope model"),
        (lambda model: model.unlink(), "no such file"),
        (lambda model: rewritten(model, lambda text: json.dumps({**json.loads(text), "format": 99})), "newer"),
        (lambda model: rewritten(model, lambda text: text.replace('"Forest"', '"Popen"')), "damaged"),
        (lambda model: rewritten(model, lambda text: text.replace('"size": 33', '"size": -33')), "damaged"),
        (
            lambda model: rewritten(model, lambda text: text.replace("classifyrasters", "predictquantity")),
            "predictquantity",
        ),
    ],
)
def test_a_bad_model_is_refused_by_name(site, spoil, message):
    site.train()
    spoil(site.model)
    with pytest.raises(BenthoscopeError, match=f"a.model: .*{message}"):
        site.classify()


def test_a_tree_that_would_never_end_is_refused(site):
    site.train(classifier="quest")
    tree = Model.load(site.model, "classifyrasters").predictor.inner.inner.then
    for children in (tree.children * 0, tree.children + 10**6):
        with pytest.raises(ValueError, match="broken tree"):
            replace(tree, children=children)


def test_cancelling_leaves_the_earlier_model(site, tmp_path):
    site.train()
    before, done = contents(tmp_path), [0.0]
    tool = TrainPatches(
        input=[site.mosaic], samples=layer(POINTS, kind=KINDS.tolist()), class_field="kind", model=site.model
    )
    with pytest.raises(Cancelled):
        run(tool, Work(progress=done.append, cancelled=lambda: done[-1] > 0.5))
    assert contents(tmp_path) == before


def test_a_quantity_stays_in_bounds_and_knows_its_error(tmp_path, few_trees):
    rng = np.random.default_rng(0)
    field = smooth(rng, (120, 120), 10)
    share = (50 + 45 * field + rng.normal(0, 8, field.shape)).clip(0, 100)
    mosaic, places = write_map(tmp_path / "m.tif", -25 - 4 * field, dtype="float32"), rng.integers(0, 120, (400, 2))
    samples = layer([centre(*place) for place in places], mud=[None, *share[tuple(places.T)][1:].tolist()])
    shared = {"input": [mosaic], "model": tmp_path / "q.model"}
    scores = run(TrainQuantity(**shared, samples=samples, field="mud", report=tmp_path / "r.html"))
    run(PredictQuantity(**shared, output=tmp_path / "q.tif", uncertainty=tmp_path / "u.tif"))
    mapped, (error,) = bands(tmp_path / "q.tif")["mud"], bands(tmp_path / "u.tif").values()
    assert 0 <= mapped.min() < 5 < 95 < mapped.max() <= 100
    assert scores.rmse == pytest.approx(np.sqrt(np.mean((mapped - share) ** 2)), rel=0.2)
    assert scores.r2 == pytest.approx(1 - np.mean((mapped - share) ** 2) / share.var(), abs=0.03)
    assert 0.9 < (abs(mapped - share) < 2 * error).mean() < 0.99


def test_galapagos(published, tmp_path, few_trees):
    (rasters, samples), log = surveys.galapagos(published), Log()
    rasters["model"] = tmp_path / "g.model"
    run(TrainPatches(**rasters, samples=samples, class_field="Class"), log.work())
    run(ClassifyRasters(**rasters, output=tmp_path / "c.tif", applicability=tmp_path / "a.tif", cell_size=30))
    assert log.warned("292 points lie in only 128 cells, 14 of them")
    assert any("using Intensity." in note for note in log.notes)
    unlike, like = np.bincount(bands(tmp_path / "a.tif")["applicability"].ravel())[:2]
    assert unlike + like == pytest.approx(485_951 / 9, rel=0.01)
    assert 0.86 < unlike / (unlike + like) < 0.97


def test_the_default_learner_on_published_tables(published):
    assert surveys.spm_mcc(published) >= 0.75
    assert surveys.fundy_mcc(published) >= 0.43
    model, position = surveys.fundy_mud(published)
    assert model[0] > max(position[0], 0.3)
