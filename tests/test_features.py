"""Texture and terrain against their definitions and other programs."""

from functools import reduce
from itertools import product

import numpy as np
import pytest
import rasterio
from maps import bands, write_map
from running import Log
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops

from benthoscope.core.errors import BenthoscopeError
from benthoscope.core.rasters import features
from benthoscope.core.rasters.glcm import MEASURES
from benthoscope.core.rasters.neighbourhoods import Moments, Typical
from benthoscope.core.rasters.weyl import patch_weyl
from benthoscope.core.rasters.windows import Block
from benthoscope.core.tools import Terrain, Texture
from benthoscope.core.workflows import run

GREY = (
    (128 + 150 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(70, 100)), 1)).clip(1, 255).astype("u1")
)


def texture(folder, cells=GREY, log=None, dtype="uint8", nodata=0, **options):
    mosaic = write_map(folder / "m.tif", cells, dtype=dtype, nodata=nodata)
    run(Texture(input=mosaic, output=folder / "t.tif", **options), log and log.work())
    return bands(folder / "t.tif")


def terrain(folder, depths, size=10, crs="EPSG:32631", corner=(5e5, 6e6), **options):
    path = write_map(folder / "d.tif", depths, size=size, dtype="float32", crs=crs, corner=corner)
    run(Terrain(input=path, output=folder / "t.tif", **options))
    return bands(folder / "t.tif")


def scikit_glcm(patch, levels, distance):
    """Cells of no data are given the level `levels`, whose pairs are dropped."""
    matrix = graycomatrix(patch, [distance], np.arange(4) * np.pi / 4, levels + 1, symmetric=True)[:-1, :-1]
    matrix = matrix[..., matrix.any(axis=(0, 1, 2))]  # A corner's patch may have no pair in some direction.
    matrix = matrix / matrix.sum(axis=(0, 1))
    return [graycoprops(matrix, name.replace("asm", "ASM")).mean() for name in MEASURES]


