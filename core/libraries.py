"""Which libraries this Python lacks, and how to get them without replacing any that QGIS brings."""

import importlib.util
import json
import re
import sys
from collections.abc import Sequence
from importlib import metadata

from .about import ROOT
from .errors import BenthoscopeError

_IN_OSGEO4W = (
    "numpy", "scipy", "numba", "scikit-learn", "rasterio", "shapely", "pyproj", "pandas", "matplotlib", "jinja2",
    "charset-normalizer", "openpyxl",
)  # fmt: skip
# QGIS is built against these, or they against each other.
_KEPT = ("numpy", "scipy", "gdal", "pyproj", "shapely", "pandas", "matplotlib")


def requirements() -> dict[str, str]:
    """Each library's line in requirements.txt, by the name that pip knows."""
    lines = re.findall(r"^(([\w-]+).*)", (ROOT / "requirements.txt").read_text(encoding="utf-8"), re.MULTILINE)
    return {name: line for line, name in lines}


def missing() -> list[str]:
    """Found without importing any."""
    return [name for name in requirements() if not _installed(name)]


def _installed(library: str) -> bool:
    try:
        return importlib.util.find_spec({"scikit-learn": "sklearn"}.get(library, library.replace("-", "_"))) is not None
    except (ImportError, ValueError):
        return False


def import_failure(error: Exception) -> BenthoscopeError:
    cause = f"lacks {', '.join(missing())}" if missing() else f"could not load a library ({error})"
    return BenthoscopeError(
        f"The Python in {sys.prefix} {cause}. In QGIS, choose Plugins > Benthoscope > Libraries to get them. "
        f"Elsewhere, install what {ROOT / 'requirements.txt'} lists, as docs/installation.md beside it says."
    )


def osgeo4w_packages(libraries: Sequence[str]) -> list[str]:
    return [f"python3-{name}" for name in libraries if name in _IN_OSGEO4W]


def pip_requests(libraries: Sequence[str]) -> list[str]:
    """The libraries, and the present versions of those that must stay. pip then picks releases that suit them."""
    versions = {(found.metadata["Name"] or "").lower(): found.version for found in list(metadata.distributions())[::-1]}
    return [*(requirements()[name] for name in libraries), *(f"{n}=={versions[n]}" for n in _KEPT if n in versions)]


def planned(report: str) -> list[str]:
    """The exact releases that a dry run of pip would add, from its report."""
    return [f"{item['metadata']['name']}=={item['metadata']['version']}" for item in json.loads(report)["install"]]
