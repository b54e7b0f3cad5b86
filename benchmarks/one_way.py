"""Runs tools in this process, through Python or through Processing, and prints what each took. Linux only."""

import json
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path


def through_python():
    def run(tool, values, workers):
        from benthoscope.core import tools, workflows
        from benthoscope.core.work import Work

        log = []
        workflows.run(getattr(tools, tool)(**values), Work(log=log.append, workers=workers))
        return any(line.startswith("Compiling") for line in log)

    return run


def through_processing():
    from qgis.core import QgsApplication

    application = through_processing.application = QgsApplication([], False)
    application.initQgis()
    sys.path.append(QgsApplication.pkgDataPath() + "/python/plugins")
    import processing

    import benthoscope

    plugin = through_processing.plugin = benthoscope.classFactory(None)
    plugin.initProcessing()

    def run(tool, values, workers):
        os.cpu_count = lambda: workers
        processing.run(f"benthoscope:{tool.lower()}", {name.upper(): value for name, value in values.items()})

    return run


def confine(cores):
    """Outputs are written beside the workers, so one worker would otherwise have the use of a second core."""
    for thread in Path("/proc/self/task").iterdir():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cores)


if __name__ == "__main__":
    run, found = {"Python": through_python, "Processing": through_processing}[sys.argv[1]](), []
    cores = sorted(os.sched_getaffinity(0))
    for call in json.load(sys.stdin):
        confine(cores[: call[-1]])
        start = time.perf_counter()
        compiled = run(*call)
        seconds, status = time.perf_counter() - start, Path("/proc/self/status").read_text()
        found.append((seconds, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024, compiled))
    print(json.dumps(found), flush=True)
    os._exit(0)
