"""The tools that work on angular response curves, on surveys whose seabed is known."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import shapely
from maps import bands, features, layer, named_cells, table
from running import Log, correct, survey_of
from synthetic import EAST, NORTH, Cells, beam_table, lambert, patches

from benthoscope.core import tools
from benthoscope.core.acoustics.apl import Bottom
from benthoscope.core.errors import BenthoscopeError
from benthoscope.core.learn import learners
from benthoscope.core.rasters import grid
from benthoscope.core.survey import half_swaths
from benthoscope.core.survey.index import Survey
from benthoscope.core.workflows import run


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr(learners, "TREES", 15)


def banded(x, y):
    """Two seabeds in bands across the track."""
    return (y // 75 % 2).astype(int)


def at(x, y):
    return shapely.Point(EAST + x, NORTH + y)


def transects(kind=banded):
    """Short video transects along the track, within the bands."""
    starts = [(x, y) for x in (25, 120, 240) for y in (15, 90, 165, 240)]
    lines = [shapely.LineString([at(x, y), at(x, y + 45)]) for x, y in starts]
    return layer(lines, kind=[str(kind(np.array(x), np.array(y))) for x, y in starts])


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """The seabeds have the same level from 35 to 65 degrees, and differ only in their glint."""
    beams = beam_table(lambda x, y, angle: -28 + lambert(angle, 2 + 28 * banded(x, y)), lines=4)
    return SimpleNamespace(beams=beams, survey=survey_of(beams, tmp_path_factory.mktemp("shapes")))


@pytest.fixture(scope="module")
def spectra(tmp_path_factory):
    """The seabeds differ at 400 kHz alone. The frequencies are run on separate passes, 6 m apart."""
    passes = [
        beam_table(lambda x, y, angle, k=k: -28 + lambert(angle) + 4 * k * banded(x, y), lines=4, seed=k, frequency=khz)
        .eval(f"x = x + {6 * k}")
        .assign(line=lambda beams, k=k: beams["line"] + str(k))
        for k, khz in enumerate((100, 400))
    ]
    return survey_of(pd.concat(passes), tmp_path_factory.mktemp("spectra"))


def test_curves_equal_the_soundings(shapes, tmp_path):
    run(tools.AngularResponse(input=shapes.survey, pings=20, output=tmp_path / "a.geojson", ranges=tmp_path / "r.tif"))
    found = features(tmp_path / "a.geojson").set_index(["line", "ping", "side"])
    assert len(found) == 4 * 30 * 2
    for line, ping, side in (("L0", 0, "starboard"), ("L1", 580, "port"), ("L2", 160, "port")):
        own = shapes.beams.query(
            f"line == @line and @ping <= ping < @ping + 20 and angle {'<' if side == 'port' else '>='} 0"
        )
        row, levels = found.loc[line, ping, side], own.groupby(own["angle"].abs().astype(int))["backscatter"].mean()
        assert row.filter(like="bs_").astype(float).dropna().to_numpy() == pytest.approx(levels.to_numpy(), abs=0.006)
        assert pd.isna(row["bs_66"])
        for name, part in (("near", levels.loc[:24]), ("far", levels.loc[25:54]), ("outer", levels.loc[55:])):
            assert row[f"{name}_mean"] == pytest.approx(part.mean(), abs=0.006)
            assert row[f"{name}_slope"] == pytest.approx(np.polyfit(part.index, part, 1)[0], abs=1e-4)
        assert shapely.contains_xy(row["shape"].buffer(0.01), own["x"], own["y"]).all()
        assert row["shape"].area == pytest.approx(10 * np.ptp(own["x"]), rel=0.01)
    assert found["gsab_b"].median() == pytest.approx(7, abs=0.2)
    near = Cells.read(tmp_path / "r.tif")
    for kind, glint in enumerate((2, 30)):
        inside = (banded(near.x, near.y) == kind) & (abs(near.y % 75 - 37) < 25)
        assert near.mean(inside) == pytest.approx(-28 + lambert(np.arange(25), glint).mean(), abs=0.25)


def test_results_do_not_depend_on_runs_or_tiles(shapes, tmp_path, monkeypatch):
    def result():
        run(tools.AngularResponse(input=shapes.survey, pings=35, output=tmp_path / "a.csv", ranges=tmp_path / "r.tif"))
        return (tmp_path / "a.csv").read_bytes(), bands(tmp_path / "r.tif")["far 300 kHz"]

    whole = result()
    monkeypatch.setattr(half_swaths, "RUN", 10_000)
    monkeypatch.setattr(grid, "TILE", 40)
    assert result()[0] == whole[0]
    np.testing.assert_allclose(result()[1], whole[1], atol=1e-4)


def test_shape_is_separated_where_the_bayesian_method_cannot(shapes, tmp_path):
    assert run(tools.BayesClassify(input=shapes.survey, output=tmp_path / "b.tif")).class_count == 1
    outputs = {"output": tmp_path / "c.tif", "patches": tmp_path / "p.geojson", "report": tmp_path / "r.html"}
    assert run(tools.AngularCluster(input=shapes.survey, **outputs)).class_count == 2
    assert Cells.read(tmp_path / "c.tif").share_equal_to(banded) > 0.95
    assert features(tmp_path / "p.geojson").groupby("cluster")["near_300"].mean().is_monotonic_increasing
    assert "One more cluster" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("classifier", learners.LEARNERS)
def test_every_learner_maps_shape_that_the_mosaic_does_not_show(shapes, tmp_path, classifier):
    shared = {"input": shapes.survey, "model": tmp_path / "a.model"}
    assert run(tools.TrainAngular(**shared, samples=transects(), class_field="kind", classifier=classifier)).mcc > 0.9
    run(tools.ClassifyAngular(**shared, output=tmp_path / "c.tif", cell_size=2))
    assert Cells.read(tmp_path / "c.tif").share_equal_to(lambda x, y: banded(x, y) - 1) > 0.93


def test_the_report_finds_the_angles_that_matter_and_compares_classifiers(shapes, tmp_path):
    options = {
        "samples": transects(),
        "class_field": "kind",
        "compare": True,
        "tables": tmp_path,
        "report": tmp_path / "r.html",
    }
    run(tools.TrainAngular(input=shapes.survey, model=tmp_path / "a.model", **options))
    importance = table(tmp_path, "angle_importance")
    assert (importance.iloc[:20].sum() > 10 * importance.iloc[30:].abs().sum()).all()
    assert list(table(tmp_path, "classifiers").index) == ["mlc", "quest", "rf", "svm-rbf"]
    assert (table(tmp_path, "tests")["McNemar's p"] > 0.05).sum() == 6


def test_random_labels_on_transects_score_nothing(tmp_path):
    found = []
    for rng in map(np.random.default_rng, range(3)):
        own = rng.normal(0, 3, (12, 2))
        beams = beam_table(
            lambda x, y, angle, own=own: np.polyval(own[(x + 100).astype(int) // 200].T, angle / 30),
            lines=12, spacing=200, pings=200, beams=66,
        )  # fmt: skip
        points = [at(200 * line + 25, y) for line in range(12) for y in range(2, 100, 4)]
        samples = layer(points, kind=np.repeat(rng.permutation(12) % 2, 25).tolist())
        options = {"samples": samples, "class_field": "kind", "classifier": "rf", "model": tmp_path / "a.model"}
        found.append(run(tools.TrainAngular(input=survey_of(beams, tmp_path), **options)).mcc)
    assert np.mean(found) < 0.3


@pytest.mark.parametrize(("seed", "count"), [(11, 2), (12, 2), (13, 3), (14, 3)])
def test_half_swaths_across_boundaries_make_no_clusters(tmp_path, seed, count):
    kind = patches(seed, count, 150)
    survey = survey_of(beam_table(lambda x, y, a: -32 + lambert(a) + 5 * kind(x, y), lines=6, noise=4.5), tmp_path)
    assert run(tools.AngularCluster(input=survey, output=tmp_path / "c.tif")).class_count == count
    assert Cells.read(tmp_path / "c.tif").share_equal_to(kind) > 0.75


def test_wild_pings_and_unequal_sides_make_no_clusters(tmp_path):
    beams = beam_table(lambda x, y, angle: -28 + lambert(angle), lines=4, noise=4.5)
    beams["backscatter"] += 1.5 * (beams["angle"] > 0) - 20 * (beams["ping"] == 100)
    assert run(tools.AngularCluster(input=survey_of(beams, tmp_path), output=tmp_path / "c.tif")).class_count == 1


def test_a_difference_at_one_frequency(spectra, tmp_path):
    def mapped(tool, **options):
        count = run(tool(input=spectra, output=tmp_path / "c.tif", **options)).class_count
        return count, Cells.read(tmp_path / "c.tif").share_equal_to(banded) > 0.94

    for tool in (tools.BayesClassify, tools.AngularCluster):
        assert mapped(tool, frequency=100) == (1, False)
        assert mapped(tool, report=tmp_path / "r.html") == (2, True)
    assert mapped(tools.AngularCluster, combine="differences", linkage="ward") == (2, True)


def test_figure_nine(spectra, tmp_path):
    run(tools.AngularResponse(input=spectra, output=tmp_path / "a.csv", ranges=tmp_path / "r.tif"))
    run(tools.BayesClassify(input=spectra, output=tmp_path / "c.tif"))
    samples = layer([at(100, y) for y in (37, 112, 187, 262)], d50=[0.1, 0.4, 0.2, 0.5])
    options = {"samples": samples, "fields": ["d50"], "radius": 15, "raster": tmp_path / "r.tif"}
    run(tools.RelateSamples(input=tmp_path / "c.tif", **options, output=tmp_path / "o.geojson"))
    found = features(tmp_path / "o.geojson").filter(like="less")
    assert list(found) == [f"{name} 400 kHz less {name} 100 kHz" for name in ("near", "far", "outer")]
    assert found.to_numpy() == pytest.approx(np.tile([[0], [4]], (2, 3)), abs=0.4)


def test_segments_give_the_map_a_finer_boundary_than_half_swaths(demo, tmp_path):
    shared = {"input": demo.survey, "model": tmp_path / "a.model"}
    run(tools.TrainAngular(**shared, samples=demo.samples, class_field="class", frequency=200))
    run(tools.ClassifyAngular(**shared, output=tmp_path / "c.tif"))
    assert run(tools.CompareMaps(input=tmp_path / "c.tif", reference=demo.truth)).agreement > 0.82
    assert set(named_cells(tmp_path / "c.tif").ravel()) == {None, "Mud", "Fine sand", "Coarse sand", "Gravel"}


def test_narrow_swaths(shapes, tmp_path):
    narrow, log = survey_of(shapes.beams.query("abs(angle) < 41 and beam % 2 == 1"), tmp_path), Log()
    run(tools.AngularResponse(input=narrow, output=tmp_path / "a.geojson"), log.work())
    found = features(tmp_path / "a.geojson")
    assert found[["outer_mean", "outer_slope", "bs_41", "bs_11"]].isna().all(axis=None)
    assert found[["near_mean", "far_mean", "bs_40", "gsab_a"]].notna().all(axis=None)
    assert log.warned("they are empty: outer")
    run(tools.AngularCluster(input=narrow, output=tmp_path / "c.tif", classes=2))
    assert Cells.read(tmp_path / "c.tif").share_equal_to(banded) > 0.95

    training = {"input": shapes.survey, "samples": transects(), "class_field": "kind", "model": tmp_path / "a.model"}
    classify = tools.ClassifyAngular(input=narrow, model=tmp_path / "a.model", output=tmp_path / "c.tif")
    run(tools.TrainAngular(**training))
    with pytest.raises(BenthoscopeError, match="smaller WIDEST"):
        run(classify)
    run(tools.TrainAngular(**training, widest=40))
    run(classify)
    assert Cells.read(tmp_path / "c.tif").share_equal_to(lambda x, y: banded(x, y) - 1) > 0.9


def test_surveys_and_samples_that_do_not_fit(shapes, spectra, tmp_path):
    training = {"input": shapes.survey, "class_field": "kind", "model": tmp_path / "a.model", "classifier": "mlc"}
    run(tools.TrainAngular(**training, samples=transects()))
    brighter = survey_of(shapes.beams.eval("backscatter = backscatter + 6"), tmp_path)
    for survey, message in (
        (brighter, "out of the range"),
        (spectra, "learnt from 300 kHz, and these lines have 100, 400"),
    ):
        with pytest.raises(BenthoscopeError, match=message):
            run(tools.ClassifyAngular(input=survey, model=tmp_path / "a.model", output=tmp_path / "c.tif"))
    with pytest.raises(BenthoscopeError, match="No half-swath gets a label"):
        run(tools.TrainAngular(**training, samples=layer([at(5000, 0), at(5000, 90)], kind=["a", "b"])))
    with pytest.raises(BenthoscopeError, match="600 in the longest, where 700 are needed"):
        run(tools.AngularResponse(input=shapes.survey, pings=700, output=tmp_path / "a.csv"))


SIZES = np.array([0.0, 1.5, 2.5, 1.0])


def sandy(folder, frequency, offset):
    curves = np.array([Bottom.of_grain_size(phi).backscatter(np.arange(66.0), frequency) for phi in SIZES])
    beams = beam_table(
        lambda x, y, angle: curves[(y // 75).astype(int), angle.round().astype(int)] - offset,
        frequency=frequency,
        noise=0,
    )
    beams["backscatter"] += 10 * np.log10(np.random.default_rng(0).gamma(2, 1 / 2, len(beams)))  # Speckle of two looks
    return survey_of(beams, folder)


@pytest.mark.parametrize("field", [None, "d50_mm", "Mz (phi)", "size_µm"])
def test_grain_size_with_an_offset_or_from_samples(tmp_path, field):
    sizes = {"d50_mm": (2**-SIZES).tolist(), "Mz (phi)": SIZES.tolist(), "size_µm": (1000 * 2**-SIZES).tolist()}
    options = (
        {"samples": layer([at(20, y) for y in (37, 112, 187, 262)], **sizes), "field": field}
        if field
        else {"offset": 7}
    )
    outputs = {"output": tmp_path / "g.geojson", "report": tmp_path / "r.html"}
    assert run(
        tools.InvertGrainSize(input=sandy(tmp_path, 70, 7), pings=30, **options, **outputs)
    ).offset_used == pytest.approx(7, abs=0.2)
    found = features(tmp_path / "g.geojson")
    true = SIZES[found["ping"] // 150]
    assert found["mean_phi"].to_numpy() == pytest.approx(true, abs=0.21)
    assert ((found["phi_from"] <= true) & (true <= found["phi_to"])).all()
    assert set(found["sediment"][true == 1.5]) == {"medium sand"}
    assert found["misfit"].median() == pytest.approx(4.34 / np.sqrt(60), rel=0.1)


def test_grain_size_is_refused_unless_it_is_a_measurement(tmp_path):
    output = tmp_path / "g.geojson"
    for frequency, options, message in ((70, {}, "need calibration"), (300, {"offset": 0}, "10 to 100 kHz")):
        survey = sandy(tmp_path, frequency, 0)
        output.unlink(missing_ok=True)
        with pytest.raises(BenthoscopeError, match=message):
            run(tools.InvertGrainSize(input=survey, output=output, **options))
        assert not output.exists()
        run(tools.InvertGrainSize(input=survey, output=output, extrapolate=True, **options))
        assert set(features(output)["basis"]) == {"extrapolated, not measured"}
    with pytest.raises(BenthoscopeError, match="does not say its unit"):
        run(
            tools.InvertGrainSize(
                input=survey, output=output, extrapolate=True, samples=layer([at(0, 9)], d50=[1]), field="d50"
            )
        )


def test_every_tool_on_every_recorded_file(sonar, tmp_path):
    """A file is mapped, or its tools say how many pings they need."""
    mapped = set()
    for file in (*sonar.glob("all/*.all"), *sonar.glob("all/*.mb56"), *sonar.glob("gsf/*")):
        try:
            survey = correct(tmp_path, file)
        except BenthoscopeError:
            continue  # It has no backscatter, or no positions.
        try:
            run(tools.AngularResponse(input=survey, output=tmp_path / "a.geojson", ranges=tmp_path / "r.tif"))
            run(
                tools.InvertGrainSize(
                    input=survey, extrapolate=True, output=tmp_path / "g.csv", report=tmp_path / "r.html"
                )
            )
            run(tools.AngularCluster(input=survey, output=tmp_path / "c.tif", report=tmp_path / "r.html"))
        except BenthoscopeError as error:
            assert re.search(r"too few pings: \d+ in the longest, where \d+ are needed", str(error)), file
            continue
        curves = features(tmp_path / "a.geojson")
        crs = Survey.open(survey).projection.crs
        samples = layer(shapely.centroid(curves["shape"].to_numpy()), crs, side=curves["side"].tolist())
        shared = {"input": survey, "model": tmp_path / "a.model"}
        run(tools.TrainAngular(**shared, samples=samples, class_field="side", radius=0, report=tmp_path / "r.html"))
        run(tools.ClassifyAngular(**shared, output=tmp_path / "c.tif"))
        assert set(named_cells(tmp_path / "c.tif").ravel()) == {None, "port", "starboard"}, file
        mapped.add(file.name)
    assert {name for name in mapped if "Yolla" in name or "EX1811" in name} == {
        "0001_20140213_052736_Yolla.all",
        "0059_20181102_212138_EX1811_MB_EM302.gsf",
    }
