"""What the docks show, without QGIS."""

import numpy as np
import pandas as pd
import pytest
import shapely
from maps import write_map
from running import survey_of
from synthetic import CRS, EAST, NORTH, beam_table, lambert

from benthoscope.core.errors import InputError
from benthoscope.core.explore import curves
from benthoscope.core.explore.schemes import read_scheme, scheme
from benthoscope.core.samples import sediment
from benthoscope.core.work import Work


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    rows = beam_table(lambda x, y, angle: lambert(angle) - 30 + 5 * (y > 150), lines=2)
    options = {"level_steps": False, "level_lines": False, "drop_bad_pings": False}
    return rows, curves.Explorer(survey_of(rows, tmp_path_factory.mktemp("survey"), **options))


def test_an_areas_curves_agree_with_pandas(surveyed):
    rows, explorer = surveyed
    area = shapely.Point(EAST + 30, NORTH + 140).buffer(60)
    inside = rows[shapely.contains_xy(area, rows.x, rows.y)]
    for curve in explorer.curves("a", area.wkb, CRS, Work()):
        own = inside[(inside.angle < 0) == (curve.side == "port")]
        expected = own.groupby(own.angle.abs().astype(int)).backscatter.agg(["mean", "std", "count"]).query("count > 2")
        found = np.column_stack([curve.levels, curve.spreads, curve.counts])[expected.index]
        np.testing.assert_allclose(found[1:], expected[1:], rtol=0.01)


def test_a_large_area_is_thinned_evenly(surveyed, monkeypatch):
    monkeypatch.setattr(curves, "MOST_SOUNDINGS", 60_000)
    found = surveyed[1].curves("a", shapely.box(EAST - 99, NORTH, EAST + 199, NORTH + 300).wkb, CRS, Work())
    assert sum(curve.counts.sum() for curve in found) == pytest.approx(60_000, rel=0.1)
    assert np.nanmean(found[0].levels - lambert(found[0].angles)) == pytest.approx(-27.5, abs=0.5)


def test_a_narrow_strip_keeps_its_angles_when_thinned(surveyed, monkeypatch):
    strip = shapely.LineString([(EAST - 50, NORTH), (EAST + 120, NORTH + 300)]).buffer(6).wkb
    whole = surveyed[1].curves("a", strip, CRS, Work())
    monkeypatch.setattr(curves, "MOST_SOUNDINGS", 20_000)
    for full, thin in zip(whole, surveyed[1].curves("a", strip, CRS, Work()), strict=True):
        assert np.isfinite(thin.levels).sum() > 0.85 * np.isfinite(full.levels).sum()


def test_class_curves_from_a_coarse_map(surveyed, tmp_path):
    path = write_map(tmp_path / "m.tif", [[7] * 2, [3] * 2], {3: "=mud", 7: "rock"}, 150, (EAST - 99, NORTH + 300))
    found = surveyed[1].class_curves(path, Work())
    levels = {curve.name: np.nanmean(curve.levels - lambert(curve.angles)) for curve in found}
    assert levels == pytest.approx({"=mud": -30, "rock": -25}, abs=0.1)
    curves.write_curves(tmp_path / "c.csv", found)
    assert set(pd.read_csv(tmp_path / "c.csv").curve) == {"'=mud", "rock"}


def test_the_schemes_have_every_label_that_grainsize_gives():
    shares = np.random.default_rng(0).dirichlet([0.3] * 3, 3000) * 100
    assert {sediment.folk(*row) for row in shares} == set(scheme("Folk 15"))
    assert {sediment.shepard(sand, silt + clay, clay) for sand, silt, clay in shares} == set(scheme("Shepard"))
    assert {sediment.wentworth(phi) for phi in np.arange(-9.5, 10)} == set(scheme("Wentworth"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("class\nmud\n\nfine sand\n", {"mud": "", "fine sand": ""}),
        ("Name\nmud\n", {"mud": ""}),
        ("Code\tCOLOR\tLabel\n1\tFF8000\tmud\n2\tDark Blue\tmaërl\n", {"mud": "#ff8000", "maërl": "#00008b"}),
        ('name,colour\n"mud, soft","1, 2, 255"\n', {"mud, soft": "#0102ff"}),
    ],
)
def test_a_users_scheme(tmp_path, text, expected):
    (tmp_path / "s.csv").write_text(text, encoding="cp1252")
    assert read_scheme(tmp_path / "s.csv") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mud\nsand\n", "headed 'name'"),
        ("name,colour\nmud,300 0 0\n", "not a colour"),
        ("name\n", "no rows"),
        ("name,colour\n,red\n", "0 classes"),
    ],
)
def test_a_bad_scheme(tmp_path, text, message):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(InputError, match=f"s.csv: .*{message}"):
        read_scheme(tmp_path / "s.csv")
