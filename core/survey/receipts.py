"""What became of a sonar file, kept beside its lines, so that it is corrected only once with the same settings."""

import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import shapely

from ..about import version
from ..errors import InputError
from ..files.archives import DAMAGE, decoded, encoded, read_json, write_json
from ..files.scratch import scratch_in
from ..files.staging import move
from .index import LINE_NAME, RECEIPT, line_name
from .intake import FileOutcome, Intake, NewLine, Profile
from .line import TABLES, Line
from .line_writer import WrittenLine
from .screening import Screened

_PARTS = (FileOutcome, NewLine, WrittenLine, Profile, Screened)


def once(
    correct: Callable[[Intake, Path], FileOutcome], intake: Intake, kept: Sequence[Path], path: Path
) -> FileOutcome:
    """The outcome in one of the `kept` folders, or else a new one in the intake's. Running it twice does no harm."""
    name = line_name(path, intake, version()) + RECEIPT
    for folder in kept:
        try:
            return replace(_read(folder / name), path=path, receipt=folder / name, reused=True)
        except (*DAMAGE, InputError, shapely.errors.ShapelyError):
            continue  # There is none, or its lines are no longer whole.
    with scratch_in(intake.folder) as scratch:
        outcome = correct(replace(intake, folder=scratch), path)
        if not outcome.lines:
            return outcome
        _write(scratch / name, outcome)
        for entry in (*(line.written.folder for line in outcome.lines), scratch / name):
            move(entry, intake.folder / entry.name)
    moved = _with_lines(outcome, lambda line: replace(line, folder=intake.folder / line.folder.name))
    return replace(moved, receipt=intake.folder / name)


def _with_lines(outcome: FileOutcome, change: Callable[..., WrittenLine]) -> FileOutcome:
    return replace(outcome, lines=tuple(replace(line, written=change(line.written)) for line in outcome.lines))


def _write(path: Path, outcome: FileOutcome) -> None:
    plain = _with_lines(outcome, lambda line: replace(line, folder=line.folder.name, outline=line.outline.wkb_hex))
    with zipfile.ZipFile(path, "w") as archive:
        content = encoded(replace(plain, path=None), archive)  # type: ignore[arg-type]
        write_json(archive, "receipt.json", content)


def _read(path: Path) -> FileOutcome:
    with zipfile.ZipFile(path) as archive:
        plain = decoded(read_json(archive, "receipt.json"), archive, _PARTS, set())
    outcome = _with_lines(
        plain, lambda line: replace(line, folder=path.with_name(line.folder), outline=shapely.from_wkb(line.outline))
    )
    for line in outcome.lines:
        if not LINE_NAME.fullmatch(line.written.folder.name) or line.written.folder.is_symlink():
            raise ValueError("a line that is not the survey's own")
        opened = Line.open(line.written.folder, 0)
        for table in TABLES.keys() - {"terms"}:
            opened.table(table, ())
    return outcome
