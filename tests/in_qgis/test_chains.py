"""Every ready-made model, run as its dialog runs it."""

import pytest
from qgis.core import (
    QgsApplication,
    QgsProcessingModelAlgorithm,
)
from toolbox import TEMPORARY, legend, model, run

from benthoscope.core.tools.chains import CHAINS


@pytest.fixture
def labelled(demo):
    return {"SAMPLES": str(demo.samples), "CLASS_FIELD": "class"}


def agreement(layer, demo):
    return run("comparemaps", INPUT=layer, REFERENCE=str(demo.truth))["AGREEMENT"]


@pytest.mark.parametrize("title", [chain.title for chain in CHAINS])
def test_each_is_a_valid_model_that_can_be_saved_and_survives_a_refresh(title, tmp_path):
    QgsApplication.processingRegistry().providerById("benthoscope").refreshAlgorithms()
    copy = QgsProcessingModelAlgorithm()
    assert model(title).toFile(str(tmp_path / "m.model3"))
    assert copy.fromFile(str(tmp_path / "m.model3"))
    assert copy.validate() == (True, [])
    assert len(copy.shortHelpString()) > 100


def test_sonar_files_to_habitat_polygons(chain, demo, labelled):
    layers = chain("Sonar files", FOLDER=str(demo.files[0].parent), **labelled)
    assert list(layers) == ["Habitat polygons", "Seabed classes", "Confidence", "Mosaic", "Survey"]
    assert agreement(layers["Seabed classes"], demo) > 0.97
    assert "Gravel" in legend(layers["Seabed classes"])
    assert "Gravel" in [category.value() for category in layers["Habitat polygons"].renderer().categories()]
    assert layers["Mosaic"].renderer().type() == "singlebandpseudocolor"


def test_that_chain_without_samples(chain, small):
    layers = chain("Sonar files", INPUT=list(map(str, small.files)), CLASSES=2)
    assert legend(layers["Seabed classes"]) == ["Class 1", "Class 2"]


def test_the_north_sea_chain(chain, demo):
    layers = chain("Bayesian", INPUT=list(map(str, demo.files)))
    assert len(legend(layers["Bayesian classes"])) == len(legend(layers["Clusters"])) == 4
    assert layers["Agreement"].renderer().type() == "paletted"


def test_the_four_classifier_chain(chain, demo, labelled):
    assert agreement(chain("Four", INPUT=list(map(str, demo.files)), **labelled)["Seabed classes"], demo) > 0.8


def test_the_german_bight_chain(chain, demo, labelled):
    mosaic = run("mosaic", INPUT=str(demo.survey), OUTPUT=TEMPORARY)["OUTPUT"]
    layers = chain("Texture", INPUT=[mosaic], **labelled, CLASSIFIER="svm-linear", PATCH_SIZE=8, AREA=16, CELL_SIZE=6)
    assert agreement(layers["Seabed classes"], demo) > 0.7
    assert layers["Habitat polygons"].featureCount() > 10
