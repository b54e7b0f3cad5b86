"""Class labels as people type them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ..files.cells import as_text
from ..work import Work

_WHOLE = re.compile(r"-?\d+\.0*")


def label_of(value: object) -> str:
    """Text for any attribute. 2, 2.0, '2' and '2.0' are one label, and a missing value is empty."""
    text = " ".join(as_text(value).split())
    return text.partition(".")[0] if _WHOLE.fullmatch(text) else text


def spelling(label: str) -> str:
    """What two labels share if they are the same word. Case matters in codes: Folk's mS and MS differ."""
    letters = {letter for letter in label.casefold() if letter.isalpha()}
    return label if len(label) < 3 or letters <= set("gmsczrfv") else label.casefold()


def unify(labels: Sequence[str], known: Iterable[str], work: Work) -> list[str]:
    """Give each word one spelling: a `known` one, or else the most frequent. Whatever is merged is logged.

    Codes that differ only in case are kept apart, and are logged too.
    """
    known, counts = list(known), Counter(filter(None, labels))
    chosen: dict[str, str] = {}
    for label in [*known, *(label for label, _ in counts.most_common())]:
        chosen.setdefault(spelling(label), label)
    renamed = {label: label if label in known else chosen[spelling(label)] for label in counts}
    if merged := [f"'{label}' as '{name}' ({counts[label]})" for label, name in renamed.items() if label != name]:
        work.warn(f"Labels that differ only in letter case were merged: {', '.join(merged)}.")
    alike = defaultdict(list)
    for name in dict.fromkeys([*renamed.values(), *known]):
        alike[re.sub(r"[\s_]", "", name.casefold())].append(f"'{name}' ({counts[name]})")
    if near := [" and ".join(names) for names in alike.values() if len(names) > 1]:
        work.warn(f"These labels are nearly the same, but were kept apart: {'; '.join(near)}.")
    return [renamed.get(label, "") for label in labels]
