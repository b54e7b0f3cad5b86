"""The U-Net with its default settings: on the demo survey, on the Galápagos data, and beside the standard one."""

import time
from unittest.mock import patch

import numpy as np
import rasterio
import rasterio.features
import shapely
import surveys
from maps import layer, named_cells
from measure import SONAR, Row
from mosaics import NAMES, SideScan
from scipy import ndimage

from benthoscope.core.tools import ClassifyRasters, CompareMaps, CorrectBackscatter, DemoSurvey, Mosaic, TrainUNet
from benthoscope.core.workflows import run, trainunet


def held_out(name, scores):
    ours = f"MCC {scores.mcc:.2f}, accuracy {scores.accuracy:.0%}, IoU {scores.iou:.0%}, F1 {scores.f1:.0%}"
    return Row(f"`trainunet` held out, {name}", ours, f"random forest, MCC {scores.forest_mcc:.2f}")


def demo(scratch):
    made = run(DemoSurvey(output=scratch / "lines"))
    run(CorrectBackscatter(input=made.files, output=scratch / "survey.geojson"))
    run(Mosaic(input=scratch / "survey.geojson", output=scratch / "m.tif", bathymetry=scratch / "b.tif"))
    shared = {"input": [scratch / "m.tif"], "bathymetry": scratch / "b.tif", "model": scratch / "demo.model"}
    start, processor = time.perf_counter(), time.process_time()
    scores = run(TrainUNet(**shared, samples=made.samples, class_field="class", report=scratch / "demo.html"))
    seconds, processor = time.perf_counter() - start, time.process_time() - processor
    taken = f"{seconds:.0f} s ({processor:.0f} s of processor time)"
    yield Row("`trainunet`, demo survey, with its five folds", taken, target="600 s", met=seconds < 600)
    yield held_out("demo survey", scores)
    run(ClassifyRasters(**shared, output=scratch / "c.tif"))
    agreement = run(CompareMaps(input=scratch / "c.tif", reference=made.truth, output=scratch / "d.tif")).agreement
    yield Row("U-Net's map of the demo survey, against the truth", f"{agreement:.1%}")


def galapagos(scratch):
    rasters, samples = surveys.galapagos(SONAR.parent / "maps")
    outputs = {"model": scratch / "g.model", "report": scratch / "galapagos.html"}
    yield held_out("Galápagos", run(TrainUNet(**rasters, samples=samples, class_field="Class", **outputs)))


def drawn(scan, path):
    """A simulated mosaic's true classes as polygons."""
    with rasterio.open(path) as raster:
        shapes, codes = zip(
            *rasterio.features.shapes(scan.classes.astype("u1"), transform=raster.transform), strict=True
        )
    return layer([shapely.geometry.shape(shape) for shape in shapes], kind=list(NAMES[np.array(codes, int)]))


def architectures(scratch):
    """Each learns from the polygons of one simulated side-scan mosaic, and maps another. So no folds are needed."""
    found = {"improved": [], "standard": []}
    for seed in (20, 22, 24):
        taught, other = (SideScan.simulated(seed + k, cell=1) for k in (0, 1))
        paths = taught.write(scratch / "taught.tif"), other.write(scratch / "other.tif")
        edges = ndimage.maximum_filter(other.classes, 7) != ndimage.minimum_filter(other.classes, 7)
        options = {"samples": drawn(taught, paths[0]), "class_field": "kind", "model": scratch / "u.model"}
        for architecture, scores in found.items():
            with patch.object(trainunet, "FOLDS", 1):
                run(TrainUNet(input=paths[:1], **options, architecture=architecture, seed=seed))
            run(ClassifyRasters(input=paths[1:], model=options["model"], output=scratch / "c.tif"))
            named, truth = named_cells(scratch / "c.tif"), NAMES[other.classes]
            overlaps = [((named == n) & (truth == n)).sum() / ((named == n) | (truth == n)).sum() for n in NAMES]
            scores.append([np.mean(overlaps), (named == truth)[edges].mean()])
    for column, name in enumerate(("IoU", "Right within 3 cells of a boundary")):
        improved, standard = (", ".join(f"{row[column]:.1%}" for row in scores) for scores in found.values())
        yield Row(f"{name}, three simulated seabeds", f"improved U-Net, {improved}", f"standard, {standard}")


def benchmark(scratch):
    for part in (demo, galapagos, architectures):
        yield from part(scratch)
