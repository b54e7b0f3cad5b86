"""The `texture` tool, from file to file, beside scikit-image, Orfeo Toolbox and NumPy."""

import numpy as np
import rasterio
from maps import bands, write_map
from measure import Row, orfeo, side_by_side
from mosaics import SideScan
from scipy.linalg import hadamard
from skimage.feature import graycomatrix, graycoprops

from benthoscope.core.rasters.glcm import MEASURES
from benthoscope.core.rasters.weyl import NONZERO
from benthoscope.core.tools import Texture
from benthoscope.core.work import Work
from benthoscope.core.workflows import run


def scikit_image(patches):
    matrices = (graycomatrix(patch, [5, 10], np.arange(4) * np.pi / 4, 64, True, True) for patch in patches)
    return np.array([[graycoprops(m, name.replace("asm", "ASM")).mean(axis=1) for name in MEASURES] for m in matrices])


def numpy_weyl(patches):
    v, signs, found = np.arange(16), hadamard(16).astype("f4") / 4, []
    for batch in np.array_split(patches, len(patches) // 16):
        y = batch.reshape(-1, 8, 4, 8, 4).swapaxes(2, 3).reshape(-1, 16).astype("f4")
        products = y[:, None, :] * y[:, v[:, None] ^ v]
        found.append(abs(products.reshape(-1, 16) @ signs).reshape(-1, 64, 16, 16).mean(axis=1))
    return np.concatenate(found)


def benchmark(scratch):
    grey = np.tile(SideScan.simulated(seed=7, side=512, cell=0.25).grey, (3, 3))
    mosaic, output, found = write_map(scratch / "m.tif", grey, dtype="uint8"), scratch / "t.tif", {}

    def ours(path=mosaic, **options):
        return lambda: run(Texture(input=path, output=output, **options), Work(workers=1))

    def patches():
        with rasterio.open(mosaic) as raster:
            return (raster.read(1) // 4).reshape(192, 32, 192, 32).swapaxes(1, 2).reshape(-1, 32, 32)

    def row(name, peer, counts, seconds, target):
        own, theirs = np.divide(counts, seconds)
        return Row.against(name, f"{own:,.0f} a second", f"{peer}, {theirs:,.0f}", own / theirs, target)

    some, count = patches()[:384], 192**2
    seconds = side_by_side(ours(features="glcm"), lambda: found.update(glcm=scikit_image(some)), repeats=3)
    assert np.allclose(bands(output)["glcm_entropy_10"].ravel()[:384], found["glcm"][:, 4, 1], rtol=1e-5)
    yield row("GLCM, patches of 32 cells at 6 bits", "scikit-image", (count, 384), seconds, 100)

    seconds = side_by_side(ours(features="weyl"), lambda: found.update(weyl=numpy_weyl(patches())), repeats=3)
    assert np.allclose(
        np.array(list(bands(output).values())).reshape(136, -1).T,
        found["weyl"][(slice(None), *np.transpose(NONZERO))],
        rtol=1e-4,
    )
    yield row("Weyl, the same patches", "batched NumPy", (count, count), seconds, 2.5)

    seconds = side_by_side(ours(features="statistics glcm weyl"), repeats=2)
    yield row(
        "All three groups, the same patches", "the paper's Table 2, on its machine", (count, 12), (*seconds, 1), 1000
    )

    small = write_map(scratch / "s.tif", grey[:512, :512], dtype="uint8")
    window = "-parameters.xrad 16 -parameters.yrad 16 -parameters.xoff 5 -parameters.yoff 0"
    levels = "-parameters.min 0 -parameters.max 255 -parameters.nbbin 64 -texture simple"
    peer = orfeo("HaralickTextureExtraction", "-in", small, "-out", scratch / "o.tif", *f"{window} {levels}".split())
    seconds = side_by_side(ours(small, features="glcm", patch_size=33, step=1), peer, repeats=1)
    yield row("Dense GLCM in 33 cells, cells times offsets", "Orfeo Toolbox", (8 * 512**2, 512**2), seconds, 50)
