"""The tool that makes data to try the others on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from .declaration import FeaturesOutput, Files, FolderOutput, Group, Number, RasterOutput, Tool


@dataclass(frozen=True)
class DemoFiles:
    files: Annotated[list[Path], Files("Sonar files", "One GSF file for each line.")]
    samples: Annotated[Path, FeaturesOutput("Grab samples", "Points with the true sediment in `class`.")]
    truth: Annotated[Path, RasterOutput("True seabed", "The class map that the echoes were made from.")]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DemoSurvey(Tool[DemoFiles]):
    """Simulates a multibeam survey at 90, 200 and 400 kHz over sand waves and patches of four sediments,
    with grab samples and the true map.

    The lines are real GSF files with raw levels, as an R2Sonic sonar records them. Give them to 'Correct
    backscatter' to try the other tools, and compare your result with the truth.
    """

    title = "Simulate a demo survey"
    group = Group.START

    seed: Annotated[
        int,
        Number("Seed", "Each number gives another seabed.", minimum=0, maximum=2**31 - 1, whole=True),
    ] = 1
    lines: Annotated[
        int, Number("Lines", "They lie 70 m apart.", minimum=1, maximum=200, whole=True, advanced=True)
    ] = 6
    length: Annotated[
        float,
        Number("Length of a line (m)", "Longer lines make larger files.", minimum=20, maximum=10_000, advanced=True),
    ] = 480.0
    output: Annotated[Path, FolderOutput("Demo folder", "Gets the sonar files, the samples and the true map.")]
