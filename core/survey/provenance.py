"""What was done about each term of the sonar equation, in words for the report and the stored line."""

from collections.abc import Iterable

from ..acoustics.sonar_equation import TERMS, Levels
from .intake import Intake

_BY_SONAR = "Applied by the sonar, and kept."
_WHEN_KNOWN = {
    Levels.R2SONIC: (
        "Subtracted, with a nominal receiver sensitivity.",
        "The sonar's fixed and time-varying gain was undone.",
        "Added, as 40 log R.",
        "Added, by Francois and Garrison, {water}.",
        "Subtracted: the smaller of the pulse- and beam-limited areas on the sloping seabed.",
        "The sonar applies none.",
    ),
    Levels.KONGSBERG: (
        _BY_SONAR,
        _BY_SONAR,
        _BY_SONAR,
        "The sonar's own was replaced by Francois and Garrison's, {water}.",
        "The sonar's area on a flat seabed was replaced by that on the sloping seabed.",
        "Kongsberg's Lambert and specular model was undone wherever the levels had it.",
    ),
}
_NEEDS = (
    "the source level",
    "the receiver's settings",
    "ranges",
    "the frequency or the sonar's absorption",
    "the pulse length, a beam width or the range to normal incidence",
    "what shows whether Kongsberg's model is in the levels, or that model's values",
)
_SCALE = {
    Levels.R2SONIC: "Relative: the file does not state the receiver's sensitivity.",
    Levels.KONGSBERG: "As good as the maker's calibration.",
    Levels.UNKNOWN: "Relative: nothing is known of this sonar's calibration.",
}


def describe_corrections(levels: Levels, known: Iterable[float], intake: Intake, raster: bool) -> dict[str, str]:
    """`known` is the share of soundings for which each term could be worked out."""
    water = intake.water
    heat = "the temperature that the speed of sound gives" if water.temperature is None else f"{water.temperature:g} °C"
    words = {}
    for index, (term, share) in enumerate(zip(TERMS, known, strict=True)):
        if levels == Levels.UNKNOWN:
            words[term] = "Left as recorded: this sonar's settings are missing or are not read."
        elif term == "absorption" and levels == Levels.KONGSBERG and water.temperature is None:
            words[term] = "Left as recorded: the sonar's own is kept unless you give a water temperature."
        elif share == 0:
            words[term] = f"Left as recorded: the settings read from the file lack {_NEEDS[index]}."
        else:
            words[term] = _WHEN_KNOWN[levels][index].format(water=f"at {heat} and salinity {water.salinity:g}")
            if share < 0.995:
                words[term] += f" Left as recorded for some pings, which lack {_NEEDS[index]}."
    return {
        **words,
        "beam patterns": "Left as recorded: sonar files do not hold them.",
        "incidence": describe_incidence(intake, raster),
        "scale": _SCALE[levels],
    }


def describe_calibration(intake: Intake, frequency: float) -> dict[str, str]:
    if intake.calibration is None:
        return {}
    if intake.calibration.curve(frequency) is None:
        return {"calibration": f"None: {intake.calibration.name} has no curve for this frequency."}
    return {"calibration": f"Added from {intake.calibration.name}.", "scale": "As good as that calibration."}


def describe_incidence(intake: Intake, raster: bool) -> str:
    if intake.bathymetry and raster:
        return f"From the slope of {intake.bathymetry.path.name}, and of the soundings outside it."
    return "From the slope of the soundings."
