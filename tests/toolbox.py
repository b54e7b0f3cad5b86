"""Short ways to run the tools in QGIS."""

from qgis import processing
from qgis.core import QgsApplication

from benthoscope.core.tools.chains import CHAINS

TEMPORARY = "TEMPORARY_OUTPUT"


def run(tool, feedback=None, **parameters):
    return processing.run(f"benthoscope:{tool}", parameters, feedback=feedback)


def legend(layer):
    return [entry.label for entry in layer.renderer().classes()]


def model(start):
    (title,) = (chain.title for chain in CHAINS if chain.title.startswith(start))
    return QgsApplication.processingRegistry().createAlgorithmById(f"benthoscope:{title}")
