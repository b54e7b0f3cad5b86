"""Tables of stations and of species."""

import numpy as np
import pandas as pd
import pytest
import shapely
from maps import features, layer
from running import Log

from benthoscope.core.errors import BenthoscopeError
from benthoscope.core.files.features import read_layer
from benthoscope.core.tools import FaunaDensity, ImportSamples

SPELLINGS = [
    "Station,Lat,Lon\nÉ1,54.125,-3.5\n",
    "Grabs, May 2024\n\nSTATION;LONGITUDE;LATITUDE\n\nÉ1;-3,5;54,125\n;;\n",
    "station\tLatitude (WGS84)\tLongitude (WGS84)\nÉ1\t54°07.5'N\t003°30.0'W\n",
    "station;lat;long\nÉ1;N 54 7,5;W 3 30\n",
    "station|lat|lon\nÉ1|54° 7' 30\" N|3° 30' 0\" W\n",
    "station,lat deg,lat min,lon deg,lon min\nÉ1,54,7.5,-3,30\n",
    "station,Latitude N,Longitude W\nÉ1,54.125,3.5\n",
    "station,Lat deg,Lat min,N/S,Lon deg,Lon min,E/W\nÉ1,54,7.5,N,3,30,W\n",
    "station,Latitude,NS,Longitude,EW\nÉ1,54.125,N,3.5,W\n",
    "station,Latitude,,Longitude,\nÉ1,54,7.5,-3,30\n",
    "station,Lat (°),Lat ('),Lon (°),Lon (')\nÉ1,54,7.5,-3,30\n",
    "station,Lat deg,Lat dec min,Lon deg,Lon dec min\nÉ1,54,7.5,-3,30\n",
    "station,Lat (deg N),Lon (deg W)\nÉ1,54.125,3.5\n",
    "station,Lat (degrees),Lon (degrees),Tow (min)\nÉ1,54.125,-3.5,20\n",
    "station,X,Y\nÉ1,356.5,54.125\n",
]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("text", SPELLINGS)
def test_one_station_however_it_is_typed(read, text, encoding):
    found = read(ImportSamples, text, encoding=encoding)
    assert (list(found.iloc[:, 0]), list(found["shape"])) == (["É1"], [shapely.Point(-3.5, 54.125)])


def test_a_workbook_with_a_title_keeps_its_types(read, tmp_path):
    rows = [
        ["Survey", "", "", ""],
        [""] * 4,
        ["id", "Easting", "Northing", "mud"],
        ["007", 500_000, 6_000_000, 1.5],
        ["8", None, None, 2],
    ]
    pd.DataFrame(rows).to_excel(tmp_path / "t.xlsx", header=False, index=False)
    log = Log()
    (found,) = read(ImportSamples, tmp_path / "t.xlsx", log, crs="EPSG:32631").itertuples()
    assert (found.id, found.mud, found.shape) == ("007", 1.5, shapely.Point(500_000, 6_000_000))
    assert "32631" in read_layer(tmp_path / "o.geojson").crs
    assert log.warned("1 rows have no position", "row 5")


def test_starts_and_ends_make_transects(read, tmp_path):
    text = "id,Start Lat,Start Lon,End Lat,End Lon\nV1,54,3,54.5,3.5\n"
    line = shapely.LineString([(3, 54), (3.5, 54.5)])
    assert list(read(ImportSamples, text)["shape"]) == [line]
    found = read(ImportSamples, text + "G1,55,4,,\n", transects=tmp_path / "l.geojson")
    assert list(found["shape"]) == [shapely.Point(3.25, 54.25), shapely.Point(4, 55)]
    assert list(features(tmp_path / "l.geojson")["shape"]) == [line]


@pytest.mark.parametrize(
    ("name", "crs", "axes"),
    [
        ("cuyahoga/ground_truth.csv", "EPSG:32617", ["x", "y"]),
        ("fundy/gs.csv", "EPSG:32620", ["long", "lat"]),
        ("galapagos/ground_truth_samples_removed.csv", None, ["Longitude", "Latitude"]),
        ("spm/hard.csv", "EPSG:32752", ["easting", "northing"]),
        ("spm/petrel.csv", None, ["long", "lat"]),
    ],
)
def test_published_ground_truth(published, read, name, crs, axes):
    found, expected = read(ImportSamples, published / name, crs=crs), pd.read_csv(published / name)
    np.testing.assert_allclose(
        shapely.get_coordinates(found["shape"]), expected[axes], atol=1e-3 if crs else 1e-8, rtol=0
    )
    pd.testing.assert_frame_equal(found.drop(columns="shape"), expected, check_dtype=False)


def test_metres_headed_long_and_lat_need_a_crs(published, read):
    with pytest.raises(BenthoscopeError, match=r"^gs\.csv: 'long' and 'lat' .* Give their CRS"):
        read(ImportSamples, published / "fundy/gs.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,depth\n1,20\n", "no columns of coordinates"),
        ("lat,lon\n54,3\n54 75,3\n", "row 3 holds '54 75' under 'lat'"),
        ("lat,lon\n54,3\n3°30'E,54\n", "row 3 holds"),
        ("lat,lon\n54,3\n55,3\n154,3\n", "row 4 are not a place"),
        ("lat,lon\n54,3.5-\n", "row 2 holds '3.5-'"),
        ("id,lat,lon\n1,,\n", "no row has a position"),
    ],
)
def test_unusable_stations(read, tmp_path, text, message):
    with pytest.raises(BenthoscopeError, match=rf"^t\.csv: .*{message}"):
        read(ImportSamples, text)
    assert not (tmp_path / "o.geojson").exists()


