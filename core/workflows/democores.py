from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import BenthoscopeError
from ..files.csv_rows import csv_line
from ..files.staging import Staging
from ..simulation.cores import demo_core
from ..tools.cores import DemoCores, DemoVolumes
from ..work import Work


def run(tool: DemoCores, work: Work) -> DemoVolumes:
    """Names hold the seed, so that no table is ever taken for that of other cores."""
    made = DemoVolumes(
        files=[tool.output / f"demo{tool.seed}_{number + 1:03}.npy" for number in range(tool.volumes)],
        positions=tool.output / f"demo{tool.seed}_positions.csv",
    )
    if others := sorted(set(tool.output.glob(f"demo{tool.seed}_[0-9][0-9][0-9].npy")) - set(made.files)):
        raise BenthoscopeError(
            f"{others[0]} is left from a larger demo, and the new table would make it pass for an empty core. Choose "
            "another folder or seed."
        )
    with Staging() as staging:
        staged = [staging.path(path) for path in made.files]
        clams = work.at_most(4).map(lambda number: _write(staged[number], tool.seed, number), range(tool.volumes))
        rows = [(path.stem, *point) for path, points in zip(made.files, clams, strict=True) for point in points]
        staging.path(made.positions).write_bytes(b"".join(map(csv_line, [("volume", "x", "y"), *rows])))
    work.log(f"Simulated {tool.volumes} cores with {len(rows)} clams in {tool.output}.")
    return made


def _write(path: Path, seed: int, number: int) -> NDArray:
    core = demo_core(seed, number)
    np.save(path, core.envelopes)
    return core.clams
