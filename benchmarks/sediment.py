"""Kriging beside PyKrige, and the sub-bottom and k-means tools on large inputs."""

import numpy as np
import shapely
from maps import layer, write_map
from measure import Row, side_by_side, tool_in_new_process
from mosaics import smooth
from profiles import echoes, write_segy
from pykrige.ok import OrdinaryKriging
from synthetic import CRS, EAST, NORTH

from benthoscope.core.rasters.kriging import Kriging
from benthoscope.core.rasters.nearest import PointTree
from benthoscope.core.rasters.variograms import Variogram
from benthoscope.core.tools import Krige
from benthoscope.core.work import Work
from benthoscope.core.workflows import run


def measured(count):
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 1000, (count, 2))
    return points, np.sin(points[:, 0] / 90) + np.cos(points[:, 1] / 70) + rng.normal(0, 0.1, count)


def beside_pykrige(count, kind):
    """Both are given the variogram and 32 neighbours. PyKrige uses its C backend, and its set-up is not timed."""
    (points, values), axis, found = measured(count), np.linspace(0, 1000, 200), {}
    places = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    peer = OrdinaryKriging(*points.T, values, kind, {"psill": 1, "range": 300, "nugget": 0.01})

    def ours():
        tree = PointTree.of(points)
        found["ours"] = Kriging(tree, values[tree.order], Variogram(kind, 300, 1, 0.01), 32)(places)

    own, theirs = len(places) / np.array(
        side_by_side(
            ours,
            lambda: found.update(theirs=peer.execute("grid", axis, axis, backend="C", n_closest_points=32)),
            repeats=3,
        )
    )
    assert np.allclose(found["ours"], np.reshape(found["theirs"], (2, -1)), rtol=0, atol=1e-7)
    work = f"Kriging {count:,} points, {kind}"
    return Row.against(work, f"{own:,.0f} cells a second", f"PyKrige, {theirs:,.0f}", own / theirs, 5)


def benchmark(scratch):
    for count, kind in ((500, "spherical"), (2000, "spherical"), (2000, "exponential"), (5000, "gaussian")):
        yield beside_pykrige(count, kind)
    points, values = measured(1_000_000)
    source = layer(shapely.points(points + np.array([EAST, NORTH])), z=values.tolist())
    tool = Krige(input=source, field="z", cell_size=1, output=scratch / "k.tif", variance=scratch / "v.tif")
    (seconds,) = side_by_side(lambda: run(tool, Work(workers=1)), repeats=1)
    yield Row("`krige`, a million points to a million cells", f"{seconds:.1f} s")

    traces = np.tile(echoes(15 + 3 * np.sin(np.arange(1000) * np.pi / 250), 0.2, 2500).astype("f4"), (20, 1))
    options = {"input": write_segy(scratch / "a.sgy", traces), "crs": CRS, "output": scratch / "p.csv"}
    yield tool_in_new_process("SubBottomReflection", "20,000 raw traces, 200 MB", 800, options)
    rng = np.random.default_rng(0)
    stack = write_map(scratch / "s.tif", [smooth(rng, (3000, 3000), 60) for _ in range(3)], dtype="float32")
    options = {"input": stack, "classes": 0, "output": scratch / "c.tif"}
    yield tool_in_new_process("KMeans", "9 million cells in 3 bands", 800, options)
