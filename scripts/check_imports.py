"""Checks that imports run one way. Each package may import only those listed after it."""

import ast
import sys
from pathlib import Path

ORDER = [
    "plugin", "ui", "processing_provider",
    *(f"core.{name}" for name in (
        "command", "explore", "workflows", "simulation", "reports", "seabed", "classify", "learn", "assess", "sidescan",
        "survey", "subbottom", "cores", "rasters", "samples", "sonar", "acoustics", "files", "columns", "compiled",
        "tools", "cluster", "work", "memory", "libraries", "phrases", "about", "errors",
    )),
]  # fmt: skip
QT = {"qgis", "PyQt5", "PyQt6", "processing"}
# These load with the plugin, so they may not need any library. A module here includes all below it.
LIGHT = (
    "core.tools",
    "core.work",
    "core.memory",
    "core.libraries",
    "core.phrases",
    "core.about",
    "core.errors",
    "core.files.staging",
    "core.workflows.__init__",
)


def rank(module):
    return next((i for i, name in enumerate(ORDER) if f"{module}.".startswith(f"{name}.")), None)


def imports(module, source):
    """The modules that some source imports: whether each is ours, and its name from the root."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((False, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*(module.split(".")[: -node.level] if node.level else ()), *filter(None, [node.module])]
            yield from ((node.level > 0, ".".join([*base, alias.name])) for alias in node.names)


def faults(module, source):
    if rank(module) is None and module != "core.__init__":
        yield f"{module} has no place in the order of packages"
        return
    light = any(f"{module}.".startswith(f"{name}.") for name in LIGHT)
    for ours, name in imports(module, source):
        top = name.partition(".")[0]
        if ours and (rank(name) is None or rank(name) < rank(module)):
            yield f"{module} imports {name}, which is above it"
        elif not ours and (top == "benthoscope" or top.startswith("PyQt")):
            yield f"{module} imports {name}; use a relative import, or qgis.PyQt"
        elif not ours and module.startswith("core.") and top in QT:
            yield f"{module} imports {name}, but core must work without QGIS"
        elif not ours and light and top not in sys.stdlib_module_names:
            yield f"{module} imports {name}, but must need only the standard library"


if __name__ == "__main__":
    root = Path(__file__).parents[1]
    files = [
        root / "plugin.py",
        *(f for p in ("ui", "processing_provider", "core") for f in (root / p).rglob("*.py")),
    ]
    found = [
        fault
        for file in files
        for fault in faults(".".join(file.relative_to(root).with_suffix("").parts), file.read_text(encoding="utf-8"))
    ]
    print("\n".join(found) or f"Imports run one way in {len(files)} files.")
    sys.exit(bool(found))
