"""Wires the Processing provider and the desktop's parts into QGIS."""

from collections.abc import Callable
from typing import Any

from qgis.core import QgsApplication

from .processing_provider.provider import Provider


class Plugin:
    def __init__(self, iface: Any, on_unload: Callable[[], None] | None = None) -> None:
        self._iface, self._on_unload = iface, on_unload
        self._provider: Provider | None = None
        self._desktop: Any = None

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)
            self._provider.add_chains()
            self._provider.algorithmsLoaded.emit()

    def initGui(self) -> None:
        from .ui.desktop import Desktop  # qgis_process has no widgets, and never comes here.

        self.initProcessing()
        self._desktop = Desktop(self._iface)

    def unload(self) -> None:
        if self._desktop is not None:
            self._desktop.unload()
            self._desktop = None
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider(self._provider)
            self._provider = None
        if self._on_unload:
            self._on_unload()
