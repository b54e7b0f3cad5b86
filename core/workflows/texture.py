from ..errors import BenthoscopeError
from ..learn.recipes import patch_measures
from ..rasters.bands import measured_bands
from ..rasters.features import FeatureGrid, Source
from ..tools.features import PATCH_FEATURES, Texture
from ..work import Work


def run(tool: Texture, work: Work) -> None:
    groups, size = tool.features or PATCH_FEATURES[:2], tool.patch_size
    if "weyl" in groups and size < 4:
        raise BenthoscopeError(f"Weyl coefficients need patches of 4 cells or more, not {size}. Widen the patch.")
    if "glcm" in groups and (far := [str(distance) for distance in tool.distances if distance >= size]):
        work.warn(f"GLCM distances of {', '.join(far)} do not fit in a patch of {size} cells, and were left out.")
    measures, sources = patch_measures(groups, size, tool.levels, tuple(dict.fromkeys(tool.distances))), []
    for band in measured_bands([tool.input], work.part(0, 0.05)):
        given = (tool.darkest, tool.brightest)
        low, high = (usual if own is None else own for own, usual in zip(given, band.span(), strict=True))
        if low >= high:
            raise BenthoscopeError(f"The grey levels would run from {low:g} to {high:g}. Give BRIGHTEST above DARKEST.")
        work.log(f"{band.title}: {tool.levels} grey levels from {low:.6g} to {high:.6g}.")
        sources.append(Source(band, measures, (low, high)))
    FeatureGrid.over(sources, band.raster.grid, tool.step or size).write(tool.output, work.part(0.05, 1))
