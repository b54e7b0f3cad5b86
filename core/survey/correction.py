"""From a sonar file's pings to stored lines: placing the beams, and applying the sonar equation."""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from ..about import version
from ..acoustics.sonar_equation import SAMPLED, Levels, beam_geometry, sonar_terms
from ..acoustics.water import Water, francois_garrison, temperature_from_speed
from ..compiled import DEGREE, NAN, ONE, f4, kernel, span
from ..errors import InputError
from ..files.crs import vessel_frames
from ..sonar.recording import Recording, Swaths
from ..sonar.records import stretches
from ..work import checkpoint
from .frequencies import EXACT, SECTORED, group_bands
from .index import line_name
from .intake import FileOutcome, Intake, NewLine, Profile, blocks
from .line import TABLES
from .line_writer import LineWriter
from .medians import running_median
from .provenance import describe_calibration, describe_corrections
from .slopes import depth_gradients

_WIDEST = f4(11.4)  # The tangent of 85 degrees
_DEEPEST = 12_000.0
_NO_BACKSCATTER = "it holds no backscatter. Export it again with the beams' amplitudes."


@dataclass
class _Tally:
    """Counts of beams, for warnings and for saying why a file gave nothing."""

    accepted: int = 0
    with_level: int = 0
    stored: int = 0
    on_raster: int = 0


def placed_pings(recording: Recording) -> NDArray:
    """Which pings have a position and a heading. It is an error if the file is of no use."""
    pings = recording.pings
    if not recording.has_backscatter:
        raise InputError(recording.path, _NO_BACKSCATTER)
    if np.isnan(pings["longitude"]).all():
        raise InputError(
            recording.path, "it has no positions for its pings. Merge the navigation in, and export it again."
        )
    if np.isnan(pings["heading"]).all():
        raise InputError(recording.path, "its pings have no heading. Merge the heading in, and export it again.")
    return np.asarray(np.isfinite(pings["longitude"] + pings["heading"]))


def correct_recording(recording: Recording, intake: Intake) -> FileOutcome:
    """Store one line for each of the file's frequencies."""
    pings, placed = recording.pings, placed_pings(recording)
    usable = np.flatnonzero(placed & ~pings["ignored"] & (pings["beams"] > 0))
    if len(usable) == 0:
        raise InputError(recording.path, "every ping in it is flagged as rejected. Export it with accepted pings.")
    tolerance = SECTORED if recording.levels == Levels.KONGSBERG else EXACT
    low, high = (pings[edge][usable].astype(float).round(3) for edge in ("low", "high"))
    groups = group_bands(low, high, tolerance)
    if groups.max() == 1 and not low.all():  # Pings that lack their frequency, in a file that has only one.
        groups[:], low = 0, np.where(low > 0, low, low.max())

    tally, lines = _Tally(), []
    for group in range(groups.max() + 1):
        members = groups == group
        band = (float(low[members].min()), float(high[members].max()))
        band = band if band[0] else (intake.frequency or 0.0,) * 2
        if line := _correct_line(recording, usable[members], band, tolerance, intake, tally):
            lines.append(line)
    if not lines:
        cause = _NO_BACKSCATTER
        if tally.with_level or not tally.accepted:
            cause = "it has no accepted beams with depths and across-track distances. Export it as multibeam data."
        raise InputError(recording.path, cause)

    counts = {
        "pings had no position or heading, and were dropped.": (~placed).sum(),
        "beams had no backscatter, and were dropped.": tally.accepted - tally.with_level,
        "beams were impossibly placed or in shadow, and were dropped.": tally.with_level - tally.stored,
    }
    warnings = [*recording.warnings, *(f"{count:,} {what}" for what, count in counts.items() if count)]
    if intake.bathymetry and not tally.on_raster:
        warnings.append("the bathymetry raster does not cover it, so its slopes come from the soundings.")
    return FileOutcome(recording.path, recording.sonar, tuple(lines), tuple(warnings))


