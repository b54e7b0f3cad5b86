"""The readers and the tools against what independent readers found in recorded files."""

import datetime
import json

import numpy as np
import pyproj
import pytest
from maps import bands
from running import Log, correct, soundings
from synthetic import Cells

from benthoscope.core.errors import BenthoscopeError
from benthoscope.core.sonar.formats import Hints, open_side_scan, open_sonar
from benthoscope.core.sonar.sound_speed import read_casts
from benthoscope.core.survey.index import Survey
from benthoscope.core.tools import BayesClassify, CorrectBackscatter, Mosaic
from benthoscope.core.workflows import run

# Each file's nominal frequency, from the sectors' frequencies in `expected.json`.
WITH_LEVELS = {
    "EX1811": 28, "Yolla": 300, "a_c": 290, "a_f": 83, "a_y": 400, "tmtgp_g": 77, "_he": 79, "simon": 278,
    "nbp1403": 12,
}  # fmt: skip
KMALL = ["OS01_a", "OS01_b", "OS01_c", "OS01_d", "OS02_a", "OS04_a", "OS04_b", "_eg"]
WITHOUT_LEVELS = ["6_184", "GSF3_08", "GSF3_09"]


@pytest.fixture
def recorded(sonar, name):
    expected = json.loads((sonar / "expected.json").read_text(encoding="utf-8"))
    (key,) = (key for key in expected if name in key and key.startswith(("gsf/", "all/", "kmall/", "xtf/")))
    return sonar / key, expected[key]


def assert_summary(values, expected):
    found = {
        "n": len(values),
        "mean": np.asarray(values, float).mean(),
        "min": min(values),
        "max": max(values),
    }
    for statistic in found.keys() & expected.keys():
        assert found[statistic] == pytest.approx(expected[statistic], abs=2e-3), statistic


@pytest.mark.parametrize("name", [*WITH_LEVELS, *WITHOUT_LEVELS, *KMALL])
def test_reader_agrees_with_other_readers(recorded):
    path, expected = recorded
    recording = open_sonar(path)
    pings, swaths = recording.pings, recording.read(np.arange(len(recording.pings)))
    assert recording.warnings == []
    assert len(pings) == expected["pings"]
    assert pings["beams"].max() == max(expected["beams_per_ping"])
    times = pings["time"] if "kmall" in path.suffix else np.sort(pings["time"])
    for time, key in ((times[0], "first_time"), (times[-1], "last_time")):
        assert time == pytest.approx(datetime.datetime.fromisoformat(expected[key]).timestamp(), abs=1e-3)
    assert pings["heading"][0] == pytest.approx(expected["first_heading"], abs=1e-3)
    first = pings[pings["time"] == times[0]][0]
    apart = pyproj.Geod(ellps="WGS84").inv(
        first["longitude"], first["latitude"], expected["first_lon"], expected["first_lat"]
    )
    assert apart[2] < 0.5
    valid = np.isfinite(swaths.depth)
    assert_summary(swaths.depth[valid], expected["depth"])
    for beam in expected.get("beams", ()):
        at = swaths.first[beam["ping"]] + beam["beam"]
        if int(beam.get("beam_flags", 0)) & 1 or beam.get("detection_info", 0) >= 128 or beam.get("detectionType"):
            assert not valid[at]
            continue
        columns = {
            "depth": swaths.depth, "across_track": swaths.across, "along_track": swaths.along,
            "travel_time": swaths.travel_time, "twtt": swaths.travel_time, "rx_angle_re_array": swaths.steering,
            "mc_amplitude": swaths.level, "backscatter": swaths.level, "reflectivity1_dB": swaths.level,
            "y_reRefPoint_m": swaths.across, "x_reRefPoint_m": swaths.along, "beamAngleReRx_deg": swaths.steering,
            "twoWayTravelTime_sec": swaths.travel_time,
        }  # fmt: skip
        for key in columns.keys() & beam.keys():
            assert columns[key][at] == pytest.approx(beam[key], rel=1e-6, abs=1e-5), key


@pytest.mark.parametrize("name", WITH_LEVELS)
def test_every_accepted_beam_reaches_the_survey(recorded, name, tmp_path):
    path, expected = recorded
    log = Log()
    table = soundings(tmp_path, path, log=log)
    assert log.warnings == []
    assert table["ping"].nunique() == expected["pings"]
    assert len(table) == expected["depth"].get("n", expected.get("good_beams"))
    assert_summary(table["depth"], expected["depth"])
    assert_summary(table["recorded"], expected["backscatter"])
    assert set(table["frequency"]) == {WITH_LEVELS[name]}


