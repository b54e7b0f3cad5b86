"""Writing outputs so that a failure or a cancellation leaves earlier ones whole."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import TracebackType

from ..errors import BenthoscopeError


class Staging:
    """Outputs are written in hidden folders beside their places, and moved there when all are done.

    Whatever is written beside a staged file, such as its style, moves with it.
    """

    def __init__(self) -> None:
        self._targets: dict[Path, Path] = {}
        self._afterwards: list[Callable[[], None]] = []

    def __enter__(self) -> "Staging":
        return self

    def path(self, target: Path) -> Path:
        """Where to write what will become `target`."""
        if target.is_dir():
            raise BenthoscopeError(f"{target} is a folder. Give the name of a file to write.")
        target.parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=".", suffix=".partial", dir=target.parent))
        self._targets[folder] = target
        return folder / target.name

    def afterwards(self, action: Callable[[], None]) -> None:
        """Do this once every output is in place."""
        self._afterwards.append(action)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if kind is None:
                self._commit()
        finally:
            for folder in self._targets:
                shutil.rmtree(folder, ignore_errors=True)

    def _commit(self) -> None:
        for target in self._targets.values():
            if target.exists():
                target.rename(target)  # Windows refuses this for an open file, before anything has changed.
        for folder, target in self._targets.items():
            staged = folder / target.name
            for stale in (".aux.xml", ".ovr"):  # Statistics and overviews of the earlier raster.
                target.with_name(target.name + stale).unlink(missing_ok=True)
            for entry in sorted(folder.iterdir(), key=lambda entry: entry == staged):
                move(entry, target.parent / entry.name)
        for action in self._afterwards:
            action()


def scratch_beside(target: Path) -> "tempfile.TemporaryDirectory[str]":
    """For working files, which may be too large for the system's disk, and which a cluster's workers must see."""
    target.parent.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix=".", suffix=".partial", dir=target.parent)


def move(source: Path, place: Path) -> None:
    """A folder is merged into one that is already there."""
    if source.is_dir() and place.is_dir():
        for entry in source.iterdir():
            move(entry, place / entry.name)
    else:
        source.replace(place)
