"""The `benthoscope` command: from sonar files to a seabed class map, without QGIS."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .about import version
from .errors import BenthoscopeError
from .tools import CorrectBackscatter, DemoSurvey, MapSeabed, Mosaic
from .tools.declaration import LayerInput, Number, declared
from .work import Work
from .workflows import load

# The tools' parameters that the command offers.
_OPTIONS: dict[Any, tuple[str, ...]] = {
    CorrectBackscatter: ("crs", "temperature", "salinity"),
    Mosaic: ("cell_size",),
    MapSeabed: ("frequency", "classes", "cell_size", "samples", "class_field"),
    DemoSurvey: ("seed",),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="benthoscope",
        description="Correct multibeam backscatter, mosaic it and classify the seabed. Writes GeoTIFFs, "
        "reports, a picture and a QGIS project.",
    )
    parser.add_argument(
        "files", nargs="*", type=Path, help="GSF, .all, .kmall or XTF files, beam tables, or folders of them"
    )
    parser.add_argument("--demo", action="store_true", help="Simulate a survey, and use that.")
    parser.add_argument("-o", "--output", type=Path, default=Path("benthoscope-output"), help="The folder to write to.")
    parser.add_argument("--scheduler", default="", help="The address of a Dask scheduler, to run on its cluster.")
    parser.add_argument("--version", action="version", version=version())
    kinds = {p.name: p.kind for tool, names in _OPTIONS.items() for p in declared(tool) if p.name in names}
    for name, kind in kinds.items():
        convert = float if isinstance(kind, Number) else str
        geojson = " As GeoJSON." * isinstance(kind, LayerInput)
        parser.add_argument("--" + name.replace("_", "-"), type=convert, help=f"{kind.label}. {kind.help}{geojson}")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if bool(options.files) == options.demo:
        parser.error("give either sonar files or --demo")
    chosen = {tool: {name: getattr(options, name) for name in names} for tool, names in _OPTIONS.items()}
    work = Work(log=print, warn=lambda text: print(f"Warning: {text}", file=sys.stderr), scheduler=options.scheduler)
    try:
        written = load("main_job").main_job(options.files, options.output.absolute(), chosen, work)
    except BenthoscopeError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print("Done. Open", " or ".join(map(str, written)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
