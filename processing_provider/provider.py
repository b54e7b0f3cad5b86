"""The provider that lists the tools."""

from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..core.about import ROOT, version
from ..core.tools import TOOLS
from ..core.tools.chains import CHAINS
from .algorithm import ToolAlgorithm
from .chains import model_of

PROVIDER_ID = "benthoscope"


def icon(name: str = PROVIDER_ID) -> QIcon:
    return QIcon(str(ROOT / "icons" / f"{name}.svg"))


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return PROVIDER_ID

    def name(self) -> str:
        return "Benthoscope"

    def icon(self) -> QIcon:
        return icon()

    def versionInfo(self) -> str:
        return version()

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:  # Its name in QGIS 4
        return [("GTiff", extension) for extension in self.supportedOutputRasterLayerExtensions()]

    def loadAlgorithms(self) -> None:
        for tool in TOOLS:
            self.addAlgorithm(ToolAlgorithm(tool))
        if QgsApplication.processingRegistry().providerById(PROVIDER_ID):  # As when the toolbox is refreshed
            self.add_chains()

    def add_chains(self) -> None:
        """A model finds its steps through the registry, so the provider must be there first."""
        for chain in CHAINS:
            self.addAlgorithm(model_of(chain, PROVIDER_ID))
