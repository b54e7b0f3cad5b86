"""See docks.py. Prints its times as JSON."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
from desktop import Interface, open_tab, settle, wait_for
from qgis.core import QgsApplication, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QTimer

application = QgsApplication([], True)
application.initQgis()
sys.path.append(str(Path(QgsApplication.pkgDataPath(), "python", "plugins")))
__import__("processing")  # QGIS has loaded it by then.
user, times = Interface(), {}


def timed(action, widget):
    start = time.perf_counter()
    action()
    settle(dock)
    widget.repaint()
    return time.perf_counter() - start


start = time.perf_counter()
plugin = __import__("benthoscope").classFactory(user)
plugin.initGui()
times["load"] = time.perf_counter() - start

for path in sys.argv[1:]:
    survey = QgsProject.instance().addMapLayer(QgsVectorLayer(path))
    user.look_at(survey)
    dock, box = user.open("Response"), survey.extent().scaled(0.9)
    wait_for(lambda: not user.canvas.isDrawing())
    west, south, east, north = box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum()
    places, plot = np.random.default_rng(0).uniform((west, south), (east, north), (30, 2)), dock.curves.plot
    times["click"] = [timed(lambda place=place: user.click(*place), plot) for place in places]
    assert len(plot.curves) == 6
    times["area"] = [timed(lambda: user.drag((west, south), (east, south), (east, north), (west, north)), plot)]
    ticks, timer = [], QTimer()
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start(5)
    timed(lambda: open_tab(dock.tabs, "Histogram"), dock)
    times["pause"] = np.diff(ticks).tolist()
    times["refit"] = [timed(lambda n=n: dock.histogram.classes.setValue(n), dock) for n in (2, 3, 5, 6)]
print(json.dumps(times), flush=True)
os._exit(0)
