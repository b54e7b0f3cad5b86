import numpy as np
import pandas as pd
import pytest
import rasterio
from running import Log, correct, survey_of
from synthetic import CRS, Cells, beam_table, lambert, patches

from benthoscope.core.rasters import grid
from benthoscope.core.tools import BayesClassify, Mosaic
from benthoscope.core.work import Work
from benthoscope.core.workflows import run


@pytest.fixture
def mosaic(tmp_path):
    def make(table, log=None, **options):
        tool = Mosaic(
            input=survey_of(table, tmp_path, level_lines=False),
            output=tmp_path / "m.tif",
            **{"cell_size": 1, **options},
        )
        run(tool, log and log.work())
        return Cells.read(tmp_path / "m.tif")

    return make


def worst_stripe(cells, truth, where=True, width=3):
    """The largest mean error in any strip along the track."""
    error, strips = cells.values - truth(cells.x, cells.y), cells.x // width
    usable = np.isfinite(error) & where
    return max(
        abs(error[usable & (strips == s)].mean()) for s in np.unique(strips) if (usable & (strips == s)).sum() > 150
    )


def test_a_uniform_seabed_shows_its_level_at_40_to_60_degrees_everywhere(mosaic):
    cells = mosaic(beam_table(lambda x, y, angle: lambert(angle) - 30, lines=3))
    level = -30 + lambert(np.arange(40, 60)).mean()
    assert worst_stripe(cells, lambda x, y: level) < 0.2


SEABEDS = {
    "a step along the track": lambda x, y: -30 + 6 * (y > 170),
    "port and starboard differ": lambda x, y: -30 + 6 * (x > 0),
    "a boundary beside the track": lambda x, y: -30 + 4 * (x > 15),
    "a boundary among the reference angles": lambda x, y: -30 - 5 * (x < -30),
    "a ribbon beside the track": lambda x, y: -30 + 5 * ((x > 9) & (x < 24)),
    "a slanting boundary": lambda x, y: -30 + 5 * (x > (y - 150) / 4),
    "a gradual change across": lambda x, y: -30 + 0.05 * x,
    "a patch under the ship": lambda x, y: -30 + 6 * ((abs(x) < 6) & (abs(y - 150) < 15)),
}


@pytest.mark.parametrize("lines", [1, 3])
@pytest.mark.parametrize("name", SEABEDS)
def test_real_changes_of_seabed_are_kept(mosaic, name, lines):
    seabed = SEABEDS[name]
    cells = mosaic(beam_table(lambda x, y, angle: seabed(x, y) + lambert(angle), lines=lines))
    assert worst_stripe(cells, seabed) < 0.6
    truth = seabed(cells.x, cells.y) + 0 * cells.values
    high = truth > np.nanmean(truth)
    assert cells.mean(high) - cells.mean(~high) == pytest.approx(truth[high].mean() - np.nanmean(truth[~high]), abs=0.4)


def test_a_ribbon_under_one_of_several_lines_is_kept(mosaic):
    def seabed(x, y):
        return -30 + 4 * (abs(x - 70) < 15)

    assert worst_stripe(mosaic(beam_table(lambda x, y, angle: seabed(x, y) + lambert(angle), lines=4)), seabed) < 0.6


def test_the_window_follows_a_change_in_the_shape_of_the_response(mosaic):
    table = beam_table(
        lambda x, y, a: -30 + np.where(y > 300, lambert(a, 30) - 0.08 * (a - 50), lambert(a, 1)), pings=1200
    )
    followed, fixed = mosaic(table), mosaic(table, window=0)
    for part in (followed.y < 280, followed.y > 320):
        assert worst_stripe(followed, lambda x, y: -30, part) < 0.6
        assert worst_stripe(fixed, lambda x, y: -30, part) > 3


def test_patches_with_different_glints_leave_no_stripe_under_the_ship(mosaic):
    kind = patches(5, 2, 90)
    cells = mosaic(
        beam_table(lambda x, y, a: -30 + 6 * kind(x, y) + lambert(a, 20 - 18 * kind(x, y)), lines=4, pings=900)
    )
    truth, under = kind(cells.x, cells.y), abs((cells.x + 35) % 70 - 35) < 3
    for index in (0, 1):
        assert np.nanmedian(cells.values[under & (truth == index)]) == pytest.approx(-30 + 6 * index, abs=0.5)


def test_overlapping_lines_blend_and_favour_middle_angles(mosaic):
    table = beam_table(lambda x, y, angle: lambert(angle) - 30, lines=2, spacing=30, noise=0.1, beams=261)
    table.loc[table["line"] == "L1", "backscatter"] += 2
    cells = mosaic(table, window=0)
    profile = np.nanmean(cells.values, axis=0) + 30
    x = cells.x[0]
    assert profile[abs(x) < 1].mean() > 1.7  # Under the first line, the second counts most.
    assert profile[abs(x - 30) < 1].mean() < 0.2
    assert abs(np.diff(profile[abs(x + 23.6) < 4])).max() < 0.3  # Where the second line's swath ends


