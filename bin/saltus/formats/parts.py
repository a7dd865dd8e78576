"""What names say of entries that are parts of an element: an LTR, what lies between the LTRs, or a LINE's end."""

import re
from collections import defaultdict
from collections.abc import Iterable

# Repbase has Copia-1_AT-LTR and ATCOPIA4I, Dfam MER41-int, and EDTA and LTR_retriever _LTR and _INT.
_PART = re.compile(r"(.+?)(?:[-_]?(?P<ltr>LTR)|[-_](?i:(?P<lower>ltr)|int|i)|(?<=\d)I)")
_LINE_PART = re.compile(r"(.+)_(?:5end|orf2|3end)")  # Dfam's
_PLACE = re.compile(r"(.+):(\d+)\.\.(\d+)")


def pair_parts(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """For each internal entry that has its LTR among `names`: that LTR's name, and the element's."""
    known = dict.fromkeys(names)
    ltrs: dict[str, str] = {}
    beside: dict[tuple[str, int], list[str]] = defaultdict(list)
    internals = []
    for name in known:
        if found := _PART.fullmatch(name):
            if found["ltr"] or found["lower"]:
                ltrs.setdefault(found[1], name)
                for edge in _edges(found[1], 1):
                    beside[edge].append(name)
            else:
                internals.append((name, found[1]))
        elif name.endswith("I") and f"{name[:-1]}LTR" in known:  # ATCOPIA8AI; alone, such an I may be any letter
            internals.append((name, name[:-1]))
    pairs = {}
    for name, stem in internals:
        # LTR_retriever names each part by its place, and Dfam gives an LTR no suffix.
        adjacent = [ltr for edge in _edges(stem, 0) for ltr in beside[edge]]
        if ltr := ltrs.get(stem) or (stem if stem in known else next(iter(adjacent), None)):
            pairs[name] = ltr, stem
    return pairs


def _edges(stem: str, outward: int) -> list[tuple[str, int]]:
    if not (place := _PLACE.fullmatch(stem)):
        return []
    first, last = sorted((int(place[2]), int(place[3])))
    return [(place[1], first - outward), (place[1], last + outward)]


def stem_of(name: str) -> str:
    return found[1] if (found := _PART.fullmatch(name) or _LINE_PART.fullmatch(name)) else name
