"""The supervised tools and their features, through `processing.run`."""

from pathlib import Path

import pytest
from maps import bands
from qgis.core import QgsProcessingException, QgsRasterLayer
from toolbox import TEMPORARY, legend, run

from benthoscope.core.learn import learners


def test_from_a_survey_and_its_samples_to_maps(project, demo, monkeypatch):
    monkeypatch.setattr(learners, "TREES", 15)
    made = run("mosaic", INPUT=str(demo.survey), CELL_SIZE=3, OUTPUT=TEMPORARY, BATHYMETRY=TEMPORARY)
    rasters = {"INPUT": [made["OUTPUT"]], "BATHYMETRY": made["BATHYMETRY"]}
    training = {**rasters, "SAMPLES": str(demo.samples), "MODEL": TEMPORARY, "REPORT": TEMPORARY}
    trained = run("trainpatches", **training, CLASS_FIELD="class", CLASSIFIER="rf", FEATURES=["scales", "glcm"])
    assert trained["MCC"] > 0.8
    assert "glcm contrast" in Path(trained["REPORT"]).read_text(encoding="utf-8")
    classes = run("classifyrasters", **rasters, MODEL=trained["MODEL"], OUTPUT=TEMPORARY)["OUTPUT"]
    assert run("comparemaps", INPUT=classes, REFERENCE=str(demo.truth))["AGREEMENT"] > 0.8
    assert "Gravel" in legend(QgsRasterLayer(classes))

    with pytest.raises(QgsProcessingException, match="a model for the tool 'classifyrasters'"):
        run("predictquantity", **rasters, MODEL=trained["MODEL"], OUTPUT=TEMPORARY)
    trained = run("trainquantity", **training, FIELD="d50_mm")
    assert trained["R2"] > 0.6
    sizes = run("predictquantity", **rasters, MODEL=trained["MODEL"], OUTPUT=TEMPORARY)["OUTPUT"]
    assert list(bands(sizes)) == ["d50_mm"]

    assert len(bands(run("terrain", INPUT=made["BATHYMETRY"], OUTPUT=TEMPORARY)["OUTPUT"])) == 18
    assert len(bands(run("terrain", INPUT=made["BATHYMETRY"], SCALES=5, OUTPUT=TEMPORARY)["OUTPUT"])) == 6
    for features, count in (({}, 21), ({"FEATURES": "weyl"}, 136), ({"FEATURES": "statistics,weyl"}, 141)):
        assert len(bands(run("texture", INPUT=made["OUTPUT"], **features, OUTPUT=TEMPORARY)["OUTPUT"])) == 3 * count


def test_mapping_the_seabed_with_and_without_samples(project, demo):
    plain = run("mapseabed", INPUT=str(demo.survey), OUTPUT=TEMPORARY, CONFIDENCE=TEMPORARY, REPORT=TEMPORARY)
    assert (plain["CLASS_COUNT"], plain["MCC"]) == (4, None)
    assert legend(QgsRasterLayer(plain["OUTPUT"])) == [f"Class {code}" for code in range(1, 5)]
    named = run("mapseabed", INPUT=str(demo.survey), SAMPLES=str(demo.samples), CLASS_FIELD="class", OUTPUT=TEMPORARY)
    assert named["MCC"] > 0.8
    assert run("comparemaps", INPUT=named["OUTPUT"], REFERENCE=str(demo.truth))["AGREEMENT"] > 0.97


def test_the_angular_tools(project, demo, monkeypatch):
    monkeypatch.setattr(learners, "TREES", 15)
    survey, samples = {"INPUT": str(demo.survey)}, {"SAMPLES": str(demo.samples)}
    curves = run("angularresponse", **survey, PINGS=40, OUTPUT=TEMPORARY, RANGES=TEMPORARY)
    assert curves["OUTPUT"].featureCount() == 6 * 3 * 24 * 2
    assert -35 < next(curves["OUTPUT"].getFeatures())["bs_45"] < -15
    segments = run("segment", INPUT=curves["RANGES"], OUTPUT=TEMPORARY)
    assert QgsRasterLayer(segments["OUTPUT"]).renderer().classificationMax() == pytest.approx(
        segments["SEGMENT_COUNT"], abs=3
    )
    clusters = run("angularcluster", **survey, CLASSES=4, OUTPUT=TEMPORARY, PATCHES=TEMPORARY, REPORT=TEMPORARY)
    assert legend(QgsRasterLayer(clusters["OUTPUT"])) == [f"Cluster {code}" for code in range(1, 5)]
    assert {feature["cluster"] for feature in clusters["PATCHES"].getFeatures()} == {1, 2, 3, 4}
    model = run("trainangular", **survey, **samples, CLASS_FIELD="class", MODEL=TEMPORARY)["MODEL"]
    classes = run("classifyangular", **survey, MODEL=model, CELL_SIZE=2, OUTPUT=TEMPORARY)["OUTPUT"]
    assert run("comparemaps", INPUT=classes, REFERENCE=str(demo.truth))["AGREEMENT"] > 0.8
    with pytest.raises(QgsProcessingException, match="need calibration"):
        run("invertgrainsize", **survey, OUTPUT=TEMPORARY)
    sizes = run("invertgrainsize", **survey, **samples, FIELD="d50_mm", OUTPUT=TEMPORARY)["OUTPUT"]
    assert {feature["basis"] for feature in sizes.getFeatures()} == {"calibrated by samples"}


def test_side_scan_and_harmonising(project, sonar, published):
    made = run("sidescanmosaic", INPUT=[str(sonar / "xtf" / "scotsman-iver2.xtf")], CELL_SIZE=0.5, OUTPUT=TEMPORARY)
    layer = QgsRasterLayer(made["OUTPUT"])
    assert (layer.crs().authid(), layer.rasterUnitsPerPixelX()) == ("EPSG:32619", 0.5)
    years = {key: str(published / "bedford" / f"bb{year}.tif") for key, year in (("INPUT", 2016), ("REFERENCE", 2017))}
    assert run("harmonisemosaics", **years, OUTPUT=TEMPORARY)["OFFSET"] == pytest.approx(-7.5, abs=0.15)
    profile = str(sonar / "svp" / "2020_036_182635.svp")
    files = [str(next(sonar.glob("xtf/*R2Testing*")))]
    assert (
        run("correctbackscatter", INPUT=files, SOUND_SPEED=profile, DROP_TURNS=False, OUTPUT=TEMPORARY)["PINGS"] == 923
    )
