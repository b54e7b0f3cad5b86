"""Setting labelled samples against a class map."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

from ..errors import BenthoscopeError
from ..rasters.class_maps import ClassMap
from ..rasters.grid import Grid
from ..rasters.sampling import majority_classes
from ..samples.labels import label_of, unify
from ..work import Work
from .cross_table import best_overlap, listed


def classes_at(
    classes: ClassMap, shapes: NDArray, layer: str, radius: float, work: Work
) -> tuple[list[int | None], NDArray]:
    """The map's class at each sample, and its share there. Samples that miss the map are counted in the log."""
    codes, shares = majority_classes(classes, shapes, radius, work)
    if set(codes) == {None}:
        raise BenthoscopeError(
            f"All {len(codes):,} samples of {layer} are off the map {classes.title}, or on cells without a class. "
            "Check that both show the same area, and that each has the right CRS."
        )
    shapeless = int(shapely.is_missing(shapes).sum())
    if shapeless:
        work.warn(f"{shapeless:,} samples have no position, or an empty shape.")
    if missed := codes.count(None) - shapeless:
        work.warn(f"{missed:,} of {len(codes):,} samples are off the map {classes.title}, or on cells without a class.")
    return codes, shares


def name_classes(
    classes: ClassMap, codes: Sequence[int], labels: Sequence[str], match: str, work: Work
) -> tuple[dict[int, str], list[str]]:
    """Names for the map's codes, and the samples' labels in the same terms."""
    if match == "overlap":
        labels = unify(labels, (), work)
        names = best_overlap(Counter(zip(codes, labels, strict=True)))
        work.warn("The map's classes were named after these same samples, which flatters its accuracy.")
        work.log("; ".join(f"{classes.name(code)} is taken as {name}" for code, name in names.items()) + ".")
        return names, labels
    names = {code: label_of(classes.name(code)) for code in sorted({*classes.names, *codes})}
    by_code = {str(code): name for code, name in names.items() if match == "code" or str(code) not in names.values()}
    by_code |= {f"0{code}": name for code, name in names.items() if f"0{code}" not in names.values()}
    labels = unify([by_code.get(label, label) for label in labels], names.values(), work)
    if not set(labels) & set(names.values()):
        raise BenthoscopeError(
            f"None of the samples' labels ({listed(labels)}) is a class of {classes.title} ({listed(names.values())}). "
            "Choose the field that holds the map's names or codes, or set MATCH to 'overlap' for unnamed clusters."
        )
    if strangers := sorted(set(labels) - set(names.values())):
        work.warn(
            f"{classes.title} does not show {listed(strangers, 10)} at any sample, so those samples count as wrong."
        )
    return names, labels


def crowding(grid: Grid, shapes: NDArray, labels: Sequence[str]) -> str:
    """A sentence on the points that share cells, or nothing if none does."""
    points = np.flatnonzero(shapely.get_type_id(shapes) == 0)
    cells = list(zip(*np.floor(grid.places(*shapely.get_coordinates(shapes[points]).T)).tolist(), strict=True))
    if len(set(cells)) == len(cells):
        return ""
    kinds = Counter(cell for cell, _ in set(zip(cells, (labels[point] for point in points.tolist()), strict=True)))
    conflicts = sum(n > 1 for n in kinds.values())
    return f"{len(cells):,} points lie in only {len(kinds):,} cells, {conflicts:,} of them with conflicting labels."