def _correct_line(
    recording: Recording, members: NDArray, band: tuple[float, float], tolerance: float, intake: Intake,
    tally: _Tally,
) -> NewLine | None:  # fmt: skip
    pings, path = recording.pings[members], recording.path
    frames = vessel_frames(intake.projection.crs, pings["longitude"], pings["latitude"], pings["heading"])
    if not np.isfinite(frames).all():
        raise InputError(path, f"it lies outside '{intake.projection.name}'. Choose a CRS that covers it.")
    origin = (float(frames[len(frames) // 2, 0, 0].round()), float(frames[len(frames) // 2, 0, 1].round()))
    frames[:, 0] -= origin

    profile, all_beams, used = Profile(), recording.pings["beams"].sum(), []
    with LineWriter(
        intake.folder / line_name(path, intake, band, version()), intake.projection, origin, intake.keep_terms
    ) as writer:
        for window, core in blocks(len(pings), int(pings["beams"].sum())):
            swaths = recording.read(members[window])
            soundings, terms, on_raster = _correct_block(swaths, recording.levels, frames[window], origin, intake)
            intake.calibrate(soundings, sum(band) / 2)
            used.append(swaths.settings[core, 0][-(window.start + core.start) % 4 :: 4])
            first = swaths.first[core.start : core.stop + 1]
            samples = slice(-(-first[0] // SAMPLED), -(-first[-1] // SAMPLED))
            profile.add_terms(soundings["angle"][::SAMPLED][samples], terms[:, samples])
            soundings = {name: values[first[0] : first[-1]] for name, values in soundings.items()}
            keep, counts, accepted, with_level = _usable(
                first - first[0], *(soundings[name] for name in ("depth", "recorded", "incidence"))
            )
            soundings = soundings if counts.sum() == len(keep) else _kept(soundings, keep)
            profile.add_levels(soundings["incidence"], soundings["backscatter"])
            fields = {name: pings[name][window][core] for name in ("time", "head", "mode")}
            writer.append({"number": members[window][core], **fields}, counts, soundings)
            tally.accepted += accepted
            tally.with_level += with_level
            tally.stored += len(soundings["x"])
            tally.on_raster += on_raster
            checkpoint(tally.accepted / all_beams)
        corrections = describe_corrections(recording.levels, profile.known(), intake, tally.on_raster > 0)
        source = "The mean intensity of each beam's seabed-image samples." if recording.image else "Each beam's own."
        corrections = {"levels": source, **corrections, **describe_calibration(intake, sum(band) / 2)}
        history = {"sonar": recording.sonar, "water": asdict(intake.water), "corrections": corrections}
        written = writer.finish(path.stem, path, band, tolerance, history, intake.screening)
    return NewLine(written, corrections, profile, _changes(pings, np.concatenate(used))) if written else None


def _changes(pings: NDArray, settings: NDArray) -> tuple[str, ...]:
    """Heads and swaths take turns with settings of their own, so only what each one does later counts."""
    names = {"source_level": "power", "gain": "gain", "pulse": "pulse length"}
    first, later = settings[:1], settings[1:]  # Every fourth ping is of the first one's head and swath.
    changes = [("mode", (pings["mode"][4:] != pings["mode"][:-4]).any())]
    with np.errstate(invalid="ignore", over="ignore"):
        for name, word in names.items():
            changes.append(
                (word, (abs(later[name] - first[name]) > (0.3 * first[name] if name == "pulse" else 1)).any())
            )
    return tuple(word for word, changed in changes if changed)


def _correct_block(
    swaths: Swaths, levels: Levels, frames: NDArray, origin: tuple[float, float], intake: Intake
) -> tuple[dict[str, NDArray], NDArray, int]:
    """The stored columns of every beam, the terms of a sample of them, and how many slopes came from the raster."""
    unit, first, settings = intake.projection.unit, swaths.first, swaths.settings
    altitude = _altitudes(swaths)
    usual_draft = running_median(swaths.draft[:, None].copy(), 8, 1)[:, 0]
    draft = np.where(abs(swaths.draft - usual_draft) < altitude, swaths.draft, usual_draft)
    speed = np.nan_to_num(settings["sound_speed"][:, 0], nan=1500)
    offset = np.broadcast_to(swaths.offset, draft.shape).astype(np.float32)
    x, y, tangent = _place(first, frames, draft, offset, altitude, swaths.depth, swaths.across, swaths.along)
    distance, steering = _ranges(first, draft, speed, swaths.depth, tangent, swaths.travel_time, swaths.steering)
    track = frames[:, 0, 0] + 1j * frames[:, 0, 1]
    gradients = depth_gradients(first, track, altitude * unit, x, y, swaths.depth, tangent, unit)
    on_raster = intake.prefer_raster(gradients, origin, x, y)
    starboard = frames[:, 2] / np.hypot(*frames[:, 2].T)[:, None]
    angle, incidence, projection = beam_geometry(first, starboard, tangent, swaths.bending, *gradients)
    if not on_raster and (hidden := np.isnan(incidence) & np.isfinite(tangent)).any():
        gradients[:, hidden] = 0  # The sonar saw them, so it is the slope that is wrong, as on a wall.
        angle, incidence, projection = beam_geometry(first, starboard, tangent, swaths.bending, *gradients)
    settings["absorption"] = _absorption(settings, levels, intake.water, draft + altitude / 2)
    stride = 1 if intake.keep_terms else SAMPLED
    strength, terms = sonar_terms(
        int(levels), settings, first, swaths.sector, distance, projection, steering, swaths.level, stride
    )
    soundings = {
        "x": x, "y": y, "depth": swaths.depth, "angle": angle, "incidence": incidence,
        "backscatter": strength, "recorded": swaths.level,
        "beam": swaths.beam, "sector": swaths.sector,
    }  # fmt: skip
    if intake.keep_terms:
        soundings["terms"] = np.ascontiguousarray(terms.T).view(TABLES["terms"])[:, 0]
    return soundings, terms[:, :: SAMPLED // stride], on_raster


def _kept(columns: dict[str, NDArray], keep: NDArray) -> dict[str, NDArray]:
    """The kept values of each column. Rejected beams are few or in runs, so whole stretches are moved."""
    padded = np.concatenate([[False], keep, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)
    return {name: stretches(values, edges[:, 0], edges[:, 1] - edges[:, 0]) for name, values in columns.items()}


def _altitudes(swaths: Swaths) -> NDArray:
    """The sonar's height over the seabed: a median over some beams and then pings, so wild ones do not count."""
    some = swaths.first[:-1] + np.diff(swaths.first) * np.array([[0.25], [0.5], [0.75]])
    heights = swaths.depth[some.astype(int).T] - swaths.draft[:, None]
    heights[~((heights > 0) & (heights < _DEEPEST))] = np.nan
    left, middle, right = running_median(np.ascontiguousarray(heights), 8, 1).T
    altitude = np.fmax(np.fmin(left, right), np.fmin(np.fmax(left, right), middle))
    return np.where(np.isnan(altitude), _DEEPEST, altitude.astype(float))


def _absorption(settings: NDArray, levels: Levels, water: Water, depth: NDArray) -> NDArray | float:
    """The water's absorption for each ping and sector, or NaN to keep the sonar's own.

    Kongsberg's own comes from a profile of the water, so it beats a guess from the surface. R2Sonic's is
    only a setting of the receiver.
    """
    if water.temperature is None and levels != Levels.R2SONIC:
        return np.nan
    # Once for each stretch of pings whose frequencies, speed of sound and depth hardly change.
    speed, depth = np.nan_to_num(settings["sound_speed"][:, :1], nan=1500).round(), (depth / 25).round()[:, None] * 25
    conditions = np.vstack([settings["frequency"].T, speed.T, depth.T])
    changed = np.append(True, (conditions[:, 1:] != conditions[:, :-1]).any(axis=0))
    temperature = (
        temperature_from_speed(speed[changed], water.salinity) if water.temperature is None else water.temperature
    )
    with np.errstate(invalid="ignore", over="ignore"):
        absorption = francois_garrison(
            settings["frequency"][changed],
            temperature,
            water.salinity,
            depth[changed].clip(0, _DEEPEST),
            water.ph,
        )
    return absorption[np.cumsum(changed) - 1]


@kernel
def _place(
    first: NDArray, frames: NDArray, draft: NDArray, offset: NDArray, altitude: NDArray, depth: NDArray,
    across: NDArray, along: NDArray,
) -> tuple[NDArray, NDArray, NDArray]:  # fmt: skip
    """Each beam's position and the tangent of its angle; NaN if it is rejected or cannot be where it says."""
    x, y, tangent = np.empty(len(depth), "f4"), np.empty(len(depth), "f4"), np.empty(len(depth), "f4")
    for ping in range(len(draft)):
        frame, top, deepest = frames[ping], draft[ping], f4(5 * altitude[ping])
        for beam in span(first, ping):
            height, side = depth[beam] - top, across[beam] - offset[ping]
            sound = (height < deepest) & (abs(side) < _WIDEST * height) & (abs(along[beam]) < f4(200) + deepest)
            tangent[beam] = side / height if sound else NAN
        x0, ahead, right = f4(frame[0, 0]), f4(frame[1, 0]), f4(frame[2, 0])
        for beam in span(first, ping):
            x[beam] = x0 + (ahead * along[beam] + right * across[beam]) if tangent[beam] == tangent[beam] else NAN
        y0, ahead, right = f4(frame[0, 1]), f4(frame[1, 1]), f4(frame[2, 1])
        for beam in span(first, ping):
            y[beam] = y0 + (ahead * along[beam] + right * across[beam])
    return x, y, tangent


@kernel
def _ranges(
    first: NDArray, draft: NDArray, speed: NDArray, depth: NDArray, tangent: NDArray, time: NDArray,
    steering: NDArray,
) -> tuple[NDArray, NDArray]:  # fmt: skip
    """Each beam's range and the cosine of its steering: as recorded, or else from where it landed."""
    distance, cosine = np.empty(len(depth), "f4"), np.empty(len(depth), "f4")
    for ping in range(len(draft)):
        top, half_speed = draft[ping], f4(speed[ping] / 2)
        for beam in span(first, ping):
            secant = np.sqrt(ONE + tangent[beam] * tangent[beam])
            straight, timed = (depth[beam] - top) * secant, time[beam] * half_speed
            distance[beam] = timed if (timed > f4(0.5) * straight) & (timed < f4(2) * straight) else straight
            u = steering[beam] * steering[beam] * (DEGREE * DEGREE)
            series = ONE - u * (f4(1 / 2) - u * (f4(1 / 24) - u * (f4(1 / 720) - u * f4(1 / 40320))))
            cosine[beam] = series if u < f4(2.2) else ONE / secant
    return distance, cosine


@kernel
def _usable(first: NDArray, depth: NDArray, level: NDArray, incidence: NDArray) -> tuple[NDArray, NDArray, int, int]:
    """Which beams to keep, how many in each ping, and how many were accepted and also had a level."""
    keep, counts = np.empty(len(depth), np.bool_), np.zeros(len(first) - 1, np.int64)
    accepted = with_level = 0
    for ping in range(len(counts)):
        count = 0
        for beam in span(first, ping):
            measured = (depth[beam] == depth[beam]) & (abs(level[beam]) < f4(300))
            accepted += depth[beam] == depth[beam]
            with_level += measured
            keep[beam] = measured & (incidence[beam] < f4(90))
            count += keep[beam]
        counts[ping] = count
    return keep, counts, accepted, with_level
