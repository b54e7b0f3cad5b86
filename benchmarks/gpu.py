"""The three networks on a GPU: their scores, whether a seed repeats, and whether the processor maps alike."""

import sys
import time
from unittest.mock import patch

import numpy as np
import pandas as pd
import rasterio
import torch
from measure import Row

from benthoscope.core import tools
from benthoscope.core.workflows import run


def on_each_device(job):
    with patch("torch.cuda.is_available", return_value=False):
        processor = job()
    return job(), processor


def training(name, tool, score):
    """It is trained twice."""
    found = []
    for _ in range(2):
        start = time.perf_counter()
        scores = run(tool)
        seconds = time.perf_counter() - start
        with np.load(tool.model) as stored:
            found.append([stored[key] for key in sorted(stored) if not key.endswith(".json")])
    same = bool(found[0]) and all(np.array_equal(*pair, equal_nan=True) for pair in zip(*found, strict=True))
    figures = f"{seconds:.0f} s, held-out {score.upper()} {getattr(scores, score):.3f}"
    return Row(f"Training the {name}", figures, f"A second run is {'the same' if same else 'different'}", met=same)


def mapping(name, inputs, scratch):
    def shares():
        run(tools.ClassifyRasters(**inputs, output=scratch / "c.tif", probabilities=scratch / "p.tif"))
        with rasterio.open(scratch / "p.tif") as raster:
            cells = raster.read()
        return cells[:, np.isfinite(cells[0])]

    gpu, processor = on_each_device(shares)
    differing = (gpu.argmax(axis=0) != processor.argmax(axis=0)).sum()
    figures = f"{differing} of {gpu.shape[1]:,} cells differ, and probabilities by {abs(gpu - processor).max():.0e}"
    return Row(f"Its map, by the {name}", figures, "The processor", target="0.01%", met=differing <= 1e-4 * len(gpu.T))


def counting(files, model, scratch):
    def counts():
        run(tools.CountBenthos(input=files, model=model, output=scratch / "n.csv", report=scratch / "n.html"))
        return pd.read_csv(scratch / "n.csv")["count"]

    gpu, processor = on_each_device(counts)
    differing = (gpu != processor).sum()
    figures = f"{differing} of {len(gpu)} counts differ, of {gpu.sum()} animals"
    return Row("Its counts", figures, "The processor", target="None", met=not differing)


def benchmark(scratch):
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU.")
    made, survey = run(tools.DemoSurvey(output=scratch / "lines")), scratch / "survey.geojson"
    run(tools.CorrectBackscatter(input=made.files, output=survey))
    run(tools.Mosaic(input=survey, output=scratch / "m.tif", bathymetry=scratch / "b.tif"))
    inputs = {"input": [scratch / "m.tif"], "bathymetry": scratch / "b.tif", "model": scratch / "a.model"}
    lesson = {**inputs, "samples": made.samples, "class_field": "class"}
    for name, tool in {
        "improved U-Net": tools.TrainUNet(**lesson),
        "standard U-Net": tools.TrainUNet(**lesson, architecture="standard"),
        "patch network": tools.TrainPatches(**lesson, classifier="cnn"),
    }.items():
        yield training(name, tool, "mcc")
        yield mapping(name, inputs, scratch)
    known, new = (run(tools.DemoCores(output=scratch, seed=seed)) for seed in (103, 104))
    model = scratch / "cores.model"
    yield training("core network", tools.TrainCores(input=known.files, positions=known.positions, model=model), "auc")
    yield counting(new.files, model, scratch)