@pytest.mark.parametrize(("size", "levels", "step"), [(32, 64, 32), (32, 256, 5), (17, 8, 1), (16, 2, 3)])
def test_glcm_equals_scikit_image(tmp_path, size, levels, step):
    cells = GREY.copy()
    cells[20:24, 30:60] = 0
    found = texture(tmp_path, cells, features="glcm", patch_size=size, levels=levels, step=step)
    greys = np.pad(np.where(cells > 0, cells.astype(int) * levels // 256, levels), size, constant_values=levels)
    height, width = found["glcm_asm_5"].shape
    for row, column, distance in product((0, height // 2, height - 1), (0, 1, width // 2), (5, 10)):
        top, left = (size + place * step + step // 2 - size // 2 for place in (row, column))
        ours = [found[f"glcm_{name}_{distance}"][row, column] for name in MEASURES]
        theirs = scikit_glcm(greys[top : top + size, left : left + size], levels, distance)
        assert ours == pytest.approx(theirs, rel=2e-6, abs=1e-6)


def test_the_widest_and_brightest_patch_does_not_overflow(tmp_path):
    cells = 255 - (np.random.default_rng(0).random((256, 256)) < 0.02) * 200
    found = texture(tmp_path, cells, features="glcm", patch_size=256, levels=256)
    ours = [found[f"glcm_{name}_5"].item() for name in MEASURES]
    assert ours == pytest.approx(scikit_glcm(cells, 256, 5), rel=2e-6, abs=1e-6)


def test_a_uniform_patch_has_the_conventional_texture(tmp_path):
    found = texture(tmp_path, np.full((32, 32), 100))
    assert [found[f"glcm_{name}_5"].item() for name in MEASURES] == pytest.approx([1, 0, 1, 0, 0, 1, 25, 0], abs=1e-7)


def test_distances_that_do_not_fit_are_left_out_and_logged(tmp_path):
    found = texture(tmp_path, log=(log := Log()), patch_size=8, features=["glcm"])
    assert list(found) == [f"glcm_{name}_5" for name in MEASURES]
    assert log.warned("10", "do not fit")


def test_statistics(tmp_path):
    found = texture(tmp_path, features=["statistics"], patch_size=10, levels=256)
    patches = GREY.reshape(7, 10, 10, 10).swapaxes(1, 2).reshape(7, 10, 100)
    for name, function in {"minimum": np.min, "maximum": np.max, "mean": np.mean, "variance": np.var}.items():
        assert found[name] == pytest.approx(function(patches, axis=2), rel=1e-6)
    assert (found["mode"] == np.apply_along_axis(lambda cells: np.bincount(cells).argmax(), 2, patches)).all()


def test_decibels_with_every_kind_of_nodata(tmp_path):
    levels = np.array([GREY / 8 - 16, GREY / 4 - 50], "f4")
    levels[0, :, 50:], levels[0, 5, 5], levels[0, 2, 2], levels[1, 15, 15] = np.nan, 0, -9999, 3.4e38
    found = texture(tmp_path, levels, dtype="float32", nodata=None, patch_size=10, features="statistics")
    assert found["mean (band 1)"][0, 0] == pytest.approx(np.delete(levels[0, :10, :10], 22).mean())
    assert np.isnan(found["mean (band 1)"][:, 5:]).all()
    assert np.isnan(found["mean (band 2)"][1, 1])
    assert np.isfinite(found["mean (band 2)"]).sum() == 69


def signed_permutation(a, b):
    shift, sign = np.array([[0, 1], [1, 0]]), np.diag([1, -1])
    power = np.linalg.matrix_power
    return reduce(np.kron, [power(shift, a >> bit & 1) @ power(sign, b >> bit & 1) for bit in (3, 2, 1, 0)])


def test_weyl_equals_explicit_matrices(tmp_path):
    cells = GREY[:14, :14].copy()
    cells[1, 1] = 0  # Its block is left out.
    found = texture(tmp_path, cells, features="weyl", patch_size=14, levels=256)
    blocks = cells[:12, :12].reshape(3, 4, 3, 4).swapaxes(1, 2).reshape(9, 16).astype(float)[1:]
    for a, b in product(range(16), repeat=2):
        expected = np.mean([abs(np.trace(np.outer(y, y) @ signed_permutation(a, b))) / 4 for y in blocks])
        assert found.get(f"weyl_{a}_{b}", np.zeros(1)).item() == pytest.approx(expected, rel=1e-6)
    assert len(found) == 136


def test_weyl_reference_values(tmp_path, reference):
    weyl = reference["weyl"]
    found = texture(tmp_path, weyl["patch"], features="weyl", patch_size=4, levels=256)
    ours = [[found.get(f"weyl_{a}_{b}", np.zeros(1)).item() for b in range(16)] for a in range(16)]
    assert (ours == np.abs(weyl["W_patch"])).all()
    assert (patch_weyl(np.array(weyl["patch"])) == [weyl["patch_weyl_symmetric"], weyl["patch_weyl_skew"]]).all()


def test_typical_is_the_median_of_nine_windows():
    values = GREY.astype("f4")
    values[30:40, 35:45] = np.nan
    block = Block(values, np.array([20, 42]), np.array([20, 47]), np.ones((2, 70)), (0, 1))
    for found, row, column in zip(Typical(Moments(5), 6)(block), block.rows, block.columns, strict=True):
        places = [(row + r, column + c) for r in (-6, 0, 6) for c in (-6, 0, 6)]
        windows = [values[r - 2 : r + 3, c - 2 : c + 3] for r, c in places if np.isfinite(values[r, c])]
        assert found == pytest.approx(np.median([(np.nanmean(w), np.nanstd(w)) for w in windows], axis=0), rel=1e-5)


def test_features_do_not_depend_on_the_tiles(tmp_path, monkeypatch):
    def both():
        found = texture(tmp_path, features="statistics glcm weyl", patch_size=12, step=2)
        return found | terrain(tmp_path, 50 + GREY / 50)

    whole = both()
    monkeypatch.setattr(features, "READ", (16, 32))
    for name, values in both().items():
        assert values == pytest.approx(whole[name], rel=1e-5, abs=1e-7, nan_ok=True), name


def test_slope_and_bpi_equal_benthic_terrain_modeler(published, tmp_path):
    folder = published / "btm_fagatele"
    run(Terrain(input=folder / "bathy5m_clip.tif", rings="5-10, 10-30", output=tmp_path / "t.tif"))
    found = bands(tmp_path / "t.tif")
    with rasterio.open(folder / "slope.tif") as slope:
        assert found["slope_3"][1:-1, 1:-1] == pytest.approx(slope.read(1)[1:-1, 1:-1], abs=0.006)
    for name, file in (("bpi_5_10", "fine_bpi.tif"), ("bpi_10_30", "broad_bpi.tif")):
        with rasterio.open(folder / file) as theirs:
            assert (np.trunc(found[name] + 0.5) == theirs.read(1)).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_plane_as_depths_or_elevations(tmp_path, sign):
    south, east = np.indices((50, 50)) * 10.0
    found = terrain(tmp_path, sign * (100 + 0.03 * east + 0.04 * south), scales=[3, 5, 33])
    expected = {"slope": np.degrees(np.arctan(0.05)), "eastness": 0.6, "northness": -0.8}
    for (name, value), scale in product((expected | {"curvature": 0, "bpi": 0, "ruggedness": 0}).items(), (3, 5, 33)):
        assert found[f"{name}_{scale}"][17:-17, 17:-17] == pytest.approx(value, abs=1e-4), name
    assert found["slope_3"] == pytest.approx(expected["slope"], abs=1e-3)  # To the very edge


def test_a_mound_and_a_ridge(tmp_path):
    south, east = np.indices((41, 41)) * 10.0 - 200
    found = terrain(tmp_path, 50 + 1e-4 * (east**2 + 2 * south**2))
    assert [found[f"curvature_{scale}"][20, 20] for scale in (3, 9, 33)] == pytest.approx([6e-4] * 3, rel=1e-3)
    assert found["bpi_3"][20, 20] == pytest.approx(0.015, rel=1e-3)
    found = terrain(tmp_path, 50 + abs(east))  # Eight of the nine columns slope at 45 degrees.
    assert found["ruggedness_9"][20, 20] == pytest.approx(1 - (1 + 8 * np.sqrt(0.5)) / 9, rel=1e-5)


def test_slope_is_per_metre_in_degrees_of_longitude(tmp_path):
    found = terrain(tmp_path, 100 + np.indices((9, 9))[1], size=1e-4, crs="EPSG:4326", corner=(5, 60))
    assert found["slope_3"][4, 4] == pytest.approx(np.degrees(np.arctan(1 / 5.58)), abs=0.01)


@pytest.mark.parametrize(
    ("tool", "options", "message"),
    [
        (terrain, {"scales": "3, 8"}, "odd widths"),
        (terrain, {"scales": "three"}, "whole numbers from 3 to 255"),
        (terrain, {"rings": "10-5"}, "inner and then its outer"),
        (texture, {"features": "haralick"}, "statistics, glcm, weyl"),
        (texture, {"features": "weyl", "patch_size": 3}, "4 cells or more"),
        (texture, {"darkest": 5, "brightest": 5}, "BRIGHTEST above DARKEST"),
        (texture, {"step": 500}, "smaller cells"),
    ],
)
def test_bad_options(tmp_path, tool, options, message):
    with pytest.raises(BenthoscopeError, match=message):
        tool(tmp_path, GREY, **options)
    assert not (tmp_path / "t.tif").exists()
