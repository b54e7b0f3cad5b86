"""The tools that turn tables from the ship and the laboratory into layers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from .declaration import (
    Choice,
    Crs,
    FeaturesOutput,
    FeatureWriter,
    Field,
    Group,
    Layer,
    LayerInput,
    Number,
    TableInput,
    Text,
    Tool,
)
from .parameters import Report, Tables

TableCrs = Annotated[
    str | None, Crs("CRS of the table", "Needed for eastings and northings. Degrees are taken as WGS 84 without it.")
]
Stations = Annotated[
    Path | Layer | None,
    LayerInput("Stations", "A layer that says where each sample was taken, if the table itself does not."),
]
StationField = Annotated[
    str | None,
    Field("Station id field", "Leave it empty to use the field that matches most ids.", of="stations", advanced=True),
]


@dataclass(frozen=True)
class SampleCount:
    count: Annotated[int, Number("Features", "The number of features written.")]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ImportSamples(Tool[SampleCount]):
    """Turns a table of stations into a layer, with all its columns. It finds the header and the coordinates by
    itself: longitude and latitude in decimal degrees or in degrees and minutes, or eastings and northings.

    Rows with a start and an end position are video transects. If every row is one, the layer holds lines.
    Otherwise it holds points, with each transect at its middle.
    """

    title = "Import samples"
    group = Group.SAMPLES

    input: Annotated[Path, TableInput("Table", "CSV or XLSX, with one row for each station.")]
    crs: TableCrs = None
    output: Annotated[Path | FeatureWriter, FeaturesOutput("Samples", "Every row that has a position.")]
    transects: Annotated[
        Path | FeatureWriter | None,
        FeaturesOutput("Transects", "The transects as lines, for a table that also has stations.", usual=False),
    ] = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class GrainSize(Tool[SampleCount]):
    """Names sediments and works out their grain-size statistics, from the weight retained on each sieve or from
    the shares of gravel, sand and mud (or silt and clay).

    Sieve sizes may run along a row or down a column, in phi, millimetres or micrometres. The result has the
    median, Folk and Ward's statistics, and the Wentworth, Folk, EMODnet and Shepard names. A value that the
    sieves cannot give, such as the sorting of a sample with much mud in the pan, is left empty.
    """

    title = "Grain size"
    group = Group.SAMPLES

    input: Annotated[Path, TableInput("Table", "CSV or XLSX. Its other columns are kept.")]
    stations: Stations = None
    station_field: StationField = None
    crs: TableCrs = None
    unit: Annotated[
        str,
        Choice(
            "Unit of the sieve sizes",
            "'auto' tells from the table.",
            options=("auto", "phi", "mm", "um"),
            advanced=True,
        ),
    ] = "auto"
    sizes_run: Annotated[
        str,
        Choice(
            "Sieve sizes run",
            "'across' a row, with a row for each sample, or 'down' a column.",
            options=("auto", "across", "down"),
            advanced=True,
        ),
    ] = "auto"
    trace: Annotated[
        float,
        Number(
            "Least gravel for 'slightly gravelly' (%)",
            "Folk's is 0.01. Some surveys use 1.",
            minimum=0.0001,
            maximum=5,
            advanced=True,
        ),
    ] = 0.01
    output: Annotated[
        Path | FeatureWriter, FeaturesOutput("Grain size", "Points where positions are known, or else a table.")
    ]
    report: Report = None
    tables: Tables = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FaunaDensity(Tool[SampleCount]):
    """Turns a species list, with a row for each sample and taxon, into animals per square metre at each station.

    It needs columns for the sample or station, the taxon, the count and the area sampled. Replicates at a station
    are pooled: their counts are divided by their total area. A taxon that was not found there gets 0. To count
    a sample that held nothing, give it one row without a taxon.
    """

    title = "Fauna density"
    group = Group.SAMPLES

    input: Annotated[Path, TableInput("Species list", "CSV or XLSX.")]
    area: Annotated[
        float | None,
        Number("Area of one sample (m²)", "For samples whose area is not in the table.", minimum=1e-6, maximum=1e6),
    ] = None
    stations: Stations = None
    station_field: StationField = None
    station_column: Annotated[
        str | None, Text("Station column", "Its heading in the table, if that is not a usual one.", advanced=True)
    ] = None
    crs: TableCrs = None
    output: Annotated[
        Path | FeatureWriter,
        FeaturesOutput("Fauna density", "A column for each taxon. Points where positions are known."),
    ]
