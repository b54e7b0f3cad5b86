"""Wrong, empty, cut-off and damaged files; cancellation; and parameters out of range."""

import contextlib
import struct

import numpy as np
import pytest
from recordings import AllWriter, r2sonic_ping, track, write_gsf
from running import Log, contents, correct, soundings
from synthetic import EAST, NORTH

from benthoscope.core.errors import BenthoscopeError, Cancelled
from benthoscope.core.tools import BayesClassify, CorrectBackscatter, DemoSurvey, ExportSoundings, Mosaic
from benthoscope.core.work import Work
from benthoscope.core.workflows import run


def gsf_with(path, change):
    pings = [r2sonic_ping(swath) for swath in track()]
    for index, ping in enumerate(pings):
        change(index, ping)
    return write_gsf(path, pings)


def compressed(path):
    data = bytearray(gsf_with(path, lambda *_: None).read_bytes())
    data[20 + 8 + 56 + 4 + 4 + 1] |= 1  # The flag of the first scale factor
    path.write_bytes(data)


BAD = {
    "empty.all": (lambda path: path.write_bytes(b""), "it is empty"),
    "noise.gsf": (lambda path: path.write_bytes(np.random.default_rng(0).bytes(9000)), "not a GSF file"),
    "notes.txt": (lambda path: path.write_text("Weather was fine.\nNo whales."), "not a GSF file"),
    "line.kmall": (lambda path: path.write_bytes(b"\x20\0\0\0#IIP" + bytes(90)), "no pings"),
    "line.s7k": (lambda path: path.write_bytes(bytes(90)), "Export the line as GSF"),
    "reson.gsf": (lambda path: path.write_bytes(b"\5\0\x3c\0\xff\xff\0\0" + bytes(90)), "Reson .s7k"),
    "edgetech.xtf": (lambda path: path.write_bytes(b"\1\x16\x0c\0\x50\0" + bytes(90)), "Export the line as XTF"),
    "other.xtf": (lambda path: path.write_bytes(b"\x7b\1" + bytes(1100)), "no R2Sonic pings"),
    "missing.gsf": (lambda path: None, "cannot be opened"),
    "header.gsf": (lambda path: write_gsf(path, []), "no pings"),
    "lost.all": (lambda path: AllWriter().write(path, track(), fixes=[]), "no positions"),
    "null.gsf": (
        lambda path: gsf_with(path, lambda _, p: p.update(Latitude_deg=91, Longitude_deg=181)),
        "no positions",
    ),
    "blind.gsf": (lambda path: gsf_with(path, lambda _, p: p.update(Heading_deg=361)), "no heading"),
    "silent.gsf": (
        lambda path: gsf_with(path, lambda _, p: p["Beams"].pop("MeanRelAmplitude_dB")),
        "no backscatter",
    ),
    "flagged.gsf": (lambda path: gsf_with(path, lambda _, p: p.update(PingFlags=1)), "flagged as rejected"),
    "packed.gsf": (compressed, "compressed"),
    "stations.csv": (
        lambda path: path.write_text("x,y,depth\n1,2,3\n"),
        "lacks a column for ping, angle, backscatter",
    ),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name):
    make, cause = BAD[name]
    make(tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(BenthoscopeError, match=f"^{name}: .*{cause}"):
        correct(tmp_path, tmp_path / name, report=tmp_path / "r.html")
    assert contents(tmp_path) == before


def test_good_files_go_through_and_the_others_are_listed(tmp_path):
    for name, (make, _) in BAD.items():
        make(tmp_path / name)
    good, log = AllWriter().write(tmp_path / "<b>good.ALL", track()), Log()
    tool = CorrectBackscatter(
        input=[tmp_path / "missing.gsf", good],
        folder=tmp_path,
        output=tmp_path / "s.geojson",
        report=tmp_path / "r.html",
    )
    totals = run(tool, log.work())
    assert (totals.pings, totals.soundings, totals.left_out) == (40, 40 * 121, len(BAD))
    report = (tmp_path / "r.html").read_text(encoding="utf-8")
    for name, (_, cause) in BAD.items():
        assert log.warned(name, cause)
        assert name in report
    assert "&lt;b&gt;good" in report
    assert "<b>" not in report


@pytest.fixture(params=["gsf", "all"])
def line(request, tmp_path):
    if request.param == "all":
        return AllWriter().write(tmp_path / "line.all", track())
    return gsf_with(tmp_path / "line.gsf", lambda *_: None)


def test_a_cut_off_file_gives_its_whole_pings(line, tmp_path):
    whole, log = soundings(tmp_path, line), Log()
    line.write_bytes(line.read_bytes()[: int(line.stat().st_size * 30.6 / 40)])
    cut = soundings(tmp_path, line, log=log)
    assert len(cut) == 30 * 121
    assert cut["backscatter"].to_numpy() == pytest.approx(whole["backscatter"][: len(cut)].to_numpy(), abs=0.01)
    assert log.warned(line.name, "cut off")


def test_reading_resumes_after_a_wild_length_in_an_all_file(tmp_path):
    writer, log = AllWriter(), Log()
    pings = [writer.ping(swath, counter, kinds="XNY") for counter, swath in enumerate(track())]
    pings[10] = struct.pack("<I", 0xFFFFFFF0) + pings[10][4:]
    (tmp_path / "a.all").write_bytes(b"".join([writer.runtime(), *map(writer.fix, range(12)), *pings]))
    assert soundings(tmp_path, tmp_path / "a.all", log=log)["ping"].nunique() == 39
    assert log.warned("a.all", "damaged")


def test_wild_positions_and_distances_do_not_stretch_the_survey(tmp_path):
    def spoil(index, ping):
        if index in (0, 20, 21):
            ping["Latitude_deg"] -= 30
        if index == 30:
            ping["Beams"]["AcrossTrack_m"][5] = 2e7
        if index == 35:
            ping["Beams"]["AcrossTrack_m"] = ping["Beams"]["AcrossTrack_m"] * 300
            ping["Beams"]["Depth_m"] = ping["Beams"]["Depth_m"] * 300

    log = Log()
    table = soundings(tmp_path, gsf_with(tmp_path / "a.gsf", spoil), log=log)
    assert table["y"].to_numpy() == pytest.approx(NORTH + 0.5 * table["ping"].to_numpy(), abs=0.1)
    assert abs(table["x"] - EAST).max() < 53
    assert len(table) == 39 * 121 - 1
    assert log.warned("3 positions")
    assert log.warned("122 beams")


def damage_often(path, folder, runs):
    """Each damaged copy must give a clear error or a survey of a sane size."""
    original, rng, usable = path.read_bytes(), np.random.default_rng(1), 0
    for attempt in range(runs):
        data = np.frombuffer(original, "u1").copy()[: rng.integers(1, len(original)) if attempt % 3 == 0 else None]
        places = rng.integers(0, len(data) if attempt % 2 else min(len(data), 3000), rng.choice([3, 30, 300]))
        data[places] = rng.choice([0, 255, 127, 128, 1, 77], len(places))
        (folder / "damaged").write_bytes(data)
        with contextlib.suppress(BenthoscopeError):
            survey = correct(folder, folder / "damaged", levels=("beams", "image")[attempt % 4 == 1])
            usable += 1
            run(Mosaic(input=survey, output=folder / "m.tif"))
            assert (folder / "m.tif").stat().st_size < 5e6
    assert usable > runs / 8


def test_random_damage_to_written_files(line, tmp_path):
    damage_often(line, tmp_path, 120)


@pytest.mark.parametrize("pattern", ["gsf/*EX1811*", "all/*a_c.all", "all/*.mb56", "kmall/*OS01_b*", "xtf/*R2Testing*"])
def test_random_damage_to_recorded_files(sonar, pattern, tmp_path):
    damage_often(next(sonar.glob(pattern)), tmp_path, 40)


def each_tool(small, folder):
    rasters = {"input": small.survey, "output": folder / "a.tif"}
    return {
        "demosurvey": DemoSurvey(lines=2, length=40, output=folder),
        "correctbackscatter": CorrectBackscatter(
            input=small.files, output=folder / "s.geojson", report=folder / "r.html"
        ),
        "exportsoundings": ExportSoundings(input=small.survey, output=folder / "s.csv"),
        "mosaic": Mosaic(**rasters, bathymetry=folder / "b.tif"),
        "bayesclassify": BayesClassify(**rasters, frequency=200, confidence=folder / "b.tif", report=folder / "r.html"),
    }


@pytest.mark.parametrize("name", ["demosurvey", "correctbackscatter", "exportsoundings", "mosaic", "bayesclassify"])
def test_progress_rises_and_cancelling_at_any_point_changes_nothing(small, tmp_path, name):
    tool, shown = each_tool(small, tmp_path)[name], []

    def cancel_at(point):
        shown.clear()
        with pytest.raises(Cancelled):
            run(tool, Work(progress=shown.append, cancelled=lambda: shown[-1] >= point))

    for point in (0.3, 0.96):
        cancel_at(point)
        assert [path.name for path in tmp_path.iterdir() if path.suffix != ".unfinished"] == []
    shown.clear()
    run(tool, Work(progress=shown.append))
    assert (np.diff(shown) > -1e-9).all()
    assert len(set(shown)) > 2
    assert shown[-1] == 1
    before = contents(tmp_path)
    cancel_at(0.96)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cell_size": -1}, "Cell size .* is -1"),
        ({"cell_size": 0.002}, "would nearly all be empty"),
        ({"classes": 99}, "from 0 to 12"),
        ({"classes": 2.5}, "whole number"),
        ({"frequency": 300}, "no lines at 300 kHz. Choose from: 90 kHz, 200 kHz, 400 kHz"),
        ({"transfer": "magic"}, "Choose one of: peaks, shares"),
        ({"output": "map.png"}, "ends in .tif"),
        ({"output": "same.tif", "confidence": "same.tif"}, "also an input or another output"),
    ],
)
def test_bad_parameters_say_what_is_allowed(small, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BenthoscopeError, match=message):
        run(BayesClassify(**{"input": small.survey, "output": "map.tif", **options}))
    assert contents(tmp_path) == {}


def test_an_input_is_never_overwritten(small, tmp_path):
    with pytest.raises(BenthoscopeError, match="also an input"):
        run(ExportSoundings(input=small.survey, output=small.survey))


def test_a_place_that_cannot_be_written_to(small, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BenthoscopeError, match="could not be read or written"):
        run(Mosaic(input=small.survey, output=tmp_path / "file" / "m.tif"))
