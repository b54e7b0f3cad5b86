"""Linkage beside fastcluster, segmentation beside Orfeo Toolbox, and the angular tools on a million half-swaths."""

import re

import fastcluster
import numpy as np
from maps import write_map
from measure import Row, orfeo, side_by_side, tool_in_new_process
from mosaics import smooth

from benthoscope.core.classify.linkage import Dendrogram
from benthoscope.core.tools import CorrectBackscatter, DemoSurvey, Segment
from benthoscope.core.work import Work
from benthoscope.core.workflows import run


def linkage():
    values, found = np.random.default_rng(4).normal(size=(20_000, 1)), {}
    own, peer = side_by_side(
        lambda: found.update(ours=Dendrogram.of(values).heights),
        lambda: found.update(theirs=fastcluster.linkage(values, "complete")[:, 2]),
        repeats=1,
    )
    assert np.allclose(np.sort(found["ours"]), found["theirs"])
    yield Row.against(
        "Complete linkage of 20,000 values", f"{own:.4f} s", f"fastcluster, {peer:.1f} s", peer / own, 100
    )


def segmentation(scratch):
    """Our whole tool against their filter alone, which stops at the same move of 0.1."""
    rng = np.random.default_rng(4)
    cells = -30 + 3 * np.digitize(smooth(rng, (1000, 1000), 25), (-0.7, 0, 0.7)) + rng.normal(size=(1000, 1000))
    mosaic = write_map(scratch / "m.tif", cells, dtype="float32")
    tool = Segment(input=mosaic, range=1.5, output=scratch / "s.tif")
    settings = ("-spatialr", 7, "-ranger", 1.5, "-thres", 0.1, "-maxiter", 100, "-modesearch", 0)
    peer = orfeo("MeanShiftSmoothing", "-in", mosaic, "-fout", scratch / "o.tif", *settings)
    own, theirs = side_by_side(lambda: run(tool, Work(workers=1)), peer, repeats=1)
    yield Row.against(
        "`segment`, 1 million cells", f"{own:.1f} s", f"Orfeo Toolbox's filter, {theirs:.1f} s", theirs / own, 4
    )
    large = write_map(scratch / "l.tif", np.tile(cells, (5, 5)), dtype="float32")
    yield tool_in_new_process("Segment", "25 million cells", 1500, {"input": large, "output": scratch / "s.tif"})


def tools(scratch):
    demo = run(DemoSurvey(output=scratch / "lines", lines=30, length=2800))
    survey = {"input": scratch / "survey.geojson"}
    run(CorrectBackscatter(input=demo.files, output=survey["input"]))
    mapped, report, model = (
        {"output": scratch / "c.tif"},
        {"report": scratch / "r.html"},
        {"model": scratch / "a.model"},
    )
    samples = {"samples": demo.samples}
    single = scratch / "single.geojson"  # The three frequencies as one, so that every half-swath is clustered alone
    single.write_text(re.sub(r'"frequency": [\d.]+', '"frequency": 200', survey["input"].read_text()))
    for name, path in (("one frequency", single), ("three", survey["input"])):
        values = {"input": path, **mapped, **report, "pings": 1}
        yield tool_in_new_process("AngularCluster", f"1 million half-swaths at {name}", 1000, values)
    for tool, values in {
        "BayesClassify": {**mapped, **report},
        "AngularResponse": {"output": scratch / "a.csv", "ranges": scratch / "r.tif"},
        "TrainAngular": {**samples, "class_field": "class", **model, **report},
        "ClassifyAngular": {**model, **mapped},
        "InvertGrainSize": {**samples, "field": "d50_mm", "output": scratch / "g.csv", **report},
    }.items():
        yield tool_in_new_process(tool, "the same survey with default stacks", 1500, {**survey, **values})


def benchmark(scratch):
    yield from linkage()
    yield from segmentation(scratch)
    yield from tools(scratch)
