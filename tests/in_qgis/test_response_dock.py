"""The angular-response dock, with mouse and keys."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from desktop import choose, click, move, open_tab, pick, settle, tick
from qgis.core import QgsRasterLayer
from qgis.gui import QgsRubberBand
from qgis.PyQt.QtCore import QPointF, Qt
from qgis.PyQt.QtGui import QImage
from qgis.PyQt.QtTest import QTest
from synthetic import EAST, NORTH, lambert
from toolbox import legend

from benthoscope.core.tools import MapSeabed
from benthoscope.core.workflows import run


@pytest.fixture
def dock(qgis, opened):
    return qgis.open("Response")


def departure(curve, level):
    """From the curve that the survey was made with."""
    return np.nanmean((curve.levels - lambert(curve.angles) - level)[5:])


def lit(qgis):
    return [
        item.asGeometry() for item in qgis.canvas.scene().items() if isinstance(item, QgsRubberBand) and item.size()
    ]


@pytest.mark.parametrize("crs", ["EPSG:32631", "EPSG:4326", "EPSG:3035"])
def test_a_click_plots_the_swath_in_any_crs(qgis, opened, dock, crs):
    qgis.look_at(opened.mosaic, crs)
    qgis.click(EAST + 80, NORTH + 150)
    assert settle(dock) == ""
    curves = dock.curves.plot.curves
    assert [(c.frequency, c.side) for c in curves] == [(f, side) for f in (90, 300) for side in ("port", "starboard")]
    for curve in curves:
        assert departure(curve, -30 + 3 * (curve.frequency == 300)) == pytest.approx(0, abs=0.3)
        assert np.nanmean(curve.spreads) == pytest.approx(2, abs=0.2)
        assert abs(curve.spots[:, 1] - NORTH - 150).max() < 7
    # The middle line passed nearest. It ran south, so its port side is to the east.
    assert (curves[0].spots[:, 0] > EAST + 70).all()


def test_an_area_holds_only_its_own_soundings_and_pins_stay(qgis, dock):
    qgis.click(EAST, NORTH + 50)
    settle(dock)
    click(dock.curves.pin)
    qgis.drag(*[(EAST + x, NORTH + y) for x, y in ((0, 210), (140, 210), (140, 290), (0, 290))])
    settle(dock)
    pick(dock.curves.frequency, "90 kHz")
    found = {curve.name: departure(curve, 0) for curve in dock.curves.plot.curves}
    assert found == pytest.approx({"Swath 1": -34, "Area 2": -26}, abs=0.3)
    assert sum(curve.counts.sum() for curve in dock.curves.plot.curves[2:]) == pytest.approx(160 * 262, rel=0.03)
    qgis.click(EAST + 199, NORTH + 150)
    assert "no soundings" in settle(dock)
    assert {curve.name for curve in dock.curves.plot.curves} == {"Swath 1"}
    click(dock.curves.clear)
    assert (list(dock.curves.plot.curves), lit(qgis)) == ([], [])


def test_hovering_lights_the_place(qgis, dock):
    qgis.click(EAST, NORTH + 50)
    settle(dock)
    plot = dock.curves.plot
    curve = plot.curves[-1]
    move(plot.viewport(), plot.mapFromScene(plot.plotItem.vb.mapViewToScene(QPointF(45, curve.levels[45]))))
    assert "300 kHz" in dock.curves.readout.text()
    (spots,) = (shape.boundingBox() for shape in lit(qgis) if shape.type() == 0)
    assert abs(spots.center().x() - EAST) == pytest.approx(25, abs=2), "At 45 degrees the offset equals the depth."
    assert spots.center().y() - NORTH == pytest.approx(50, abs=2)


def test_class_means_and_models(qgis, project, seabed, dock):
    run(MapSeabed(input=seabed / "survey.geojson", output=seabed / "classes.tif"))
    project.addMapLayer(QgsRasterLayer(str(seabed / "classes.tif"), "Classes"))
    pick(dock.curves.classes, "Classes")
    settle(dock)
    found = {curve.name: departure(curve, 0) for curve in dock.curves.plot.curves}
    assert found == pytest.approx({"Class 1": -34, "Class 2": -30, "Class 3": -26}, abs=0.2)
    pick(dock.curves.classes, "None")
    qgis.click(EAST, NORTH + 50)
    tick(dock.curves.gsab)
    pick(dock.curves.bottom, "fine sand")
    settle(dock)
    *_, fit, model = dock.curves.plot.curves
    np.testing.assert_allclose(fit.levels[:65], lambert(np.arange(65)) - 34, atol=0.8)
    assert model.title == "APL fine sand, 90 kHz"
    pick(dock.curves.frequency, "300 kHz")
    settle(dock)
    assert "extrapolated" in dock.curves.plot.curves[-1].title


def test_exports(qgis, dock, tmp_path):
    qgis.click(EAST, NORTH + 250)
    settle(dock)
    for kind in ("PNG", "SVG", "CSV"):
        choose(dock.curves.export, kind, tmp_path / "plot")
        assert settle(dock) == f"Saved plot.{kind.lower()}."
    rows = pd.read_csv(tmp_path / "plot.csv").query("frequency == 90")
    assert (rows.backscatter - lambert(rows.incidence)).mean() == pytest.approx(-26, abs=0.3)
    assert rows.soundings.sum() == 20 * 131
    assert QImage(str(tmp_path / "plot.png")).width() == 3 * dock.curves.plot.viewport().width()
    assert "Incidence" in "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())


def test_the_histogram_refits_and_classifies(project, dock):
    tab = dock.histogram
    open_tab(dock.tabs, "Histogram")
    settle(dock)
    shown = tab.fitted.angles[tab.angle.value()]
    angle = np.mean([float(word.rstrip("°")) for word in shown.title.split()[1::2]])
    np.testing.assert_allclose(shown.boundaries, lambert(angle) + np.array([-32, -28]), atol=0.7)
    area = np.trapezoid(shown.gaussians.sum(axis=0), shown.levels)
    assert area == pytest.approx(shown.counts @ np.diff(shown.edges), rel=0.1)
    QTest.keyClick(tab.angle, Qt.Key.Key_End)
    assert "Starboard" in tab.where.text()
    for _ in range(2):
        QTest.keyClick(tab.classes, Qt.Key.Key_Up)
    settle(dock)
    assert len(tab.fitted.angles[0].boundaries) == 1
    click(tab.classify)
    assert "suggest 3 classes, not 2" in settle(dock)
    assert legend(*project.mapLayersByName("2 Bayesian classes at 90 kHz")) == ["Class 1", "Class 2"]


def test_a_filter_on_the_survey_is_followed(qgis, opened, dock):
    qgis.click(EAST, NORTH + 50)
    settle(dock)
    click(dock.curves.pin)
    opened.survey.setSubsetString("frequency = 300")
    settle(dock)
    qgis.click(EAST, NORTH + 50)
    settle(dock)
    assert [curve.frequency for curve in dock.curves.plot.curves] == [90, 90, 300, 300, 300, 300]


@pytest.mark.parametrize("how", ["remove", "close"])
def test_losing_the_survey_in_the_middle_of_work(qgis, project, opened, dock, how):
    qgis.click(EAST, NORTH + 50)
    open_tab(dock.tabs, "Histogram")
    project.removeMapLayer(opened.survey) if how == "remove" else project.clear()
    settle(dock)
    assert (list(dock.curves.plot.curves), dock.histogram.fitted, lit(qgis)) == ([], None, [])
    open_tab(dock.tabs, "Curves")
    qgis.click(EAST, NORTH + 50)
    assert "has no survey" in settle(dock)


def test_a_classification_does_not_land_in_the_next_project(project, dock):
    open_tab(dock.tabs, "Histogram")
    settle(dock)
    click(dock.histogram.classify)
    project.clear()
    settle(dock)
    assert not project.mapLayers()
