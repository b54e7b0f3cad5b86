"""Side-scan mosaics, and joining mosaics."""

import contextlib

import numpy as np
import pytest
import rasterio
import shapely
from later_recordings import side_scan_xtf
from maps import bands, layer, write_map
from mosaics import smooth
from running import Log, correct
from synthetic import CRS, EAST, NORTH, Cells

from benthoscope.core.errors import BenthoscopeError
from benthoscope.core.sidescan import mosaic as laying
from benthoscope.core.tools import HarmoniseMosaics, SideScanMosaic, TrainPatches
from benthoscope.core.workflows import run

NORTHWARDS = 0.2j * np.arange(700)


def target(x, y):
    return 10 * (np.hypot(x + 17, y - 70) < 3)


def mosaic(folder, *files, log=None, **options):
    run(SideScanMosaic(input=files, output=folder / "m.tif", **options), log and log.work())
    return Cells.read(folder / "m.tif")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"reverse": False},
        {"recorded": False},
        {"recorded": 0.6},
        {"layback": 25},
        {"held": 10},
        {"headings": 20},
        {"headings": -25, "layback": 10, "metres": True},
    ],
    ids=str,
)
def test_a_target_to_port_lies_where_it_is(tmp_path, options):
    """With the altitude changing from 5 to 13 m, and a crabbing sonar among the cases."""
    path = side_scan_xtf(tmp_path / "a.xtf", target, NORTHWARDS, altitudes=lambda k: 9 + 4 * np.sin(k / 90), **options)
    cells = mosaic(tmp_path, path, crs=CRS)
    bright = cells.values > 6
    assert (cells.x[bright].mean(), cells.y[bright].mean()) == pytest.approx((-17, 70), abs=0.15)
    assert bright.sum() * 0.2**2 == pytest.approx(np.pi * 9, rel=0.1)
    plain = (abs(cells.y - 70) > 6) & (abs(cells.y - 70) < 45) & (abs(cells.x) < 42)
    assert np.isfinite(cells.values[plain]).all()
    for band in np.unique(cells.x[plain] // 6):
        assert abs(cells.mean(plain & (cells.x // 6 == band))) < 0.6


@pytest.mark.parametrize("reverse", [False, True])
def test_a_dead_side_and_a_dropout_of_the_heading(tmp_path, reverse):
    def seabed(x, y):
        return 10 * (np.hypot(x - 70, y - 17) < 3)

    path = side_scan_xtf(tmp_path / "a.xtf", seabed, NORTHWARDS / 1j, 90, reverse=reverse, recorded=False)
    data = bytearray(path.read_bytes())
    for ping in range(700):
        start = 1024 + ping * (256 + 2 * 1064)
        data[start + 256 + 1064 + 64 : start + 256 + 2 * 1064] = bytes(1000)
        data[start + 212 : start + 216] = bytes(4) if 340 < ping < 360 else data[start + 212 : start + 216]
    path.write_bytes(data)
    cells = mosaic(tmp_path, path)
    assert (cells.x[cells.values > 6].mean(), cells.y[cells.values > 6].mean()) == pytest.approx((70, 17), abs=0.2)


def test_overlapping_lines_lie_on_top_or_blend(tmp_path, monkeypatch):
    later = side_scan_xtf(tmp_path / "a.xtf", lambda x, y: 4 + 0 * x, 60 + NORTHWARDS[::-1], 180, start=100, speckle=3)
    files = (later, side_scan_xtf(tmp_path / "b.xtf", lambda x, y: 0 * x, NORTHWARDS, speckle=3))
    top, blend = (mosaic(tmp_path, *files, overlap=overlap, cell_size=0.25) for overlap in ("top", "blend"))
    middle = abs(top.x - 30) < 3
    assert (top.mean(middle), blend.mean(middle), top.mean(top.x < 5)) == pytest.approx((2, 0, -2), abs=0.2)
    assert np.nanstd(blend.values[middle]) < 0.85 * np.nanstd(top.values[middle])
    monkeypatch.setattr(laying, "_SIDE", 200)
    np.testing.assert_array_equal(mosaic(tmp_path, *files, overlap="blend", cell_size=0.25).values, blend.values)


def test_two_frequencies_feed_trainpatches(tmp_path):
    path = side_scan_xtf(tmp_path / "a.xtf", lambda x, y: 2 * (y // 35 % 2), NORTHWARDS, frequencies=(300, 600))
    mosaic(tmp_path, path)
    assert [np.nanstd(band).round() for band in bands(tmp_path / "m.tif").values()] == [1, 2]
    places = [(x, y) for x in (-30, 30) for y in (17, 52, 87, 122)]
    samples = layer(
        [shapely.Point(EAST + x, NORTH + y) for x, y in places], kind=[y // 35 % 2 for _, y in places], n=list(range(8))
    )
    options = {"samples": samples, "class_field": "kind", "group_field": "n", "classifier": "mlc"}
    assert run(TrainPatches(input=[tmp_path / "m.tif"], **options, model=tmp_path / "a.model")).mcc == 1


def test_turns_are_dropped(tmp_path):
    headings = np.degrees(((np.arange(1600) * 0.2 - 110) / 30).clip(0, np.pi))
    track, log = np.cumsum(0.2j * np.exp(-1j * np.radians(headings))), Log()
    cells = mosaic(tmp_path, side_scan_xtf(tmp_path / "a.xtf", target, track, headings), log=log)
    assert 90 < cells.y.max() < 125
    assert log.warned("in turns")


def test_the_wreck_is_to_starboard(sonar, tmp_path):
    """The vehicle runs north-north-west, so starboard is east. The wreck throws the mosaic's one large shadow."""
    run(SideScanMosaic(folder=sonar / "xtf", output=tmp_path / "m.tif"), (log := Log()).work())
    assert log.warned("Left out 0009", "multibeam")
    with rasterio.open(tmp_path / "m.tif") as raster:
        levels, cell = raster.read(1), raster.res[0]
    rows, columns = np.nonzero(levels < -12)
    middles = np.array([np.flatnonzero(np.isfinite(levels[row])).mean() for row in rows])
    assert len(rows) * cell**2 > 30
    assert (columns > middles).mean() > 0.9
    with pytest.raises(BenthoscopeError, match="Side-scan mosaic"):
        correct(tmp_path, sonar / "xtf" / "scotsman-iver2.xtf")


def test_random_damage(sonar, tmp_path):
    original, rng, usable = np.fromfile(sonar / "xtf" / "scotsman-iver2.xtf", "u1"), np.random.default_rng(0), 0
    for attempt in range(45):
        data = original[: rng.integers(1, len(original)) if attempt % 3 == 0 else None].copy()
        places = rng.integers(0, len(data) if attempt % 2 else min(len(data), 1500), rng.choice([3, 30, 3000]))
        data[places] = rng.choice([0, 255, 127, 128, 1, 77], len(places))
        data.tofile(tmp_path / "a.xtf")
        with contextlib.suppress(BenthoscopeError):
            assert mosaic(tmp_path, tmp_path / "a.xtf").values.size < 3e6
            usable += 1
    assert usable > 20


SEABED = -25 + 4 * smooth(np.random.default_rng(0), (200, 300), 8)
DEPTHS = 20 + np.indices(SEABED.shape)[0] / 2


def harmonised(folder, given, wanted, dtypes=("float32", "float32"), log=None, **options):
    """The input covers the eastern two thirds, and the reference the western."""
    paths = (
        write_map(folder / "i.tif", given[:, 100:], corner=(EAST + 1000, NORTH), dtype=dtypes[0]),
        write_map(folder / "r.tif", wanted[:, :200], dtype=dtypes[1]),
    )
    tool = HarmoniseMosaics(
        input=paths[0], reference=paths[1], output=folder / "o.tif", report=folder / "r.html", **options
    )
    return run(tool, log and log.work()).offset, Cells.read(folder / "o.tif").values


def test_a_shift_ignores_a_patch_that_changed(tmp_path):
    given = SEABED + 6
    given[:30, 120:170] += 15
    offset, merged = harmonised(tmp_path, given, SEABED, adjusted=tmp_path / "a.tif")
    assert offset == pytest.approx(-6, abs=1e-3)
    assert merged == pytest.approx(SEABED, abs=1e-3)
    assert Cells.read(tmp_path / "a.tif").values == pytest.approx(given[:, 100:] - 6, abs=1e-3)


def test_a_shift_that_grows_with_depth(tmp_path):
    depths = write_map(tmp_path / "d.tif", -DEPTHS, dtype="float32")
    offset, merged = harmonised(tmp_path, SEABED - 0.08 * DEPTHS, SEABED, bathymetry=depths)
    assert offset == pytest.approx(0.08 * DEPTHS.mean(), abs=0.01)
    assert merged == pytest.approx(SEABED, abs=0.05)


@pytest.mark.parametrize("turned", [False, True])
def test_eight_bit_mosaics_are_matched_by_quantile(tmp_path, turned):
    share, log = np.interp(SEABED, (-40, -10), (0.02, 0.98)), Log()
    given = 255 * (1 - share**1.5 if turned else share**1.5)
    _, merged = harmonised(
        tmp_path, given.round(), (200 * share).round(), ("uint16" if turned else "uint8", "float32"), log
    )
    assert np.percentile(abs(merged - 200 * share), 97) < 1.5
    assert log.warned("turned over") == turned


def test_mosaics_that_cannot_be_harmonised(tmp_path):
    with pytest.raises(BenthoscopeError, match="do not overlap"):
        harmonised(tmp_path, np.where(np.arange(300) < 200, np.nan, SEABED), SEABED)
    harmonised(tmp_path, SEABED[::-1], SEABED, log=(log := Log()))
    assert log.warned("little of the same pattern")


def test_bedford(published, tmp_path):
    years = {name: published / "bedford" / f"bb{year}.tif" for name, year in (("input", 2016), ("reference", 2017))}
    assert run(HarmoniseMosaics(**years, output=tmp_path / "o.tif")).offset == pytest.approx(-7.5, abs=0.15)
