"""The tools that judge, compare and deliver class maps."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from .declaration import (
    Choice,
    FeaturesOutput,
    FeatureWriter,
    Field,
    Flag,
    Group,
    Number,
    RasterInput,
    RasterOutput,
    Rasters,
    TableInput,
    Tool,
)
from .parameters import Report, Samples, Tables

ClassMap = Annotated[Path, RasterInput("Class map", "A raster of whole-number classes.")]
Match = Annotated[
    str,
    Choice(
        "Match classes by",
        "'auto' uses names where both sides have them, and otherwise codes. 'overlap' pairs unnamed clusters with the "
        "classes that they overlap most, which flatters the agreement.",
        options=("auto", "code", "overlap"),
    ),
]
Kappa = Annotated[float | None, Number("Kappa", "Agreement beyond chance. Empty if it is undefined.")]


@dataclass(frozen=True)
class Accuracy:
    accuracy: Annotated[float, Number("Overall accuracy", "From 0 to 1.")]
    kappa: Kappa
    mcc: Annotated[float | None, Number("MCC", "Matthews's correlation coefficient. Empty if it is undefined.")]
    samples_used: Annotated[int, Number("Samples used", "Those that have a class and lie on the map.")]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AssessAccuracy(Tool[Accuracy]):
    """Checks a class map against samples of known class: the error matrix; overall, user's and producer's accuracy;
    kappa, MCC, F1 and IoU, each with its confidence interval.

    Use samples that played no part in making the map. A line or polygon counts as one sample, and takes the most
    frequent class under it. With a second map, the report tests whether the two differ in accuracy.
    """

    title = "Assess accuracy"
    group = Group.JUDGE

    input: ClassMap
    samples: Samples
    class_field: Annotated[str, Field("Class field", "It holds the map's class names, or its codes.")]
    radius: Annotated[
        float,
        Number(
            "Radius (m)",
            "A sample takes the most frequent class within this distance; 0 takes the cell that it is in.",
            minimum=0,
            maximum=100_000,
        ),
    ] = 0.0
    match: Match = "auto"
    second: Annotated[Path | None, RasterInput("Second map", "To test against the first, on the same samples.")] = None
    stratified: Annotated[
        bool,
        Flag(
            "Samples were drawn at random within each map class",
            "Then the scores are weighted by area, and the report estimates each class's true area (Olofsson and "
            "others 2014). Stations that someone chose do not qualify.",
        ),
    ] = False
    report: Report = None
    tables: Tables = None


@dataclass(frozen=True)
class Agreement:
    kappa: Kappa
    kloc: Annotated[float | None, Number("KLoc", "The part of kappa that is about where classes lie.")]
    khisto: Annotated[float | None, Number("KHisto", "The part of kappa that is about how much there is of each.")]
    fuzzy_kappa: Annotated[float | None, Number("Fuzzy kappa", "Kappa with credit for near misses.")]
    agreement: Annotated[float, Number("Agreement", "The share of cells with the same class.")]
    quantity: Annotated[float, Number("Quantity disagreement", "The share that differs because the amounts do.")]
    allocation: Annotated[float, Number("Allocation disagreement", "The share that differs by place alone.")]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CompareMaps(Tool[Agreement]):
    """Measures how alike two class maps are, and shows where and how they differ. KHisto compares how much there is
    of each class, KLoc where it lies, and kappa is their product.

    The maps may have different grids and CRSs. They are compared on the finer grid, wherever both have a class.
    """

    title = "Compare maps"
    group = Group.JUDGE

    input: ClassMap
    reference: Annotated[Path, RasterInput("Reference map", "The class map to compare it with.")]
    match: Match = "auto"
    others: Annotated[Sequence[Path], Rasters("More maps", "The report then has a table of every pair.")] = ()
    halving: Annotated[
        float,
        Number(
            "Fuzzy halving distance (cells)",
            "A class this far away earns half the credit. 0 gives credit only in the same cell.",
            minimum=0,
            maximum=10,
            advanced=True,
        ),
    ] = 2.0
    similarity: Annotated[
        Path | None,
        TableInput(
            "Similarity of classes",
            "For fuzzy kappa: a table with the columns class, other and similarity (0 to 1).",
            advanced=True,
        ),
    ] = None
    output: Annotated[
        Path | None,
        RasterOutput("Differences", "0 where the maps agree, and a named class for each way in which they differ."),
    ] = None
    report: Report = None
    tables: Tables = None


@dataclass(frozen=True)
class ChangedArea:
    changed: Annotated[float, Number("Changed (ha)", "The area that changed beyond doubt.")]
    uncertain: Annotated[float, Number("Cannot tell (ha)", "The area whose class differs, but may be noise.")]
    unchanged: Annotated[float, Number("Unchanged (ha)", "The area with the same class in both maps.")]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MapChange(Tool[ChangedArea]):
    """Finds what changed between two surveys of the same seabed, and names each change from one class to another.

    Two maps of unchanged seabed still differ in many cells. So a difference is marked 'Cannot tell' where a shift in
    position explains it, where either map is unsure, or where it is smaller than the least area.
    """

    title = "Map change"
    group = Group.JUDGE

    input: Annotated[Path, RasterInput("Later map", "A class map.")]
    reference: Annotated[Path, RasterInput("Earlier map", "A class map of the same seabed.")]
    match: Match = "auto"
    tolerance: Annotated[
        float | None,
        Number(
            "Positional tolerance (m)",
            "How far a boundary may be misplaced. Empty means two cells of the coarser map.",
            minimum=0,
            maximum=100_000,
        ),
    ] = None
    min_area: Annotated[
        float | None,
        Number("Least area of a change (m²)", "Empty means 25 cells of the coarser map.", minimum=0, maximum=1e12),
    ] = None
    confidence: Annotated[Path | None, RasterInput("Confidence of the later map", "From 0 to 1.")] = None
    reference_confidence: Annotated[Path | None, RasterInput("Confidence of the earlier map", "From 0 to 1.")] = None
    min_confidence: Annotated[
        float,
        Number("Least confidence", "That both maps need for a change to count.", minimum=0, maximum=1, advanced=True),
    ] = 0.7
    output: Annotated[
        Path, RasterOutput("Change", "0 for no change, 1 for cannot tell, and a named class for each change.")
    ]
    polygons: Annotated[Path | FeatureWriter | None, FeaturesOutput("Changed areas", "A polygon for each change.")] = (
        None
    )
    report: Report = None
    tables: Tables = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RelateSamples(Tool[None]):
    """Shows what the acoustic classes mean, by setting them against what the samples held: grain size, shells, the
    density of a worm. Each station takes the most frequent class round it.

    The report draws each property by class, removes properties that repeat others, and draws the stations and the
    rest in a principal-components biplot. Given a mosaic, it also correlates each property with each band, and with
    the difference between frequencies.
    """

    title = "Relate samples to classes"
    group = Group.JUDGE

    input: ClassMap
    samples: Samples
    fields: Annotated[Sequence[str], Field("Properties", "Numeric fields, such as d50 and densities.", several=True)]
    radius: Annotated[float, Number("Radius (m)", "Round each station.", minimum=0, maximum=100_000)] = 50.0
    raster: Annotated[
        Path | None,
        RasterInput("Raster to correlate with", "Such as a mosaic. Each band is averaged within the radius."),
    ] = None
    subtract: Annotated[
        Path | None,
        RasterInput(
            "Raster to subtract",
            "Another frequency's, with as many bands, to correlate with the difference.",
            advanced=True,
        ),
    ] = None
    max_vif: Annotated[
        float,
        Number(
            "Largest variance inflation",
            "Properties are removed until each is under this.",
            minimum=1,
            maximum=1e6,
            advanced=True,
        ),
    ] = 5.0
    output: Annotated[
        Path | FeatureWriter,
        FeaturesOutput("Samples with classes", "With their class, principal components and raster values."),
    ]
    report: Report = None
    tables: Tables = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HabitatPolygons(Tool[None]):
    """Turns a class map into polygons without gaps or overlaps, each with its class, area and mean confidence.

    A patch smaller than the minimum mapping unit joins the neighbour with which it shares most border. The field
    'purity' is the share of a polygon that had its class in the map.
    """

    title = "Habitat polygons"
    group = Group.JUDGE

    input: ClassMap
    confidence: Annotated[Path | None, RasterInput("Confidence", "The map's confidence raster.")] = None
    min_area: Annotated[
        float | None, Number("Minimum mapping unit (m²)", "Empty means 9 cells.", minimum=0, maximum=1e12)
    ] = None
    output: Annotated[Path | FeatureWriter, FeaturesOutput("Habitat polygons", "In the map's CRS.")]
