"""The plugin's ZIP in a clean profile, in processes of their own."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from synthetic import Cells

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    """The environment of a profile that has the ZIP unpacked under another folder name, as GitHub names it."""
    home = tmp_path_factory.mktemp("profile")
    subprocess.run(["make", "--quiet", "zip", f"ZIP={home / 'plugin.zip'}"], cwd=ROOT, check=True)
    plugins = home / "profiles/default/python/plugins"
    with zipfile.ZipFile(home / "plugin.zip") as archive:
        assert {"benthoscope/metadata.txt", "benthoscope/LICENSE"} < set(archive.namelist())
        assert not [name for name in archive.namelist() if "/tests/" in name or "/." in name]
        archive.extractall(plugins)
    (plugins / "benthoscope").rename(plugins / "benthoscope-main")
    paths = [path for path in os.environ["PYTHONPATH"].split(os.pathsep) if ".build" not in path]
    return {
        **os.environ,
        "QGIS_CUSTOM_CONFIG_PATH": str(home),
        "PYTHONPATH": os.pathsep.join(paths),
        "PLUGINS": str(plugins),
    }


def test_qgis_process_takes_recorded_files_to_maps(profile, yolla, ex1811, tmp_path):
    def qgis_process(*arguments):
        done = subprocess.run(["qgis_process", *arguments], env=profile, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def run(tool, **values):
        arguments = [f"{key}={value}" for key, value in values.items()]
        return json.loads(qgis_process("--json", "run", f"benthoscope:{tool}", "--", *arguments))["results"]

    qgis_process("plugins", "enable", "benthoscope-main")
    for path, pings, soundings, level in ((yolla, 183, 67964, -33), (ex1811, 50, 20959, -33)):
        survey = run("correctbackscatter", INPUT=path, OUTPUT="survey.geojson", REPORT="report.html")
        assert (survey["PINGS"], survey["SOUNDINGS"]) == (pings, soundings)
        mosaic = run("mosaic", INPUT=survey["OUTPUT"], OUTPUT="mosaic.tif")
        assert np.nanmean(Cells.read(tmp_path / mosaic["OUTPUT"]).values) == pytest.approx(level, abs=2)
        classes = run("bayesclassify", INPUT="survey.geojson", CLASSES=3, OUTPUT=tmp_path / "classes.tif")
        assert classes["CLASS_COUNT"] == np.nanmax(Cells.read(classes["OUTPUT"]).values) == 3


_START = """
import importlib, os, sys, time, types
from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback
from qgis.PyQt.QtWidgets import QMainWindow
from qgis.gui import QgsMessageBar
application = QgsApplication([], True)
application.initQgis()
window = QMainWindow()
menu = window.menuBar().addMenu("Plugins")
bar = QgsMessageBar()
iface = types.SimpleNamespace(
    mainWindow=lambda: window, pluginMenu=lambda: menu, addToolBar=window.addToolBar, messageBar=lambda: bar
)
registry = application.processingRegistry()
sys.path.insert(0, os.environ["PLUGINS"])
def load():
    plugin = importlib.import_module("benthoscope-main").classFactory(iface)
    plugin.initGui()
    return plugin
"""


def in_fresh_qgis(profile, code):
    script = f"{_START}{code}\nsys.stdout.flush()\nos._exit(0)"
    done = subprocess.run(
        [sys.executable, "-c", script], env=profile, cwd=profile["PLUGINS"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_loading_needs_no_library_and_unloading_leaves_nothing(profile):
    printed = in_fresh_qgis(
        profile,
        """
for _ in range(2):
    before = set(sys.modules)
    plugin = load()
    tools = len(registry.providerById("benthoscope").algorithms())
    groups = [a.menu() for a in menu.actions()[0].menu().actions() if a.menu()]
    assert len([a for group in groups for a in group.actions() if not a.menu()]) == tools >= 5
    added = {name.partition(".")[0] for name in set(sys.modules) - before}
    print(sorted(added - set(sys.stdlib_module_names) - {"benthoscope-main", "qgis"}))
    plugin.unload()
    assert registry.providerById("benthoscope") is None and not menu.actions()
    assert not [name for name in sys.modules if name.partition(".")[0] == "benthoscope"]
""",
    )
    assert printed.splitlines() == ["['benthoscope']"] * 2


@pytest.mark.parametrize(("blocked", "named"), [("numba", "lacks numba"), ("llvmlite", "llvmlite")])
def test_a_missing_library_is_named_with_the_interpreter(profile, tmp_path, blocked, named):
    printed = in_fresh_qgis(
        profile,
        f"""
sys.modules["{blocked}"] = None
plugin, feedback = load(), QgsProcessingFeedback()
registry.algorithmById("benthoscope:demosurvey").run({{"OUTPUT": r"{tmp_path}"}}, QgsProcessingContext(), feedback)
print(feedback.textLog())
""",
    )
    assert named in printed
    assert sys.prefix in printed
    assert "Traceback" not in printed


def test_one_background_thread_runs_tool_after_tool(profile, yolla, tmp_path):
    """As the dialogs run them. Using pyproj directly on that thread crashes the second run."""
    printed = in_fresh_qgis(
        profile,
        f"""
from qgis.core import QgsProcessingAlgRunnerTask
plugin, tasks = load(), application.taskManager()
tasks.threadPool().setMaxThreadCount(1)
survey = r"{tmp_path / "s.geojson"}"
for tool, values in 2 * [
    ("correctbackscatter", dict(INPUT=[r"{yolla}"], OUTPUT=survey)),
    ("mosaic", dict(INPUT=survey, OUTPUT="TEMPORARY_OUTPUT")),
    ("exportsoundings", dict(INPUT=survey, OUTPUT="TEMPORARY_OUTPUT")),
]:
    context, feedback, finished = QgsProcessingContext(), QgsProcessingFeedback(), []
    task = QgsProcessingAlgRunnerTask(registry.algorithmById("benthoscope:" + tool), values, context, feedback)
    task.executed.connect(lambda succeeded, _: finished.append(succeeded))
    tasks.addTask(task)
    while not finished:
        application.processEvents()
        time.sleep(0.01)
    print(*finished)
""",
    )
    assert printed.split() == ["True"] * 6
