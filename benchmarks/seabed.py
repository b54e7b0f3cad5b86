"""`mapseabed` beside the published methods on simulated seabeds, and its time beside that of the correction."""

from dataclasses import replace

import numpy as np
import pandas as pd
from measure import Row, side_by_side
from running import survey_of
from scipy import ndimage
from seabeds import Scene, wrong
from sklearn.cluster import KMeans
from synthetic import Cells

from benthoscope.core.tools import AngularCluster, BayesClassify, CorrectBackscatter, DemoSurvey, MapSeabed, Mosaic
from benthoscope.core.workflows import run

SEEDS = range(401, 406)  # None was used in choosing any setting.
FAULTS = {"offsets": 1, "bad_pings": 0.04, "outliers": 0.02, "spacing": 107}
SCENES = {
    "Classes 3 dB apart": (Scene(), 0.5),
    "Two differ only in shape": (Scene(kind="shapes"), 0.5),
    "3 dB apart, with faults": (Scene(**FAULTS), 0.5),
    "Shape, with faults": (Scene(kind="shapes", **FAULTS), 0.5),
    "3 dB apart, in bands": (Scene(layout="bands"), None),
    "Shape, on slopes": (Scene(kind="shapes", relief=3), None),
    "3 dB apart, 1 dB of variation": (Scene(variation=1), None),
    "Shape, 5.6 dB of speckle": (Scene(kind="shapes", looks=1), None),
}


def filtered(cells, truth):
    """The error after whichever majority filter does best, or none."""
    codes = np.unique(cells.values[np.isfinite(cells.values)])
    votes = ([ndimage.uniform_filter((cells.values == code) * 1.0, size) for code in codes] for size in (1, 3, 5, 7))
    return min(wrong(replace(cells, values=np.argmax(own, axis=0) + 0 * cells.values), truth) for own in votes)


def errors(scene, scratch):
    """The published methods are told the number of classes."""
    survey, out = survey_of(scene.table(), scratch), scratch / "c.tif"
    count = run(MapSeabed(input=survey, output=out, confidence=scratch / "f.tif")).class_count
    cells, confidence = Cells.read(out), Cells.read(scratch / "f.tif").values
    about = (confidence >= 0.85) & (confidence < 0.95)
    truth = scene.truth(cells.x, cells.y)
    pairing = pd.crosstab(cells.values.ravel(), truth.ravel()).idxmax(axis=1)
    found = [count, np.mean(pairing[cells.values[about]] == truth[about]), wrong(cells, scene.truth)]
    for tool in (AngularCluster, BayesClassify):
        run(tool(input=survey, classes=scene.classes, cell_size=2, output=out))
        found.append(filtered(Cells.read(out), scene.truth))
    run(Mosaic(input=survey, cell_size=2, output=out))
    cells = Cells.read(out)
    mapped = np.isfinite(cells.values)
    cells.values[mapped] = KMeans(scene.classes, n_init=3, random_state=0).fit_predict(cells.values[mapped, None])
    return [*found, filtered(cells, scene.truth)]


def accuracy(scratch):
    for name, (scene, target) in SCENES.items():
        counts, sure, ours, *others = np.transpose([errors(replace(scene, seed=seed), scratch) for seed in SEEDS])
        spans = [f"{100 * own.min():.1f} to {own.max():.1%}" for own in (ours, *others)]
        share = ours / np.min(others, axis=0)
        yield Row(
            f"{name}: count right in {sum(counts == scene.classes)} of {len(SEEDS)}, "
            f"cells near 0.9 are {sure.mean():.0%} right",
            spans[0],
            "clusters {}; Bayesian {}; k-means {}".format(*spans[1:]),
            target=f"{share.min():.2f} to {share.max():.2f} of the best" + (f", for {target}" if target else ""),
            met=not target or share.max() <= target,
        )


def speed(scratch, name, **source):
    survey = scratch / "timed" / "s.geojson"
    jobs = (
        CorrectBackscatter(output=survey, **source),
        MapSeabed(input=survey, output=scratch / "c.tif", confidence=scratch / "f.tif"),
    )
    correcting, mapping = side_by_side(
        *(lambda job=job: run(job) for job in jobs),
        repeats=3,
        before=lambda: [path.unlink() for path in scratch.rglob("*.receipt")],
    )
    peer = f"`correctbackscatter`, {correcting:.2f} s"
    return Row(
        f"`mapseabed`, {name}", f"{mapping:.2f} s", peer, mapping / correcting, "3x at most", mapping <= 3 * correcting
    )


def benchmark(scratch):
    Scene(seed=101, kind="shapes").table().to_csv(scratch / "t.csv", index=False)
    yield speed(scratch, "a beam table of 0.4 million soundings", input=[scratch / "t.csv"], crs="EPSG:32631")
    for size, options in (("4", {}), ("31", {"lines": 10, "length": 2000})):
        files = run(DemoSurvey(seed=101, output=scratch / "lines", **options)).files
        yield speed(scratch, f"{size} million soundings", input=files)
    yield from accuracy(scratch)
