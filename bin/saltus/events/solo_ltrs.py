"""Solo LTRs of the reference where the sample has the whole element.

Both alleles have the LTR, so few reads are clipped, and discovery sees a vague insertion somewhere in it.
"""

from dataclasses import replace

import numpy as np

from saltus.alleles.neighbours import with_junctions
from saltus.alleles.pieces import SHORTEST_ANCHOR, links_at
from saltus.alleles.resolve import Resolver
from saltus.calling.copies import Copies
from saltus.events.verdicts import Candidate, quality
from saltus.evidence.store import Evidence
from saltus.evidence.tables import LEFT, RIGHT
from saltus.variant import Allele, Structure

EDGE_SLACK = 30  # between a junction and the annotated end of the LTR
LENGTH_SLACK = 0.15  # of the family's LTR
LEAST_PAIRS = 4  # from the flanks to the element's inside, with one from each flank


def with_whole_elements(
    candidates: list[Candidate], copies: Copies, evidence: Evidence, resolver: Resolver
) -> list[Candidate]:
    """`candidates` are the library method's."""
    result = []
    for candidate in candidates:
        allele = _across_ltr(candidate.allele, copies, evidence, resolver)
        if allele and _is_tied_to_flanks(allele, evidence):
            # The forests know no such event, and took the LTR's reads for the reference allele.
            carrier = max(candidate.call.forest_carrier, 0.5)
            call = replace(candidate.call, allele=allele, forest_carrier=carrier, forest_homozygous=0.5)
            candidate = replace(candidate, call=replace(call, quality=quality(carrier)))
        result.append(candidate)
    return result


def _across_ltr(allele: Allele, copies: Copies, evidence: Evidence, resolver: Resolver) -> Allele | None:
    """The allele with the solo LTR that it lies at as its duplication, if there is one."""
    if allele.left_exact and allele.right_exact:
        return None
    origin = evidence.axis.origin_of[allele.contig]
    inward = EDGE_SLACK * (allele.right_exact - allele.left_exact)
    (row,) = copies.row_at(np.array([origin + allele.start + inward]))
    if row < 0 or copies.table.strand[row] * allele.strand < 0:
        return None
    start, end = int(copies.table.start[row]) - origin, int(copies.table.end[row]) - origin
    ltrs = [template.ltr_length for template in resolver.templates.get(allele.family, [])]
    is_ltr = any(abs(end - start - ltr) <= LENGTH_SLACK * ltr for ltr in ltrs)
    # Reads of the left flank break off where the LTR ends, and those of the right one where it starts.
    left, right = allele.left if allele.left_exact else end, allele.right if allele.right_exact else start
    if not is_ltr or max(abs(left - end), abs(right - start)) > EDGE_SLACK:
        return None
    return replace(with_junctions(allele, left, right, resolver.genome), structure=(Structure.ltr_recombination,))


def _is_tied_to_flanks(allele: Allele, evidence: Evidence) -> bool:
    """Reads within the LTR could be any other element's, so only pairs that start outside it count."""
    origin, reach = evidence.axis.origin_of[allele.contig], evidence.summary.longest_insert
    start, end = origin + allele.start, origin + allele.end
    near = links_at(allele, origin, evidence.links(start - reach, end + reach), reach)
    near = near[~near.is_clip]
    from_left = int(((near.side == LEFT) & (near.start <= start - SHORTEST_ANCHOR)).sum())
    from_right = int(((near.side == RIGHT) & (near.end >= end + SHORTEST_ANCHOR)).sum())
    return min(from_left, from_right) > 0 and from_left + from_right >= LEAST_PAIRS