@pytest.mark.parametrize("name", ["EX1811", "Yolla", "a_y", "_he"])
def test_soundings_lie_where_geodesy_puts_them(recorded, tmp_path):
    path, expected = recorded
    table = soundings(tmp_path, path).set_index(["ping", "beam"])
    to_degrees = pyproj.Transformer.from_crs(
        Survey.open(tmp_path / "survey.geojson").projection.crs, 4326, always_xy=True
    )
    geod = pyproj.Geod(ellps="WGS84")
    for beam in (beam for beam in expected["beams"] if beam["ping"] == 0):
        bearing = expected["first_heading"] + np.degrees(np.arctan2(beam["across_track"], beam["along_track"]))
        reach = np.hypot(beam["across_track"], beam["along_track"])
        true = geod.fwd(expected["first_lon"], expected["first_lat"], bearing, reach)[:2]
        assert geod.inv(*true, *to_degrees.transform(*table.loc[(0, beam["beam"]), ["x", "y"]]))[2] < 0.1


@pytest.mark.parametrize("name", WITH_LEVELS)
def test_short_lines_give_a_mosaic_and_a_class_map(recorded, tmp_path):
    path, expected = recorded
    survey, log = correct(tmp_path, path, report=tmp_path / "c.html"), Log()
    run(Mosaic(input=survey, output=tmp_path / "m.tif", bathymetry=tmp_path / "d.tif"))
    depths = Cells.read(tmp_path / "d.tif").values
    assert expected["depth"]["min"] - 0.01 <= np.nanmin(depths) < np.nanmax(depths) <= expected["depth"]["max"] + 0.01
    assert (np.isfinite(Cells.read(tmp_path / "m.tif").values) == np.isfinite(depths)).all()
    tool = BayesClassify(input=survey, classes=3, output=tmp_path / "c.tif", report=tmp_path / "b.html")
    assert run(tool, log.work()).class_count == 3
    classes = Cells.read(tmp_path / "c.tif").values
    assert set(classes[np.isfinite(classes)]) == {1, 2, 3}
    assert log.warned("too few")
    assert "too few" in (tmp_path / "b.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "modelled"), [("EX1811", 0), ("Yolla", 0), ("a_c", 1)])
def test_whether_kongsbergs_model_is_in_the_levels(recorded, modelled):
    """EX1811's snippets exceed its beams by 0.94 times Lambert's law, so only the snippets have the model."""
    assert (open_sonar(recorded[0]).read(np.arange(5)).settings["modelled"] == modelled).all()


@pytest.mark.parametrize("name", WITHOUT_LEVELS)
def test_files_without_backscatter_say_so(recorded, tmp_path):
    with pytest.raises(BenthoscopeError, match=f"{recorded[0].name}: it holds no backscatter"):
        correct(tmp_path, recorded[0])


def test_a_folder_from_all_over_the_world_keeps_the_largest_site(sonar, tmp_path):
    log = Log()
    totals = run(CorrectBackscatter(folder=sonar / "all", output=tmp_path / "s.geojson"), log.work())
    assert (totals.pings, totals.soundings, totals.left_out) == (183 + 66, 67964 + 25523, 7)
    assert log.warned("0200_MBES", "no pings")
    assert log.warned("tmtgp_simon.all", "km from the other files")


@pytest.mark.parametrize("name", KMALL)
def test_kmall_levels_settings_and_positions(recorded, tmp_path):
    path, expected = recorded
    recording, stated = open_sonar(path), expected["first_ping_settings"]
    swaths = recording.read(np.arange(expected["pings"]))
    assert_summary(swaths.level[np.isfinite(swaths.depth)], expected["backscatter"])
    assert list(recording.pings["low"] * 1000) == expected["frequency_mode_per_ping"]
    assert swaths.settings["pulse"][0, : len(stated["effective_pulse_s"])] == pytest.approx(stated["effective_pulse_s"])
    assert (swaths.settings["modelled"] == 1).all()

    table = soundings(tmp_path, path).set_index(["ping", "beam"])
    assert len(table) == expected["depth"]["n"]
    to_map = pyproj.Transformer.from_crs(4326, Survey.open(tmp_path / "survey.geojson").projection.crs, always_xy=True)
    for beam in (beam for beam in expected["beams"] if beam["ping"] == 0 and (0, beam["beam"]) in table.index):
        true = to_map.transform(
            expected["first_lon"] + beam["deltaLongitude_deg"], expected["first_lat"] + beam["deltaLatitude_deg"]
        )
        assert list(table.loc[(0, beam["beam"]), ["x", "y"]]) == pytest.approx(true, abs=0.05)
    run(Mosaic(input=tmp_path / "survey.geojson", output=tmp_path / "m.tif"))
    assert list(bands(tmp_path / "m.tif")) == [f"{frequency:g} kHz" for frequency in sorted(set(table["frequency"]))]


@pytest.mark.parametrize("name", ["OS02_a", "_eg", "a_c", "Yolla", "EX1811"])
def test_the_seabed_image_agrees_with_the_beams(recorded, tmp_path):
    """Its mean intensity is a little above a beam's own level, once the sonar's model is out of both."""
    beams, image = (soundings(tmp_path, recorded[0], levels=levels) for levels in ("beams", "image"))
    assert len(image) == len(beams)
    assert 0 < np.median(image["backscatter"] - beams["backscatter"]) < 1
    assert "seabed-image" in next(tmp_path.glob("*.soundings/*/line.json")).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["R2Testing"])
