from ..errors import BenthoscopeError
from ..rasters.bands import depth_band
from ..rasters.features import FeatureGrid, Source
from ..rasters.terrain import Bpi, Terrain
from ..rasters.windows import Measure
from ..tools import features as tools
from ..work import Work


def run(tool: tools.Terrain, work: Work) -> None:
    if even := [scale for scale in tool.scales if scale % 2 == 0]:
        raise BenthoscopeError(f"A window of {even[0]} cells has no middle. Give odd widths, such as {even[0] + 1}.")
    rings = list(zip(tool.rings[::2], tool.rings[1::2], strict=False))
    if len(tool.rings) % 2 or any(outer < max(inner, 1) for inner, outer in rings):
        raise BenthoscopeError("Give each BPI ring as its inner and then its outer radius, such as 5-10, 10-30.")
    measures: list[Measure] = [*map(Terrain, dict.fromkeys(tool.scales)), *(Bpi(*ring) for ring in rings)]
    if not measures:
        raise BenthoscopeError("There is nothing to measure. Give SCALES, such as 3, 9, 33.")
    band = depth_band(tool.input, tool.bathymetry_holds, work.part(0, 0.05))
    grid = FeatureGrid.over([Source(band, measures, band.span())], band.raster.grid, 1)
    grid.write(tool.output, work.part(0.05, 1))
