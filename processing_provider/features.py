"""Reading features from QGIS layers, and writing them to any destination that QGIS offers."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRequest,
    QgsFeatureSink,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsMapLayer,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsVariantUtils,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt, QTime

from ..core.errors import BenthoscopeError
from ..core.files.staging import Staging
from ..core.tools.declaration import FeaturesOutput, Layer
from .call import Call

if TYPE_CHECKING:
    from ..core.files.features import Features, Layout

_FIELD_TYPES = {str: QMetaType.Type.QString, int: QMetaType.Type.LongLong, float: QMetaType.Type.Double}


def read_layer(call: Call, key: str) -> Layer:
    source = call.get("Source", key)
    if source is None:
        raise BenthoscopeError(call.algorithm.invalidSourceError(call.values, key))
    # Checking would drop or refuse a hand-drawn polygon that crosses itself. Core repairs it.
    features = source.getFeatures(QgsFeatureRequest(), Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks)
    path = _layer_file(call, key)
    name = path.name if path else source.sourceName()
    return plain_layer(name, path, crs_text(source.sourceCrs()), source.fields().names(), features)


def plain_layer(name: str, path: Path | None, crs: str, fields: list[str], features: Iterable[QgsFeature]) -> Layer:
    rows, shapes = [], []
    for feature in features:
        rows.append([plain(value) for value in feature.attributes()])
        shapes.append(flat_wkb(feature.geometry()))
    return Layer(name, path, crs, {field: [row[index] for row in rows] for index, field in enumerate(fields)}, shapes)


def crs_text(crs: QgsCoordinateReferenceSystem) -> str:
    return str(crs.authid() if crs.authid().startswith("EPSG:") else crs.toWkt(Qgis.CrsWktVariant.Preferred))


def plain(value: Any) -> Any:
    if isinstance(value, str | int | float) or QgsVariantUtils.isNull(value):
        return value if isinstance(value, str | int | float) else None
    return value.toString(Qt.DateFormat.ISODate) if isinstance(value, QDate | QDateTime | QTime) else str(value)


def flat_wkb(geometry: QgsGeometry) -> bytes | None:
    """In two dimensions and without curves, which is what shapely reads."""
    if geometry.isEmpty():
        return None
    geometry.convertToStraightSegment()
    geometry.get().dropZValue()
    geometry.get().dropMValue()
    return bytes(geometry.asWkb())


def _layer_file(call: Call, key: str) -> Path | None:
    given = call.values[key]
    if isinstance(given, QgsProcessingFeatureSourceDefinition):  # Then parameterAsVectorLayer gives nothing.
        name = given.source.valueAsString(call.context.expressionContext())[0]
        layer = QgsProcessingUtils.mapLayerFromString(name, call.context)
    else:
        layer = call.get("VectorLayer", key)
    return None if layer is None else file_of(layer)


def file_of(layer: QgsMapLayer) -> Path | None:
    path = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()).get("path")
    return Path(path) if path else None


def feature_destination(call: Call, key: str) -> "Path | SinkWriter":
    """A file of a kind that core writes by itself, or a writer for anything else."""
    writer = SinkWriter(call, key)
    return writer.file if writer.file and writer.file.suffix.lower() in FeaturesOutput.suffixes else writer


class SinkWriter:
    """Writes features to a sink. A plain file is staged, so that a cancelled run leaves none."""

    def __init__(self, call: Call, key: str) -> None:
        self._call, self._key = call, key
        given = call.values[key]
        name = given.sink.valueAsString(call.context.expressionContext())[0] if hasattr(given, "sink") else str(given)
        # Other destinations are `TEMPORARY_OUTPUT`, or start with a provider's name and a colon.
        is_file = name != "TEMPORARY_OUTPUT" and ":" not in name[2:] and not getattr(given, "useRemapping", bool)()
        self.destination = call.get("OutputLayer", key) if is_file else ""
        self.file = Path(self.destination) if is_file else None
        self.style: Path | None = None  # For a destination that cannot have a style file beside it
        self.written = False

    def __call__(self, staging: Staging, layout: "Layout", batches: Iterable["Features"]) -> None:
        back, file = self._call.relay.back, self.file and staging.path(self.file)
        back(self._open)(layout, file)
        try:
            for batch in batches:
                back(self._add)(_features(batch, layout))
        finally:
            back(self._close)()
        if layout.legend and not file:
            self.style = Path(back(QgsProcessingUtils.generateTempFilename)("style.qml"))
        if style := file.with_suffix(".qml") if file else self.style:
            layout.write_style(style)
        self.written = True

    def _open(self, layout: "Layout", file: Path | None) -> None:
        call, fields = self._call, QgsFields()
        for column in layout.columns:
            fields.append(QgsField(column.name, _FIELD_TYPES[column.kind]))
        shape = (
            fields,
            QgsWkbTypes.parseType(layout.geometry) if layout.geometry else Qgis.WkbType.NoGeometry,
            QgsCoordinateReferenceSystem(layout.crs),
        )
        if file:
            self._sink, _ = QgsProcessingUtils.createFeatureSink(str(file), call.context, *shape)
        else:
            self._sink, self.destination = call.algorithm.parameterAsSink(call.values, self._key, call.context, *shape)

    def _add(self, features: list[QgsFeature]) -> None:
        if not self._sink.addFeatures(features, QgsFeatureSink.Flag.FastInsert):
            raise BenthoscopeError(f"Features could not be written: {self._sink.lastError()}. Save them elsewhere.")

    def _close(self) -> None:
        del self._sink


def _features(batch: "Features", layout: "Layout") -> list[Any]:
    features = []
    for row, wkb in zip(batch.rows(layout), batch.wkb(), strict=True):
        feature, geometry = QgsFeature(), QgsGeometry()
        if wkb:
            geometry.fromWkb(wkb)
            if layout.geometry.startswith("Multi"):
                geometry.convertToMultiType()
            feature.setGeometry(geometry)
        feature.setAttributes(list(row))
        features.append(feature)
    return features
