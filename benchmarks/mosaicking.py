"""From GSF files to a stored survey, a mosaic and a depth grid, beside the plain version."""

import shutil

import numpy as np
import plain
import rasterio
import reading
from measure import Row, side_by_side

from benthoscope.core.tools import CorrectBackscatter, DemoSurvey, Mosaic
from benthoscope.core.work import Work
from benthoscope.core.workflows import run

CRS = "EPSG:32631"


def ours(files, folder, workers, level=False):
    """The peer does not level, so that is timed apart."""
    survey, work = folder / "survey.geojson", Work(workers=workers)
    totals = run(CorrectBackscatter(input=files, output=survey, level_steps=level, level_lines=level), work)
    run(Mosaic(input=survey, cell_size=1, output=folder / "mosaic.tif", bathymetry=folder / "depth.tif"), work)
    return totals.soundings


def theirs(files, folder):
    plain.mosaic(plain.correct(files, folder, CRS), 1, CRS, folder / "mosaic.tif", folder / "depth.tif")


def difference(one, other):
    """The median absolute difference of two mosaics, in dB."""
    with rasterio.open(one) as first, rasterio.open(other) as second:
        window = second.window(*first.bounds).round_offsets().round_lengths()
        return np.nanmedian(abs(first.read() - second.read(window=window, boundless=True)))


def compare(scratch, lines, length):
    files = run(DemoSurvey(lines=lines, length=length, seed=7, output=scratch / f"lines{lines}")).files
    mine, yours = scratch / "ours", scratch / "plain"

    def clear():
        for folder in (mine, yours):
            shutil.rmtree(folder, ignore_errors=True)

    one, two, peer, levelled, decoding = side_by_side(
        lambda: ours(files, mine, 1),
        lambda: ours(files, mine, 2),
        lambda: theirs(files, yours),
        lambda: ours(files, mine, 1, level=True),
        lambda: [reading.ours(file) for file in files],
        repeats=3,
        before=clear,
    )
    theirs(files, yours)
    name = f"Correct and mosaic {ours(files, mine, 1) / 1e6:.0f} million soundings"
    assert difference(mine / "mosaic.tif", yours / "mosaic.tif") < 0.6
    yield Row.against(name, f"{one:.2f} s", f"NumPy and SciPy, {peer:.2f} s", peer / one, 5)
    net, peer_net = one - decoding, peer - decoding
    yield Row.against(
        "The same less decoding, which both do alike", f"{net:.2f} s", f"{peer_net:.2f} s", peer_net / net, 5
    )
    yield Row.against("The same with levelling, as by default", f"{levelled:.2f} s", "", peer / levelled, None)
    yield Row.against("The same on two threads", f"{two:.2f} s", f"one thread, {one:.2f} s", one / two, None)


def benchmark(scratch):
    yield from compare(scratch, 6, 480)
    yield from compare(scratch, 10, 2000)
