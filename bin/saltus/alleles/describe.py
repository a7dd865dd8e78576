"""What the best explanation says of the inserted element: its parts, its structure, and what it has of LTRs."""

from dataclasses import replace
from itertools import pairwise

from saltus.alleles.explain import (
    Explanation,
    is_solo,
    missing_ends,
    skipped,
)
from saltus.alleles.lengths import undecided
from saltus.variant import Allele, Interval, Ltr, Structure

SHORTEST_DELETION = 100
LONGEST_TAIL = 100  # more bases than this outside the template are other sequence


def described(allele: Allele, rivals: list[Explanation]) -> Allele:
    """Add what the best explanation says of the element."""
    recombined = tuple(structure for structure in allele.structure if structure == Structure.ltr_recombination)
    allele = replace(allele, te_start=0, te_end=0, parts=(), structure=recombined, ltr=Ltr.none)
    if not rivals:
        return allele
    best = rivals[0]
    template, parts = best.template, best.parts
    start, end = min(part.start for part in parts), max(part.end for part in parts)
    # Where one part is inverted, the one with the 3' end gives the element's strand.
    strand = max(parts, key=lambda part: part.end if template.family else part.end - part.start).strand
    allele = replace(allele, structure=recombined or _structure(best), ltr=Ltr.whole if recombined else _ltr(rivals))
    if place := template.place:
        return replace(allele, source=Interval(place.contig, place.start + start, place.start + end, strand))
    if recombined:
        # The duplication is one of the LTRs, and is inserted too.
        start, end = (
            (max(start - allele.tsd, 0), end) if strand > 0 else (start, min(end + allele.tsd, len(template.sequence)))
        )
    elif is_solo(template, parts):
        start, end = 0, end - start
    several = parts if len(parts) > 1 else ()
    return replace(allele, family=template.family, strand=strand, te_start=start, te_end=end, parts=several)


def _structure(explanation: Explanation) -> tuple[Structure, ...]:
    template, parts = explanation.template, explanation.parts
    other_bases = explanation.length - sum(part.end - part.start for part in parts)
    signs = {
        Structure.truncated: template.family and missing_ends(template, parts) and not is_solo(template, parts),
        Structure.internal_deletion: any(skipped(*pair) >= SHORTEST_DELETION for pair in pairwise(parts)),
        Structure.composite: other_bases > LONGEST_TAIL and not explanation.is_ltr_element,
        Structure.inverted: len({part.strand for part in parts}) > 1,
    }
    return tuple(structure for structure, seen in signs.items() if seen)


def _ltr(rivals: list[Explanation]) -> Ltr:
    best = rivals[0]
    template, parts = best.template, best.parts
    if template.family:
        if not template.ltr_length:
            return Ltr.whole if best.is_ltr_element else Ltr.none
        complete = len(parts) == 1 and not missing_ends(template, parts)
    else:
        complete = best.is_ltr_element
    if not (complete or is_solo(template, parts)):
        return Ltr.partial if template.family else Ltr.none
    shorter, longer = min(rival.length for rival in undecided(rivals)), max(rival.length for rival in undecided(rivals))
    if 2 * shorter < longer:
        return Ltr.undecided
    return Ltr.whole if complete else Ltr.solo
