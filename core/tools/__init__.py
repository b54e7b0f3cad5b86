"""Every tool's parameters, defaults and help. Only the standard library is imported here."""

from typing import Any

from .backscatter import CorrectBackscatter, ExportSoundings, Mosaic
from .classification import BayesClassify
from .declaration import Tool
from .demo import DemoSurvey
from .features import Terrain, Texture
from .judging import AssessAccuracy, CompareMaps, HabitatPolygons, MapChange, RelateSamples
from .samples import FaunaDensity, GrainSize, ImportSamples
from .supervised import ClassifyRasters, PredictQuantity, TrainPatches, TrainQuantity

TOOLS: tuple[type[Tool[Any]], ...] = (
    DemoSurvey,
    CorrectBackscatter,
    ExportSoundings,
    Mosaic,
    Terrain,
    Texture,
    ImportSamples,
    GrainSize,
    FaunaDensity,
    BayesClassify,
    TrainPatches,
    ClassifyRasters,
    TrainQuantity,
    PredictQuantity,
    AssessAccuracy,
    RelateSamples,
    CompareMaps,
    MapChange,
    HabitatPolygons,
)
