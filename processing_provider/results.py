"""What a tool returns, as Processing outputs."""

from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingOutputDefinition,
    QgsProcessingOutputMultipleLayers,
    QgsProcessingOutputNumber,
    QgsProcessingOutputRasterLayer,
    QgsProcessingOutputVectorLayer,
)
from qgis.PyQt import sip

from ..core.tools import declaration as kinds
from ..core.tools.declaration import Parameter
from .call import Call
from .features import SinkWriter

_OUTPUTS = {
    kinds.Number: QgsProcessingOutputNumber,
    kinds.Files: QgsProcessingOutputMultipleLayers,
    kinds.FeaturesOutput: QgsProcessingOutputVectorLayer,
    kinds.RasterOutput: QgsProcessingOutputRasterLayer,
}


def define_result(result: Parameter) -> QgsProcessingOutputDefinition:
    return _OUTPUTS[type(result.kind)](result.key, result.kind.label)


def result_value(result: Parameter, value: Any, call: Call) -> Any:
    """The value as Processing wants it. A layer is also marked to be loaded when the dialog finishes."""
    if isinstance(value, Path):
        details = QgsProcessingContext.LayerDetails(result.kind.label, call.context.project(), result.key)
        call.context.addLayerToLoadOnCompletion(str(value), details)
        return destination_value(value, call.context)
    return [str(path) for path in value] if isinstance(value, list) else value


class _StyleLoader(QgsProcessingLayerPostProcessorInterface):
    """Processing loads a result without the style file beside it."""

    # QGIS owns the C++ half of each, and forgets this method unless the Python half is kept alive too.
    alive: ClassVar[list["_StyleLoader"]] = []

    def __init__(self, style: Path | None) -> None:
        super().__init__()
        self._style = style
        self.alive[:] = [self, *(loader for loader in self.alive if not sip.isdeleted(loader))]

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        if self._style:
            layer.loadNamedStyle(str(self._style))
        else:
            layer.loadDefaultStyle()


def destination_value(target: Path | SinkWriter, context: QgsProcessingContext) -> str | None:
    """Where an output was written, or None if the tool had nothing for it. It gets its style when loaded."""
    writer = target if isinstance(target, SinkWriter) else None
    name = writer.destination if writer else str(target)
    if not (writer.written if writer else Path(name).exists()):
        context.setLayersToLoadOnCompletion({k: v for k, v in context.layersToLoadOnCompletion().items() if k != name})
        return None
    if context.willLoadLayerOnCompletion(name):
        details = context.layerToLoadOnCompletionDetails(name)
        details.setPostProcessor(_StyleLoader(writer.style if writer else None))
        details.layerSortKey = int(details.outputName == "OUTPUT")  # The main result loads on top.
    return name
