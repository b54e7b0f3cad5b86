"""Time and peak memory of each tool on 100 million soundings, each in a process of its own."""

from measure import tool_in_new_process

from benthoscope.core.tools import DemoSurvey
from benthoscope.core.workflows import run

LIMIT = 1500  # MB


def benchmark(scratch):
    lines, survey = str(scratch / "lines"), str(scratch / "survey.geojson")
    run(DemoSurvey(lines=22, length=3000, seed=7, output=lines))
    out = {name: str(scratch / name) for name in ("a.tif", "b.tif", "a.html", "a.csv")}
    calls = {
        "CorrectBackscatter": {"folder": lines, "output": survey, "report": out["a.html"]},
        "Mosaic": {"input": survey, "output": out["a.tif"], "bathymetry": out["b.tif"]},
        "BayesClassify": {
            "input": survey,
            "output": out["a.tif"],
            "confidence": out["b.tif"],
            "report": out["a.html"],
        },
        "MapSeabed": {"input": survey, "output": out["a.tif"], "confidence": out["b.tif"], "report": out["a.html"]},
        "ExportSoundings": {"input": survey, "output": out["a.csv"]},
    }
    for tool, values in calls.items():
        yield tool_in_new_process(tool, "101 million soundings", LIMIT, values)
