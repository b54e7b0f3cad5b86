"""The stored survey."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from running import correct, export, survey_of
from synthetic import beam_table

from benthoscope.core.errors import BenthoscopeError
from benthoscope.core.survey.frequencies import EXACT, SECTORED, nominal_frequencies
from benthoscope.core.survey.index import Survey
from benthoscope.core.survey.medians import running_median


def features(survey):
    return json.loads(survey.read_text(encoding="utf-8"))["features"]


def test_an_outline_for_each_line_and_frequency_holds_its_soundings(small):
    table = export(small.survey)
    assert len(features(small.survey)) == 6
    for feature in features(small.survey):
        about, outline = feature["properties"], shapely.geometry.shape(feature["geometry"])
        own = table[(table["line"] == about["line"]) & (table["frequency"] == about["frequency"])]
        assert (len(own), own["ping"].nunique()) == (about["soundings"], about["pings"])
        assert shapely.contains_xy(outline, own["x"], own["y"]).mean() > 0.995
        assert outline.area < 1.1 * shapely.multipoints(own[["x", "y"]]).convex_hull.area
        stored = np.load(small.survey.parent / about["folder"] / "backscatter.npy", mmap_mode="r")
        np.testing.assert_allclose(stored, own["backscatter"], atol=1e-3)


def test_a_survey_opens_after_a_move_and_from_a_copy_of_its_layer(small, tmp_path):
    expected = export(correct(tmp_path / "here", small.files[0]))
    pd.testing.assert_frame_equal(
        export(shutil.copy(tmp_path / "here/survey.geojson", tmp_path / "copy.geojson")), expected
    )
    (tmp_path / "here").rename(tmp_path / "Ägäis 海")
    pd.testing.assert_frame_equal(export(tmp_path / "Ägäis 海/survey.geojson"), expected)
    with pytest.raises(BenthoscopeError, match=r"copy.geojson: its soundings are not in"):
        export(tmp_path / "copy.geojson")


def test_running_again_prunes_only_our_own_unused_files(small, tmp_path):
    survey = correct(tmp_path, *small.files)
    folder, old = tmp_path / "survey.soundings", [f["properties"]["folder"] for f in features(survey)]
    (folder / "notes.txt").write_text("mine")
    (tmp_path / old[-1] / "photo.jpg").write_text("mine")
    correct(tmp_path, small.files[0])
    assert [f["properties"]["folder"] for f in features(survey)] == old[:3]
    assert len(list(folder.glob("*.receipt"))) == 1
    assert {path.name for path in folder.iterdir() if path.suffix != ".receipt"} == {
        "notes.txt",
        *(name.split("/")[1] for name in (*old[:3], old[-1])),
    }
    assert [path.name for path in (tmp_path / old[-1]).iterdir()] == ["photo.jpg"]
    correct(tmp_path, small.files[0], salinity=7)
    assert not {f["properties"]["folder"] for f in features(survey)} & set(old)


def test_the_order_of_the_files_does_not_matter(small, tmp_path):
    pd.testing.assert_frame_equal(export(correct(tmp_path, *small.files[::-1], small.files[0])), export(small.survey))


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        ("x.npy", lambda data: data[:-400], r"x.npy in \w+ is missing or damaged"),
        ("pings.npy", lambda data: data[:-27] + b"\xff" * 27, "pings.npy .* damaged"),
        ("line.json", lambda data: data[:50], "line.json .* damaged"),
        ("line.json", lambda data: data.replace(b'"version": 1', b'"version": 2'), "newer Benthoscope"),
        ("survey.geojson", lambda data: b"{}", "not a GeoJSON layer"),
        ("survey.geojson", lambda data: data.replace(b"full_path", b"other"), "not a survey"),
    ],
)
def test_a_damaged_survey_is_refused_by_name(small, tmp_path, file, spoil, message):
    survey = correct(tmp_path, small.files[0])
    path = next(tmp_path.rglob(file))
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(BenthoscopeError, match=message):
        export(survey)


def test_nominal_frequencies():
    exact = np.array([170.0, 180, 190, 200, 400, 450, 200])
    assert nominal_frequencies(exact, exact, EXACT).tolist() == exact.tolist()
    low, high = np.array([[260.0, 280, 190, 293, 307, 380], [300, 320, 220, 293, 307, 380]])
    assert nominal_frequencies(low, high, SECTORED).tolist() == [290, 290, 205, 290, 290, 380]


@given(arrays("f4", (17, 2), elements=st.sampled_from([np.nan, -1.0, 0.0, 2.0, 2.5, 7.0])), st.integers(0, 9))
def test_running_median_equals_pandas(values, radius):
    expected = pd.DataFrame(values).rolling(2 * radius + 1, center=True, min_periods=1).median()
    np.testing.assert_array_equal(running_median(values, radius, 1), expected)


def test_an_opened_line_keeps_no_file_mapped(tmp_path):
    """Windows cannot move or replace a mapped file. Only a table of over 128 kB is mapped."""
    table = beam_table(lambda x, y, angle: -30 + 0 * x, pings=90_000, beams=3, step=0.05)
    (line,) = Survey.open(survey_of(table, tmp_path, drop_turns=False, drop_bad_pings=False)).lines
    assert line.blocks.nbytes > 1 << 17
    assert line.blocks.flags.owndata
