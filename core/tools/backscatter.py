"""The tools that turn sonar files into corrected soundings and mosaics."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from .declaration import (
    Crs,
    FeaturesOutput,
    FeatureWriter,
    Files,
    Folder,
    Group,
    Number,
    RasterInput,
    RasterOutput,
    SurveyOutput,
    Tool,
)
from .parameters import BathymetryHolds, CellSize, Report, SurveyLines


@dataclass(frozen=True)
class SurveyTotals:
    pings: Annotated[int, Number("Pings", "Pings in the survey. Each head and each swath counts as one.")]
    soundings: Annotated[int, Number("Soundings", "Soundings in the survey, without rejected beams.")]
    left_out: Annotated[int, Number("Files left out", "The log and the report say which, and why.")]


@dataclass(frozen=True, kw_only=True)
class CorrectBackscatter(Tool[SurveyTotals]):
    """Reads multibeam files (GSF or Kongsberg .all) or beam tables, and works out how strongly the seabed
    itself scatters at every sounding. It removes the effects of the sonar's settings, of the water, and
    of the seabed's slope on the area that each beam covers.

    The result is a survey: a layer with one outline for each line and frequency, which the other tools
    take as input. The soundings are kept in a folder beside it, so move the two together.

    Files that cannot be used are listed with the reason, and the rest go through.
    """

    title = "Correct backscatter"
    group = Group.PREPARE

    input: Annotated[Sequence[Path], Files("Sonar files", "GSF files, Kongsberg .all files, or beam tables.")] = ()
    folder: Annotated[
        Path | None,
        Folder("Folder of sonar files", "Every sonar file and table in it is read, but not its subfolders."),
    ] = None
    crs: Annotated[
        str | None,
        Crs(
            "CRS",
            "The CRS of the survey, and of x and y in beam tables. Leave it empty, or give one in degrees, "
            "to get the local UTM zone.",
        ),
    ] = None
    temperature: Annotated[
        float | None,
        Number(
            "Water temperature (°C)",
            "The mean from surface to seabed, for the absorption of sound. If it is empty, a Kongsberg "
            "sonar's own absorption is kept; for R2Sonic it is estimated from the recorded speed of sound.",
            minimum=-3,
            maximum=40,
        ),
    ] = None
    salinity: Annotated[
        float,
        Number("Salinity", "35 in the open sea, about 7 in the Baltic, 0 in a lake.", minimum=0, maximum=50),
    ] = 35.0
    ph: Annotated[
        float,
        Number("pH", "Of the water. It matters only below 30 kHz.", minimum=6, maximum=9, advanced=True),
    ] = 8.0
    bathymetry: Annotated[
        Path | None,
        RasterInput(
            "Bathymetry",
            "A cleaned depth raster in metres, to take the seabed's slope from. Without one, and outside "
            "it, the slope comes from the soundings.",
            advanced=True,
        ),
    ] = None
    bathymetry_holds: BathymetryHolds = "auto"
    frequency: Annotated[
        float | None,
        Number(
            "Frequency where not recorded (kHz)",
            "Names the frequency of files and tables that do not state one.",
            minimum=1,
            maximum=2000,
            advanced=True,
        ),
    ] = None
    output: Annotated[Path, SurveyOutput("Survey", "One outline for each line and frequency.")]
    report: Report = None


@dataclass(frozen=True, kw_only=True)
class ExportSoundings(Tool[None]):
    """Writes every sounding of a survey as a point, with its line, ping, beam, position, depth, angles,
    frequency, corrected level and the level that the sonar recorded.

    For millions of soundings save to CSV, which is far quicker than any other format. That file is a beam
    table, and 'Correct backscatter' reads it again.
    """

    title = "Export soundings"
    group = Group.PREPARE

    input: SurveyLines
    output: Annotated[Path | FeatureWriter, FeaturesOutput("Soundings", "One point for each sounding.")]


@dataclass(frozen=True, kw_only=True)
class Mosaic(Tool[None]):
    """Makes a seamless picture of the seabed's backscatter, with one band for each frequency, and a grid
    of its depth.

    Every level is brought to what it would be at 40 to 60 degrees of incidence, which removes the bright
    stripe under the ship. Where lines overlap, beams under the ship and at the edge of the swath count
    least. Gaps as small as the spacing of the soundings are filled; larger ones stay empty.
    """

    title = "Mosaic"
    group = Group.PREPARE

    input: SurveyLines
    cell_size: CellSize = None
    window: Annotated[
        float,
        Number(
            "Sliding window (swath widths)",
            "The length of track over which the fall of level with angle is measured. Shorten it if stripes "
            "remain where the seabed changes; 0 uses one curve for the whole survey.",
            minimum=0,
            maximum=1000,
            advanced=True,
        ),
    ] = 3.0
    output: Annotated[Path, RasterOutput("Mosaic", "Backscatter in dB. Strong returns are drawn light.")]
    bathymetry: Annotated[
        Path | None, RasterOutput("Bathymetry", "Mean depth in metres, positive down, as in the files.")
    ] = None
