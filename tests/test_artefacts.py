"""Levelling, dropped pings, calibration and the terms of the correction."""

import numpy as np
import pandas as pd
import pytest
from later_recordings import Fan, north
from recordings import ABSORPTION, r2sonic_ping, strength, track, write_gsf
from running import Log, correct, export, soundings, survey_of
from synthetic import EAST, NORTH, Cells, beam_table, lambert, patches

from benthoscope.core.errors import BenthoscopeError
from benthoscope.core.survey.index import Survey
from benthoscope.core.survey.screening import in_turns
from benthoscope.core.tools import BayesClassify, ExportSoundings, Mosaic
from benthoscope.core.workflows import run

STEPS = np.array([-2, 0, 1.5])


def lines(folder, *fans, extra=lambda fan: 0, noise=3, rejected=lambda fan: False):
    """A .kmall file for each list of fans."""
    rng, paths = np.random.default_rng(0), [folder / f"{number}.kmall" for number in range(len(fans))]
    for path, own in zip(paths, fans, strict=True):
        path.write_bytes(
            b"".join(fan.mrz(extra(fan) + rng.normal(0, noise, len(fan.angle)), rejected(fan)) for fan in own)
        )
    return paths


def dual(overlap, **options):
    heads = (
        north(angles=angles, head=head, **options)
        for head, angles in enumerate(((-65, overlap, 130), (-overlap, 65, 130)))
    )
    return [fan for ping in zip(*heads, strict=True) for fan in ping]


def excess(table):
    return table["backscatter"] - strength(table["angle"])


