"""Lists of classes with their colours: the usual schemes, and the user's own."""

import re
from pathlib import Path

from matplotlib.colors import to_hex

from ..errors import InputError
from ..files.tables import find_table
from ..learn.stations import MOST_CLASSES
from ..rasters.styles import class_colours, distinct_colours
from ..reports.grain_size import FOLK_COLOURS
from ..samples import sediment
from ..samples.labels import label_of

_ROCK = {"rock and boulders": "#7a1f1f"}
_COLUMNS = {
    "name": ("classname", "name", "label", "class", "habitat", "sediment", "substrate", "category", "code"),
    "colour": ("colour", "color", "hex", "hexcolour", "hexcolor", "rgb"),
}


def scheme(name: str) -> dict[str, str]:
    """The labels are those that `grainsize` gives."""
    if name in ("Folk 5", "Folk 7"):
        labels = (sediment.FOLK_5 if name == "Folk 5" else sediment.FOLK_7).values()
        return {label: FOLK_COLOURS.get(label, FOLK_COLOURS["mud"]) for label in labels} | _ROCK
    names, colours = {
        "Folk 15": (list(dict.fromkeys(code for row in sediment.FOLK for code in row)), distinct_colours),
        "Shepard": (list(sediment.SHEPARD), distinct_colours),
        "Wentworth": (list(sediment.WENTWORTH.values())[::-1], class_colours),
    }[name]
    return dict(zip(names, colours(len(names)), strict=True))


def read_scheme(path: Path) -> dict[str, str]:
    """A class without a colour has an empty one."""
    table = find_table(path, _COLUMNS, fewest=1)
    if table is None or "name" not in table.columns:
        raise InputError(path, "no column is headed 'name' or 'class'. Put that above the classes, in CSV or XLSX.")
    sheet = table.whole()
    names = [label_of(cell) for cell in sheet.texts(table.columns["name"])]
    colours = sheet.texts(table.columns["colour"]) if "colour" in table.columns else [""] * len(names)
    classes = {name: _colour(path, typed) for name, typed in zip(names, colours, strict=True) if name}
    if not 0 < len(classes) <= MOST_CLASSES:
        raise InputError(path, f"it names {len(classes):,} classes. List from 1 to {MOST_CLASSES} of them.")
    return classes


def _colour(path: Path, typed: str) -> str:
    try:
        if channels := re.fullmatch(r"(?i)(?:rgb)?\(?(\d+)[,; ]+(\d+)[,; ]+(\d+)\)?", typed):
            return "#" + bytes(map(int, channels.groups())).hex()
        return typed and to_hex(re.sub(r"^(?=[\da-f]{6}$)", "#", typed.lower().replace(" ", "")))
    except ValueError as error:
        raise InputError(path, f"'{typed}' is not a colour. Write it like #e07810, 224 120 16 or orange.") from error
