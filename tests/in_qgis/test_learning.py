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
