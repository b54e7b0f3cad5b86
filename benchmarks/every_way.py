"""Every tool through Python, Processing and qgis_process, on awkward inputs of three sizes.

Names on the command line pick cases, as in `every_way:mosaic:kmeans`. INPUTS names a folder that keeps the inputs.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

from cases import CASES, tool_of, values_of
from inputs import SIZES, Inputs
from measure import IN_QGIS, ROOT, Row, in_new_process, side_by_side
from peers import PEERS, plain_copying

from benthoscope.core.tools.declaration import Output, declared
from benthoscope.core.work import MOST_WORKERS

HEAVY = (
    "correctbackscatter", "mosaic", "sidescanmosaic", "krige", "terrain", "texture", "segment", "mapseabed",
    "bayesclassify", "kmeans", "trainpatches", "classifyrasters", "predictquantity",
)  # fmt: skip
SMALL, MOST_MEMORY, TENFOLD_TIME, TENFOLD_MEMORY, TWO_THREADS = 2, 1500, 12, 1.3, 1.7  # Targets


def emptied(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


class Bench:
    def __init__(self, scratch):
        self.scratch, kept = scratch, Path(os.environ.get("INPUTS", scratch / "inputs"))
        self.inputs = {size: Inputs(kept / size, size) for size in SIZES}
        plugins = scratch / "profile/profiles/default/python/plugins"
        emptied(plugins).joinpath("benthoscope").symlink_to(ROOT)
        os.environ.update(QGIS_CUSTOM_CONFIG_PATH=str(scratch / "profile"), QT_QPA_PLATFORM="offscreen")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # QGIS keeps bytecode.
        in_new_process(*IN_QGIS, "qgis_process", "plugins", "enable", "benthoscope")
        idle = (*IN_QGIS, "qgis_process", "help", "native:buffer")
        self.qgis_start = min(in_new_process(*idle)[0] for _ in range(3))

    def values(self, case, size, name=""):
        return values_of(case, self.inputs[size], emptied(self.scratch / "out" / (size + name)))

    def in_one_process(self, way, case, runs):
        """Seconds and peak MB of runs of rising size. The first also loads the libraries.

        Each has a folder of its own, or it would reuse the lines that another had corrected.
        """
        for _ in range(2):
            calls = [(tool_of(case).__name__, self.values(case, size, str(k)), n) for k, (size, n) in enumerate(runs)]
            command = [*IN_QGIS, "python", Path(__file__).with_name("one_way.py"), way]
            done = subprocess.run(command, input=json.dumps(calls, default=str), capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            found = json.loads(done.stdout.splitlines()[-1])
            if not any(compiled for *_, compiled in found):
                break
        return [(seconds, peak) for seconds, peak, _ in found]

    def by_command(self, case, size):
        given = self.values(case, size).items()
        pairs = [f"{name.upper()}={one}" for name, v in given for one in (v if isinstance(v, list) else [v])]
        seconds, peak = in_new_process(
            *IN_QGIS, "qgis_process", "run", f"benthoscope:{tool_of(case).id()}", "--", *pairs
        )
        return seconds - self.qgis_start, peak

    def peer(self, case):
        """Its name and its seconds at the usual size. The second run has left its outputs."""
        values, scratch = values_of(case, self.inputs["usual"], self.scratch / "out/usual1"), self.scratch / "p"
        emptied(scratch)
        if case in PEERS:
            name, job = PEERS[case]
            return name, side_by_side(lambda: job(values, scratch), repeats=1, before=lambda: emptied(scratch))[0]
        paths = [[], []]
        for parameter in (one for one in declared(tool_of(case)) if one.name in values):
            paths[isinstance(parameter.kind, Output)] += parameter.kind.paths(values[parameter.name])
        return "Reading and writing", plain_copying(*paths, scratch)

    def rows(self, case):
        turns = [("tenfold", 1), ("tenfold", 2), ("tenfold", 1)] if case in HEAVY else []
        runs = [("small", 2), ("usual", 1), ("usual", 2), ("tenfold", 2), *turns]
        small, alone, usual, tenfold, *others = self.in_one_process("Python", case, runs)
        name, seconds = self.peer(case)
        yield sized(f"`{case}`, Python", small, usual, tenfold)
        yield Row("  The usual size on one thread", f"{alone[0]:.2f} s", f"{name}, {seconds:.3f} s", seconds / alone[0])
        if others:
            one, two = min(others[::2])[0], min(tenfold, others[1])[0]
            yield Row.against("  Tenfold", f"{two:.1f} s", f"One thread, {one:.1f} s", one / two, TWO_THREADS)
        *each, most = self.in_one_process("Processing", case, [*((s, 2) for s in SIZES), ("tenfold", MOST_WORKERS)])
        yield sized("  Processing", *each)
        limit = f"{MOST_MEMORY} MB"
        yield Row(f"  On {MOST_WORKERS} threads", f"{most[1]:.0f} MB", target=limit, met=most[1] < MOST_MEMORY)
        yield sized("  qgis_process", *(self.by_command(case, size) for size in SIZES))


def sized(work, small, usual, tenfold):
    time_growth, memory_growth = (large / own for large, own in zip(tenfold, usual, strict=True))
    missed = {
        f"small {SMALL} s": small[0] > SMALL,
        f"{TENFOLD_TIME}x time": time_growth > TENFOLD_TIME,
        f"{TENFOLD_MEMORY}x memory": memory_growth > TENFOLD_MEMORY,
        f"{MOST_MEMORY} MB": tenfold[1] > MOST_MEMORY,
    }
    figures = "; ".join(f"{seconds:.2f} s, {peak:.0f} MB" for seconds, peak in (small, usual, tenfold))
    return Row(work, figures, target=", ".join(name for name in missed if missed[name]), met=not any(missed.values()))


def benchmark(scratch, *picked):
    bench = Bench(scratch)
    for case in CASES:
        if not picked or tool_of(case).id() in picked:
            yield from bench.rows(case)
