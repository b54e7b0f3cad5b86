"""One module for each tool, imported only when the tool runs."""

import gc
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import ModuleType
from typing import Any

from ..cluster import connected
from ..errors import BenthoscopeError, file_failure
from ..libraries import import_failure
from ..memory import give_back
from ..tools.declaration import Result, Tool, declared
from ..tools.settings import recorded
from ..work import Work
from .overwriting import spared_inputs

_RARELY = 1000


def run(tool: Tool[Result], work: Work | None = None) -> Result:
    """Check a tool's parameters, run it, and return its result."""
    tool = checked(tool)
    work = work or Work()
    work.advance(0)
    try:
        with _rare_full_collections():
            workflow = load(tool.id())
            with spared_inputs(tool).guarded(), recorded(tool), connected(work) as work:
                result: Result = workflow.run(tool, work)
    except ImportError as error:  # Some libraries load only when they are needed.
        raise import_failure(error) from error
    except OSError as error:
        raise file_failure(error) from error
    except MemoryError as error:
        raise BenthoscopeError(
            f"'{tool.title}' ran out of memory. Close other programs, or give it a smaller area or larger cells."
        ) from error
    finally:
        give_back()  # Otherwise QGIS stays as large as the tool made it.
    work.progress(1)
    return result


@contextmanager
def _rare_full_collections() -> Iterator[None]:
    """Loading libraries and compiling make so many objects that searching them all for garbage takes a fifth of a
    small job's time. Young garbage is still collected."""
    usual = gc.get_threshold()
    gc.set_threshold(*usual[:2], max(usual[2], _RARELY))
    try:
        yield
    finally:
        if usual[2] < _RARELY:  # Otherwise another tool is running, and will put it back.
            gc.set_threshold(*usual)


def checked(tool: Any) -> Any:
    """The tool with its paths made absolute and None made the default, or an error if it cannot run."""
    values = {}
    for parameter in declared(tool):
        value = getattr(tool, parameter.name)
        if value is None and parameter.required:
            raise BenthoscopeError(f"{parameter.kind.label} is missing. Give {parameter.key}.")
        values[parameter.name] = parameter.default if value is None else parameter.kind.checked(value)
    return replace(tool, **values)


def load(name: str) -> ModuleType:
    """A workflow's module, or an error that names the libraries that are missing."""
    try:
        return importlib.import_module(f".{name}", __name__)
    except (ImportError, OSError) as error:
        raise import_failure(error) from error
