"""Runs inside the QGIS desktop. See screenshots.sh."""

import os
import sys
import time
import traceback
from pathlib import Path

import pyplugin_installer
from desktop import Interface, click, move, open_tab, pick, settle, wait_for
from qgis.core import QgsApplication, QgsProject
from qgis.gui import QgsFileWidget, QgsFilterLineEdit, QgsProcessingAlgorithmDialogBase
from qgis.PyQt.QtCore import QPointF, Qt, QTimer
from qgis.PyQt.QtGui import QImage
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QDialog, QDockWidget, QMenu, QToolBar
from qgis.utils import iface

window, canvas, project = iface.mainWindow(), iface.mapCanvas(), QgsProject.instance()
user = Interface.__new__(Interface)
user.window, user.canvas = window, canvas


def pause(seconds=1.0):
    end = time.monotonic() + seconds
    wait_for(lambda: time.monotonic() > end and not canvas.isDrawing())


def save(name, widget=window):
    pause()
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGB888)
    image.save(str(Path(os.environ["IMAGES"], f"{name}.png")), quality=0)


def place(east, north):
    """As shares of the mosaic's extent."""
    box = project.mapLayersByName("Mosaic")[0].extent()
    return box.xMinimum() + east * box.width(), box.yMinimum() + north * box.height()


def show_only(*names):
    for node in project.layerTreeRoot().findLayers():
        node.setItemVisibilityChecked(node.name() in names)
        node.setExpanded(node.name() in names[:2])


def opened(name):
    dock = user.open(name)
    window.resizeDocks([dock], [int(os.environ.get("DOCK_WIDTH", 390))], Qt.Orientation.Horizontal)
    return dock


def install():
    window.setGeometry(0, 0, 1200, 780)
    window.findChild(QDockWidget, "Browser").hide()
    for bar in window.findChildren(QToolBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
        bar.setVisible(bar.objectName() in ("mFileToolBar", "mMapNavToolBar"))
    pyplugin_installer.instance().installFromZipFile(os.environ["PLUGIN_ZIP"])
    menu = next(menu for menu in window.findChildren(QMenu) if menu.title() == "&Benthoscope")
    menu.adjustSize()
    save("menu", menu)


def demo():
    start = time.monotonic()
    user.press("Demo")
    dialog = next(own for own in window.findChildren(QDialog) if own.windowTitle() == "Demo survey")
    wait_for(lambda: not dialog.jobs.busy, 600)
    print(f"The demo took {time.monotonic() - start:.0f} s.", file=sys.__stdout__)
    toolbox = window.findChild(QDockWidget, "ProcessingToolbox")
    toolbox.show()
    toolbox.findChild(QgsFilterLineEdit).setText("Benthoscope")
    window.resizeDocks([window.findChild(QDockWidget, "Layers"), toolbox], [200, 320], Qt.Orientation.Horizontal)
    show_only("Grab samples", "Seabed classes", "Mosaic")
    iface.messageBar().clearWidgets()
    pause()
    canvas.zoomToFullExtent()
    save("qgis")
    toolbox.hide()


def angular_response():
    dock = opened("Response")
    show_only("Mosaic")
    canvas.zoomToFullExtent()
    pause()
    pick(dock.curves.frequency, "200 kHz")
    user.drag(*(place(*share) for share in ((0.25, 0.2), (0.5, 0.2), (0.5, 0.27), (0.25, 0.27))))
    settle(dock)
    click(dock.curves.pin)
    user.click(*place(0.76, 0.46))
    settle(dock)
    pause()
    plot = dock.curves.plot
    move(plot.viewport(), plot.mapFromScene(plot.plotItem.vb.mapViewToScene(QPointF(45, plot.curves[2].levels[45]))))
    save("curves")
    open_tab(dock.tabs, "Histogram")
    settle(dock)
    save("histogram", dock)
    dock.close()


def ground_truth():
    dock = opened("Truth")
    show_only("Grab samples", "Preview", "Mosaic")
    click(dock.label)
    for key, share in (("1", (0.76, 0.46)), ("4", (0.35, 0.23))):
        QTest.keyClicks(canvas, key)
        user.click(*place(*share))
    click(dock.label)
    open_tab(dock.tabs, "Preview")
    for button in (dock.preview.train, dock.preview.suggest):
        settle(dock)
        click(button)
    settle(dock)
    save("preview")
    open_tab(dock.tabs, "Stations")
    click(dock.stations.next)
    settle(dock)
    click(dock.save)
    save("stations", dock)
    dock.close()


def own_files():
    user.press("Chain")
    dialog = next(own for own in QApplication.topLevelWidgets() if isinstance(own, QgsProcessingAlgorithmDialogBase))
    dialog.resize(900, 700)
    lines = Path(QgsApplication.qgisSettingsDirPath(), "benthoscope-demo", "simulated")
    samples = project.mapLayersByName("Grab samples")[0]
    dialog.setParameters({"SAMPLES": samples.id(), "CLASS_FIELD": "class"})
    save("chain", dialog)
    dialog.findChild(QgsFileWidget).setFilePath(str(lines))
    click(dialog.runButton())
    wait_for(lambda: project.mapLayersByName("Habitat polygons"), 600)
    dialog.close()
    iface.messageBar().clearWidgets()
    show_only("Habitat polygons")
    save("habitats")


def fail(*error):
    traceback.print_exception(*error, file=sys.__stderr__)
    sys.__stderr__.flush()
    os._exit(1)


def follow():
    sys.excepthook = fail
    for step in (install, demo, angular_response, ground_truth, own_files):
        step()
    sys.__stdout__.flush()
    os._exit(0)


QTimer.singleShot(3000, follow)