@pytest.mark.parametrize(("overlap", "count"), [(8, 1), (0, 1), (5, 3)])
def test_sector_steps_and_unequal_heads_come_out_as_one_class(tmp_path, overlap, count):
    fans = [dual(overlap, east=75 * k, back=k % 2, pings=1200 // count) for k in range(count)]
    files = lines(tmp_path, *fans, extra=lambda fan: STEPS[fan.sector] + 3 * fan.head)
    survey = correct(tmp_path, *files, report=tmp_path / "r.html")
    table = export(survey)
    assert len(table) == 2400 * 130
    means = excess(table).groupby([table["line"], table["ping"] % 2, np.digitize(table["angle"], (-33.5, 33.5))]).mean()
    assert abs(means - means.mean()).max() < 0.3
    assert run(BayesClassify(input=survey, output=tmp_path / "c.tif")).class_count == 1
    assert "Head/mode/sector 1/1/2" in (tmp_path / "r.html").read_text(encoding="utf-8")
    before = soundings(tmp_path, *files, level_steps=False)
    assert excess(before).groupby(before["angle"] > 40).mean().diff().iloc[1] > 3


@pytest.mark.parametrize(("edge", "count"), [(30, 1), (0, 1), (-8, 1), (16.55, 3), (37.5, 3)])
def test_a_real_boundary_along_the_track_survives(tmp_path, edge, count):
    """Even under the ship, on one line's sector edge, and where two lines overlap."""
    fans = [dual(10, east=75 * k, back=k % 2, pings=1200 // count) for k in range(count)]
    table = soundings(
        tmp_path, *lines(tmp_path, *fans, extra=lambda f: STEPS[f.sector] + 3 * f.head + 3 * (f.where.real > edge))
    )
    residual = excess(table) - 3 * (table["x"] - EAST > edge)
    means = residual.groupby((table["x"] - EAST) // 15).mean()
    assert abs(means - means.mean()).max() < 0.3


def test_steps_on_a_short_line_with_full_speckle(tmp_path):
    table = soundings(tmp_path, *lines(tmp_path, north(300), extra=lambda fan: STEPS[fan.sector], noise=5.6))
    assert abs(excess(table).groupby(np.digitize(table["angle"], (-33.5, 33.5))).mean()).max() < 0.5


def test_a_wide_turn_about_is_a_turn_and_a_bend_is_not():
    along = np.arange(0, 1500, 0.5)
    for degrees, expected in ((180, True), (60, False)):
        heading = ((along - 500) / 110).clip(0, np.radians(degrees))
        assert in_turns(np.cumsum(0.5 * np.exp(1j * heading)), heading, 54)[1100] == expected


def test_a_change_of_pulse_mode_is_levelled_and_told(tmp_path):
    fans, log = north(600, mode=1)[:250] + north(600, mode=2)[250:], Log()
    table = soundings(tmp_path, *lines(tmp_path, fans, extra=lambda fan: 2.5 * fan.mode), log=log)
    assert abs(excess(table).groupby(table["ping"] < 250).mean().diff().iloc[1]) < 0.3
    assert log.warned("mode changed")


@pytest.mark.parametrize("spacing", [50, 85])
def test_lines_are_levelled_from_their_overlaps_on_a_patchy_seabed(tmp_path, spacing):
    kind, offsets = patches(3, 3, 60), {"L0": 0, "L1": 2.5, "L2": 0, "L3": -1, "L4": 0}
    clean = beam_table(
        lambda x, y, angle: -30 + 4 * kind(x, y) + lambert(angle, 3 + 9 * kind(x, y)), lines=5, spacing=spacing, noise=3
    )
    assert {(line.offset, line.steps) for line in Survey.open(survey_of(clean, tmp_path)).lines} == {(0, ())}
    shifted = clean.assign(backscatter=clean["backscatter"] + clean["line"].map(offsets))
    assert export(survey_of(shifted, tmp_path))["backscatter"].to_numpy() == pytest.approx(
        clean["backscatter"].to_numpy(), abs=0.3
    )


def test_lines_that_only_touch_or_have_unequal_sides_are_left_alone(tmp_path):
    touching = beam_table(lambda x, y, angle: -30 + lambert(angle) + 4 * (x > 54), lines=2, spacing=108)
    assert [line.offset for line in Survey.open(survey_of(touching, tmp_path)).lines] == [0, 0]
    files = lines(
        tmp_path, *(north(150, east=70 * k) for k in range(16)), extra=lambda fan: 2 * (fan.angle > 0), noise=1
    )
    assert max(abs(line.offset) for line in Survey.open(correct(tmp_path, *files)).lines) < 0.3  # Not 15 steps of 2


def test_a_turn_is_dropped_at_any_cell_size_and_yawing_is_not(tmp_path):
    run_out = np.arange(0, 400 + 35 * np.pi, 0.5)
    heading = ((run_out - 200) / 35).clip(0, np.pi)
    places = np.cumsum(0.5j * np.exp(-1j * heading))
    fans = [
        Fan(k / 4, place, np.degrees(turn) + 5 * np.sin(k / 5))
        for k, (place, turn) in enumerate(zip(places, heading, strict=True))
    ]
    log, files = Log(), lines(tmp_path, fans, extra=lambda fan: 9 * (fan.place.imag > 208), noise=0.5)
    survey = correct(tmp_path, *files, log=log, report=tmp_path / "r.html")
    kept = np.isin(np.arange(len(fans)), export(survey)["ping"])
    assert kept[places.imag < 175].all()
    assert log.warned("in turns")
    for size in (1, 4):
        run(Mosaic(input=survey, cell_size=size, output=tmp_path / "m.tif"))
        values = Cells.read(tmp_path / "m.tif").values
        assert np.nanmax(values) < np.nanmedian(values) + 3
    assert len(soundings(tmp_path, *files, drop_turns=False)) == 131 * len(fans)
    assert sum(path.is_dir() for path in tmp_path.glob("*.soundings/*")) == 1


def test_bad_weather_pings_are_dropped_and_a_band_of_seabed_is_not(tmp_path):
    beams = beam_table(
        lambda x, y, angle: -30 + lambert(angle) - 9 * (abs(y - 200) < 6) + 6 * (y > 260) + 7 * (abs(y - 60) < 2),
        noise=5,
    )
    bad = [0, 40, 41, 42, 43, 44, 45, 200, 320, 321]
    beams["backscatter"] += beams["ping"].isin(bad) * np.where(beams["ping"] == 200, 8, -7)
    table = export(survey_of(beams, tmp_path, log=(log := Log())))
    assert table["backscatter"].to_numpy() == pytest.approx(
        beams["backscatter"][~beams["ping"].isin(bad)].to_numpy(), abs=1e-3
    )
    assert log.warned("10 pings were much darker")


def test_a_missing_sector_and_changed_settings_are_told(tmp_path):
    log = Log()
    correct(
        tmp_path, *lines(tmp_path, north(60), rejected=lambda fan: (fan.sector == 2) & (fan.seconds % 0.5 > 0)), log=log
    )
    assert log.warned("30 of 60 pings lack a transmit sector")
    pings = [r2sonic_ping(swath, power=206 if k < 20 else 212) for k, swath in enumerate(track())]
    correct(tmp_path, write_gsf(tmp_path / "a.gsf", pings), log=log)
    assert log.warned("a.gsf: the sonar's power changed")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("frequency,angle,correction\n300,-60,2\n300,60,-4\n200,0,9\n", lambda angle: -1 - angle / 20),
        ("Harbour trial\nAngle (deg);Correction (dB)\n60;1,5\n\n0;-1,5\n", lambda angle: abs(angle) / 20 - 1.5),
        ("Frequency (Hz)\tOffset\n310000\t7\n", lambda angle: 7 + 0 * angle),
        ("frequency,correction\n100,7\n", lambda angle: 0 * angle),
    ],
)
def test_calibration_curves(tmp_path, text, expected):
    (tmp_path / "c.csv").write_text(text)
    path, log = write_gsf(tmp_path / "a.gsf", map(r2sonic_ping, track())), Log()
    plain, calibrated = (
        soundings(tmp_path, path),
        soundings(tmp_path, path, calibration=tmp_path / "c.csv", log=log, report=tmp_path / "r.html"),
    )
    assert (calibrated["backscatter"] - plain["backscatter"]).to_numpy() == pytest.approx(
        expected(plain["angle"].to_numpy()), abs=0.003
    )
    assert log.warned("no curve for 300 kHz") == ("100," in text)


@pytest.mark.parametrize(
    ("text", "message"), [("a,b\n1,2\n", "needs the headings"), ("angle,correction\n5,1\n5,2\n", "row 3 repeats")]
)
def test_a_bad_calibration_is_refused(tmp_path, small, text, message):
    (tmp_path / "c.csv").write_text(text)
    with pytest.raises(BenthoscopeError, match=f"c.csv: .*{message}"):
        correct(tmp_path, *small.files, calibration=tmp_path / "c.csv")


def test_every_term_is_exported_and_they_add_up(tmp_path):
    swaths = track()
    pings = [r2sonic_ping(swath) for swath in swaths]
    pings[20]["Beams"]["MeanRelAmplitude_dB"] -= 10  # So that the line is written again without it
    (tmp_path / "c.csv").write_text("frequency,correction\n300,1.25\n")
    path, tool = (
        write_gsf(tmp_path / "a.gsf", pings),
        ExportSoundings(input=tmp_path / "survey.geojson", terms=True, output=tmp_path / "t.csv"),
    )
    correct(tmp_path, path)
    with pytest.raises(BenthoscopeError, match="KEEP_TERMS"):
        run(tool)
    correct(tmp_path, path, keep_terms=True, calibration=tmp_path / "c.csv", temperature=10)
    run(tool)
    table, distance = pd.read_csv(tmp_path / "t.csv"), np.tile(swaths[0].distance, 39)
    assert table.loc[:, "source_level":].sum(axis=1).to_numpy() == pytest.approx(
        (table["backscatter"] - table["recorded"]).to_numpy(), abs=0.005
    )
    assert table["spreading"].to_numpy() == pytest.approx(40 * np.log10(distance), abs=0.003)
    assert table["absorption"].to_numpy() == pytest.approx(2 * ABSORPTION[300] * distance / 1000, abs=0.02)
    assert (table["calibration"].mean(), set(table["source_level"])) == (pytest.approx(1.25, abs=1e-3), {-106})
    assert table["y"].max() == pytest.approx(NORTH + 19.5, abs=0.1)


def test_very_short_lines_get_no_offsets_by_chance(tmp_path):
    """Each meets its neighbours in only a few cells, whose differences may happen to agree."""
    clean = beam_table(lambda x, y, angle: -30 + lambert(angle), lines=120, pings=24, spacing=85, noise=3, seed=1)
    assert {line.offset for line in Survey.open(survey_of(clean, tmp_path)).lines} == {0}
    bright = clean.assign(backscatter=clean["backscatter"] + 3 * (clean["line"] == "L7"))
    offsets = {line.name: line.offset for line in Survey.open(survey_of(bright, tmp_path)).lines}
    assert offsets["L7"] == pytest.approx(-3, abs=1)
