from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ..classify.kmeans import CANDIDATES, Partition, elbow, first_centres, nearest_centres
from ..errors import BenthoscopeError
from ..files.staging import Staging
from ..phrases import counted
from ..rasters.aligned import common_grid
from ..rasters.bands import measured_bands
from ..rasters.cell_rows import CellRows
from ..rasters.features import FeatureGrid, scattered
from ..rasters.grid import Tile
from ..rasters.styles import Classes
from ..rasters.writing import RasterOutputs
from ..reports.kmeans import kmeans_report
from ..tools.classification import ClusterCount, KMeans
from ..work import Work

SAMPLE = 50_000  # Cells that the centres are fitted to
COMPARED = range(2, 12)


def run(tool: KMeans, work: Work) -> ClusterCount:
    work, cautions = work.noting()
    if not tool.input:
        raise BenthoscopeError("No raster was chosen. Give INPUT.")
    if tool.classes == 1:
        raise BenthoscopeError("One cluster makes no map. Give CLASSES of 2 or more, or 0 to have it chosen.")
    bands = measured_bands(tool.input, work.part(0, 0.1))
    rows = CellRows.of(bands, common_grid([band.raster for band in bands]), tool.window | 1)
    cells, (x, beside) = rows.cells, rows.sample(SAMPLE, work.part(0.1, 0.35))
    if not len(x):
        raise BenthoscopeError(f"No cell has data in all of {cells.files()}. Check that they show the same area.")
    scales = rows.scales(x)
    partitions = _partitions(tool, cells, x / scales, beside / scales, work.part(0.35, 0.65))
    count = tool.classes or elbow(partitions)
    chosen, legend = partitions[count], Classes.numbered("Cluster", count)
    summary = f"Made {count} clusters of {cells.files()}. They explain {chosen.explained:.0%} of the variance."
    work.log(summary)
    if chosen.coherence < 0.5:
        work.warn("The clusters form few continuous regions. Smooth the rasters with WINDOW, or ask for fewer.")
    with Staging() as staging, RasterOutputs(staging, cells.grid, work.workers) as outputs:
        outputs.add(tool.output, ["cluster"], legend)
        work.part(0.65, 0.98).reduce(partial(_tile, cells, scales, chosen.centres), cells.tiles(), outputs.write)
        if tool.report or tool.tables:
            labels = nearest_centres(x / scales, chosen.centres)
            means = [x[labels == k].sum(axis=0) / max((labels == k).sum(), 1) for k in range(count)]
            page = kmeans_report(summary, cautions, partitions, rows.names(), np.array(means))
            page.write(staging, tool.report, tool.tables)
    return ClusterCount(count)


def _partitions(tool: KMeans, cells: FeatureGrid, x: NDArray, beside: NDArray, work: Work) -> dict[int, Partition]:
    """For the number that was asked for, and for those that it is chosen from or compared with."""
    counts = {tool.classes, *(COMPARED if tool.report or tool.tables or not tool.classes else ())} - {0}
    start = first_centres(x[:CANDIDATES], max(counts))
    if len(start) < max(counts):  # A rare value may be missing from so few cells.
        start = first_centres(np.unique(x, axis=0)[:CANDIDATES], max(counts))
    if len(start) < max(tool.classes, 2):
        raise BenthoscopeError(
            f"The cells of {cells.files()} have only {counted(len(start), 'different value')}, too few "
            "for the clusters. Ask for fewer CLASSES, or add rasters."
        )
    starts = [start[:count] for count in sorted(counts) if count <= len(start)]
    distances = cdist(x[:CANDIDATES], x[:CANDIDATES])
    return {len(found.centres): found for found in work.map(partial(Partition.of, x, beside, distances), starts)}


def _tile(cells: FeatureGrid, scales: NDArray, centres: NDArray, tile: Tile) -> tuple[Tile, list[NDArray]]:
    covered, x = cells.features(tile)
    return tile, [scattered(nearest_centres(x / scales, centres).astype(np.uint8) + 1, covered, 0)] if len(x) else []