def test_r2sonic_in_xtf(recorded, tmp_path):
    path, expected = recorded
    recording = open_sonar(path, hints=Hints(image=True))
    swaths = recording.read(np.arange(expected["pings"]))
    assert (len(recording.pings), recording.sonar, recording.image) == (expected["pings"], expected["model"], False)
    assert recording.pings["time"][0] == pytest.approx(
        datetime.datetime.fromisoformat(expected["first_time"]).timestamp(), abs=1e-5
    )
    assert_summary(swaths.travel_time, expected["twtt_s_nonzero"])
    assert_summary(swaths.steering, expected["rx_angle_deg"])
    assert_summary(swaths.level[np.isfinite(swaths.level)], expected["backscatter"])
    for beam in expected["beams"]:
        found = [
            column[256 * beam["ping"] + beam["beam"]] for column in (swaths.steering, swaths.travel_time, swaths.level)
        ]
        assert found == pytest.approx([beam["rx_angle_deg"], beam["twtt"], beam["level_db"]], rel=2e-5)
    for ping, fix in ((0, expected["first_position_packet"]), (-1, expected["last_position_packet"])):
        assert list(recording.pings[["longitude", "latitude"]][ping]) == pytest.approx(
            [fix["lon"], fix["lat"]], abs=2e-7
        )
    # The vessel rolls by degrees, and the harbour's floor is level.
    tilts = [
        np.polyfit(*ping, 1)[0]
        for ping in zip(swaths.across.reshape(-1, 256), swaths.depth.reshape(-1, 256), strict=True)
    ]
    assert np.degrees(np.abs(tilts)).max() < 1
    assert len(soundings(tmp_path, path)) == expected["backscatter"]["n"]


@pytest.mark.parametrize("name", ["scotsman"])
def test_side_scan_in_xtf(recorded):
    path, expected = recorded
    (scan,), warnings = open_side_scan(path, None)
    samples = scan.amplitudes(slice(None))
    assert (samples.shape, scan.frequency, warnings) == ((461, 2, 1024), 600, [])
    assert scan.pings["time"][-1] == datetime.datetime.fromisoformat(expected["last_time"] + "+00:00").timestamp()
    assert_summary(np.nan_to_num(scan.pings["altitude"]), expected["altitude"])
    assert list(scan.pings[["latitude", "longitude"]][1]) == pytest.approx(
        list(expected["first_valid_position"].values())[1:]
    )
    for side, name in enumerate(("port", "starboard")):
        assert_summary(samples[:, side].ravel(), expected["backscatter"][name])
        assert all(samples[beam["ping"], side, beam["sample"]] == beam[name] for beam in expected["beams"])


def test_sound_speed_profiles(sonar):
    expected = json.loads((sonar / "expected.json").read_text(encoding="utf-8"))
    for name in (name for name in expected if name.endswith("svp")):
        (cast,) = read_casts(sonar / name)
        rows = np.column_stack([cast.depths, cast.speeds]).tolist()
        assert (len(rows), rows[0], rows[-1]) == tuple(expected[name][key] for key in ("rows", "first_row", "last_row"))
    with pytest.raises(BenthoscopeError, match=r"300kHz\.abs: it has no rows of depth and a speed"):
        read_casts(next(sonar.glob("svp/*.abs")))