def test_small_gaps_are_filled_and_large_ones_are_not(mosaic):
    table = beam_table(lambda x, y, angle: lambert(angle) - 30)
    cells = mosaic(table[~table["ping"].isin([100, 101, *range(300, 320)])], cell_size=0.5)
    swath = (abs(cells.x) < 40) & (cells.y > 1) & (cells.y < 299)
    gap = (cells.y > 150) & (cells.y < 160)
    assert np.isfinite(cells.values[swath & ~gap]).all()
    assert np.isnan(cells.values[gap]).all()


def test_depths_bands_and_units(tmp_path):
    tables = [beam_table(lambda x, y, a, f=f: lambert(a) - f / 10, frequency=f, pings=80) for f in (400, 100)]
    table = tables[0].merge(tables[1], how="outer")
    table["depth"] = 25 + table["ping"] / 100
    run(Mosaic(input=survey_of(table, tmp_path), output=tmp_path / "m.tif", bathymetry=tmp_path / "d.tif"))
    with rasterio.open(tmp_path / "m.tif") as raster:
        assert (raster.descriptions, raster.crs, raster.compression.name) == (
            ("100 kHz", "400 kHz"),
            CRS,
            "deflate",
        )
        assert np.nanmean(raster.read(), axis=(1, 2)) == pytest.approx([-10, -40], abs=0.3)
    depth = Cells.read(tmp_path / "d.tif")
    assert np.nanmax(abs(depth.values - 25 - depth.y / 50)) < 0.02


def test_a_narrow_swath_says_what_it_was_normalised_to(mosaic):
    log = Log()
    cells = mosaic(beam_table(lambda x, y, angle: lambert(angle) - 30, widest=35.5, beams=72), log)
    assert worst_stripe(cells, lambda x, y: -30 + lambert(np.arange(26.5, 36)).mean()) < 0.2
    assert log.warned("26 to 36 degrees")


def test_cell_size_is_in_metres_in_a_crs_of_feet(small, tmp_path):
    survey = correct(tmp_path, *small.files, crs="+proj=utm +zone=31 +datum=WGS84 +units=ft")
    run(Mosaic(input=survey, cell_size=2, output=tmp_path / "m.tif"))
    with rasterio.open(tmp_path / "m.tif") as raster:
        assert raster.res[0] == pytest.approx(2 / 0.3048)


def test_tiles_and_workers_do_not_change_the_result(small, tmp_path, monkeypatch):
    run(Mosaic(input=small.survey, cell_size=0.4, output=tmp_path / "a.tif"), Work(workers=1))
    monkeypatch.setattr(grid, "TILE", 37)
    run(Mosaic(input=small.survey, cell_size=0.4, output=tmp_path / "b.tif"), Work(workers=3))
    np.testing.assert_array_equal(Cells.read(tmp_path / "a.tif", 2).values, Cells.read(tmp_path / "b.tif", 2).values)


def test_overwriting_removes_stale_statistics(small, tmp_path):
    (tmp_path / "m.tif.aux.xml").write_text("<PAMDataset/>")
    run(Mosaic(input=small.survey, output=tmp_path / "m.tif"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.qml", "m.tif"]


def test_patches_alone_make_no_stripes(mosaic):
    for seed in (1, 2, 3):
        kind = patches(seed, 4, 40)
        cells = mosaic(
            beam_table(lambda x, y, a, kind=kind: 3 * kind(x, y) + lambert(a) - 35, lines=3, pings=2000, seed=seed)
        )
        error, under = cells.values - 3 * kind(cells.x, cells.y) + 35, abs((cells.x + 35) % 70 - 35) < 4
        stretches = (cells.y // 100 + 10 * ((cells.x + 35) // 70))[under & (cells.y < 1000)]
        assert (
            max(abs(np.nanmedian(error[under & (cells.y < 1000)][stretches == s])) for s in np.unique(stretches)) < 0.8
        )


def test_deep_water_is_as_well_covered_as_shallow(tmp_path):
    def level(x, y, angle):
        return lambert(angle) - 30

    shallow, deep = beam_table(level, depth=10, step=0.2, pings=1500), beam_table(level, depth=80, step=2, pings=150)
    table = pd.concat([shallow[~shallow["ping"].between(700, 730)], deep.assign(line="deep", x=deep["x"] + 300)])
    survey = survey_of(table, tmp_path)
    run(Mosaic(input=survey, output=tmp_path / "m.tif"))
    run(BayesClassify(input=survey, classes=2, output=tmp_path / "c.tif"))
    for cells in (Cells.read(tmp_path / "m.tif"), Cells.read(tmp_path / "c.tif")):
        assert np.isfinite(cells.values[(abs(cells.x - 300) < 150) & (abs(cells.y - 150) < 140)]).all()
        assert np.isnan(cells.values[(abs(cells.x) < 20) & (abs(cells.y - 143) < 2)]).all()
