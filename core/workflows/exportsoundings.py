from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import BenthoscopeError
from ..files.features import Column, Features, Layout, write_features
from ..files.staging import Staging
from ..survey.index import Survey
from ..survey.line import Run
from ..tools.backscatter import ExportSoundings
from ..work import Work

BEAM_TABLE = (
    Column("line", str), Column("ping", int), Column("beam", int), Column("x", float, 3), Column("y", float, 3),
    Column("depth", float, 3), Column("angle", float, 3), Column("frequency", float, 3),
    Column("backscatter", float, 3), Column("incidence", float, 3), Column("recorded", float, 3),
)  # fmt: skip
_TERMS = ("source_level", "receiver_gain", "spreading", "absorption", "footprint", "seabed_model")
_TERM_COLUMNS = (
    *(Column(name, int) for name in ("head", "mode", "sector")),
    *(Column(name, float, 3) for name in (*_TERMS, "calibration", "levelling")),
)
_BATCH = 50_000


def run(tool: ExportSoundings, work: Work) -> None:
    survey = Survey.open(tool.input)
    if tool.terms and (bare := [line.name for line in survey.lines if not (line.folder / "terms.npy").exists()]):
        raise BenthoscopeError(
            f"The terms of {bare[0]} were not kept. Correct the sonar files again with KEEP_TERMS on. "
            "A beam table has none."
        )
    layout = Layout("Point", survey.projection.crs, BEAM_TABLE + _TERM_COLUMNS * tool.terms)
    total = sum(line.soundings for line in survey.lines)

    def batches() -> Iterator[Features]:
        done = 0
        for line in survey.lines:
            for part in line.runs(soundings=_BATCH):
                batch = _features(part, tool.terms)
                yield batch
                done += len(batch.values["x"])
                work.advance(done / total)

    with Staging() as staging:
        write_features(staging, tool.output, layout, batches())
    work.log(f"Wrote {total:,} soundings in {survey.projection.name}.")


def _features(part: Run, terms: bool) -> Features:
    stored = ("beam", "x", "y", "depth", "angle", "backscatter", "incidence", "recorded")
    first, *columns = part.read(*stored)
    values: dict[str, Any] = dict(zip(stored, columns, strict=True))
    for axis, origin in zip("xy", part.line.origin, strict=True):
        values[axis] = values[axis].astype(float) + origin
    if terms:
        _, values["sector"], kept = part.read("sector", "terms")
        values |= {name: np.repeat(part.pings()[name], np.diff(first)) for name in ("head", "mode")}
        values |= dict(zip(_TERMS, kept["values"].T, strict=True)) | {"levelling": part.levelling()}
        values["calibration"] = (
            values["backscatter"] - values["recorded"] - values["levelling"] - np.nansum(kept["values"], axis=1)
        )
    ping = np.repeat(part.pings()["number"], np.diff(first))
    return Features({**values, "line": part.line.name, "frequency": part.line.frequency, "ping": ping})
