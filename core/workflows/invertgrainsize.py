from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..acoustics.apl import FREQUENCIES, GRAIN_SIZES, HARD_BOTTOMS
from ..classify.inversion import FEWEST_ANGLES, STEEPEST, Inversion, sediments, usable
from ..errors import BenthoscopeError, InputError
from ..files.features import Column, Features, Layout, Legend, read_layer, write_features
from ..files.staging import Staging
from ..learn.curve_samples import near
from ..learn.grain_sizes import in_phi
from ..learn.places import Places
from ..learn.stations import Stations
from ..rasters.styles import class_colours
from ..reports.inversion import inversion_report
from ..survey.frequencies import frequency_name
from ..survey.half_swaths import IDENTITY, HalfSwaths, Stacking
from ..survey.index import Survey
from ..survey.medians import medians_of_others
from ..tools.angular import Calibration, InvertGrainSize
from ..work import Work

_BATCH = 1000  # Curves
_COLUMNS = (
    Column("mean_phi", float, 2), Column("mean_mm", float, 4), Column("phi_from", float, 2), Column("phi_to", float, 2),
    Column("sediment", str), Column("misfit", float, 2), Column("basis", str),
)  # fmt: skip


def run(tool: InvertGrainSize, work: Work) -> Calibration:
    work, cautions = work.noting()
    survey = Survey.open(tool.input)
    nearest = min(reversed(survey.frequencies), key=lambda f: abs(f - np.clip(f, *FREQUENCIES)) if f else np.inf)
    survey = survey.at(nearest if tool.frequency is None else tool.frequency)
    frequency, basis = survey.frequencies[0], _basis(tool, survey.frequencies[0], work)
    stacking = replace(Stacking.of(survey, tool.pings, work), intensity=True)
    curves = stacking.gather(work.part(0, 0.3))
    curves, inversion = curves[usable(curves.levels)], Inversion.at(frequency)
    if not len(curves):
        raise BenthoscopeError(f"No half-swath has {FEWEST_ANGLES} angles beyond {STEEPEST} degrees. Use wider swaths.")
    offset, tested = _calibrated(tool, survey, curves, inversion, work) if tool.samples else (tool.offset or 0.0, None)

    batches = np.array_split(np.arange(len(curves)), 1 + len(curves) // _BATCH)
    parts = work.part(0.3, 0.6).map(lambda rows: inversion(curves.levels[rows] + offset), batches)
    found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    misfit, name = np.median(found["misfit"]), frequency_name(frequency)
    summary = (
        f"{len(curves):,} half-swaths at {name}, with an offset of {offset:+.1f} dB: {basis}. "
        f"The median misfit is {misfit:.1f} dB."
    )
    work.log(summary)
    if misfit > 3:
        work.warn("The model fits these curves poorly, so the sizes mean little. The offset may be wrong.")
    names = [*reversed(HARD_BOTTOMS), *(name for name in dict.fromkeys(sediments()) if name not in HARD_BOTTOMS)]
    colours = dict(zip(names, class_colours(len(names))[::-1], strict=True))
    legend = Legend("sediment", {name: colour for name, colour in colours.items() if name in set(found["sediment"])})
    with Staging() as staging:
        if tool.report:
            page = inversion_report(
                summary, cautions, inversion, frequency, curves.levels + offset, found, names, tested
            )
            page.write(staging, tool.report)
        features = (
            Features(stacking.identity(curves[rows]) | part | {"basis": basis}, curves[rows].polygons())
            for rows, part in zip(batches, parts, strict=True)
        )
        write_features(
            staging, tool.output, Layout("Polygon", survey.projection.crs, [*IDENTITY, *_COLUMNS], legend), features
        )
        work.advance(1)
    return Calibration(float(offset))


def _basis(tool: InvertGrainSize, frequency: float, work: Work) -> str:
    """What the result rests on, or an error if that is too little."""
    if not frequency:
        raise BenthoscopeError("The survey's frequency is unknown. Correct the files again, giving their FREQUENCY.")
    faults = []
    if not FREQUENCIES[0] <= frequency <= FREQUENCIES[1]:
        faults.append(f"The model holds from 10 to 100 kHz, and these lines are at {frequency_name(frequency)}.")
    if tool.offset is None and not tool.samples:
        faults.append("The levels need calibration: give OFFSET (0 if they have it), or SAMPLES of known grain size.")
    if faults and not tool.extrapolate:
        raise BenthoscopeError(" ".join([*faults, "Turn EXTRAPOLATE on for sizes that only rank the seabed."]))
    if faults:
        work.warn(" ".join(["These sizes are extrapolated, and are not measurements.", *faults]))
        return "extrapolated, not measured"
    return "calibrated by samples" if tool.offset is None else "calibrated by the given offset"


def _calibrated(
    tool: InvertGrainSize, survey: Survey, curves: HalfSwaths, inversion: Inversion, work: Work
) -> tuple[float, NDArray | None]:
    """The offset, and each sample's size as measured and as estimated without it."""
    if not (tool.samples and tool.field):
        raise BenthoscopeError("Choose the FIELD of the samples that holds their grain size.")
    stations = Stations.read(read_layer(tool.samples), tool.field, None, survey.projection.crs, False, work)
    phi, places = in_phi(stations, tool.unit), Places.of(stations.shapes, 1, 2 * float(np.median(curves.along)), 50)
    rows, found = near(curves, places.positions, tool.radius * survey.projection.unit)
    owners = places.stations[found]
    used = np.intersect1d(owners, np.flatnonzero((phi >= GRAIN_SIZES[0]) & (phi <= GRAIN_SIZES[1])))
    left = f"of {len(phi):,} samples lie off the survey, or outside the model's sizes of 0.002 to 2 mm"
    if not len(used):
        raise InputError(stations.layer, f"all {left}. Check their CRS, and the UNIT.")
    if len(used) < len(phi):
        off = len(phi) - len(np.unique(owners))
        work.warn(f"{len(phi) - len(used):,} {left}, and were left out. {off:,} of those lie off the survey.")
    touching = sparse.csr_matrix((np.ones(len(rows), np.float32), (owners, rows)), (len(phi), len(curves)))[used]
    seen, filled = np.isfinite(curves.levels).astype(np.float32), np.nan_to_num(curves.levels)
    batches = np.array_split(np.arange(len(used)), 1 + len(used) // _BATCH)

    def levels(some: NDArray) -> NDArray:
        counts = touching[some] @ seen
        return np.asarray(touching[some] @ filled / np.where(counts > 0, counts, np.nan))

    offsets = np.concatenate([inversion.offsets(levels(some), phi[used[some]]) for some in batches])
    offset = float(np.median(offsets)) if tool.offset is None else tool.offset
    if tool.offset is None and len(used) < 3:
        work.warn(f"The offset rests on {len(used)} samples, too few to test it.")
        return offset, None
    held_out = medians_of_others(offsets) if tool.offset is None else np.full(len(used), offset)
    estimated = np.concatenate([inversion(levels(some) + held_out[some, None])["mean_phi"] for some in batches])
    estimated = np.nan_to_num(estimated, nan=GRAIN_SIZES[0])
    error, spread = np.sqrt(np.mean((estimated - phi[used]) ** 2)), phi[used].std()
    tell = work.warn if error > max(spread, 0.5) else work.log
    tell(
        f"At {len(used):,} held-out samples the RMS error is {error:.2f} phi, where their mean size alone would give "
        f"{spread:.2f}. The offsets that they ask for have a standard deviation of {offsets.std():.1f} dB."
    )
    return offset, np.array([phi[used], estimated])
