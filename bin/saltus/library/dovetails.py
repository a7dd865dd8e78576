"""Entries that overlap end to start, as the 5' end, ORF2 and 3' end of L1 do in Dfam."""

from collections import defaultdict
from typing import NamedTuple

import edlib

from saltus.dna import reverse_complement
from saltus.formats.library import Entry, Part
from saltus.formats.parts import stem_of
from saltus.library.elements import loose_entries, with_elements
from saltus.library.matcher import masked

SHORTEST_OVERLAP = 80  # more than the ends that unrelated elements of one superfamily share
LONGEST_OVERLAP = 500  # Dfam's are 150; entries that share much more are relatives
SHORTEST_OVERHANG = 200  # an entry that adds less is a variant of the other
MOST_DIVERGENCE = 0.15  # Dfam's oldest 3' ends are this far from their ORF2
MOST_MASKED = 0.2  # of an overlap: tails and microsatellites join nothing
SEED = 12


class Strand(NamedTuple):
    entry: Entry
    reverse: bool
    sequence: bytes


class Overlap(NamedTuple):
    """Of the end of `before` with the start of another entry."""

    before: Strand
    length: int  # on `before`
    divergence: float


def join_dovetails(library: list[Entry]) -> list[Entry]:
    """Each last part gives one element, and its name. Like subfamilies of L1, elements may share earlier parts."""
    # An LTR ends one element and starts another, so an overlap of LTR entries does not make them one.
    loose = [entry for entry in loose_entries(library) if not entry.label.upper().startswith("LTR")]
    strands = [Strand(entry, False, entry.sequence) for entry in loose]
    strands += [Strand(entry, True, reverse_complement(entry.sequence)) for entry in loose]
    overlaps = _find_overlaps(strands)
    continued = {overlap.before for found in overlaps.values() for overlap in found}
    elements: list[Entry] = []
    used: set[str] = set()
    for last in strands:
        if last in overlaps and last not in continued and last.entry.name not in used:
            element = _trace_back(last, overlaps)
            names = {part.name for part in element.parts}
            # On the reverse strand, the elements that are already joined show again from their other end.
            if not last.reverse or used.isdisjoint(names):
                elements.append(element)
                used |= names
    return with_elements(library, elements)


def _find_overlaps(strands: list[Strand]) -> dict[Strand, list[Overlap]]:
    """For each strand, those that run into its start."""
    starting_with = defaultdict(list)
    for strand in strands:
        for at in range(0, SHORTEST_OVERLAP - SEED, SEED // 2):
            starting_with[strand.sequence[at : at + SEED]].append(strand)
    overlaps = defaultdict(list)
    for before in strands:
        tail = before.sequence[SHORTEST_OVERHANG:][-LONGEST_OVERLAP:]
        seeds = (tail[at : at + SEED] for at in range(len(tail) - SEED + 1))
        for after in dict.fromkeys(strand for seed in seeds for strand in starting_with.get(seed, ())):
            if _may_join(before.entry, after.entry) and (overlap := _overlap(before, tail, after)):
                overlaps[after].append(overlap)
    return dict(overlaps)


def _may_join(one: Entry, other: Entry) -> bool:
    orders = {entry.label.lower().partition("/")[0] for entry in (one, other)} - {"", "unknown"}
    return one.name != other.name and len(orders) <= 1


def _overlap(before: Strand, tail: bytes, after: Strand) -> Overlap | None:
    probe = after.sequence[:SHORTEST_OVERLAP]
    places = edlib.align(probe, tail, "HW", "locations", int(2 * MOST_DIVERGENCE * len(probe)))["locations"]
    if not places:
        return None
    shared = tail[places[0][0] :]
    if not SHORTEST_OVERLAP <= len(shared) <= len(after.sequence) - SHORTEST_OVERHANG:
        return None
    edits = edlib.align(shared, after.sequence, "SHW", k=int(MOST_DIVERGENCE * len(shared)))["editDistance"]
    if edits < 0 or masked(shared).count(b"N") > MOST_MASKED * len(shared):
        return None
    return Overlap(before, len(shared), edits / len(shared))


def _trace_back(last: Strand, overlaps: dict[Strand, list[Overlap]]) -> Entry:
    """At each step a part of the same name wins (L1HS_5end for L1HS_3end), or else the closest."""
    stem = stem_of(last.entry.name)
    first, sequence = last, last.sequence
    parts = [Part(last.entry.name, 0, last.reverse)]
    while options := [o for o in overlaps.get(first, ()) if all(o.before.entry.name != part.name for part in parts)]:
        best = min(options, key=lambda overlap: (stem_of(overlap.before.entry.name) != stem, overlap.divergence))
        first = best.before
        overhang = first.sequence[: -best.length]
        sequence = overhang + sequence
        shifted = [part._replace(start=part.start + len(overhang)) for part in parts]
        parts = [Part(first.entry.name, 0, first.reverse), *shifted]
    return Entry(last.entry.name, sequence, last.entry.label, parts=tuple(parts))
