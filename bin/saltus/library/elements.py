"""Whole elements in place of the library entries that are their parts."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from saltus.formats.library import Entry, Part
from saltus.formats.parts import stem_of
from saltus.library.matcher import GenomeMatches
from saltus.library.termini import find_ltrs
from saltus.table import between


def loose_entries(library: list[Entry]) -> list[Entry]:
    """Those that may be parts: not joined yet, without two LTRs, and not one of a family's several sequences."""
    sequences = Counter(entry.name for entry in library)
    single = [entry for entry in library if sequences[entry.name] == 1]
    return [entry for entry in single if not entry.parts and not find_ltrs(entry.sequence)]


def with_elements(library: list[Entry], elements: list[Entry]) -> list[Entry]:
    """An element comes named as one of its parts. It takes that one's place, and drops its suffix if it can."""
    by_name = {element.name: element for element in elements}
    used = {part.name for element in elements for part in element.parts}
    taken = {entry.name for entry in library} - (used - by_name.keys())
    joined = []
    for entry in library:
        if entry.name in by_name:
            name = entry.name if stem_of(entry.name) in taken else stem_of(entry.name)
            taken.add(name)
            joined.append(by_name[entry.name]._replace(name=name))
        elif entry.name not in used:
            joined.append(entry)
    return joined


class Home(NamedTuple):
    element: Entry
    part: Part


def homes_of_parts(library: list[Entry]) -> dict[str, list[Home]]:
    """By the part's name. Several elements may share a part."""
    homes = defaultdict(list)
    for element in library:
        for part in element.parts:
            homes[part.name].append(Home(element, part))
    return dict(homes)


def lift_hits(hits: GenomeMatches, before: list[Entry], library: list[Entry]) -> GenomeMatches:
    """Hits on the library as it was `before` some entries were joined, as hits on what it is now."""
    families = dict.fromkeys(entry.name for entry in before)
    numbers = {name: number for number, name in enumerate(dict.fromkeys(entry.name for entry in library))}
    unchanged = set(before)
    homes = homes_of_parts([entry for entry in library if entry not in unchanged])
    rows = []
    for old, name in enumerate(families):
        for element, part in homes.get(name, ()):
            rows.append((old, numbers[element.name], part.start, part.reverse, len(element.sequence)))
        if name not in homes:
            rows.append((old, numbers[name], 0, False, 0))
    moves = np.array(rows, np.int64).reshape(-1, 5)
    hit, move = between(moves[:, 0], hits.family, hits.family)
    hits, (_, family, offset, flip, element_length) = hits[hit], moves[move].T
    return replace(
        hits,
        family=family,
        te_start=offset + np.where(flip, hits.te_length - hits.te_end, hits.te_start),
        te_end=offset + np.where(flip, hits.te_length - hits.te_start, hits.te_end),
        te_length=np.where(element_length > 0, element_length, hits.te_length),
        reverse=hits.reverse ^ (flip > 0),
    )