SPECIES = """Station,Replicate,Taxon,Count,Area
A,1,Lanice,10,0.1
A,1,Abra,3,0.1
A,2,Lanice,20,0.2
A,3,,,0.1
007,1,Abra,5,0.1
"""


def test_replicates_are_pooled_and_absences_are_zeros(read):
    found = read(FaunaDensity, SPECIES).set_index("Station")
    assert found.loc["A", ["samples", "Lanice", "Abra", "total"]].tolist() == pytest.approx([3, 75, 7.5, 82.5])
    assert found.loc["007", ["Lanice", "Abra"]].tolist() == pytest.approx([0, 50])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Station,Sample ID,Grab,Taxon,Count,Area\nA,S1,1,Lanice,10,0.1\nA,S1,2,Lanice,10,0.1\n", {"A": 100}),
        ("Station,Haul,Taxon,Count,Area\nA,1,Lanice,10,0.1\nA,2,Abra,10,0.1\n", {"A": 50}),
        ("Station,Taxon,Abundance (ind/m2),Area\nA,Lanice,100,0.1\n", {"A": 100}),
        ("Area,Station,Taxon,Count,Grab size (m2)\n3,A,Lanice,10,0.1\n", {"A": 100}),
        ("Station,Date,Taxon,Count\nA,2020-01-01,Abra,1\nA,,Lanice,10\n", {"A": 40}),
        ("Station,Genus,Species,Count\nA,Abra,alba,1\nA,Lanice,,10\n", {"A": 40}),
        ("Area,Station,Taxon,Count\nDogger,A,Lanice,10\n", {"A": 40}),
        ("Site,Station,Taxon,Count\nNorth,1,Lanice,10\nSouth,1,Lanice,0\n", {"North 1": 40, "South 1": 0}),
    ],
)
def test_species_lists_as_laboratories_head_them(read, text, expected):
    assert read(FaunaDensity, text, area=0.25).set_index("Station")["Lanice"].to_dict() == pytest.approx(expected)


def test_a_station_lies_at_its_first_replicate(read):
    text = "station,rep,taxon,count,lat,lon\nA,1,Abra,1,54,7\nA,2,Abra,1,54.0001,7\nB,1,Abra,1,55,7\n"
    assert list(read(FaunaDensity, text, area=0.1)["shape"]) == [shapely.Point(7, 54), shapely.Point(7, 55)]


@pytest.mark.parametrize("gap", ["", "n/a", "NaN", "-"])
def test_a_value_missing_from_one_row_is_taken_from_the_stations_others(read, gap):
    text = (
        "station,taxon,count,lat,lon,depth,trawling\n"
        f"A,Abra,1,{gap},7,20,none\nA,Lanice,1,54,7,{gap},heavy\nB,Abra,1,55,7,{gap},none\n"
    )
    found = read(FaunaDensity, text, area=0.1)
    assert list(found["shape"]) == [shapely.Point(7, 54), shapely.Point(7, 55)]
    np.testing.assert_array_equal(found[["lat", "depth"]].astype(float), [[54, 20], [55, np.nan]])
    assert "trawling" not in found


def test_species_are_joined_to_their_stations(read):
    stations, log = layer(shapely.points([(1, 1), (2, 2)]), fid=[7, 8], code=["b", "a"], depth=[20, 30]), Log()
    found = read(FaunaDensity, SPECIES, log, stations=stations)
    assert (found["shape"].tolist(), found["depth"][0]) == ([shapely.Point(2, 2), None], 30)
    assert log.warned("1 rows match no station")
    with pytest.raises(BenthoscopeError, match="'a' in its field 'code' is at two places"):
        read(FaunaDensity, SPECIES, stations=layer(shapely.points([(1, 1), (2, 2)]), code=["A", "A"]))


def test_the_oosterschelde_list(published, read):
    path = published / "fauna/benthos_oosterschelde.csv"
    listed = pd.read_csv(path).eval("density = COUNT / AREA")
    expected = listed.pivot_table("density", "SAMPLEID", "TAXON", "sum", fill_value=0)
    found = read(FaunaDensity, path).set_index("SAMPLEID")
    np.testing.assert_allclose(found.loc[expected.index, expected.columns], expected)
    assert found["Lanice conchilega"].max() > 1000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,taxon\n1,Abra\n", "no column for count"),
        ("sample,taxon,count\n1,Abra,2\n", "row 2 has no area"),
        ("sample,taxon,count,area\n1,Abra,2,0.1\n1,Lanice,2,0.2\n", "two areas"),
        ("sample,taxon,count,area\n1,Abra,P,0.1\n", "'P'"),
        ("sample,taxon,count,area\n1,Abra,-2,0.1\n", "negative count"),
    ],
)
def test_unusable_species_lists(read, text, message):
    with pytest.raises(BenthoscopeError, match=rf"^t\.csv: .*{message}"):
        read(FaunaDensity, text)
